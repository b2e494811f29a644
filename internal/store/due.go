package store

import (
	"context"
	"hash/fnv"
	"slices"
	"strconv"
	"time"

	"holdfast/internal/core/fact"
)

// Tick is how often what is due gets queued.
const Tick = 30 * time.Second

// TaskKind is what a mark asks for.
type TaskKind string

// The tasks.
const (
	Evaluate TaskKind = "evaluate" // judge Subject, and whatever else Fact bears on
	Alert    TaskKind = "alert"    // publish Revision of Finding
	Restore  TaskKind = "restore"  // try to restore Finding
	Digest   TaskKind = "digest"   // post what is held back for Channel
)

// Task is work that is still to do. It is written with whatever calls for the work and deleted only when the work is
// done, so a crash or a lost message only delays it.
type Task struct {
	Kind     TaskKind     `json:"task"`
	Due      time.Time    `json:"due"`
	Account  string       `json:"account"`
	Subject  fact.Subject `json:"subject,omitzero"`
	Fact     *fact.Fact   `json:"fact,omitempty"`
	Finding  string       `json:"finding,omitempty"`
	Revision int          `json:"revision,omitempty"`
	Channel  string       `json:"channel,omitempty"`
	// Writer tells apart the writes of a mark that many denials share.
	Writer int64 `json:"writer,omitempty"`
}

// Job is a queue message: one account's marks of one kind.
type Job struct {
	Account string    `json:"account"`
	Queued  time.Time `json:"queued"`
	Tasks   []Task    `json:"marks"`
}

// Stale reports whether the job has waited so long that its marks, if they still stand, have been queued again.
func (j Job) Stale(now time.Time) bool { return now.Sub(j.Queued) > 4*Tick }

type markItem struct {
	header
	Task
}

const (
	dueKey     = "due"
	lateDenial = time.Hour
)

func (m Task) key() Key {
	name := m.Subject.String()
	switch {
	case m.Kind != Evaluate:
		name = join(m.Finding+m.Channel, strconv.Itoa(m.Revision))
	case m.Writer != 0:
		name = join(name, "denials")
		if m.Fact != nil && m.Due.Sub(m.Fact.Time) > lateDenial { // or a fresh denial's mark would hide how far back to look
			name = join(name, stamp(m.Fact.Time.Truncate(lateDenial)))
		}
	case m.Fact != nil:
		name = factKey(m.Fact)
	}
	return Key{dueKey, join(stamp(m.Due), m.Account, string(m.Kind), name)}
}

func (m Task) put() Write {
	it := &markItem{header{Key: m.key(), Format: Format, Version: m.Writer}, m}
	return put(it)
}

// clear deletes the mark, unless more denials have been filed under it since it was read.
func (m Task) clear() Write {
	return Write{Key: m.key(), Delete: true, If: Condition{Absent: m.Writer != 0, Version: m.Writer}}
}

func (s *Store) markOf(f *fact.Fact) Task {
	short := f.Brief()
	short.Tags, short.Error, short.Entry = nil, "", nil
	return Task{Kind: Evaluate, Due: f.Arrived.Add(s.settings.Windows.Settle.D()), Account: f.Account, Subject: f.Subject(), Fact: short}
}

// markOfDenials rounds the time up, so that a flood makes two marks a tick. A whole tick of rounding, on top of the
// settle time and the wait for a tick, would leave no time to alert within two minutes.
func (s *Store) markOfDenials(denials []*fact.Fact) Task {
	m, writer := s.markOf(slices.MinFunc(denials, fact.Compare)), fnv.New32a()
	for _, f := range denials {
		_, _ = writer.Write([]byte(f.ID + f.Arrived.String()))
	}
	m.Due, m.Writer = m.Due.Add(Tick/2-1).Truncate(Tick/2), int64(writer.Sum32())+1
	return m
}

// Due returns the oldest marks whose time has come, up to a limit.
func (s *Store) Due(ctx context.Context, now time.Time, limit int) ([]Task, error) {
	items, err := query[markItem](ctx, s, Query{PK: dueKey, To: stamp(now) + last, Limit: limit})
	var marks []Task
	for _, it := range items {
		if !it.Due.After(now) { // keys have only milliseconds
			marks = append(marks, it.Task)
		}
	}
	return marks, err
}

// Done deletes a mark.
func (s *Store) Done(ctx context.Context, m Task) error {
	return s.table.Write(ctx, []Write{m.clear()})
}

// Schedule writes a mark by itself.
func (s *Store) Schedule(ctx context.Context, m Task) error {
	return s.table.Write(ctx, []Write{m.put()})
}
