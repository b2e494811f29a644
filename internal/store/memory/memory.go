// Package memory is a store.Table in memory, with DynamoDB's limits and paging.
package memory

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"holdfast/internal/store"
)

const pageBytes = 1 << 20

type row struct {
	store.Key
	Status  string `json:"status"`
	Seen    string `json:"last_seen"`
	Version int64  `json:"lock"`
	Expires int64  `json:"expires"`
	text    []byte
}

// Table is safe for concurrent use. Its zero value is empty.
type Table struct {
	mu         sync.Mutex
	partitions map[string][]row
}

func search(rows []row, sk string) (int, bool) {
	return slices.BinarySearchFunc(rows, sk, func(r row, sk string) int { return cmp.Compare(r.SK, sk) })
}

func (t *Table) find(key store.Key) (int, bool) { return search(t.partitions[key.PK], key.SK) }

func (t *Table) set(r row) {
	if t.partitions == nil {
		t.partitions = map[string][]row{}
	}
	if i, found := t.find(r.Key); found {
		t.partitions[r.PK][i] = r
	} else {
		t.partitions[r.PK] = slices.Insert(t.partitions[r.PK], i, r)
	}
}

// Get implements store.Table.
func (t *Table) Get(_ context.Context, key store.Key) ([]byte, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if i, found := t.find(key); found {
		return t.partitions[key.PK][i].text, nil
	}
	return nil, nil
}

// Query implements store.Table.
func (t *Table) Query(_ context.Context, q store.Query) ([][]byte, store.Cursor, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	rows := t.partitions[q.PK]
	if q.Index != "" {
		rows = t.indexed(q.PK)
	}
	rows = inRange(rows, q)
	var page [][]byte
	size := 0
	for n := range rows {
		r := rows[n]
		if q.Backward {
			r = rows[len(rows)-1-n]
		}
		page = append(page, r.text)
		size += len(r.text)
		if len(page) == q.Limit || size >= pageBytes {
			return page, store.Cursor{"sk": r.SK}, nil
		}
	}
	return page, nil, nil
}

// inRange returns the rows that are within a query's bounds and past its cursor.
func inRange(rows []row, q store.Query) []row {
	const justAfter = "\x00"
	index := func(sk string) int {
		i, _ := search(rows, sk)
		return i
	}
	low, high := index(q.From), len(rows)
	if q.To != "" {
		high = index(q.To + justAfter)
	}
	after, resumed := q.After["sk"]
	if resumed && q.Backward {
		high = min(high, index(after))
	} else if resumed {
		low = max(low, index(after+justAfter))
	}
	return rows[low:max(low, high)]
}

func (t *Table) indexed(status string) []row {
	var rows []row
	for _, partition := range t.partitions {
		for _, r := range partition {
			if r.Status == status && r.Seen != "" {
				r.SK = r.Seen + r.PK
				rows = append(rows, r)
			}
		}
	}
	slices.SortFunc(rows, func(a, b row) int { return cmp.Compare(a.SK, b.SK) })
	return rows
}

// Write implements store.Table.
func (t *Table) Write(_ context.Context, writes []store.Write) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	rows, err := parse(writes)
	if err != nil {
		return err
	}
	for _, w := range writes {
		if !t.holds(w.Key, w.If) {
			return store.ErrConflict
		}
	}
	for n, w := range writes {
		i, found := t.find(w.Key)
		if w.Delete && found {
			t.partitions[w.Key.PK] = slices.Delete(t.partitions[w.Key.PK], i, i+1)
		} else if w.Item != nil {
			t.set(rows[n])
		}
	}
	return nil
}

// parse holds a transaction to DynamoDB's limits, and returns a row for each write.
func parse(writes []store.Write) ([]row, error) {
	rows, keys, size := make([]row, len(writes)), map[store.Key]bool{}, 0
	for i, w := range writes {
		size += len(w.Item)
		tooLarge := i >= store.MaxTransactionItems || len(w.Item) > store.MaxItemBytes || size > store.MaxTransactionBytes
		keyTooLong := len(w.Key.PK) > store.MaxPartitionKeyBytes || len(w.Key.SK) > store.MaxSortKeyBytes
		if keys[w.Key] || tooLarge || keyTooLong {
			return nil, fmt.Errorf("the write of %v is repeated, or over a limit", w.Key)
		}
		keys[w.Key] = true
		if w.Item == nil {
			continue
		}
		rows[i].text = w.Item
		if err := json.Unmarshal(w.Item, &rows[i]); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// holds reports whether an item, or its absence, meets a condition.
func (t *Table) holds(key store.Key, c store.Condition) bool {
	if c == (store.Condition{}) {
		return true
	}
	i, found := t.find(key)
	if !found {
		return c.Absent
	}
	return c.Version != 0 && t.partitions[key.PK][i].Version == c.Version
}

// Increment implements store.Table.
func (t *Table) Increment(_ context.Context, key store.Key) (int64, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := row{Key: key, Version: 1}
	if i, found := t.find(key); found {
		r.Version += t.partitions[key.PK][i].Version
	}
	r.text = fmt.Appendf(nil, `{"pk":%q,"sk":%q,"format":%d,"lock":%d}`, key.PK, key.SK, store.Format, r.Version)
	t.set(r)
	return r.Version, nil
}

// Expire removes the items whose time to live has passed, as DynamoDB does in the end.
func (t *Table) Expire(now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for pk, rows := range t.partitions {
		t.partitions[pk] = slices.DeleteFunc(rows, func(r row) bool { return r.Expires != 0 && r.Expires <= now.Unix() })
	}
}

// Dump returns every item, in order of key.
func (t *Table) Dump() [][]byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	var all [][]byte
	for _, pk := range slices.Sorted(maps.Keys(t.partitions)) {
		for _, r := range t.partitions[pk] {
			all = append(all, r.text)
		}
	}
	return all
}
