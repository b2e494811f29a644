package store

import (
	"context"
	"slices"
	"time"

	"holdfast/internal/core/fact"
)

// SourceReader is what a Source reads through. A use case that needs a Source embeds it in its own interface.
type SourceReader interface {
	Ledger(ctx context.Context, subject fact.Subject, whole bool) (*Ledger, error)
	Denials(ctx context.Context, subject fact.Subject) ([]*fact.Fact, error)
	Activity(ctx context.Context, account string, a fact.Actor, from, to time.Time) ([]*fact.Fact, error)
}

// Source is a fact.Source on the table that reads each thing once. After a failure it returns nothing more: check Err
// before trusting anything worked out from it. It lives for one piece of work, which is why it holds a context.
type Source struct {
	// Whole makes it read every fact of a subject, and not only those since the subject's state.
	Whole bool
	// Denied says whether a subject's denials are worth a read. If nil, they always are.
	Denied func(*Ledger) bool

	ctx      context.Context
	store    SourceReader
	err      error
	ledgers  map[fact.Subject]*Ledger
	activity map[string][]window
}

// window is a stretch of one principal's activity that has been read.
type window struct {
	from, to time.Time
	facts    []*fact.Fact
}

// NewSource returns a source for one piece of work.
func NewSource(ctx context.Context, reader SourceReader) *Source {
	return &Source{ctx: ctx, store: reader, ledgers: map[fact.Subject]*Ledger{}, activity: map[string][]window{}}
}

// Source returns a source for one piece of work.
func (s *Store) Source(ctx context.Context) *Source { return NewSource(ctx, s) }

// Err is the first failure.
func (s *Source) Err() error { return s.err }

// Try runs a read unless one has failed, and remembers its failure.
func Try[T any](s *Source, read func(context.Context) (T, error)) T {
	var value T
	if s.err == nil {
		value, s.err = read(s.ctx)
	}
	return value
}

// Ledger returns what the table holds on a subject.
func (s *Source) Ledger(subject fact.Subject) *Ledger {
	if s.ledgers[subject] == nil {
		l := Try(s, func(ctx context.Context) (*Ledger, error) { return s.store.Ledger(ctx, subject, s.Whole) })
		if s.ledgers[subject] = l; l == nil {
			s.ledgers[subject] = &Ledger{Subject: subject}
		}
	}
	return s.ledgers[subject]
}

// History implements fact.Source.
func (s *Source) History(subject fact.Subject) []*fact.Fact { return s.Ledger(subject).Facts }

// Denials implements fact.Source. Denials expire soon, so those that verdicts rest on come from the state.
func (s *Source) Denials(subject fact.Subject) []*fact.Fact {
	l := s.Ledger(subject)
	if s.Denied != nil && !s.Denied(l) {
		return l.State.Denials
	}
	kept := Try(s, func(ctx context.Context) ([]*fact.Fact, error) { return s.store.Denials(ctx, subject) })
	// The state's were once the latest of a flood, and may now lie in its middle.
	return fact.NewSet(slices.Concat(kept, l.State.Denials)...).Denials(subject)
}

// readAhead widens each read of a principal's activity, since the next question is usually about nearly the same time.
const readAhead = 75 * time.Minute

// Activity implements fact.Source.
func (s *Source) byPrincipal(account string, actor fact.Actor, from, to time.Time) []*fact.Fact {
	key := actorKey(account, actor)
	i := slices.IndexFunc(s.activity[key], func(w window) bool { return !from.Before(w.from) && !to.After(w.to) })
	if i < 0 {
		w := window{from: from.Add(-readAhead), to: to.Add(readAhead)}
		w.facts = Try(s, func(ctx context.Context) ([]*fact.Fact, error) {
			return s.store.Activity(ctx, account, actor, w.from, w.to)
		})
		i, s.activity[key] = len(s.activity[key]), append(s.activity[key], w)
	}
	return fact.Between(s.activity[key][i].facts, from, to)
}

// Activity implements fact.RunSource.
func (s *Source) Activity(c fact.Caller, from, to time.Time) []*fact.Fact {
	all := s.byPrincipal(c.Account, fact.Actor{Principal: c.Principal}, from, to)
	return slices.DeleteFunc(slices.Clone(all), func(f *fact.Fact) bool { return f.Caller() != c })
}

// Listings implements fact.RunSource.
func (s *Source) Listings(c fact.Caller, policy fact.Grant, from, to time.Time) []*fact.Fact {
	all := s.byPrincipal(c.Account, fact.Actor{Principal: c.Principal}, from, to)
	return slices.DeleteFunc(slices.Clone(all), func(f *fact.Fact) bool { return f.Op != fact.OpList || f.Grant.Key() != policy.Key() })
}

// HistoryUntil implements fact.RunSource.
func (s *Source) HistoryUntil(subject fact.Subject, until time.Time) []*fact.Fact {
	return fact.Between(s.History(subject), time.Time{}, until)
}
