package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"holdfast/internal/core/checkpoint"
	"holdfast/internal/core/reconcile"
)

// Commit gathers one evaluation's writes. Every transaction checks the account's token, so an evaluation that a newer
// one has overtaken writes nothing more.
//
// A large evaluation needs several transactions, and may stop between any two. They go in an order that makes any
// prefix safe to evaluate again: what leads to a finding or to a judgement, the finding with its alert, the
// checkpoints that rely on it, and last the deletion of whatever asked for the work.
type Commit struct {
	store   *Store
	account string
	token   int64
	now     time.Time
	phases  [4][][]Write // each inner list must not be split
}

type phase int

const (
	phasePointers phase = iota // to be found or judged once too often does no harm
	phaseFindings
	phaseCheckpoints
	phaseCleanUp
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

func (c *Commit) add(p phase, together ...Write) { c.phases[p] = append(c.phases[p], together) }

// expiry is when what is written now, and is not needed for ever, may go.
func (c *Commit) expiry() time.Time { return c.now.Add(c.store.settings.Retention.History.D()) }

// Point records which finding an incident has.
func (c *Commit) Point(incident, id string) {
	head := header{Key: incidentKey(c.account, incident), Format: Format}
	c.add(phasePointers, put(&incidentItem{head.until(c.expiry()), id}))
}

// Join records the findings in which a subject is about to get its first verdict. If the commit stops short of the
// subject's checkpoint, the next evaluation still finds those verdicts, and can take them back.
func (c *Commit) Join(subject *Partition, findings []string) {
	all := slices.Concat(subject.Joining, findings)
	slices.Sort(all)
	c.add(phasePointers, put(&joiningItem{at(subject.Subject.String(), joiningKey), slices.Compact(all), c.token}))
}

// Record writes a finding. With alert set, its unsent alert goes in the same transaction, and the task that would
// send it is returned.
func (c *Commit) Record(r *reconcile.Record, alert bool, also ...Task) Task {
	f := &r.Finding
	writes := c.store.recordWrites(r, c.now)
	unsent := Task{Kind: Alert, Due: c.now.Add(Tick), Account: c.account, Finding: f.ID, Revision: f.Revision}
	if alert {
		head := header{Key: alertKey(f.ID, f.Revision), Format: Format}
		writes = append(writes, put(&alertItem{head.until(c.expiry()), f.Alert()}), unsent.put())
	}
	for _, task := range also {
		writes = append(writes, task.put())
	}
	c.add(phaseFindings, writes...)
	return unsent
}

// Checkpoint replaces a subject's checkpoint. It sets the subject's timer if that has moved, and keeps the subject
// listed as a reader of just the histories that it now uses.
func (c *Commit) Checkpoint(old *Partition, outcome *checkpoint.Outcome) {
	next := &outcome.Checkpoint
	writes := checkpointWrites(old, outcome, c.token)
	if !next.Wake.IsZero() && !next.Wake.Equal(old.Checkpoint.Wake) {
		timer := Task{Kind: Evaluate, Due: next.Wake, Account: c.account, Subject: old.Subject}
		writes = append(writes, timer.put())
	}
	c.add(phaseCheckpoints, writes...)
	c.retireUsedBy(old)

	// Until the checkpoint is written, an interrupted commit may leave a reader that it will not list. That is harmless.
	listed, current := map[Key]bool{}, map[Key]bool{}
	for _, read := range old.Checkpoint.Reads {
		listed[Reader{Read: read, Subject: old.Subject}.Key()] = true
	}
	for _, read := range next.Reads {
		reader := Reader{Read: read, Subject: old.Subject}
		current[reader.Key()] = true
		if !listed[reader.Key()] {
			c.AddReader(reader)
		}
	}
	for _, read := range old.Checkpoint.Reads {
		if key := (Reader{Read: read, Subject: old.Subject}).Key(); !current[key] {
			c.add(phaseCleanUp, Write{Key: key, Delete: true})
		}
	}
}

// AddReader records a read, before anything that rests on it is written.
func (c *Commit) AddReader(r Reader) { c.add(phasePointers, r.put(c.expiry())) }

// ReplaceReader retires a reader whose answer no longer holds, and puts the current one, if any, in its place. It
// stays marked as outdated until its subject's checkpoint is written, in case the answer changes back meanwhile.
func (c *Commit) ReplaceReader(outdated Reader, current *Reader) {
	outdated.Outdated = true
	c.AddReader(outdated)
	if current == nil {
		c.add(phaseCleanUp, Write{Key: outdated.Key(), Delete: true})
	} else {
		c.add(phaseCleanUp, current.put(c.expiry()))
	}
}

// Schedule writes a task, before the one that led to it is deleted.
func (c *Commit) Schedule(t Task) { c.add(phasePointers, t.put()) }

// Defer writes a task for what this evaluation had no time for.
func (c *Commit) Defer(t Task) {
	t.Deferred, t.Due = !t.Background, justAfter(c.now)
	c.Schedule(t)
}

// Done deletes a task.
func (c *Commit) Done(t Task) { c.add(phaseCleanUp, t.clear()) }

// Apply writes it all. It returns ErrConflict if the evaluation was overtaken.
func (c *Commit) Apply(ctx context.Context) error {
	fence := Write{Key: tokenKey(c.account), If: Condition{Version: c.token}}
	for _, writes := range transactions(slices.Concat(c.phases[:]...)) {
		if err := c.store.table.Write(ctx, slices.Insert(writes, 0, fence)); err != nil {
			return err
		}
	}
	return nil
}

// transactions packs groups of writes, in order, into as few transactions as will hold them with the fence.
// A transaction may not name one item twice.
func transactions(groups [][]Write) [][]Write {
	const maxItems, maxBytes = MaxTransactionItems - 1, MaxTransactionBytes * 3 / 4
	var all [][]Write
	var keys map[Key]bool
	size := 0
	for _, group := range groups {
		bytes, repeats := 0, false
		for _, w := range group {
			bytes += len(w.Item)
			repeats = repeats || keys[w.Key]
		}
		fits := len(all) > 0 && !repeats && len(keys)+len(group) <= maxItems && size+bytes <= maxBytes
		if !fits {
			all, keys, size = append(all, nil), map[Key]bool{}, 0
		}
		for _, w := range group {
			keys[w.Key] = true
		}
		all[len(all)-1] = append(all[len(all)-1], group...)
		size += bytes
	}
	return all
}
