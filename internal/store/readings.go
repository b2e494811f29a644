package store

import (
	"context"
	"slices"
	"time"

	"holdfast/internal/input/inventory"
)

// Reading is how the daily reading of an account's resources, workloads and organization is going.
type Reading struct {
	// Tried is when it was last worked on. Previous is when the last whole one started, and Finished when that ended.
	Tried    time.Time `json:"tried,omitzero"`
	Previous time.Time `json:"previous,omitzero"`
	Finished time.Time `json:"finished,omitzero"`
	// Tally is what the last whole one found.
	Tally
	// Place is the reading that is under way, if one had to stop.
	Place *Place `json:"-"`
}

// Tally is how many resources a reading has read, and how many reads gave no answer. Examples has the first of those.
type Tally struct {
	Resources int                `json:"resources,omitempty"`
	Unread    int                `json:"unread,omitempty"`
	Examples  []inventory.Unread `json:"examples,omitempty"`
}

// Place is where a reading stopped.
type Place struct {
	Started time.Time `json:"started"`
	Tally
	// Queries are still to ask, the last one first.
	Queries []inventory.Query `json:"queries,omitempty"`
	// Reread is the last of the known resources, in order of key, that has been put among the queries.
	Reread string `json:"reread,omitempty"`
	// Throttles counts the steps in a row that were throttled.
	Throttles int `json:"throttles,omitempty"`
}

type readingItem struct {
	header
	Reading
	Data []byte `json:"data,omitempty"`
}

// Reading reads how an account's daily reading is going.
func (s *Store) Reading(ctx context.Context, account string) (Reading, error) {
	it, _, err := get[readingItem](ctx, s, Key{snapshotKey(account), "reading"})
	if err == nil && it.Data != nil {
		err = unpack([][]byte{it.Data}, &it.Place)
	}
	return it.Reading, err
}

// SaveReading writes that.
func (s *Store) SaveReading(ctx context.Context, account string, r Reading) error {
	it := &readingItem{header: at(snapshotKey(account), "reading"), Reading: r}
	if r.Place != nil {
		it.Data = slices.Concat(pack(r.Place)...)
	}
	return s.writeEach(ctx, put(it))
}

// Known is what the daily reading last recorded of one resource, in short.
type Known struct {
	// Query reads it again.
	Query inventory.Query `json:"query"`
	Sum   string          `json:"sum"`
	Taken time.Time       `json:"taken"`
}

type knownItem struct {
	header
	Known
}

func knownKey(account string, q inventory.Query) Key {
	return Key{snapshotKey(account), join("known", q.Key())}
}

// Known reads the resources that an account's readings have seen and not seen go, by their queries' keys.
func (s *Store) Known(ctx context.Context, account string) (map[string]Known, error) {
	items, err := query[knownItem](ctx, s, Query{PK: snapshotKey(account), From: "known#", To: "known#" + last})
	known := make(map[string]Known, len(items))
	for _, it := range items {
		known[it.Query.Key()] = it.Known
	}
	return known, err
}

// SaveKnown writes one of those.
func (s *Store) SaveKnown(ctx context.Context, account string, k Known) error {
	return s.writeEach(ctx, put(&knownItem{header{Key: knownKey(account, k.Query), Format: Format}, k}))
}

// ForgetKnown deletes one.
func (s *Store) ForgetKnown(ctx context.Context, account string, q inventory.Query) error {
	return s.writeEach(ctx, Write{Key: knownKey(account, q), Delete: true})
}
