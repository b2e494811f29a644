//go:build truth

package truth

import (
	"slices"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/settingsfile"
	"holdfast/test/emulator"
	"holdfast/test/emulator/moto"
)

const (
	sharedPolicy = policyPrefix + "orders"

	restoring = `restore: {mode: auto, deploy_roles: [role/ci-deploy], policies: ["` + sharedPolicy + `"]}`

	// signIn goes in the provider's block. Both repositories use one role, and GitHub's default name for a session.
	signIn = `assume_role_with_web_identity {
    role_arn           = "arn:aws:iam::` + moto.Account + `:role/ci-deploy"
    session_name       = "GitHubActions"
    web_identity_token = "TOKEN"
  }
  `
)

// ownerCode makes a role that opts in to restore, and gives it a policy.
func ownerCode() string {
	return `
resource "aws_iam_role" "api" {
  name               = "orders-api"
  assume_role_policy = ` + trust("lambda") + `
  tags               = { "holdfast:restore" = "true" }
}

resource "aws_iam_policy" "orders" {
  name   = "orders"
  policy = ` + document("sqs:SendMessage") + `
}

resource "aws_iam_role_policy_attachment" "api" {
  role       = aws_iam_role.api.name
  policy_arn = aws_iam_policy.orders.arn
}
`
}

// sweeperCode gives the same policy to a role of its own, by the resource that claims all of the policy's holders. No
// line of it names the other stack's role, and its destroy strips that role all the same.
func sweeperCode() string {
	return `
resource "aws_iam_role" "test" {
  name               = "orders-itest"
  assume_role_policy = ` + trust("lambda") + `
}

resource "aws_iam_policy_attachment" "test" {
  name       = "itest"
  roles      = [aws_iam_role.test.name]
  policy_arn = "` + sharedPolicy + `"
}
`
}

// deployment is an installation on the emulator, in an account where CI jobs run OpenTofu.
type deployment struct {
	*emulator.Cloud
	*account
	trail *trail
	tofu  string
}

func deploy(t *testing.T) *deployment {
	server, err := moto.Start(t.Context(), moto.Quick())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	d := &deployment{account: newAccount(t, server), trail: newTrail(t, server)}
	d.tofu, err = moto.Tool(t.Context(), "tofu")
	d.must(nil, err)
	s, err := settingsfile.Parse("restoring", []byte(restoring))
	d.must(nil, err)
	assembly, err := emulator.Synthesize(t.Context(), s, moto.Region)
	d.must(nil, err)
	// Moto dates what it creates by the real clock, so the installation's starts there too.
	d.Cloud, err = emulator.Start(t.Context(), server, assembly, time.Now().UTC())
	d.must(nil, err)
	t.Cleanup(d.Stop)
	d.LogsRestores = true
	return d
}

// repository checks out some code, whose jobs sign in as those of a repository on GitHub.
func (d *deployment) repository(name, code string) *stack {
	s := &stack{t: d.t, dir: d.t.TempDir(), tofu: d.tofu, endpointAt: d.trail.URL}
	s.writeForJobsOf(name, code)
	s.initialize()
	return s
}

func (s *stack) writeForJobsOf(repository, code string) {
	withToken := strings.Replace(signIn, "TOKEN", oidcToken("repo:"+repository+":ref:refs/heads/main"), 1)
	configured := strings.NewReplacer("URL", s.endpointAt, "endpoints {", withToken+"endpoints {").Replace(provider)
	s.save("main.tf", []byte(requirements+configured+code))
}

// job runs OpenTofu, and sends the record of each call that it made through the installation's rules.
func (d *deployment) job(s *stack, args ...string) {
	for _, e := range d.trail.during(d.Now, func() { s.apply(args...) }) {
		d.must(nil, d.Advance(e.Time))
		d.must(nil, d.Deliver(e))
	}
}

func (d *deployment) roleHasPolicy() bool {
	_, has := d.look().edges[edge{"role/orders-api", sharedPolicy}]
	return has
}

func TestAPolicyThatOpenTofuStripsIsAlertedAndPutBack(t *testing.T) {
	d := deploy(t)
	owner, sweeper := d.repository("example/orders", ownerCode()), d.repository("example/itest", sweeperCode())
	d.job(owner)
	d.must(nil, d.Wait(time.Hour))
	d.must(nil, d.Snapshot())
	d.must(nil, d.Wait(time.Hour))
	d.job(sweeper)
	d.must(nil, d.Wait(10*time.Minute))
	if !d.roleHasPolicy() || len(d.Alerts) > 0 {
		t.Fatalf("before the destroy, the role has its policy: %t; and the alerts are %+v", d.roleHasPolicy(), d.Alerts)
	}

	d.job(sweeper, "-destroy")
	d.must(nil, d.Wait(2*time.Minute))
	if d.roleHasPolicy() || len(d.Alerts) != 1 {
		t.Fatalf("after the destroy, the role has its policy: %t; and the alerts are %+v", d.roleHasPolicy(), d.Alerts)
	}
	alert := d.Alerts[0]
	namesBoth := strings.Contains(alert.JSON, "github.com/example/itest") &&
		strings.Contains(alert.JSON, "github.com/example/orders")
	if alert.Kind != finding.CrossStackDetach || alert.Losses[0].Holder != "role/orders-api" || !namesBoth {
		t.Errorf("the alert is %s", alert.JSON)
	}

	d.must(nil, d.Settle())
	last := d.Alerts[len(d.Alerts)-1]
	isRestored := func(r finding.Restore) bool { return r.Outcome == finding.Restored }
	if !d.roleHasPolicy() || last.Status != finding.Resolved || !slices.ContainsFunc(last.Restores, isRestored) {
		t.Errorf("in the end, the role has its policy: %t; and the last alert is %s", d.roleHasPolicy(), last.JSON)
	}
	d.checkNothingWentWrong()
	if !t.Failed() {
		t.Logf("On the emulator's clock, the alert came %s after the run's last change, and the restore %s after it",
			alert.Received.Sub(alert.LastSeen), last.Restores[0].Time.Sub(alert.LastSeen))
	}
}

// checkNothingWentWrong looks for a call outside a function's role, a failure, a dead letter, and a session token in
// anything that a function sent.
func (d *deployment) checkNothingWentWrong() {
	letters, err := d.Take(d.Queue(settings.DeadLetters))
	d.must(nil, err)
	if refused := d.Violations(); len(refused)+len(d.Errors)+len(letters) > 0 {
		d.t.Errorf("refused: %v; failed: %v; dead letters: %v", refused, d.Errors, letters)
	}
	for _, call := range d.Calls() {
		holds := func(token string) bool { return strings.Contains(string(call.Body), token) }
		if slices.ContainsFunc(d.trail.tokens, holds) {
			d.t.Errorf("%s sent a session token in %s", call.Caller, call.Action)
		}
	}
}
