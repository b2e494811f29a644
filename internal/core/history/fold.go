package history

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
)

// Fold chooses, from a subject's sorted facts, the few that still say how things stand: for each edge, tag and
// object, the last depth changes, less those that repeat the one before. Detectors read the result as they read any
// facts, so folding needs no rules of its own. Facts whose ids are in pinned always stay.
func Fold(facts []*fact.Fact, depth int, pinned map[string]bool) []*fact.Fact {
	type slot struct {
		facts []*fact.Fact
		last  string
	}
	slots := map[string]*slot{}
	var kept []*fact.Fact
	for _, f := range facts {
		if pinned[f.ID] {
			kept = append(kept, f)
		}
		if f.Op == fact.OpCreate || f.Op == fact.OpDelete || f.Op == fact.OpDeleteCluster {
			// What an earlier life had no longer matters, but for what shares the second.
			maps.DeleteFunc(slots, func(name string, s *slot) bool {
				return name != "life" && s.facts[len(s.facts)-1].Time.Before(f.Time)
			})
		}
		if f.Op == fact.OpObserve || f.Op == fact.OpCreate {
			for _, s := range slots {
				s.last = "" // what looks like a repeat may now be a change
			}
		}
		for _, name := range slotsOf(f) {
			s := remember(slots, name, func() *slot { return &slot{} })
			if effect := effectOf(f); effect == "" || effect != s.last || s.facts[len(s.facts)-1].Time.Equal(f.Time) {
				s.facts, s.last = append(s.facts, f), effect
			}
		}
	}
	for name, s := range slots {
		keep := map[string]int{"aws-auth": 4 * depth, "life": 4, "snapshot": 3}[name]
		if keep == 0 {
			keep = depth
		}
		last := s.facts[max(0, len(s.facts)-keep):]
		if kept = append(kept, last...); strings.HasPrefix(name, "edge ") && slots["snapshot"] != nil {
			kept = append(kept, around(last, slots["snapshot"].facts)...)
		}
	}
	return fact.Merge(kept)
}

// around picks the snapshots without which an edge's changes would read differently: the one before the first, which
// may show that a grant only repeated another's, and the one that decides a tie at the end.
func around(changes, snapshots []*fact.Fact) []*fact.Fact {
	var needed []*fact.Fact
	if before := fact.Between(snapshots, time.Time{}, changes[0].Time.Add(-staleness)); len(before) > 0 {
		needed = append(needed, before[len(before)-1])
	}
	if n := len(changes); n > 1 && changes[n-2].Time.Equal(changes[n-1].Time) {
		after := fact.Between(snapshots, changes[n-1].Time.Add(staleness), snapshots[len(snapshots)-1].Time)
		needed = append(needed, after[:min(1, len(after))]...)
	}
	return needed
}

// slotsOf names what a fact overwrites.
func slotsOf(f *fact.Fact) []string {
	switch f.Op {
	case fact.OpCreate, fact.OpDelete, fact.OpCreateCluster, fact.OpDeleteCluster:
		return []string{"life"}
	case fact.OpObserve:
		return []string{"snapshot"}
	case fact.OpAuthWrite:
		return []string{"aws-auth"}
	case fact.OpTag, fact.OpUntag:
		var names []string
		for key := range f.Tags {
			names = append(names, "tag "+key)
		}
		return names
	case fact.OpGrant, fact.OpRemove, fact.OpRBAC:
		return []string{"edge " + f.Grant.Key()}
	case fact.OpVersion, fact.OpDefaultVersion, fact.OpObservePolicy, fact.OpDeletePolicy:
		if f.Op == fact.OpVersion && !f.Default {
			return []string{"spare version"}
		}
		return []string{"version"}
	case fact.OpCreateEntry, fact.OpDeleteEntry:
		return []string{"entry " + f.Holder.Key()}
	case fact.OpAssociate, fact.OpDisassociate:
		return []string{"association " + f.Holder.Key() + " " + f.Policy}
	case fact.OpUse:
		return []string{"use " + f.Call.Kind()}
	case fact.OpList:
		return nil
	default:
		return []string{string(f.Op) + " " + f.Holder.Key() + " " + f.Grant.Key()}
	}
}

// effectOf is equal for two facts of one slot if the second changes nothing. It is empty where every fact counts.
func effectOf(f *fact.Fact) string {
	var text []byte
	switch f.Op {
	case fact.OpGrant:
		return "grant " + contentOf(f.Document, f.Policy).Key()
	case fact.OpUse:
		return "use"
	case fact.OpAuthWrite:
		mappings := slices.Clone(f.Auth.Mappings)
		slices.SortFunc(mappings, func(a, b fact.Mapping) int { return strings.Compare(a.ARN, b.ARN) })
		text, _ = json.Marshal(fact.AuthMap{Mappings: mappings, Unknown: f.Auth.Unknown, Broken: f.Auth.Broken})
	case fact.OpRBAC:
		text, _ = json.Marshal(f.RBAC)
	}
	return string(text)
}
