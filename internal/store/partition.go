package store

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"holdfast/internal/core/checkpoint"
	"holdfast/internal/core/fact"
)

// Partition is what the table holds under one subject's key.
type Partition struct {
	Subject    fact.Subject
	Checkpoint checkpoint.Checkpoint
	// Facts are in order: the checkpoint's, and those that it does not stand in for.
	Facts []*fact.Fact
	// Joining lists the findings that an evaluation set out to give the subject a verdict in, and may have, without
	// getting as far as the checkpoint that would say so.
	Joining []string

	chunks int            // of the stored checkpoint
	usedBy []fact.Subject // see upgrade.go
}

// The sort keys in a subject's partition that are not a fact's. They come after every fact's.
const (
	joiningKey    = "~joining"
	checkpointKey = "~state"
)

type checkpointItem struct {
	header
	Edges  []checkpoint.EdgeSummary `json:"edges,omitempty"`
	Chunks int                      `json:"chunks"`
	Data   []byte                   `json:"data"`
	Token  int64                    `json:"token,omitempty"`
}

// joiningItem is not deleted: a checkpoint with the same token or a later one makes it void.
type joiningItem struct {
	header
	Findings []string `json:"findings"`
	Token    int64    `json:"token"`
}

// subjectItem is any of the items in a subject's partition.
type subjectItem struct {
	header
	*fact.Fact
	usedBy
	Chunks   int      `json:"chunks"`
	Data     []byte   `json:"data"`
	Token    int64    `json:"token"`
	Findings []string `json:"findings"`
}

// firstPage is how many items are read before it is known where the checkpoint takes over.
const firstPage = 50

// Partition reads a subject backward from its checkpoint, and stops where that takes over, so that an ordinary subject
// costs one request and an old one no more than a young one. With whole set, it reads every fact that has not expired.
func (s *Store) Partition(ctx context.Context, subject fact.Subject, whole bool) (*Partition, error) {
	reading := subjectReading{result: Partition{Subject: subject}, whole: whole}
	q := Query{PK: subject.String(), Backward: true, Limit: firstPage}
	for {
		page, cursor, err := s.table.Query(ctx, q)
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", subject, err)
		}
		for _, text := range page {
			if err := reading.take(text); err != nil {
				return nil, err
			}
		}
		if cursor == nil || reading.pastFolded {
			reading.result.Facts = fact.Merge(reading.facts, reading.result.Checkpoint.FactsOf(subject))
			return &reading.result, nil
		}
		q.From, q.After, q.Limit = reading.from, cursor, 0
	}
}

// subjectReading takes in a partition's items, the last one first.
type subjectReading struct {
	result Partition
	whole  bool

	laterChunks [][]byte
	token       int64 // the checkpoint's
	facts       []*fact.Fact
	// from is the first sort key that is wanted, and pastFolded is set once an item before it has come.
	from       string
	pastFolded bool
}

func (r *subjectReading) take(text []byte) error {
	it, err := decode[subjectItem](text)
	if err != nil {
		return err
	}
	switch {
	case strings.HasPrefix(it.SK, usedByKey):
		r.result.usedBy = append(r.result.usedBy, it.UsedBy)
	case strings.HasPrefix(it.SK, checkpointKey+"#"):
		r.laterChunks = slices.Insert(r.laterChunks, 0, it.Data)
	case it.SK == checkpointKey:
		return r.takeCheckpoint(it)
	case it.SK == joiningKey && it.Token > r.token:
		r.result.Joining = it.Findings
	case it.SK < r.from:
		r.pastFolded = true
	case it.Fact != nil:
		r.facts = append(r.facts, it.Fact)
	}
	return nil
}

func (r *subjectReading) takeCheckpoint(it *subjectItem) error {
	chunks := slices.Insert(r.laterChunks, 0, it.Data)
	var stored storedCheckpoint
	if err := unpack(chunks, &stored); err != nil {
		return fmt.Errorf("item %s %s: %w", it.PK, it.SK, err)
	}
	r.result.Checkpoint = stored.upgraded(it.Format)
	r.result.chunks, r.token = it.Chunks, it.Token
	if folded := r.result.Checkpoint.Folded; !r.whole && !folded.IsZero() {
		r.from = stamp(folded)
	}
	return nil
}

// maxEdgesBytes keeps the summary for people from crowding the checkpoint out of its item.
const maxEdgesBytes = 64 << 10

// checkpointWrites replaces a subject's checkpoint, and deletes the chunks that the new one does not need.
func checkpointWrites(old *Partition, outcome *checkpoint.Outcome, token int64) []Write {
	pk, chunks, edges := old.Subject.String(), pack(outcome.Checkpoint), outcome.Edges
	if text, _ := json.Marshal(edges); len(text) > maxEdgesBytes {
		edges = nil
	}
	writes := []Write{put(&checkpointItem{at(pk, checkpointKey), edges, len(chunks), chunks[0], token})}
	for n := 1; n < len(chunks); n++ {
		writes = append(writes, put(&chunkItem{at(pk, chunkKey(checkpointKey, n)), chunks[n]}))
	}
	for n := len(chunks); n < old.chunks; n++ {
		writes = append(writes, Write{Key: Key{pk, chunkKey(checkpointKey, n)}, Delete: true})
	}
	return writes
}
