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
	// started is by the Clock, and lookupTime is how much of the time since went on asking CloudFormation.
	started    time.Time
	lookupTime time.Duration
	// tasks are those that the evaluation has taken on.
	tasks  []store.Task
	source *store.Source
	runs   *checkpoint.RunRecorder

	// triggers holds the subjects to judge, and why.
	triggers map[fact.Subject]*checkpoint.Trigger
	// optional marks those of them that no task names, and that can therefore be deferred.
	optional map[fact.Subject]bool
	// rechecked holds the runs whose questions have been answered again, and outdated the answers that then changed.
	rechecked map[string]bool
	outdated  []store.Reader
	// followUps are new tasks, such as for readers in other accounts, which only that account's token lets anyone judge.
	followUps []store.Task
	// deferred are the tasks for the subjects that there was no time for.
	deferred []store.Task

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
		Evaluator: e, account: account, now: now, started: e.Clock(), source: source,
		runs:      checkpoint.NewRunRecorder(source, e.Settings),
		triggers:  map[fact.Subject]*checkpoint.Trigger{},
		optional:  map[fact.Subject]bool{},
		rechecked: map[string]bool{},
		records:   map[string]*reconcile.Record{},
		incidents: map[string]string{},
	}

	untaken := ev.takeOn(ctx, tasks)
	changes := ev.judgeAffected()
	alerts := ev.writeFindings(commit, changes)
	ev.writeCheckpoints(commit, changes)
	ev.writeRunReaders(commit)
	ev.writeReviews(commit)
	ev.writeInferred(commit)
	ev.writeTasks(commit, untaken)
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
		ev.judge()
		changes := ev.reconcile()
		displaced := ev.displaced(changes)
		if len(displaced) == 0 || ev.source.Err() != nil {
			return changes
		}
		for _, subject := range displaced {
			ev.require(subject)
		}
	}
}

// judge judges the subjects that must be, and then the others for as long as there is time.
func (ev *evaluation) judge() {
	ev.outcomes = map[fact.Subject]*checkpoint.Outcome{}
	for _, optional := range []bool{false, true} {
		for _, subject := range ev.subjects() {
			if ev.optional[subject] != optional {
				continue
			}
			if optional && !ev.hasTimeForReaders() {
				ev.putOff(subject)
				continue
			}
			// A worker that read the clock and then stalled would take back what has settled since the last judgement.
			if written := ev.source.Partition(subject).Checkpoint.Written; written.After(ev.now) {
				ev.now = written
				ev.judge() // from the start, at that time
				return
			}
			ev.outcomes[subject] = ev.judgeSubject(subject)
		}
	}
}

func (ev *evaluation) judgeSubject(subject fact.Subject) *checkpoint.Outcome {
	judge := &checkpoint.Judge{Source: ev.source, Runs: ev.runs, Settings: ev.Settings, Now: ev.now}
	stored := ev.source.Partition(subject)
	outcome := judge.Subject(subject, &stored.Checkpoint, *ev.triggers[subject])
	for _, record := range ev.recordsOf(stored, outcome.Settled) {
		judge.KeepExpired(subject, &outcome, record.Verdicts, record.Created)
	}
	return &outcome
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
