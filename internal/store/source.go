package store

import (
	"context"
	"strings"
	"time"

	"holdfast/internal/core/fact"
)

// SourceReader is what a Source reads through. A use case that needs a Source embeds it in its own interface.
type SourceReader interface {
	Partition(ctx context.Context, subject fact.Subject, whole bool) (*Partition, error)
	Denials(ctx context.Context, subject fact.Subject, actions ...string) (fact.Samples, error)
	Activity(ctx context.Context, account string, a fact.Actor, from, to time.Time) ([]*fact.Fact, error)
}

// Source is a fact.Source and a fact.RunSource on the table that reads each thing once. After a failure it returns
// nothing more: check Err before trusting anything worked out from it. It lives for one piece of work, which is why it
// holds a context.
type Source struct {
	ctx    context.Context
	reader SourceReader
	err    error
	// whole makes History return every fact of a subject that has not expired.
	whole bool
	// Subjects as read from their checkpoints on, and those that have also been read whole.
	recent, complete map[fact.Subject]*Partition
	denials          map[denialsRead][]*fact.Fact
	activity         map[string][]stretch
}

// denialsRead is a subject, and the actions whose denials were asked for, one to a line.
type denialsRead struct {
	subject fact.Subject
	actions string
}

// stretch is a part of one principal's activity that has been read.
type stretch struct {
	from, to time.Time
	facts    *fact.Set
}

// NewSource returns a source whose History is a subject's checkpoint and the facts since. That is exact about the
// last two days or so, and about how things now stand.
func NewSource(ctx context.Context, reader SourceReader) *Source {
	return &Source{
		ctx:      ctx,
		reader:   reader,
		recent:   map[fact.Subject]*Partition{},
		complete: map[fact.Subject]*Partition{},
		denials:  map[denialsRead][]*fact.Fact{},
		activity: map[string][]stretch{},
	}
}

// NewWholeSource returns a source whose History is every fact of a subject that has not expired.
func NewWholeSource(ctx context.Context, reader SourceReader) *Source {
	s := NewSource(ctx, reader)
	s.whole = true
	return s
}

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

// Partition returns what the table holds on a subject.
func (s *Source) Partition(subject fact.Subject) *Partition {
	return s.load(s.recent, subject, s.whole)
}

func (s *Source) load(cache map[fact.Subject]*Partition, subject fact.Subject, whole bool) *Partition {
	if cache[subject] == nil {
		cache[subject] = Try(s, func(ctx context.Context) (*Partition, error) {
			return s.reader.Partition(ctx, subject, whole)
		})
	}
	if cache[subject] == nil {
		cache[subject] = &Partition{Subject: subject}
	}
	return cache[subject]
}

// Add puts a fact in its subject's history as this source gives it. It writes nothing.
func (s *Source) Add(f *fact.Fact) {
	for _, stored := range []*Partition{s.Partition(f.Subject()), s.complete[f.Subject()]} {
		if stored != nil {
			stored.Facts = fact.Merge(stored.Facts, []*fact.Fact{f})
		}
	}
}

// History implements fact.Source.
func (s *Source) History(subject fact.Subject) []*fact.Fact { return s.Partition(subject).Facts }

// HistorySince implements checkpoint.Source. It reads the subject whole only if its checkpoint stands in for facts
// after the time.
func (s *Source) HistorySince(subject fact.Subject, since time.Time) []*fact.Fact {
	stored := s.Partition(subject)
	if s.whole || !stored.Checkpoint.Folded.After(since) {
		return stored.Facts
	}
	return s.load(s.complete, subject, true).Facts
}

// readAround widens a read about some moment, since the next question is usually about nearly the same time.
const readAround = 75 * time.Minute

// HistoryUntil implements fact.RunSource.
func (s *Source) HistoryUntil(subject fact.Subject, until time.Time) []*fact.Fact {
	return fact.Between(s.HistorySince(subject, until.Add(-readAround)), time.Time{}, until)
}

// Denials implements fact.Source.
func (s *Source) Denials(subject fact.Subject) []*fact.Fact { return s.DenialsOf(subject, nil) }

// DenialsOf implements checkpoint.Source. Denials expire soon, so those that verdicts rest on come from the checkpoint.
func (s *Source) DenialsOf(subject fact.Subject, actions []string) []*fact.Fact {
	key := denialsRead{subject, strings.Join(actions, "\n")}
	if denials, read := s.denials[key]; read {
		return denials
	}
	samples := Try(s, func(ctx context.Context) (fact.Samples, error) {
		return s.reader.Denials(ctx, subject, actions...)
	})
	if samples == nil { // the read failed
		return nil
	}
	// The checkpoint's were once the latest of a flood, and may now lie in its middle, so they are sampled again.
	samples.Add(s.Partition(subject).Checkpoint.Denials...)
	s.denials[key] = samples.Ends()
	return s.denials[key]
}

// Activity implements fact.RunSource.
func (s *Source) Activity(c fact.Caller, from, to time.Time) []*fact.Fact {
	return s.activityOf(c, from, to).Activity(c, from, to)
}

// Listings implements fact.RunSource.
func (s *Source) Listings(c fact.Caller, policy fact.Grant, from, to time.Time) []*fact.Fact {
	return s.activityOf(c, from, to).Listings(c, policy, from, to)
}

// activityOf returns a set that holds at least what a caller's principal did from one time to another.
func (s *Source) activityOf(c fact.Caller, from, to time.Time) *fact.Set {
	principal := fact.Actor{Principal: c.Principal}
	key := actorKey(c.Account, principal)
	for _, read := range s.activity[key] {
		if !from.Before(read.from) && !to.After(read.to) {
			return read.facts
		}
	}
	read := stretch{from: from.Add(-readAround), to: to.Add(readAround)}
	read.facts = fact.NewSet(Try(s, func(ctx context.Context) ([]*fact.Fact, error) {
		return s.reader.Activity(ctx, c.Account, principal, read.from, read.to)
	})...)
	s.activity[key] = append(s.activity[key], read)
	return read.facts
}
