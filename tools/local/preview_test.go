package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"holdfast/internal/core/finding"
	"holdfast/internal/input/settingsfile"
	"holdfast/test/emulator"
)

func example(t *testing.T) *preview {
	t.Helper()
	s, err := settingsfile.Load("example.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return &preview{settings: s}
}

func TestThePreviewSaysWhereEachMessageGoesAndCountsThem(t *testing.T) {
	p := example(t)
	post := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/api/chat.update",
		strings.NewReader(`{"channel":"#iam-noise","blocks":[{"text":{"text":"a &amp;&amp; b \u001b"}}]}`))
	p.slack.ServeHTTP(httptest.NewRecorder(), post)
	alerts := []emulator.Alert{
		{Finding: finding.Finding{Severity: finding.High, Summary: "Emailed."}},
		{Finding: finding.Finding{Severity: finding.Medium, Summary: "Below email_severity."}},
	}
	p.bulletins = []emulator.Message{{Body: "Daily summary, 2026-03-02"}}
	var out strings.Builder
	if err := p.write(&out, alerts); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"Slack, an edit in #iam-noise ━━\na && b \\u001b", "Email, to platform@example.com and security@example.com",
		"Emailed.", "Daily summary", "2 alerts. Slack: 1 message. Email: 2 messages. PagerDuty: 0 messages.",
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the preview lacks %q:\n%s", want, &out)
		}
	}
}

func TestASecretGivenByItsARNGetsALocalNameAndTheSettingsKeepTheirOwn(t *testing.T) {
	const arn = "arn:aws:secretsmanager:eu-west-1:210987654321:secret:pager-AbCdEf"
	p := example(t)
	p.settings.PagerDuty.Routes[0].Secret = arn
	local := *p.settings
	renameSecrets(&local)
	got := local.PagerDuty.Routing().Secrets()
	if len(got) != 1 || strings.Contains(got[0], ":") || p.settings.PagerDuty.Routes[0].Secret != arn {
		t.Errorf("the emulator has the secrets %q, and the settings %+v", got, p.settings.PagerDuty)
	}
}
