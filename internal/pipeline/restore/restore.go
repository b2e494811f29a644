// Package restore puts lost permissions back: by itself, behind every guard, or for an operator who has seen the plan.
//
// An automatic restore goes: find the removals that have no outcome yet (auto.go), read what bears on each
// (evidence.go), let the guards judge that (guards.go), and attach and record (attempt.go). An operator's goes: plan
// (manual.go), with warnings about what has changed since (changed.go), and apply.
package restore

import (
	"context"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/history"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/input/inventory"
	"holdfast/internal/store"
)

// IAM is one account's IAM. Its errors may have an ErrorCode method.
type IAM interface {
	// Holder returns a holder as it is now, without its inline policies, or nil if there is none.
	Holder(ctx context.Context, h fact.Holder) (*inventory.Live, error)
	// Policy returns a managed policy's default version. It leaves out the text if that version is the known one.
	Policy(ctx context.Context, arn fact.Grant, known string) (inventory.Version, error)
	Grant(ctx context.Context, h fact.Holder, g fact.Grant, document string) error
}

// Reader is the part of the table that both kinds of restore read.
type Reader interface {
	store.SourceReader
	Record(ctx context.Context, id string) (*reconcile.Record, error)
	SnapshotBefore(ctx context.Context, subject fact.Subject, t time.Time) (*fact.Fact, error)
}

// findRemoval returns the step in which an event removed an edge, and its lifetime. Both are nil if there is none.
func findRemoval(timeline history.Timeline, grant fact.Grant, eventID string) (*history.Lifetime, *history.Step) {
	for _, life := range timeline {
		edge := life.Edge(grant)
		if edge == nil {
			continue
		}
		// Should two changes share the id, a verdict's last event is the later removal.
		for _, step := range slices.Backward(edge.Steps) {
			if step.Fact.ID == eventID && step.Action == history.Removed {
				return life, step
			}
		}
	}
	return nil, nil
}

// eventually reads back a few times, since IAM's reads can be a little behind its writes.
func eventually(sleep func(time.Duration), shown func() bool) bool {
	const longestWait = 4 * time.Second
	for wait := time.Second; !shown(); wait *= 2 {
		if wait > longestWait {
			return false
		}
		sleep(wait)
	}
	return true
}
