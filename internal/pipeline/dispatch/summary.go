package dispatch

import (
	"context"
	"errors"
	"slices"
	"time"

	"holdfast/internal/store"
)

// scheduleSummary writes the next summary's task. Every instance writes the same one, so each need do so only once.
func (d *Dispatcher) scheduleSummary(ctx context.Context, now time.Time) error {
	next := d.Summary.Next(now)
	if !d.Summary.Enabled || next.Equal(d.scheduled) {
		return nil
	}
	if err := d.Store.Schedule(ctx, store.NewSummary(next)); err != nil {
		return err
	}
	d.scheduled = next
	return nil
}

// sendReviews queues some of the reviews that a summary is waiting for, if one is due. They go last, and an account
// gets one page of them in a tick.
func (d *Dispatcher) sendReviews(ctx context.Context, now time.Time, background []store.Backlog) error {
	isSummary := func(b store.Backlog) bool { return b.Tasks[0].Kind == store.Summary }
	if !slices.ContainsFunc(background, isSummary) {
		return nil
	}
	backlogs, err := d.Store.Reviews(ctx, now, backgroundBudget.total)
	failures := []error{err}
	for _, backlog := range backlogs {
		for _, job := range d.pack(backlog.Tasks, now) {
			failures = append(failures, d.send(ctx, job))
		}
	}
	return errors.Join(append(failures, d.reportFailing(ctx, now, backlogs))...)
}
