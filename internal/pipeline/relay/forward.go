package relay

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/input/relayed"
	"holdfast/internal/pipeline/telemetry"
)

const (
	maxBatchFacts = 25 // so that ingest stores a batch of events well within its time
	attempts      = 4
	firstBackoff  = 200 * time.Millisecond
	// maxName is longer than any name that Kubernetes or IAM allows.
	maxName = 512
)

// forward puts facts on the bus. A fact goes in the first of these ways that works, and so is never just dropped:
//
//  1. whole, in a batch;
//  2. whole, alone and compressed;
//  3. as its outline, with a notice that raises an alarm in the audit account;
//  4. to the dead letters, when the bus takes nothing. Only this is an error.
func (r *Relay) forward(ctx context.Context, detailType string, facts []*fact.Fact) error {
	var errs []error
	for _, batch := range batches(facts) {
		errs = append(errs, r.sendBatch(ctx, detailType, batch))
	}
	return errors.Join(errs...)
}

// batches splits facts into as many as fit in one event. A fact that is too large for any is a batch by itself.
func batches(facts []*fact.Fact) [][]*fact.Fact {
	var all [][]*fact.Fact
	start, bytes := 0, 0
	for i, f := range facts {
		size := len(relayed.Plain(f))
		isFull := i-start == maxBatchFacts || bytes+size > relayed.MaxDetailBytes
		if isFull && i > start {
			all = append(all, facts[start:i])
			start, bytes = i, 0
		}
		bytes += size
	}
	if start < len(facts) {
		all = append(all, facts[start:])
	}
	return all
}

func (r *Relay) sendBatch(ctx context.Context, detailType string, batch []*fact.Fact) error {
	detail := relayed.Plain(batch...)
	if len(detail) <= relayed.MaxDetailBytes {
		err := r.put(ctx, detailType, detail)
		if err == nil {
			r.noteSent(batch...)
			return nil
		}
		r.Meter.Warn("the bus refused a batch, so its facts are sent one at a time", "error", err.Error())
	}
	for i, f := range batch {
		if err := r.sendAlone(ctx, detailType, f); err != nil {
			return errors.Join(err, r.keep(ctx, detailType, batch[i:], err))
		}
	}
	return nil
}

// sendAlone sends one fact compressed, or else its outline. It fails only if the bus does not take even that.
func (r *Relay) sendAlone(ctx context.Context, detailType string, f *fact.Fact) error {
	detail, err := relayed.Compressed(f)
	if err != nil {
		return r.sendOutline(ctx, detailType, f, err)
	}
	if err := r.put(ctx, detailType, detail); err != nil {
		return r.sendOutline(ctx, detailType, f, fmt.Errorf("the bus refused it: %w", err))
	}
	r.noteSent(f)
	return nil
}

// sendOutline says why a fact could not go whole, and then sends its outline.
//
// Ingest keeps the first copy of a fact, so an outline would shut out the whole one that a later delivery brings. The
// notice therefore goes first, and is tried only once: if the bus is down, and not just refusing this fact, it fails
// too and no outline is sent.
func (r *Relay) sendOutline(ctx context.Context, detailType string, f *fact.Fact, why error) error {
	small := outline(f)
	notice := fmt.Sprintf("the contents of %s in the cluster %s at %s (audit event %s) are recorded as unknown: %v",
		small.Event, small.Cluster.Name, finding.Stamp(small.Time), small.ID, why)
	if err := r.Bus.Put(ctx, fact.RelaySource, detailType, relayed.Notice(notice)); err != nil {
		return errors.Join(why, err)
	}
	r.Meter.Add(telemetry.Rejects, 1)
	r.Meter.Error(notice)
	if err := r.put(ctx, detailType, relayed.Plain(small)); err != nil {
		return err
	}
	r.noteSent(small)
	return nil
}

// outline is a fact with its body marked unknown and its names cut short. It says that the write or the refusal
// happened, so that the text before it is no longer believed.
func outline(f *fact.Fact) *fact.Fact {
	clip := func(name string) string { return finding.Clip(name, maxName) }
	small := &fact.Fact{
		ID: clip(f.ID), Time: f.Time, Account: f.Account, Cluster: f.Cluster, Event: clip(f.Event), Op: f.Op,
		Actor:  fact.Actor{Principal: clip(f.Actor.Principal), Session: clip(f.Actor.Session), Tool: f.Actor.Tool},
		Holder: fact.Holder(clip(string(f.Holder))),
	}
	if f.HolderARN != "" {
		small.HolderARN = clip(f.HolderARN)
		small.Holder, _ = fact.HolderOfARN(small.HolderARN)
	}
	if f.Auth != nil {
		small.Auth = &fact.AuthMap{Unknown: true, Created: f.Auth.Created}
	}
	if object := f.RBAC; object != nil {
		deletesOneObject := object.Deleted && object.Name != "" // and so has no body to lose
		small.RBAC = &fact.RBAC{
			Resource: object.Resource, Namespace: clip(object.Namespace), Name: clip(object.Name),
			Created: object.Created, Deleted: object.Deleted, Unknown: !deletesOneObject,
		}
		small.Grant = small.RBAC.Grant()
	}
	if call := f.Call; call != nil {
		small.Call = &fact.Call{
			Verb: clip(call.Verb), Group: clip(call.Group), Resource: clip(call.Resource),
			Namespace: clip(call.Namespace), Name: clip(call.Name),
		}
	}
	return small
}

// keep makes a dead letter of facts that the bus would not take, in case Lambda's own retries fail too.
func (r *Relay) keep(ctx context.Context, detailType string, facts []*fact.Fact, why error) error {
	r.Meter.Failure("forward", why, slog.String("first_event", outline(facts[0]).ID), slog.Int("facts", len(facts)))
	return r.DeadLetters.Reject(ctx, deadLetter(facts), detailType+": "+why.Error())
}

// deadLetter is a detail that carries a batch, or the end of one, and that fits in a queue's message.
func deadLetter(facts []*fact.Fact) string {
	if detail := relayed.Plain(facts...); len(detail) <= relayed.MaxDetailBytes {
		return detail
	}
	large := facts[0] // only a batch of one fact can be too large
	if detail, err := relayed.Compressed(large); err == nil {
		return detail
	}
	return relayed.Plain(outline(large))
}

// put sends one event, and backs off and tries again while the bus refuses it.
func (r *Relay) put(ctx context.Context, detailType, detail string) error {
	backoff := firstBackoff
	for attempt := 1; ; attempt++ {
		err := r.Bus.Put(ctx, fact.RelaySource, detailType, detail)
		if err == nil || attempt == attempts || ctx.Err() != nil {
			return err
		}
		r.Sleep(backoff)
		backoff *= 2
	}
}
