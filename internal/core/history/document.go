package history

import (
	"cmp"
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// newDocument follows a managed policy's default version, as an edge whose content is the text.
func newDocument(facts []*fact.Fact) *Edge {
	facts = slices.DeleteFunc(slices.Clone(facts), func(f *fact.Fact) bool { return f.Op == fact.OpList })
	// Within one second versions count upward, and a version is written before it is chosen.
	rank := map[fact.Op]int{fact.OpDefaultVersion: 1, fact.OpDeletePolicy: 2, fact.OpObservePolicy: 3}
	slices.SortStableFunc(facts, func(a, b *fact.Fact) int {
		return cmp.Or(a.Time.Compare(b.Time), rank[a.Op]-rank[b.Op], len(a.Version)-len(b.Version), cmp.Compare(a.Version, b.Version))
	})
	e, versions := newEdge(""), map[string]Content{}
	for _, f := range facts {
		e.Grant = f.Grant
		now := contentOf(f.Document, "")
		if now.Version = f.Version; f.Event == "CreatePolicy" {
			e.state, e.content = finding.Absent, Content{}
			clear(versions)
		}
		if f.Op == fact.OpDefaultVersion && versions[f.Version].Document != nil {
			now = versions[f.Version]
		}
		versions[f.Version] = now
		switch {
		case f.Op == fact.OpDeletePolicy:
			e.add(f, Removed, finding.Absent, Content{})
		case f.Op == fact.OpDefaultVersion, f.Op == fact.OpVersion && f.Default:
			e.grant(f, now, false)
		case f.Op != fact.OpObservePolicy || now.Key() == "" || now.Key() == e.content.Key() || changedNear(facts, f):
		case e.content.Key() == "":
			e.add(f, Seen, finding.Present, now)
		default:
			e.grant(f, now, false)
		}
	}
	return e
}
