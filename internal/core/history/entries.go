package history

import (
	"maps"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
)

// An access entry is a holder in all but name: it is created and deleted, and its groups and access policies come and
// go. This file restates a cluster's calls on entries in those terms, so that each entry has a Timeline.

// Entries returns the timeline of each access entry of a cluster that has had a part changed or has been deleted, in
// order of its principal's ARN.
func (x *Index) Entries(cluster fact.Subject) []Timeline {
	byPrincipal, mayHaveLost := map[string][]*fact.Fact{}, map[string]bool{}
	for _, f := range x.Source.History(cluster) {
		if f.HolderARN == "" {
			continue
		}
		principal := strings.ToLower(fact.PlainARN(f.HolderARN))
		mayHaveLost[principal] = mayHaveLost[principal] || f.Op != fact.OpCreateEntry
		byPrincipal[principal] = append(byPrincipal[principal], f)
	}
	var all []Timeline
	for _, principal := range slices.Sorted(maps.Keys(byPrincipal)) {
		if !mayHaveLost[principal] {
			continue
		}
		var calls []*fact.Fact
		for _, f := range byPrincipal[principal] {
			if call := asHoldersCall(f); call != nil {
				calls = append(calls, call)
			}
		}
		all = append(all, NewTimeline(calls, x.Settings))
	}
	return all
}

// asHoldersCall restates a call on an entry. It is nil for one that changes neither groups nor policies.
func asHoldersCall(f *fact.Fact) *fact.Fact {
	if f.Op == fact.OpObserve {
		return f
	}
	call := *f
	call.Policy, call.Observed = "", &fact.Observation{}
	add := func(name string) {
		call.Observed.Edges = append(call.Observed.Edges, fact.ObservedEdge{Grant: call.Grant + fact.Grant(name)})
	}
	policy := fact.AccessPolicy.Grant(fact.Grant(f.Policy).Name() + "/")
	switch {
	case f.Op == fact.OpDeleteEntry:
		call.Op, call.Grant, call.Observed = fact.OpDelete, "", nil
	case f.Op == fact.OpDisassociate:
		call.Op, call.Grant = fact.OpSet, policy
	case f.Op == fact.OpAssociate && (f.Entry == nil || len(f.Entry.Scope.Namespaces) == 0):
		// The whole cluster takes in any namespaces that it had, so none of them is removed.
		call.Op, call.Grant, call.Observed = fact.OpGrant, policy+fact.WholeCluster, nil
	case f.Op == fact.OpAssociate:
		call.Op, call.Grant = fact.OpSet, policy
		for _, namespace := range f.Entry.Scope.Namespaces {
			add(namespace)
		}
	case f.Entry == nil:
		return nil
	default:
		call.Op, call.Grant = fact.OpSet, fact.EntryGroup.Grant("")
		if f.Op == fact.OpCreateEntry {
			call.Op = fact.OpCreate
		}
		for _, group := range f.Entry.Groups {
			add(group)
		}
	}
	return &call
}
