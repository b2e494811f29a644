package history

import (
	"cmp"
	"slices"

	"holdfast/internal/core/fact"
)

// A call that updates or deletes a Pod Identity association may name it only by its id. The call that created it has
// both the id and the service account, and the association's journal has both calls.

// withAssociations adds to a workload's facts the calls that name only the id of one of its associations.
func (x *Index) withAssociations(facts []*fact.Fact) []*fact.Fact {
	var ids []string
	var more []*fact.Fact
	for _, f := range facts {
		grant := f.Grant
		if f.Op == fact.OpObserve && f.HolderID != "" {
			grant = f.Observed.Edges[0].Grant // each association has a snapshot of its own
		}
		if grant.Type() != fact.PodIdentity || f.HolderID == "" || slices.Contains(ids, f.HolderID) {
			continue
		}
		ids = append(ids, f.HolderID)
		for _, call := range x.Source.History(fact.Association(f.Account, f.HolderID)) {
			if call.Holder == "" {
				named := *call
				named.Holder, named.Grant = f.Holder, grant
				more = append(more, &named)
			}
		}
	}
	if len(more) == 0 {
		return facts
	}
	return fact.Merge(facts, more)
}

// withOwnRoles fills in an association's own role, from the calls before, in those that change only its target role.
func withOwnRoles(facts []*fact.Fact) []*fact.Fact {
	lacksOwnRole := func(f *fact.Fact) bool { return f.Policy == fact.SameRole || f.Via == fact.SameRole }
	if !slices.ContainsFunc(facts, lacksOwnRole) {
		return facts
	}
	filled, own := slices.Clone(facts), ""
	for i, f := range facts {
		call := *f
		switch {
		case f.Op == fact.OpObserve && f.HolderID != "":
			own = cmp.Or(f.Observed.Edges[0].Via, f.Observed.Edges[0].Policy)
		case f.Op != fact.OpGrant || f.Grant.Type() != fact.PodIdentity:
		case f.Policy == fact.SameRole:
			call.Policy = own
		case f.Via == fact.SameRole:
			call.Via = cmp.Or(own, fact.SameRole)
		default:
			own = cmp.Or(f.Via, f.Policy)
		}
		filled[i] = &call
	}
	return filled
}

// WorkloadOf names the workload that a change to a link is about. It reports false if no fact says which.
func (x *Index) WorkloadOf(change *fact.Fact) (fact.Subject, bool) {
	if change.Holder != "" {
		return change.Subject(), true
	}
	for _, call := range x.Source.History(change.Subject()) {
		if call.Holder != "" {
			return call.Subject(), true
		}
	}
	return fact.Subject{}, false
}
