package live

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/iam"

	"holdfast/internal/aws/iamapi"
	"holdfast/internal/core/settings"
	"holdfast/test/emulator"
)

// watching is an organization in which any loss of a role named web-* is a finding.
func watching(s *settings.Settings) {
	withoutSlack(s)
	s.Restore.Mode, s.Watch = settings.RestoreOff, []string{"role/web-*"}
}

// heard lists the status of each alert so far.
func (w *world) heard() string {
	var statuses []string
	for _, alert := range w.Alerts {
		statuses = append(statuses, string(alert.Status))
	}
	return strings.Join(statuses, " ")
}

func TestTriage(t *testing.T) {
	w := startWith(t, watching)
	ci := w.actor(member, "ci-deploy", "1", terraform)
	lose := func(role, policy string) {
		ci.record("AttachRolePolicy", edge(role, "arn:aws:iam::aws:policy/"+policy))
		w.wait(time.Hour)
		ci.record("DetachRolePolicy", edge(role, "arn:aws:iam::aws:policy/"+policy))
		w.wait(3 * time.Minute)
	}
	expectHeard := func(want string) {
		t.Helper()
		w.wait(3 * time.Minute)
		if w.heard() != want {
			t.Fatalf("heard %q, want %q", w.heard(), want)
		}
	}
	lose("web-a", "First")
	lose("web-b", "Second")
	a, b := w.Alerts[0].ID, w.Alerts[1].ID

	// No snapshot has listed the member account, and the holder is still found in it.
	w.expect(0, "history role/web-a", "Account "+member, "DetachRolePolicy")
	w.expect(0, "history --by role/ci-deploy", "Account "+member, "DetachRolePolicy role/web-a", "role/web-b")
	w.expect(0, "why payments:role/web-a s3:GetObject", "Perhaps altered by")
	w.expect(0, "findings --account Payments", a)

	w.expect(2, "dismiss "+a+" nothing "+b+" --reason meant", "Dismissed "+a, "Dismissed "+b, "no finding nothing")
	expectHeard("open open dismissed dismissed")
	w.expect(0, "dismiss --undo "+a, "which is open")
	w.expect(2, "dismiss --undo "+a, "not dismissed")
	expectHeard("open open dismissed dismissed open")
	if last := w.Alerts[4]; last.ID != a || last.Revision != 3 || last.Dismissal.Reason != "" {
		t.Errorf("the alert after the undo is %+v", last)
	}

	w.Alerts = nil
	w.expect(2, "mute --reason known --expires 2d", "needs a kind")
	w.expect(2, "mute --policy Third --reason known", "--expires")
	said := w.expect(0, "mute --policy Thi* --account payments --reason known --expires 2d", "no open finding")
	lose("web-c", "Third")
	expectHeard("")
	w.expect(0, "findings", "open, muted")
	w.expect(0, "mutes", "policy Thi*", "known")
	w.expect(0, "unmute "+regexp.MustCompile(`m-\w+`).FindString(said), "1 open finding")
	expectHeard("open")
	w.expect(0, "mutes", "No mutes")

	// A finding that is muted after it alerted still closes its page, and a mute that runs out alerts.
	w.expect(0, "mute "+a+" --reason later --expires 1d", "holder role/web-a", a)
	w.wait(3 * time.Minute)
	ci.record("AttachRolePolicy", edge("web-a", "arn:aws:iam::aws:policy/First"))
	expectHeard("open resolved")
	w.expect(0, "mute --holder role/web-d --reason later --expires 2h")
	lose("web-d", "Fourth")
	expectHeard("open resolved")
	w.wait(time.Hour)
	expectHeard("open resolved open")
}

func TestAnOperatorRollsTextsBack(t *testing.T) {
	w := startWith(t, watching)
	ci := w.actor(member, "ci-deploy", "1", terraform)
	const arn = "arn:aws:iam::" + member + ":policy/web"
	wide, narrow := allowing("sqs:*"), allowing("sqs:GetQueueUrl")
	putInline := func(text string) {
		in := &iam.PutRolePolicyInput{RoleName: new("web-a"), PolicyName: new("own"), PolicyDocument: &text}
		must(ci.iam.PutRolePolicy(t.Context(), in))
		ci.record("PutRolePolicy", fmt.Sprintf(`{"roleName":"web-a","policyName":"own","policyDocument":%q}`, text))
	}
	must(ci.iam.CreatePolicy(t.Context(), &iam.CreatePolicyInput{PolicyName: new("web"), PolicyDocument: &wide}))
	ci.raise(ci.event("CreatePolicy", fmt.Sprintf(`{"policyName":"web","policyDocument":%q}`, wide),
		`{"policy":{"arn":"`+arn+`"}}`))
	ci.createRole("web-a", false)
	ci.createRole("web-b", false)
	ci.attach("web-b", arn)
	putInline(wide)
	w.wait(2 * time.Hour)
	before := w.Now.Add(-time.Minute).Format(time.RFC3339)
	putInline(narrow)
	w.wait(2 * time.Hour)
	version := &iam.CreatePolicyVersionInput{PolicyArn: new(arn), PolicyDocument: &narrow, SetAsDefault: true}
	must(ci.iam.CreatePolicyVersion(t.Context(), version))
	ci.raise(ci.event("CreatePolicyVersion",
		fmt.Sprintf(`{"policyArn":%q,"policyDocument":%q,"setAsDefault":true}`, arn, narrow),
		`{"policyVersion":{"versionId":"v2"}}`))
	w.wait(3 * time.Minute)

	client := iamapi.New(w.Config(member, w.Region), 1)
	for holder, text := range map[string]func() string{
		"role/web-a": func() string { return must(client.Inline(t.Context(), "role/web-a", "own")) },
		"role/web-b": func() string { return string(must(client.Policy(t.Context(), arn, "")).Document) },
	} {
		at := slices.IndexFunc(w.Alerts, func(a emulator.Alert) bool { return string(a.Losses[0].Holder) == holder })
		command := "restore " + w.Alerts[at].ID + " --audit-profile default --profile member"
		w.expect(1, command+" --yes", "give --rollback")
		w.expect(1, command+" --rollback", `-      "Action": "sqs:GetQueueUrl"`, `+      "Action": "sqs:*"`, "Make 1 change?")
		if strings.Contains(text(), "sqs:*") {
			t.Errorf("%s was rolled back without a yes", holder)
		}
		w.expect(0, command+" --rollback --yes", "Rolled back the text of")
		w.expect(0, command+" --rollback --yes", "present")
		if !strings.Contains(text(), "sqs:*") {
			t.Errorf("%s has %s", holder, text())
		}
	}
	if got := must(client.Policy(t.Context(), arn, "")).VersionID; got != "v1" {
		t.Errorf("the policy is at %s, though IAM still had v1", got)
	}
	w.expect(0, "restore "+arn+" --as-of "+before+" --rollback --audit-profile default --profile member", "present")
}
