package evaluate

import (
	"context"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/store"
)

// reason is why a subject is judged.
type reason struct {
	late   bool // a fact has arrived that bears on what the subject has frozen
	denied bool // it has new denials
	shared bool // a policy, group or cluster that it uses has changed
}

// isLate reports whether a fact is old enough to bear on frozen verdicts, which look one flap window ahead.
func (ev *evaluation) isLate(f *fact.Fact) bool {
	w, t := ev.Settings.Windows, f.Time
	if f.Op == fact.OpUse { // it stands for a whole day, and has the time of that day's start
		t = t.Add(24 * time.Hour)
	}
	return !t.After(ev.now.Add(-w.Reach()).Add(w.Flap.D() + w.Context()))
}

func (ev *evaluation) touch(s fact.Subject, late bool) *reason {
	if ev.dirty[s] == nil {
		ev.dirty[s] = &reason{}
	}
	ev.dirty[s].late = ev.dirty[s].late || late
	return ev.dirty[s]
}

// findDirty marks every subject of the account that has changed since the tasks' oldest fact, and their users.
func (ev *evaluation) findDirty() {
	var since time.Time
	for _, m := range ev.marks {
		ev.touch(m.Subject, true).denied = true
		if m.Fact != nil {
			since = earlier(since, m.Fact.Time)
		}
		for _, user := range ev.source.Ledger(m.Subject).UsedBy {
			ev.touch(user, true)
		}
	}
	if since.IsZero() {
		return
	}
	read := func(ctx context.Context) ([]*fact.Fact, error) {
		return ev.Store.Changes(ctx, ev.account, since.Add(-2*time.Hour))
	}
	for _, f := range store.Try(ev.source, read) {
		ev.touch(f.Subject(), true)
	}
}

type noting struct {
	fact.Source
	reads map[fact.Subject]bool
}

func (n noting) History(s fact.Subject) []*fact.Fact { n.reads[s] = true; return n.Source.History(s) }
