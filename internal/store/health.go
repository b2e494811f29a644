package store

import (
	"context"
	"time"
)

// roundKey is the partition for what the hourly round of snapshots knows about all the accounts together.
func roundKey() string { return snapshotKey("all") }

type accountsItem struct {
	header
	Accounts []string `json:"accounts"`
}

// Accounts returns the accounts that the last round of snapshots was planned for.
func (s *Store) Accounts(ctx context.Context) ([]string, error) {
	it, _, err := get[accountsItem](ctx, s, Key{roundKey(), "accounts"})
	return it.Accounts, err
}

// SaveAccounts records the accounts that a round is planned for.
func (s *Store) SaveAccounts(ctx context.Context, accounts []string) error {
	return s.writeEach(ctx, put(&accountsItem{at(roundKey(), "accounts"), accounts}))
}

// Failing lists the accounts that one round of snapshots found stale, and those that it found silent.
type Failing struct {
	Stale  []string `json:"stale,omitempty"`
	Silent []string `json:"silent,omitempty"`
}

type failingItem struct {
	header
	Failing
}

// Failing returns the accounts that were failing at the last round.
func (s *Store) Failing(ctx context.Context) (Failing, error) {
	it, _, err := get[failingItem](ctx, s, Key{roundKey(), "failing"})
	return it.Failing, err
}

// SaveFailing records the accounts that are failing now.
func (s *Store) SaveFailing(ctx context.Context, failing Failing) error {
	return s.writeEach(ctx, put(&failingItem{at(roundKey(), "failing"), failing}))
}

// healthGrace is how long an hourly snapshot or heartbeat may be missing before something is wrong.
const healthGrace = 3 * time.Hour

// Health is whether an account is being audited.
type Health struct {
	Progress
	Heard time.Time
	// Stale means that it has had no whole snapshot lately. Silent means that it has, and that the event for the
	// snapshot's own read has not arrived: an idle account is neither.
	Stale, Silent bool
}

// Health works out an account's health at a time. A newly enrolled account is healthy until the grace has passed.
func (s *Store) Health(ctx context.Context, account string, now time.Time) (Health, error) {
	progress, err := s.Progress(ctx, account)
	if err != nil {
		return Health{}, err
	}
	heard, err := s.Heard(ctx, account)
	if err != nil {
		return Health{}, err
	}
	health := Health{Progress: progress, Heard: heard}
	isNew := progress.Enrolled.IsZero() || now.Sub(progress.Enrolled) <= healthGrace
	if !isNew {
		health.Stale = now.Sub(progress.Finished) > healthGrace
		health.Silent = !health.Stale && now.Sub(heard) > healthGrace
	}
	return health, nil
}
