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

// TaskKind is what a task asks for.
type TaskKind string

// The kinds of task.
const (
	Evaluate TaskKind = "evaluate" // judge Subject, and whatever else has read where Fact belongs
	Alert    TaskKind = "alert"    // publish Revision of Finding
	Restore  TaskKind = "restore"  // try to restore Finding
	Digest   TaskKind = "digest"   // post what is held back: Channel's digest, or Finding's unsent alert
	Page     TaskKind = "page"     // send Finding's unsent alert to PagerDuty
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
	// Writer tells apart the writes of a task that many denials share.
	Writer int64 `json:"writer,omitempty"`
	// Background is set on work that comes in bulk and that nobody is waiting for, so that it never delays the rest.
	Background bool `json:"background,omitempty"`
	// Referred means that Fact is another account's, whose own task has found its readers.
	Referred bool `json:"referred,omitempty"`
	// Format1 is set on a task that was read from under format 1's key, which is where it must be deleted.
	Format1 bool `json:"format_1,omitempty"`
}

// Job is a queue message: some tasks of one kind, from one lane.
type Job struct {
	Account string    `json:"account"`
	Queued  time.Time `json:"queued"`
	Tasks   []Task    `json:"marks"`
}

// Stale reports whether the job has waited so long that its tasks, if they still stand, have been queued again.
func (j Job) Stale(now time.Time) bool { return now.Sub(j.Queued) > 4*Tick }

// MayRepeat reports whether an earlier tick may have queued some of the same tasks, which may be done by now.
func (j Job) MayRepeat() bool {
	return slices.ContainsFunc(j.Tasks, func(t Task) bool { return j.Queued.Sub(t.Due) >= Tick })
}

type taskItem struct {
	header
	Task
}

// lateDenial is how old a denial must be to get a task of its own. Under a fresh denial's task, its age would be lost.
const lateDenial = time.Hour

func (t Task) key() Key {
	lane := t.lane()
	return Key{lane.partition, lane.prefix + join(stamp(t.Due), t.Account, string(t.Kind), t.name())}
}

// name tells a task from the others of its kind that are due at the same moment.
func (t Task) name() string {
	sharedByDenials := t.Writer != 0
	switch {
	case t.Kind != Evaluate:
		return join(t.Finding+t.Channel, strconv.Itoa(t.Revision))
	case sharedByDenials && t.Fact != nil && t.Due.Sub(t.Fact.Time) > lateDenial:
		return join(t.Subject.String(), "denials", stamp(t.Fact.Time.Truncate(lateDenial)))
	case sharedByDenials:
		return join(t.Subject.String(), "denials")
	case t.Fact != nil && t.Format1:
		return factKey(t.Fact)
	case t.Fact != nil:
		return join(factKey(t.Fact), t.Subject.String())
	default:
		return t.Subject.String()
	}
}

func (t Task) put() Write {
	t.Format1 = false
	return put(&taskItem{header{Key: t.key(), Format: Format, Version: t.Writer}, t})
}

// clear deletes the task, unless more denials have been filed under it since it was read.
func (t Task) clear() Write {
	return Write{Key: t.key(), Delete: true, If: Condition{Absent: t.Writer != 0, Version: t.Writer}}
}

// taskOf is the task that has a new fact judged, once it has settled.
func (s *Store) taskOf(f *fact.Fact) Task {
	short := f.Brief()
	short.Tags, short.Error, short.Entry = nil, "", nil
	return Task{
		Kind:       Evaluate,
		Due:        f.Arrived.Add(s.settings.Windows.Settle.D()),
		Account:    f.Account,
		Subject:    f.Subject(),
		Fact:       short,
		Background: f.Origin == fact.OriginImport || f.Origin == fact.OriginSnapshot,
	}
}

// Referral is the task that has a subject judged because another account has a new fact that it had read.
func Referral(reader fact.Subject, f *fact.Fact, now time.Time) Task {
	return Task{
		Kind: Evaluate, Due: now, Account: reader.Account, Subject: reader, Fact: f,
		Referred: true, Background: f.Origin == fact.OriginImport,
	}
}

// taskOfDenials rounds the time up, so that a flood makes two tasks a tick. A whole tick of rounding, on top of the
// settle time and the wait for a tick, would leave no time to alert within two minutes.
func (s *Store) taskOfDenials(denials []*fact.Fact) Task {
	writer := fnv.New32a()
	for _, f := range denials {
		_, _ = writer.Write([]byte(f.ID + f.Arrived.String())) // a hash cannot fail
	}
	task := s.taskOf(slices.MinFunc(denials, fact.Compare))
	task.Due = task.Due.Add(Tick/2 - 1).Truncate(Tick / 2)
	task.Writer = int64(writer.Sum32()) + 1
	return task
}

// Done deletes a task.
func (s *Store) Done(ctx context.Context, t Task) error {
	return s.table.Write(ctx, []Write{t.clear()})
}

// Schedule writes a task by itself.
func (s *Store) Schedule(ctx context.Context, t Task) error {
	return s.table.Write(ctx, []Write{t.put()})
}
