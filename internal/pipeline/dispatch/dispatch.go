// Package dispatch queues the work that has come due, sharing each tick fairly among the accounts.
package dispatch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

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
}

// Queue takes messages. On a FIFO queue, those of one group are handled one at a time.
type Queue interface {
	Send(ctx context.Context, group, body string) error
}

// Dispatcher is the dispatch function.
type Dispatcher struct {
	Store Store
	// Queues has no entry for a kind of task that is turned off. The evaluator clears such tasks.
	Queues map[store.TaskKind]Queue
	Meter  *telemetry.Meter
}

// Tick sends each lane's share of the due tasks as jobs, the live lanes first. Tasks stay until their work is done, so
// a job that is lost or fails is sent again at the next tick.
func (d *Dispatcher) Tick(ctx context.Context, now time.Time) error {
	backlogs, err := d.Store.Backlogs(ctx, now)
	if err != nil {
		return err
	}
	d.Meter.Longest(telemetry.DueAge, 0)
	var live, background []store.Backlog
	for _, backlog := range backlogs {
		oldest := backlog.Tasks[0]
		if oldest.Background {
			background = append(background, backlog)
			d.Meter.Longest(telemetry.DueAge, now.Sub(oldest.Due)-backgroundPatience)
		} else {
			live = append(live, backlog)
			d.Meter.Longest(telemetry.DueAge, now.Sub(oldest.Due))
		}
	}
	liveErr := d.sendShares(ctx, now, live, liveBudget)
	backgroundErr := d.sendShares(ctx, now, background, backgroundBudget)
	return errors.Join(liveErr, backgroundErr)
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

// destination is one queue's group for one account.
type destination struct {
	kind    store.TaskKind
	account string
}

// addressedJob is a job that is being filled.
type addressedJob struct {
	store.Job
	to    destination
	bytes int
}

// pack divides tasks into jobs that each fit a message, keeping their order for each destination.
func (d *Dispatcher) pack(tasks []store.Task, now time.Time) []*addressedJob {
	var jobs []*addressedJob
	filling := map[destination]*addressedJob{}
	for _, task := range tasks {
		to := destination{task.Kind, task.Account}
		if d.Queues[task.Kind] == nil {
			to.kind = store.Evaluate
		}
		text, _ := json.Marshal(task) // a task holds nothing that can fail
		job := filling[to]
		full := job != nil && (len(job.Tasks) == maxJobTasks || job.bytes+len(text) > maxJobBytes)
		if job == nil || full {
			job = &addressedJob{Job: store.Job{Account: task.Account, Queued: now}, to: to}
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
	if err := d.Queues[job.to.kind].Send(ctx, job.Account, string(body)); err != nil {
		return fmt.Errorf("queue %s for %s: %w", job.to.kind, job.Account, err)
	}
	return nil
}
