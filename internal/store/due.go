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

// Task is what a mark asks for.
type Task string

// The tasks.
const (
	Evaluate Task = "evaluate" // judge Subject, and whatever else Fact bears on
	Alert    Task = "alert"    // publish Revision of Finding
	Restore  Task = "restore"  // try to restore Finding
	Digest   Task = "digest"   // post what is held back for Channel
)

// Mark is work that is still to do. It is written with whatever calls for the work and deleted only when the work is
// done, so a crash or a lost message only delays it.
type Mark struct {
	Task     Task         `json:"task"`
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
	Marks   []Mark    `json:"marks"`
}

// Stale reports whether the job has waited so long that its marks, if they still stand, have been queued again.
func (j Job) Stale(now time.Time) bool { return now.Sub(j.Queued) > 4*Tick }

type markItem struct {
	header
	Mark
}

const (
	dueKey     = "due"
	lateDenial = time.Hour
)

func (m Mark) key() Key {
	name := m.Subject.String()
	switch {
	case m.Task != Evaluate:
		name = join(m.Finding+m.Channel, strconv.Itoa(m.Revision))
	case m.Writer != 0:
		name = join(name, "denials")
		if m.Fact != nil && m.Due.Sub(m.Fact.Time) > lateDenial { // or a fresh denial's mark would hide how far back to look
			name = join(name, stamp(m.Fact.Time.Truncate(lateDenial)))
		}
	case m.Fact != nil:
		name = factKey(m.Fact)
	}
	return Key{dueKey, join(stamp(m.Due), m.Account, string(m.Task), name)}
}

func (m Mark) put() Write {
	it := &markItem{header{Key: m.key(), Format: Format, Version: m.Writer}, m}
	return put(it)
}

// clear deletes the mark, unless more denials have been filed under it since it was read.
func (m Mark) clear() Write {
	return Write{Key: m.key(), Delete: true, If: Condition{Absent: m.Writer != 0, Version: m.Writer}}
}

func (s *Store) markOf(f *fact.Fact) Mark {
	short := brief(f)
	short.Tags, short.Error, short.Entry = nil, "", nil
	return Mark{Task: Evaluate, Due: f.Arrived.Add(s.settings.Windows.Settle.D()), Account: f.Account, Subject: f.Subject(), Fact: short}
}

// markOfDenials rounds the time up, so that a flood makes two marks a tick. A whole tick of rounding, on top of the
// settle time and the wait for a tick, would leave no time to alert within two minutes.
func (s *Store) markOfDenials(denials []*fact.Fact) Mark {
	m, writer := s.markOf(slices.MinFunc(denials, fact.Compare)), fnv.New32a()
	for _, f := range denials {
		_, _ = writer.Write([]byte(f.ID + f.Arrived.String()))
	}
	m.Due, m.Writer = m.Due.Add(Tick/2-1).Truncate(Tick/2), int64(writer.Sum32())+1
	return m
}

// Due returns the oldest marks whose time has come, up to a limit.
func (s *Store) Due(ctx context.Context, now time.Time, limit int) ([]Mark, error) {
	items, err := query[markItem](ctx, s, Query{PK: dueKey, To: stamp(now) + last, Limit: limit})
	var marks []Mark
	for _, it := range items {
		if !it.Due.After(now) { // keys have only milliseconds
			marks = append(marks, it.Mark)
		}
	}
	return marks, err
}

// Done deletes a mark.
func (s *Store) Done(ctx context.Context, m Mark) error {
	return s.table.Write(ctx, []Write{m.clear()})
}

// Schedule writes a mark by itself.
func (s *Store) Schedule(ctx context.Context, m Mark) error {
	return s.table.Write(ctx, []Write{m.put()})
}
