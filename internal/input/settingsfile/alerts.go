package settingsfile

import (
	"strings"
	"time"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
)

// This file checks the settings that say where alerts go.

// What the destinations' secrets hold, and so what must not be given in place of a secret's name.
var (
	slackCredential     = newForm(SlackTokenPattern, "the token or webhook")
	pagerDutyCredential = newForm(IntegrationKeyPattern, "the integration key")
)

func (r *reader) validateEmail(s *settings.Settings) {
	r.emails(".email", s.Email)
	r.emails(".alarm_email", s.AlarmEmail)
	r.severity(".email_severity", s.EmailSeverity)
}

// emails reports the fault of a lone address under the key itself, since the file need not have a list there.
func (r *reader) emails(path string, addresses settings.Emails) {
	switch {
	case len(addresses) != 1:
		r.each(path, addresses, emailForm)
	case strings.Count(addresses[0], "@") > 1:
		r.fail(path, "give several addresses as a list: [a@example.com, b@example.com]")
	default:
		r.need(path, addresses[0], emailForm)
	}
}

func (r *reader) severity(path string, severity finding.Severity) {
	r.require(severity == "" || severity.Rank() > 0, path, "must be low, medium or high")
}

func (r *reader) validateSlack(s settings.Slack) {
	r.require(s.Secret != "" || s.Channel == "" && len(s.Routes) == 0, ".slack.secret", "is needed to post to Slack")
	r.require(s.Burst >= 1, ".slack.burst", "must be at least 1")
	r.require(s.DigestWindow.D() >= time.Minute, ".slack.digest_window", "must be at least 1m")
	r.validateRouting(".slack", &s, slackCredential)
}

func (r *reader) validatePagerDuty(p settings.PagerDuty) {
	r.require(p.Region == settings.PagerDutyUS || p.Region == settings.PagerDutyEU, ".pagerduty.region",
		"must be us or eu, the service region of the PagerDuty account")
	for i, route := range p.Routes {
		r.require(p.Secret != "" || route.Secret != "", item(".pagerduty.routes", i)+".secret",
			"is needed, since there is no pagerduty.secret")
	}
	r.validateRouting(".pagerduty", p.Routing(), pagerDutyCredential)
}

func (r *reader) validateRouting(path string, routing *settings.Routing, held form) {
	r.secret(path+".secret", routing.Secret, held)
	r.severity(path+".severity", routing.Severity)
	for i, route := range routing.Routes {
		at := item(path+".routes", i)
		r.secret(at+".secret", route.Secret, held)
		r.each(at+".accounts", route.Accounts, accountForm)
		r.severity(at+".severity", route.Severity)
		for k, kind := range route.Kinds {
			r.kind(item(at+".kinds", k), kind)
		}
	}
}

// secret checks a secret's name. Where the credential itself has been pasted, the error does not repeat it.
func (r *reader) secret(path, value string, held form) {
	if value != "" && held.pattern().MatchString(value) {
		r.fail(path, "looks like "+held.want+" itself: store that in Secrets Manager and give the secret's name here")
		return
	}
	r.check(path, value, secretForm)
}
