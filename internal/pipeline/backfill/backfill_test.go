package backfill

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
	"holdfast/internal/store"
	"holdfast/internal/store/memory"
)

const account = "123456789012"

var now = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)

// attach is a grant that a CI role made a day ago.
func attach(id string, holder fact.Holder, policy string) *fact.Fact {
	return &fact.Fact{
		ID: id, Time: now.AddDate(0, 0, -1), Account: account, Event: "AttachRolePolicy", Op: fact.OpGrant,
		Holder: holder, Grant: fact.Grant("arn:aws:iam::aws:policy/" + policy),
		Actor: fact.Actor{Principal: "arn:aws:iam::" + account + ":role/ci", Session: id, Tool: fact.Terraform},
	}
}

func denial(id string, at time.Time) *fact.Fact {
	return &fact.Fact{
		ID: id, Time: at, Account: account, Op: fact.OpDeny, Holder: "role/web", Denial: &fact.Denial{Action: "s3:GetObject"},
	}
}

func newTable() *store.Store { return store.New(&memory.Table{}, new(settings.Default())) }

func importInto(t *testing.T, table Store, facts ...*fact.Fact) (Result, error) {
	return Import(t.Context(), table, new(settings.Default()), fact.NewSet(facts...), func() time.Time { return now })
}

func expectCounts(t *testing.T, table Store, want Counts, facts ...*fact.Fact) {
	t.Helper()
	if got, err := importInto(t, table, facts...); err != nil || got.Counts != want {
		t.Errorf("got %+v and %v, want %+v", got.Counts, err, want)
	}
}

func storedChanges(t *testing.T, table *store.Store) []*fact.Fact {
	return store.NewWholeSource(t.Context(), table).History(fact.HolderSubject(account, "role/web"))
}

func TestAnImportCanBeRunAgain(t *testing.T) {
	table, change := newTable(), attach("a", "role/web", "A")
	expectCounts(t, table, Counts{New: 2}, change, denial("b", now))
	expectCounts(t, table, Counts{New: 1, Repeated: 2}, change, denial("b", now), denial("c", now))
	stored := storedChanges(t, table)
	if len(stored) != 1 || stored[0].Origin != fact.OriginImport || change.Origin != "" {
		t.Errorf("stored %+v from %+v", stored, change)
	}
}

func TestAFactFromTheFutureIsNotStored(t *testing.T) {
	table, ahead := newTable(), attach("b", "role/web", "B")
	ahead.Time = now.Add(time.Hour)
	expectCounts(t, table, Counts{New: 1, Ahead: 2}, attach("a", "role/web", "A"), ahead, denial("c", ahead.Time))
	if stored := storedChanges(t, table); len(stored) != 1 {
		t.Errorf("stored %+v", stored)
	}
}

func TestADifferentChangeWithAStoredIDIsKeptAndAPoorerCopyIsNot(t *testing.T) {
	table := newTable()
	fromCSV, different := attach("a", "role/web", "A"), attach("a", "role/web", "B")
	fromCSV.Actor = fact.Actor{Principal: "a"}
	expectCounts(t, table, Counts{New: 1}, attach("a", "role/web", "A"))
	expectCounts(t, table, Counts{Repeated: 1}, fromCSV)
	expectCounts(t, table, Counts{New: 1, SharedID: 1}, different)
	expectCounts(t, table, Counts{Repeated: 1}, different)
	if stored := storedChanges(t, table); len(stored) != 2 {
		t.Errorf("stored %+v", stored)
	}
}

func TestOwnersAreCountedForTheEdgesThatArePresent(t *testing.T) {
	named, anonymous, removed := attach("b", "role/web", "B"), attach("c", "role/api", "C"), attach("d", "role/api", "D")
	named.Actor.Stack = "shop"
	anonymous.Actor = fact.Actor{}
	removed.Op = fact.OpRemove
	got, err := importInto(t, newTable(), attach("a", "role/web", "A"), named, anonymous, removed)
	if want := (Owners{Edges: 3, Owned: 2, Granted: 2, Named: 1}); err != nil || got.Owners != want {
		t.Errorf("got %+v and %v, want %+v", got.Owners, err, want)
	}
}

func TestNothingIsStoredFromLogsThatDoNotSayWhereTheyAreFrom(t *testing.T) {
	noAccount := attach("b", "role/api", "A")
	noAccount.Account = ""
	noRegion := &fact.Fact{ID: "b", Account: account, Op: fact.OpAuthWrite, Cluster: fact.Cluster{Name: "prod"}}
	for want, unplaced := range map[string]*fact.Fact{"give --account": noAccount, "give --region": noRegion} {
		table := newTable()
		_, err := importInto(t, table, attach("a", "role/web", "A"), unplaced)
		if err == nil || !strings.Contains(err.Error(), want) || len(storedChanges(t, table)) > 0 {
			t.Errorf("got %v, want %q and an empty table", err, want)
		}
	}
}

// noDenials is a table that refuses denials.
type noDenials struct{ *store.Store }

func (noDenials) AddDenials(context.Context, []*fact.Fact) (int, error) {
	return 0, errors.New("throttled")
}

func TestAnImportThatFailsSaysHowFarItGot(t *testing.T) {
	_, err := importInto(t, noDenials{newTable()}, attach("a", "role/web", "A"), denial("b", now))
	if err == nil || err.Error() != "stopped after 1 new fact; it is safe to run again: throttled" {
		t.Errorf("got %v", err)
	}
}
