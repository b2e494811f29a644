package simulate

import (
	"context"
	"errors"
	"hash/fnv"
	"math/rand/v2"
	"time"
)

// weather is how badly a world treats the pipeline. In the zero value nothing goes wrong and nothing takes time.
type weather struct {
	faults  float64       // the share of calls that go wrong
	repeats float64       // the share of messages that come twice
	delay   time.Duration // the most that a message ordinarily takes
	lates   float64       // the share of events that take up to late instead
	late    time.Duration
	held    time.Duration // added to every delay
}

func (w weather) calm() bool { return w.faults == 0 && w.lates == 0 }

// fault is one way for a call to go wrong.
type fault string

const (
	refused     fault = "failed"
	unconfirmed fault = "succeeded and reported an error"
	crashBefore fault = "crashed before"
	crashAfter  fault = "crashed after"
	stalled     fault = "stalled while others ran"
)

var errInjected = errors.New("injected fault")

// process is one invocation of a function. Once it has crashed, nothing that it does has any effect.
type process struct {
	ctx     context.Context
	name    string
	started time.Time
	salt    uint64
	crashed bool
}

type processKey struct{}

// invoke runs a function, and reports whether it lived to return.
func (w *world) invoke(name string, handle func(context.Context)) bool {
	p := &process{name: name, started: w.now, salt: w.rand.Uint64()}
	p.ctx = context.WithValue(context.Background(), processKey{}, p)
	w.running++
	w.used.invocations++
	handle(p.ctx)
	w.running--
	w.wake()
	return !p.crashed
}

func processOf(ctx context.Context) *process {
	p, _ := ctx.Value(processKey{}).(*process)
	return p
}

// call makes one call to a service, or spoils it. Calls from outside any function are the test's own, and always work.
func (w *world) call(ctx context.Context, service, key string, do func() error) error {
	p := processOf(ctx)
	if p == nil {
		return do()
	}
	// A snapshot writes from several goroutines. Their faults are drawn from their keys, so that the scheduler cannot
	// change a seed's outcome, and a crash in one lets the others finish.
	dice, concurrent := w.rand, p.name == "snapshot" && ctx != p.ctx
	if concurrent {
		w.mu.Lock()
		defer w.mu.Unlock()
		sum := fnv.New64a()
		_, _ = sum.Write([]byte(key))
		dice = rand.New(rand.NewPCG(p.salt, sum.Sum64()))
	} else if p.crashed {
		return errInjected
	}
	if dice.Float64() >= w.faults {
		return do()
	}
	f := []fault{refused, unconfirmed, crashBefore, crashAfter, stalled, stalled}[dice.IntN(6)]
	if f == stalled && (concurrent || w.running > 2) {
		return do()
	}
	w.injected[service+" "+string(f)]++
	switch f {
	case stalled:
		w.wake()
		w.runUntil(w.now.Add(min(w.upTo(2*time.Minute), p.started.Add(2*time.Minute).Sub(w.now))))
		return do()
	case unconfirmed, crashAfter:
		_ = do()
	case refused, crashBefore:
	}
	p.crashed = p.crashed || f == crashBefore || f == crashAfter
	return errInjected
}

// upTo draws a length of time, in whole milliseconds.
func (w *world) upTo(d time.Duration) time.Duration {
	return time.Duration(w.rand.Int64N(d.Milliseconds()+1)) * time.Millisecond
}

func (w *world) chance(p float64) bool { return w.rand.Float64() < p }

// carry delivers a message after a delay, and perhaps twice. Delays differ, so messages overtake each other.
// It returns how many copies will come.
func (w *world) carry(mayBeLate bool, deliver func()) int {
	for copies := 1; ; copies++ {
		delay := w.upTo(w.delay)
		if mayBeLate && w.chance(w.lates) {
			delay = w.upTo(w.late)
			w.injected["message late"]++
		}
		w.after(w.held+delay, deliver)
		if copies == 3 || !w.chance(w.repeats) {
			return copies
		}
		w.injected["message repeated"]++
	}
}
