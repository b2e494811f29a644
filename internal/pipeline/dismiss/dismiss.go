// Package dismiss closes a finding on a person's word, and opens it again.
package dismiss

import (
	"context"
	"errors"
	"fmt"
	"time"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/core/settings"
	"holdfast/internal/store"
)

// Store is the part of the table that a dismissal uses.
type Store interface {
	Record(ctx context.Context, id string) (*reconcile.Record, error)
	Begin(ctx context.Context, account string, now time.Time) (*store.Commit, error)
}

// ErrNoSuchFinding is the error for an id that the table does not have.
var ErrNoSuchFinding = errors.New("there is no finding")

// attempts is how often a dismissal is tried while evaluations keep overtaking it.
const attempts = 5

// Finding dismisses an open finding, with the losses that it now has. Its last alert is stored with it, and the next
// tick has that sent.
func Finding(ctx context.Context, table Store, id string, d finding.Dismissal) error {
	return rewrite(ctx, table, id, d.Time, func(record *reconcile.Record, commit *store.Commit) error {
		if status := record.Finding.Status; status != finding.Open {
			return fmt.Errorf("finding %s is %s, and only an open one can be dismissed", id, status)
		}
		alert := record.Dismiss(d)
		commit.Record(record, alert)
		return nil
	})
}

// Undo takes a dismissal back, and returns the finding's status without it. The finding is also judged again, since
// its later losses went to findings of their own, which may now be one with it.
func Undo(ctx context.Context, table Store, s *settings.Settings, id string, now time.Time) (finding.Status, error) {
	var status finding.Status
	err := rewrite(ctx, table, id, now, func(record *reconcile.Record, commit *store.Commit) error {
		if record.Finding.Status != finding.Dismissed {
			return fmt.Errorf("finding %s is %s, and not dismissed", id, record.Finding.Status)
		}
		alert := record.Undismiss(s, now)
		status = record.Finding.Status
		for _, task := range store.Rejudgements(record, now.Add(2*store.Tick)) { // after the alert has gone
			commit.Schedule(task)
		}
		commit.Record(record, alert)
		return nil
	})
	return status, err
}

// edit changes a record, and adds the result to a commit.
type edit func(*reconcile.Record, *store.Commit) error

// rewrite makes an edit under the account's token. An evaluation that starts meanwhile takes the token, and the edit
// must then be made again on what that wrote.
func rewrite(ctx context.Context, table Store, id string, now time.Time, change edit) error {
	record, err := read(ctx, table, id)
	if err != nil {
		return err
	}
	for range attempts {
		err = attempt(ctx, table, &record.Finding, now, change)
		if !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
	return fmt.Errorf("finding %s keeps being evaluated, so try again: %w", id, err)
}

func attempt(ctx context.Context, table Store, f *finding.Finding, now time.Time, change edit) error {
	commit, err := table.Begin(ctx, f.Account, now)
	if err != nil {
		return err
	}
	record, err := read(ctx, table, f.ID)
	if err != nil {
		return err
	}
	if err := change(record, commit); err != nil {
		return err
	}
	return commit.Apply(ctx)
}

func read(ctx context.Context, table Store, id string) (*reconcile.Record, error) {
	record, err := table.Record(ctx, id)
	if err == nil && record == nil {
		return nil, fmt.Errorf("%w %s", ErrNoSuchFinding, id)
	}
	return record, err
}
