package live

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/iam"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/input/cloudtrail"
	"holdfast/test/emulator"
)

func writes(calls []*emulator.Call) (items int) {
	for _, call := range calls {
		for _, need := range call.Needs {
			if slices.Contains([]string{"dynamodb:PutItem", "dynamodb:DeleteItem", "dynamodb:UpdateItem"}, need.Action) {
				items++
			}
		}
	}
	return items
}

func TestASecondSnapshotOfUnchangedRolesCostsAlmostNoWrites(t *testing.T) {
	roles := howMany(300, 2000)
	w := start(t, single())
	client := w.actor(audit, "", "", "").iam
	for i := range roles {
		role := &iam.CreateRoleInput{RoleName: new(fmt.Sprint("app-", i)), AssumeRolePolicyDocument: new(trust)}
		must(client.CreateRole(t.Context(), role))
	}
	check(t, w.Snapshot())
	first := w.Calls()
	w.Now = w.Now.Add(time.Hour)
	check(t, w.Snapshot())
	second := writes(w.Calls()[len(first):])
	t.Logf("the first snapshot wrote %d items, and the second %d", writes(first), second)
	progress := must(w.Store.Progress(t.Context(), audit))
	if writes(first) < roles || second >= 10 || !progress.Finished.Equal(w.Now) {
		t.Errorf("progress is %+v", progress)
	}
}

func TestASnapshotFindsALostEventAndTheLateEventReplacesIt(t *testing.T) {
	w := startWith(t, withoutRestore, basic)
	w.withSlack("xoxb-test")
	ci := w.actor(member, "ci", "1", terraform)
	ci.createRole("app-1", false)
	ci.attach("app-1", basic)
	w.wait(time.Hour)
	check(t, w.Snapshot())
	w.wait(30 * time.Minute)
	removed := w.Now
	detach := &iam.DetachRolePolicyInput{RoleName: new("app-1"), PolicyArn: new(basic)}
	must(ci.iam.DetachRolePolicy(t.Context(), detach))
	lost := w.actor(member, "admin", "1", "aws-cli/2").event("DetachRolePolicy", edge("app-1", basic), "null")
	w.wait(30 * time.Minute)
	check(t, w.Snapshot())
	w.wait(2 * time.Minute)
	f := w.only()
	if f.Kind != finding.WatchedLoss || f.Tool != fact.UnknownTool || w.metric("UnexplainedChanges") != 1 {
		t.Errorf("%v unexplained changes, and %+v", w.metric("UnexplainedChanges"), f)
	}
	ci.raise(lost)
	w.wait(2 * time.Minute)
	f = must(w.Store.Record(t.Context(), w.only().ID)).Finding
	if f.Tool != fact.CLI || !f.FirstSeen.Equal(removed) || f.Status != finding.Open {
		t.Errorf("after the late event: %+v", f)
	}
	earlier := must(w.Store.SnapshotBefore(t.Context(), fact.HolderSubject(member, "role/app-1"), removed))
	if _, kept := earlier.Observed.Edge(basic); !kept {
		t.Error("the later snapshot erased the earlier one")
	}
}

func TestOneAccountsFailureStopsNoOtherAndRaisesItsMetric(t *testing.T) {
	w := startWith(t, withoutRestore)
	throttled := false
	w.Inject(func(c *emulator.Call) *emulator.Fault {
		switch {
		case c.Action == "AssumeRole" && strings.Contains(string(c.Body), member):
			return &emulator.Fault{Code: "AccessDenied", Status: http.StatusForbidden}
		case c.Action == cloudtrail.HeartbeatEvent && !throttled:
			throttled = true
			return &emulator.Fault{Code: "Throttling", Status: http.StatusBadRequest}
		}
		return nil
	})
	reader := w.actor(audit, w.Settings.ReadRole(), "s", "aws-sdk-go-v2")
	hours := func(n int, heard bool) {
		for range n {
			check(t, w.Snapshot())
			if heard {
				reader.record(cloudtrail.HeartbeatEvent, "null")
			}
			w.wait(time.Hour)
		}
	}
	hours(5, true)
	stale, silent := w.metric("StaleSnapshots"), w.metric("SilentAccounts")
	if stale == 0 || silent != 0 || must(w.Store.Progress(t.Context(), audit)).Error != "" {
		t.Errorf("one account fails and one is idle: %v stale, %v silent", stale, silent)
	}
	w.expect(1, "doctor", "the role holdfast-read cannot be assumed")
	hours(4, false)
	if w.metric("SilentAccounts") == 0 {
		t.Error("an account whose heartbeat has stopped is not counted")
	}
	if n := w.metric("NewlyFailingAccounts"); n != 2 {
		t.Errorf("two accounts began to fail, and %v were announced", n)
	}
	w.expect(1, "doctor", "the event for the snapshot's own read has not arrived")
	if must(w.Put(w.actor(audit, "scanner", "s", "Boto3/1").event(cloudtrail.HeartbeatEvent, "null", "null"))) {
		t.Error("somebody else's read was forwarded")
	}
}
