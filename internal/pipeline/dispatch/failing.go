package dispatch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"holdfast/internal/core/finding"
	"holdfast/internal/store"
)

// Alarms is the topic for Holdfast's own faults.
type Alarms interface {
	Tell(ctx context.Context, subject, text string) error
}

const (
	// patience is how long a task may keep failing before people are told, and reminder how long until they are again.
	patience = 15 * time.Minute
	reminder = 6 * time.Hour
)

// reportFailing tells people of the tasks that keep failing, with the cause. A CloudWatch alarm cannot give one, and
// the function that fails may be unable to. Each account and kind of task gets one message.
func (d *Dispatcher) reportFailing(ctx context.Context, now time.Time, backlogs []store.Backlog) error {
	var failures []error
	seen := map[batch]bool{}
	for _, backlog := range backlogs {
		for _, task := range backlog.Tasks {
			keepsFailing := task.Failure.Attempts > 1 && now.Sub(task.Since()) >= patience
			about := batch{kind: task.Kind, account: task.Account}
			if keepsFailing && !seen[about] {
				seen[about] = true
				failures = append(failures, d.report(ctx, now, task))
			}
		}
	}
	return errors.Join(failures...)
}

func (d *Dispatcher) report(ctx context.Context, now time.Time, task store.Task) error {
	last, err := d.Store.Reported(ctx, task.Account, task.Kind)
	if err != nil || now.Sub(last) < reminder {
		return err
	}
	subject := fmt.Sprintf("%s keeps failing for %s", task.Kind, task.Account)
	text := fmt.Sprintf("Holdfast cannot %s. It has tried %d times since %s, and will go on trying.\n\nCause: %s\n\n"+
		"Its other work goes ahead. Run `holdfast doctor`, and see docs/runbook.md#a-task-keeps-failing.",
		finding.OneLine(task.String()), task.Failure.Attempts, finding.Stamp(task.Since()),
		finding.OneLine(task.Failure.Cause))
	if err := d.Alarms.Tell(ctx, subject, text); err != nil {
		return err
	}
	return d.Store.SetReported(ctx, task.Account, task.Kind, now)
}
