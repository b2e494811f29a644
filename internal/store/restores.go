package store

import (
	"context"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// Only the restore function may write under this prefix.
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

type budgetItem struct {
	header
	Data []byte `json:"data"`
}

// Budget reads an account's budget.
func (s *Store) Budget(ctx context.Context, account string) (Budget, error) {
	it, found, err := get[budgetItem](ctx, s, Key{restoreKey(account), "budget"})
	b := Budget{version: it.Version}
	if found {
		err = unpack([][]byte{it.Data}, &b.Recent)
	}
	return b, err
}

// SaveAttempt writes an attempt, and with it the budget if one is given, unless either has changed since it was read.
// An attempt that has ended also asks for its holder to be judged again, which puts the outcome in an alert.
func (s *Store) SaveAttempt(ctx context.Context, account string, a *Attempt, budget *Budget) error {
	head := header{Key: a.key(account), Format: Format}
	writes := []Write{putNext(&attemptItem{head.until(a.Time.Add(s.settings.Retention.History.D())), *a}, a.version)}
	if budget != nil {
		writes = append(writes, putNext(&budgetItem{at(restoreKey(account), "budget"), slices.Concat(pack(budget.Recent)...)}, budget.version))
	}
	if a.Outcome != "" {
		writes = append(writes, Task{Kind: Evaluate, Due: a.Time.Add(Tick), Account: account, Subject: fact.HolderSubject(account, a.Holder)}.put())
	}
	err := s.table.Write(ctx, writes)
	if err == nil {
		a.version++
	}
	return err
}
