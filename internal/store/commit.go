package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"holdfast/internal/core/reconcile"
)

// Commit gathers one evaluation's writes. Every transaction checks the account's token, so an evaluation that a newer
// one has overtaken writes nothing more.
//
// A large evaluation needs several transactions, and may stop between any two. They go in an order that makes any
// prefix safe to evaluate again: what points to a finding, the finding with its alert, the states that rely on it,
// and last the marks that asked for the work.
type Commit struct {
	store   *Store
	account string
	token   int64
	now     time.Time
	phases  [4][][]Write // each inner list must not be split
}

const (
	phaseClaims = iota
	phaseFindings
	phaseStates
	phaseMarks
)

func tokenKey(account string) Key { return Key{Tokens.key(account), "token"} }

// Begin takes an account's token. Call it before reading anything that the commit will rest on.
func (s *Store) Begin(ctx context.Context, account string, now time.Time) (*Commit, error) {
	token, err := s.table.Increment(ctx, tokenKey(account))
	if err != nil {
		return nil, fmt.Errorf("take the token of %s: %w", account, err)
	}
	return &Commit{store: s, account: account, token: token, now: now}, nil
}

func (c *Commit) add(phase int, together ...Write) {
	c.phases[phase] = append(c.phases[phase], together)
}

// Point records which finding an incident has.
func (c *Commit) Point(incident, id string) {
	head := header{Key: incidentKey(c.account, incident), Format: Format}
	c.add(phaseClaims, put(&incidentItem{head.until(c.now.Add(c.store.settings.Retention.History.D())), id}))
}

// Record writes a finding. With alert set, its unsent alert goes in the same transaction, and the mark is returned.
func (c *Commit) Record(r *reconcile.Record, alert bool, also ...Task) Task {
	writes := c.store.recordWrites(r, c.now)
	unsent := Task{Kind: Alert, Due: c.now.Add(Tick), Account: c.account, Finding: r.Finding.ID, Revision: r.Finding.Revision}
	if alert {
		head := header{Key: alertKey(r.Finding.ID, r.Finding.Revision), Format: Format}
		writes = append(writes, put(&alertItem{head.until(c.now.Add(c.store.settings.Retention.History.D())), r.Finding.Alert()}), unsent.put())
	}
	for _, m := range also {
		writes = append(writes, m.put())
	}
	c.add(phaseFindings, writes...)
	return unsent
}

// State writes a subject's state, and its timer if that has moved. A state that claims a new finding must be written
// early, before the finding, and so must not fold anything that the finding has yet to record.
func (c *Commit) State(l *Ledger, next State, edges []EdgeSummary, early bool) {
	phase := phaseStates
	if early {
		phase = phaseClaims
	}
	state, links := stateWrites(l, next, edges)
	for _, link := range links {
		if !link.Delete {
			c.add(phaseClaims, link) // to be judged once too often does no harm
		}
	}
	if !next.Wake.IsZero() && !next.Wake.Equal(l.State.Wake) {
		state = append(state, Task{Kind: Evaluate, Due: next.Wake, Account: c.account, Subject: l.Subject}.put())
	}
	c.add(phase, state...)
	for _, link := range links {
		if link.Delete {
			c.add(phaseMarks, link)
		}
	}
}

// Done deletes a mark.
func (c *Commit) Done(m Task) { c.add(phaseMarks, m.clear()) }

// Apply writes it all. It returns ErrConflict if the evaluation was overtaken.
func (c *Commit) Apply(ctx context.Context) error {
	check := Write{Key: tokenKey(c.account), If: Condition{Version: c.token}}
	batch, size := []Write{check}, 0
	flush := func() error {
		if len(batch) == 1 {
			return nil
		}
		err := c.store.table.Write(ctx, batch)
		batch, size = []Write{check}, 0
		return err
	}
	for _, together := range slices.Concat(c.phases[:]...) {
		bytes, repeats := 0, false
		for _, w := range together {
			bytes += len(w.Item)
			repeats = repeats || slices.ContainsFunc(batch, func(b Write) bool { return b.Key == w.Key })
		}
		if repeats || len(batch)+len(together) > MaxTransactionItems || size+bytes > MaxTransactionBytes*3/4 {
			if err := flush(); err != nil {
				return err
			}
		}
		batch, size = append(batch, together...), size+bytes
	}
	return flush()
}
