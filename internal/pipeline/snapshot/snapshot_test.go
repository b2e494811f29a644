package snapshot

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"testing"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/inventory"
	"holdfast/internal/pipeline/telemetry"
	"holdfast/internal/store"
	"holdfast/internal/store/memory"
)

const (
	account = "123456789012"
	managed = "arn:aws:iam::aws:policy/ReadOnlyAccess"
)

// rig is an account whose IAM gives one role to a page, which moto cannot be made to do.
type rig struct {
	*Snapshotter
	t      *testing.T
	now    time.Time
	roles  []string
	broken string // the marker of a page that fails
	pages  []string
	asked  int
}

func newRig(t *testing.T, roles ...string) *rig {
	s := new(settings.Default())
	r := &rig{t: t, roles: roles, now: time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC), broken: "none"}
	r.Snapshotter = &Snapshotter{Store: store.New(&memory.Table{}, s), IAM: func(string) IAM { return r }, Queue: r, Settings: s, Meter: telemetry.New(io.Discard, "")}
	return r
}

func (r *rig) Send(context.Context, string, string) error { r.asked++; return nil }

func (r *rig) Details(_ context.Context, marker string) (*inventory.Details, error) {
	if r.pages = append(r.pages, marker); marker == r.broken {
		return nil, errors.New("throttled")
	}
	n, _ := strconv.Atoi(marker)
	d := &inventory.Details{RoleDetailList: []inventory.Holder{{
		ARN: "arn:aws:iam::" + account + ":role/" + r.roles[n], RoleID: r.roles[n], AttachedManagedPolicies: []inventory.Attachment{{PolicyARN: managed}},
	}}}
	if n+1 < len(r.roles) {
		d.Marker = strconv.Itoa(n + 1)
	}
	return d, nil
}

func (r *rig) Policy(_ context.Context, _ fact.Grant, known string) (inventory.Version, error) {
	v := inventory.Version{VersionID: "v1", IsDefaultVersion: true}
	if known != v.VersionID {
		v.Document = `{"Statement":[]}`
	}
	return v, nil
}

func (r *rig) take(after time.Duration, hurried bool) error {
	r.now = r.now.Add(after)
	return r.Take(r.t.Context(), account, func() time.Time { return r.now }, func() bool { return hurried })
}

func (r *rig) has(subject fact.Subject) bool {
	f, _ := r.Store.SnapshotBefore(r.t.Context(), subject, r.now.Add(time.Second))
	return f != nil
}

func (r *rig) observations(role string) (all []*fact.Fact) {
	ledger, _ := r.Store.Ledger(r.t.Context(), holder(role), true)
	return slices.DeleteFunc(ledger.Facts, func(f *fact.Fact) bool { return f.Op != fact.OpObserve })
}

func holder(role string) fact.Subject {
	return fact.HolderSubject(account, fact.NewHolder(fact.Role, role))
}

func TestASnapshotContinuesWhereItStoppedAndCountsOnlyWhenWhole(t *testing.T) {
	r := newRig(t, "a", "b", "c")
	for range 3 {
		if err := r.take(time.Minute, true); err != nil || r.has(holder("a")) {
			t.Fatalf("a partial snapshot was taken for a whole one, or failed: %v", err)
		}
	}
	if err := r.take(time.Minute, true); err != nil || r.asked != 3 || !slices.Equal(r.pages, []string{"", "1", "2"}) {
		t.Errorf("%v after asking %d times and reading the pages %q", err, r.asked, r.pages)
	}
	if !r.has(holder("a")) || !r.has(holder("c")) || !r.has(fact.DocumentSubject(account, managed)) {
		t.Error("the whole snapshot lacks a role, or the AWS-managed policy's text")
	}
}

func TestOnlyAWholeSnapshotConcludesThatARoleIsGone(t *testing.T) {
	r := newRig(t, "a", "b", "c")
	_ = r.take(0, false)
	r.roles, r.broken = []string{"a", "b"}, "1"
	if err := r.take(time.Hour, false); err == nil || !r.has(holder("c")) || len(r.observations("b")) != 1 {
		t.Errorf("a failed snapshot gave %v, or lost a role that it had not reached", err)
	}
	r.broken = "none"
	if err := r.take(time.Hour, false); err != nil || r.has(holder("c")) || !r.has(holder("a")) || r.observations("c")[1].Observed != nil {
		t.Errorf("the resumed snapshot gave %v, or is wrong about what is gone", err)
	}
}

func TestARoleCreatedAgainDuringASnapshotIsNotTakenForGone(t *testing.T) {
	r := newRig(t, "a", "b", "c")
	_ = r.take(0, false)
	r.roles = []string{"b", "c"}
	_ = r.take(time.Hour, true)
	at := r.now.Add(time.Minute) // after its page was read
	_, _ = r.Store.AddFact(t.Context(), &fact.Fact{ID: "1", Time: at, Arrived: at, Account: account, Op: fact.OpCreate, Holder: "role/a"})
	if err := r.take(5*time.Minute, false); err != nil || len(r.observations("a")) != 1 {
		t.Errorf("got %v and %d observations", err, len(r.observations("a")))
	}
}

func TestARoleThatEventsChangedIsObservedAgainEvenIfItLooksTheSame(t *testing.T) {
	r := newRig(t, "a", "b")
	_ = r.take(0, false)
	at := r.now.Add(10 * time.Minute) // the event that put it back was lost
	_, _ = r.Store.AddFact(t.Context(), &fact.Fact{ID: "1", Time: at, Arrived: at, Account: account, Op: fact.OpRemove, Holder: "role/a", Grant: managed})
	_ = r.take(time.Hour, false)
	_ = r.take(time.Hour, false)
	if a, b := len(r.observations("a")), len(r.observations("b")); a != 2 || b != 1 {
		t.Errorf("a was observed %d times and b %d, want 2 and 1", a, b)
	}
}

func TestAnOrganizationThatCannotBeListedKeepsItsAccounts(t *testing.T) {
	r := newRig(t)
	r.Accounts = func(context.Context) ([]string, error) { return []string{account, "210987654321"}, nil }
	_ = r.Plan(t.Context(), r.now)
	r.Accounts = func(context.Context) ([]string, error) { return []string{account}, errors.New("denied") }
	if err := r.Plan(t.Context(), r.now); err == nil || r.asked != 4 {
		t.Errorf("got %v and %d requests, want an error and 4", err, r.asked)
	}
}
