package evaluate

import (
	"maps"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/pipeline/changes"
	"holdfast/internal/store"
)

// An evaluation does not work out net changes, which would take more reads and delay its alerts. It leaves a task for
// each subject that a live fact bore on, and package summary reviews those later. So a late event is reviewed like any
// other, whatever its date.

// writeReviews writes those tasks.
func (ev *evaluation) writeReviews(commit *store.Commit) {
	news := map[fact.Subject][]*fact.Fact{}
	for subject, trigger := range ev.triggers {
		news[subject] = slices.Concat(trigger.Facts, trigger.Runs)
	}
	for _, task := range ev.tasks {
		if task.Fact != nil && task.Subject.Kind == fact.OfRBAC { // most such writes have nobody judged
			news[task.Subject] = append(news[task.Subject], task.Fact)
		}
	}
	for _, subject := range slices.SortedFunc(maps.Keys(news), fact.CompareSubjects) {
		live := slices.DeleteFunc(fact.Merge(news[subject]), isNoNewChange)
		if len(live) == 0 {
			continue
		}
		if summary := ev.Settings.Summary; summary.Enabled {
			commit.Schedule(store.NewReview(subject, live[0].Time, summary.Next(ev.now)))
		}
		if urgent := ev.mayBeUrgent(subject, live); len(urgent) > 0 {
			w := ev.Settings.Windows
			runMayBeOver := urgent[len(urgent)-1].Time.Add(w.RunPause.D() + w.Settle.D())
			commit.Schedule(store.NewUrgentReview(subject, urgent[0].Time, finding.Later(runMayBeOver, ev.now)))
		}
	}
}

func isNoNewChange(f *fact.Fact) bool {
	changesNoAccess := f.IsDaily() || slices.Contains([]fact.Op{fact.OpUsed, fact.OpRelease, fact.OpRetire}, f.Op)
	return f.Origin == fact.OriginImport || changesNoAccess
}

// mayBeUrgent picks the facts that may make an urgent loss on a subject. One can be on a policy or a group that the
// subject has, and the grant may then be in either history.
func (ev *evaluation) mayBeUrgent(subject fact.Subject, facts []*fact.Fact) []*fact.Fact {
	return slices.DeleteFunc(slices.Clone(facts), func(f *fact.Fact) bool {
		if !f.InRun() {
			return true
		}
		mayBeByHand := changes.MayBeUrgent(f, ev.source.History(subject)) ||
			changes.MayBeUrgent(f, ev.source.History(f.Subject()))
		return !mayBeByHand && !changes.MayTakeWhatIsUsed(f, subject, ev.source)
	})
}

// writeInferred lists the snapshots that show a change which no event explains, for `holdfast changes`. A late event
// can make such a change of any snapshot after it.
func (ev *evaluation) writeInferred(commit *store.Commit) {
	histories := history.NewIndex(ev.source, ev.Settings)
	for _, subject := range ev.subjects() {
		isOthers := func(f *fact.Fact) bool { return f.IsDenial() || f.Subject() != subject }
		own := slices.DeleteFunc(fact.Merge(ev.triggers[subject].Facts), isOthers)
		if len(own) == 0 || !hasSnapshotSince(ev.source.History(subject), own[0].Time) {
			continue
		}
		written := map[string]bool{}
		for _, step := range histories.Inferred(subject) {
			if !step.Time().Before(own[0].Time) && !written[step.Fact.ID] {
				written[step.Fact.ID] = true
				commit.Inferred(step.Fact)
			}
		}
	}
}

func hasSnapshotSince(facts []*fact.Fact, since time.Time) bool {
	return slices.ContainsFunc(facts, func(f *fact.Fact) bool {
		return f.Origin == fact.OriginSnapshot && !f.Time.Before(since)
	})
}
