package simulate

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"time"

	"holdfast/internal/core/finding"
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

var (
	errInjected   = errors.New("injected fault")
	errUnreadable = fmt.Errorf("%w: the partition cannot be read", errInjected)
)

// process is one invocation of a function. Once it has crashed, nothing that it does has any effect.
type process struct {
	ctx     context.Context
	name    string
	started time.Time
	salt    uint64
	crashed bool
	// spoiled means that one of its calls met a fault, or ran out of time.
	spoiled bool
	// calls counts its calls. With a deadline, each takes an equal part of the timeout, and expire ends its context.
	calls, deadline int
	expire          context.CancelFunc
}

// jobTimeout is how long the functions that take jobs may run.
const jobTimeout = 2 * time.Minute

// clock is the time as the process sees it.
func (p *process) clock() time.Time {
	if p.deadline == 0 {
		return p.started
	}
	return p.started.Add(jobTimeout * time.Duration(p.calls) / time.Duration(p.deadline))
}

// count spends the time of one call. The context ends five seconds before the process does, as in package function.
func (p *process) count() {
	p.calls++
	left := jobTimeout - p.clock().Sub(p.started)
	if left <= 5*time.Second {
		p.expire()
	}
	p.crashed = p.crashed || left < 0
}

// timeIn is the time for whoever has a context.
func (w *world) timeIn(ctx context.Context) time.Time {
	if p := processOf(ctx); p != nil {
		return finding.Later(w.now, p.clock())
	}
	return w.now
}

type processKey struct{}

// invoke runs a function, and reports whether it lived to return.
func (w *world) invoke(name string, handle func(context.Context)) bool {
	return w.run(w.start(name, 0), handle)
}

// start makes a process that may make some number of calls, or with zero any number.
func (w *world) start(name string, deadline int) *process {
	p := &process{name: name, started: w.now, salt: w.rand.Uint64(), deadline: deadline}
	p.ctx, p.expire = context.WithCancel(context.WithValue(context.Background(), processKey{}, p))
	return p
}

func (w *world) run(p *process, handle func(context.Context)) bool {
	defer p.expire()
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
	} else {
		p.count()
		if p.crashed || ctx.Err() != nil {
			p.spoiled = true
			return errInjected
		}
	}
	if dice.Float64() >= w.faults {
		return do()
	}
	f := []fault{refused, unconfirmed, crashBefore, crashAfter, stalled, stalled}[dice.IntN(6)]
	if f == stalled && (concurrent || w.running > 2) {
		return do()
	}
	w.injected[service+" "+string(f)]++
	p.spoiled = true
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
