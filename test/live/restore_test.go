package live

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/google/go-cmp/cmp"

	"holdfast/internal/aws/iamapi"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/notice"
	"holdfast/internal/core/settings"
	"holdfast/internal/store"
	"holdfast/test/emulator"
)

func TestRestoreMendsAStrippedRoleAndNothingElse(t *testing.T) {
	s := newTeardown(t, basic, vpc)
	s.deploy()
	s.snapshot()
	before := append(s.inventory(member), s.inventory(audit)...)
	s.strip()
	s.wait(2 * time.Minute)
	f := s.only()
	hasCommand := strings.HasPrefix(f.Losses[0].Command, "aws iam attach-role-policy --role-name orders-api")
	if f.Status != finding.Open || len(s.attaches()) > 0 || !hasCommand {
		t.Errorf("while the remover may still be at work: %d attaches, %+v", len(s.attaches()), f)
	}
	s.wait(untilRestore)
	s.recordRestores(0)
	s.snapshot()
	s.want(2, "restored", "restored")
	f = s.only()
	resolved := f.Status == finding.Resolved && f.Kind == finding.CrossStackDetach
	if !resolved || f.AccountName != "payments" || s.metric("Restores") != 2 {
		t.Errorf("got %+v", f)
	}
	if diff := cmp.Diff(before, append(s.inventory(member), s.inventory(audit)...)); diff != "" {
		t.Errorf("IAM differs from before the teardown:\n%s", diff)
	}
}

func TestRestoreMendsASelfErase(t *testing.T) {
	s := newTeardown(t, orders)
	s.deploy()
	s.snapshot()
	s.test.attach("orders-api", orders)
	s.test.detach("orders-api", orders)
	s.wait(untilRestore)
	s.want(1, "restored")
}

// Each story breaks one rule and keeps all the others, so without its guard it would end in an attach or in another
// refusal.
func TestRestoreGuards(t *testing.T) {
	for guard, story := range map[string]func(*teardown){
		"remover": func(s *teardown) { s.test.role = "quarantine"; s.play() },
		"changed-since": func(s *teardown) {
			s.play()
			responder := s.actor(member, "AWSReservedSSO_Admin_0", "responder", "console.amazonaws.com")
			responder.record("TagRole", `{"roleName":"orders-api","tags":[{"key":"incident","value":"1"}]}`)
		},
		"role-id": func(s *teardown) { // and both events are lost
			s.play()
			must(s.owner.iam.DeleteRole(s.t.Context(), &iam.DeleteRoleInput{RoleName: new("orders-api")}))
			must(s.owner.iam.CreateRole(s.t.Context(), &iam.CreateRoleInput{
				RoleName: new("orders-api"), AssumeRolePolicyDocument: new(trust),
				Tags: []types.Tag{{Key: new("holdfast:restore"), Value: new("true")}},
			}))
		},
		"policy-changed": func(s *teardown) {
			s.play()
			must(s.owner.iam.CreatePolicyVersion(s.t.Context(), &iam.CreatePolicyVersionInput{
				PolicyArn: new(orders), PolicyDocument: new(allowing("*")), SetAsDefault: true,
			}))
		},
		"trust-changed": func(s *teardown) {
			s.play()
			must(s.owner.iam.UpdateAssumeRolePolicy(s.t.Context(), &iam.UpdateAssumeRolePolicyInput{
				RoleName: new("orders-api"), PolicyDocument: new(strings.Replace(trust, "lambda", "ec2", 1)),
			}))
		},
		"no-snapshot": func(s *teardown) { s.deploy(); s.strip(); check(s.t, s.Snapshot()) },
		"opt-in":      func(s *teardown) { s.optIn = false; s.play() },
		"allow-list":  func(s *teardown) { s.policies = []string{strings.Replace(orders, "orders", "admin", 1)}; s.play() },
		"present": func(s *teardown) {
			s.play()
			input := &iam.AttachRolePolicyInput{RoleName: new("orders-api"), PolicyArn: new(orders)}
			must(s.owner.iam.AttachRolePolicy(s.t.Context(), input))
		},
		"paused": func(s *teardown) { s.expect(0, "pause", "paused"); s.play() },
		"paused, by a switch that cannot be read": func(s *teardown) {
			s.Inject(func(c *emulator.Call) *emulator.Fault {
				if c.Service == "ssm" {
					return &emulator.Fault{Code: "ParameterNotFound", Status: http.StatusBadRequest}
				}
				return nil
			})
			s.play()
		},
		"forged": func(s *teardown) {
			s.deploy()
			s.snapshot()
			s.test.list(orders)
			must(s.Invoke("ingest", must(json.Marshal(s.detachUnseen()))))
		},
		"not-an-attachment": func(s *teardown) {
			s.deploy()
			s.snapshot()
			s.test.record("AttachUserPolicy", `{"userName":"orders-api","policyArn":"`+orders+`"}`)
			s.test.record("DetachUserPolicy", `{"userName":"orders-api","policyArn":"`+orders+`"}`)
		},
		"too-old": func(s *teardown) {
			s.deploy()
			s.snapshot()
			s.test.list(orders)
			late := s.detachUnseen()
			s.wait(25 * time.Hour)
			s.test.raise(late)
		},
		"confidence, for a stack that moved to a new role": func(s *teardown) {
			s.owner.role = "ci-retired"
			s.deploy()
			s.snapshot()
			s.test.detach("orders-api", orders)
		},
		"confidence": func(s *teardown) {
			s.deploy()
			s.snapshot()
			s.owner.list(orders) // another session's listing is weak evidence
			s.test.detach("orders-api", orders)
		},
	} {
		t.Run(guard, func(t *testing.T) {
			s := newTeardown(t, orders)
			story(s)
			s.wait(untilRestore)
			name, _, _ := strings.Cut(guard, ",")
			s.want(0, "refused "+name)
		})
	}
}

