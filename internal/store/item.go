package store

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"holdfast/internal/core/settings"
)

// Format is the version of the layout that this release writes. It reads every earlier one too: see upgrade.go.
const Format = 3

// Store reads and writes Holdfast's items.
type Store struct {
	table    Table
	settings *settings.Settings
}

// New returns a store on a table.
func New(table Table, s *settings.Settings) *Store { return &Store{fittingTable{table}, s} }

// header is what every item starts with.
type header struct {
	Key
	Format  int   `json:"format"`
	Expires int64 `json:"expires,omitempty"`
	Version int64 `json:"lock,omitempty"`
}

// item is any struct that embeds a header.
type item interface{ head() *header }

// pointerTo lets a generic function make an item of type T.
type pointerTo[T any] interface {
	*T
	item
}

func (h *header) head() *header { return h }

// at starts an item that never expires.
func at(pk, sk string) header { return header{Key: Key{pk, sk}, Format: Format} }

func (h header) until(t time.Time) header {
	if !t.IsZero() {
		h.Expires = t.Unix()
	}
	return h
}

func join(parts ...string) string { return strings.Join(parts, "#") }

// stamp is a time that sorts as text.
func stamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

// last sorts after any key that begins with the prefix it is put behind.
const last = "\U0010FFFF"

func put(it item) Write {
	it.head().Key = it.head().fitted()
	text, _ := json.Marshal(it) // items hold nothing that can fail
	return Write{Key: it.head().Key, Item: text}
}

// when makes a write conditional.
func (w Write) when(c Condition) Write {
	w.If = c
	return w
}

// putNext writes an item over the version that was read, or where there was none.
func putNext(it item, read int64) Write {
	it.head().Version = read + 1
	return put(it).when(Condition{Absent: read == 0, Version: read})
}

func decode[T any, P pointerTo[T]](text []byte) (*T, error) {
	it := P(new(T))
	err := json.Unmarshal(text, it)
	h := it.head()
	if h.Format > Format {
		return nil, fmt.Errorf("item %s %s has format %d, and this release reads up to %d: upgrade Holdfast",
			h.PK, h.SK, h.Format, Format)
	}
	if err != nil {
		return nil, fmt.Errorf("item %s %s: %w", h.PK, h.SK, err)
	}
	if older, differs := item(it).(upgrader); differs {
		older.upgrade()
	}
	return it, nil
}

// get returns an item, or its zero value and false.
func get[T any, P pointerTo[T]](ctx context.Context, s *Store, key Key) (*T, bool, error) {
	text, err := s.table.Get(ctx, key)
	if err != nil || text == nil {
		return new(T), false, err
	}
	it, err := decode[T, P](text)
	return cmp.Or(it, new(T)), err == nil, err
}

// query reads pages until the partition ends, or the query's limit is reached.
func query[T any, P pointerTo[T]](ctx context.Context, s *Store, q Query) ([]*T, error) {
	var all []*T
	want := q.Limit
	for {
		page, cursor, err := s.table.Query(ctx, q)
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", q.PK, err)
		}
		for _, text := range page {
			it, err := decode[T, P](text)
			if err != nil {
				return nil, err
			}
			all = append(all, it)
		}
		enough := want > 0 && len(all) >= want
		if cursor == nil || enough {
			return all, nil
		}
		q.After = cursor
		if want > 0 {
			q.Limit = want - len(all)
		}
	}
}
