package live

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/iam"

	"holdfast/internal/core/canary"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/test/emulator"
)

// iamCall is a call that the CLI made, as CloudTrail would record it.
type iamCall struct{ name, agent, parameters string }

// canaryWorld is a world in which the CLI's calls to IAM raise events in the member account.
type canaryWorld struct {
	*world
	slack *fakeSlack
	calls chan iamCall
	// delivers is asked about each call, and reports whether its event is delivered.
	delivers func(iamCall) bool
}

// startForCanary has settings under which any loss on any role would be heard by everyone.
func startForCanary(t *testing.T) *canaryWorld {
	w := &canaryWorld{calls: make(chan iamCall, 100), delivers: func(iamCall) bool { return true }}
	w.world = startWith(t, func(s *settings.Settings) {
		s.Restore.Mode, s.Watch = settings.RestoreOff, []string{"role/*"}
		s.Slack.Routes = []settings.Route{{Severity: finding.Low}}
	})
	w.slack = w.withSlack("xoxb-test")
	trail := httptest.NewServer(http.HandlerFunc(w.passAndRecord))
	t.Cleanup(trail.Close)
	t.Setenv("AWS_ENDPOINT_URL_IAM", trail.URL)
	return w
}

// passAndRecord hands a request to the emulator, and queues its call if that succeeded.
func (w *canaryWorld) passAndRecord(response http.ResponseWriter, request *http.Request) {
	body := must(io.ReadAll(request.Body))
	request.Body = io.NopCloser(bytes.NewReader(body))
	answer := httptest.NewRecorder()
	w.ServeHTTP(answer, request)
	if answer.Code == http.StatusOK {
		form := must(url.ParseQuery(string(body)))
		parameters := map[string]string{}
		for name := range form {
			parameters[strings.ToLower(name[:1])+name[1:]] = form.Get(name)
		}
		w.calls <- iamCall{form.Get("Action"), request.UserAgent(), string(must(json.Marshal(parameters)))}
	}
	response.WriteHeader(answer.Code)
	_, _ = response.Write(answer.Body.Bytes())
}

// doctor runs the CLI's canary in the member account, and meanwhile runs the installation. Its clock goes fast, so
// each event is judged before the next arrives, which is the worst case for paging someone.
func (w *canaryWorld) doctor(stdin string, flags ...string) string {
	done := make(chan string)
	go func() {
		out, _ := w.holdfast(stdin, append([]string{"doctor", "--canary", "--member-profile", "member"}, flags...)...)
		done <- out
	}()
	var tick <-chan time.Time // nil until the first call, by which time the CLI has read the clock
	for {
		select {
		case call := <-w.calls:
			w.deliver(call)
			tick = time.Tick(300 * time.Millisecond)
		case <-tick:
			w.wait(time.Minute)
		case out := <-done:
			for len(w.calls) > 0 {
				w.deliver(<-w.calls)
			}
			return out
		}
	}
}

func (w *canaryWorld) deliver(call iamCall) {
	if w.delivers(call) {
		w.actor(member, "admin", "alice", call.agent).record(call.name, call.parameters)
	}
}

func (w *canaryWorld) expectPhrases(out string, phrases ...string) {
	w.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(out, phrase) {
			w.t.Errorf("doctor does not say %q:\n%s", phrase, out)
		}
	}
}

// expectNoTrace lets the flap's window pass, and checks that the role is gone and that nobody was ever disturbed.
func (w *canaryWorld) expectNoTrace() {
	w.t.Helper()
	w.wait(3 * 24 * time.Hour)
	roles := must(iam.NewFromConfig(w.Config(member, w.Region)).ListRoles(w.t.Context(), &iam.ListRolesInput{}))
	for _, role := range roles.Roles {
		if strings.HasPrefix(*role.RoleName, canary.RolePrefix) {
			w.t.Errorf("the role %s was left behind", *role.RoleName)
		}
	}
	for _, alert := range w.Alerts {
		if !alert.Canary || alert.Status == finding.Open || alert.Severity != finding.Low {
			w.t.Errorf("a subscriber would be paged by %s", alert.JSON)
		}
	}
	for _, call := range w.Calls() {
		if call.Action == "Publish" && strings.Contains(string(call.Body), settings.TextTopic) {
			w.t.Error("an alert went to email's topic")
		}
	}
	if posts := w.slack.posted(); len(posts) > 0 {
		w.t.Errorf("posted %v", posts)
	}
	w.expect(0, "findings", "No findings")
}

