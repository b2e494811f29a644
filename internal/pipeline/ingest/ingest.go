// Package ingest stores the facts in EventBridge events.
package ingest

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/cloudtrail"
	"holdfast/internal/pipeline/telemetry"
	"holdfast/internal/store"
)

// DeadLetters keeps a message that cannot be read, whole, with the reason.
type DeadLetters interface {
	Reject(ctx context.Context, body, reason string) error
}

// Message is one event from a queue.
type Message struct {
	ID, Body string
	// Direct marks an event that was handed to the function and did not come through a rule.
	Direct bool
}

// Ingester is the ingest function.
type Ingester struct {
	Store       *store.Store
	DeadLetters DeadLetters
	Settings    *settings.Settings
	Meter       *telemetry.Meter
}

// Handle stores a batch, and returns the ids of the messages that must be delivered again. A message that cannot be
// parsed goes to the dead letters at once, and holds nothing up.
func (in *Ingester) Handle(ctx context.Context, now time.Time, messages []Message) (failed []string) {
	denials, carriers := map[fact.Subject][]*fact.Fact{}, map[fact.Subject][]string{}
	for _, m := range messages {
		event, err := in.parse(m)
		switch {
		case errors.Is(err, cloudtrail.ErrOmitted):
			in.Meter.Warn("a change is not known until the next snapshot", "message", m.ID, "reason", err.Error())
			continue
		case err != nil:
			in.Meter.Warn("rejected", "message", m.ID, "reason", err.Error())
			in.Meter.Add(telemetry.Rejects, 1)
			err = in.DeadLetters.Reject(ctx, m.Body, err.Error())
		case event.heartbeat:
			err = in.Store.Heartbeat(ctx, event.account, now)
		}
		for _, f := range event.facts {
			if f.Arrived = now; f.IsDenial() {
				denials[f.Subject()], carriers[f.Subject()] = append(denials[f.Subject()], f), append(carriers[f.Subject()], m.ID)
			} else if err == nil {
				err = in.change(ctx, f)
			}
		}
		if err != nil {
			in.Meter.Failure("ingest", err, slog.String("message", m.ID))
			failed = append(failed, m.ID)
		}
	}
	for _, subject := range slices.SortedFunc(maps.Keys(denials), fact.CompareSubjects) {
		fresh, err := in.Store.AddDenials(ctx, denials[subject])
		if in.Meter.Add(telemetry.Events, fresh); err != nil {
			in.Meter.Failure("ingest", err, slog.String("subject", subject.String()))
			failed = append(failed, carriers[subject]...)
		}
	}
	slices.Sort(failed)
	return slices.Compact(failed)
}

func (in *Ingester) change(ctx context.Context, f *fact.Fact) error {
	fresh, err := in.Store.AddFact(ctx, f)
	if fresh {
		if in.Meter.Add(telemetry.Events, 1); f.Op != fact.OpUse {
			in.Meter.Longest(telemetry.Lag, f.Arrived.Sub(f.Time))
		}
	}
	return err
}
