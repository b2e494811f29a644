package evaluate

import (
	"maps"
	"slices"
	"time"

	"holdfast/internal/core/detect"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/owner"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/store"
)

// writeState leaves for the next evaluation what it needs of a subject.
func (ev *evaluation) writeState(commit *store.Commit, d *detect.Detector, s fact.Subject, h reconcile.Horizon, result detect.Result, stake stake, uses []fact.Subject) {
	ledger, why, w := ev.source.Ledger(s), ev.dirty[s], ev.Settings.Windows
	old := ledger.State
	next := store.State{
		Folded: h.Next.Add(-w.Context()), Evaluated: ev.now, Written: ev.now, Uses: uses, Wake: stake.wake,
		DenialsUntil: old.DenialsUntil, SharedUntil: old.SharedUntil,
	}
	if why.denied {
		next.DenialsUntil = ev.now.Add(ev.Settings.Retention.Denials.D())
	}
	if why.shared {
		next.SharedUntil = ev.now.Add(w.Reach() + w.Flap.D() + w.Context())
	}
	if old.Wake.After(ev.now) && (next.Wake.IsZero() || !old.Wake.After(next.Wake)) {
		next.Wake = old.Wake // that timer will set the next, so a flap does not make one for each cycle
	}
	var early bool
	next.Claims, early = ev.claims(old.Claims, stake.claims)
	if early {
		// This state is written before its finding, so it may not move on as if the finding were stored.
		if next.Folded, next.Evaluated = old.Folded, old.Evaluated; why.late {
			next.Folded, next.Evaluated = time.Time{}, time.Time{}
		}
		for id, end := range old.Claims {
			if now := next.Claims[id]; !now.IsZero() && (end.IsZero() || end.After(now)) {
				next.Claims[id] = end
			}
		}
		next.Wake = earlier(next.Wake, ev.now.Add(time.Hour)) // to move on then
	}
	pinned := map[string]bool{}
	for _, v := range result.Verdicts {
		for _, f := range v.Facts {
			if f != nil && (v.OpenAt(h.Next) || early) {
				pinned[f.ID] = true
			}
			if f != nil && f.IsDenial() && (v.OpenAt(h.Expired) || early) {
				next.Denials = append(next.Denials, f)
			}
		}
	}
	next.Denials = witnesses(next.Denials)
	if slices.ContainsFunc(slices.Collect(maps.Values(next.Claims)), h.Expired.Before) { // a late fact could reopen what is over
		next.Denials = fact.Merge(next.Denials, witnesses(old.Denials))
	}
	next.Facts = fold(ledger.Facts, next.Folded, 4*w.FlapCount+4, pinned)
	var edges []store.EdgeSummary
	if s.Kind == fact.OfHolder && !s.IsServiceAccount() {
		edges, next.Stacks = ev.edges(d, s, old.Stacks)
	}
	commit.State(ledger, next, edges, early)
}

func earlier(a, b time.Time) time.Time {
	if a.IsZero() || b.Before(a) {
		return b
	}
	return a
}

// claims merges a subject's present claims into its earlier ones, and reports whether any is new.
func (ev *evaluation) claims(old, present map[string]time.Time) (claims map[string]time.Time, gained bool) {
	claims = map[string]time.Time{}
	for id, end := range old {
		if _, read := ev.records[id]; !read && end.After(ev.now.Add(-ev.Settings.Retention.History.D())) {
			claims[id] = end
		} else if read && (end.IsZero() || end.After(ev.now)) {
			claims[id] = ev.now // unless it is still present, the subject has just left that finding
		} else if read {
			claims[id] = end
		}
	}
	for id, end := range present {
		was, had := old[id]
		gained = gained || !had || !was.IsZero() && was.Before(ev.now.Add(-ev.Settings.Windows.Reach())) && !end.Equal(was)
		claims[id] = end
	}
	return claims, gained
}

// fold keeps what still matters of the facts up to a time, which will not be read again. Of the later ones it keeps
// the same, in case they expire before the subject is next judged.
func fold(facts []*fact.Fact, folded time.Time, depth int, pinned map[string]bool) []*fact.Fact {
	old := fact.Between(facts, time.Time{}, folded)
	kept, later := history.Fold(old, depth, pinned), facts[len(old):]
	stillOpen := map[string]bool{}
	for _, f := range later {
		// A flap pins thousands of recent facts, and needs none of them once it is over.
		stillOpen[f.ID] = pinned[f.ID] && len(pinned) <= maxPinned
	}
	return fact.Merge(kept, history.Fold(slices.Concat(kept, later), depth, stillOpen))
}

const maxPinned = 200

// witnesses keeps the first denials of each action, which is as many as a finding counts.
func witnesses(denials []*fact.Fact) []*fact.Fact {
	count := map[string]int{}
	return slices.DeleteFunc(fact.Merge(denials), func(f *fact.Fact) bool {
		count[f.Refused()]++
		return count[f.Refused()] > 2*fact.SampleSize
	})
}

// edges sums a holder up for people, and records the stack behind each grant while its run can still be read.
func (ev *evaluation) edges(d *detect.Detector, s fact.Subject, recorded map[string]owner.Name) ([]store.EdgeSummary, map[string]owner.Name) {
	timeline := d.Histories.Timeline(s)
	if len(timeline) == 0 || timeline[len(timeline)-1].Ended != nil {
		return nil, nil
	}
	life, stacks := timeline[len(timeline)-1], map[string]owner.Name{}
	var edges []store.EdgeSummary
	for _, e := range life.Edges {
		last := e.Last()
		if last == nil || last.After == finding.Absent && last.Time().Before(ev.now.Add(-ev.Settings.Windows.Reach())) {
			continue
		}
		summary := store.EdgeSummary{Grant: e.Grant, State: last.After, Owner: d.Owners.OfHolder(life, ev.now).Stack}
		if g := last.Granter; g != nil && g.InRun() {
			if stacks[g.ID] = recorded[g.ID]; slices.ContainsFunc(ev.marks, func(m store.Task) bool { return m.Fact != nil && m.Fact.ID == g.ID }) {
				stacks[g.ID] = d.Owners.OfCall(g)
			}
			if summary.GrantedBy = g.Actor.ARN(); stacks[g.ID].Stack != "" {
				summary.Owner = stacks[g.ID].Stack
			}
		}
		edges = append(edges, summary)
	}
	maps.DeleteFunc(stacks, func(_ string, n owner.Name) bool { return n.Stack == "" })
	return edges, stacks
}
