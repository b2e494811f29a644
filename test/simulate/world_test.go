package simulate

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/dispatch"
	"holdfast/internal/pipeline/evaluate"
	"holdfast/internal/pipeline/ingest"
	"holdfast/internal/pipeline/relay"
	"holdfast/internal/pipeline/restore"
	"holdfast/internal/pipeline/snapshot"
	"holdfast/internal/pipeline/telemetry"
	"holdfast/internal/store"
	"holdfast/internal/store/memory"
)

// world is an organization, and one installation of Holdfast that audits it.
type world struct {
	clock
	weather
	rand     *rand.Rand
	settings *settings.Settings
	accounts map[string]*account
	stories  []*story
	serial   int

	mu       sync.Mutex
	memory   memory.Table
	store    *store.Store
	meter    *telemetry.Meter
	relay    *relay.Relay
	zipper   *gzip.Writer
	inbox    []ingest.Message
	window   time.Duration // how long ingest waits to fill a batch
	phase    time.Duration // of the ticks
	nextTick time.Time
	lastTick time.Time
	running  int
	retrying int  // messages that ingest has failed on
	paused   bool // the restore switch
	noStacks bool // CloudFormation cannot be reached

	// What the checks go by.
	emitted    map[string]*fact.Fact
	stored     map[string]*fact.Fact
	facts      *fact.Set
	findingIDs map[string]bool
	alerts     []alert
	used       usage
	injected   map[string]int
	problems   []string
}

type alert struct {
	finding.Finding
	sent time.Time
}

func newWorld(seed uint64, sky weather) *world {
	w := &world{
		clock: clock{now: epoch}, weather: sky, rand: rand.New(rand.NewPCG(seed, 1)), settings: new(settings.Default()),
		accounts: map[string]*account{}, emitted: map[string]*fact.Fact{}, stored: map[string]*fact.Fact{}, facts: fact.NewSet(),
		findingIDs: map[string]bool{}, injected: map[string]int{}, meter: quietMeter(),
	}
	w.settings.Watch = []string{"role/*-watched"}
	w.store, w.phase = store.New(table{w}, w.settings), w.upTo(store.Tick)
	w.relay = &relay.Relay{Bus: bus{w}, DeadLetters: deadLetters{w}, Region: region, Meter: quietMeter(), Sleep: func(time.Duration) {}}
	return w
}

func quietMeter() *telemetry.Meter {
	m := telemetry.New(nil, "simulation")
	m.Logger = slog.New(slog.DiscardHandler)
	return m
}

func (w *world) fail(format string, args ...any) {
	w.problems = append(w.problems, finding.Stamp(w.now)+": "+fmt.Sprintf(format, args...))
}

func (w *world) must(err error) {
	if err != nil {
		w.fail("%v", err)
	}
}

// expect lets an injected fault pass, and nothing else.
func (w *world) expect(err error) {
	if err != nil && !strings.Contains(err.Error(), errInjected.Error()) {
		w.fail("a handler failed by itself: %v", err)
	}
}

func (w *world) id(prefix string) string {
	w.serial++
	return fmt.Sprintf("%s%08x%d", prefix, w.rand.Uint32(), w.serial) // so that ids say nothing of order
}

// publishEvent puts an event on the audit bus.
func (w *world) publishEvent(body string) {
	m := ingest.Message{ID: w.id("message-"), Body: body}
	w.used.messages++
	w.carry(true, func() { w.enqueue(m) })
}

func (w *world) enqueue(m ingest.Message) {
	if w.inbox = append(w.inbox, m); len(w.inbox) == 1 {
		w.after(w.window, w.ingest)
	}
}

// ingest hands over the waiting messages in batches. What fails comes again after the visibility timeout.
func (w *world) ingest() {
	in := &ingest.Ingester{Store: w.store, DeadLetters: deadLetters{w}, Settings: w.settings, Meter: w.meter}
	waiting := w.inbox
	w.inbox = nil
	for batch := range slices.Chunk(waiting, 10) {
		var failed []string
		lived := w.invoke("ingest", func(ctx context.Context) { failed = in.Handle(ctx, w.now, batch) })
		for _, m := range batch {
			if !lived || slices.Contains(failed, m.ID) {
				w.retrying++
				w.after(3*time.Minute, func() { w.retrying--; w.enqueue(m) })
			}
		}
	}
}

// tasks returns every task that is stored, due or not, the earliest first.
func (w *world) tasks() []store.Task {
	tasks, err := store.New(&w.memory, w.settings).Due(context.Background(), w.now.AddDate(100, 0, 0), 0)
	w.must(err)
	return tasks
}

// firstDue is the time of the earliest task, or zero. It reads the first task of each lane.
func (w *world) firstDue() time.Time {
	var first time.Time
	for _, partition := range store.DuePartitions() {
		for from := ""; ; {
			page, _, _ := w.memory.Query(context.Background(), store.Query{PK: partition, From: from, Limit: 1})
			if len(page) == 0 {
				break
			}
			var task struct {
				SK  string
				Due time.Time
			}
			w.must(json.Unmarshal(page[0], &task))
			if first.IsZero() || task.Due.Before(first) {
				first = task.Due
			}
			lane, _, _ := strings.Cut(task.SK, "#")
			from = lane + "$" // the character after the separator
		}
	}
	return first
}

