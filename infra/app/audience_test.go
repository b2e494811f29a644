package main

import (
	"os"
	"strings"
	"testing"

	"holdfast/internal/input/settingsfile"
)

const (
	noAlerts = "settings: Holdfast's alerts would reach nobody. Set email, slack.secret or pagerduty.secret. " +
		"If you subscribe to the topic holdfast-alerts yourself, set topic_is_enough: true."
	noAlarms = "settings: Holdfast's alarms would reach nobody. Set alarm_email or email. " +
		"If you subscribe to the topic holdfast-alarms yourself, set topic_is_enough: true."
)

func TestAlertsAndAlarmsMustEachReachSomeone(t *testing.T) {
	for _, c := range []struct{ settings, want string }{
		{`{}`, noAlerts + "\n" + noAlarms},
		{`{alarm_email: a@example.com}`, noAlerts},
		{`{slack: {secret: s}}`, noAlarms},
		{`{pagerduty: {secret: s}}`, noAlarms},
		{`{email: a@example.com}`, ""},
		{`{alarm_email: a@example.com, slack: {secret: s}}`, ""},
		{`{alarm_email: a@example.com, pagerduty: {routes: [{severity: high, secret: s}]}}`, ""},
		{`{topic_is_enough: true}`, ""},
	} {
		s, err := settingsfile.Parse("test", []byte(c.settings))
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		if err := requireAudience(s); err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.settings, got, c.want)
		}
	}
}

func TestTheAppRefusesEmptySettings(t *testing.T) {
	t.Setenv(settingsfile.Variable, os.DevNull)
	t.Setenv("CDK_OUTDIR", t.TempDir())
	err := run(t.TempDir(), "")
	if err == nil || !strings.Contains(err.Error(), noAlerts) {
		t.Errorf("got %v", err)
	}
}
