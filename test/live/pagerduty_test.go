package live

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/function/env"
	"holdfast/test/receivers"
)

const (
	platformKey = "0123456789abcdef0123456789abcdef"
	paymentsKey = "fedcba9876543210fedcba9876543210"
)

// startPaging starts an installation with Slack and two PagerDuty services: payments' own, and the default one.
func startPaging(t *testing.T) (*world, *receivers.PagerDuty, *fakeSlack) {
	w := startWith(t, func(s *settings.Settings) {
		withoutRestore(s)
		s.PagerDuty.Secret = "holdfast/pagerduty"
		s.PagerDuty.Routes = []settings.PagerDutyRoute{{Owners: []string{"payments"}, Secret: "payments/pagerduty"}}
	})
	pager := &receivers.PagerDuty{}
	web := httptest.NewServer(pager)
	t.Cleanup(web.Close)
	w.Env = append(w.Env, env.PagerDutyAPI+"="+web.URL+"/v2/enqueue")
	secrets := secretsmanager.NewFromConfig(w.Config(audit, w.Region))
	for name, key := range map[string]string{"holdfast/pagerduty": platformKey, "payments/pagerduty": paymentsKey} {
		must(secrets.CreateSecret(t.Context(), &secretsmanager.CreateSecretInput{Name: &name, SecretString: &key}))
	}
	return w, pager, w.withSlack("xoxb-test")
}

// wantEvents checks all that PagerDuty has accepted, each as "ACTION KEY".
func wantEvents(t *testing.T, pager *receivers.PagerDuty, want ...string) {
	t.Helper()
	var got []string
	for _, e := range pager.Accepted() {
		got = append(got, e.Action+" "+e.DedupKey)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("PagerDuty accepted %q, want %q", got, want)
	}
}

func TestAPageOpensAndResolvesThroughFaultsAndDisorder(t *testing.T) {
	w, pager, slack := startPaging(t)
	ci := w.actor(member, "ci", "1", terraform)
	pager.Fail(http.StatusTooManyRequests, http.StatusInternalServerError)
	erase(ci, "api")
	w.wait(2 * time.Minute)
	opened := w.only()
	wantEvents(t, pager)
	if len(slack.posted()) != 1 {
		t.Errorf("while PagerDuty throttles, Slack has %v", slack.posted())
	}
	w.wait(2 * time.Minute)
	wantEvents(t, pager, "trigger "+opened.ID)
	page := pager.Accepted()[0]
	for _, phrase := range []string{"critical, self-erase, in payments", "terraform as role/ci", "aws iam attach-role"} {
		if !strings.Contains(page.String(), phrase) {
			t.Errorf("the page does not say %q:\n%s", phrase, page)
		}
	}

	// The resolve waits out an outage, and meanwhile the first alert comes again.
	pager.Fail(slices.Repeat([]int{http.StatusInternalServerError}, 4)...)
	ci.record("AttachRolePolicy", edge("api", basic))
	w.wait(2 * time.Minute)
	wantEvents(t, pager, "trigger "+opened.ID)
	w.republish(opened)
	w.wait(2 * time.Minute)
	w.republish(opened)
	w.republish(w.only())
	wantEvents(t, pager, "trigger "+opened.ID, "resolve "+opened.ID)

	// A resolve that overtakes its trigger.
	w.republish(madeUpAlert("late", 2, finding.Resolved))
	w.republish(madeUpAlert("late", 1, finding.Open))
	if open := pager.Open(); len(open) > 0 {
		t.Errorf("%q are still open", open)
	}
	log := w.log.String()
	if strings.Contains(log, platformKey) || !strings.Contains(log, "HTTP 429") || !strings.Contains(log, "HTTP 500") {
		t.Errorf("the log must have the errors and not the key:\n%s", log)
	}
}

func TestARefusedPageIsKeptAndIsResolvedAtTheServiceThatGotIt(t *testing.T) {
	w, pager, _ := startPaging(t)
	alert := madeUpAlert("refused", 1, finding.Open)
	alert.Owner = "payments"
	pager.Fail(http.StatusBadRequest)
	w.republish(alert)
	wantEvents(t, pager)
	w.expect(1, "doctor", "holdfast-pagerduty-dead-letters.fifo in us-east-1 holds 1 message")
	w.expect(0, "redrive --profile maintainer", "Sent back 1 dead letter")
	check(t, w.Drain())

	dismissed := madeUpAlert("refused", 2, finding.Dismissed) // it has no owner, so the route would not take it
	w.republish(dismissed)
	wantEvents(t, pager, "trigger refused", "resolve refused")
	if pager.Accepted()[0].RoutingKey != paymentsKey || len(pager.Open()) > 0 {
		t.Errorf("accepted %+v", pager.Accepted())
	}
}

func TestDoctorsTestReachesPagerDutyAndLeavesNothingOpen(t *testing.T) {
	w, pager, _ := startPaging(t)
	out := w.sendTest()
	events := pager.Accepted()
	if len(events) != 2 || events[0].Payload.Severity != "info" || len(pager.Open()) > 0 {
		t.Errorf("accepted %+v", events)
	}
	if !strings.Contains(out, "was triggered and resolved in PagerDuty") || !strings.Contains(out, "posted to Slack") {
		t.Error(out)
	}
}
