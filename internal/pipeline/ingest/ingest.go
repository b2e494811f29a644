// Package ingest stores the facts in EventBridge events.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/cloudtrail"
	"holdfast/internal/pipeline/telemetry"
	"holdfast/internal/store"
)

// Message is one event from a queue.
type Message struct {
	ID, Body string
	// Direct marks an event that was handed to the function and did not come through a rule.
	Direct bool
	// Deliveries counts the times that its queue has delivered it, this one included.
	Deliveries int
}

// Store is the part of the table that ingest uses.
type Store interface {
	AddChange(ctx context.Context, f *fact.Fact) (store.Addition, error)
	AddDenials(ctx context.Context, denials []*fact.Fact) (int, error)
	Heartbeat(ctx context.Context, account string, now time.Time) error
}

// Ingester is the ingest function.
type Ingester struct {
	Store       Store
	DeadLetters DeadLetters
	Settings    *settings.Settings
	Meter       *telemetry.Meter

	stored storedDenials
}

// Handle stores a batch, and returns the ids of the messages that must be delivered again. A message that cannot be
// used goes to the dead letters at once, and holds nothing up.
func (in *Ingester) Handle(ctx context.Context, now time.Time, messages []Message) (failed []string) {
	b := &batch{Ingester: in, now: now, denials: map[fact.Subject]*denialGroup{}}
	for _, m := range messages {
		if err := b.take(ctx, m); err != nil {
			in.Meter.Failure("ingest", err, slog.String("message", m.ID))
			failed = append(failed, m.ID)
		}
	}
	for _, subject := range slices.SortedFunc(maps.Keys(b.denials), fact.CompareSubjects) {
		group := b.denials[subject]
		stored, err := in.addDenials(ctx, group.facts)
		in.Meter.Add(telemetry.Events, stored)
		if err != nil {
			in.Meter.Failure("ingest", err, slog.String("subject", subject.String()))
			failed = append(failed, group.messages...)
		}
	}
	slices.Sort(failed)
	return in.giveUpOnLast(ctx, messages, slices.Compact(failed))
}

// batch is one call's work. Its denials are held back until its end, so that each subject's get one task between them.
type batch struct {
	*Ingester
	now     time.Time
	denials map[fact.Subject]*denialGroup
}

// denialGroup is one subject's denials, and the ids of the messages that brought them.
type denialGroup struct {
	facts    []*fact.Fact
	messages []string
}

// take stores a message's changes and holds back its denials. An error means that it must be delivered again.
func (b *batch) take(ctx context.Context, m Message) error {
	e, err := b.parse(m)
	if errors.Is(err, cloudtrail.ErrOmitted) {
		b.Meter.Warn("a change is not known until the next snapshot", "message", m.ID, "reason", err.Error())
		return nil
	}
	if err != nil {
		return b.reject(ctx, m, err.Error())
	}
	if e.heartbeat {
		if err := b.Store.Heartbeat(ctx, e.account, b.now); err != nil {
			return err
		}
	}

	// A fact from the future would outrank every real change to its edge until then. A relay's message holds many
	// facts, and the others in it are still stored.
	var ahead *fact.Fact
	for _, f := range e.facts {
		f.Arrived = b.now
		switch {
		case f.IsAhead(b.now):
			ahead = f
		case f.IsDenial() && b.Settings.IsReader(f.Actor):
		case f.IsDenial():
			b.holdBack(f, m.ID)
		default:
			if err := b.addChange(ctx, f); err != nil {
				return err
			}
		}
	}
	if ahead != nil {
		reason := fmt.Sprintf("event %.100q is dated in the future, at %s", ahead.ID, finding.Stamp(ahead.Time))
		return b.reject(ctx, m, reason)
	}
	return nil
}

func (b *batch) holdBack(denial *fact.Fact, messageID string) {
	subject := denial.Subject()
	if b.denials[subject] == nil {
		b.denials[subject] = &denialGroup{}
	}
	group := b.denials[subject]
	group.facts = append(group.facts, denial)
	group.messages = append(group.messages, messageID)
}

func (b *batch) addChange(ctx context.Context, f *fact.Fact) error {
	added, err := b.Store.AddChange(ctx, f)
	if err != nil || !added.New {
		return err
	}
	if added.SharedID {
		b.Meter.Warn("two different changes have one event id, and both are kept", "account", f.Account, "event", f.ID)
	}
	if cloudtrail.LacksText(f) {
		b.Meter.Warn("the text of a resource's policy could not be read", "account", f.Account, "event", f.ID)
	}
	b.Meter.Add(telemetry.Events, 1)
	if f.Op != fact.OpUse { // its time is the start of its day
		b.Meter.Longest(telemetry.Lag, f.Arrived.Sub(f.Time))
	}
	return nil
}
