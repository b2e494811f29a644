package simulate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/store"
)

// usage is what the pipeline has asked of AWS.
type usage struct {
	requests, bytesRead, bytesAdded, readUnits, writeUnits int // DynamoDB
	invocations, messages, alerts                          int
}

func (u usage) since(earlier usage) usage {
	return usage{
		u.requests - earlier.requests, u.bytesRead - earlier.bytesRead, u.bytesAdded - earlier.bytesAdded,
		u.readUnits - earlier.readUnits, u.writeUnits - earlier.writeUnits,
		u.invocations - earlier.invocations, u.messages - earlier.messages, u.alerts - earlier.alerts,
	}
}

// units rounds up as DynamoDB does. An item's JSON stands in for its size, which it overstates a little.
func units(size, unit int) int { return max(1, (size+unit-1)/unit) }

func (u *usage) read(items ...[]byte) {
	size := 0
	for _, it := range items {
		size += len(it)
	}
	u.requests, u.bytesRead, u.readUnits = u.requests+1, u.bytesRead+size, u.readUnits+units(size, 4<<10)
}

// table is the world's table as the functions see it: counted, and subject to faults.
type table struct{ *world }

func (t table) Get(ctx context.Context, key store.Key) (item []byte, err error) {
	t.authorize(ctx, onTable("GetItem", key.PK))
	err = t.call(ctx, "store", "get"+key.PK+key.SK, func() (err error) {
		item, err = t.memory.Get(ctx, key)
		t.used.read(item)
		return err
	})
	if err != nil {
		return nil, err
	}
	return item, nil
}

func (t table) Query(ctx context.Context, q store.Query) (page [][]byte, next store.Cursor, err error) {
	needed := onTable("Query", q.PK)
	if q.Index != "" {
		needed.resource += "/index/" + q.Index
	}
	t.authorize(ctx, needed)
	err = t.call(ctx, "store", q.PK, func() (err error) {
		if q.PK == t.unreadable {
			return errUnreadable
		}
		page, next, err = t.memory.Query(ctx, q)
		t.used.read(page...)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	return page, next, nil
}

func (t table) Increment(ctx context.Context, key store.Key) (version int64, err error) {
	t.authorize(ctx, onTable("UpdateItem", key.PK))
	err = t.call(ctx, "store", key.PK, func() (err error) {
		version, err = t.memory.Increment(ctx, key)
		t.used.requests++
		t.used.writeUnits++
		return err
	})
	return version, err
}

func (t table) Write(ctx context.Context, writes []store.Write) error {
	for _, w := range writes {
		t.authorize(ctx, onTable(actionOf(w), w.Key.PK))
	}
	return t.call(ctx, "store", writes[0].Key.PK+writes[0].Key.SK, func() error {
		t.used.requests++
		growth := 0
		for _, w := range writes {
			old, _ := t.memory.Get(ctx, w.Key)
			if w.Item != nil || w.Delete {
				growth += len(w.Item) - len(old)
			}
			cost := units(max(len(old), len(w.Item)), 1<<10)
			t.used.writeUnits += cost * min(len(writes), 2)
			if w.Key.SK == "finding" && strings.HasPrefix(w.Key.PK, "finding#") {
				t.used.writeUnits += 2 * cost // the index by status drops one entry and adds another
			}
		}
		err := t.memory.Write(ctx, writes)
		switch {
		case err == nil:
			t.used.bytesAdded += growth
			for _, w := range writes {
				t.observer(w)
				t.observeBulletins(w)
			}
		case !errors.Is(err, store.ErrConflict):
			t.fail("the table refused a write: %v", err)
		}
		return err
	})
}

func actionOf(w store.Write) string {
	switch {
	case w.Item != nil:
		return "PutItem"
	case w.Delete:
		return "DeleteItem"
	default:
		return "ConditionCheckItem"
	}
}

// observer notes each fact that reaches its home, and each finding.
func (w *world) observer(write store.Write) {
	kind, rest, _ := strings.Cut(write.Key.PK, "#")
	switch kind {
	case "finding":
		w.findingIDs[rest] = true
		return
	case "policy": // the only home of a listing
		if !bytes.Contains(write.Item, []byte(`"op":"list"`)) {
			return
		}
	case "journal": // the home of a few sorts of fact, and otherwise a list of copies
		isHome := strings.Contains(rest, "#sign-in#") || strings.Contains(rest, "#deploys#")
		hasOp := func(op fact.Op) bool { return bytes.Contains(write.Item, []byte(`"op":"`+op+`"`)) }
		if !isHome && !slices.ContainsFunc([]fact.Op{fact.OpGovern, fact.OpUsed, fact.OpRelease}, hasOp) {
			return
		}
	case "holder", "document", "cluster", "rbac", "denial", "resource":
	default:
		return
	}
	if write.Item == nil || strings.HasPrefix(write.Key.SK, "~") {
		return
	}
	f := &fact.Fact{}
	w.must(json.Unmarshal(write.Item, f))
	if first := w.stored[idOf(f)]; first == nil {
		w.stored[idOf(f)] = f
		w.facts.Add(f)
	} else if f.Origin != fact.OriginSnapshot && !f.Arrived.Equal(first.Arrived) {
		w.fail("a repeat of %s %s was stored again, and lost its first arrival", f.Event, f.ID)
	}
}

// idOf tells apart the facts of one record.
func idOf(f *fact.Fact) string { return f.ID + " " + string(f.Op) + " " + f.Subject().String() }