func TestRestoreKeepsToTheHourlyCap(t *testing.T) {
	s := newTeardown(t, basic, vpc)
	s.owner.createRole("orders-worker", true)
	s.owner.attach("orders-worker", basic, vpc)
	s.play()
	s.test.detach("orders-worker", basic, vpc)
	s.wait(untilRestore)
	s.want(3, "refused cap", "restored", "restored", "restored")
}

func (w *world) restoreJob(id string) []byte {
	task := store.Task{Kind: store.Restore, Due: w.Now, Account: member, Finding: id}
	job := must(json.Marshal(store.Job{Account: member, Queued: w.Now, Tasks: []store.Task{task}}))
	return must(json.Marshal(events.SQSEvent{Records: []events.SQSMessage{{MessageId: "1", Body: string(job)}}}))
}

func TestRestoreLeavesAFlapAlone(t *testing.T) {
	s := newTeardown(t, orders)
	s.deploy()
	s.snapshot()
	for range 2 {
		s.test.detach("orders-api", orders)
		s.owner.attach("orders-api", orders)
	}
	s.test.detach("orders-api", orders)
	s.wait(untilRestore)
	f := s.only()
	must(s.Invoke("restore", s.restoreJob(f.ID))) // even if it is asked to
	refusals := must(s.Store.Restores(t.Context(), member, f.ID))
	if f.Kind != finding.Flap || len(s.attaches()) > 0 || len(refusals) != 1 || refusals[0].Guard != "kind" {
		t.Errorf("a %s gave %d attaches and %+v", f.Kind, len(s.attaches()), refusals)
	}
}

func TestRestoreAttachesOnceAgainstAControllerAndSaysThatItStopped(t *testing.T) {
	s := newTeardown(t, orders)
	s.play()
	for recorded := range 3 {
		s.wait(untilRestore)
		if len(s.attaches()) > recorded {
			s.recordRestores(recorded)
			s.test.detach("orders-api", orders)
		}
	}
	s.want(1, "refused stopped", "restored")
	if f := s.only(); f.Status != finding.Open || !strings.Contains(notice.Letter(&f), "Holdfast has stopped") {
		t.Errorf("got %s", notice.Letter(&f))
	}
}

func TestEightConcurrentDeliveriesMakeOneAttach(t *testing.T) {
	s := newTeardown(t, orders)
	s.play()
	s.wait(2 * time.Minute)
	s.Now = s.Now.Add(2 * time.Minute) // with no tick
	var processes []*emulator.Process
	for range 8 {
		p, _, err := s.NewProcess("restore", audit, s.Region)
		check(t, err)
		defer p.Stop()
		processes = append(processes, p)
	}
	var group sync.WaitGroup
	job := emulator.Invocation{Payload: s.restoreJob(s.only().ID), Now: s.Now, Timeout: 2 * time.Minute}
	for _, p := range processes {
		group.Go(func() { must(p.Invoke(job)) })
	}
	group.Wait()
	s.wait(untilRestore)
	s.want(1, "restored")
}

func TestACrashAroundTheAttachNeitherRepeatsNorLosesIt(t *testing.T) {
	for tookEffect, calls := range map[bool]int{true: 1, false: 2} {
		t.Run(fmt.Sprint("took effect ", tookEffect), func(t *testing.T) {
			s, crashed := newTeardown(t, orders), false
			s.play()
			s.Inject(func(c *emulator.Call) *emulator.Fault {
				if c.Action != "AttachRolePolicy" || crashed {
					return nil
				}
				crashed = true
				return &emulator.Fault{Pass: tookEffect, Then: func() { s.Kill("restore") }}
			})
			s.wait(25 * time.Minute)
			s.want(calls, "restored")
			if len(s.Errors) != 1 || !slices.Equal(s.owner.attached(), []string{orders}) {
				t.Errorf("errors %v, attached %v", s.Errors, s.owner.attached())
			}
			s.Errors = nil
		})
	}
}

