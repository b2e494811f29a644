package history

import (
	"slices"
	"sort"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
)

// Timeline is the lifetimes that have shared one name, in order.
type Timeline []*Lifetime

// countStarted counts the lifetimes whose first fact is at or before a time.
func (tl Timeline) countStarted(t time.Time) int {
	return sort.Search(len(tl), func(i int) bool { return tl[i].Facts[0].Time.After(t) })
}

// At returns the lifetime that was current at a time, or the latest one before it. It is nil if there is none.
func (tl Timeline) At(t time.Time) *Lifetime {
	if n := tl.countStarted(t); n > 0 {
		return tl[n-1]
	}
	if len(tl) > 0 && tl[0].Created == nil {
		return tl[0] // the holder is older than the log
	}
	return nil
}

// Of returns the lifetime that a fact, or a copy of it, is part of. It is nil if there is none.
func (tl Timeline) Of(f *fact.Fact) *Lifetime {
	isIt := func(other *fact.Fact) bool { return other.ID == f.ID }
	// One lifetime can end and others begin within the fact's second.
	for _, lifetime := range slices.Backward(tl[:tl.countStarted(f.Time)]) {
		if slices.ContainsFunc(fact.Between(lifetime.Facts, f.Time, f.Time), isIt) {
			return lifetime
		}
		if lifetime.Facts[0].Time.Before(f.Time) {
			break
		}
	}
	return nil
}

// NewTimeline builds the lifetimes of one holder from its sorted facts.
func NewTimeline(facts []*fact.Fact, s *settings.Settings) Timeline {
	b := timelineBuilder{facts: facts}
	for _, f := range inLifetimeOrder(facts) {
		b.add(f)
	}
	b.timeline.findLaterSnapshot()
	for _, lifetime := range b.timeline {
		lifetime.buildEdges(s)
	}
	return b.timeline
}

// timelineBuilder deals a holder's facts out to its lifetimes.
type timelineBuilder struct {
	facts    []*fact.Fact
	timeline Timeline
	current  *Lifetime // nil while the holder is not known to exist
}

func (b *timelineBuilder) add(f *fact.Fact) {
	if b.isAnotherSecret(f) {
		b.end(f)
	}
	switch f.Op {
	case fact.OpUndelete:
		b.undelete()
		b.extend(f)
	case fact.OpObserve:
		b.addSnapshot(f)
	case fact.OpCreate:
		b.end(f) // if there is a lifetime to end, the log lacks its delete
		b.extend(f)
	case fact.OpDelete:
		b.extend(f)
		b.end(f)
	case fact.OpReject, fact.OpLookup:
		// Neither shows that a holder which was deleted exists again.
		switch {
		case f.IsRejectedCreation() && len(b.timeline) > 0:
			b.timeline[len(b.timeline)-1].addFact(f)
		case !f.IsRejectedCreation() && (b.current != nil || len(b.timeline) == 0):
			b.extend(f)
		}
	default:
		b.extend(f)
	}
}

// isAnotherSecret reports whether a call gives a secret another suffix than it had. Each secret of a name has its own.
func (b *timelineBuilder) isAnotherSecret(f *fact.Fact) bool {
	bothKnown := f.Holder.Kind() == fact.Secret && f.HolderID != "" && b.current != nil && b.current.ID != ""
	return bothKnown && f.HolderID != b.current.ID
}

// undelete goes on with the lifetime that was last deleted.
func (b *timelineBuilder) undelete() {
	if b.current == nil && len(b.timeline) > 0 {
		b.current = b.timeline[len(b.timeline)-1]
		b.current.Ended = nil
	}
}

// addSnapshot adds a snapshot to the current lifetime, or ends that if the holder is gone or has another id. Close to
// a create or a delete, a snapshot may show the holder before or after, so it then counts only if it has the right id.
func (b *timelineBuilder) addSnapshot(f *fact.Fact) {
	if f.Recalled().Only {
		b.addRecallOnly(f)
		return
	}
	seen, current := f.Observed, b.current
	if seen != nil && current != nil && seen.ID == current.ID {
		b.extend(f)
		return
	}
	near := fact.Between(b.facts, f.Time.Add(-Staleness), f.Time.Add(Staleness))
	if hasOp(near, fact.OpCreate, fact.OpDelete) {
		return
	}
	if seen == nil {
		b.end(f)
		return
	}
	isAnotherHolder := current != nil && current.ID != "" && seen.ID != ""
	if isAnotherHolder {
		b.end(f)
	}
	b.extend(f)
}

// extend adds a fact to the current lifetime, and starts one if there is none.
func (b *timelineBuilder) extend(f *fact.Fact) {
	if b.current == nil {
		b.current = &Lifetime{Account: f.Account, Holder: f.Holder}
		if n := len(b.timeline); n > 0 {
			b.current.Previous, b.timeline[n-1].Next = b.timeline[n-1], b.current
		}
		b.timeline = append(b.timeline, b.current)
	}
	b.current.addFact(f)
}

func (b *timelineBuilder) end(f *fact.Fact) {
	if b.current != nil {
		b.current.Ended = f
		b.current = nil
	}
}

// The orders of the facts within one second. An operation that is not listed has the rank 0.
var (
	usualOrder       = map[fact.Op]int{fact.OpCreate: -1, fact.OpDelete: 1, fact.OpUndelete: 2}
	replacementOrder = map[fact.Op]int{fact.OpRemove: -3, fact.OpDelete: -2, fact.OpCreate: -1}
)

// inLifetimeOrder puts a create first in its second and a delete last. Where a holder that already existed is
// created, that can only be a replacement: the removals and the delete come first.
func inLifetimeOrder(facts []*fact.Fact) []*fact.Fact {
	ordered := slices.Clone(facts)
	exists := false
	for second := range bySecond(ordered) {
		rank := usualOrder
		if exists && hasOp(second, fact.OpCreate) {
			rank = replacementOrder
		}
		slices.SortStableFunc(second, func(a, b *fact.Fact) int { return rank[a.Op] - rank[b.Op] })
		exists = second[len(second)-1].Op != fact.OpDelete
	}
	return ordered
}
