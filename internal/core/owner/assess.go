package owner

import (
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/policy"
)

// Assessment is the evidence that a remover is not an edge's owner. Its Confidence is empty where there is none.
type Assessment struct {
	Confidence     finding.Confidence
	Owner, Remover Name

	// NamedStacks means that both stacks have names, and that they differ.
	NamedStacks bool
	// OtherRole is the grant, if another pipeline's role made it. Swapped then means that the remover's run gave the
	// holder something else, so the stack may only have changed hands.
	OtherRole *fact.Fact
	Swapped   bool
	// The projects are set if CI jobs of two different ones made the grant and the removal. Swapped applies here too.
	GrantingProject, RemovingProject string
	// Service is the AWS service that had added the statement to a resource's policy, for its own use.
	Service string
	// Listing is the remover's last request for the policy's holders.
	Listing *fact.Fact
	// Deleted is the deletion of another holder that the same run took the policy from.
	Deleted *fact.Fact
}

// AccountWide reports whether the calls look like a resource that adopts every holder of a policy.
func (a Assessment) AccountWide() bool { return a.Listing != nil || a.Deleted != nil }

// Evidence lists the facts behind the assessment, apart from the grant and the removal.
func (a Assessment) Evidence() []*fact.Fact {
	var facts []*fact.Fact
	for _, f := range []*fact.Fact{a.Listing, a.Deleted} {
		if f != nil {
			facts = append(facts, f)
		}
	}
	return facts
}

// Assess weighs the evidence on one removal. Where several signs apply, the strongest gives the confidence.
func (r *Registry) Assess(life *history.Lifetime, removal *history.Step) Assessment {
	a := Assessment{Owner: r.OfEdge(life, removal), Remover: r.OfCall(removal.Fact)}
	if service := serviceBehind(removal); service != "" {
		return Assessment{Confidence: finding.Likely, Remover: a.Remover, Service: service}
	}
	r.weighProjects(&a, removal)
	if a.Owner.Is(a.Remover) || isWithinOneTemplate(removal) {
		return a
	}
	if a.Owner.Known() && a.Remover.Known() {
		a.NamedStacks = true
		a.raise(sureOfNames(a, removal))
	}

	var granting RunSummary
	if removal.Granter != nil {
		granting = r.runs.Summarize(Question{Change: removal.Granter})
	}
	removing := r.runs.Summarize(Question{Change: removal.Fact, GrantingRun: granting.ID})
	if r.grantedByAnotherPipeline(removal) {
		a.OtherRole = removal.Granter
	}
	if a.OtherRole != nil || a.GrantingProject != "" {
		a.weighHandover(removing)
	}
	a.weighListing(removing.Sweep, granting)
	a.weighDeletion(removing.Sweep, removal.Fact.Actor.Tool)
	return a
}

// sureOfNames says how far two different names can be trusted. CloudFormation, and a person, use one session for every
// stack, so two deploys at once look like one run, and a name that is taken from that run's roles may be the other's.
func sureOfNames(a Assessment, removal *history.Step) finding.Confidence {
	mayBeMixed := func(name Name, call *fact.Fact) bool {
		return name.OfRun && call != nil && (call.Actor.Tool == fact.CloudFormation || !call.Actor.IsTeamRole())
	}
	if mayBeMixed(a.Owner, removal.Granter) || mayBeMixed(a.Remover, removal.Fact) {
		return finding.Possible
	}
	return finding.Confirmed
}

// serviceBehind names the AWS service that wrote what a deploy tool then wrote over, or returns "". Lambda adds a
// statement to the repository of its image, and log delivery to its bucket, with the rights of whoever set them up.
func serviceBehind(removal *history.Step) string {
	isOverwrite := removal.Grant().Type() == fact.ResourcePolicy && removal.Action == history.Granted
	if !isOverwrite || removal.Granter == nil || !removal.Fact.Actor.Tool.IsDeploy() {
		return ""
	}
	isForService := func(s policy.Statement) bool { return len(s.Principal["Service"]) > 0 }
	if !slices.ContainsFunc(policy.Dropped(removal.Was.Document, removal.Now.Document), isForService) {
		return ""
	}
	return removal.Granter.Actor.Service()
}

// isWithinOneTemplate reports whether CloudFormation both attached and detached one of AWS's policies, or wrote a
// role's trust policy twice. Only the holder's own template can, whatever other stacks were deployed at that moment
// under the same role and session.
func isWithinOneTemplate(removal *history.Step) bool {
	byCloudFormation := func(f *fact.Fact) bool { return f != nil && f.Actor.Tool == fact.CloudFormation }
	isAWSs := removal.Grant().IsManaged() && !removal.Grant().IsCustomerManaged()
	isOwnProperty := isAWSs || removal.Grant() == fact.Trust
	return isOwnProperty && byCloudFormation(removal.Granter) && byCloudFormation(removal.Fact)
}

// Swaps reports whether a removal's run gave the holder something else.
func (r *Registry) Swaps(removal *fact.Fact) bool {
	return r.runs.Summarize(Question{Change: removal}).Swaps
}

// RejectedAfter returns the failed attempt by a removal's run to make something in its place, or nil.
func (r *Registry) RejectedAfter(removal *fact.Fact) *fact.Fact {
	return r.runs.Summarize(Question{Change: removal}).Rejected
}

func (a *Assessment) raise(confidence finding.Confidence) {
	if confidence.Rank() > a.Confidence.Rank() {
		a.Confidence = confidence
	}
}

func (r *Registry) grantedByAnotherPipeline(removal *history.Step) bool {
	if removal.Granter == nil {
		return false
	}
	granter, remover := removal.Granter.Actor, removal.Fact.Actor
	isPipeline := func(a fact.Actor) bool { return a.Tool.IsDeploy() && a.IsTeamRole() }
	return isPipeline(granter) && isPipeline(remover) && !r.settings.SamePipeline(removal.Fact.Account, granter, remover)
}

// weighListing applies where the remover had asked who holds the policy. Unless the run also deleted a holder, that
// is weak evidence in two cases: the listing came from another session, which may be another stack's plan; or the
// granter listed too, and so may be the same account-wide attachment trimming its own list.
func (a *Assessment) weighListing(sweep Sweep, granting RunSummary) {
	if sweep.Listing == nil {
		return
	}
	a.Listing = sweep.Listing
	ambiguous := granting.Lists || !sweep.ListedInSession
	if ambiguous && sweep.Deleted == nil {
		a.raise(finding.Possible)
	} else {
		a.raise(finding.Likely)
	}
}

// weighDeletion applies where a run took the policy off a holder that it deletes and off one that stays. It is no
// sign if the policy itself goes, if one run had granted both, or in CloudFormation, which detaches only its own.
func (a *Assessment) weighDeletion(sweep Sweep, tool fact.Tool) {
	explained := sweep.DeletesPolicy || sweep.GrantedTogether || tool == fact.CloudFormation
	if sweep.Deleted == nil || explained {
		return
	}
	a.Deleted = sweep.Deleted
	a.raise(finding.Possible)
}
