package restore

import (
	"context"
	"errors"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/telemetry"
	"holdfast/internal/store"
)

// Store is the part of the table that the restore function uses.
type Store interface {
	Reader
	Attempts(ctx context.Context, account, id string) ([]store.Attempt, error)
	Budget(ctx context.Context, account string) (store.Budget, error)
	SaveAttempt(ctx context.Context, account string, a *store.Attempt, budget *store.Budget) error
	Schedule(ctx context.Context, task store.Task) error
	Done(ctx context.Context, task store.Task) error
}

// Switch is the pause switch.
type Switch interface {
	Paused(ctx context.Context) (bool, error)
}

// Restorer is the restore function.
type Restorer struct {
	Store    Store
	IAM      func(account string) IAM
	Switch   Switch
	Settings *settings.Settings
	Meter    *telemetry.Meter
	// Sleep waits between two reads back.
	Sleep func(time.Duration)
}

// errLater means that a removal has no outcome yet, and must be looked at again at the next tick.
var errLater = errors.New("not yet")

// Handle works on one finding's task. The task is only a hint: everything is read again from the table and from IAM.
// With an error the task stays in the table, and so is delivered again.
func (r *Restorer) Handle(ctx context.Context, now time.Time, task store.Task) error {
	record, err := r.Store.Record(ctx, task.Finding)
	if err != nil {
		return err
	}
	if record == nil || record.Finding.Account != task.Account || r.Settings.Restore.Mode == settings.RestoreOff {
		return r.Store.Done(ctx, task)
	}
	attempts, err := r.Store.Attempts(ctx, task.Account, task.Finding)
	if err != nil {
		return err
	}

	d := r.newDelivery(ctx, now, task, record)
	var failures error
	waiting := false
	for _, attempt := range pending(record, attempts, now) {
		switch err := d.advance(ctx, &attempt); {
		case errors.Is(err, errLater):
			waiting = true
		case errors.Is(err, store.ErrConflict): // another delivery is at work, and the task is for it to delete
			return nil
		default:
			failures = errors.Join(failures, err)
		}
	}
	if failures != nil {
		return failures
	}
	if waiting {
		later := store.Task{Kind: task.Kind, Due: now.Add(store.Tick), Account: task.Account, Finding: task.Finding}
		if err := r.Store.Schedule(ctx, later); err != nil {
			return err
		}
	}
	return r.Store.Done(ctx, task)
}

// pending lists the attempts that were begun and not ended, and a new one for each lasting removal that has none.
// A refusal is final, except one for want of confidence, which later evidence can supply. A failure is final,
// except one of Holdfast's own.
func pending(record *reconcile.Record, attempts []store.Attempt, now time.Time) []store.Attempt {
	todo := slices.DeleteFunc(slices.Clone(attempts), func(a store.Attempt) bool { return a.Outcome != "" })
	for _, verdict := range record.Verdicts {
		isIAMs := verdict.Subject == fact.HolderSubject(verdict.Subject.Account, verdict.Holder)
		if !verdict.End.IsZero() || !isIAMs { // a resource's policy or a workload's link is never restored
			continue
		}
		i := slices.IndexFunc(attempts, func(a store.Attempt) bool { return isAbout(&a, &verdict) })
		switch {
		case i < 0:
			todo = append(todo, store.Attempt{
				Restore: finding.Restore{Time: now, Holder: verdict.Holder, Grant: verdict.Grant},
				Finding: record.Finding.ID,
				Removal: verdict.LastEvent,
			})
		case attempts[i].Guard == ownFault, attempts[i].Guard == guardConfidence && verdict.Confidence != finding.Possible:
			todo = append(todo, attempts[i])
		}
	}
	return todo
}

// isAbout reports whether an attempt is for a verdict's latest removal.
func isAbout(a *store.Attempt, v *finding.Verdict) bool {
	return a.Removal == v.LastEvent && a.Holder.Key() == v.Holder.Key() && a.Grant.Key() == v.Grant.Key()
}
