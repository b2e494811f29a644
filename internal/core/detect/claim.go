package detect

import (
	"time"

	"holdfast/internal/core/advice"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/owner"
	"holdfast/internal/core/policy"
)

// claim is what a rule says of a loss: that it is a finding of some kind. A claim with no kind dismisses the loss, so
// that no later rule looks at it.
type claim struct {
	loss *loss
	cause
	evidence []*fact.Fact
	// end is the step that mended the loss, or nil. It starts as the loss's Back.
	end *history.Step
	// mend, if set, is offered in place of undoing the change.
	mend *finding.Mend
	// linger keeps the verdict open for this long after the end.
	linger time.Duration
	// momentary marks a write in a flap between two texts. The next write replaces it, so it is given no length.
	momentary bool
	// widens marks such a write that took nothing away.
	widens bool
	// isSpokenFor marks a dismissed loss that a verdict on denials names as its cause.
	isSpokenFor bool
}

// cause is the part of a claim that another loss can share, as a member does its group's.
type cause struct {
	kind     finding.Kind
	incident finding.Incident
	finding.Explanation
	grounds
}

func dismiss(l *loss) *claim { return &claim{loss: l} }

// claim starts a claim, with the basis that every kind has, for the rule to add to.
func (r *review) claim(l *loss, kind finding.Kind, confidence finding.Confidence) *claim {
	c := r.bareClaim(l, kind, confidence)
	c.Basis = r.basisOf(l)
	return c
}

// bareClaim is claim for a loss that another will speak for.
func (r *review) bareClaim(l *loss, kind finding.Kind, confidence finding.Confidence) *claim {
	c := &claim{loss: l, end: l.Back}
	c.kind, c.incident = kind, r.incidentOf(kind, l.Step.Fact, l.life)
	c.Confidence, c.Actor = confidence, l.Actor()
	return c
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
		Unread:   l.Unread,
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
	r.nameStart(change, l)
	basis := &finding.Basis{Holder: r.holder, Grant: l.Grant, Change: change, Crossplane: crossplaneObject(l)}
	basis.Link = describeLink(l)
	if l.lockout != nil {
		basis.Lockout = r.describeLockout(l)
	}
	return basis
}

// changesOnlyDenies reports whether a write left every Allow of a trust or resource policy as it was.
func changesOnlyDenies(l *loss) bool {
	was, now := l.Step.Was.Document, l.Step.Now.Document
	if l.Grant.Type().Effect != fact.Admits || was == nil || now == nil {
		return false
	}
	return len(policy.Dropped(was, now))+len(policy.Dropped(now, was)) == 0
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
func (r *review) nameStacks(c *claim) {
	l := c.loss
	if l.life == nil {
		return
	}
	// A write's own granter is the writer. The owner is whoever had written what it replaced.
	owned := l.Step
	if previous := l.Step.Previous(); l.Step.Action == history.Granted && previous != nil {
		owned = previous
	}
	c.Owner = r.Owners.OfEdge(l.life, owned).Stack
	c.Remover = r.Owners.OfCall(l.Step.Fact).Stack
}

// nameHoldersStack takes the holder's stack for the owner, unless the edge's own is known.
func (r *review) nameHoldersStack(c *claim) {
	if c.Owner == "" && c.loss.life != nil {
		c.Owner = r.Owners.OfHolder(c.loss.life, c.loss.Time()).Stack
	}
}
