package simulate

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/dispatch"
	"holdfast/internal/pipeline/ingest"
	"holdfast/internal/pipeline/jobs"
	"holdfast/internal/pipeline/relay"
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
	// noiseLength multiplies the length of the random stories.
	noiseLength int

	mu     sync.Mutex
	memory memory.Table
	store  *store.Store
	meter  *telemetry.Meter
	relay  *relay.Relay
	zipper *gzip.Writer
	inbox  []ingest.Message
	window time.Duration // how long ingest waits to fill a batch
	batch  int           // the most messages in one
	// ingesters are the instances of that function, which remember the denials that they have stored.
	ingesters [2]*ingest.Ingester
	// dispatcher is that function's instance, which remembers the summary that it has scheduled.
	dispatcher *dispatch.Dispatcher
	phase      time.Duration // of the ticks
	nextTick   time.Time
	lastTick   time.Time
	running    int
	retrying   int // messages that ingest has failed on
	// deadline is how many calls a job may make, and zero for any number. Jobs wait for the account's last to end.
	deadline   int
	busyUntil  map[string]time.Time
	waiting    int
	unreadable string // a partition
	paused     bool   // the restore switch
	noStacks   bool   // CloudFormation cannot be reached

	slack slackChannel
	bulletins

	// What the checks go by.
	emitted    map[string]*fact.Fact
	stored     map[string]*fact.Fact
	facts      *fact.Set
	findingIDs map[string]bool
	// closedForGood labels the findings that are no longer compared with scan.
	closedForGood map[string]bool
	alerts        []alert
	alarms        []string
	dismissed     map[string][]string // the losses that each finding had when it was dismissed
	used          usage
	injected      map[string]int
	problems      []string
}

type alert struct {
	finding.Finding
	sent time.Time
}

func newWorld(seed uint64, sky weather) *world {
	w := &world{
		clock:         clock{now: epoch},
		weather:       sky,
		rand:          rand.New(rand.NewPCG(seed, 1)),
		settings:      new(settings.Default()),
		accounts:      map[string]*account{},
		emitted:       map[string]*fact.Fact{},
		stored:        map[string]*fact.Fact{},
		facts:         fact.NewSet(),
		findingIDs:    map[string]bool{},
		closedForGood: map[string]bool{},
		injected:      map[string]int{},
		noiseLength:   1,
		batch:         10,
		busyUntil:     map[string]time.Time{},
		dismissed:     map[string][]string{},
		meter:         quietMeter(),
		bulletins:     newBulletins(),
	}
	w.settings.Watch = []string{"role/*-watched", "user/*-watched-user"}
	w.store, w.phase = store.New(table{w}, w.settings), w.upTo(store.Tick)
	w.relay = &relay.Relay{
		Bus:         bus{w},
		DeadLetters: deadLetters{w},
		Region:      region,
		Meter:       quietMeter(),
		Sleep:       func(time.Duration) {},
	}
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
	isInjected := err != nil && (strings.Contains(err.Error(), errInjected.Error()) || errors.Is(err, jobs.ErrCrashed))
	if err != nil && !isInjected {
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
	w.inbox = append(w.inbox, m)
	if len(w.inbox) == 1 {
		w.after(w.window, w.ingest)
	}
}

// ingest hands over the waiting messages in batches. What fails comes again after the visibility timeout.
func (w *world) ingest() {
	waiting := w.inbox
	w.inbox = nil
	for batch := range slices.Chunk(waiting, w.batch) {
		in := w.ingester()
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

// ingester picks an instance of the function. In bad weather it is often cold.
func (w *world) ingester() *ingest.Ingester {
	i := w.rand.IntN(len(w.ingesters))
	if w.ingesters[i] == nil || w.chance(w.faults) {
		w.ingesters[i] = &ingest.Ingester{Store: w.store, DeadLetters: deadLetters{w}, Settings: w.settings, Meter: w.meter}
	}
	return w.ingesters[i]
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
	if due := w.firstDue(); !due.IsZero() {
		w.wakeBy(due)
	}
}

// wakeBy schedules the first tick at or after a time, unless an earlier one is to come.
func (w *world) wakeBy(due time.Time) {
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
