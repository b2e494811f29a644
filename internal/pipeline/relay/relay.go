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

// maxRemembered bounds the memory that Relay.sentUses takes.
const maxRemembered = 20_000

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

	// sentUses holds the ids of the daily facts that have been forwarded. All of a caller's calls of one sort on one day
	// have one id, so with this a busy controller costs a few events a day.
	sentUses map[string]bool
}

// Handle forwards the facts in one delivery of a subscription, which is gzipped JSON. After an error Lambda makes the
// delivery again, and ingest ignores the facts that it already has.
func (r *Relay) Handle(ctx context.Context, data []byte) error {
	payload, err := unpack(data)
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
	for _, f := range r.newFacts(log, payload) {
		if f.IsDenial() {
			denials = append(denials, f)
		} else {
			changes = append(changes, f)
		}
	}
	changesErr := r.forward(ctx, fact.RelayChanges, changes)
	denialsErr := r.forward(ctx, fact.RelayDenials, denials)
	return errors.Join(changesErr, denialsErr)
}

func unpack(data []byte) (*kubeaudit.Payload, error) {
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	var payload kubeaudit.Payload
	if err := json.NewDecoder(reader).Decode(&payload); err != nil {
		return nil, err
	}
	return &payload, nil
}

// newFacts returns the facts in a delivery that have yet to be forwarded, each once.
func (r *Relay) newFacts(log kubeaudit.Log, payload *kubeaudit.Payload) []*fact.Fact {
	var fresh []*fact.Fact
	seen := map[string]bool{}
	logger := r.Meter.With("group", payload.LogGroup, "stream", payload.LogStream)
	for _, line := range payload.LogEvents {
		facts, err := log.Parse([]byte(line.Message), line.Time())
		if err != nil { // neither the line nor the error is logged, since either could hold a secret
			r.Meter.Add(telemetry.Rejects, 1)
			logger.Warn("unreadable line", "time", line.Time())
		}
		for _, f := range facts {
			if seen[f.ID] || r.sentUses[f.ID] {
				continue
			}
			seen[f.ID] = true
			fresh = append(fresh, f)
			if lacksAuthBody(f) {
				logger.Warn("the log does not hold this write of aws-auth whole, so its contents are unknown", "event", f.ID)
			}
		}
	}
	return fresh
}

// lacksAuthBody reports whether a write of aws-auth came without the body that EKS logs for all but a create.
// That happens when the log service cuts a long line short.
func lacksAuthBody(f *fact.Fact) bool { return f.Auth != nil && f.Auth.Unknown && !f.Auth.Created }

// noteSent counts facts that the bus has taken, and remembers those that would be repeated.
func (r *Relay) noteSent(facts ...*fact.Fact) {
	r.Meter.Add(telemetry.Events, len(facts))
	if r.sentUses == nil || len(r.sentUses) > maxRemembered {
		r.sentUses = map[string]bool{}
	}
	for _, f := range facts {
		if f.IsDaily() {
			r.sentUses[f.ID] = true
		}
	}
}
