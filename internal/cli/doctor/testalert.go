package doctor

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
)

// TestAlert is the check of `doctor --send-test`. It publishes an alert of the kind test, which people do receive.
type TestAlert struct {
	Publish      func(ctx context.Context, alert *finding.Finding) error
	Destinations []Destination
	Settings     *settings.Settings
	Sleep        func(context.Context, time.Duration)
}

// Send publishes the alert in a caller's name, and waits a minute for it to reach each destination.
func (t *TestAlert) Send(ctx context.Context, caller fact.ARN, now time.Time) []Check {
	alert := newTestAlert(caller, now)
	if err := t.Publish(ctx, alert); err != nil {
		return []Check{testResult(alert, Fault, "could not be published: "+err.Error(), t.useOperatorPolicy())}
	}
	if len(t.Destinations) == 0 {
		return []Check{testResult(alert, OK, "was published; neither Slack nor PagerDuty is in the settings", "")}
	}
	var checks []Check
	for _, destination := range t.Destinations {
		checks = append(checks, t.follow(ctx, alert, destination))
	}
	return checks
}

// follow waits until a destination's function has sent the alert.
func (t *TestAlert) follow(ctx context.Context, alert *finding.Finding, to Destination) Check {
	if _, routed := to.Routing.RouteFor(alert); !routed {
		return testResult(alert, Warning, "was not sent to "+to.Name+", since no route takes it",
			"To test a service, set "+string(to.Outlet)+".secret to its secret and deploy.")
	}
	err := poll(ctx, t.Sleep, time.Minute, func() (bool, error) {
		thread, err := to.Thread(ctx, alert.ID)
		return thread.Revision > 0, err
	})
	switch {
	case err == nil:
		return testResult(alert, OK, to.delivered, "")
	case errors.Is(err, errTimedOut):
		return testResult(alert, Fault, "was published, and has not reached "+to.Name+" after a minute",
			"Read the log /"+t.Settings.Name+"/"+string(to.Outlet)+". "+to.advice)
	default:
		return testResult(alert, Fault, "was published, and could not be followed: "+err.Error(), t.useOperatorPolicy())
	}
}

func (t *TestAlert) useOperatorPolicy() string {
	return "Run doctor with the policy " + t.Settings.Named("operator") + "."
}

func testResult(alert *finding.Finding, status Status, detail, fix string) Check {
	return Check{status, "test alert", alert.Account, alert.ID + " " + detail, fix}
}

// newTestAlert is an alert that every subscriber can tell from a real one.
func newTestAlert(caller fact.ARN, now time.Time) *finding.Finding {
	return &finding.Finding{
		Schema: finding.Schema, ID: "test-" + randomName(), Revision: 1,
		Kind: finding.Test, Status: finding.Resolved, Severity: finding.High, Confidence: finding.Confirmed,
		Account: caller.Account, Tool: fact.CLI, Actor: caller.String(), FirstSeen: now, LastSeen: now,
		Summary:  "This is a test of Holdfast's alerts. Nothing was lost.",
		Cause:    caller.String() + " ran holdfast doctor --send-test.",
		Fix:      "Nothing to do.",
		Losses:   []finding.Loss{},
		Evidence: []finding.Evidence{},
	}
}

func randomName() string { return strings.ToLower(rand.Text()[:12]) }
