// Package dispatch queues the work that has come due.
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

const (
	maxMarks    = 10_000 // in one tick; the rest wait for the next
	maxJobMarks = 500
	maxJobBytes = 240 << 10
)

// Queue takes messages. On a FIFO queue, those of one group are handled one at a time.
type Queue interface {
	Send(ctx context.Context, group, body string) error
}

// Dispatcher is the dispatch function.
type Dispatcher struct {
	Store *store.Store
	// Queues has no entry for a task that is turned off. The evaluator clears such marks.
	Queues map[store.TaskKind]Queue
	Meter  *telemetry.Meter
}

// Tick sends each account's due marks as jobs. Tasks stay until their work is done, so a job that is lost or fails is
// sent again at the next tick.
func (d *Dispatcher) Tick(ctx context.Context, now time.Time) error {
	marks, err := d.Store.Due(ctx, now, maxMarks)
	if err != nil {
		return err
	}
	type lane struct {
		task    store.TaskKind
		account string
	}
	type batch struct {
		lane
		marks []store.Task
		bytes int
	}
	var batches []*batch
	open := map[lane]*batch{}
	d.Meter.Longest(telemetry.DueAge, 0)
	for _, m := range marks {
		d.Meter.Longest(telemetry.DueAge, now.Sub(m.Due))
		l := lane{m.Kind, m.Account}
		if d.Queues[m.Kind] == nil {
			l.task = store.Evaluate
		}
		text, _ := json.Marshal(m)
		if b := open[l]; b == nil || len(b.marks) == maxJobMarks || b.bytes+len(text) > maxJobBytes {
			open[l] = &batch{lane: l}
			batches = append(batches, open[l])
		}
		open[l].marks, open[l].bytes = append(open[l].marks, m), open[l].bytes+len(text)+1
	}
	for _, b := range batches {
		body, _ := json.Marshal(store.Job{Account: b.account, Queued: now, Tasks: b.marks})
		if failure := d.Queues[b.task].Send(ctx, b.account, string(body)); failure != nil {
			err = errors.Join(err, fmt.Errorf("queue %s for %s: %w", b.task, b.account, failure))
		}
	}
	return err
}
