package evaluate

import (
	"context"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"time"

	"holdfast/internal/core/checkpoint"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/telemetry"
	"holdfast/internal/store"
)

// evaluation is one pass over some tasks of one account. Its reads go through source, which remembers the first
// failure, so that there is one check, before the commit.
type evaluation struct {
	*Evaluator
	account string
	now     time.Time
	tasks   []store.Task
	source  *store.Source
	runs    *checkpoint.RunRecorder

	// triggers holds the subjects to judge, and why.
	triggers map[fact.Subject]*checkpoint.Trigger
	// rechecked holds the runs whose questions have been answered again, and outdated the answers that then changed.
	rechecked map[string]bool
	outdated  []store.Reader
	// referrals are the tasks for readers in other accounts, which only that account's token lets anyone judge.
	referrals []store.Task

	outcomes map[fact.Subject]*checkpoint.Outcome
	// records holds the findings that have been read, with nil for an id that is not stored.
	records map[string]*reconcile.Record
	// incidents holds the id of the finding that each incident had, for those that have been read.
	incidents map[string]string
	// muting is the settings with the table's mutes, and is nil until those have been read.
	muting *settings.Settings
}

// evaluate judges what some tasks bear on, and commits the result with their deletion.
func (e *Evaluator) evaluate(ctx context.Context, now time.Time, account string, tasks []store.Task) (err error) {
	defer func() {
		if fault := recover(); fault != nil { // a crash would block the account's queue for the visibility timeout
			err = fmt.Errorf("evaluation panicked: %v\n%s", fault, debug.Stack())
		}
	}()
	commit, err := e.Store.Begin(ctx, account, now)
	if err != nil {
		return err
	}
	source := store.NewSource(ctx, e.Store)
	ev := &evaluation{
		Evaluator: e, account: account, now: now, tasks: tasks, source: source,
		runs:      checkpoint.NewRunRecorder(source, e.Settings),
		triggers:  map[fact.Subject]*checkpoint.Trigger{},
		rechecked: map[string]bool{},
		records:   map[string]*reconcile.Record{},
		incidents: map[string]string{},
	}

	ev.lookUpStacks(ctx)
	ev.findAffected()
	changes := ev.judgeAffected()
	alerts := ev.writeFindings(commit, changes)
	ev.writeCheckpoints(commit, changes)
	ev.writeRunReaders(commit)
	for _, task := range ev.referrals {
		commit.Refer(task)
	}
	for _, task := range tasks {
		commit.Done(task)
	}
	inferred := ev.countInferred()
	if err := source.Err(); err != nil {
		return err
	}
	if err := commit.Apply(ctx); err != nil {
		return err
	}

	if inferred > 0 {
		e.Meter.Add(telemetry.Inferred, inferred)
	}
	e.publishAll(ctx, alerts)
	return nil
}

// subjects lists the subjects to judge, in a fixed order.
func (ev *evaluation) subjects() []fact.Subject {
	return slices.SortedFunc(maps.Keys(ev.triggers), fact.CompareSubjects)
}

// judgeAffected judges the affected subjects and works out what becomes of their findings.
//
// When an incident splits or merges, another subject's verdict can move to a finding that its checkpoint does not list,
// and which could then never close. Such a subject joins the others, and they are all judged again.
func (ev *evaluation) judgeAffected() []reconcile.Change {
	for {
		ev.catchUpClock()
		ev.judge()
		changes := ev.reconcile()
		displaced := ev.displaced(changes)
		if len(displaced) == 0 || ev.source.Err() != nil {
			return changes
		}
		for _, subject := range displaced {
			ev.trigger(subject)
		}
	}
}

// catchUpClock moves the time up to that of the subjects' last judgement. A worker that read the clock and then
// stalled would otherwise take back what has settled since.
func (ev *evaluation) catchUpClock() {
	for _, subject := range ev.subjects() {
		ev.now = finding.Later(ev.now, ev.source.Partition(subject).Checkpoint.Written)
	}
}

func (ev *evaluation) judge() {
	judge := &checkpoint.Judge{Source: ev.source, Runs: ev.runs, Settings: ev.Settings, Now: ev.now}
	ev.outcomes = map[fact.Subject]*checkpoint.Outcome{}
	for _, subject := range ev.subjects() {
		stored := ev.source.Partition(subject)
		outcome := judge.Subject(subject, &stored.Checkpoint, *ev.triggers[subject])
		for _, record := range ev.recordsOf(stored, outcome.Settled) {
			judge.KeepExpired(subject, &outcome, record.Verdicts, record.Created)
		}
		ev.outcomes[subject] = &outcome
	}
}

// countInferred counts the changes that this job's snapshots found and that no event explains.
func (ev *evaluation) countInferred() int {
	histories, count := history.NewIndex(ev.source, ev.Settings), 0
	for _, task := range ev.tasks {
		f := task.Fact
		if f == nil || task.Referred || f.Origin != fact.OriginSnapshot {
			continue
		}
		if f.Holder == "" && !f.Grant.IsCustomerManaged() { // AWS changes its own policies without an event
			continue
		}
		for _, step := range histories.Inferred(task.Subject) {
			if step.Fact.ID == f.ID {
				count++
				ev.Meter.Warn("a change that no event explains", "subject", task.Subject.String(), "grant", string(step.Grant()))
			}
		}
	}
	return count
}
