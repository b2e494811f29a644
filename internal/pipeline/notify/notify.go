// Package notify decides what each channel of a destination hears: one message for an incident, and a digest for a
// storm. It knows no destination by name.
//
// Alerts arrive repeated and in any order. Each finding's thread keeps the newest revision that has arrived, and only
// that one is ever shown. It is stored before it is sent, so an address that fails holds up nothing: its alerts wait in
// the table, and a task tries them again.
package notify

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"time"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/telemetry"
	"holdfast/internal/store"
)

// Store keeps one destination's threads, channels and tasks.
type Store interface {
	Thread(ctx context.Context, id string) (store.Thread, error)
	SaveThread(ctx context.Context, id string, t store.Thread, now time.Time) error
	Channel(ctx context.Context, route string) (store.Channel, error)
	SaveChannel(ctx context.Context, route string, c store.Channel) error
	SavePost(ctx context.Context, id string, t store.Thread, c store.Channel, held *store.Held, now time.Time) error
	Held(ctx context.Context, route string) ([]store.Held, error)
	Release(ctx context.Context, route string, held []store.Held) error
	ScheduleUnsent(ctx context.Context, id string, due time.Time) error
	Done(ctx context.Context, task store.Task) error
	Retry(ctx context.Context, tasks []store.Task, cause error, now time.Time) error
}

// DeadLetters keeps a message that could not be shown, whole, with the reason.
type DeadLetters interface {
	Reject(ctx context.Context, body, reason string) error
}

// Notifier serves one destination. Only one call of Handle may be at work at a time, in all processes together.
type Notifier struct {
	Store       Store
	Bulletins   Bulletins
	Destination Destination
	Routing     *settings.Routing
	DeadLetters DeadLetters
	Meter       *telemetry.Meter
}

// timeForTask is how much of an invocation must be left for another task to be started.
const timeForTask = 30 * time.Second

// Handle takes an alert, or a job of tasks. It returns an error only if the table or the dead-letter queue fails, and
// the message must then be delivered again. Nothing is dropped: what cannot be shown becomes a dead letter.
func (n *Notifier) Handle(ctx context.Context, now time.Time, body string) error {
	var job store.Job
	if json.Unmarshal([]byte(body), &job) == nil && len(job.Tasks) > 0 {
		n.runJob(ctx, now, job)
		return nil
	}
	var alert finding.Finding
	if json.Unmarshal([]byte(body), &alert) == nil && alert.ID != "" && alert.Revision > 0 {
		return n.receive(ctx, now, &alert)
	}
	return n.reject(ctx, body, "the message is not an alert")
}

// runJob does as many of a job's tasks as there is time for. A task that fails or is not reached still stands in the
// table, and the next tick queues it again.
func (n *Notifier) runJob(ctx context.Context, now time.Time, job store.Job) {
	deadline, hasDeadline := ctx.Deadline()
	for i, task := range job.Tasks {
		if i > 0 && hasDeadline && time.Until(deadline) < timeForTask {
			break
		}
		if err := n.runTask(ctx, now, task); err != nil {
			err = errors.Join(err, n.Store.Retry(ctx, []store.Task{task}, err, now))
			n.Meter.Failure("task", err, slog.String("finding", task.Finding), slog.String("route", task.Channel))
		}
	}
}

// runTask tries a finding's unsent alert, or a channel's digest or bulletin, and deletes the task unless it must be
// tried again.
func (n *Notifier) runTask(ctx context.Context, now time.Time, task store.Task) error {
	try := n.sendDigest
	switch {
	case task.Finding != "":
		try = n.resend
	case task.Bulletin != "":
		try = n.sendBulletin
	}
	finished, err := try(ctx, now, task)
	if err != nil || !finished {
		return err
	}
	return n.Store.Done(ctx, task)
}

func (n *Notifier) reject(ctx context.Context, body, reason string) error {
	n.Meter.Add(telemetry.Rejects, 1)
	n.Meter.Error("not posted", "reason", reason)
	return n.DeadLetters.Reject(ctx, body, reason)
}