// wake schedules the first tick that will find something due. The idle ones before it are skipped.
func (w *world) wake() {
	due := w.firstDue()
	if due.IsZero() {
		return
	}
	due = finding.Later(finding.Later(due, w.now), w.lastTick.Add(1))
	tick := due.Add(store.Tick - 1 - w.phase).Truncate(store.Tick).Add(w.phase)
	if !w.nextTick.IsZero() && !tick.Before(w.nextTick) {
		return
	}
	w.nextTick = tick
	w.at(tick, func() {
		if tick.Equal(w.nextTick) {
			w.nextTick, w.lastTick = time.Time{}, tick
			w.tick()
		}
	})
}

func (w *world) tick() {
	d := &dispatch.Dispatcher{Store: w.store, Meter: w.meter, Queues: map[store.TaskKind]dispatch.Queue{store.Evaluate: queue{w, w.evaluate}}}
	if w.settings.Restore.Mode != settings.RestoreOff {
		d.Queues[store.Restore] = queue{w, w.restore}
	}
	w.invoke("dispatch", func(ctx context.Context) { w.expect(d.Tick(ctx, w.now)) })
}

// queue delivers to a function. Unlike a FIFO queue, it lets two of one account's messages overlap, as they do when a
// worker outlives its visibility timeout.
type queue struct {
	*world
	deliver func(body string)
}

func (q queue) Send(ctx context.Context, group, body string) error {
	return q.call(ctx, "queue", group, func() error {
		q.used.messages++
		if q.calm() {
			q.after(q.upTo(min(q.delay, time.Second)), func() { q.deliver(body) })
		} else {
			q.carry(false, func() { q.deliver(body) })
		}
		return nil
	})
}

// serve treats a job as function.ServeJobs does: a stale one is dropped, and a failed one is not delivered again.
func (w *world) serve(name, body string, handle func(context.Context, time.Time, store.Job) error) {
	var job store.Job
	if w.must(json.Unmarshal([]byte(body), &job)); !job.Stale(w.now) {
		w.invoke(name, func(ctx context.Context) { w.expect(handle(ctx, w.now, job)) })
	}
}

func (w *world) evaluate(body string) {
	e := &evaluate.Evaluator{Store: w.store, Publisher: publisher{w}, Stacks: stacks{w}, Settings: w.settings, Meter: w.meter}
	w.serve("evaluate", body, e.Handle)
}

func (w *world) restore(body string) {
	r := &restore.Restorer{
		Store: w.store, Switch: pauseSwitch{w}, Settings: w.settings, Meter: w.meter, Sleep: func(time.Duration) {},
		IAM: func(id string) restore.IAM { return w.accounts[id] },
	}
	w.serve("restore", body, func(ctx context.Context, now time.Time, job store.Job) error {
		for _, m := range job.Tasks {
			w.expect(r.Handle(ctx, now, m))
		}
		return nil
	})
}

func (w *world) snapshotter() *snapshot.Snapshotter {
	return &snapshot.Snapshotter{
		Store: w.store, Queue: queue{w, w.takeSnapshot}, Settings: w.settings, Meter: w.meter,
		IAM:      func(id string) snapshot.IAM { return w.accounts[id] },
		Accounts: func(context.Context) ([]string, error) { return slices.Sorted(maps.Keys(w.accounts)), nil },
	}
}

func (w *world) planSnapshots() {
	w.invoke("plan", func(ctx context.Context) { w.expect(w.snapshotter().Plan(ctx, w.now)) })
}

func (w *world) takeSnapshot(body string) {
	var request snapshot.Request
	w.must(json.Unmarshal([]byte(body), &request))
	a := w.accounts[request.Account]
	if a.snapshotting { // snapshots rely on their queue to keep them apart
		w.after(time.Minute, func() { w.takeSnapshot(body) })
		return
	}
	a.snapshotting = true
	w.invoke("snapshot", func(ctx context.Context) {
		err := w.snapshotter().Take(ctx, a.id, func() time.Time { return w.now }, func() bool { return w.chance(w.faults) })
		w.expect(err)
		progress, _ := store.New(&w.memory, w.settings).Progress(ctx, a.id)
		a.unfinished = err != nil || progress.Partial != nil
	})
	a.snapshotting = false
}

type publisher struct{ *world }

func (p publisher) Publish(ctx context.Context, f *finding.Finding) error {
	return p.call(ctx, "publish", f.ID, func() error {
		p.used.alerts++
		p.alerts = append(p.alerts, alert{*f, p.now})
		return nil
	})
}

type stacks struct{ *world }

func (s stacks) StackOf(ctx context.Context, account, name string) (stack string, err error) {
	if s.noStacks {
		return "", errInjected
	}
	err = s.call(ctx, "lookup", name, func() error {
		if r := s.accounts[account].roles[name]; r != nil {
			stack = r.stack
		}
		return nil
	})
	return stack, err
}

type pauseSwitch struct{ *world }

func (s pauseSwitch) Paused(ctx context.Context) (bool, error) {
	return s.paused, s.call(ctx, "switch", "", func() error { return nil })
}

// deadLetters takes the relay's copy of what it could not forward. Ingest must reject nothing that the model sends.
type deadLetters struct{ *world }

func (d deadLetters) Reject(ctx context.Context, _, reason string) error {
	if processOf(ctx).name == "ingest" {
		d.fail("ingest rejected an event: %s", reason)
	}
	return d.call(ctx, "queue", reason, func() error { return nil })
}
