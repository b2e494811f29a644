package history

import (
	"cmp"
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// PolicyDeleted reports whether the latest that is known of a managed policy is that it was deleted.
func (x *Index) PolicyDeleted(account string, arn fact.Grant) bool {
	return x.Document(fact.DocumentSubject(account, arn)).state == finding.Absent
}

// documentOrder lists the operations that bear on a managed policy's text, with their order within one second: a
// version is written before it is chosen.
var documentOrder = map[fact.Op]int{
	fact.OpVersion: 1, fact.OpDefaultVersion: 2, fact.OpDeletePolicy: 3, fact.OpObservePolicy: 4,
}

// newDocument follows a managed policy's default version, as an edge whose content is the text.
func newDocument(facts []*fact.Fact) *Edge {
	facts = slices.DeleteFunc(slices.Clone(facts), func(f *fact.Fact) bool { return documentOrder[f.Op] == 0 })
	slices.SortStableFunc(facts, func(a, b *fact.Fact) int {
		byOperation := documentOrder[a.Op] - documentOrder[b.Op]
		return cmp.Or(a.Time.Compare(b.Time), byOperation, compareVersions(a.Version, b.Version))
	})
	r := documentReplay{
		edge:     &Edge{isDocument: true, state: finding.Unknown},
		versions: map[string]Content{},
		changes:  slices.DeleteFunc(slices.Clone(facts), func(f *fact.Fact) bool { return f.Op == fact.OpObservePolicy }),
	}
	r.recall(facts)
	for _, f := range facts {
		r.apply(f)
	}
	return r.edge
}

// compareVersions orders version ids by their numbers: v9 is before v10.
func compareVersions(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) }

// documentReplay turns the facts about a managed policy into steps.
type documentReplay struct {
	edge     *Edge
	versions map[string]Content // by id, since SetDefaultPolicyVersion gives no text
	changes  []*fact.Fact       // every fact but the snapshots
}

func (r *documentReplay) apply(f *fact.Fact) {
	r.edge.Grant = f.Grant
	if f.Event == "CreatePolicy" {
		r.edge.startAfresh()
		clear(r.versions)
	}
	content := contentOf(f.Document, "")
	content.Version = f.Version
	if earlier := r.versions[f.Version]; !content.known() && earlier.known() {
		content = earlier
	}
	r.versions[f.Version] = content
	switch {
	case f.Op == fact.OpDeletePolicy:
		r.edge.remove(f)
	case f.Op == fact.OpObservePolicy:
		r.observe(f, content)
	case f.Op == fact.OpDefaultVersion, f.Default:
		r.write(f, content)
	}
}

// observe applies a snapshot of the default version. Text other than the events left is a write that the log lacks.
func (r *documentReplay) observe(snapshot *fact.Fact, seen Content) {
	isNews := seen.known() && seen.Key() != r.edge.content.Key()
	contradictsLog := snapshot.Recalled().Only && r.edge.content.known()
	if !isNews || contradictsLog || mayBeStale(snapshot, r.changes) {
		return
	}
	if r.edge.content.known() {
		r.edge.grant(snapshot, seen)
	} else {
		r.edge.add(snapshot, Seen, finding.Present, seen)
	}
}
