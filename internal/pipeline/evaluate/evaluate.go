// Package evaluate judges what has settled, keeps the findings up to date, and sends their alerts.
//
// One evaluation goes: find who is affected (affected.go), judge them (evaluation.go), write the findings
// (findings.go) and the checkpoints (checkpoints.go) in one fenced commit, and publish (alerts.go).
package evaluate

import (
	"context"
	"errors"
	"time"

	"holdfast/internal/core/checkpoint"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/telemetry"
	"holdfast/internal/store"
)

// Store is the part of the table that the evaluator uses.
type Store interface {
	store.SourceReader
	Pending(ctx context.Context, tasks []store.Task) ([]store.Task, error)
	Done(ctx context.Context, task store.Task) error
	Begin(ctx context.Context, account string, now time.Time) (*store.Commit, error)
	Readers(ctx context.Context, topic checkpoint.Topic, from, to time.Time) ([]store.Reader, error)
	AddLookup(ctx context.Context, f *fact.Fact) error
	Record(ctx context.Context, id string) (*reconcile.Record, error)
	Incident(ctx context.Context, account, incident string) (string, error)
	Restores(ctx context.Context, account, id string) ([]finding.Restore, error)
	Mutes(ctx context.Context, now time.Time) ([]store.Mute, error)
	Alert(ctx context.Context, task store.Task) (*finding.Finding, error)
}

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
	Store     Store
	Publisher Publisher
	Stacks    Stacks
	Settings  *settings.Settings
	Meter     *telemetry.Meter
}

const (
	// stuck is how long tasks may keep failing together before they are tried apart.
	stuck = 5 * time.Minute
	// smallJob is the most tasks that are tried together once they are stuck.
	smallJob = 64
)

// Handle does one job. After an error its tasks still stand, and the next tick queues them again.
func (e *Evaluator) Handle(ctx context.Context, now time.Time, job store.Job) error {
	tasks := job.Tasks
	if job.MayRepeat() {
		pending, err := e.Store.Pending(ctx, tasks)
		if err != nil {
			return err
		}
		tasks = pending
	}

	var evaluations []store.Task
	var failures []error
	for _, task := range tasks {
		switch task.Kind {
		case store.Evaluate:
			evaluations = append(evaluations, task)
		case store.Alert:
			failures = append(failures, e.resend(ctx, task))
		default: // it is for a function that has since been turned off
			failures = append(failures, e.Store.Done(ctx, task))
		}
	}
	if len(evaluations) > 0 {
		failures = append(failures, e.evaluateOrSplit(ctx, now, job.Account, evaluations))
	}
	return errors.Join(failures...)
}

// evaluateOrSplit halves a set of tasks that has been failing, so that one bad subject cannot hold up its account.
// A large set is halved before it is tried again, since it may be failing by running out of time.
func (e *Evaluator) evaluateOrSplit(ctx context.Context, now time.Time, account string, tasks []store.Task) error {
	overdue := now.Sub(tasks[0].Due) >= stuck
	if !overdue || len(tasks) <= smallJob {
		err := e.evaluate(ctx, now, account, tasks)
		if errors.Is(err, store.ErrConflict) {
			e.Meter.Info("overtaken by a newer evaluation", "account", account)
			return nil
		}
		canSplit := overdue && len(tasks) > 1 && ctx.Err() == nil
		if err == nil || !canSplit {
			return err
		}
	}
	half := len(tasks) / 2
	first := e.evaluateOrSplit(ctx, now, account, tasks[:half])
	second := e.evaluateOrSplit(ctx, now, account, tasks[half:])
	return errors.Join(first, second)
}
