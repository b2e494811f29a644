// Package dismiss closes a finding on a person's word.
package dismiss

import (
	"context"
	"errors"
	"fmt"
	"time"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/reconcile"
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
	record, err := read(ctx, table, id)
	if err != nil {
		return err
	}
	// An evaluation that starts meanwhile takes the account's token, and the dismissal must then be made on what it wrote.
	for range attempts {
		err = attempt(ctx, table, record.Finding.Account, id, d)
		if !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
	return fmt.Errorf("finding %s keeps being evaluated, so try again: %w", id, err)
}

func attempt(ctx context.Context, table Store, account, id string, d finding.Dismissal) error {
	commit, err := table.Begin(ctx, account, d.Time)
	if err != nil {
		return err
	}
	record, err := read(ctx, table, id)
	if err != nil {
		return err
	}
	if status := record.Finding.Status; status != finding.Open {
		return fmt.Errorf("finding %s is %s, and only an open one can be dismissed", id, status)
	}
	alert := record.Dismiss(d)
	commit.Record(record, alert)
	return commit.Apply(ctx)
}

func read(ctx context.Context, table Store, id string) (*reconcile.Record, error) {
	record, err := table.Record(ctx, id)
	if err == nil && record == nil {
		return nil, fmt.Errorf("%w %s", ErrNoSuchFinding, id)
	}
	return record, err
}
