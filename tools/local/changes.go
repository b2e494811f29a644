package main

import (
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/cloudtrail"
	"holdfast/test/emulator"
)

// changesToMake lists, in order, the changes in some events that decide whether one of some policies is restored.
func changesToMake(events []emulator.Event, policies []string) []*fact.Fact {
	changes := bearingOnRestore(iamChanges(events), policies)
	return withoutUndoneRemovals(inOrder(changes))
}

// iamChanges reduces IAM's events to facts, each once.
func iamChanges(events []emulator.Event) []*fact.Fact {
	var changes []*fact.Fact
	for _, e := range events {
		record, err := cloudtrail.Decode(e.Envelope.Detail)
		if err != nil || record.EventSource != cloudtrail.SourceIAM || record.ErrorCode != "" {
			continue
		}
		facts, _ := record.Facts() // a bad record is for ingest to report
		for _, f := range facts {
			f.Account = e.Account()
			changes = append(changes, f)
		}
	}
	return fact.Merge(changes)
}

// bearingOnRestore picks the changes to some policies' texts, and to the roles that lose one of those policies.
func bearingOnRestore(changes []*fact.Fact, policies []string) []*fact.Fact {
	isListed := func(f *fact.Fact) bool { return slices.Contains(policies, string(f.Grant)) }
	losers := map[fact.Subject]bool{}
	for _, f := range changes {
		if f.Op == fact.OpRemove && f.Holder.Kind() == fact.Role && isListed(f) {
			losers[f.Subject()] = true
		}
	}
	var picked []*fact.Fact
	for _, f := range changes {
		isOnText := f.Holder == "" && isListed(f) && f.Op != fact.OpList
		isOnOtherEdge := f.Grant != "" && f.Grant != fact.Trust && !isListed(f)
		if isOnText || losers[f.Subject()] && !isOnOtherEdge {
			picked = append(picked, f)
		}
	}
	return picked
}

// inOrder sorts changes by time. A record has only whole seconds, so within one it goes by what IAM allows: a thing is
// made before it is changed, and an edge is granted before it is removed.
func inOrder(changes []*fact.Fact) []*fact.Fact {
	withinSecond := []fact.Op{
		fact.OpDelete, // a role that is deleted and made in one second is being replaced
		fact.OpCreate, fact.OpVersion, fact.OpDefaultVersion, fact.OpUntag, fact.OpTag, fact.OpGrant, fact.OpRemove,
	}
	slices.SortStableFunc(changes, func(a, b *fact.Fact) int {
		if order := a.Time.Compare(b.Time); order != 0 {
			return order
		}
		return slices.Index(withinSecond, a.Op) - slices.Index(withinSecond, b.Op)
	})
	return changes
}

// withoutUndoneRemovals drops each removal that shares its second with a grant of the same edge, if the next change to
// the edge is another removal. The edge was still there to remove, so that grant must have come last.
func withoutUndoneRemovals(changes []*fact.Fact) []*fact.Fact {
	byEdge := map[string][]*fact.Fact{}
	for _, f := range changes {
		if f.Op == fact.OpGrant || f.Op == fact.OpRemove {
			edge := f.Account + fact.EdgeKey(f.Holder, f.Grant)
			byEdge[edge] = append(byEdge[edge], f)
		}
	}
	undone := map[*fact.Fact]bool{}
	for _, steps := range byEdge {
		for i := 1; i+1 < len(steps); i++ {
			before, step, after := steps[i-1], steps[i], steps[i+1]
			sharesSecondWithGrant := before.Op == fact.OpGrant && before.Time.Equal(step.Time)
			undone[step] = step.Op == fact.OpRemove && sharesSecondWithGrant && after.Op == fact.OpRemove
		}
	}
	return slices.DeleteFunc(changes, func(f *fact.Fact) bool { return undone[f] })
}