func TestACanaryGoesAllTheWayAndPagesNobody(t *testing.T) {
	w := startForCanary(t)
	out := w.doctor("y\n", "--wait", "1m")
	w.expectPhrases(out, "[y/N]", "canary: the flap became the finding", "reached the Slack function", "is gone")
	flap := slices.IndexFunc(w.Alerts, func(a emulator.Alert) bool { return a.Kind == finding.Flap })
	if flap < 0 {
		t.Fatalf("no subscriber had the flap: %+v", w.Alerts)
	}
	id := w.Alerts[flap].ID
	w.expectPhrases(out, id)
	w.expect(0, "findings --format json "+id, `"canary": true`, `"status": "resolved"`)
	w.expectNoTrace()
}

func TestACanaryStopsAtAForwardingRuleThatIsBroken(t *testing.T) {
	w := startForCanary(t)
	w.delivers = func(iamCall) bool { return false }
	out := w.doctor("", "--yes", "--wait", "2s")
	w.expectPhrases(out, "creation did not reach the table within 2 s. Last hop reached: IAM created the role", "is gone")
	w.expectNoTrace()
}

func TestACanaryStopsAtATopicThatRefusesIt(t *testing.T) {
	w := startForCanary(t)
	w.Inject(func(call *emulator.Call) *emulator.Fault {
		if call.Action == "Publish" && strings.Contains(call.Caller, "evaluate") {
			return &emulator.Fault{Code: "AuthorizationError", Status: http.StatusForbidden}
		}
		return nil
	})
	out := w.doctor("", "--yes", "--wait", "15s")
	w.expectPhrases(out, "was not published within 15 s. Last hop reached: the evaluator raised the finding", "is gone")
	w.Inject(nil)
	w.expectNoTrace()
}

func TestCtrlCDuringACanaryStillCleansUp(t *testing.T) {
	w := startForCanary(t)
	interrupted := false
	w.delivers = func(call iamCall) bool {
		if call.name == "PutRolePolicy" && !interrupted {
			interrupted = true
			check(t, must(os.FindProcess(os.Getpid())).Signal(os.Interrupt))
		}
		return true
	}
	w.expectPhrases(w.doctor("", "--yes", "--wait", "1m"), "canary: interrupted", "is gone")
	w.expectNoTrace()
}

func TestACanaryNeedsConsentAndRightsOfItsOwn(t *testing.T) {
	w := startForCanary(t)
	w.delivers = func(call iamCall) bool {
		t.Errorf("IAM took %s", call.name)
		return false
	}
	w.expectPhrases(w.doctor("n\n"), "not run, and nothing was changed")
	w.expectPhrases(w.doctor(""), "not run, and nothing was changed")
	w.expect(2, "doctor --yes", "are for --canary")
	w.expect(1, "doctor --canary --yes", "IAM did not create the role: not permitted", "iam:CreateRole")
	if refused := w.Violations(); len(refused) != 1 {
		t.Errorf("the operator's policy should refuse just CreateRole: %q", refused)
	}
}

func TestARealRoleWithACanarysNamesStillAlerts(t *testing.T) {
	w := startForCanary(t)
	const role = canary.RolePrefix + "disguised"
	policy := string(must(json.Marshal(map[string]string{
		"roleName": role, "policyName": canary.PolicyName, "policyDocument": allowing("s3:GetObject"),
	})))
	ci := w.actor(member, "ci", "1", terraform)
	ci.createRole(role, false)
	ci.record("PutRolePolicy", policy)
	w.wait(10 * time.Minute) // a run that takes back its own grant takes nothing
	w.actor(member, "ci", "2", terraform).record("DeleteRolePolicy", policy)
	w.wait(2 * time.Minute)
	if f := w.only(); f.Canary || f.Status != finding.Open || len(w.slack.posted()) != 1 {
		t.Errorf("got %+v, and posted %v", f, w.slack.posted())
	}
}
