package notify_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"testing"
	"time"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/notify"
	"holdfast/internal/pipeline/telemetry"
	"holdfast/internal/store"
	"holdfast/internal/store/memory"
)

// world is a notifier on a table in memory. It is also the notifier's destination and its dead-letter queue.
type world struct {
	t        *testing.T
	now      time.Time
	table    *memory.Table
	store    *store.Store
	notifier *notify.Notifier

	// shown has a line for all that was shown: "#channel id status", with "digest" or "edit" after it.
	shown []string
	// failing holds the error that each secret's address answers with. With answerLost, the message arrives anyway.
	failing    map[string]error
	answerLost bool
	calls      int
	letters    []string
}

// newWorld routes the findings of the owner "payments" to #payments, by a secret of that name, and the rest to #all.
func newWorld(t *testing.T) *world {
	s := settings.Default()
	s.Slack.Secret, s.Slack.Channel = "main", "#all"
	s.Slack.Routes = []settings.Route{{Owners: []string{"payments"}, Secret: "payments", Channel: "#payments"}}
	w := &world{t: t, now: time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC), table: &memory.Table{}}
	w.failing = map[string]error{}
	w.store = store.New(w.table, &s)
	w.notifier = &notify.Notifier{
		Store: w.store.Slack(), Destination: w, Routing: &s.Slack, DeadLetters: w,
		Meter: telemetry.New(io.Discard, "test"),
	}
	return w
}

func (w *world) show(to settings.Address, lines ...string) error {
	w.calls++
	err := w.failing[to.Secret]
	if err != nil && !w.answerLost {
		return err
	}
	for _, line := range lines {
		w.shown = append(w.shown, to.Channel+" "+line)
	}
	return err
}

func (w *world) Show(
	_ context.Context, to settings.Address, earlier notify.Receipt, alert *finding.Finding,
) (notify.Receipt, error) {
	line := fmt.Sprint(alert.ID, " ", alert.Status)
	if earlier.Message != "" {
		line += " edit"
	}
	return notify.Receipt{Place: to.Channel, Message: alert.ID}, w.show(to, line)
}

func (w *world) ShowDigest(_ context.Context, to settings.Address, digest notify.Digest) error {
	var lines []string
	for _, held := range digest.Findings {
		lines = append(lines, fmt.Sprint(held.ID, " ", held.State, " digest"))
	}
	return w.show(to, lines...)
}

func (w *world) Reject(_ context.Context, body, _ string) error {
	w.letters = append(w.letters, body)
	return nil
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) handle(body string) {
	w.t.Helper()
	w.check(w.notifier.Handle(w.t.Context(), w.now, body))
}

func (w *world) send(alerts ...finding.Finding) {
	w.t.Helper()
	for _, alert := range alerts {
		body, err := json.Marshal(alert)
		w.check(err)
		w.handle(string(body))
	}
}

func (w *world) due() []store.Task {
	w.t.Helper()
	tasks, err := w.store.Due(w.t.Context(), w.now, 100)
	w.check(err)
	return tasks
}

// wait lets time pass, and at each tick hands over the tasks that are due.
func (w *world) wait(d time.Duration) {
	w.t.Helper()
	for range d / store.Tick {
		w.now = w.now.Add(store.Tick)
		if tasks := w.due(); len(tasks) > 0 {
			body, err := json.Marshal(store.Job{Account: store.SlackLane, Queued: w.now, Tasks: tasks})
			w.check(err)
			w.handle(string(body))
		}
	}
}

func (w *world) redrive() {
	w.t.Helper()
	letters := w.letters
	w.letters = nil
	for _, body := range letters {
		w.handle(body)
	}
}

// expect checks what has been shown since it was last called.
func (w *world) expect(want ...string) {
	w.t.Helper()
	if !slices.Equal(w.shown, want) {
		w.t.Errorf("shown %q, want %q", w.shown, want)
	}
	w.shown = nil
}

// expectLeft checks how many dead letters there are, and that no task is still due.
func (w *world) expectLeft(letters int) {
	w.t.Helper()
	if tasks := w.due(); len(w.letters) != letters || len(tasks) > 0 {
		w.t.Errorf("%d dead letters, want %d; and the tasks %v", len(w.letters), letters, tasks)
	}
}

func alert(id string, revision int, status finding.Status) finding.Finding {
	return finding.Finding{ID: id, Revision: revision, Status: status, Kind: finding.Flap, Severity: finding.High}
}

func low(f finding.Finding) finding.Finding {
	f.Severity = finding.Low
	return f
}

func ofPayments(f finding.Finding) finding.Finding {
	f.Owner = "payments"
	return f
}
