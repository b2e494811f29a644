package evaluate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"testing"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/telemetry"
	"holdfast/internal/store"
	"holdfast/internal/store/memory"
)

// hostileTable cannot read one partition, and ends the invocation after some number of reads.
type hostileTable struct {
	store.Table
	broken string
	reads  int
	expire context.CancelFunc
}

func (h *hostileTable) Query(ctx context.Context, q store.Query) ([][]byte, store.Cursor, error) {
	h.reads--
	if h.reads == 0 {
		h.expire()
	}
	if ctx.Err() != nil || q.PK == h.broken {
		return nil, nil, errors.New("cannot read")
	}
	return h.Table.Query(ctx, q)
}

func TestAJobThatIsTooLongOrHasOneBadSubjectStillGetsDone(t *testing.T) {
	const account, roles = "123456789012", 300
	s, now := new(settings.Default()), time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	table := &hostileTable{Table: &memory.Table{}, broken: fact.HolderSubject(account, "role/app-7").String()}
	plain := store.New(table.Table, s)
	for i := range roles {
		f := &fact.Fact{
			ID:      fmt.Sprint(i),
			Time:    now,
			Arrived: now,
			Account: account,
			Op:      fact.OpCreate,
			Holder:  fact.Holder(fmt.Sprint("role/app-", i)),
		}
		if _, err := plain.AddFact(t.Context(), f); err != nil {
			t.Fatal(err)
		}
	}
	e := &Evaluator{Store: store.New(table, s), Settings: s, Meter: telemetry.New(io.Discard, "")}
	for range 20 {
		now = now.Add(time.Minute)
		tasks, _ := plain.Due(t.Context(), now, 0)
		ctx, cancel := context.WithCancel(t.Context())
		table.reads, table.expire = roles/2, cancel
		_ = e.Handle(ctx, now, store.Job{Account: account, Tasks: tasks})
		cancel()
	}
	if left, _ := plain.Due(t.Context(), now, 0); len(left) != 1 || left[0].Subject.String() != table.broken {
		t.Errorf("%d tasks are left, want only the bad subject's", len(left))
	}
}
