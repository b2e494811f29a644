// Package evaluate judges what has settled, keeps the findings up to date, and sends their alerts.
//
// One evaluation goes: find who is affected (affected.go), judge them (evaluation.go), write the findings
// (findings.go) and the checkpoints (checkpoints.go) in one fenced commit, and publish (alerts.go). What it has no time
// for it defers (deferral.go), and net changes it leaves to a later review (reviews.go).
//
// An account's jobs are done one at a time. So an evaluation takes on tasks for 10 seconds, the callers who changed
// least first, and judges the readers that they lead to for 10 more. It defers the rest as tasks, which resume it.
//
// No code lists what a rule depends on. The rules read through one source, which records each read under its topic,
// and a new fact has the readers of its topics judged again.
//
// A run is shared by every removal in it, so it stands in between. A new fact in what a run read has the run's
// questions answered again, and only a subject whose answer has changed is judged. One more removal in a sweep
// changes nobody's answer.
//
// A cluster's roles and bindings are read at once, and most are about other service accounts. So the rules say which
// part they rest on. A write has a service account judged again if it is dated before that account's last refusal, or
// is to one of its own bindings or roles while it has a loss. The cluster itself is judged, for fights, at a write to
// an object that has had three, and otherwise once a day.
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
	Done(ctx context.Context, task store.Task) error
	Begin(ctx context.Context, account string, now time.Time) (*store.Commit, error)
	Readers(ctx context.Context, topic checkpoint.Topic, from, to time.Time) ([]store.Reader, error)
	HasMoreThan(ctx context.Context, subject fact.Subject, count int) (bool, error)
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
	// Clock times an evaluation, and dates nothing.
	Clock func() time.Time
}

// Handle does one job. After an error its tasks still stand.
func (e *Evaluator) Handle(ctx context.Context, now time.Time, job store.Job) error {
	var evaluations []store.Task
	var failures []error
	for _, task := range job.Tasks {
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
		err := e.evaluate(ctx, now, job.Account, evaluations)
		if errors.Is(err, store.ErrConflict) {
			e.Meter.Info("overtaken by a newer evaluation", "account", job.Account)
			err = nil
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}
