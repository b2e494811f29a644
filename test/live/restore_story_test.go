package live

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/iam"

	"holdfast/internal/aws/iamapi"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/cloudtrail"
	"holdfast/internal/store"
)

const orders = "arn:aws:iam::" + member + ":policy/orders"

// teardown is the story of destroy-strips-other-stack, carried out on IAM in the member account.
type teardown struct {
	*world
	owner, test *actor
	policies    []string
	optIn       bool
}

func newTeardown(t *testing.T, policies ...string) *teardown {
	return teardownIn(startWith(t, withoutSlack, policies...), policies)
}

func withoutSlack(s *settings.Settings) { s.Slack.Secret, s.Slack.Channel = "", "" }

func teardownIn(w *world, policies []string) *teardown {
	s := &teardown{
		world:    w,
		owner:    w.actor(member, "ci-deploy", "orders", terraform),
		test:     w.actor(member, "ci-deploy", "itest", terraform),
		policies: policies,
		optIn:    true,
	}
	for _, account := range []string{audit, member} { // restore reads only IAM, so the daily reading is not due
		check(w.t, w.Store.SaveReading(w.t.Context(), account, store.Reading{Previous: w.Now}))
	}
	for name, action := range map[string]string{"orders": "sqs:SendMessage", "admin": "*"} {
		policy := &iam.CreatePolicyInput{PolicyName: &name, PolicyDocument: new(allowing(action))}
		must(s.owner.iam.CreatePolicy(w.t.Context(), policy))
	}
	return s
}

func (s *teardown) deploy() {
	s.owner.createRole("orders-api", s.optIn)
	s.owner.attach("orders-api", s.policies...)
	s.wait(time.Hour)
}

func (s *teardown) snapshot() {
	check(s.t, s.Snapshot())
	s.wait(10 * time.Minute)
}

func (s *teardown) strip() {
	s.test.createRole("orders-itest", false)
	s.test.attach("orders-itest", s.policies...)
	s.wait(6 * time.Minute)
	s.test.list(s.policies...)
	s.test.detach("orders-api", s.policies...)
	s.test.detach("orders-itest", s.policies...)
	s.test.deleteRole("orders-itest")
}

func (s *teardown) play() {
	s.deploy()
	s.snapshot()
	s.strip()
}

// detachUnseen takes the policy orders off the role in IAM, and returns the event that it does not raise.
func (s *teardown) detachUnseen() cloudtrail.Envelope {
	input := &iam.DetachRolePolicyInput{RoleName: new("orders-api"), PolicyArn: new(orders)}
	must(s.owner.iam.DetachRolePolicy(s.t.Context(), input))
	return s.test.event("DetachRolePolicy", edge("orders-api", orders), "null")
}

// untilRestore is long enough for the settle time, the wait for the remover to finish, and the alert that follows.
const untilRestore = 6 * time.Minute

func (s *teardown) outcomes() []string {
	var all []string
	for _, f := range s.Standing() {
		for _, r := range f.Restores {
			all = append(all, strings.TrimSpace(string(r.Outcome)+" "+r.Guard))
		}
	}
	slices.Sort(all)
	return all
}

func (s *teardown) want(attaches int, outcomes ...string) {
	s.t.Helper()
	if got := s.outcomes(); !slices.Equal(got, outcomes) || len(s.attaches()) != attaches {
		s.t.Errorf("the alert shows %q after %d attaches, want %q after %d", got, len(s.attaches()), outcomes, attaches)
	}
}

func (w *world) inventory(account string) []*fact.Fact {
	return must(iamapi.New(w.Config(account, w.Region), 1).Details(w.t.Context(), "")).Facts(account, time.Time{})
}
