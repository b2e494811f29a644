package evaluate

import (
	"bytes"
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/telemetry"
	"holdfast/internal/store"
	"holdfast/internal/store/memory"
)

// The evaluator is proved under faults in test/simulate. This is the fault that never passes.

type inbox []finding.Finding

func (in *inbox) Publish(_ context.Context, alert *finding.Finding) error {
	*in = append(*in, *alert)
	return nil
}

func TestAnUnreadableSubjectDoesNotHoldUpItsAccount(t *testing.T) {
	const account = "123456789012"
	start, ctx, table, s := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC), t.Context(), &memory.Table{}, settings.Default()
	s.Watch = []string{"user/*"}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	var alerts inbox
	st := store.New(table, &s)
	e := Evaluator{Store: st, Publisher: &alerts, Settings: &s, Meter: telemetry.New(io.Discard, "test")}
	for _, name := range []string{"damaged", "sound"} {
		_, err := st.AddFact(ctx, &fact.Fact{
			ID:      name,
			Time:    start,
			Arrived: start,
			Account: account,
			Op:      fact.OpRemove,
			Holder:  fact.NewHolder(fact.User, name),
			Grant:   fact.Inline("main"),
		})
		must(err)
	}
	key := store.Key{PK: fact.HolderSubject(account, "user/damaged").String(), SK: "~state"}
	must(
		table.Write(ctx,
			[]store.Write{{Key: key, Item: []byte(`{"pk":"` + key.PK + `","sk":"~state","format":1,"data":"AAAA"}`)}}),
	)

	now := start.Add(s.Windows.Settle.D() + stuck)
	tasks, err := st.Due(ctx, now, 10)
	must(err)
	err = e.Handle(ctx, now, store.Job{Account: account, Queued: now, Tasks: tasks})
	if err == nil || !strings.Contains(err.Error(), key.PK) {
		t.Errorf("got %v, want an error that names %s", err, key.PK)
	}
	if len(alerts) != 1 || alerts[0].Losses[0].Holder != "user/sound" {
		t.Errorf("got the alerts %v, want one for user/sound", alerts)
	}
	if left, err := st.Due(ctx, now, 10); err != nil || len(left) != 1 || left[0].Fact.ID != "damaged" {
		t.Errorf("the tasks left are %v, want the damaged subject's: %v", left, err)
	}
}

func TestAJobThatWasAlreadyDoneDoesNothing(t *testing.T) {
	const account = "123456789012"
	start, table, s := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC), &memory.Table{}, settings.Default()
	st := store.New(table, &s)
	create := &fact.Fact{ID: "1", Time: start, Arrived: start, Account: account, Op: fact.OpCreate, Holder: "role/app"}
	if _, err := st.AddFact(t.Context(), create); err != nil {
		t.Fatal(err)
	}
	now := start.Add(s.Windows.Settle.D())
	tasks, _ := st.Due(t.Context(), now, 0)
	e := Evaluator{Store: st, Settings: &s, Meter: telemetry.New(io.Discard, "test")}
	var dumps [][]byte
	for _, queued := range []time.Time{now, now.Add(store.Tick)} { // the second tick came before the first job ended
		if err := e.Handle(t.Context(), queued, store.Job{Account: account, Queued: queued, Tasks: tasks}); err != nil {
			t.Fatal(err)
		}
		dumps = append(dumps, bytes.Join(table.Dump(), nil))
	}
	if !bytes.Contains(dumps[0], []byte("~state")) || !bytes.Equal(dumps[0], dumps[1]) {
		t.Errorf("the first job left\n%s\nand the second\n%s", dumps[0], dumps[1])
	}
}
