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
	"holdfast/internal/store"
)

// TestAlert is the check of `doctor --send-test`. It publishes an alert of the kind test, which people do receive.
type TestAlert struct {
	Publish func(ctx context.Context, alert *finding.Finding) error
	// Thread reads what the Slack function has recorded of a finding.
	Thread   func(ctx context.Context, id string) (store.Thread, error)
	Settings *settings.Settings
	Sleep    func(context.Context, time.Duration)
}

// Send publishes the alert in a caller's name, and waits a minute for it to be posted to Slack.
func (t *TestAlert) Send(ctx context.Context, caller fact.ARN, now time.Time) Check {
	result := func(status Status, detail, fix string) Check {
		return Check{status, "test alert", caller.Account, detail, fix}
	}
	useOperatorPolicy := "Run doctor with the policy " + t.Settings.Named("operator") + "."
	alert := newTestAlert(caller, now)
	if err := t.Publish(ctx, alert); err != nil {
		return result(Fault, "could not be published: "+err.Error(), useOperatorPolicy)
	}
	if t.Settings.Slack.Secret == "" {
		return result(OK, alert.ID+" was published; Slack is not in the settings", "")
	}
	err := poll(ctx, t.Sleep, time.Minute, func() (bool, error) {
		thread, err := t.Thread(ctx, alert.ID)
		return thread.Revision > 0, err
	})
	switch {
	case err == nil:
		return result(OK, alert.ID+" was posted to Slack", "")
	case errors.Is(err, errTimedOut):
		return result(Fault, alert.ID+" was published, and has not reached Slack after a minute",
			"Read the log /"+t.Settings.Name+"/slack. Check the secret, and that the bot has been invited to the channel.")
	default:
		return result(Fault, alert.ID+" was published, and could not be followed: "+err.Error(), useOperatorPolicy)
	}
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
