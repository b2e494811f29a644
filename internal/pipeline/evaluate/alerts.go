package evaluate

import (
	"context"
	"fmt"
	"log/slog"

	"holdfast/internal/core/finding"
	"holdfast/internal/pipeline/telemetry"
	"holdfast/internal/store"
)

// unsentAlert is a stored alert, with the task that will send it if this evaluation does not.
type unsentAlert struct {
	task    store.Task
	finding finding.Finding
}

// publishAll sends the alerts of a commit. A failure is only logged, since the alert's task stands.
func (e *Evaluator) publishAll(ctx context.Context, alerts []unsentAlert) {
	for _, alert := range alerts {
		if err := e.publish(ctx, alert.task, &alert.finding); err != nil {
			e.Meter.Failure("publish", err, slog.String("finding", alert.finding.ID))
		}
	}
}

// resend sends an alert that its evaluation stored and did not get to send.
func (e *Evaluator) resend(ctx context.Context, task store.Task) error {
	alert, err := e.Store.Alert(ctx, task)
	if err != nil {
		return err
	}
	if alert == nil { // it has expired
		return e.Store.Done(ctx, task)
	}
	return e.publish(ctx, task, alert)
}

// publish sends an alert and then deletes its task. A crash between the two repeats the alert, and none loses it.
func (e *Evaluator) publish(ctx context.Context, task store.Task, alert *finding.Finding) error {
	if err := e.Publisher.Publish(ctx, alert); err != nil {
		return fmt.Errorf("publish %s: %w", alert.ID, err)
	}
	e.Meter.Add(telemetry.Findings, 1)
	e.Meter.Info("alert", "finding", alert.ID, "revision", alert.Revision,
		"kind", alert.Kind, "status", alert.Status, "account", alert.Account)
	return e.Store.Done(ctx, task)
}
