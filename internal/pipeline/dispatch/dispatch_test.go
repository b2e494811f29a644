package dispatch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/telemetry"
	"holdfast/internal/store"
	"holdfast/internal/store/memory"
)

var now = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)

// queue counts the tasks that it is sent for each account, and refuses one account's.
type queue struct {
	tasks   map[string]int
	order   []string
	largest int
	refuse  string
	overdue float64 // in seconds, as the tick reported it
}

func (q *queue) Send(_ context.Context, group, body string) error {
	if group == q.refuse {
		return errors.New("throttled")
	}
	var job store.Job
	err := json.Unmarshal([]byte(body), &job)
	q.tasks[job.Account] += len(job.Tasks)
	q.order = slices.Compact(append(q.order, job.Account))
	q.largest = max(q.largest, len(body))
	return err
}

func tick(t *testing.T, refuse string, tasks ...store.Task) (*queue, error) {
	t.Helper()
	s, q := store.New(&memory.Table{}, new(settings.Default())), &queue{tasks: map[string]int{}, refuse: refuse}
	for _, task := range tasks {
		if err := s.Schedule(t.Context(), task); err != nil {
			t.Fatal(err)
		}
	}
	d := Dispatcher{
		Store:  s,
		Queues: map[store.TaskKind]Queue{store.Evaluate: q},
		Meter:  telemetry.New(io.Discard, "test"),
	}
	err := d.Tick(t.Context(), now)
	q.overdue = d.Meter.Flush(now)[telemetry.DueAge]
	return q, err
}

// backlog is some tasks of one account, a second apart, of which the last is due now.
func backlog(account string, count int, background bool) []store.Task {
	tasks := make([]store.Task, count)
	for i := range tasks {
		due := now.Add(time.Duration(i+1-count) * time.Second)
		tasks[i] = store.Task{Kind: store.Evaluate, Due: due, Account: account, Background: background}
	}
	return tasks
}

func TestABacklogIsSplitIntoMessagesThatFit(t *testing.T) {
	tasks := backlog("a", 1200, false)
	for i := range tasks {
		tasks[i].Subject = fact.HolderSubject("a", fact.NewHolder(fact.Role, strings.Repeat("r", 600)))
	}
	if q, err := tick(t, "", tasks...); err != nil || q.tasks["a"] != 1200 || q.largest > 256<<10 {
		t.Errorf("sent %d tasks in messages of up to %d bytes: %v", q.tasks["a"], q.largest, err)
	}
}

func TestOneAccountsFailureDoesNotStopTheOthers(t *testing.T) {
	q, err := tick(t, "a",
		store.Task{Kind: store.Evaluate, Due: now, Account: "a"},
		store.Task{Kind: store.Restore, Due: now, Account: "b"}, // it has no queue, so the evaluator clears it
		store.Task{Kind: store.Evaluate, Due: now.Add(time.Microsecond), Account: "c"})
	if err == nil || q.tasks["b"] != 1 || q.tasks["c"] != 0 {
		t.Errorf("sent %v: %v", q.tasks, err)
	}
}

func TestAFloodLeavesRoomForEveryOtherAccount(t *testing.T) {
	tasks := slices.Concat(backlog("flood", 11_000, false), backlog("import", 1500, true))
	want := map[string]int{"flood": liveBudget.perLane, "import": backgroundBudget.perLane}
	for i := range 6 { // enough that some share the flood's partition, on both sides of it
		for _, account := range []string{fmt.Sprint("a", i), fmt.Sprint("z", i)} {
			tasks, want[account] = append(tasks, backlog(account, 1, false)...), 1
		}
	}
	q, err := tick(t, "", tasks...)
	if diff := cmp.Diff(want, q.tasks); err != nil || diff != "" {
		t.Errorf("tasks sent (-want +got): %v\n%s", err, diff)
	}
	if last := q.order[len(q.order)-2:]; !slices.Equal(last, []string{"flood", "import"}) {
		t.Errorf("the order was %v, want the quiet accounts first and the background last", q.order)
	}
}

func TestWhatAShortLaneDoesNotNeedGoesToTheLongOnes(t *testing.T) {
	q, err := tick(t, "", slices.Concat(backlog("a", 1500, true), backlog("b", 100, true), backlog("c", 1500, true))...)
	if diff := cmp.Diff(map[string]int{"a": 950, "b": 100, "c": 950}, q.tasks); err != nil || diff != "" {
		t.Errorf("tasks sent (-want +got): %v\n%s", err, diff)
	}
}

func TestBackgroundWorkIsOverdueOnlyAfterHours(t *testing.T) {
	for age, want := range map[time.Duration]float64{time.Hour: 0, backgroundPatience + time.Minute: 60} {
		q, err := tick(t, "", store.Task{Kind: store.Evaluate, Due: now.Add(-age), Account: "a", Background: true})
		if err != nil || q.overdue != want {
			t.Errorf("after %s it is %v s overdue, want %v: %v", age, q.overdue, want, err)
		}
	}
}
