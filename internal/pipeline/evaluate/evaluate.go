// Package evaluate judges what has settled, keeps the findings up to date, and sends their alerts.
package evaluate

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"holdfast/internal/core/detect"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/owner"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/telemetry"
	"holdfast/internal/store"
)

// Publisher sends an alert to the subscribers.
type Publisher interface {
	Publish(ctx context.Context, alert *finding.Finding) error
}

// Stacks asks CloudFormation which stack a role belongs to. The name is empty if none does.
type Stacks interface {
	StackOf(ctx context.Context, account, role string) (string, error)
}

// Evaluator is the evaluate function.
type Evaluator struct {
	Store     *store.Store
	Publisher Publisher
	Stacks    Stacks
	Settings  *settings.Settings
	Meter     *telemetry.Meter
}

// stuck is how long marks may keep failing together before they are tried apart.
const stuck = 5 * time.Minute

// smallJob is the most marks that are tried together once they are stuck.
const smallJob = 64

// Handle does one job. After an error its marks still stand, and the next tick queues them again.
func (e *Evaluator) Handle(ctx context.Context, now time.Time, job store.Job) error {
	var marks []store.Task
	var err error
	for _, m := range job.Tasks {
		switch m.Kind {
		case store.Evaluate:
			marks = append(marks, m)
		case store.Alert:
			err = errors.Join(err, e.resend(ctx, m))
		default: // for a function that has since been turned off
			err = errors.Join(err, e.Store.Done(ctx, m))
		}
	}
	return errors.Join(err, e.evaluateApart(ctx, now, job.Account, marks))
}

// evaluateApart halves a set of marks that has been failing, so that one bad subject cannot hold up its account.
// A large set is halved before it is tried again, since it may be failing by running out of time.
func (e *Evaluator) evaluateApart(ctx context.Context, now time.Time, account string, marks []store.Task) error {
	if len(marks) == 0 {
		return nil
	}
	if overdue := now.Sub(marks[0].Due) >= stuck; !overdue || len(marks) <= smallJob {
		switch err := e.evaluate(ctx, now, account, marks, nil); {
		case errors.Is(err, store.ErrConflict):
			e.Meter.Info("overtaken by a newer evaluation", "account", account)
			return nil
		case err == nil || len(marks) == 1 || !overdue || ctx.Err() != nil:
			return err
		}
	}
	half := len(marks) / 2
	return errors.Join(e.evaluateApart(ctx, now, account, marks[:half]), e.evaluateApart(ctx, now, account, marks[half:]))
}

// evaluation is one pass over one account.
type evaluation struct {
	*Evaluator
	account string
	now     time.Time
	marks   []store.Task
	source  *store.Source
	// dirty holds the subjects to judge, and why.
	dirty   map[fact.Subject]*reason
	records map[string]*reconcile.Record
	stored  map[fact.Subject][]finding.Verdict // the records' verdicts
}

// evaluate judges what the marks bear on. Subjects in reopened are judged on all of their history, as after a late fact.
func (e *Evaluator) evaluate(ctx context.Context, now time.Time, account string, marks []store.Task, reopened []fact.Subject) (err error) {
	defer func() {
		if fault := recover(); fault != nil { // a crash would block the account's queue for the visibility timeout
			err = fmt.Errorf("evaluation panicked: %v", fault)
		}
	}()
	commit, err := e.Store.Begin(ctx, account, now)
	if err != nil {
		return err
	}
	ev := &evaluation{
		Evaluator: e, account: account, now: now, marks: marks, source: e.Store.Source(ctx),
		dirty: map[fact.Subject]*reason{}, records: map[string]*reconcile.Record{}, stored: map[fact.Subject][]finding.Verdict{},
	}
	ev.source.Whole = true
	ev.source.Denied = func(l *store.Ledger) bool { return ev.dirty[l.Subject].denied || now.Before(l.State.DenialsUntil) }
	ev.lookUpStacks(ctx)
	detector := detect.New(ev.source, owner.NewSummarizer(ev.source, e.Settings), e.Settings, now)
	ev.findDirty()
	for _, s := range reopened {
		ev.touch(s, true)
	}
	if latest := ev.latest(); latest.After(now) {
		// This worker read the clock and then stalled. At its own time it would take back what has settled since.
		return e.evaluate(ctx, latest, account, marks, reopened)
	}

	input := reconcile.Input{Judged: map[fact.Subject]reconcile.Horizon{}, Settings: e.Settings, Now: now, Lookup: ev.record, Restores: ev.restores}
	subjects := slices.SortedFunc(maps.Keys(ev.dirty), fact.CompareSubjects)
	uses := map[fact.Subject][]fact.Subject{}
	results := map[fact.Subject]detect.Result{}
	for _, s := range subjects {
		input.Judged[s] = ev.horizon(s)
		ev.memory(s, input.Judged[s])
		noted := noting{ev.source, map[fact.Subject]bool{}}
		results[s] = detect.New(noted, owner.NewSummarizer(ev.source, e.Settings), e.Settings, now).Judge(s)
		delete(noted.reads, s)
		uses[s] = slices.SortedFunc(maps.Keys(noted.reads), fact.CompareSubjects)
		input.Fresh = append(input.Fresh, results[s].Verdicts...)
	}
	known := ev.joinIncidents(input.Fresh)
	for _, r := range ev.records {
		if r != nil {
			input.Stored = append(input.Stored, r)
		}
	}
	changes := reconcile.Reconcile(input)
	if more := append(ev.reachingBack(input), ev.displaced(changes)...); len(more) > 0 && ev.source.Err() == nil {
		return e.evaluate(ctx, now, account, marks, append(reopened, more...))
	}
	alerts := ev.writeFindings(commit, changes, known)
	stakes := ev.stakes(changes)
	for _, s := range subjects {
		ev.writeState(commit, detector, s, input.Judged[s], results[s], stakes[s], uses[s])
	}
	inferred := ev.countInferred(detector)
	if err := ev.source.Err(); err != nil {
		return err
	}
	for _, m := range marks {
		commit.Done(m)
	}
	if err := commit.Apply(ctx); err != nil {
		return err
	}
	if inferred > 0 {
		e.Meter.Add(telemetry.Inferred, inferred)
	}
	for _, a := range alerts {
		if failure := e.publish(ctx, a.mark, &a.finding); failure != nil { // its mark stands
			e.Meter.Failure("publish", failure, slog.String("finding", a.finding.ID))
		}
	}
	return nil
}

// countInferred counts the changes that this job's snapshots found and that no event explains.
func (ev *evaluation) countInferred(d *detect.Detector) int {
	count := 0
	for _, m := range ev.marks {
		if m.Fact == nil || m.Fact.Origin != fact.OriginSnapshot {
			continue
		}
		for _, step := range d.Histories.Inferred(m.Subject) {
			// AWS changes its own policies without an event.
			if step.Fact.ID == m.Fact.ID && (m.Fact.Holder != "" || m.Fact.Grant.IsCustomerManaged()) {
				count++
				ev.Meter.Warn("a change that no event explains", "subject", m.Subject.String(), "grant", string(step.Grant()))
			}
		}
	}
	return count
}
