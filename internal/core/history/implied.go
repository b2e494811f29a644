package history

import (
	"maps"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

// Some calls change many edges at once: one that sets a whole list, and one that writes a resource's whole policy over
// its separate statements. This file spells each out as a grant or a removal for every edge, so that the replay of an
// edge, and every rule, sees only those two.

// spelledOut returns a lifetime's facts with the implied calls among them. Each is a copy of the fact that implies it.
func spelledOut(facts []*fact.Fact) []*fact.Fact {
	if !slices.ContainsFunc(facts, changesManyEdges) {
		return facts
	}
	s := speller{calls: withoutSnapshots(facts), present: map[fact.Grant]string{}}
	for _, f := range facts {
		switch {
		case setsList(f):
			s.setList(f)
		case changesManyEdges(f):
			s.overwriteStatements(f)
			s.add(f)
		default:
			s.add(f)
		}
	}
	return s.facts
}

func withoutSnapshots(facts []*fact.Fact) []*fact.Fact {
	return slices.DeleteFunc(slices.Clone(facts), func(f *fact.Fact) bool { return f.Op == fact.OpObserve })
}

func setsList(f *fact.Fact) bool {
	return f.Observed != nil && (f.Op == fact.OpSet || f.Op == fact.OpCreate)
}

func changesManyEdges(f *fact.Fact) bool {
	isChange := f.Op == fact.OpGrant || f.Op == fact.OpRemove
	return setsList(f) || isChange && f.Grant.Type() == fact.ResourcePolicy
}

type speller struct {
	facts []*fact.Fact
	// calls are all the lifetime's facts but its snapshots.
	calls []*fact.Fact
	// present holds the edges that have not been removed since they were last granted or seen, each with its text.
	present map[fact.Grant]string
	// listKnown means that a call has set the whole list.
	listKnown bool
}

func (s *speller) add(f *fact.Fact) {
	s.facts = append(s.facts, f)
	if f.Op == fact.OpGrant {
		s.present[f.Grant] = f.Document
	}
	if f.Op == fact.OpRemove {
		delete(s.present, f.Grant)
	}
	if f.Op == fact.OpObserve && !f.Recalled().Only {
		s.see(f)
	}
}

// see takes a snapshot's word for which edges are there, so that a later call removes those that no call had made.
func (s *speller) see(snapshot *fact.Fact) {
	if mayBeStale(snapshot, s.calls) {
		return
	}
	maps.DeleteFunc(s.present, func(grant fact.Grant, _ string) bool { return snapshot.Lists(grant) })
	for _, edge := range snapshot.Observed.Edges {
		s.present[edge.Grant] = edge.Document
	}
}

func (s *speller) imply(f *fact.Fact, op fact.Op, edge fact.ObservedEdge) {
	call := *f
	call.Op, call.Observed = op, nil
	call.Grant, call.Document, call.Policy = edge.Grant, edge.Document, edge.Policy
	s.add(&call)
}

func (s *speller) setList(f *fact.Fact) {
	// Nobody sends an empty list of links but to remove something, even if the log does not show what. An add-on's
	// IRSA role is no list: every update of an add-on that has none leaves it out.
	isLinkList := f.Grant.Type().Effect == fact.Assigns && f.Grant.Type() != fact.IRSA
	emptiesLinks := f.Op == fact.OpSet && isLinkList && len(f.Observed.Edges) == 0
	if emptiesLinks && !s.listKnown {
		s.imply(f, fact.OpRemove, fact.ObservedEdge{Grant: f.Grant.Type().Grant(f.Holder.Name())})
	}
	s.listKnown = s.listKnown || isLinkList
	for _, grant := range slices.Sorted(maps.Keys(s.present)) {
		_, stays := f.Observed.Edge(grant)
		if !stays && strings.HasPrefix(string(grant), string(f.Grant)) {
			s.imply(f, fact.OpRemove, fact.ObservedEdge{Grant: grant})
		}
	}
	for _, edge := range f.Observed.Edges {
		s.imply(f, fact.OpGrant, edge)
	}
}

// overwriteStatements removes the separate statements that a whole policy does not keep. A text that is not known may
// keep them all.
func (s *speller) overwriteStatements(f *fact.Fact) {
	whole := policy.Read(f.Document)
	for _, grant := range slices.Sorted(maps.Keys(s.present)) {
		if grant.Type() != fact.Statement || grant.Alias() != f.Grant.Alias() {
			continue
		}
		own := policy.Read(s.present[grant])
		if f.Op == fact.OpRemove || len(policy.Dropped(own, whole)) > 0 {
			s.imply(f, fact.OpRemove, fact.ObservedEdge{Grant: grant})
		}
	}
}
