package evaluate

import (
	"maps"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/reconcile"
)

// reachingBack lists the subjects where something new changes the meaning of what is frozen. A flap may have taken in
// an old removal, as when an edge comes back after days, and the removals before that one may belong to it too.
// Or a fact may have decided an old tie.
func (ev *evaluation) reachingBack(in reconcile.Input) []fact.Subject {
	var subjects []fact.Subject
	for _, v := range in.Fresh {
		known := func(old finding.Verdict) bool { return old.Kind == finding.Flap && old.Covers(v.Edge(), v.First) }
		if v.Kind == finding.Flap && !ev.dirty[v.Subject].late && !v.First.After(in.Judged[v.Subject].Frozen.Add(ev.Settings.Windows.Flap.D())) &&
			!slices.ContainsFunc(ev.stored[v.Subject], known) {
			subjects = append(subjects, v.Subject)
		}
	}
	for _, m := range ev.marks {
		if f := m.Fact; f != nil && (f.Op == fact.OpRemove || f.Op == fact.OpObserve) && !ev.dirty[m.Subject].late &&
			decidesTie(f, ev.source.History(m.Subject), in.Judged[m.Subject].Frozen.Add(ev.Settings.Windows.Flap.D())) {
			subjects = append(subjects, m.Subject)
		}
	}
	return subjects
}

// decidesTie reports whether a removal or a snapshot is the first to show how a grant and a removal of one second,
// no later than some time, left their edge.
func decidesTie(f *fact.Fact, facts []*fact.Fact, by time.Time) bool {
	last, ties := map[string]*fact.Fact{}, map[string]time.Time{}
	for _, g := range fact.Between(facts, time.Time{}, f.Time.Add(-time.Second)) {
		switch edge := g.Grant.Key(); {
		case g.Op == fact.OpObserve:
			maps.DeleteFunc(ties, func(_ string, t time.Time) bool { return g.Time.Sub(t) > time.Minute })
		case g.Op != fact.OpGrant && g.Op != fact.OpRemove || f.Op == fact.OpRemove && edge != f.Grant.Key():
		case last[edge] == nil || !last[edge].Time.Equal(g.Time):
			last[edge] = g
			delete(ties, edge)
		case last[edge].Op != g.Op && !g.Time.After(by):
			ties[edge] = g.Time
		}
	}
	return len(ties) > 0
}

// displaced lists the subjects that were not judged, and whose verdicts would move to another finding because an
// incident has split or merged. Only a judged subject claims its finding, and one that none claims would never close.
func (ev *evaluation) displaced(changes []reconcile.Change) []fact.Subject {
	var subjects []fact.Subject
	for _, c := range changes {
		had := map[fact.Subject]bool{}
		if old := ev.records[c.Record.Finding.ID]; old != nil {
			for _, v := range old.Verdicts {
				had[v.Subject] = true
			}
		}
		for _, v := range c.Record.Verdicts {
			if ev.dirty[v.Subject] == nil && !had[v.Subject] {
				subjects = append(subjects, v.Subject)
			}
		}
	}
	return subjects
}
