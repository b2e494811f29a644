package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/finding"
	"holdfast/internal/input/settingsfile"
	"holdfast/test/emulator/records"
)

const (
	member = "210987654321"
	orders = "arn:aws:iam::" + member + ":policy/team/orders"
	cni    = "arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy"
)

// Two stacks that deploy as one role, and name themselves in the user agent.
var (
	stackA = records.Session{Account: member, Role: "ci", Name: "a", UserAgent: "Terraform/1.9.5 holdfast-stack/a"}
	stackB = records.Session{Account: member, Role: "ci", Name: "b", UserAgent: "Terraform/1.9.5 holdfast-stack/b"}
)

// trail writes a log, a second to a call.
type trail struct {
	t       *testing.T
	now     time.Time
	records []json.RawMessage
}

func newTrail(t *testing.T) *trail {
	return &trail{t: t, now: time.Date(2025, 3, 3, 9, 0, 0, 0, time.UTC)}
}

func (l *trail) wait(d time.Duration) { l.now = l.now.Add(d) }

func (l *trail) call(by records.Session, name, parameters string) {
	l.records = append(l.records, by.Record(records.Call{Time: l.now, Name: name, Parameters: parameters}))
	l.wait(time.Second)
}

func (l *trail) createRole(name, tagKey string) {
	l.call(stackA, "CreateRole", fmt.Sprintf(`{"roleName":%q,"assumeRolePolicyDocument":%q,`+
		`"tags":[{"key":%q,"value":"true"}]}`, name, unknownTrust("first"), tagKey))
}

func (l *trail) attach(role, policy string) { l.call(stackA, "AttachRolePolicy", edge(role, policy)) }
func (l *trail) strip(role, policy string)  { l.call(stackB, "DetachRolePolicy", edge(role, policy)) }

func edge(role, policy string) string {
	return fmt.Sprintf(`{"roleName":%q,"policyArn":%q}`, role, policy)
}

// save writes the log and a settings file to a folder, and returns it.
func (l *trail) save(settingsText string) string {
	folder := l.t.TempDir()
	for name, content := range map[string][]byte{
		"trail.json":             must(json.Marshal(map[string][]json.RawMessage{"Records": l.records})),
		settingsfile.DefaultPath: []byte(settingsText),
	} {
		if err := os.WriteFile(filepath.Join(folder, name), content, 0o600); err != nil {
			l.t.Fatal(err)
		}
	}
	return folder
}

// replay runs the command on the log, and checks that it says some things. It returns the alerts.
func (l *trail) replay(settingsText string, phrases ...string) []finding.Finding {
	l.t.Helper()
	l.t.Setenv(settingsfile.Variable, "")
	var stdout, stderr strings.Builder
	command := &local{stdout: &stdout, stderr: &stderr}
	if err := command.run(l.t.Context(), l.save(settingsText)); err != nil {
		l.t.Fatalf("%v\n%s", err, &stderr)
	}
	for _, phrase := range phrases {
		if !strings.Contains(stderr.String(), phrase) {
			l.t.Errorf("it does not say %q:\n%s", phrase, &stderr)
		}
	}
	if strings.Contains(stderr.String(), "the emulator") {
		l.t.Errorf("the account could not be built:\n%s", &stderr)
	}
	var alerts []finding.Finding
	for line := range strings.Lines(stdout.String()) {
		var alert finding.Finding
		if err := json.Unmarshal([]byte(line), &alert); err != nil {
			l.t.Fatalf("standard output has more than alerts: %s", line)
		}
		alerts = append(alerts, alert)
	}
	return alerts
}

func TestRestoreIsShownOnAnAccountThatIsBuiltFromTheEvents(t *testing.T) {
	const optIn = "holdfast:restore"
	log := newTrail(t)
	for _, role := range []string{"plain", "tied", "retrusted", "rewritten"} {
		log.createRole(role, optIn)
	}
	log.createRole("untagged", "other")
	log.call(stackA, "TagRole", `{"roleName":"old-tagged","tags":[{"key":"`+optIn+`","value":"true"}]}`)
	strippedOfCNI := []string{"plain", "tied", "retrusted", "untagged", "old", "old-tagged"}
	for _, role := range strippedOfCNI {
		log.attach(role, cni)
	}
	log.attach("rewritten", orders)
	log.wait(10 * time.Minute)
	log.call(stackA, "DetachRolePolicy", edge("tied", cni))
	log.wait(-time.Second)
	log.attach("tied", cni)

	log.wait(3 * time.Hour)
	log.createRole("young", optIn)
	log.attach("young", cni)
	log.wait(10 * time.Minute)
	for _, role := range append(strippedOfCNI, "young") {
		log.strip(role, cni)
	}
	log.strip("rewritten", orders)
	log.call(stackB, "UpdateAssumeRolePolicy",
		fmt.Sprintf(`{"roleName":"retrusted","policyDocument":%q}`, unknownTrust("second")))
	log.call(stackB, "CreatePolicyVersion",
		fmt.Sprintf(`{"policyArn":%q,"setAsDefault":true,"policyDocument":%q}`, orders, unknownPolicy("second")))

	log.replay("restore: {mode: dry-run, deploy_roles: [role/ci], policies: ["+cni+", "+orders+"]}",
		"would restore AmazonEKS_CNI_Policy to role/plain in "+member,
		"would restore AmazonEKS_CNI_Policy to role/tied",
		"would restore AmazonEKS_CNI_Policy to role/old-tagged",
		"role/retrusted in "+member+" (trust-changed)",
		"role/rewritten in "+member+" (policy-changed)",
		"role/young in "+member+" (no-snapshot)",
		"role/untagged in "+member+" (opt-in)",
		"role/old in "+member+" (opt-in)", "The role is older than the events")
}

func TestInAutoModeTheFindingResolvesAndASecondRemovalStopsRestore(t *testing.T) {
	log := newTrail(t)
	log.createRole("app", "holdfast:restore")
	log.attach("app", orders)
	for range 2 {
		log.wait(3 * time.Hour)
		log.strip("app", orders)
	}
	alerts := log.replay("name: auditor\nrestore: {mode: auto, deploy_roles: [role/ci], policies: ["+orders+"]}",
		"would restore orders to role/app", "would not give back orders to role/app in "+member+" (stopped)")
	var statuses []string
	for _, alert := range alerts {
		statuses = append(statuses, string(alert.Status))
	}
	if got := strings.Join(statuses, " "); !strings.Contains(got, "open resolved open") {
		t.Errorf("the alerts are %s", got)
	}
}

// The emulator's account is only a part of the real one. If the rules saw its snapshot, they would report the inline
// policy as lost.
func TestRestoreChangesNoFinding(t *testing.T) {
	log := newTrail(t)
	log.attach("old", orders)
	log.call(stackA, "PutRolePolicy",
		fmt.Sprintf(`{"roleName":"old","policyName":"own","policyDocument":%q}`, unknownPolicy("own")))
	log.wait(3 * time.Hour)
	log.strip("old", orders)
	const dryRun = "restore: {mode: dry-run, deploy_roles: [role/ci], policies: [" + orders + "]}"
	alerts := log.replay("watch: [role/old]\n" + dryRun)
	for _, alert := range alerts {
		if alert.Kind != finding.CrossStackDetach || len(alert.Losses) != 1 {
			t.Errorf("got %s: %s", alert.Kind, alert.Summary)
		}
	}
	if len(alerts) == 0 {
		t.Error("there is no alert")
	}
}
