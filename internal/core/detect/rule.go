package detect

import (
	"slices"
	"sync"

	"holdfast/internal/core/access"
	"holdfast/internal/core/advice"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

// domain is the system that decides a holder's access.
type domain int

const (
	inIAM     domain = iota // a role, user or group; or a resource, a workload or an access entry, which have edges too
	inCluster               // a principal's way into a cluster
	inRBAC                  // a caller in a cluster
)

// review is one holder's losses and denials on their way through the rules: one lifetime of an IAM holder, one
// principal in one cluster, or one caller that RBAC judges.
type review struct {
	*judgement
	domain  domain
	holder  fact.Holder
	watched bool
	*lossIndex
	claims map[*loss]*claim

	// Once the rules on changes have run, each denial is given to the loss that explains it. Of the rest, outside has
	// those that blame something other than a missing Allow of the holder's own.
	denials              map[*loss][]*fact.Fact
	unexplained, outside []*fact.Fact

	life   *history.Lifetime // only in IAM
	links  links             // nil in a cluster
	access *history.Access   // only in a cluster
	// These two are only in RBAC. retired is the deletion that put an end to the refusals, or nil.
	cluster fact.Cluster
	retired *fact.Fact

	mender mender
	// runs has the run of each call that has been asked about.
	runs map[*fact.Fact]*run
	// present holds what laterAt has worked out.
	present map[fact.Requester]*access.Later
	// steps holds what stepsOn has worked out.
	steps map[string][]*history.Step
	// ownersGrants holds what ownersGrant has worked out.
	ownersGrants map[*loss]*fact.Fact
	// rollbacks holds what rollsBack has worked out.
	rollbacks map[*history.Step]bool
}

func (j *judgement) newReview(d domain, holder fact.Holder) *review {
	return &review{
		judgement: j, domain: d, holder: holder, watched: j.settings.Watches(j.subject.Account, holder),
		lossIndex: &lossIndex{}, claims: map[*loss]*claim{}, denials: map[*loss][]*fact.Fact{},
		runs: map[*fact.Fact]*run{},
	}
}

// rule raises one kind of finding. It reads a review, and returns what it finds. The rules run in two passes, each in
// the order of the table of kinds, and a loss belongs to the first that claims it.
type rule struct {
	domains []domain
	// onChanges judges from the changes alone. What it claims takes later denials as its impact.
	onChanges func(*review) []*claim
	// The other two run once every denial has been given to its loss. onDenials judges those that no loss explains.
	onDenials func(*review) []finding.Verdict
	onImpact  func(*review) []*claim
}

// rules is filled by each rule's own file while the package is initialized, and never changes after.
var rules = map[finding.Kind]rule{}

var rulesInOrder = sync.OnceValue(func() []rule {
	var ordered []rule
	for _, kind := range advice.Kinds() {
		ordered = append(ordered, rules[kind])
	}
	return ordered
})

// judgeChanges is the first pass.
func (r *review) judgeChanges() {
	for _, rule := range rulesInOrder() {
		if rule.onChanges != nil && slices.Contains(rule.domains, r.domain) {
			r.adopt(rule.onChanges(r)...)
		}
	}
	r.adopt(r.slowFlaps()...)
	r.rejoinRestored()
}

// judgeImpact is the second pass. It ends by writing out every loss that was claimed.
func (r *review) judgeImpact() {
	for _, rule := range rulesInOrder() {
		if !slices.Contains(rule.domains, r.domain) {
			continue
		}
		if rule.onDenials != nil {
			r.emit(rule.onDenials(r)...)
		}
		if rule.onImpact != nil {
			r.adopt(rule.onImpact(r)...)
		}
	}
	r.noteAbsences()
	for _, l := range r.losses {
		switch {
		case r.isOpen(l) && r.domain == inIAM:
			r.noteUnexplained(l)
		case r.isFinding(l) && r.settled(l.Step.Fact):
			r.emit(r.verdict(r.claims[l], r.denials[l]))
		}
	}
}

// adopt records some claims, in place of any that their losses had. It skips those that are nil.
func (r *review) adopt(claims ...*claim) {
	for _, c := range claims {
		if c != nil {
			r.claims[c.loss] = c
		}
	}
}

// kindOf is the kind of finding that a loss has been claimed as, or "".
func (r *review) kindOf(l *loss) finding.Kind {
	if c := r.claims[l]; c != nil {
		return c.kind
	}
	return ""
}

func (r *review) isFinding(l *loss) bool { return r.kindOf(l) != "" }

// isOpen reports whether a rule may claim a loss. A version from before the log matters only if denials follow it.
func (r *review) isOpen(l *loss) bool {
	isOldNews := l.Step.IsDated() && len(r.denials[l]) == 0
	return r.claims[l] == nil && !r.isNoLoss(l) && !isOldNews && r.settled(l.Step.Fact)
}

// eachLoss makes a pass of a rule that judges one open loss at a time, and returns nil for one that it leaves alone.
func eachLoss(judge func(*review, *loss) *claim) func(*review) []*claim {
	return func(r *review) []*claim {
		var claims []*claim
		for _, l := range r.losses {
			if !r.isOpen(l) {
				continue
			}
			if c := judge(r, l); c != nil {
				claims = append(claims, c)
			}
		}
		return claims
	}
}

// samePipeline reports whether two actors are one principal, or roles that the settings say are one.
func (r *review) samePipeline(a, b fact.Actor) bool {
	return r.settings.SamePipeline(r.subject.Account, a, b)
}
