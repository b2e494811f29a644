package evaluate

import (
	"context"
	"maps"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/history"
	"holdfast/internal/store"
)

// reason is why a subject is judged.
type reason struct {
	late   bool // a fact has arrived that bears on what the subject has frozen
	denied bool // it has new denials
	shared bool // a policy, group or cluster that it uses has changed
}

// isLate reports whether a fact is old enough to bear on frozen verdicts, which look one flap window ahead.
func (ev *evaluation) isLate(f *fact.Fact) bool {
	w, t := ev.Settings.Windows, f.Time
	if f.Op == fact.OpUse { // it stands for a whole day, and has the time of that day's start
		t = t.Add(24 * time.Hour)
	}
	return !t.After(ev.now.Add(-w.Reach()).Add(w.Flap.D() + w.Context()))
}

func (ev *evaluation) touch(s fact.Subject, late bool) *reason {
	if ev.dirty[s] == nil {
		ev.dirty[s] = &reason{}
	}
	ev.dirty[s].late = ev.dirty[s].late || late
	return ev.dirty[s]
}

// findDirty works out which subjects the marks' facts can bear on: their own, those that share a run with them,
// and those that use any of these.
func (ev *evaluation) findDirty() {
	var inRuns, shaping []*fact.Fact
	changed := map[fact.Subject]bool{}
	for _, m := range ev.marks {
		f := m.Fact
		if f == nil {
			ev.touch(m.Subject, false)
			continue
		}
		if f.Op != fact.OpList {
			r := ev.touch(m.Subject, ev.isLate(f))
			r.denied, changed[m.Subject] = r.denied || f.IsDenial(), changed[m.Subject] || !f.IsDenial()
		}
		if f.InRun() {
			inRuns = append(inRuns, f)
		}
		if m.Subject.Kind == fact.OfHolder && !f.IsDenial() {
			// The tags and the granters of a holder speak for the run that deletes it.
			for _, later := range ev.source.History(m.Subject) {
				if later.Op == fact.OpDelete && !later.Time.Before(f.Time) {
					shaping = append(shaping, later)
				}
			}
		}
	}
	ev.followRuns(inRuns, shaping)
	for _, s := range slices.SortedFunc(maps.Keys(changed), fact.CompareSubjects) {
		for _, user := range ev.source.Ledger(s).UsedBy {
			if changed[s] {
				ev.touch(user, ev.dirty[s].late).shared = true
			}
		}
	}
}

// influence is the reach of the facts that changed what some runs are or do.
type influence struct {
	since      time.Time
	late       bool
	principals map[string]bool
	granted    map[fact.Subject]bool
	policies   map[string]bool
	deleted    map[fact.Subject]time.Time
}

// followRuns marks the holders whose removals must be judged again because a run has changed. A grant or a removal
// that only lengthens a run changes nothing for the others in it, which is what keeps a long sweep linear.
func (ev *evaluation) followRuns(facts, shaping []*fact.Fact) {
	in := influence{principals: map[string]bool{}, granted: map[fact.Subject]bool{}, policies: map[string]bool{}, deleted: map[fact.Subject]time.Time{}}
	book, seen := history.NewBook(ev.source, ev.Settings), map[*history.Run]bool{}
	var arrived time.Time
	for _, f := range facts {
		arrived = earlier(arrived, f.Arrived)
	}
	for _, f := range facts {
		run := book.Run(f)
		if !seen[run] && ev.reshaped(f, arrived) || slices.Contains([]fact.Op{fact.OpCreate, fact.OpDelete, fact.OpList, fact.OpDeletePolicy}, f.Op) {
			shaping = append(shaping, f)
		}
		seen[run] = true
	}
	clear(seen)
	for _, f := range shaping {
		in.late, in.since = in.late || ev.isLate(f), earlier(in.since, f.Time)
		if run := book.Run(f); !seen[run] {
			seen[run] = true
			for _, r := range book.RunsAround(f) {
				in.add(r, r.Has(f))
			}
		}
	}
	if len(shaping) > 0 {
		ev.followInfluence(in)
	}
}

func (in *influence) add(run *history.Run, own bool) {
	for _, f := range run.Facts {
		in.principals[f.Actor.Key()] = true
		switch f.Op {
		case fact.OpGrant:
			in.granted[f.Subject()], in.policies[f.Grant.Key()] = true, true
		case fact.OpList:
			in.policies[f.Grant.Key()] = true
		case fact.OpDelete:
			if own {
				in.deleted[f.Subject()] = f.Time
			}
		}
	}
}

func (ev *evaluation) followInfluence(in influence) {
	since := in.since.Add(-history.RunSpan(ev.Settings.Windows))
	for _, f := range store.Try(ev.source, func(ctx context.Context) ([]*fact.Fact, error) { return ev.Store.Changes(ctx, ev.account, since) }) {
		gone := in.deleted[f.Subject()]
		teardown := f.Op == fact.OpRemove && !gone.Before(f.Time) && gone.Sub(f.Time) <= ev.Settings.Windows.RunPause.D()
		mayLose := f.Op == fact.OpRemove || f.Op == fact.OpGrant && !f.Grant.IsManaged() || f.Subject().Kind != fact.OfHolder
		if mayLose && !teardown && (in.principals[f.Actor.Key()] || in.granted[f.Subject()] || f.Op == fact.OpRemove && in.policies[f.Grant.Key()]) {
			ev.touch(f.Subject(), in.late && ev.isLate(f))
		}
	}
}

// reshaped reports whether the facts that have arrived since a time moved older facts from one run to another, by
// coming before a run, joining two, or making one long enough to be cut. Those facts' subjects are marked.
func (ev *evaluation) reshaped(f *fact.Fact, arrived time.Time) bool {
	w := ev.Settings.Windows
	span := history.RunSpan(w)
	all := ev.source.Activity(f.Account, f.Actor, f.Time.Add(-2*span), f.Time.Add(2*span))
	before := map[string]string{}
	for _, run := range history.Runs(slices.DeleteFunc(slices.Clone(all), func(g *fact.Fact) bool { return !g.Arrived.Before(arrived) }), f, w) {
		for _, g := range run.Facts {
			before[g.ID] = run.ID()
		}
	}
	moved := false
	for _, run := range history.Runs(all, f, w) {
		for _, g := range fact.Between(run.Facts, f.Time.Add(-span), f.Time.Add(span)) {
			if was, old := before[g.ID]; old && was != run.ID() {
				if moved = true; g.Op == fact.OpCreate { // it may have locked a role out of a cluster
					for _, user := range ev.source.Ledger(g.Subject()).UsedBy {
						ev.touch(user, ev.isLate(f))
					}
				}
			}
		}
	}
	return moved
}
