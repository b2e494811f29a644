package store

import (
	"context"
	"fmt"
	"time"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/reconcile"
)

func findingKey(id string) string { return Findings.key(id) }

const (
	headKey     = "finding"
	verdictsKey = "verdicts"
)

// findingItem is a finding as people read it, or one chunk of the verdicts behind it.
type findingItem struct {
	header
	*finding.Finding
	Created time.Time `json:"created,omitzero"`
	Alerted string    `json:"alerted,omitempty"`
	Chunks  int       `json:"chunks,omitempty"`
	Data    []byte    `json:"data,omitempty"`
}

type alertItem struct {
	header
	Alert finding.Finding `json:"alert"`
}

type incidentItem struct {
	header
	Finding string `json:"finding"`
}

func alertKey(id string, revision int) Key {
	return Key{findingKey(id), fmt.Sprintf("alert#%06d", revision)}
}

func incidentKey(account, incident string) Key {
	return Key{Incidents.key(account, incident), "finding"}
}

// Record returns a stored finding, or nil.
func (s *Store) Record(ctx context.Context, id string) (*reconcile.Record, error) {
	items, err := query[findingItem](ctx, s, Query{PK: findingKey(id), From: headKey, To: verdictsKey + last})
	if err != nil || len(items) == 0 || items[0].Finding == nil {
		return nil, err
	}
	head := items[0]
	r := &reconcile.Record{Finding: *head.Finding, Created: head.Created, Alerted: head.Alerted}
	if len(items) <= head.Chunks && head.Expires != 0 {
		return nil, nil // partly expired
	}
	var chunks [][]byte
	for _, it := range items[1:min(len(items), 1+head.Chunks)] {
		chunks = append(chunks, it.Data)
	}
	var verdicts []storedVerdict
	if err := unpack(chunks, &verdicts); err != nil {
		return nil, fmt.Errorf("finding %s: %w", id, err)
	}
	for _, v := range verdicts {
		r.Verdicts = append(r.Verdicts, v.upgraded())
	}
	return r, nil
}

// Incident returns the id of the finding that an incident last had, or "".
func (s *Store) Incident(ctx context.Context, account, incident string) (string, error) {
	it, _, err := get[incidentItem](ctx, s, incidentKey(account, incident))
	return it.Finding, err
}

// Findings lists the findings that have a status, latest first, as they were when they last changed.
func (s *Store) Findings(ctx context.Context, status finding.Status, limit int) ([]finding.Finding, error) {
	items, err := query[findingItem](ctx, s, Query{Index: StatusIndex, PK: string(status), Backward: true, Limit: limit})
	findings := make([]finding.Finding, 0, len(items))
	for _, it := range items {
		findings = append(findings, *it.Finding)
	}
	return findings, err
}

// Alert returns the alert that a task stands for, or nil if it has expired.
func (s *Store) Alert(ctx context.Context, task Task) (*finding.Finding, error) {
	it, found, err := get[alertItem](ctx, s, alertKey(task.Finding, task.Revision))
	if !found {
		return nil, err
	}
	return &it.Alert, nil
}

// expiry is when a finding's items go: never while any of its losses lasts.
func (s *Store) expiry(r *reconcile.Record, now time.Time) time.Time {
	for i := range r.Verdicts {
		if r.Verdicts[i].OpenAt(now) {
			return time.Time{}
		}
	}
	return now.Add(s.settings.Retention.History.D())
}

func (s *Store) recordWrites(r *reconcile.Record, now time.Time) []Write {
	pk, expires, chunks := findingKey(r.Finding.ID), s.expiry(r, now), pack(r.Verdicts)
	head := &findingItem{
		header:  at(pk, headKey).until(expires),
		Finding: new(r.Finding.Alert()),
		Created: r.Created,
		Alerted: r.Alerted,
		Chunks:  len(chunks),
	}
	writes := []Write{put(head)}
	for n, chunk := range chunks {
		writes = append(writes, put(&chunkItem{at(pk, chunkKey(verdictsKey, n)).until(expires), chunk}))
	}
	return writes
}
