package detect

import (
	"cmp"
	"time"

	"holdfast/internal/core/advice"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/owner"
)

// loss is a reduction on its way through the rules. The first rule that fits claims it.
type loss struct {
	*history.Reduction
	life    *history.Lifetime // nil outside IAM, and for a role that was never seen
	lockout *history.Lockout  // only in a cluster
	// harmless marks what is no loss whatever follows: the end of a loan, or part of a teardown.
	harmless bool
	// doomed marks a holder that is deleted soon after the loss.
	doomed  bool
	denials []*fact.Fact

	// The rest is set by the rule that claims the loss.
	kind     finding.Kind
	incident finding.Incident
	finding.Explanation
	evidence []*fact.Fact
	// end is the step that mended the loss, or nil. It starts as Back.
	end *history.Step
	// mend, if set, is offered in place of undoing the change.
	mend *finding.Mend
	// linger keeps the verdict open for this long after the end.
	linger time.Duration
	// momentary marks a write in a flap between two texts. The next write replaces it, so it is given no length.
	momentary bool
	// widens marks such a write that took nothing away.
	widens bool
	// written means that the loss needs no verdict of its own, since another one speaks for it.
	written bool
}

func (r *review) addLoss(reduction *history.Reduction, life *history.Lifetime) *loss {
	l := &loss{Reduction: reduction, life: life, end: reduction.Back}
	l.doomed = life != nil && !life.Survives(reduction.Time(), r.windows.Survive.D())
	teardown := l.untilDeletion() && l.removerDeletedHolder()
	isGuardrail := l.Imposed != nil && (!l.Actor().Tool.IsDeploy() || r.isPartOfCreation(l))
	isFirstText := l.Grant.Type() == fact.ResourcePolicy && l.Blind && l.isRewrite() && r.isPartOfCreation(l)
	l.harmless = teardown || isGuardrail || isFirstText || r.isLoan(cmp.Or(reduction.Resumes, reduction))
	r.losses = append(r.losses, l)
	return l
}

// Actor is who began the reduction. It hides the Explanation's field of that name, which may be another loss's.
func (l *loss) Actor() fact.Actor { return l.Reduction.Actor() }

// isOwnRemoval reports whether a call removed the holder's own edge. A replacement has no such call.
func (l *loss) isOwnRemoval() bool { return l.IsRemoval() && l.Replaced == nil }

// isRewrite reports whether one call wrote a text over another.
func (l *loss) isRewrite() bool {
	return l.Step.Action == history.Granted && l.Replaced == nil && l.Resumes == nil && l.Imposed == nil
}

// untilDeletion reports whether the loss is a removal that lasted until its holder's deletion, soon after.
func (l *loss) untilDeletion() bool {
	return l.doomed && l.Back == nil && l.Step.Action == history.Removed
}

// removerDeletedHolder reports whether the remover is, or may be, the principal that deleted the holder.
func (l *loss) removerDeletedHolder() bool {
	end := l.life.Ended
	return end.Op != fact.OpDelete || l.Step.Inferred() || end.Actor.SamePrincipal(l.Actor())
}

// holderEnd is the deletion of the holder, or nil. A cluster knows a role only by its name, so a refusal after the
// deletion shows that the role is back and that its loss goes on.
func (l *loss) holderEnd() *fact.Fact {
	if l.life == nil || l.life.Ended == nil {
		return nil
	}
	if n := len(l.denials); n > 0 && l.denials[n-1].Time.After(l.life.Ended.Time) {
		return nil
	}
	return l.life.Ended
}

// inLifetime returns a step, or nil if the holder had been deleted by then. A shared policy or a cluster outlives it.
func (l *loss) inLifetime(s *history.Step) *history.Step {
	if end := l.holderEnd(); s != nil && end != nil && s.Time().After(end.Time) {
		return nil
	}
	return s
}

// lastsAt reports whether the loss lasted, and its holder existed, at a time.
func (l *loss) lastsAt(t time.Time) bool {
	end := l.holderEnd()
	return l.Covers(t) && (end == nil || !t.After(end.Time))
}

// isAutomated reports whether a tool is known to have made the change.
func (l *loss) isAutomated() bool { return !l.Actor().Tool.IsManual() && !l.Step.Inferred() }

// throughGroup reports whether the change was made to a group that the holder is in.
func (l *loss) throughGroup() bool { return fact.Grant(l.Through).IsGroup() }

