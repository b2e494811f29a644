package restore

import (
	"errors"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
)

var (
	oldCI = terraform("ci-old", "apply-1")
	newCI = terraform("ci-new", "apply-2")
)

func named(run fact.Actor, stack string) fact.Actor {
	run.Stack = stack
	return run
}

// strip is the plainest story that restore mends: one named stack takes away what another granted.
func (w *world) strip() {
	w.attach(named(oldCI, "orders"), api)
	w.snapshot()
	w.detach(named(newCI, "billing"), api)
}

func TestAStackThatMovedToANewRoleIsNotOverruled(t *testing.T) {
	const worker = "role/orders-worker"
	for name, story := range map[string]func(*world){
		"it removes a policy": func(w *world) {
			w.attach(oldCI, api)
			w.snapshot()
		},
		"it also deletes another of its roles": func(w *world) {
			w.attach(oldCI, api)
			w.attach(terraform("ci-old", "apply-0"), worker)
			w.snapshot()
			w.destroy(newCI, worker)
		},
		"another stack's plan has listed the policy": func(w *world) {
			w.attach(oldCI, api)
			w.snapshot()
			w.list(terraform("ci-new", "plan"))
		},
		"its own account-wide attachment drops a role": func(w *world) {
			w.attach(oldCI, api)
			w.list(oldCI)
			w.snapshot()
			w.list(newCI)
		},
		"that attachment drops one role and deletes another": func(w *world) {
			w.attach(oldCI, api)
			w.attach(oldCI, worker)
			w.list(oldCI)
			w.snapshot()
			w.list(newCI)
			w.destroy(newCI, worker)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			story(w)
			w.detach(newCI, api)
			w.expect("refused confidence")
			if first := w.alerts[0]; first.Confidence != finding.Likely || w.iam.calls > 0 {
				t.Errorf("the finding is %s, and IAM had %d calls", first.Confidence, w.iam.calls)
			}
			if err := w.wait(time.Hour); err != nil || len(w.alerts) != 2 {
				t.Errorf("one refusal gave %d alerts, and %v", len(w.alerts), err)
			}
		})
	}
}

func TestNamedStacksOrAnAccountWideAttachmentAreEnough(t *testing.T) {
	const testRole = "role/orders-itest"
	for name, story := range map[string]func(*world){
		"named stacks": (*world).strip,
		"an attachment adopts the edge and drops it": func(w *world) {
			w.attach(oldCI, api)
			w.snapshot()
			w.list(newCI)
			w.detach(newCI, api)
		},
		"one of two attachments is destroyed": func(w *world) {
			w.attach(oldCI, api)
			w.list(oldCI)
			w.attach(terraform("ci-new", "setup"), testRole)
			w.snapshot()
			w.list(newCI)
			w.detach(newCI, api)
			w.destroy(newCI, testRole)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			story(w)
			w.expect("restored")
		})
	}
}

func TestALateListingOverturnsARefusalForWantOfConfidence(t *testing.T) {
	w := newWorld(t)
	w.attach(oldCI, api)
	w.snapshot()
	listing := &fact.Fact{Time: w.now, Actor: newCI, Op: fact.OpList, Grant: orders}
	w.detach(newCI, api)
	w.expect("refused confidence")
	w.deliver(listing)
	w.expect("restored")
}

func TestRolesThatTheSettingsCallOneRaiseNoFinding(t *testing.T) {
	w := newWorld(t)
	w.settings.SameRoles = [][]string{{"role/ci-old", "role/ci-new"}}
	w.attach(oldCI, api)
	w.snapshot()
	w.detach(newCI, api)
	if err := w.wait(15 * time.Minute); err != nil || len(w.alerts) > 0 || w.iam.calls > 0 {
		t.Errorf("got %d alerts, %d calls to IAM and %v", len(w.alerts), w.iam.calls, err)
	}
}

func TestWhatTheTableRefusesCostsNoCallToIAM(t *testing.T) {
	for guard, spoil := range map[string]func(*world){
		"remover":    func(w *world) { w.settings.Restore.DeployRoles = []string{"role/ci-old"} },
		"allow-list": func(w *world) { w.settings.Restore.Policies = nil },
		"opt-in":     func(w *world) { w.settings.Restore.Tag = "another" },
		"cap":        func(w *world) { w.settings.Restore.HourlyCap = 0 },
		"too-old":    func(w *world) { w.now = w.now.Add(25 * time.Hour) },
		"changed-since": func(w *world) {
			w.call(terraform("responder", "x"), fact.OpTag, api, "")
		},
		"no-snapshot":    func(w *world) { clear(w.snapshots) },
		"policy-changed": func(w *world) { delete(w.snapshots, fact.DocumentSubject(account, orders)) },
	} {
		t.Run(guard, func(t *testing.T) {
			w := newWorld(t)
			w.strip()
			spoil(w)
			w.expect("refused " + guard)
			if w.iam.calls > 0 {
				t.Errorf("IAM had %d calls", w.iam.calls)
			}
		})
	}
}

func TestNothingIsAttachedWhileTheRemoverIsAtWork(t *testing.T) {
	w := newWorld(t)
	w.strip()
	for range 10 {
		w.call(named(newCI, "billing"), fact.OpTag, "role/billing", "")
		w.check(w.wait(time.Minute))
	}
	if len(w.alerts) == 0 || w.iam.calls > 0 {
		t.Errorf("in mid-deploy there were %d alerts and %d calls to IAM", len(w.alerts), w.iam.calls)
	}
	w.expect("restored")
}

func TestASecondRemovalStopsRestore(t *testing.T) {
	w := newWorld(t)
	w.strip()
	w.expect("restored")
	w.attach(fact.Actor{Principal: "arn:aws:iam::" + account + ":role/" + w.settings.RestoreRole()}, api)
	w.detach(named(newCI, "billing"), api)
	w.expect("refused stopped", "restored")
}

func TestADryRunOnlySaysWhatItWouldDo(t *testing.T) {
	w := newWorld(t)
	w.settings.Restore.Mode = settings.RestoreDryRun
	w.strip()
	w.expect("would-restore")
}

func TestAnErrorOfIAMsIsRetriedOnlyIfItMayPass(t *testing.T) {
	for name, test := range map[string]struct {
		code  codedError
		lasts time.Duration
		want  string
	}{
		"a quota":            {"LimitExceeded", 5 * time.Minute, "failed LimitExceeded"},
		"brief throttling":   {"Throttling", 5 * time.Minute, "restored"},
		"endless throttling": {"Throttling", 20 * time.Minute, "failed Throttling"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.strip()
			w.iam.grantErr = test.code
			_ = w.wait(test.lasts) // the outcome shows what became of the errors
			w.iam.grantErr = nil
			w.expect(test.want)
		})
	}
}

func TestAnErrorOfTheTablesIsToldOfAndTriedAgain(t *testing.T) {
	w := newWorld(t)
	w.strip()
	w.budgetErr = codedError("AccessDenied")
	if err := w.wait(time.Hour); !errors.Is(err, w.budgetErr) {
		t.Errorf("got %v", err)
	}
	told := w.alerts[len(w.alerts)-1].Restores
	if len(told) != 1 || told[0].Outcome != finding.Failed || !strings.Contains(told[0].Reason, w.budgetErr.Error()) {
		t.Errorf("the alert has %+v, want the failure and its cause", told)
	}
	w.budgetErr = nil
	w.expect("restored")
}
