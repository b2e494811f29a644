package live

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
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
	"holdfast/test/emulator/records"
)

// brief reduces findings to what scan and a deployment must agree on, with a line for each loss.
func brief(findings []finding.Finding) map[string]bool {
	all := map[string]bool{}
	for _, f := range findings {
		for _, l := range f.Losses {
			verdict := fmt.Sprint(f.Kind, f.Status, f.Severity, f.Confidence, f.Impact.Denied)
			all[fmt.Sprint(verdict, l.Holder, l.Grant, l.State, l.Removals)] = true
		}
	}
	return all
}

// agreesWithScan checks that the table holds what scan gives on the same files, and that each finding was alerted.
func (w *world) agreesWithScan(paths ...string) {
	w.t.Helper()
	want, _ := reconcile.All(must(scan.Paths(w.t.Context(), paths...)).Facts, w.Settings, w.Now)
	stored := slices.Concat(
		must(w.Store.Findings(w.t.Context(), finding.Open, 0)),
		must(w.Store.Findings(w.t.Context(), finding.Resolved, 0)))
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

// randomFault picks what goes wrong with a call, and names it. Most of the time it returns nil.
func (w *world) randomFault(random *rand.Rand, c *emulator.Call) (string, *emulator.Fault) {
	percent := random.IntN(100)
	if c.Action == "PutEvents" && percent < 20 {
		return "entry not processed", &emulator.Fault{Code: "InternalFailure", Status: http.StatusOK}
	}
	if c.Action == "PutEvents" || c.Action == "AssumeRole" || c.Service == "cloudformation" {
		return "", nil
	}
	switch {
	case percent < 2:
		return "throttled", &emulator.Fault{Code: "ThrottlingException", Status: http.StatusBadRequest}
	case percent < 4:
		return "connection dropped", &emulator.Fault{}
	case percent < 6:
		return "done, but the answer timed out", &emulator.Fault{Pass: true}
	case percent < 8:
		_, role, _ := strings.Cut(c.Caller, "role/holdfast-")
		kill := func() { w.Kill(strings.TrimSuffix(role, "-function")) }
		return "killed", &emulator.Fault{Pass: percent == 6, Then: kill}
	case percent < 12 && c.Action == "TransactWriteItems":
		return "transaction cancelled", &emulator.Fault{Code: "TransactionCanceledException", Status: http.StatusBadRequest}
	default:
		return "", nil
	}
}

func TestTheSamplesSurviveAFaultyNetworkAndKilledFunctions(t *testing.T) {
	samples := filepath.Join(moto.Root(), "events")
	w := start(t, single())
	w.Env = []string{"AWS_MAX_ATTEMPTS=1"} // so that each fault reaches Holdfast's own code
	random := rand.New(rand.NewPCG(1, 2))
	injected := map[string]int{}
	w.Inject(func(c *emulator.Call) *emulator.Fault {
		name, fault := w.randomFault(random, c)
		if fault != nil {
			injected[name]++
		}
		return fault
	})
	events := must(emulator.ReadFixture(samples))
	for i, e := range events {
		if i%5 == 0 { // so that there are batches to be killed in the middle of
			check(t, w.Advance(e.Time))
		}
		w.Now = finding.Later(w.Now, e.Time)
		check(t, w.Deliver(e))
		if deliveredTwice := random.IntN(6) == 5; deliveredTwice {
			check(t, w.Deliver(e))
		}
	}
	w.wait(5 * time.Minute)
	w.Inject(nil)
	w.wait(30 * time.Minute)
	t.Log(injected)
	if len(injected) != 6 {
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
	type object = map[string]any
	content := object{"data": object{"password": "hunter2"}}
	secret := string(records.CompleteAudit(must(json.Marshal(object{
		"auditID": "1", "verb": "create", "stage": "ResponseComplete", "requestReceivedTimestamp": w.Now,
		"user":           object{"username": "system:serviceaccount:a:b", "extra": object{"token": []string{"hunter2"}}},
		"objectRef":      object{"resource": "secrets", "namespace": "a"},
		"responseStatus": object{"code": 201},
		"requestObject":  content,
		"responseObject": content,
	}))))
	lines := []kubeaudit.LogEvent{{Message: secret}, {Message: `{"unreadable hunter2`}}
	for _, e := range readCase("clusters/aws-auth-overwrite-drops-nodes") {
		lines = append(lines, kubeaudit.LogEvent{Message: e.Line})
		w.Now = e.Time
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
	w.expect(0, "redrive --profile maintainer --member-profile member",
		w.Settings.Named(settings.RelayDeadLetters)+" in us-east-1: 1")
	w.wait(2 * time.Minute)
	f := w.only()
	if f.Kind != finding.ClusterLockout || f.Account != member || f.Cluster != log.Cluster || f.Impact.Denied != 3 {
		t.Errorf("got %+v", f)
	}
	texts := []string{w.log.String()}
	for _, call := range w.Calls() {
		texts = append(texts, string(call.Body))
	}
	sent := strings.Join(texts, "\n")
	if strings.Contains(sent, "hunter2") || !strings.Contains(sent, "write secrets") {
		t.Error("the write of a Secret must be forwarded, and its content must not")
	}
}
