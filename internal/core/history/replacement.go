package history

import (
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

// Replacement is a holder's deletion, and the creation soon after of another that takes its place.
type Replacement struct {
	Old, New *Lifetime
	// Removal is set on a loss, and is the step that took its edge from the old holder. It is nil where the edge
	// went with the holder.
	Removal *Step
	// Named is set on the loss of a policy that still names the old holder, and is the ARN that it has for it.
	Named string
}

// isReplacement reports whether one lifetime, which may be nil, was deleted soon before another was created.
func (x *Index) isReplacement(old, next *Lifetime) bool {
	if old == nil || next == nil || old.Ended == nil || old.Ended.Op != fact.OpDelete || next.Created == nil {
		return false
	}
	pause := next.Created.Time.Sub(old.Ended.Time)
	return pause >= 0 && pause <= x.Settings.Windows.Survive.D()
}

// Predecessor returns the lifetime that another replaced, or nil.
func (x *Index) Predecessor(l *Lifetime) *Lifetime {
	if x.isReplacement(l.Previous, l) {
		return l.Previous
	}
	if l.Created == nil {
		return nil
	}
	for _, f := range slices.Backward(x.renamings(l, fact.OpDelete)) {
		if !f.Time.After(l.Created.Time) {
			return x.ifReplacement(x.Timeline(f.Subject()).Of(f), l).Old
		}
	}
	return nil
}

// Successor returns the lifetime that replaced another, or nil.
func (x *Index) Successor(l *Lifetime) *Lifetime {
	if x.isReplacement(l, l.Next) {
		return l.Next
	}
	if l.Ended == nil {
		return nil
	}
	for _, f := range x.renamings(l, fact.OpCreate) {
		if !f.Time.Before(l.Ended.Time) {
			return x.ifReplacement(l, x.Timeline(f.Subject()).Of(f)).New
		}
	}
	return nil
}

func (x *Index) ifReplacement(old, next *Lifetime) Replacement {
	if !x.isReplacement(old, next) {
		return Replacement{}
	}
	return Replacement{Old: old, New: next}
}

// renamings lists the creations, or the deletions, of the roles that a reserved role's permission set has had under
// other names. It is empty for any other holder.
func (x *Index) renamings(l *Lifetime, op fact.Op) []*fact.Fact {
	if !l.Holder.IsReserved() {
		return nil
	}
	facts := withOp(x.Source.History(fact.ReservedRoles(l.Account, l.Holder)), op)
	return slices.DeleteFunc(facts, func(f *fact.Fact) bool { return f.Holder.Key() == l.Holder.Key() })
}

// LeftBehind lists what a holder's predecessor had when its teardown began, and the holder was not created with. Each
// is a loss that begins at the creation and ends when the holder gets the edge. An edge that came back with a
// narrower text is a rewrite.
func (h *Holdings) LeftBehind(old *Lifetime) []*Loss {
	var all []*Loss
	for _, e := range old.Edges {
		last := e.lastChange()
		if last == nil || e.Grant.Type().Effect == fact.Limits {
			continue
		}
		replaced := &Replacement{Old: old, New: h.Lifetime}
		had := last.Now
		if last.After != finding.Present {
			replaced.Removal, had = last, last.Was
			if !h.index.isTeardown(last, old) {
				continue
			}
		}
		for _, r := range h.lacks(e.Grant, had, last.Granter) {
			r.Replaced = replaced
			all = append(all, r)
		}
	}
	return all
}

// isTeardown reports whether a step is a removal on the way to a holder's deletion. One that came before the deleting
// run was a change of its own if it was half of a swap, or the work of another deployment.
func (x *Index) isTeardown(s *Step, old *Lifetime) bool {
	w := x.Settings.Windows
	if s.Action != Removed || old.Survives(s.Time(), w.Survive.D()) {
		return false
	}
	remover, wait := s.Fact.Actor, old.Ended.Time.Sub(s.Time())
	switch {
	case wait <= w.RunPause.D():
		return true
	case old.gainsNear(s, w.RunPause.D()):
		return false
	case remover.Same(old.Ended.Actor):
		return true
	default:
		isEarlierDeployment := remover.Tool.IsDeploy() && remover.Tool == old.Ended.Actor.Tool
		return !isEarlierDeployment && wait <= w.Gap.D()
	}
}

// gainsNear reports whether the holder was given another edge within some time of a step, before or after it.
func (l *Lifetime) gainsNear(s *Step, within time.Duration) bool {
	near := fact.Between(l.Facts, s.Time().Add(-within), s.Time().Add(within))
	return slices.ContainsFunc(near, func(f *fact.Fact) bool {
		return f.Op == fact.OpGrant && f.Grant.Key() != s.Grant().Key()
	})
}

// lastChange is the edge's latest step but for rejected grants, or nil.
func (e *Edge) lastChange() *Step {
	for _, s := range slices.Backward(e.Steps) {
		if s.Action != Rejected {
			return s
		}
	}
	return nil
}

// lacks compares one of the predecessor's edges with the first that the holder has of that grant.
func (h *Holdings) lacks(grant fact.Grant, had Content, granter *fact.Fact) []*Loss {
	created := h.Lifetime.Created
	first := h.Lifetime.firstPresent(grant)
	var all []*Loss
	if first == nil || first.Time().After(created.Time) {
		gone := &Edge{Grant: grant, state: finding.Present, content: had, granter: granter, isPredecessors: true}
		r := &Loss{Grant: grant, Step: gone.remove(created), Back: first, Unread: !had.known()}
		h.lookUpText(r, fact.Grant.IsCustomerManaged)
		all = append(all, r)
	}
	if first != nil && policy.Compare(had.Document, first.Now.Document).Any() {
		write := *first
		write.Before, write.Was = finding.Present, had
		all = append(all, rewrite(&write))
	}
	return all
}

// firstPresent returns the first step that gave the holder a grant, or nil.
func (l *Lifetime) firstPresent(grant fact.Grant) *Step {
	e := l.Edge(grant)
	if e == nil {
		return nil
	}
	for _, s := range e.Steps {
		if s.After == finding.Present {
			return s
		}
	}
	return nil
}

// Newcomers lists the first grants of the edges that a holder has and its predecessor never had.
func (l *Lifetime) Newcomers(old *Lifetime) []*Step {
	var grants []*Step
	for _, e := range l.Edges {
		first := l.firstPresent(e.Grant)
		if first != nil && old.Edge(e.Grant) == nil {
			grants = append(grants, first)
		}
	}
	return grants
}
