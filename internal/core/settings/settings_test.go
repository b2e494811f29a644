package settings

import (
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
		" ":         {Account: "2", Kind: finding.Gap, Severity: finding.Low},
	} {
		if r, routed := slack.RouteFor(&f); r.Secret+" "+r.Channel != want || routed != (want != " ") {
			t.Errorf("%+v went to %+v, want %q", f, r, want)
		}
	}
}

func TestAMuteMustMatchWholeAndBeInForce(t *testing.T) {
	now := time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
	f := &finding.Finding{Kind: finding.Flap, Account: "1", Actor: "arn:aws:iam::1:role/ci", Losses: []finding.Loss{{Holder: "role/App-a"}, {Holder: "role/app-b"}}}
	for m, want := range map[Mute]bool{
		{Kind: finding.Flap, Account: "1"}: true, {Kind: finding.Flap, Account: "2"}: false, {Kind: finding.Gap}: false,
		{Holder: "role/app-*"}: true, {Holder: "role/app-a"}: false, {Actor: "role/ci"}: true, {Actor: "arn:aws:iam::*:role/ci"}: true, {Actor: "role/cd"}: false,
	} {
		m.Expires.Time = now.Add(time.Second)
		s := Settings{Mutes: []Mute{m}}
		_, muted := s.MuteFor(f, now)
		if _, later := s.MuteFor(f, m.Expires.Time); muted != want || later {
			t.Errorf("%+v: muted %t, and %t once expired", m, muted, later)
		}
	}
}

func TestADeployRolesNameCountsOnlyInItsOwnAccount(t *testing.T) {
	r := Restore{DeployRoles: []string{"role/ci-*", "arn:aws:iam::222222222222:role/shared"}}
	for principal, want := range map[string]bool{
		"arn:aws:iam::111111111111:role/CI-deploy": true, "arn:aws:iam::222222222222:role/ci-deploy": false, "arn:aws:iam::222222222222:role/shared": true,
		"arn:aws:iam::111111111111:user/ci-deploy": false, "role/ci-deploy": false, "": false,
	} {
		if r.IsDeployRole("111111111111", fact.Actor{Principal: principal}) != want {
			t.Errorf("%q: want %t", principal, want)
		}
	}
}
