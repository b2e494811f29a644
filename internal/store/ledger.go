package store

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/owner"
)

// State is what an evaluation leaves for the next one on the same subject. It never expires, and it holds the facts
// behind every edge's present state and owner, so the facts themselves can.
type State struct {
	// Facts up to Folded are no longer read: Facts holds those that still matter.
	Folded    time.Time    `json:"folded,omitzero"`
	Evaluated time.Time    `json:"evaluated,omitzero"`
	Facts     []*fact.Fact `json:"facts,omitempty"`
	// Written is the time of the last evaluation, even one that could not move Evaluated on.
	Written time.Time `json:"written,omitzero"`
	// Denials are those that verdicts rest on, until they are final. Stacks names, by event id, the stacks behind grants.
	Denials []*fact.Fact          `json:"denials,omitempty"`
	Stacks  map[string]owner.Name `json:"stacks,omitempty"`
	// Claims gives, for each finding that has a verdict of this subject, when those verdicts end; zero if they have not.
	Claims map[string]time.Time `json:"claims,omitempty"`
	// Uses lists the subjects whose changes call for this one to be judged again.
	Uses []fact.Subject `json:"uses,omitempty"`
	// Wake is the time of the pending timer. The two Untils save reads that could find nothing.
	Wake         time.Time `json:"wake,omitzero"`
	DenialsUntil time.Time `json:"denials_until,omitzero"`
	SharedUntil  time.Time `json:"shared_until,omitzero"`
}

// EdgeSummary is an edge's present state, for a person in the console.
type EdgeSummary struct {
	Grant     fact.Grant    `json:"grant"`
	State     finding.State `json:"state"`
	GrantedBy string        `json:"granted_by,omitempty"`
	Owner     string        `json:"owner,omitempty"`
}

// Ledger is what the table holds on one subject.
type Ledger struct {
	Subject fact.Subject
	State   State
	Facts   []*fact.Fact // in order: the state's, and those since
	UsedBy  []fact.Subject

	chunks int
}

const (
	stateKey  = "~state"
	usedByKey = "~used-by"
)

type stateItem struct {
	header
	Edges  []EdgeSummary `json:"edges,omitempty"`
	Chunks int           `json:"chunks"`
	Data   []byte        `json:"data"`
}

type usedByItem struct {
	header
	User fact.Subject `json:"used_by"`
}

// ledgerItem is any of the items in a subject's partition.
type ledgerItem struct {
	header
	*fact.Fact
	Chunks int          `json:"chunks"`
	Data   []byte       `json:"data"`
	User   fact.Subject `json:"used_by"`
}

// Ledger reads a subject backward from its state, and stops where the state takes over, so that an ordinary subject
// costs one request and an old one no more than a young one. With whole set, it reads every fact that has not expired.
func (s *Store) Ledger(ctx context.Context, subject fact.Subject, whole bool) (*Ledger, error) {
	l := &Ledger{Subject: subject}
	var facts []*fact.Fact
	var rest [][]byte
	q := Query{PK: subject.String(), Backward: true, Limit: 50}
	for {
		page, cursor, err := s.table.Query(ctx, q)
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", subject, err)
		}
		for _, text := range page {
			it, err := decode[ledgerItem](text)
			switch {
			case err != nil:
				return nil, err
			case strings.HasPrefix(it.SK, usedByKey):
				l.UsedBy = append(l.UsedBy, it.User)
			case strings.HasPrefix(it.SK, stateKey+"#"):
				rest = slices.Insert(rest, 0, it.Data)
			case it.SK == stateKey:
				if err := unpack(append([][]byte{it.Data}, rest...), &l.State); err != nil {
					return nil, fmt.Errorf("item %s %s: %w", it.PK, it.SK, err)
				}
				if l.chunks = it.Chunks; !whole && !l.State.Folded.IsZero() {
					q.From = stamp(l.State.Folded)
				}
			case it.SK < q.From:
				cursor = nil
			case it.Fact != nil:
				facts = append(facts, it.Fact)
			}
		}
		if q.After, q.Limit = cursor, 0; cursor == nil {
			l.Facts = fact.Merge(facts, l.State.Facts)
			return l, nil
		}
	}
}

// stateWrites replaces a ledger's state, and keeps the subjects that it uses pointing back at it.
func stateWrites(l *Ledger, next State, edges []EdgeSummary) (state, links []Write) {
	pk, chunks := l.Subject.String(), pack(next)
	if text, _ := json.Marshal(edges); len(text) > 64<<10 {
		edges = nil
	}
	state = append(state, put(&stateItem{at(pk, stateKey), edges, len(chunks), chunks[0]}))
	for n := 1; n < max(len(chunks), l.chunks); n++ {
		if n < len(chunks) {
			state = append(state, put(&chunkItem{at(pk, chunkKey(stateKey, n)), chunks[n]}))
		} else {
			state = append(state, Write{Key: Key{pk, chunkKey(stateKey, n)}, Delete: true})
		}
	}
	for _, used := range next.Uses {
		if !slices.Contains(l.State.Uses, used) {
			links = append(links, put(&usedByItem{at(used.String(), join(usedByKey, pk)), l.Subject}))
		}
	}
	for _, used := range l.State.Uses {
		if !slices.Contains(next.Uses, used) {
			links = append(links, Write{Key: Key{used.String(), join(usedByKey, pk)}, Delete: true})
		}
	}
	return state, links
}
