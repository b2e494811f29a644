package store

import (
	"context"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// restoreKey is the partition of an account's attempts and budget. Only the restore function may write to it.
func restoreKey(account string) string { return Restores.key(account) }

// Attempt is what became of restoring one removal. With no Outcome, it was begun and has not ended.
type Attempt struct {
	finding.Restore
	Finding string `json:"finding"`
	Removal string `json:"removal"` // the event id
	// Lease is when another delivery may take over an attempt that has not ended.
	Lease time.Time `json:"lease,omitzero"`

	version int64
}

// Begun reports whether the attempt may have attached, and has not been recorded as ended.
func (a *Attempt) Begun() bool { return a.Outcome == "" && !a.Lease.IsZero() }

type attemptItem struct {
	header
	Attempt
}

func (a *Attempt) key(account string) Key {
	return Key{restoreKey(account), join("attempt", a.Finding, a.Holder.Key(), a.Grant.Key(), a.Removal)}
}

// Attempts returns a finding's attempts, oldest first.
func (s *Store) Attempts(ctx context.Context, account, id string) ([]Attempt, error) {
	prefix := join("attempt", id, "")
	items, err := query[attemptItem](ctx, s, Query{PK: restoreKey(account), From: prefix, To: prefix + last})
	attempts := make([]Attempt, len(items))
	for i, it := range items {
		attempts[i] = it.Attempt
		attempts[i].version = it.Version
	}
	slices.SortStableFunc(attempts, func(a, b Attempt) int { return a.Time.Compare(b.Time) })
	return attempts, err
}

// Restores returns the attempts that have ended, latest first, as a finding shows them.
func (s *Store) Restores(ctx context.Context, account, id string) ([]finding.Restore, error) {
	attempts, err := s.Attempts(ctx, account, id)
	var ended []finding.Restore
	for _, a := range slices.Backward(attempts) {
		if a.Outcome != "" {
			ended = append(ended, a.Restore)
		}
	}
	return ended, err
}

// Budget is an account's recent restores, from which the cooldown and the hourly cap are worked out.
type Budget struct {
	Recent []Spent `json:"recent"`

	version int64
}

// Spent is one restore that was begun.
type Spent struct {
	Time time.Time `json:"time"`
	Edge string    `json:"edge"`
}

// Since lists the restores that were begun at a time or after it.
func (b Budget) Since(t time.Time) []Spent {
	return slices.DeleteFunc(slices.Clone(b.Recent), func(s Spent) bool { return s.Time.Before(t) })
}

type budgetItem struct {
	header
	Data []byte `json:"data"`
}

const budgetKey = "budget"

// Budget reads an account's budget.
func (s *Store) Budget(ctx context.Context, account string) (Budget, error) {
	it, found, err := get[budgetItem](ctx, s, Key{restoreKey(account), budgetKey})
	if err != nil || !found {
		return Budget{}, err
	}
	budget := Budget{version: it.Version}
	err = unpack([][]byte{it.Data}, &budget.Recent)
	return budget, err
}

// SaveAttempt writes an attempt, and with it the budget if one is given, unless either has changed since it was read.
// An attempt that has ended also asks for its holder to be judged again, which puts the outcome in an alert.
func (s *Store) SaveAttempt(ctx context.Context, account string, a *Attempt, budget *Budget) error {
	expiry := a.Time.Add(s.settings.Retention.History.D())
	head := header{Key: a.key(account), Format: Format}.until(expiry)
	writes := []Write{putNext(&attemptItem{head, *a}, a.version)}
	if budget != nil {
		item := &budgetItem{at(restoreKey(account), budgetKey), slices.Concat(pack(budget.Recent)...)}
		writes = append(writes, putNext(item, budget.version))
	}
	if a.Outcome != "" {
		holder := fact.HolderSubject(account, a.Holder)
		writes = append(writes, Task{Kind: Evaluate, Due: a.Time.Add(Tick), Account: account, Subject: holder}.put())
	}
	if err := s.table.Write(ctx, writes); err != nil {
		return err
	}
	a.version++
	return nil
}
