package checkpoint

import (
	"maps"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/history"
)

const (
	// removedKept is how many of the things that have been removed are remembered. Each former policy of a holder
	// costs a read at every judgement.
	removedKept = 8
	// contextKept is how many earlier facts about the same thing go with a pinned fact: what it replaced, and how that
	// came to be there.
	contextKept = 2
)

// compact chooses, from a subject's sorted facts, the few that still say how things stand: the last depth changes to
// each thing, and the snapshots that those are read against. The facts whose ids are pinned always stay.
//
// It knows what each fact overwrites, and nothing about the rules. They read the result as they read any facts.
func compact(facts []*fact.Fact, depth int, pinned map[string]bool) []*fact.Fact {
	slots := fillSlots(facts)
	var snapshots []*fact.Fact
	if s := slots[snapshotSlot]; s != nil {
		snapshots = s.facts
	}

	kept := withContext(facts, pinned)
	forgettable := longRemoved(slots)
	for name, s := range slots {
		if forgettable[name] {
			continue
		}
		last := s.last(name.depth(depth))
		kept = append(kept, last...)
		kept = slices.AppendSeq(kept, maps.Values(s.repeats))
		if name.kind == edgeKind {
			kept = append(kept, snapshotsAround(last, snapshots)...)
		}
	}
	kept = fact.Merge(kept)

	// A removal cannot be forgotten while something that is kept shows the thing to be there.
	mentioned := mentionedSlots(kept)
	for name := range forgettable {
		if mentioned[name] {
			kept = append(kept, slots[name].last(depth)...)
		}
	}
	return fact.Merge(kept)
}

// slot is the facts that changed one thing, in order.
type slot struct {
	facts []*fact.Fact
	// effect is that of the last fact, if repeating it would change nothing.
	effect string
	// repeats holds each tool's latest repeat of a grant that stands. It changed nothing, but shows that the tool has
	// a second resource for the edge.
	repeats map[fact.Tool]*fact.Fact
}

func (s *slot) last(n int) []*fact.Fact { return s.facts[max(0, len(s.facts)-n):] }

func (s *slot) latest() *fact.Fact { return s.facts[len(s.facts)-1] }

// add appends a fact, unless it only repeats the one before. The order within a second is decided by counting its
// facts, so none of those is a repeat. That order may stay unknown, so nor is the fact that follows them.
func (s *slot) add(f *fact.Fact) {
	effect := effectOf(f)
	isTied := len(s.facts) > 0 && s.latest().Time.Equal(f.Time)
	switch {
	case isTied:
		s.facts, s.effect = append(s.facts, f), ""
	case effect == "" || effect != s.effect:
		s.facts, s.effect = append(s.facts, f), effect
	case f.Op == fact.OpGrant && f.Document == "":
		s.repeats[f.Actor.Tool] = f
	}
	if isRemoval(f) {
		clear(s.repeats)
	}
}

// fillSlots sorts the facts of the last lifetime by what they change.
func fillSlots(facts []*fact.Fact) map[slotName]*slot {
	slots := map[slotName]*slot{}
	for _, f := range facts {
		applyToAll(slots, f)
		for _, name := range slotsOf(f) {
			if slots[name] == nil {
				slots[name] = &slot{repeats: map[fact.Tool]*fact.Fact{}}
			}
			slots[name].add(f)
		}
	}
	return slots
}

// applyToAll does what a fact does to slots other than its own.
func applyToAll(slots map[slotName]*slot, f *fact.Fact) {
	if startsOver(f) {
		maps.DeleteFunc(slots, func(name slotName, s *slot) bool {
			return name != lifetimeSlot && s.latest().Time.Before(f.Time)
		})
	}
	mayChangeAny := f.Op == fact.OpObserve || f.Op == fact.OpCreate || deletesCollection(f)
	if !mayChangeAny {
		return
	}
	deletesAll := deletesCollection(f) && isRemoval(f)
	for name, s := range slots {
		s.effect = "" // what looks like a repeat may now be a change
		if deletesAll && empties(f, name) && !isRemoval(s.latest()) {
			s.add(f)
		}
	}
}

// longRemoved names the slots whose thing is gone, but for the last few to go.
func longRemoved(slots map[slotName]*slot) map[slotName]bool {
	var removed []slotName
	for name, s := range slots {
		lastTwo := s.last(2)
		tied := len(lastTwo) == 2 && lastTwo[0].Time.Equal(lastTwo[1].Time)
		if isRemoval(s.latest()) && !tied {
			removed = append(removed, name)
		}
	}
	slices.SortFunc(removed, func(a, b slotName) int { return fact.Compare(slots[a].latest(), slots[b].latest()) })
	forgettable := map[slotName]bool{}
	for _, name := range removed[:max(0, len(removed)-removedKept)] {
		forgettable[name] = true
	}
	return forgettable
}

// mentionedSlots names the things that some facts change, or show to be there.
func mentionedSlots(facts []*fact.Fact) map[slotName]bool {
	mentioned := map[slotName]bool{}
	for _, f := range facts {
		for _, name := range slices.Concat(slotsOf(f), slotsShownBy(f)) {
			mentioned[name] = true
		}
	}
	return mentioned
}

// snapshotsAround picks the snapshots without which an edge's changes would read differently: the one before the
// first, which may show that a grant only repeated another's, and the one that decides a tie at the end.
func snapshotsAround(changes, snapshots []*fact.Fact) []*fact.Fact {
	if len(snapshots) == 0 {
		return nil
	}
	var needed []*fact.Fact
	before := fact.Between(snapshots, time.Time{}, changes[0].Time.Add(-history.Staleness))
	if len(before) > 0 {
		needed = append(needed, before[len(before)-1])
	}
	n := len(changes)
	endsInTie := n > 1 && changes[n-2].Time.Equal(changes[n-1].Time)
	after := fact.Between(snapshots, changes[n-1].Time.Add(history.Staleness), snapshots[len(snapshots)-1].Time)
	if endsInTie && len(after) > 0 {
		needed = append(needed, after[0])
	}
	return needed
}

// withContext returns the pinned facts, each with the few before it that changed the same thing.
func withContext(facts []*fact.Fact, pinned map[string]bool) []*fact.Fact {
	if len(pinned) == 0 {
		return nil
	}
	var kept []*fact.Fact
	earlier := map[slotName][]*fact.Fact{}
	for _, f := range facts {
		if pinned[f.ID] {
			kept = append(kept, f)
		}
		for _, name := range slotsOf(f) {
			before := earlier[name]
			if pinned[f.ID] {
				kept = append(kept, before[max(0, len(before)-contextKept):]...)
			}
			earlier[name] = append(before, f)
		}
	}
	return fact.Merge(kept)
}
