package restore

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/inventory"
	"holdfast/internal/pipeline/evaluate"
	"holdfast/internal/pipeline/telemetry"
	"holdfast/internal/store"
	"holdfast/internal/store/memory"
)

const (
	account             = "123456789012"
	api     fact.Holder = "role/orders-api"
	orders  fact.Grant  = "arn:aws:iam::" + account + ":policy/orders"
)

func allowing(action string) string {
	return `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"` + action + `","Resource":"*"}]}`
}

func trusting(service string) string {
	return `{"Statement":[{"Effect":"Allow","Action":"sts:AssumeRole","Principal":{"Service":"` + service + `"}}]}`
}

// terraform is one run of Terraform, as a role and in a session.
func terraform(role, session string) fact.Actor {
	return fact.Actor{Principal: "arn:aws:iam::" + account + ":role/" + role, Session: session, Tool: fact.Terraform}
}

// fakeIAM holds the role api, and some managed policies.
type fakeIAM struct {
	role     *inventory.Live
	policies map[fact.Grant]string
	// grantErr is what Grant answers. Calls and grants count every call, and the writes that took effect.
	grantErr      error
	calls, grants int
}

func (f *fakeIAM) Account(context.Context) (string, error) { return account, nil }

func (f *fakeIAM) Holder(context.Context, fact.Holder) (*inventory.Live, error) {
	f.calls++
	return f.role, nil
}

func (f *fakeIAM) Policy(_ context.Context, arn fact.Grant, _ string) (inventory.Version, error) {
	f.calls++
	return inventory.Version{Document: inventory.Text(f.policies[arn])}, nil
}

func (f *fakeIAM) Inline(_ context.Context, _ fact.Holder, name string) (string, error) {
	edge, _ := f.role.Edge(fact.Inline(name))
	return edge.Document, nil
}

func (f *fakeIAM) Grant(_ context.Context, _ fact.Holder, g fact.Grant, document string) error {
	f.calls++
	if f.grantErr == nil {
		f.grants++
		f.set(fact.ObservedEdge{Grant: g, Document: document})
	}
	return f.grantErr
}

func (f *fakeIAM) VersionText(context.Context, fact.Grant, string) (string, error) { return "", nil }

func (f *fakeIAM) SetDefaultVersion(context.Context, fact.Grant, string) error {
	return codedError("NoSuchEntity")
}

func (f *fakeIAM) AddDefaultVersion(_ context.Context, arn fact.Grant, document string) error {
	f.grants++
	f.policies[arn] = document
	return nil
}

func (f *fakeIAM) set(edge fact.ObservedEdge) {
	f.remove(edge.Grant)
	f.role.Edges = append(f.role.Edges, edge)
}

func (f *fakeIAM) remove(g fact.Grant) {
	isGrant := func(e fact.ObservedEdge) bool { return e.Grant == g }
	f.role.Edges = slices.DeleteFunc(slices.Clone(f.role.Edges), isGrant)
}

// codedError is an error as an AWS service gives it.
type codedError string

func (e codedError) Error() string     { return string(e) }
func (e codedError) ErrorCode() string { return string(e) }

// world is a table in memory, the real evaluator, and a fake IAM. It is also the restorer's store and pause switch, so
// that it can stand in for the snapshots.
type world struct {
	*store.Store
	t        *testing.T
	now      time.Time
	settings *settings.Settings
	iam      *fakeIAM
	events   int

	snapshots map[fact.Subject]*fact.Fact
	budgetErr error
	// alerts holds every alert that the evaluator sent.
	alerts []finding.Finding
}

func newWorld(t *testing.T) *world {
	s := settings.Default()
	s.Restore.Mode = settings.RestoreAuto
	s.Restore.DeployRoles = []string{"role/ci-*"}
	s.Restore.Policies = []string{string(orders)}
	role := &inventory.Live{Observation: fact.Observation{
		ID:    "AROA1",
		Tags:  map[string]string{s.Restore.Tag: settings.OptIn},
		Edges: []fact.ObservedEdge{{Grant: fact.Trust, Document: trusting("lambda.amazonaws.com")}},
	}}
	return &world{
		Store:     store.New(&memory.Table{}, &s),
		t:         t,
		now:       time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC),
		settings:  &s,
		iam:       &fakeIAM{role: role, policies: map[fact.Grant]string{orders: allowing("sqs:SendMessage")}},
		snapshots: map[fact.Subject]*fact.Fact{},
	}
}

func (w *world) Paused(context.Context) (bool, error) { return false, nil }

// StackOf says that CloudFormation owns no role.
func (w *world) StackOf(context.Context, string, string) (string, error) { return "", nil }

