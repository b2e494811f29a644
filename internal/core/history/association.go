package history

import (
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
		if f.Grant.Type() != fact.PodIdentity || f.HolderID == "" || slices.Contains(ids, f.HolderID) {
			continue
		}
		ids = append(ids, f.HolderID)
		for _, call := range x.Source.History(fact.Association(f.Account, f.HolderID)) {
			if call.Holder == "" {
				named := *call
				named.Holder, named.Grant = f.Holder, f.Grant
				more = append(more, &named)
			}
		}
	}
	if len(more) == 0 {
		return facts
	}
	return fact.Merge(facts, more)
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
