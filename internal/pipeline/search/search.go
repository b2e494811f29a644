// Package search looks in workloads' own logs for the refusals that follow a net loss, and stores those that the loss
// explains. The evaluator then judges them like any other denial.
//
// A search is a few rounds, each of which is a task that writes the next. It ends early once the loss is over, or has a
// refusal.
//
// After a net loss, it searches the log groups of the role's functions and ECS services at 2.5 minutes, 10 minutes, 1
// hour, 4 hours and 25 hours.
package search

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/detect"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/owner"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/applog"
	"holdfast/internal/pipeline/telemetry"
	"holdfast/internal/store"
)

const (
	// timeForTasks is how long a job takes on tasks. Those that it does not reach are queued again at the next tick.
	timeForTasks = 20 * time.Second
	// timeForLogs is how long one task may wait for CloudWatch Logs.
	timeForLogs = time.Minute
	// lateLines is how far a round reads back into the one before, since a line can be delivered after its time.
	lateLines = 5 * time.Minute
	// maxTries is how often a round is tried, a tick apart, while it is throttled or gets no answer.
	maxTries = 3
	// maxGapsTold is how many logs one message names.
	maxGapsTold = 20
)

// Store is the part of the table that the searcher uses.
type Store interface {
	store.SourceReader
	AddDenials(ctx context.Context, denials []*fact.Fact) (int, error)
	Schedule(ctx context.Context, task store.Task) error
	Done(ctx context.Context, task store.Task) error
}

// Alarms is the topic for Holdfast's own faults.
type Alarms interface {
	Tell(ctx context.Context, subject, text string) error
}

// Searcher is the search function.
type Searcher struct {
	Store    Store
	Logs     applog.Logs
	Alarms   Alarms
	Settings *settings.Settings
	Meter    *telemetry.Meter
	// Clock times a job, and dates nothing.
	Clock func() time.Time
}

// Handle does as many of a job's rounds as there is time for, and at least one. A task is deleted only after people
// have been told of what it could not search.
func (s *Searcher) Handle(ctx context.Context, now time.Time, job store.Job) error {
	source, started := store.NewSource(ctx, s.Store), s.Clock()
	var done, following []store.Task
	var untold []applog.Gap
	for i, task := range job.Tasks {
		if i > 0 && s.Clock().Sub(started) > timeForTasks {
			break
		}
		gaps, hasLogs, err := s.round(ctx, source, task, now)
		if err != nil {
			return err
		}
		done = append(done, task)
		if !hasLogs {
			continue
		}
		next, toTell := after(task, gaps, now)
		untold = append(untold, toTell...)
		if !next.Due.IsZero() {
			following = append(following, next)
		}
	}
	if err := s.tell(ctx, job.Account, untold); err != nil {
		return err
	}
	for _, task := range following {
		if err := s.Store.Schedule(ctx, task); err != nil {
			return err
		}
	}
	for _, task := range done {
		if err := s.Store.Done(ctx, task); err != nil {
			return err
		}
	}
	return nil
}

// round searches once for each role that a task's changes have exposed. It reports whether any has a known log.
func (s *Searcher) round(
	ctx context.Context, source *store.Source, task store.Task, now time.Time,
) (gaps []applog.Gap, hasLogs bool, err error) {
	detector := detect.New(source, owner.NewSummarizer(source, s.Settings), s.Settings, now)
	changed := task.Search.Changed
	detector.Listing = &detect.Listing{Since: changed, Until: changed.Add(store.Tick - 1), Every: true, Runs: source}
	limited, cancel := context.WithTimeout(ctx, timeForLogs)
	defer cancel()
	for _, e := range detector.Exposures(task.Subject) {
		from := finding.Later(e.Since, task.Search.Reached.Add(-lateLines))
		found := applog.Search(limited, s.Logs, detector, e, from, now)
		if err := source.Err(); err != nil {
			return nil, false, err
		}
		if err := s.keep(ctx, found, now); err != nil {
			return nil, false, err
		}
		s.Meter.Info("searched workloads' logs", "role", e.Role.String(), "groups", len(found.Searched),
			"explained", len(found.Pinned) > 0, "without_action", found.Vague)
		for _, gap := range found.Gaps {
			s.Meter.Warn("a log was not searched in full", "log", gap.What, "reason", gap.Detail)
		}
		gaps = append(gaps, found.Gaps...)
		hasLogs = hasLogs || slices.ContainsFunc(e.Workloads.Some, func(w fact.Workload) bool { return len(w.LogGroups) > 0 })
	}
	return gaps, hasLogs, source.Err()
}

// keep stores the refusals that a loss explains, and no others.
func (s *Searcher) keep(ctx context.Context, found *applog.Found, now time.Time) error {
	for _, subject := range slices.SortedFunc(maps.Keys(found.Pinned), fact.CompareSubjects) {
		refusals := found.Pinned[subject].Ends()
		for _, f := range refusals {
			f.Origin, f.Arrived = fact.OriginSearch, now
		}
		if _, err := s.Store.AddDenials(ctx, refusals); err != nil {
			return err
		}
	}
	return nil
}

// after gives the task that follows a round, which is not due at all after the last, and the gaps to tell people of.
// They are told once for each search. A function has no group until it first runs, so one that is missing is told of
// only at the last round.
func after(task store.Task, gaps []applog.Gap, now time.Time) (store.Task, []applog.Gap) {
	has := func(cause applog.Cause) bool {
		return slices.ContainsFunc(gaps, func(g applog.Gap) bool { return g.Cause == cause })
	}
	next := store.Task{Kind: task.Kind, Account: task.Account, Subject: task.Subject, Search: task.Search}
	if has(applog.Transient) && task.Search.Tries+1 < maxTries {
		next.Due = now.Truncate(store.Tick).Add(store.Tick)
		next.Search.Tries++
		return next, nil
	}
	next.Due, next.Search.Tries = task.Search.NextRound(now), 0
	if !has(applog.Transient) && !has(applog.Refused) { // or else the next round reads this one's time too
		next.Search.Reached = now
	}
	toTell := slices.DeleteFunc(slices.Clone(gaps), func(g applog.Gap) bool {
		return task.Search.Told || g.Cause == applog.Unknown || g.Cause == applog.Missing && !next.Due.IsZero()
	})
	next.Search.Told = task.Search.Told || len(toTell) > 0
	return next, toTell
}

func (s *Searcher) tell(ctx context.Context, account string, gaps []applog.Gap) error {
	if len(gaps) == 0 {
		return nil
	}
	var lines []string
	for _, gap := range gaps {
		lines = append(lines, finding.OneLine(gap.String()))
	}
	slices.Sort(lines)
	lines = slices.Compact(lines)
	if more := len(lines) - maxGapsTold; more > 0 {
		lines = append(lines[:maxGapsTold], "And "+finding.Count(more, "other")+", which the search function's log names.")
	}
	text := fmt.Sprintf("A change in %s took access from a workload's role, and Holdfast cannot tell whether the "+
		"workload is now being refused.\n\n%s\n\nRun `holdfast doctor`, and see docs/runbook.md#a-log-could-not-be-searched.",
		account, strings.Join(lines, "\n"))
	return s.Alarms.Tell(ctx, "a workload's log could not be searched in "+account, text)
}
