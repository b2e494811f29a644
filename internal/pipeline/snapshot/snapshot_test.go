package snapshot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/aws/smithy-go"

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

var (
	errThrottled     = fmt.Errorf("IAM: %w", &smithy.GenericAPIError{Code: "Throttling"})
	errTableThrottle = &smithy.GenericAPIError{Code: "ProvisionedThroughputExceededException"}
	errBadMarker     = &smithy.GenericAPIError{Code: "InvalidInput"}
)

// rig is an account whose IAM gives one role to a page, which moto cannot be made to do. It is the queue as well.
type rig struct {
	*Snapshotter
	t     *testing.T
	table *recordingStore
	now   time.Time
	roles []string
	// failures gives the error for a page, by its marker.
	failures map[string]error
	pages    []string  // the markers that were asked for
	queued   []Request // the requests that wait in the queue
}

// recordingStore notes what it is asked to observe and to schedule.
type recordingStore struct {
	*store.Store
	mu        sync.Mutex
	observed  []*fact.Fact
	scheduled []store.Task
	// throttleAt refuses, once, the task that comes after this many.
	throttleAt int
}

func (s *recordingStore) AddObservation(ctx context.Context, f *fact.Fact) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.observed = append(s.observed, f)
	return s.Store.AddObservation(ctx, f)
}

func (s *recordingStore) Schedule(ctx context.Context, task store.Task) error {
	if s.throttleAt > 0 && len(s.scheduled) == s.throttleAt {
		s.throttleAt = 0
		return errTableThrottle
	}
	s.scheduled = append(s.scheduled, task)
	return s.Store.Schedule(ctx, task)
}

func newRig(t *testing.T, roles ...string) *rig {
	s := new(settings.Default())
	r := &rig{
		t: t, roles: roles, now: time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC),
		table: &recordingStore{Store: store.New(&memory.Table{}, s)},
	}
	r.Snapshotter = &Snapshotter{
		Store: r.table, IAM: func(string) IAM { return r }, Queue: r, Settings: s, Meter: telemetry.New(io.Discard, ""),
	}
	return r
}

func (r *rig) Send(_ context.Context, _, body string) error {
	var request Request
	r.check(json.Unmarshal([]byte(body), &request))
	r.queued = append(r.queued, request)
	return nil
}

func (r *rig) Details(_ context.Context, marker string) (*inventory.Details, error) {
	r.pages = append(r.pages, marker)
	if err := r.failures[marker]; err != nil {
		return nil, err
	}
	n, _ := strconv.Atoi(marker)
	role := inventory.Holder{
		ARN: "arn:aws:iam::" + account + ":role/" + r.roles[n], RoleID: r.roles[n],
		AttachedManagedPolicies: []inventory.Attachment{{PolicyARN: managed}},
	}
	page := &inventory.Details{RoleDetailList: []inventory.Holder{role}}
	if n+1 < len(r.roles) {
		page.Marker = strconv.Itoa(n + 1)
	}
	return page, nil
}