func TestIAMsErrorsEndInAClearOutcome(t *testing.T) {
	for _, code := range []string{"LimitExceeded", "NoSuchEntity", "UnmodifiableEntity", "Throttling"} {
		t.Run(code, func(t *testing.T) {
			s := newTeardown(t, orders)
			s.play()
			s.Inject(func(c *emulator.Call) *emulator.Fault {
				if c.Action == "AttachRolePolicy" {
					return &emulator.Fault{Code: code, Status: http.StatusBadRequest}
				}
				return nil
			})
			s.wait(25 * time.Minute)
			got := s.outcomes()
			retriedInVain := code != "Throttling" && len(s.attaches()) != 1
			if !slices.Equal(got, []string{"failed " + code}) || retriedInVain {
				t.Errorf("%q after %d attaches", got, len(s.attaches()))
			}
			if tasks := must(s.Store.Due(t.Context(), s.Now, 1)); len(tasks) > 0 {
				t.Errorf("work is left: %+v", tasks)
			}
		})
	}
}

// dryRun also mutes one actor.
func dryRun(s *settings.Settings) {
	withoutSlack(s)
	s.Restore.Mode, s.Restore.DeployRoles = settings.RestoreDryRun, []string{"role/ci-*"}
	expiry := settings.Date{Time: time.Date(2026, 4, 1, 0, 0, 0, 0, time.UTC)}
	s.Mutes = []settings.Mute{{Actor: "role/ci-muted", Reason: "known", Expires: expiry}}
}

func TestDryRunAttachesNothing(t *testing.T) {
	s := teardownIn(startWith(t, dryRun), []string{orders})
	s.play()
	s.wait(untilRestore)
	s.want(0, "would-restore")
}

func TestAMutedFindingIsKeptAndNeitherAlertedNorRestored(t *testing.T) {
	s := teardownIn(startWith(t, dryRun), []string{orders})
	s.test.role = "ci-muted"
	s.play()
	s.wait(untilRestore)
	stored := must(s.Store.Findings(t.Context(), finding.Open, 0))
	if len(s.Alerts) > 0 || len(stored) != 1 || len(stored[0].Restores) != 1 || stored[0].Restores[0].Guard != "muted" {
		t.Errorf("%d alerts, and stored %+v", len(s.Alerts), stored)
	}
}

func TestAnOperatorRestoresAFindingAndAHolder(t *testing.T) {
	s := newTeardown(t, basic)
	s.optIn = false
	s.deploy()
	inline := func(name, action string) {
		must(s.owner.iam.PutRolePolicy(t.Context(), &iam.PutRolePolicyInput{
			RoleName: new("orders-api"), PolicyName: &name, PolicyDocument: new(allowing(action)),
		}))
	}
	deleteInline := func(name string) {
		input := &iam.DeleteRolePolicyInput{RoleName: new("orders-api"), PolicyName: &name}
		must(s.owner.iam.DeleteRolePolicy(t.Context(), input))
	}
	inline("queue", "sqs:SendMessage") // only the snapshot knows these two
	inline("keys", "kms:Decrypt")
	s.snapshot()
	asOf := s.Now.Format(time.RFC3339)
	s.strip()
	s.wait(untilRestore)
	id, both := s.only().ID, " --audit-profile default --profile member"

	s.expect(2, "restore "+id+" --yes --profile audit", "these credentials are for "+audit)
	s.expect(0, "restore "+id+" --dry-run"+both, "add      role/orders-api  "+basic, "Dry run")
	s.expect(1, "restore "+id+both, "Nothing was changed")
	if len(s.owner.attached()) > 0 {
		t.Fatal("attached without a yes")
	}
	out, status := s.holdfast("y\n", strings.Fields("restore "+id+both)...)
	if status != 0 || !slices.Equal(s.owner.attached(), []string{basic}) {
		t.Errorf("exit %d: %s", status, out)
	}

	deleteInline("queue")
	inline("keys", "kms:Sign")
	s.expect(1, "restore role/orders-api --yes --as-of "+asOf+both,
		"present  role/orders-api  "+basic, "Added inline/queue",
		"inline/keys: the policy's text has changed; give --rollback")
	live := iamapi.New(s.Config(member, s.Region), 1)
	for name, action := range map[string]string{"queue": "sqs:SendMessage", "keys": "kms:Sign"} {
		if text := must(live.Inline(t.Context(), "role/orders-api", name)); !strings.Contains(text, action) {
			t.Errorf("inline/%s is %s", name, text)
		}
		deleteInline(name)
	}

	s.owner.detach("orders-api", basic)
	s.owner.deleteRole("orders-api")
	s.owner.createRole("orders-api", false)
	s.expect(1, "restore role/orders-api --yes --as-of "+asOf+both, "has another id", "Nothing to add")
}
