package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"holdfast/internal/core/fact"
)

type factItem struct {
	header
	*fact.Fact
}

// The partitions that hold copies of facts. A fact's home is its subject's.
func actorKey(account string, a fact.Actor) string  { return Actors.key(account, a.Key()) }
func policyKey(account string, g fact.Grant) string { return Policies.key(account, string(g)) }
func accountKey(account string) string              { return Accounts.key(account) }

// factKey sorts by time. A relayed fact's id is its sender's to choose, so it is kept off the keys of AWS's own.
func factKey(f *fact.Fact) string {
	if f.Origin == fact.OriginRelay {
		return join(stamp(f.Time), f.ID, "relay")
	}
	return join(stamp(f.Time), f.ID)
}

// factWrites puts a fact in its subject's history, and a brief copy on every list that it belongs on. The first write
// fails if the fact is already there, and the transaction with it.
func (s *Store) factWrites(f *fact.Fact) []Write {
	var writes []Write
	expires := f.Arrived.Add(s.settings.Retention.History.D())
	add := func(pk string, f *fact.Fact) {
		writes = append(writes, put(&factItem{at(pk, factKey(f)).until(expires), f}))
	}
	if f.Op != fact.OpList { // every plan makes listings, and they say nothing of the policy's text
		add(f.Subject().String(), f)
	}
	for _, journal := range f.Journals() {
		add(journal.String(), f.Brief())
	}
	if f.Grant.IsManaged() {
		add(policyKey(f.Account, f.Grant), f.Brief())
	}
	if f.InRun() {
		add(actorKey(f.Account, f.Actor), f.Brief())
	}
	if isAccountChange(f) {
		add(accountKey(f.Account), f.Brief())
	}
	writes[0].If.Absent = true
	return writes
}

// isAccountChange reports whether a fact belongs on its account's list of changes. That leaves out what Holdfast found
// for itself, and what is too frequent and changes nothing in IAM.
func isAccountChange(f *fact.Fact) bool {
	foundByHoldfast := f.Origin == fact.OriginSnapshot || f.Origin == fact.OriginLookup
	frequent := []fact.Op{fact.OpList, fact.OpUsed, fact.OpRelease, fact.OpRetire, fact.OpRBAC, fact.OpSignIn}
	return !foundByHoldfast && !f.IsDaily() && !slices.Contains(frequent, f.Op)
}

// AddFact stores a change, its copies and its task together. It reports false for a fact that was already stored,
// which keeps its first time of arrival.
func (s *Store) AddFact(ctx context.Context, f *fact.Fact) (bool, error) {
	writes := append(s.factWrites(f), s.taskOf(f).put())
	return added(s.table.Write(ctx, writes))
}

// AddLookup stores a fact that an evaluation found out for itself, and so needs no task.
func (s *Store) AddLookup(ctx context.Context, f *fact.Fact) error {
	_, err := added(s.table.Write(ctx, s.factWrites(f)))
	return err
}

func added(err error) (bool, error) {
	if errors.Is(err, ErrConflict) {
		return false, nil
	}
	return err == nil, err
}

func (s *Store) facts(ctx context.Context, q Query) ([]*fact.Fact, error) {
	items, err := query[factItem](ctx, s, q)
	facts := make([]*fact.Fact, 0, len(items))
	for _, it := range items {
		if it.Fact == nil {
			return nil, fmt.Errorf("item %s %s is not a fact", it.PK, it.SK)
		}
		facts = append(facts, it.Fact)
	}
	return facts, err
}

// endOfTime sorts after every time, and before the items that start with a tilde.
const endOfTime = "9999"

func (s *Store) between(ctx context.Context, pk string, from, to time.Time) ([]*fact.Fact, error) {
	q := Query{PK: pk, From: stamp(from), To: endOfTime}
	if !to.IsZero() {
		q.To = stamp(to) + last
	}
	facts, err := s.facts(ctx, q)
	slices.SortFunc(facts, fact.Compare)
	return facts, err
}

// Activity returns what a principal did from one time to another, without documents.
func (s *Store) Activity(ctx context.Context, account string, a fact.Actor, from, to time.Time) ([]*fact.Fact, error) {
	return s.between(ctx, actorKey(account, a), from, to)
}

// HasMoreThan reports whether a subject has more than some number of facts.
func (s *Store) HasMoreThan(ctx context.Context, subject fact.Subject, count int) (bool, error) {
	facts, err := s.facts(ctx, Query{PK: subject.String(), To: endOfTime, Limit: count + 1})
	return len(facts) > count, err
}

// Changes returns an account's changes since a time, without documents.
func (s *Store) Changes(ctx context.Context, account string, since time.Time) ([]*fact.Fact, error) {
	return s.between(ctx, accountKey(account), since, time.Time{})
}

// PolicyHistory returns everything that was done with a managed policy, without documents.
func (s *Store) PolicyHistory(ctx context.Context, account string, policy fact.Grant) ([]*fact.Fact, error) {
	return s.between(ctx, policyKey(account, policy), time.Time{}, time.Time{})
}

type heartbeatItem struct {
	header
	Heard time.Time `json:"heard"`
}

// Heartbeat notes that an account's events are arriving.
func (s *Store) Heartbeat(ctx context.Context, account string, now time.Time) error {
	return s.table.Write(ctx, []Write{put(&heartbeatItem{at(accountKey(account), "~heartbeat"), now})})
}

// Heard returns the time of an account's last heartbeat, or zero.
func (s *Store) Heard(ctx context.Context, account string) (time.Time, error) {
	it, _, err := get[heartbeatItem](ctx, s, Key{accountKey(account), "~heartbeat"})
	return it.Heard, err
}
