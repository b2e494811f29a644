package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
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
	Digest   TaskKind = "digest"   // post what is held back: Channel's digest or Bulletin, or Finding's unsent alert
	Page     TaskKind = "page"     // send Finding's unsent alert to PagerDuty

	Review       TaskKind = "review"        // find Subject's news since From, for the daily summary
	UrgentReview TaskKind = "urgent-review" // find those of its losses that cannot wait for that
	Summary      TaskKind = "summary"       // compose the daily summary, once the reviews are done
	UrgentPost   TaskKind = "urgent-post"   // compose a post of the urgent news, of which Bulletin names one item
	Send         TaskKind = "send"          // email Bulletin, and hand it to the Slack function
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
	Bulletin string       `json:"bulletin,omitempty"`
	From     time.Time    `json:"from,omitzero"`
	// Refused names the actions of the denials that the task stands for, of which Fact is the earliest.
	Refused []string `json:"refused,omitempty"`
	// Deferred is set on live work that failed, or that there was no time for. The account's newer work goes first.
	Deferred bool    `json:"deferred,omitempty"`
	Failure  Failure `json:"failure,omitzero"`
	// Background is set on work that comes in bulk and that nobody is waiting for, so that it never delays the rest.
	Background bool `json:"background,omitempty"`
	// Referred means that Fact is another subject's, whose own task has found its readers.
	Referred bool `json:"referred,omitempty"`
	// Stored is the key that the task was read from, which is where it must be deleted.
	Stored Key `json:"stored,omitzero"`
}

// String says what the task is to do.
func (t Task) String() string {
	switch t.Kind {
	case Evaluate:
		return "judge " + t.Subject.String()
	case Restore:
		return "restore what the finding " + t.Finding + " lost"
	case Review, UrgentReview:
		return "list the changes to " + t.Subject.String()
	case Summary:
		return "compose the daily summary"
	default:
		return "send " + cmp.Or(t.Finding, t.Bulletin, "a digest") + " (" + string(t.Kind) + ")"
	}
}

// Since is when the task first came due.
func (t Task) Since() time.Time { return cmp.Or(t.Failure.Since, t.Due) }

// GivesWay reports whether the task waits for its account's live work.
func (t Task) GivesWay() bool { return t.Deferred || t.Background }

// Job is a queue message: some tasks of one kind, from one lane.
type Job struct {
	Account string    `json:"account"`
	Queued  time.Time `json:"queued"`
	Tasks   []Task    `json:"marks"`
}

// Stale reports whether the job has waited so long that its tasks, if they still stand, have been queued again. One
// that gives way is stale as soon as the next tick's jobs are waiting behind it.
func (j Job) Stale(now time.Time) bool {
	if slices.ContainsFunc(j.Tasks, Task.GivesWay) {
		return now.Sub(j.Queued) > Tick
	}
	return now.Sub(j.Queued) > 4*Tick
}

// MayRepeat reports whether an earlier tick may have queued some of the same tasks, which may be done by now.
func (j Job) MayRepeat() bool {
	return slices.ContainsFunc(j.Tasks, func(t Task) bool { return j.Queued.Sub(t.Due) >= Tick })
}

type taskItem struct {
	header
	Task
}

// key is where the task is stored, or would be.
func (t Task) key() Key {
	if t.Stored != (Key{}) {
		return t.Stored
	}
	lane := t.newLane()
	return Key{lane.partition, lane.prefix + join(stamp(t.Due), t.Account, string(t.Kind), t.name())}.fitted()
}

// name tells a task from the others of its kind that are due at the same moment.
func (t Task) name() string {
	switch {
	case t.Kind == Review, t.Kind == UrgentReview:
		return join(stamp(t.From), t.Subject.String())
	case t.Kind != Evaluate:
		return join(t.Finding+t.Bulletin+t.Channel, strconv.Itoa(t.Revision))
	case len(t.Refused) > 0:
		actions := sha256.Sum256(fmt.Appendf(nil, "%q", t.Refused))
		return join(factKey(t.Fact), t.Subject.String(), hex.EncodeToString(actions[:6]))
	case t.Fact != nil:
		return join(factKey(t.Fact), t.Subject.String())
	default:
		return t.Subject.String()
	}
}

func (t Task) put() Write {
	t.Stored = Key{}
	return put(&taskItem{header{Key: t.key(), Format: Format}, t})
}

func (t Task) clear() Write { return Write{Key: t.key(), Delete: true} }

// taskOf is the task that has a new fact judged, once it has settled.
func (s *Store) taskOf(f *fact.Fact) Task {
	short := f.Brief()
	short.Tags, short.Error, short.Entry = nil, "", nil
	if f.RBAC != nil {
		short.RBAC = f.RBAC.Outline()
	}
	return Task{
		Kind:       Evaluate,
		Due:        f.Arrived.Add(s.settings.Windows.Settle.D()),
		Account:    f.Account,
		Subject:    f.Subject(),
		Fact:       short,
		Background: f.Origin == fact.OriginImport || f.Origin == fact.OriginSnapshot,
	}
}

// Referral is the task that has a subject judged because of a new fact in something that it had read.
func Referral(reader fact.Subject, f *fact.Fact, now time.Time) Task {
	return Task{
		Kind: Evaluate, Due: now, Account: reader.Account, Subject: reader, Fact: f,
		Referred: true, Background: f.Origin == fact.OriginImport,
	}
}

// Done deletes a task.
func (s *Store) Done(ctx context.Context, t Task) error {
	return s.table.Write(ctx, []Write{t.clear()})
}

// Schedule writes a task by itself.
func (s *Store) Schedule(ctx context.Context, t Task) error {
	return s.table.Write(ctx, []Write{t.put()})
}
