package live

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/finding"
	"holdfast/test/emulator/moto"
)

func TestAnOperatorAsksTheDeployedTable(t *testing.T) {
	w := start(t, single())
	check(t, w.Replay(readCase("documents/policy-version-drops-action")))
	id := w.only().ID
	const why = "why role/invoicer secretsmanager:GetSecretValue"
	w.expect(0, why, "not allowed", "Last altered by 2026-03-02 22:53:30Z  CreatePolicyVersion")
	w.expect(0, why+" --at 2026-03-02T10:00:00Z", ": allowed", "secretsmanager:Get*")
	w.expect(0, "history role/INVOICER", "CreateRole", "AttachRolePolicy", "denied secretsmanager:GetSecretValue")
	w.expect(0, "history arn:aws:iam::123456789012:policy/invoicer",
		"AttachRolePolicy role/invoicer", "no longer allows secretsmanager:Get*")
	w.expect(2, "history role/nobody", "has nothing on role/nobody")
	w.expect(0, "findings", id, "revoked-in-use")
	w.expect(0, "findings --since 1h", id)
	w.expect(0, "changes role/invoicer --since 2h", "1 run changed", "in a finding", "Net, for role/invoicer")
	w.Now = w.Now.Add(10 * 24 * time.Hour)
	w.expect(0, "findings --since 1h", "No findings")
	w.expect(0, "findings", "for 10 d")
	w.expect(0, "findings "+id, "CreatePolicyVersion", "put-role-policy")
	w.expect(2, "findings nothing", "there is no finding nothing")

	w.expect(2, "dismiss "+id, "--reason")
	w.expect(0, "dismiss "+id+" --reason meant", "Dismissed")
	w.wait(time.Minute)
	heard := len(w.Alerts)
	if f := w.only(); f.Status != finding.Dismissed || f.Dismissal.Reason != "meant" {
		t.Errorf("got %+v", f)
	}
	w.actor(audit, "ci", "1", terraform).record("DeleteRole", `{"roleName":"invoicer"}`)
	w.wait(time.Hour)
	if len(w.Alerts) != heard {
		t.Errorf("a dismissed finding was alerted again: %+v", w.Alerts[heard:])
	}
	w.expect(0, "findings", "No findings")
	w.expect(0, "findings --status dismissed", id)
	w.expect(2, "restore "+id, "was dismissed")
}

func TestImportTeachesOwnersAndSaysNothingOfThePast(t *testing.T) {
	w := start(t, single())
	w.Now = w.Now.Add(30 * 24 * time.Hour)
	logs := filepath.Join(moto.Root(), "testdata/cases/attachments/crossplane-reconcile-flap/input")
	command := "import --profile maintainer " + logs
	w.expect(0, command, "Stored 41 new facts; 0 were already there",
		"Of the 4 edges on these holders, 4 (100%) have a known owner")
	w.wait(5 * time.Minute)
	w.expect(0, command, "Stored 0 new facts; 41 were already there")
	w.wait(2 * time.Hour)
	if len(w.Alerts) > 0 {
		t.Fatalf("alerts for the past: %+v", w.Alerts)
	}
	w.expect(0, "findings --status resolved", "flap")
	imported := edge("platform-karpenter-x7k2p", "arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore")
	w.actor(audit, "other-team", "1", terraform).record("DetachRolePolicy", imported)
	w.wait(2 * time.Minute)
	if !strings.Contains(w.only().Cause, "crossplane-provider") {
		t.Errorf("the imported granter is not named: %s", w.only().Cause)
	}
}
