package live

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/kubeaudit"
	"holdfast/internal/input/scan"
	"holdfast/test/emulator"
	"holdfast/test/emulator/moto"
)

func brief(findings []finding.Finding) map[string]bool {
	all := map[string]bool{}
	for _, f := range findings {
		for _, l := range f.Losses {
			all[fmt.Sprint(f.Kind, f.Status, f.Severity, f.Confidence, l.Holder, l.Grant, l.State, l.Removals, f.Impact.Denied)] = true
		}
	}
	return all
}

// agreesWithScan checks that the table holds what scan gives on the same files, and that each finding was alerted.
func (w *world) agreesWithScan(paths ...string) {
	w.t.Helper()
	want, _ := reconcile.All(must(scan.Paths(w.t.Context(), paths...)).Facts, w.Settings, w.Now)
	stored := append(must(w.Store.Findings(w.t.Context(), finding.Open, 0)), must(w.Store.Findings(w.t.Context(), finding.Resolved, 0))...)
	if diff := cmp.Diff(brief(want), brief(stored)); diff != "" || len(want) != len(stored) || len(want) == 0 {
		w.t.Errorf("scan has %d findings and the table %d:\n%s", len(want), len(stored), diff)
	}
	alerted := map[string]finding.Status{}
	for _, f := range w.Standing() {
		alerted[f.ID] = f.Status
	}
	for _, f := range stored {
		if alerted[f.ID] != f.Status || len(alerted) != len(stored) {
			w.t.Errorf("%s is %s, and the alerts say %v", f.ID, f.Status, alerted)
		}
	}
}

func TestTheSamplesSurviveAFaultyNetworkAndKilledFunctions(t *testing.T) {
	samples := filepath.Join(moto.Root(), "events")
	w := start(t, single())
	w.Env = []string{"AWS_MAX_ATTEMPTS=1"} // so that each fault reaches Holdfast's own code
	random, injected := rand.New(rand.NewPCG(1, 2)), map[string]int{}
	w.Inject(func(c *emulator.Call) *emulator.Fault {
		function := strings.TrimSuffix(c.Caller[strings.LastIndex(c.Caller, "holdfast-")+len("holdfast-"):], "-function")
		var name string
		fault := &emulator.Fault{Status: http.StatusBadRequest}
		switch roll := random.IntN(100); {
		case c.Action == "PutEvents" && roll < 20:
			name, fault.Code, fault.Status = "entry not processed", "InternalFailure", http.StatusOK
		case c.Action == "PutEvents" || c.Action == "AssumeRole" || c.Service == "cloudformation":
			return nil
		case roll < 2:
			name, fault.Code = "throttled", "ThrottlingException"
		case roll < 4:
			name = "connection dropped"
		case roll < 6:
			name, fault.Pass = "done, but the answer timed out", true
		case roll < 8:
			name, fault.Pass, fault.Then = "killed", roll == 6, func() { w.Kill(function) }
		case roll < 12 && c.Action == "TransactWriteItems":
			name, fault.Code = "transaction cancelled", "TransactionCanceledException"
		default:
			return nil
		}
		injected[name]++
		return fault
	})
	events := must(emulator.ReadEvents(samples))
	for i, e := range events {
		if i%5 == 0 { // so that there are batches to be killed in the middle of
			check(t, w.Advance(e.Time))
		}
		w.Now = finding.Later(w.Now, e.Time)
		for range 1 + random.IntN(6)/5 {
			check(t, w.Deliver(e))
		}
	}
	w.wait(5 * time.Minute)
	w.Inject(nil)
	w.wait(30 * time.Minute)
	if t.Log(injected); len(injected) != 6 {
		t.Error("some kind of fault was never injected")
	}
	w.Errors = nil
	w.agreesWithScan(samples)
}

func TestDeadLettersSentBackEndInTheRightFindings(t *testing.T) {
	const name = "attachments/other-team-detaches"
	w := start(t, single())
	w.Env = []string{"AWS_MAX_ATTEMPTS=1"}
	w.Inject(func(c *emulator.Call) *emulator.Fault {
		if strings.Contains(c.Caller, "ingest") {
			return &emulator.Fault{Code: "InternalServerError", Status: http.StatusInternalServerError}
		}
		return nil
	})
	check(t, w.Replay(readCase(name)))
	w.wait(time.Hour)
	w.Inject(nil)
	if len(w.Alerts) > 0 {
		t.Fatal("an alert with nothing stored")
	}
	w.expect(0, "redrive --profile maintainer", "Sent back 4 dead letters")
	w.wait(2 * time.Minute)
	w.agreesWithScan(filepath.Join(moto.Root(), "testdata", "cases", name, "input"))
}

func TestAMembersRelayForwardsOnlyReducedFacts(t *testing.T) {
	w := startWith(t, withoutRestore)
	w.withSlack("xoxb-test")
	w.Env = append(w.Env, "AWS_MAX_ATTEMPTS=1")
	log := kubeaudit.Log{Account: member}
	log.Cluster.Name, log.Cluster.Region = "prod", w.Region
	secret := string(must(json.Marshal(map[string]any{
		"auditID": "1", "verb": "create", "stage": "ResponseComplete", "requestReceivedTimestamp": w.Now,
		"user":      map[string]any{"username": "system:serviceaccount:a:b", "extra": map[string]any{"token": []string{"hunter2"}}},
		"objectRef": map[string]any{"resource": "secrets", "namespace": "a"}, "responseStatus": map[string]any{"code": 201},
		"requestObject": map[string]any{"data": map[string]any{"password": "hunter2"}}, "responseObject": map[string]any{"data": map[string]any{"password": "hunter2"}},
	})))
	lines := []kubeaudit.LogEvent{{Message: secret}, {Message: `{"unreadable hunter2`}}
	for _, e := range readCase("clusters/aws-auth-overwrite-drops-nodes") {
		lines, w.Now = append(lines, kubeaudit.LogEvent{Message: e.Line}), e.Time
	}
	w.Inject(func(c *emulator.Call) *emulator.Fault {
		if c.Action == "PutEvents" && strings.Contains(string(c.Body), "Kubernetes changes") {
			return &emulator.Fault{Code: "InternalFailure", Status: http.StatusOK}
		}
		return nil
	})
	if w.PutLogs(log, lines...) == nil {
		t.Error("the relay hid that the bus kept rejecting its entry")
	}
	w.Inject(nil)
	w.Errors = nil
	w.expect(0, "redrive --profile maintainer --member-profile member", w.Settings.Named(settings.RelayDeadLetters)+" in us-east-1: 1")
	w.wait(2 * time.Minute)
	if f := w.only(); f.Kind != finding.ClusterLockout || f.Account != member || f.Cluster != log.Cluster || f.Impact.Denied != 3 {
		t.Errorf("got %+v", f)
	}
	texts := []string{w.log.String()}
	for _, call := range w.Calls() {
		texts = append(texts, string(call.Body))
	}
	if sent := strings.Join(texts, "\n"); strings.Contains(sent, "hunter2") || !strings.Contains(sent, "write secrets") {
		t.Error("the write of a Secret must be forwarded, and its content must not")
	}
}
