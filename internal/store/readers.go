package store

import (
	"context"
	"time"

	"holdfast/internal/core/checkpoint"
	"holdfast/internal/core/fact"
)

// Reader says that a subject, or a run's summary, has read a topic. It is stored under the topic, so that a new fact
// finds whatever it may change.
type Reader struct {
	checkpoint.Read
	// One of these is set: the subject that read, or the id of the run.
	Subject fact.Subject `json:"subject,omitzero"`
	Run     string       `json:"run,omitempty"`
	// Answer is what a subject read of a run's summary. Outdated means that it has been found not to hold, and that the
	// subject may not have been judged since.
	Answer   *checkpoint.Answer `json:"answer,omitempty"`
	Outdated bool               `json:"outdated,omitempty"`
}

type readerItem struct {
	header
	Reader
}

// Key identifies the reader. It sorts by the end of the read, so a search for a recent fact passes over old reads.
func (r Reader) Key() Key {
	end := endOfTime
	if !r.To.IsZero() {
		end = stamp(r.To)
	}
	var name string
	switch {
	case r.Run != "":
		name = join(stamp(r.From), r.Run)
	case r.Answer != nil:
		name = join(r.Subject.String(), r.Answer.Key())
	default:
		name = r.Subject.String()
	}
	return Key{Readers.key(string(r.Topic)), join(end, name)}
}

// put writes the reader. One that stands for a subject's present state lasts until it is deleted; the rest are about
// some moment, and expire with that moment's facts.
func (r Reader) put(expires time.Time) Write {
	if r.To.IsZero() && r.Answer == nil {
		expires = time.Time{}
	}
	return put(&readerItem{header{Key: r.Key(), Format: Format}.until(expires), r})
}

// Readers returns the readers of a topic whose reads end from one time to another. A zero time is no bound.
func (s *Store) Readers(ctx context.Context, topic checkpoint.Topic, from, to time.Time) ([]Reader, error) {
	q := Query{PK: Readers.key(string(topic)), From: stamp(from)}
	if !to.IsZero() {
		q.To = stamp(to) + last
	}
	items, err := query[readerItem](ctx, s, q)
	readers := make([]Reader, len(items))
	for i, it := range items {
		readers[i] = it.Reader
	}
	return readers, err
}
