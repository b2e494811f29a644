package snapshot

import (
	"context"
	"errors"
	"slices"
	"time"

	"holdfast/internal/pipeline/telemetry"
	"holdfast/internal/store"
)

// Plan makes the hourly round. It asks for each account's snapshot by itself, so that one's failure does not stop the
// rest, and reports on the health of them all. The account that has waited longest goes first: if an hour is too
// short for the whole organization, no account is always the one left out.
func (s *Snapshotter) Plan(ctx context.Context, now time.Time) error {
	accounts, err := s.audited(ctx)
	failures := []error{err}
	health := map[string]store.Health{}
	for _, account := range accounts {
		h, err := s.Store.Health(ctx, account, now)
		if err == nil && h.Enrolled.IsZero() {
			// From now on the account can go stale, even if its request is never served.
			err = s.Store.Enroll(ctx, account, now)
		}
		health[account] = h
		failures = append(failures, err)
	}
	failures = append(failures, s.report(ctx, accounts, health))

	slices.SortStableFunc(accounts, func(a, b string) int { return health[a].Finished.Compare(health[b].Finished) })
	for _, account := range accounts {
		failures = append(failures, s.ask(ctx, Request{Account: account}))
	}
	if s.Resources != nil {
		failures = append(failures, s.planReadings(ctx, accounts, now))
	}
	return errors.Join(failures...)
}

// audited lists and records the accounts to audit. If the organization cannot be listed, it returns the error along
// with the accounts of the last round, so that those are still audited.
func (s *Snapshotter) audited(ctx context.Context) ([]string, error) {
	accounts, err := s.Accounts(ctx)
	if err != nil {
		known, failure := s.Store.Accounts(ctx)
		return s.included(slices.Concat(accounts, known)), errors.Join(err, failure)
	}
	accounts = s.included(accounts)
	return accounts, s.Store.SaveAccounts(ctx, accounts)
}

// included sorts some accounts, and drops the repeats and those that the settings exclude.
func (s *Snapshotter) included(accounts []string) []string {
	distinct := slices.Compact(slices.Sorted(slices.Values(accounts)))
	return slices.DeleteFunc(distinct, s.Settings.Excludes)
}

// report counts the accounts that are stale or silent. An alarm notifies only when its state changes, so one account
// that stays broken would hide every later one. Those that are new since the last round get a metric of their own.
func (s *Snapshotter) report(ctx context.Context, accounts []string, health map[string]store.Health) error {
	var failing store.Failing
	for _, account := range accounts {
		if health[account].Stale {
			failing.Stale = append(failing.Stale, account)
			s.Meter.Warn("no recent snapshot", "account", account, "reason", health[account].Error)
		}
		if health[account].Silent {
			failing.Silent = append(failing.Silent, account)
			s.Meter.Warn("events have stopped arriving", "account", account)
		}
	}
	s.Meter.Add(telemetry.StaleSnapshots, len(failing.Stale))
	s.Meter.Add(telemetry.SilentAccounts, len(failing.Silent))

	before, err := s.Store.Failing(ctx)
	if err != nil {
		return err
	}
	s.Meter.Add(telemetry.NewlyFailing, countNew(failing.Stale, before.Stale)+countNew(failing.Silent, before.Silent))
	if slices.Equal(failing.Stale, before.Stale) && slices.Equal(failing.Silent, before.Silent) {
		return nil
	}
	return s.Store.SaveFailing(ctx, failing)
}

// countNew counts the accounts that are not in an earlier, sorted list.
func countNew(accounts, before []string) int {
	count := 0
	for _, account := range accounts {
		if _, found := slices.BinarySearch(before, account); !found {
			count++
		}
	}
	return count
}