func (r *rig) Policy(_ context.Context, _ fact.Grant, known string) (inventory.Version, error) {
	version := inventory.Version{VersionID: "v1", IsDefaultVersion: true}
	if known != version.VersionID {
		version.Document = `{"Statement":[]}`
	}
	return version, nil
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// Whether a pass is short of time, and so takes only one step.
const (
	hurried   = true
	unhurried = false
)

// pass serves the request at the head of the queue, or else the hourly one, after some time.
func (r *rig) pass(after time.Duration, hurry bool) error {
	request := Request{Account: account}
	if len(r.queued) > 0 {
		request, r.queued = r.queued[0], r.queued[1:]
	}
	r.now = r.now.Add(after)
	return r.Handle(r.t.Context(), request, func() time.Time { return r.now }, func() bool { return hurry })
}

// hour serves the next hourly request and all that follow from it. It returns the last one's error.
func (r *rig) hour(hurry bool) error {
	err := r.pass(time.Hour, hurry)
	for len(r.queued) > 0 {
		err = r.pass(time.Second, hurry)
	}
	return err
}

func (r *rig) progress() store.Progress {
	progress, err := r.table.Progress(r.t.Context(), account)
	r.check(err)
	return progress
}

// has reports whether the last whole snapshot saw a subject.
func (r *rig) has(subject fact.Subject) bool {
	f, err := r.table.SnapshotBefore(r.t.Context(), subject, r.now.Add(time.Second))
	r.check(err)
	return f != nil
}

func (r *rig) observations(role string) []*fact.Fact {
	ofAnother := func(f *fact.Fact) bool { return f.Subject() != holder(role) }
	return slices.DeleteFunc(slices.Clone(r.table.observed), ofAnother)
}

// event stores a change to the role "a".
func (r *rig) event(op fact.Op, grant fact.Grant, at time.Time) {
	f := &fact.Fact{ID: "1", Time: at, Arrived: at, Account: account, Op: op, Holder: "role/a", Grant: grant}
	_, err := r.table.AddFact(r.t.Context(), f)
	r.check(err)
}

func holder(role string) fact.Subject {
	return fact.HolderSubject(account, fact.NewHolder(fact.Role, role))
}

func TestASnapshotContinuesWhereItStoppedAndCountsOnlyWhenWhole(t *testing.T) {
	r := newRig(t, "a", "b", "c")
	for range 3 {
		r.check(r.pass(time.Minute, hurried))
		if r.has(holder("a")) || len(r.queued) != 1 {
			t.Fatalf("a partial snapshot was taken for a whole one, or left the queue as %v", r.queued)
		}
	}
	r.check(r.pass(time.Minute, hurried))
	if len(r.queued) > 0 || !slices.Equal(r.pages, []string{"", "1", "2"}) {
		t.Errorf("it read the pages %q, and left the queue as %v", r.pages, r.queued)
	}
	if !r.has(holder("a")) || !r.has(holder("c")) || !r.has(fact.DocumentSubject(account, managed)) {
		t.Error("the whole snapshot lacks a role, or the AWS-managed policy's text")
	}
}

func TestAThrottledSnapshotGoesOnAtOnceFromItsPlace(t *testing.T) {
	for _, failure := range []error{errThrottled, context.DeadlineExceeded} {
		r := newRig(t, "a", "b", "c")
		r.failures = map[string]error{"1": failure}
		r.check(r.pass(0, unhurried))
		if len(r.queued) != 1 || r.progress().Error != "" {
			t.Fatalf("%v: the queue holds %v, and the progress is %+v", failure, r.queued, r.progress())
		}
		r.failures = nil
		r.check(r.pass(time.Second, unhurried))
		if !r.has(holder("c")) || !slices.Equal(r.pages, []string{"", "1", "1", "2"}) {
			t.Errorf("%v: it read the pages %q", failure, r.pages)
		}
	}
}

func TestHoursOfThrottlingAreReportedAndLoseNoPage(t *testing.T) {
	r := newRig(t, "a", "b", "c")
	r.failures = map[string]error{"2": errThrottled}
	for range 4 {
		r.pages = nil
		err := r.hour(unhurried)
		if !errors.Is(err, errThrottled) || r.progress().Error == "" || len(r.pages) > 15 {
			t.Fatalf("an hour of throttling gave %v, after %d calls", err, len(r.pages))
		}
	}
	r.failures, r.pages = nil, nil
	r.check(r.hour(unhurried))
	if !r.has(holder("c")) || !slices.Equal(r.pages, []string{"2"}) || r.progress().Error != "" {
		t.Errorf("afterwards it read the pages %q, and the progress is %+v", r.pages, r.progress())
	}
}

func TestASnapshotThatNeedsHoursIsFinished(t *testing.T) {
	r := newRig(t, numbered(3*maxPasses)...)
	for range 4 {
		r.check(r.hour(hurried))
	}
	if !r.has(holder(r.roles[0])) || len(r.pages) != len(r.roles) {
		t.Errorf("it read %d pages of %d, and the progress is %+v", len(r.pages), len(r.roles), r.progress())
	}
}

func TestASnapshotThatKeepsFailingAtOnePageStartsOver(t *testing.T) {
	r := newRig(t, "a", "b")
	r.failures = map[string]error{"1": errBadMarker}
	for range 3 {
		if err := r.hour(unhurried); err == nil {
			t.Fatal("the failure was not reported")
		}
	}
	if !slices.Equal(r.pages, []string{"", "1", "1", "", "1"}) {
		t.Errorf("it read the pages %q", r.pages)
	}
}

func TestOnlyAWholeSnapshotConcludesThatARoleIsGone(t *testing.T) {
	r := newRig(t, "a", "b", "c")
	r.check(r.hour(unhurried))
	r.roles, r.failures = []string{"a", "b"}, map[string]error{"1": errBadMarker}
	err := r.hour(unhurried)
	if err == nil || !r.has(holder("c")) || len(r.observations("b")) != 1 {
		t.Errorf("a failed snapshot gave %v, or lost a role that it had not reached", err)
	}
	r.failures = nil
	r.check(r.hour(unhurried))
	if r.has(holder("c")) || !r.has(holder("a")) || r.observations("c")[1].Observed != nil {
		t.Error("the resumed snapshot is wrong about what is gone")
	}
}

func TestARoleCreatedAgainDuringASnapshotIsNotTakenForGone(t *testing.T) {
	r := newRig(t, "a", "b", "c")
	r.check(r.hour(unhurried))
	r.roles = []string{"b", "c"}
	r.check(r.pass(time.Hour, hurried))
	r.event(fact.OpCreate, "", r.now.Add(time.Minute)) // after its page was read
	r.check(r.pass(5*time.Minute, unhurried))
	if n := len(r.observations("a")); n != 1 {
		t.Errorf("it was observed %d times, want once", n)
	}
}

func TestARoleThatEventsChangedIsObservedAgainEvenIfItLooksTheSame(t *testing.T) {
	r := newRig(t, "a", "b")
	r.check(r.hour(unhurried))
	r.event(fact.OpRemove, managed, r.now.Add(10*time.Minute)) // the event that put it back was lost
	r.check(r.hour(unhurried))
	r.check(r.hour(unhurried))
	if a, b := len(r.observations("a")), len(r.observations("b")); a != 2 || b != 1 {
		t.Errorf("a was observed %d times and b %d, want 2 and 1", a, b)
	}
}

func numbered(count int) []string {
	var roles []string
	for i := range count {
		roles = append(roles, fmt.Sprintf("app-%03d", i))
	}
	return roles
}

func TestAFirstSnapshotHasNothingJudgedAgain(t *testing.T) {
	r := newRig(t, "a", "b", "c")
	r.check(r.hour(hurried)) // so that its later passes find the sightings of its first
	r.check(r.hour(unhurried))
	if len(r.table.scheduled) > 0 {
		t.Errorf("it scheduled %v", r.table.scheduled)
	}
}

func TestAfterAnUpgradeEveryHolderIsJudgedAgainOnce(t *testing.T) {
	r := newRig(t, numbered(2*rejudgeBatch+50)...)
	r.check(r.hour(unhurried))
	upgraded := r.progress()
	upgraded.Rejudge = true
	r.check(r.table.SaveProgress(t.Context(), account, upgraded))

	r.table.throttleAt = rejudgeBatch + 20
	r.check(r.hour(unhurried))
	r.check(r.hour(unhurried))
	if len(r.table.scheduled) != len(r.roles) {
		t.Fatalf("%d tasks for %d holders", len(r.table.scheduled), len(r.roles))
	}
	for i, task := range r.table.scheduled {
		isBackgroundEvaluation := task.Kind == store.Evaluate && task.Background
		if !isBackgroundEvaluation || task.Account != account || task.Subject != holder(r.roles[i]) {
			t.Errorf("task %d is %+v", i, task)
		}
	}
}
