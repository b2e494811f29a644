// Package dispatch queues the work that has come due, sharing each tick fairly among the accounts.
package dispatch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/telemetry"
	"holdfast/internal/store"
)

// What one queue message holds at most.
const (
	maxJobTasks = 500
	maxJobBytes = 240 << 10
)

// backgroundPatience is how long background work may wait before it counts as overdue. A large import takes hours.
const backgroundPatience = 6 * time.Hour

// Store is the part of the table that the dispatcher uses.
type Store interface {
	Backlogs(ctx context.Context, now time.Time) ([]store.Backlog, error)
	DueIn(ctx context.Context, lane store.Lane, now time.Time, limit int) ([]store.Task, error)
	Reviews(ctx context.Context, now time.Time, enough int) ([]store.Backlog, error)
	Schedule(ctx context.Context, task store.Task) error
	Reported(ctx context.Context, account string, kind store.TaskKind) (time.Time, error)
	SetReported(ctx context.Context, account string, kind store.TaskKind, now time.Time) error
}

// Queue takes messages. On a FIFO queue, those of one group are handled one at a time.
type Queue interface {
	Send(ctx context.Context, group, body string) error
}

// Dispatcher is the dispatch function.
type Dispatcher struct {
	Store Store
	// Queues has no entry for an alert, the summary's tasks, or a kind that is turned off. The evaluator takes those.
	Queues  map[store.TaskKind]Queue
	Alarms  Alarms
	Meter   *telemetry.Meter
	Summary settings.Summary

	// scheduled is the time of the last summary whose task this instance has written.
	scheduled time.Time
}

// Tick sends each lane's share of the due tasks as jobs, the live lanes first. Tasks stay until their work is done, so
// a job that is lost or fails is sent again at the next tick.
func (d *Dispatcher) Tick(ctx context.Context, now time.Time) error {
	backlogs, err := d.Store.Backlogs(ctx, now)
	if err != nil {
		return err
	}
	d.Meter.Longest(telemetry.DueAge, 0)
	var live, deferred, background []store.Backlog
	for _, backlog := range backlogs {
		oldest := backlog.Tasks[0]
		age := now.Sub(oldest.Since())
		switch {
		case oldest.Background:
			background, age = append(background, backlog), age-backgroundPatience
		case oldest.Deferred:
			deferred = append(deferred, backlog)
		default:
			live = append(live, backlog)
		}
		d.Meter.Longest(telemetry.DueAge, age)
	}
	return errors.Join(
		d.sendShares(ctx, now, live, liveBudget),
		d.sendShares(ctx, now, deferred, backgroundBudget),
		d.sendShares(ctx, now, background, backgroundBudget),
		d.reportFailing(ctx, now, backlogs),
		d.scheduleSummary(ctx, now),
		d.sendReviews(ctx, now, background))
}

// sendShares queues each lane's part of a budget. One lane's failure does not stop the others.
func (d *Dispatcher) sendShares(ctx context.Context, now time.Time, backlogs []store.Backlog, b budget) error {
	var failures []error
	for _, share := range b.share(backlogs) {
		tasks := share.Tasks[:min(share.size, len(share.Tasks))]
		if share.size > len(tasks) {
			more, err := d.Store.DueIn(ctx, share.Lane, now, share.size)
			if err != nil {
				failures = append(failures, err)
				continue
			}
			tasks = more
		}
		for _, job := range d.pack(tasks, now) {
			failures = append(failures, d.send(ctx, job))
		}
	}
	return errors.Join(failures...)
}

// batch is what the tasks of one job have in common.
type batch struct {
	kind    store.TaskKind
	account string
	size    int // the most tasks in the job
}

// splitInto is how many jobs a failed job's tasks are divided among. A bad one among 500 is alone at its fourth
// attempt.
const splitInto = 8

func batchOf(task store.Task) batch {
	size := maxJobTasks
	if task.Failure.Attempts > 0 {
		size = (task.Failure.Together + splitInto - 1) / splitInto
	}
	return batch{task.Kind, task.Account, size}
}

// addressedJob is a job that is being filled.
type addressedJob struct {
	store.Job
	kind  store.TaskKind
	bytes int
}

// pack divides tasks into jobs that each fit a message, keeping their order for each queue and account.
func (d *Dispatcher) pack(tasks []store.Task, now time.Time) []*addressedJob {
	var jobs []*addressedJob
	filling := map[batch]*addressedJob{}
	for _, task := range tasks {
		to := batchOf(task)
		text, _ := json.Marshal(task) // a task holds nothing that can fail
		job := filling[to]
		full := job != nil && (len(job.Tasks) == to.size || job.bytes+len(text) > maxJobBytes)
		if job == nil || full {
			job = &addressedJob{Job: store.Job{Account: task.Account, Queued: now}, kind: task.Kind}
			filling[to] = job
			jobs = append(jobs, job)
		}
		job.Tasks = append(job.Tasks, task)
		job.bytes += len(text) + len(",")
	}
	return jobs
}

func (d *Dispatcher) send(ctx context.Context, job *addressedJob) error {
	body, _ := json.Marshal(job.Job) // a task holds nothing that can fail
	queue := d.Queues[job.kind]
	if queue == nil {
		queue = d.Queues[store.Evaluate]
	}
	if err := queue.Send(ctx, job.Account, string(body)); err != nil {
		return fmt.Errorf("queue %s for %s: %w", job.kind, job.Account, err)
	}
	return nil
}
