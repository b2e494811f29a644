package simulate

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/dispatch"
	"holdfast/internal/pipeline/evaluate"
	"holdfast/internal/pipeline/restore"
	"holdfast/internal/pipeline/snapshot"
	"holdfast/internal/store"
)

// The real handlers, wired to the world as their main functions wire them to AWS.

func (w *world) tick() {
	d := &dispatch.Dispatcher{
		Store:  w.store,
		Meter:  w.meter,
		Queues: map[store.TaskKind]dispatch.Queue{store.Evaluate: queue{w, w.evaluate}},
	}
	if w.settings.Restore.Mode != settings.RestoreOff {
		d.Queues[store.Restore] = queue{w, w.restore}
	}
	if w.hasSlack() {
		d.Queues[store.Digest] = queue{w, w.post}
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
	w.must(json.Unmarshal([]byte(body), &job))
	isLostCause := len(w.problems) > 20 // work that always fails would be tried at every tick for weeks
	if !job.Stale(w.now) && !isLostCause {
		w.invoke(name, func(ctx context.Context) { w.expect(handle(ctx, w.now, job)) })
	}
}

func (w *world) evaluate(body string) {
	e := &evaluate.Evaluator{
		Store:     w.store,
		Publisher: publisher{w},
		Stacks:    stacks{w},
		Settings:  w.settings,
		Meter:     w.meter,
	}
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
		hurry := func() bool { return w.chance(w.faults) }
		err := w.snapshotter().Handle(ctx, request, func() time.Time { return w.now }, hurry)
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
		p.subscribeSlack(f)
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

// deadLetters takes the relay's copy of what it could not forward. No other function may give up on anything.
type deadLetters struct{ *world }

func (d deadLetters) Reject(ctx context.Context, _, reason string) error {
	if name := processOf(ctx).name; name != "relay" {
		d.fail("%s made a dead letter: %s", name, reason)
	}
	return d.call(ctx, "queue", reason, func() error { return nil })
}
