package compat

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/dispatch"
	"holdfast/internal/pipeline/evaluate"
	"holdfast/internal/pipeline/telemetry"
	"holdfast/internal/store"
)

// table-format-1-in-use.jsonl is what format 1's own code stored over 40 days, with 30 days of history kept:
//
//   - role/old lost a policy on day 0. The finding is open, and the listing behind it has expired.
//   - role/bounded has had a boundary since day 30, whose text format 1 did not know it to depend on.
//   - role/watched lost a policy on day 31, which was dismissed, and another on day 34, which that dismissal hid.
//   - role/node has flapped 30 times since day 35.
//   - role/first has just been swept. The tasks for role/second, in the same sweep, and for an import are still due.
const (
	oldID, dismissedID, flapID, sweepID = "c75c32603331", "bae98d52bdcd", "9e95451644c0", "9d70c2d03b81"

	day = 24 * 60 // in the minutes that at counts
)

func minute(n int) time.Time { return start.Add(time.Duration(n) * time.Minute) }

// upgraded is that table under this release, once it has done what was due and what the first snapshot asks for.
func upgraded(t *testing.T) *installation {
	t.Helper()
	text, err := os.ReadFile("testdata/table-format-1-in-use.jsonl")
	must(t, err)
	in := install().restore(t, text)
	in.settings.Restore.Mode, in.settings.Watch = settings.RestoreOff, []string{"role/watched"}
	in.settings.Retention.History = 30 * settings.Day
	in.tick(t, minute(40*day))
	for _, holder := range []fact.Holder{"role/old", "role/bounded", "role/watched", "role/node", "role/first"} {
		again := store.Task{Kind: store.Evaluate, Due: minute(40 * day), Account: account, Background: true}
		again.Subject = fact.HolderSubject(account, holder)
		must(t, in.Schedule(t.Context(), again))
	}
	in.tick(t, minute(40*day+1))
	return in
}

// jobs is a queue that runs the evaluator.
type jobs func(store.Job) error

func (handle jobs) Send(_ context.Context, _, body string) error {
	var job store.Job
	if err := json.Unmarshal([]byte(body), &job); err != nil {
		return err
	}
	return handle(job)
}

// tick runs the real dispatcher, and the evaluator on what it queues.
func (in *installation) tick(t *testing.T, now time.Time) {
	t.Helper()
	meter := telemetry.New(io.Discard, "test")
	e := evaluate.Evaluator{
		Store: in.Store, Publisher: in, Stacks: in, Settings: &in.settings, Meter: meter, Clock: time.Now,
	}
	queue := jobs(func(job store.Job) error { return e.Handle(t.Context(), now, job) })
	d := dispatch.Dispatcher{
		Store:  in.Store,
		Queues: map[store.TaskKind]dispatch.Queue{store.Evaluate: queue},
		Meter:  meter,
	}
	must(t, d.Tick(t.Context(), now))
}

// outline gives a finding's kind, status and losses.
func outline(f finding.Finding) string {
	parts := []string{fmt.Sprint(f.Kind, " ", f.Status)}
	for _, l := range f.Losses {
		parts = append(parts, fmt.Sprintf("%s %s x%d", l.Holder, l.Grant.Name(), l.Removals))
	}
	return strings.Join(parts, ", ")
}

// wantAlerts compares the alerts since the last call.
func (in *installation) wantAlerts(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for _, alert := range in.alerts {
		got = append(got, outline(alert))
	}
	in.alerts = nil
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("alerts (-want +got):\n%s", diff)
	}
}

func TestAnUpgradeKeepsEveryFindingAndDoesWhatWasDue(t *testing.T) {
	in := upgraded(t)
	in.wantAlerts(t,
		"cross-stack-detach open, role/first SQS x1, role/second SQS x1",
		"watched-loss open, role/watched SQS x1")
	for id, want := range map[string]string{
		oldID:       "cross-stack-detach open, role/old S3 x1",
		dismissedID: "watched-loss dismissed, role/watched S3 x1",
		flapID:      "flap open, role/node CNI x30",
		sweepID:     "cross-stack-detach open, role/first SQS x1, role/second SQS x1",
	} {
		record, err := in.Record(t.Context(), id)
		must(t, err)
		if f := record.At(&in.settings, minute(40*day+1)); outline(f) != want || f.Cause == "" || f.Fix == "" {
			t.Errorf("%s is %q with the cause %q and the fix %q, want %q", id, outline(f), f.Cause, f.Fix, want)
		}
	}
	imported, err := in.Partition(t.Context(), fact.HolderSubject(account, "role/imported"), false)
	if err != nil || imported.Checkpoint.Written.IsZero() {
		t.Errorf("the imported fact was not judged: %v", err)
	}

	in.tick(t, minute(42*day)) // the timer that format 1 set
	in.wantAlerts(t, "flap resolved, role/node CNI x30")
	if left, err := in.Due(t.Context(), minute(99*day), 0); err != nil || len(left) > 0 {
		t.Errorf("these tasks are left: %+v, %v", left, err)
	}
}

func TestAFindingWhoseEvidenceExpiredUnderFormat1StillResolves(t *testing.T) {
	in := upgraded(t)
	in.alerts = nil
	mend := fact.Fact{Op: fact.OpGrant, Holder: "role/old", Grant: "arn:aws:iam::aws:policy/S3"}
	in.add(t, at(40*day+5, "mend", "AttachRolePolicy", owner, mend))
	in.tick(t, minute(40*day+7))
	in.wantAlerts(t, "cross-stack-detach resolved, role/old S3 x1")
}

func TestABoundaryFromFormat1IsFollowedAfterTheUpgrade(t *testing.T) {
	in := upgraded(t)
	in.alerts = nil
	texts := []string{strings.Replace(allow, "sqs:SendMessage", "s3:GetObject", 1), allow}
	for turn := range 4 {
		version := fact.Fact{Op: fact.OpVersion, Grant: "arn:aws:iam::" + account + ":policy/boundary", Default: true}
		version.Version, version.Document = fmt.Sprint("v", turn+2), texts[turn%2]
		in.add(t, at(40*day+5+turn, version.Version, "CreatePolicyVersion", owner, version))
	}
	in.tick(t, minute(40*day+12))
	in.wantAlerts(t, "flap open, role/bounded boundary x4")
}
