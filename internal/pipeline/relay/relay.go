// Package relay reduces a cluster's logs to facts in the cluster's own account, and forwards only those.
package relay

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/kubeaudit"
	"holdfast/internal/pipeline/telemetry"
)

const (
	maxDetailBytes = 240 << 10 // an event is at most 256 KiB
	maxDetailFacts = 25        // so that ingest stores a batch of events well within its time
	maxRemembered  = 20_000
	attempts       = 5
)

// Bus puts one event on the audit bus. An entry that it rejects is an error.
type Bus interface {
	Put(ctx context.Context, source, detailType, detail string) error
}

// DeadLetters keeps what could not be forwarded.
type DeadLetters interface {
	Reject(ctx context.Context, body, reason string) error
}

// Relay is the relay function. It is not safe for concurrent use.
type Relay struct {
	Bus         Bus
	DeadLetters DeadLetters
	Region      string
	Meter       *telemetry.Meter
	Sleep       func(time.Duration)

	// sent holds the facts that every write of a day repeats, so that a busy controller costs one event a day.
	sent map[string]bool
}

// Handle forwards the facts in one delivery of a subscription, which is gzipped JSON.
func (r *Relay) Handle(ctx context.Context, data []byte) error {
	var payload kubeaudit.Payload
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		err = json.NewDecoder(reader).Decode(&payload)
	}
	if err != nil {
		return fmt.Errorf("not a CloudWatch Logs delivery: %w", err)
	}
	if payload.IsControl() {
		return nil
	}
	name, isEKS := kubeaudit.ClusterOf(payload.LogGroup)
	if !isEKS {
		return fmt.Errorf("%q is not an EKS cluster's log group", payload.LogGroup)
	}
	log := kubeaudit.Log{Account: payload.Owner, Cluster: fact.Cluster{Region: r.Region, Name: name}}
	var changes, denials []*fact.Fact
	seen := map[string]bool{}
	for _, line := range payload.LogEvents {
		facts, failure := log.Parse([]byte(line.Message), line.Time())
		if failure != nil { // the line stays in its log group, and is not copied anywhere: it could hold anything
			r.Meter.Add(telemetry.Rejects, 1)
			r.Meter.Warn("unreadable line", "group", payload.LogGroup, "stream", payload.LogStream, "time", line.Time())
		}
		for _, f := range facts {
			switch {
			case seen[f.ID] || r.sent[f.ID]:
			case f.IsDenial():
				denials = append(denials, f)
			default:
				changes = append(changes, f)
			}
			seen[f.ID] = true
		}
	}
	return errors.Join(r.forward(ctx, fact.RelayChanges, changes), r.forward(ctx, fact.RelayDenials, denials))
}

func (r *Relay) forward(ctx context.Context, detailType string, facts []*fact.Fact) error {
	var err error
	for len(facts) > 0 {
		n := min(len(facts), maxDetailFacts)
		detail, _ := json.Marshal(fact.Relayed{Facts: facts[:n]})
		for len(detail) > maxDetailBytes {
			if n == 1 {
				facts[0] = withoutBody(facts[0])
			}
			n = (n + 1) / 2
			detail, _ = json.Marshal(fact.Relayed{Facts: facts[:n]})
		}
		if failure := r.put(ctx, detailType, string(detail)); failure != nil {
			// The error makes Lambda try the delivery again. The dead letter is for when that fails too.
			err = errors.Join(err, failure, r.DeadLetters.Reject(ctx, string(detail), detailType+": "+failure.Error()))
		} else {
			r.remember(facts[:n])
		}
		facts = facts[n:]
	}
	return err
}

// withoutBody is what is left of a fact too large to send: that the write happened, and that its result is not known.
func withoutBody(f *fact.Fact) *fact.Fact {
	small := &fact.Fact{ID: f.ID, Time: f.Time, Account: f.Account, Cluster: f.Cluster, Event: f.Event, Op: f.Op, Actor: f.Actor, Grant: f.Grant}
	if f.RBAC != nil {
		small.RBAC = &fact.RBAC{Resource: f.RBAC.Resource, Namespace: f.RBAC.Namespace, Name: f.RBAC.Name, Unknown: true}
	} else if f.Auth != nil {
		small.Auth = &fact.AuthMap{Unknown: true}
	}
	if text, _ := json.Marshal(small); len(text) > maxDetailBytes/2 {
		return &fact.Fact{Account: f.Account, Cluster: f.Cluster, Time: f.Time} // ingest rejects and counts it
	}
	return small
}

func (r *Relay) put(ctx context.Context, detailType, detail string) error {
	for attempt := 1; ; attempt++ {
		err := r.Bus.Put(ctx, fact.RelaySource, detailType, detail)
		if err == nil || attempt == attempts || ctx.Err() != nil {
			return err
		}
		r.Sleep(100 * time.Millisecond << attempt)
	}
}

func (r *Relay) remember(facts []*fact.Fact) {
	if r.Meter.Add(telemetry.Events, len(facts)); r.sent == nil || len(r.sent) > maxRemembered {
		r.sent = map[string]bool{}
	}
	for _, f := range facts {
		if f.Op == fact.OpUse {
			r.sent[f.ID] = true
		}
	}
}
