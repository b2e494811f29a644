package scan

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// merger builds the final set from candidates. Of the copies of one record it keeps the one that says most. Different
// changes that share an event id are all kept: the earliest has the id, and each other gets a distinct one.
type merger struct {
	clusters placement
	set      *fact.Set
	// duplicates counts the copies that were dropped, and sharedIDs lists the ids that different changes had.
	duplicates int
	sharedIDs  []string
}

func merge(all []candidate, clusters placement) *merger {
	m := &merger{clusters: clusters, set: fact.NewSet()}
	// Nearly every id is one fact's. To count them is quicker than to sort them all, and this runs on one core.
	counts := make(map[string]int, len(all))
	for _, c := range all {
		counts[c.ID]++
	}
	sharing := map[string][]candidate{}
	for _, c := range all {
		if counts[c.ID] > 1 {
			sharing[c.ID] = append(sharing[c.ID], c)
			continue
		}
		clusters.place(c.Fact)
		m.set.Add(c.Fact)
	}
	for _, id := range slices.Sorted(maps.Keys(sharing)) {
		m.addSharingID(sharing[id])
	}
	return m
}

// addSharingID adds the candidates that have one event id. A refused write is both a change and a denial.
func (m *merger) addSharingID(group []candidate) {
	var changes, denials []candidate
	for _, c := range bestFirst(group) {
		if c.IsDenial() {
			denials = append(denials, c)
		} else {
			changes = append(changes, c)
		}
	}
	for _, f := range m.dropCopies(denials) {
		m.clusters.place(f)
		m.set.Add(f)
	}
	m.addDifferentChanges(m.dropCopies(changes))
}

// addDifferentChanges adds changes that have one id, and are not copies of each other.
func (m *merger) addDifferentChanges(changes []*fact.Fact) {
	slices.SortStableFunc(changes, fact.Compare)
	takenIn := map[string]bool{} // the accounts in which a change has the id
	for _, f := range changes {
		m.clusters.place(f)
		if takenIn[f.Account] && countsAsRecord(f) {
			m.sharedIDs = append(m.sharedIDs, f.ID)
			f = f.WithDistinctID()
		}
		takenIn[f.Account] = true
		m.set.Add(f)
	}
}

// dropCopies keeps the first copy of each record in a list.
//
// A redacted log can give one id to every record, and comparing each pair would then take too long. So a fact is
// compared with those of its own second, and with the first few, among which is any copy whose time is in another zone.
func (m *merger) dropCopies(group []candidate) []*fact.Fact {
	const firstFew = 16
	var kept []*fact.Fact
	keptBySecond := map[int64][]*fact.Fact{}
	for _, c := range group {
		second := c.Time.Unix()
		isOriginal := func(f *fact.Fact) bool { return fact.SameChange(withoutGuess(f), withoutGuess(c.Fact)) }
		isCopy := slices.ContainsFunc(keptBySecond[second], isOriginal) ||
			slices.ContainsFunc(kept[:min(len(kept), firstFew)], isOriginal)
		if !isCopy {
			kept = append(kept, c.Fact)
			keptBySecond[second] = append(keptBySecond[second], c.Fact)
		} else if countsAsRecord(c.Fact) {
			m.duplicates++
		}
	}
	return kept
}

// withoutGuess takes UnknownCluster out of a fact, since that name contradicts no other.
func withoutGuess(f *fact.Fact) *fact.Fact {
	if f.Cluster.Name != UnknownCluster {
		return f
	}
	unnamed := *f
	unnamed.Cluster.Name = ""
	return &unnamed
}

// bestFirst sorts candidates by how much they say: those that name their account, then those with request parameters,
// then the longest. Their text breaks ties, so that the order of the inputs cannot.
func bestFirst(group []candidate) []candidate {
	texts := make(map[*fact.Fact][]byte, len(group))
	for _, c := range group {
		texts[c.Fact], _ = json.Marshal(c.Fact) // a fact holds nothing that can fail
	}
	slices.SortFunc(group, func(a, b candidate) int {
		first, second := texts[a.Fact], texts[b.Fact]
		return cmp.Or(
			falseFirst(a.Account == "", b.Account == ""),
			falseFirst(a.partial, b.partial),
			cmp.Compare(len(second), len(first)),
			bytes.Compare(first, second),
		)
	})
	return group
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	default:
		return 1
	}
}

// warning says which ids were shared, and is empty if none was.
func (m *merger) warning() string {
	if len(m.sharedIDs) == 0 {
		return ""
	}
	ids := slices.Compact(slices.Clone(m.sharedIDs))
	return fmt.Sprintf("Found %s with the event id of a different change (%s). All were kept, and the later ones have "+
		"a suffix on their id.", finding.Count(len(m.sharedIDs), "change"), finding.Clip(finding.List(ids, 3), 200))
}
