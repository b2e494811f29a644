package store

import (
	"context"
	"fmt"
	"time"

	"holdfast/internal/core/finding"
)

// Failure says how a task has been failing.
type Failure struct {
	Attempts int       `json:"attempts"`
	Since    time.Time `json:"since"` // when the task first came due
	Cause    string    `json:"cause"` // of the last attempt
	// Together is how many tasks failed in that attempt, any of which may have been why.
	Together int `json:"together"`
}

const (
	// promptAttempts is how often a task is tried at the next tick. It then waits twice as long each time, up to
	// longestWait.
	promptAttempts = 5
	longestWait    = 15 * time.Minute

	longestCause = 300
)

// Retry records that some tasks failed together, and defers them.
func (s *Store) Retry(ctx context.Context, tasks []Task, cause error, now time.Time) error {
	var moves [][]Write
	for _, task := range tasks {
		next := task
		next.Deferred = !task.Background
		next.Failure = Failure{task.Failure.Attempts + 1, task.Since(), finding.Clip(cause.Error(), longestCause), len(tasks)}
		next.Due = justAfter(now).Add(backoff(next.Failure.Attempts))
		moves = append(moves, []Write{next.put(), task.clear()})
	}
	for _, writes := range transactions(moves) {
		if err := s.table.Write(ctx, writes); err != nil {
			return fmt.Errorf("record a failure: %w", err)
		}
	}
	return nil
}

// justAfter is a time whose key differs from that of any task that is due now.
func justAfter(now time.Time) time.Time { return now.Add(time.Millisecond) }

func backoff(attempts int) time.Duration {
	if attempts <= promptAttempts {
		return 0
	}
	const enoughDoublings = 10
	return min(Tick<<min(attempts-promptAttempts, enoughDoublings), longestWait)
}

type reportItem struct {
	header
	Reported time.Time `json:"reported"`
}

func reportKey(account string, kind TaskKind) Key {
	return Key{Due.key("reported"), join(account, string(kind))}
}

// Reported returns when people were last told that an account's tasks of some kind keep failing, or zero.
func (s *Store) Reported(ctx context.Context, account string, kind TaskKind) (time.Time, error) {
	it, _, err := get[reportItem](ctx, s, reportKey(account, kind))
	return it.Reported, err
}

// SetReported records that they have been told.
func (s *Store) SetReported(ctx context.Context, account string, kind TaskKind, now time.Time) error {
	return s.writeEach(ctx, put(&reportItem{header{Key: reportKey(account, kind), Format: Format}, now}))
}
