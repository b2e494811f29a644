package settings

import (
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

func TestTheFirstRouteThatFitsTakesAFinding(t *testing.T) {
	slack := Slack{Secret: "bot", Channel: "#all", Routes: []Route{
		{Accounts: []string{"1"}, Kinds: []finding.Kind{finding.Gap}, Severity: finding.Low, Channel: "#gaps"},
		{Owners: []string{"pay*"}, Severity: finding.High, Secret: "hook"},
	}}
	for want, f := range map[string]finding.Finding{
		"bot #gaps": {Account: "1", Kind: finding.Gap, Severity: finding.Low},
		"hook #all": {Account: "1", Kind: finding.Flap, Severity: finding.High, Owner: "payments"},
		"bot #all":  {Account: "1", Kind: finding.Flap, Severity: finding.Medium, Owner: "payments"},
		"nowhere":   {Account: "2", Kind: finding.Gap, Severity: finding.Low},
	} {
		got := "nowhere"
		if route, routed := slack.RouteFor(&f); routed {
			got = route.Secret + " " + route.Channel
		}
		if got != want {
			t.Errorf("%+v went to %q, want %q", f, got, want)
		}
	}
}

func TestWithNoDefaultServiceOnlyARoutePages(t *testing.T) {
	routes := []PagerDutyRoute{{Accounts: []string{"1"}, Secret: "prod"}}
	routing := PagerDuty{Severity: finding.High, Routes: routes}.Routing()
	for _, c := range []struct {
		account  string
		severity finding.Severity
		pages    bool
	}{{"1", finding.High, true}, {"1", finding.Medium, false}, {"2", finding.High, false}} {
		if _, routed := routing.RouteFor(&finding.Finding{Account: c.account, Severity: c.severity}); routed != c.pages {
			t.Errorf("%+v came out the other way", c)
		}
	}
	if !routing.IsOn() || (PagerDuty{}).Routing().IsOn() {
		t.Error("a route's secret alone must turn the destination on, and nothing else may")
	}
}

func TestAMuteMustMatchWholeAndBeInForce(t *testing.T) {
	now := time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
	f := &finding.Finding{
		Kind: finding.Flap, Account: "1", Actor: "arn:aws:iam::1:role/ci",
		Losses: []finding.Loss{{Holder: "role/App-a"}, {Holder: "role/app-b"}},
	}
	for m, want := range map[Mute]bool{
		{Kind: finding.Flap, Account: "1"}: true,
		{Kind: finding.Flap, Account: "2"}: false,
		{Kind: finding.Gap}:                false,
		{Holder: "role/app-*"}:             true,
		{Holder: "role/app-a"}:             false,
		{Actor: "role/ci"}:                 true,
		{Actor: "arn:aws:iam::*:role/ci"}:  true,
		{Actor: "role/cd"}:                 false,
	} {
		m.Expires.Time = now.Add(time.Second)
		s := Settings{Mutes: []Mute{m}}
		if _, muted := s.MuteFor(f, now); muted != want {
			t.Errorf("%+v: want %t", m, want)
		}
		if _, muted := s.MuteFor(f, m.Expires.Time); muted {
			t.Errorf("%+v holds once it has expired", m)
		}
	}
}

func TestADeployRolesNameCountsOnlyInItsOwnAccount(t *testing.T) {
	r := Restore{DeployRoles: []string{"role/ci-*", "arn:aws:iam::222222222222:role/shared"}}
	for principal, want := range map[string]bool{
		"arn:aws:iam::111111111111:role/CI-deploy": true,
		"arn:aws:iam::222222222222:role/ci-deploy": false,
		"arn:aws:iam::222222222222:role/shared":    true,
		"arn:aws:iam::111111111111:user/ci-deploy": false,
		"role/ci-deploy": false,
		"":               false,
	} {
		if r.IsDeployRole("111111111111", fact.Actor{Principal: principal}) != want {
			t.Errorf("%q: want %t", principal, want)
		}
	}
}

func TestAnEarlierMemberTemplateWorksIfItsRestoreSettingsAgree(t *testing.T) {
	s := Default()
	if !s.MemberWorks("1") || !s.MemberWorks(s.MemberVersion()) || s.MemberWorks("none") {
		t.Error("with restore off, any version should work, and only a version")
	}
	s.Restore.Mode = RestoreAuto
	earlier := "1" + strings.TrimPrefix(s.MemberVersion(), TemplateVersion)
	if !s.MemberWorks(earlier) || s.MemberWorks("1") {
		t.Error("with restore on, only a template with the same restore role should work")
	}
}