func (w *world) Publish(_ context.Context, alert *finding.Finding) error {
	w.alerts = append(w.alerts, *alert)
	return nil
}

func (w *world) SnapshotBefore(_ context.Context, subject fact.Subject, t time.Time) (*fact.Fact, error) {
	if seen := w.snapshots[subject]; seen != nil && seen.Time.Before(t) {
		return seen, nil
	}
	return nil, nil
}

func (w *world) Budget(ctx context.Context, account string) (store.Budget, error) {
	if w.budgetErr != nil {
		return store.Budget{}, w.budgetErr
	}
	return w.Store.Budget(ctx, account)
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// snapshot notes IAM as it is, and lets an hour pass.
func (w *world) snapshot() {
	w.now = w.now.Add(time.Minute)
	seen := []*fact.Fact{{Op: fact.OpObserve, Holder: api, Observed: new(w.iam.role.Observation)}}
	for arn, text := range w.iam.policies {
		seen = append(seen, &fact.Fact{Op: fact.OpObservePolicy, Grant: arn, Document: text})
	}
	for _, f := range seen {
		inventory.Stamp(f, account, w.now)
		w.snapshots[f.Subject()] = f
	}
	w.now = w.now.Add(time.Hour)
}

// call stores the event of a call that is made a second from now, and carries a change to the role api over to IAM.
func (w *world) call(by fact.Actor, op fact.Op, holder fact.Holder, grant fact.Grant) {
	w.now = w.now.Add(time.Second)
	w.deliver(&fact.Fact{Time: w.now, Actor: by, Op: op, Holder: holder, Grant: grant})
	switch {
	case holder == api && op == fact.OpGrant:
		w.iam.set(fact.ObservedEdge{Grant: grant})
	case holder == api && op == fact.OpRemove:
		w.iam.remove(grant)
	}
}

// deliver stores an event that arrives now.
func (w *world) deliver(f *fact.Fact) {
	w.events++
	f.ID, f.Event = fmt.Sprint("event-", w.events), string(f.Op)
	f.Account, f.Origin, f.Arrived = account, fact.OriginEvent, w.now
	_, err := w.AddFact(w.t.Context(), f)
	w.check(err)
}

func (w *world) attach(by fact.Actor, role fact.Holder) { w.call(by, fact.OpGrant, role, orders) }
func (w *world) detach(by fact.Actor, role fact.Holder) { w.call(by, fact.OpRemove, role, orders) }
func (w *world) list(by fact.Actor)                     { w.call(by, fact.OpList, "", orders) }

func (w *world) destroy(by fact.Actor, role fact.Holder) {
	w.detach(by, role)
	w.call(by, fact.OpDelete, role, "")
}

// wait does all the work that falls due, a tick at a time, and returns the restorer's last error.
func (w *world) wait(d time.Duration) (lastErr error) {
	ctx, meter := w.t.Context(), telemetry.New(io.Discard, "test")
	evaluator := &evaluate.Evaluator{
		Store: w.Store, Publisher: w, Stacks: w, Settings: w.settings, Meter: meter, Clock: time.Now,
	}
	restorer := &Restorer{
		Store:    w,
		IAM:      func(string) IAM { return w.iam },
		Switch:   w,
		Settings: w.settings,
		Meter:    meter,
		Sleep:    func(time.Duration) {},
	}
	for range d / store.Tick {
		w.now = w.now.Add(store.Tick)
		tasks, err := w.Due(ctx, w.now, 0)
		w.check(err)
		for _, task := range tasks {
			if task.Kind == store.Restore {
				lastErr = restorer.Handle(ctx, w.now, task)
				continue
			}
			w.check(evaluator.Handle(ctx, w.now, store.Job{Account: account, Queued: w.now, Tasks: []store.Task{task}}))
		}
	}
	return lastErr
}

// expect lets the work finish, and compares the outcomes in the last alert, such as "refused opt-in", latest first.
func (w *world) expect(want ...string) {
	w.t.Helper()
	w.check(w.wait(15 * time.Minute))
	if len(w.alerts) == 0 {
		w.t.Fatal("there was no alert")
	}
	var got []string
	for _, r := range w.alerts[len(w.alerts)-1].Restores {
		got = append(got, strings.TrimSpace(string(r.Outcome)+" "+r.Guard))
	}
	if !slices.Equal(got, want) {
		w.t.Errorf("the outcomes are %q, want %q", got, want)
	}
	restored := slices.DeleteFunc(got, func(outcome string) bool { return outcome != string(finding.Restored) })
	if w.iam.grants != len(restored) {
		w.t.Errorf("IAM had %d attaches for %d restores", w.iam.grants, len(restored))
	}
}
