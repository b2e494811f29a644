// Package jobs does the bookkeeping around one job from a queue: which of its tasks are still to do, and what becomes
// of those that fail.
//
// A job that fails is not delivered again, which would hold up its account. Its tasks are deferred with the cause, and
// dispatch queues them again in smaller jobs, behind the account's other work.
package jobs

import (
	"context"
	"errors"
	"time"

	"holdfast/internal/store"
)

// Store is the part of the table that holds the tasks.
type Store interface {
	Pending(ctx context.Context, tasks []store.Task) ([]store.Task, error)
	Retry(ctx context.Context, tasks []store.Task, cause error, now time.Time) error
}

// Handler does a job's tasks, and deletes those that it has done.
type Handler func(ctx context.Context, now time.Time, job store.Job) error

// Delivery is a job as its queue delivers it.
type Delivery struct {
	store.Job
	// Repeated means that the queue has delivered it before. Nothing hands a job back, so that function never returned.
	Repeated bool
}

// ErrCrashed is all that is known of a function that never returned.
var ErrCrashed = errors.New("the function crashed, was throttled, or ran out of memory or time")

// Run does one job, and returns its failure. The failure is recorded even if ctx has ended, so the caller must end that
// a little before the invocation does.
func Run(ctx context.Context, now time.Time, tasks Store, d Delivery, handle Handler) error {
	failure := ErrCrashed
	if !d.Repeated {
		failure = attempt(ctx, now, tasks, d.Job, handle)
	}
	if failure == nil {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	undone, err := tasks.Pending(ctx, d.Tasks)
	if err != nil {
		return errors.Join(failure, err)
	}
	return errors.Join(failure, tasks.Retry(ctx, undone, failure, now))
}

func attempt(ctx context.Context, now time.Time, tasks Store, job store.Job, handle Handler) error {
	if job.Stale(now) {
		return nil
	}
	if job.MayRepeat() {
		pending, err := tasks.Pending(ctx, job.Tasks)
		if err != nil || len(pending) == 0 {
			return err
		}
		job.Tasks = pending
	}
	return handle(ctx, now, job)
}
