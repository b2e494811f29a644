package simulate

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/dispatch"
	"holdfast/internal/pipeline/evaluate"
	"holdfast/internal/pipeline/jobs"
	"holdfast/internal/pipeline/restore"
	"holdfast/internal/pipeline/snapshot"
	"holdfast/internal/pipeline/summary"
	"holdfast/internal/store"
)

// The real handlers, wired to the world as their main functions wire them to AWS.

func (w *world) tick() {
	if w.dispatcher == nil || w.chance(w.faults) {
		w.dispatcher = &dispatch.Dispatcher{Store: w.store, Meter: w.meter, Alarms: publisher{w}}
	}
	d := w.dispatcher
	if w.isScheduled {
		d.Summary = w.settings.Summary
	}
	d.Queues = map[store.TaskKind]dispatch.Queue{store.Evaluate: queue{w, settings.EvaluateQueue, w.evaluate}}
	if w.settings.Restore.Mode != settings.RestoreOff {
		d.Queues[store.Restore] = queue{w, settings.RestoreQueue, w.restore}
	}
	if w.hasSlack() {
		d.Queues[store.Digest] = queue{w, settings.SlackOutlet.Queue(), w.post}
	}
	var err error
	w.invoke("dispatch", func(ctx context.Context) { err = d.Tick(ctx, w.now) })
	w.expect(err)
	if err != nil { // it may have failed to schedule the summary, and idle ticks are skipped
		w.wakeBy(w.now)
	}
}

// queue delivers to a function. In bad weather it lets two of one account's messages overlap, as they do when a worker
// outlives its visibility timeout.
type queue struct {
	*world
	name    string
	deliver func(body string)
}

func (q queue) Send(ctx context.Context, group, body string) error {
	q.authorize(ctx, onQueue(q.name))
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

// serve runs a job as function.ServeJobs does. If the function does not return, the queue delivers the job again.
func (w *world) serve(name, body string, handle jobs.Handler) {
	var d jobs.Delivery
	w.must(json.Unmarshal([]byte(body), &d.Job))
	var deliver func()
	deliver = func() {
		group := name + d.Account
		if wait := w.busyUntil[group].Sub(w.now); wait > 0 {
			w.waiting++
			w.after(wait, func() { w.waiting--; deliver() })
			return
		}
		p := w.start(name, w.deadline)
		lived := w.run(p, func(ctx context.Context) { w.expect(jobs.Run(ctx, w.now, w.store, d, handle)) })
		if w.calm() {
			w.busyUntil[group] = p.clock()
		}
		if !lived {
			d.Repeated = true
			w.after(jobTimeout, deliver)
		}
	}
	if isLostCause := len(w.problems) > 20; !isLostCause { // work that always fails would be tried for weeks
		deliver()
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
	r := &summary.Reporter{Store: w.store, Mailer: publisher{w}, Settings: w.settings, Meter: w.meter}
	w.serve("evaluate", body, func(ctx context.Context, now time.Time, job store.Job) error {
		e.Clock, r.Clock = processOf(ctx).clock, processOf(ctx).clock
		if summary.Takes(job) {
			return r.Handle(ctx, now, job)
		}
		return e.Handle(ctx, now, job)
	})
}

func (w *world) restore(body string) {
	r := &restore.Restorer{
		Store: w.store, Switch: pauseSwitch{w}, Settings: w.settings, Meter: w.meter, Sleep: func(time.Duration) {},
		IAM: func(id string) restore.IAM { return w.accounts[id] },
	}
	w.serve("restore", body, func(ctx context.Context, now time.Time, job store.Job) error {
		var failures error
		for _, task := range job.Tasks {
			failures = errors.Join(failures, r.Handle(ctx, now, task))
		}
		return failures
	})
}

func (w *world) snapshotter() *snapshot.Snapshotter {
	return &snapshot.Snapshotter{
		Store: w.store, Queue: queue{w, settings.SnapshotQueue, w.takeSnapshot}, Settings: w.settings, Meter: w.meter,
		IAM:      func(id string) snapshot.IAM { return w.accounts[id] },
		Accounts: func(context.Context) ([]string, error) { return slices.Sorted(maps.Keys(w.accounts)), nil },
	}
}

func (w *world) planSnapshots() {
	w.invoke("snapshot", func(ctx context.Context) { w.expect(w.snapshotter().Plan(ctx, w.now)) })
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
	p.authorize(ctx, onTopic(settings.AlertTopic))
	return p.call(ctx, "publish", f.ID, func() error {
		p.used.alerts++
		p.alerts = append(p.alerts, alert{*f, p.timeIn(ctx)})
		p.subscribeSlack(f)
		return nil
	})
}

func (p publisher) Tell(ctx context.Context, subject, text string) error {
	p.authorize(ctx, onTopic(settings.AlarmTopic))
	return p.call(ctx, "publish", subject, func() error {
		p.alarms = append(p.alarms, text)
		return nil
	})
}

type stacks struct{ *world }

func (s stacks) StackOf(ctx context.Context, account, name string) (stack string, err error) {
	if s.noStacks {
		return "", errInjected
	}
	s.authorize(ctx, onRole(s.settings.LookupRole()))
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
	s.authorize(ctx, need{action: "ssm:GetParameter", resource: "parameter" + s.settings.PauseParameter()})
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
