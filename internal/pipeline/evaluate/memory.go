package evaluate

import (
	"context"
	"maps"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/store"
)

// horizon says how far back a subject is judged. What an earlier evaluation saw, and what is now out of every window,
// keeps its verdict; a late fact, or a state that has folded nothing, opens all of the kept history again.
func (ev *evaluation) horizon(s fact.Subject) reconcile.Horizon {
	state, limit := ev.source.Ledger(s).State, ev.now.Add(-ev.Settings.Windows.Reach())
	h := reconcile.Horizon{Frozen: limit, Expired: earlier(limit, ev.now.Add(-ev.Settings.Retention.Denials.D())), Next: limit}
	switch {
	case ev.dirty[s].late || state.Evaluated.IsZero():
		h.Frozen = ev.now.Add(-ev.Settings.Retention.History.D())
	case state.Evaluated.Before(limit):
		h.Frozen = state.Evaluated
	}
	return h
}

// latest is the last time at which any of the dirty subjects was judged.
func (ev *evaluation) latest() time.Time {
	var latest time.Time
	for _, s := range slices.SortedFunc(maps.Keys(ev.dirty), fact.CompareSubjects) {
		latest = finding.Later(latest, ev.source.Ledger(s).State.Written)
	}
	return latest
}

// record returns a stored finding, or nil, reading it once.
func (ev *evaluation) record(id string) *reconcile.Record {
	r, read := ev.records[id]
	if !read {
		r = store.Try(ev.source, func(ctx context.Context) (*reconcile.Record, error) { return ev.Store.Record(ctx, id) })
		if ev.records[id] = r; r != nil {
			for _, v := range r.Verdicts {
				ev.stored[v.Subject] = append(ev.stored[v.Subject], v)
			}
			if r.Finding.ReplacedBy != "" {
				ev.record(r.Finding.ReplacedBy)
			}
		}
	}
	return r
}

// memory gathers a subject's earlier verdicts from the findings that it claims.
func (ev *evaluation) memory(s fact.Subject, h reconcile.Horizon) {
	state := ev.source.Ledger(s).State
	for _, id := range slices.Sorted(maps.Keys(state.Claims)) {
		if end := state.Claims[id]; end.IsZero() || end.After(h.Frozen.Add(-ev.Settings.Windows.Flap.D())) {
			ev.record(id)
		}
	}
}

// joinIncidents loads the findings that fresh verdicts belong to but that no judged subject claims yet, as when one
// more role falls to a sweep. It returns the finding that each incident has so far.
func (ev *evaluation) joinIncidents(fresh []finding.Verdict) map[string]string {
	pointers := map[string]string{}
	for i := range fresh {
		key := reconcile.IncidentKey(&fresh[i])
		if _, read := pointers[key]; read {
			continue
		}
		pointers[key] = store.Try(ev.source, func(ctx context.Context) (string, error) { return ev.Store.Incident(ctx, ev.account, key) })
		if pointers[key] != "" {
			ev.record(pointers[key])
		}
	}
	return pointers
}

// stake is a subject's part in the findings.
type stake struct {
	claims map[string]time.Time
	wake   time.Time // when the next of them changes with no new fact
}

func (ev *evaluation) stakes(changes []reconcile.Change) map[fact.Subject]stake {
	stakes := map[fact.Subject]stake{}
	for _, c := range changes {
		id := c.Record.Finding.ID
		mute, _ := ev.Settings.MuteFor(&c.Record.Finding, ev.now)
		for _, v := range c.Record.Verdicts {
			s := stakes[v.Subject]
			if s.claims == nil {
				s.claims = map[string]time.Time{}
			}
			if end, claimed := s.claims[id]; v.End.IsZero() || !claimed || !end.IsZero() && v.End.After(end) {
				s.claims[id] = v.End
			}
			for _, t := range []time.Time{v.End, mute.Expires.Time} {
				if t.After(ev.now) && v.OpenAt(ev.now) {
					s.wake = earlier(s.wake, t)
				}
			}
			stakes[v.Subject] = s
		}
	}
	return stakes
}
