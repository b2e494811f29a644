package simulate

import (
	"flag"
	"testing"
	"time"

	"holdfast/test/emulator"
)

// The tests here play the loads that a large organization has, and count what they cost.

var (
	logFile  = flag.String("log", "", "replay this log in TestReplay")
	logsTail = flag.Duration("tail", time.Hour, "count the cost of this much of the log's end")
	requests = flag.Int("deadline", 0, "end each job after this many requests")
)

// busy is a quiet story whose ingest function takes denials as the deployed one does: 50 at once, within 5 seconds.
func busy(t *testing.T) *story {
	t.Helper()
	s := quiet(t)
	s.w.batch, s.w.window = 50, 5*time.Second
	return s
}

// TestReplay gives the cost of any log:
//
//	go test ./test/simulate -run Replay -v -log FILE -tail 1h -deadline 700
func TestReplay(t *testing.T) {
	if *logFile == "" {
		t.Skip("no -log was given")
	}
	events, err := emulator.ReadEvents(*logFile)
	if err != nil {
		t.Fatal(err)
	}
	s := busy(t)
	w, k := s.w, s.cluster()
	w.deadline = *requests
	end := events[len(events)-1].Time
	var before usage
	counting := false
	for _, e := range events {
		w.runUntil(e.Time)
		if !counting && e.Time.After(end.Add(-*logsTail)) {
			before, counting = w.used, true
		}
		if e.Line != "" {
			k.deliver(e.Line)
		} else {
			w.publishEvent(string(encode(e.Envelope)))
		}
	}
	w.runUntil(end.Add(5 * time.Minute))
	cost := w.used.since(before)
	t.Logf("%v, $%.5f", cost, cost.tableDollars())
	for _, a := range w.alerts[max(0, len(w.alerts)-3):] {
		t.Logf("%s after the last event: %s", a.sent.Sub(end), a.Summary)
	}
}
