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

func (t *Table) find(key store.Key) (int, bool) {
	return slices.BinarySearchFunc(t.partitions[key.PK], key.SK, func(r row, sk string) int { return cmp.Compare(r.SK, sk) })
}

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
	bound := func(sk string) int {
		i, _ := slices.BinarySearchFunc(rows, sk, func(r row, sk string) int { return cmp.Compare(r.SK, sk) })
		return i
	}
	low, high := bound(q.From), len(rows)
	if q.To != "" {
		high = bound(q.To + "\x00")
	}
	if after, resumed := q.After["sk"]; resumed && q.Backward {
		high = min(high, bound(after))
	} else if resumed {
		low = max(low, bound(after+"\x00"))
	}
	var page [][]byte
	for n, size := 0, 0; n < high-low; n++ {
		r := rows[low+n]
		if q.Backward {
			r = rows[high-1-n]
		}
		if page, size = append(page, r.text), size+len(r.text); len(page) == q.Limit || size >= pageBytes {
			return page, store.Cursor{"sk": r.SK}, nil
		}
	}
	return page, nil, nil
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
	rows, keys, size := make([]row, len(writes)), map[store.Key]bool{}, 0
	for i, w := range writes {
		if size += len(w.Item); keys[w.Key] || i >= store.MaxTransactionItems || len(w.Item) > store.MaxItemBytes || size > store.MaxTransactionBytes {
			return fmt.Errorf("the write of %v is repeated, or over a limit", w.Key)
		}
		if keys[w.Key], rows[i].text = true, w.Item; w.Item != nil {
			if err := json.Unmarshal(w.Item, &rows[i]); err != nil {
				return err
			}
		}
	}
	for _, w := range writes {
		i, found := t.find(w.Key)
		if w.If != (store.Condition{}) && (found && (w.If.Version == 0 || t.partitions[w.Key.PK][i].Version != w.If.Version) || !found && !w.If.Absent) {
			return store.ErrConflict
		}
	}
	for n, w := range writes {
		if i, found := t.find(w.Key); w.Delete && found {
			t.partitions[w.Key.PK] = slices.Delete(t.partitions[w.Key.PK], i, i+1)
		} else if w.Item != nil {
			t.set(rows[n])
		}
	}
	return nil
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