// isLoan reports whether a removal only takes back what its own principal lent: a broker of temporary access, or
// CloudFormation rolling back.
func (r *review) isLoan(reduction *history.Reduction) bool {
	if replaced := reduction.Replaced; replaced != nil {
		return replaced.Removal != nil && r.isLoan(&history.Reduction{Step: replaced.Removal})
	}
	remover := reduction.Actor()
	lends := func(t fact.Tool) bool { return !t.IsDeploy() && !t.IsManual() }
	mayLend := lends(remover.Tool) && !remover.NoAgent || remover.Tool == fact.CloudFormation
	isLink := reduction.Step.Grant().Type().Effect == fact.Assigns // which no broker lends
	if reduction.Step.Action != history.Removed || !mayLend || isLink || remover.IsHelm() {
		return false
	}
	granter := reduction.Opener()
	if granter == nil || !granter.Actor.SamePrincipal(remover) {
		return false
	}
	if remover.Tool == fact.CloudFormation {
		return granter.Actor.Tool == remover.Tool && reduction.Time().Sub(granter.Time) <= r.windows.Rollback.D()
	}
	return lends(granter.Actor.Tool)
}

// samePipeline reports whether two actors are one principal, or roles that the settings say are one.
func (r *review) samePipeline(a, b fact.Actor) bool {
	return r.settings.SamePipeline(r.subject.Account, a, b)
}

// claim gives a loss its kind, and returns the basis for the rule to add to.
func (r *review) claim(l *loss, kind finding.Kind, confidence finding.Confidence) *finding.Basis {
	r.claimUnexplained(l, kind, confidence)
	l.Basis = r.basisOf(l)
	return l.Basis
}

// claimUnexplained is claim for a loss that another will speak for. What is only possible is medium, and not high.
func (r *review) claimUnexplained(l *loss, kind finding.Kind, confidence finding.Confidence) {
	l.kind, l.incident = kind, r.incidentOf(kind, l.Step.Fact, l.life)
	l.Explanation = finding.Explanation{Severity: finding.High, Confidence: confidence, Actor: l.Actor()}
	if confidence == finding.Possible {
		l.Severity = finding.Medium
	}
}

// incidentOf names the incident that a change or a denial belongs to, by the scope of its kind.
func (r *review) incidentOf(kind finding.Kind, f *fact.Fact, life *history.Lifetime) finding.Incident {
	incident := finding.Incident{Scope: advice.ScopeOf(kind)}
	switch {
	case incident.Scope == finding.ChangeScope, incident.Scope == finding.RunScope && f.Account != r.subject.Account:
		incident.Name = f.ID // another account's runs are not read
	case incident.Scope == finding.RunScope:
		incident.Name = r.Owners.RunID(f)
	case incident.Scope == finding.ClusterScope:
		incident.Name = f.Cluster.Region + "/" + f.Cluster.Name
	case r.domain == inRBAC, r.subject.Kind == fact.OfResource:
		incident.Name = r.subject.Name
	case life != nil && life.Created != nil:
		incident.Name = r.holder.Key() + " " + life.Created.ID // a role that is created again is another holder
	default:
		incident.Name = r.holder.Key()
	}
	return incident
}

// basisOf gathers what every kind says of a loss.
func (r *review) basisOf(l *loss) *finding.Basis {
	change := &finding.Change{
		Event:    finding.EventOf(l.Step.Fact),
		Effect:   finding.Rewritten,
		Holder:   l.Step.Fact.Holder,
		Grant:    l.Step.Grant(),
		Tied:     l.Step.After == finding.Unknown,
		Blind:    l.Blind,
		Diff:     finding.DiffOf(l.Step.Was.Document, l.Step.Now.Document),
		Presumed: l.Presumed,
	}
	switch {
	case l.Step.Action == history.Removed:
		change.Effect = finding.Removed
	case l.Resumes != nil:
		change.Effect = finding.Resumed
	case l.Imposed != nil:
		change.Effect = finding.Imposed
	case change.Grant.Type().Effect == fact.Limits:
		change.Boundary = l.Step.Now.Policy
	}
	change.OnlyDenies = changesOnlyDenies(l)
	basis := &finding.Basis{Holder: r.holder, Grant: l.Grant, Change: change, Crossplane: crossplaneObject(l)}
	basis.Link = describeLink(l)
	if l.lockout != nil {
		basis.Lockout = r.describeLockout(l)
	}
	return basis
}

// crossplaneObject is the object behind the holder, where Crossplane made the change and has tagged the holder.
func crossplaneObject(l *loss) *finding.Crossplane {
	if l.life == nil || l.Actor().Tool != fact.Crossplane {
		return nil
	}
	tags := l.life.Tags(l.Time())
	object := finding.Crossplane{
		Kind:      tags["crossplane-kind"],
		Name:      tags[owner.CrossplaneTag],
		Namespace: tags["crossplane-namespace"],
	}
	if object == (finding.Crossplane{}) {
		return nil
	}
	return &object
}

// nameStacks adds the stacks on both sides of a claimed loss, where they are known.
func (r *review) nameStacks(l *loss) {
	if l.life == nil {
		return
	}
	// A write's own granter is the writer. The owner is whoever had written what it replaced.
	owned := l.Step
	if previous := l.Step.Previous(); l.Step.Action == history.Granted && previous != nil {
		owned = previous
	}
	l.Owner = r.Owners.OfEdge(l.life, owned).Stack
	l.Remover = r.Owners.OfCall(l.Step.Fact).Stack
}
