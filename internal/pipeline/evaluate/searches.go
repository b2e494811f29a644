package evaluate

import (
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/history"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/store"
)

// writeSearches leaves a task for each live change to a role or a resource. Package search works out whether that was a
// net loss, which would take more reads here and delay the alerts.
func (ev *evaluation) writeSearches(commit *store.Commit) {
	if !ev.Settings.WorkloadLogs {
		return
	}
	for _, subject := range ev.subjects() {
		isRole := subject.Kind == fact.OfHolder && fact.Holder(subject.Name).Kind() == fact.Role
		if !isRole && subject.Kind != fact.OfResource {
			continue
		}
		written := map[time.Time]bool{}
		for _, f := range ev.triggers[subject].Facts {
			task := store.NewSearch(subject, f.Time, ev.now)
			if !written[task.Search.Changed] && ev.mayTakeAccess(f) {
				written[task.Search.Changed] = true
				commit.Schedule(task)
			}
		}
	}
}

// mayTakeAccess rules out what is old, and the common facts that change no policy. Of a snapshot's, it passes only one
// that shows a change which no event explains.
func (ev *evaluation) mayTakeAccess(f *fact.Fact) bool {
	if f.Origin == fact.OriginSnapshot {
		inferred := history.NewIndex(ev.source, ev.Settings).Inferred(f.Subject())
		return slices.ContainsFunc(inferred, func(s *history.Step) bool { return s.Fact.ID == f.ID })
	}
	takesNothing := slices.Contains([]fact.Op{fact.OpTag, fact.OpUntag, fact.OpList, fact.OpReject}, f.Op)
	return f.InRun() && f.Origin != fact.OriginImport && !takesNothing
}

// isJudgedOnlyForLogs reports whether nothing but refusals from workloads' logs had a finding judged. Anyone can write
// those, so they must not set off a restore, even one that every guard would pass.
func (ev *evaluation) isJudgedOnlyForLogs(record *reconcile.Record) bool {
	isOther := func(f *fact.Fact) bool { return !f.IsLogged() }
	hasLogged := false
	for i := range record.Verdicts {
		trigger := ev.triggers[record.Verdicts[i].Subject]
		if trigger == nil {
			continue
		}
		if trigger.Any || len(trigger.Runs) > 0 || slices.ContainsFunc(trigger.Facts, isOther) {
			return false
		}
		hasLogged = hasLogged || len(trigger.Facts) > 0
	}
	return hasLogged
}
