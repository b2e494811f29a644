package dispatch

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/telemetry"
	"holdfast/internal/store"
	"holdfast/internal/store/memory"
)

var now = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)

// queue counts the marks that it is sent for each account, and refuses one account's.
type queue struct {
	marks   map[string]int
	largest int
	refuse  string
}

func (q *queue) Send(_ context.Context, group, body string) error {
	if group == q.refuse {
		return errors.New("throttled")
	}
	var job store.Job
	err := json.Unmarshal([]byte(body), &job)
	q.marks[job.Account], q.largest = q.marks[job.Account]+len(job.Tasks), max(q.largest, len(body))
	return err
}

func tick(t *testing.T, refuse string, marks ...store.Task) (*queue, error) {
	t.Helper()
	s, q := store.New(&memory.Table{}, new(settings.Default())), &queue{marks: map[string]int{}, refuse: refuse}
	for _, m := range marks {
		if err := s.Schedule(t.Context(), m); err != nil {
			t.Fatal(err)
		}
	}
	d := Dispatcher{Store: s, Queues: map[store.TaskKind]Queue{store.Evaluate: q}, Meter: telemetry.New(io.Discard, "test")}
	return q, d.Tick(t.Context(), now)
}

func TestABacklogIsSplitIntoMessagesThatFit(t *testing.T) {
	var marks []store.Task
	for i := range 1200 {
		subject := fact.HolderSubject("a", fact.NewHolder(fact.Role, strings.Repeat("r", 600)))
		marks = append(marks, store.Task{Kind: store.Evaluate, Due: now.Add(-time.Duration(i) * time.Second), Account: "a", Subject: subject})
	}
	if q, err := tick(t, "", marks...); err != nil || q.marks["a"] != 1200 || q.largest > 256<<10 {
		t.Errorf("sent %d marks in messages of up to %d bytes: %v", q.marks["a"], q.largest, err)
	}
}

func TestOneAccountsFailureDoesNotStopTheOthers(t *testing.T) {
	q, err := tick(t, "a",
		store.Task{Kind: store.Evaluate, Due: now, Account: "a"},
		store.Task{Kind: store.Restore, Due: now, Account: "b"}, // it has no queue, so the evaluator clears it
		store.Task{Kind: store.Evaluate, Due: now.Add(time.Microsecond), Account: "c"})
	if err == nil || q.marks["b"] != 1 || q.marks["c"] != 0 {
		t.Errorf("sent %v: %v", q.marks, err)
	}
}
