package summary

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"holdfast/internal/store"
)

// editionsInTick is how many channels get their post in one tick. Posts go out one a second, and an alert waits behind
// them.
const editionsInTick = 5

// resend sends the bulletins that were stored and not sent. It asks first which those still are, since email has no
// other record of what it has had.
func (r *Reporter) resend(ctx context.Context, now time.Time, tasks []store.Task) error {
	tasks, err := r.Store.Pending(ctx, tasks)
	failures := []error{err}
	for _, task := range tasks {
		b, err := r.Store.Bulletin(ctx, task.Bulletin)
		switch {
		case err != nil:
		case b == nil: // it has expired
			err = r.Store.Done(ctx, task)
		default:
			err = r.send(ctx, now, task, b)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

// send hands a bulletin to the Slack function, emails it, and then deletes its task. A crash between the last two
// repeats the email, and none loses it.
func (r *Reporter) send(ctx context.Context, now time.Time, task store.Task, b *store.Bulletin) error {
	for i, edition := range b.Slack {
		due := now.Add(time.Duration(i/editionsInTick) * store.Tick)
		if err := r.Store.Schedule(ctx, store.NewEditionTask(b.ID, edition, due)); err != nil {
			return err
		}
	}
	if b.Email != nil {
		var parts []string
		for _, part := range b.Email.Parts {
			parts = append(parts, strings.ToLower(part.Title))
		}
		subject := b.Email.Title + ": " + strings.Join(parts, ", ")
		if err := r.Mailer.Mail(ctx, b.ID, string(b.Kind), subject, b.Email.Letter()); err != nil {
			return fmt.Errorf("publish %s: %w", b.ID, err)
		}
	}
	r.Meter.Info("bulletin", "id", b.ID, "channels", len(b.Slack))
	return r.Store.Done(ctx, task)
}
