package main

import (
	"context"
	"fmt"
	"io"
	"net/http/httptest"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"holdfast/internal/aws/topic"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/function/env"
	"holdfast/test/emulator"
	"holdfast/test/emulator/moto"
	"holdfast/test/receivers"
)

// preview catches the messages that some settings would send. The real functions send them, to servers on loopback and
// with made-up credentials, so no real secret is read and nothing leaves the machine.
type preview struct {
	settings  *settings.Settings
	slack     receivers.Slack
	pagerDuty receivers.PagerDuty
	// secrets has the name in the settings of the secret behind each made-up credential.
	secrets map[string]string
	// mailbox is the queue that gets the emails which are no alerts, and bulletins has those once they are taken from it.
	mailbox   string
	bulletins []emulator.Message
}

// hasDestination reports whether the settings send anything to people.
func (p *preview) hasDestination() bool {
	s := p.settings
	return len(s.Email) > 0 || s.Slack.IsOn() || s.PagerDuty.Routing().IsOn()
}

// renameSecrets gives each secret in a copy of the settings a name that the emulator can have.
func renameSecrets(s *settings.Settings) {
	s.Slack.Routes, s.PagerDuty.Routes = slices.Clone(s.Slack.Routes), slices.Clone(s.PagerDuty.Routes)
	s.Slack.Secret, s.PagerDuty.Secret = localName("slack", s.Slack.Secret), localName("pagerduty", s.PagerDuty.Secret)
	for i, route := range s.Slack.Routes {
		s.Slack.Routes[i].Secret = localName("slack", route.Secret)
	}
	for i, route := range s.PagerDuty.Routes {
		s.PagerDuty.Routes[i].Secret = localName("pagerduty", route.Secret)
	}
}

// localName turns a secret's name or ARN into a name.
func localName(destination, secret string) string {
	if secret == "" {
		return ""
	}
	return destination + "/" + strings.ReplaceAll(secret, ":", ".")
}

// listen starts the servers, points the functions at them and stores the secrets. The caller calls stop, in any case.
func (p *preview) listen(ctx context.Context, cloud *emulator.Cloud) (stop func(), err error) {
	slack, pagerDuty := httptest.NewServer(&p.slack), httptest.NewServer(&p.pagerDuty)
	stop = func() {
		slack.Close()
		pagerDuty.Close()
	}
	cloud.Env = append(cloud.Env, env.SlackAPI+"="+slack.URL+"/api", env.PagerDutyAPI+"="+pagerDuty.URL+"/v2/enqueue")

	p.secrets = map[string]string{}
	values := map[string]string{} // by local name
	for i, secret := range p.settings.Slack.Secrets() {
		credential := fmt.Sprint("xoxb-", i)
		p.secrets[credential] = secret
		if !p.hasChannel(secret) {
			credential = slack.URL + "/services/" + credential
		}
		values[localName("slack", secret)] = credential
	}
	for i, secret := range p.settings.PagerDuty.Routing().Secrets() {
		key := fmt.Sprintf("%032d", i)
		p.secrets[key] = secret
		values[localName("pagerduty", secret)] = key
	}
	client := secretsmanager.NewFromConfig(cloud.Config(moto.Account, cloud.Region))
	for name, value := range values {
		_, err := client.CreateSecret(ctx, &secretsmanager.CreateSecretInput{Name: &name, SecretString: &value})
		if err != nil {
			return stop, err
		}
	}
	onlyBulletins := `{"severity":["` + settings.NoSeverity + `"]}`
	p.mailbox, err = cloud.Subscribe("mailbox", settings.AlertTopic+settings.TextSuffix, onlyBulletins)
	return stop, err
}

// hasChannel reports whether the settings name a channel beside a Slack secret. What the secret holds is not known
// here, and only a bot token needs a channel, so one without is taken for a webhook.
func (p *preview) hasChannel(secret string) bool {
	slack := p.settings.Slack
	if secret == slack.Secret && slack.Channel != "" {
		return true
	}
	return slices.ContainsFunc(slack.Routes, func(r settings.Route) bool {
		usesSecret := r.Secret == secret || r.Secret == "" && secret == slack.Secret
		return usesSecret && r.Channel != ""
	})
}

// message is what one destination was sent, under a heading that says where it went.
type message struct{ heading, text string }

// write prints every message, and then how many each destination got.
func (p *preview) write(w io.Writer, alerts []emulator.Alert) error {
	destinations := []struct {
		name     string
		isOn     bool
		messages []message
	}{
		{"Slack", p.settings.Slack.IsOn(), p.slackMessages()},
		{"Email", len(p.settings.Email) > 0, p.emails(alerts)},
		{"PagerDuty", p.settings.PagerDuty.Routing().IsOn(), p.pagerDutyEvents()},
	}
	var out strings.Builder
	var counts []string
	for _, d := range destinations {
		for _, m := range d.messages {
			fmt.Fprintf(&out, "━━ %s, %s ━━\n%s\n", d.name, m.heading, m.text)
		}
		count := "not in the settings"
		if d.isOn {
			count = finding.Count(len(d.messages), "message")
		}
		counts = append(counts, d.name+": "+count+".")
	}
	fmt.Fprintf(&out, "%s. %s\n", finding.Count(len(alerts), "alert"), strings.Join(counts, " "))
	if !p.hasDestination() {
		out.WriteString("To see messages, give settings that name a destination: SETTINGS=tools/local/example.yaml\n")
	}
	_, err := io.WriteString(w, finding.Printable(out.String()))
	return err
}

func (p *preview) slackMessages() []message {
	var messages []message
	for _, post := range p.slack.Posts() {
		heading := "to " + post.Channel
		switch {
		case post.Channel == "":
			heading = "to the webhook in " + p.secrets[post.Credential]
		case post.IsEdit:
			heading = "an edit in " + post.Channel
		case post.ThreadTS != "":
			heading = "a reply in " + post.Channel
		}
		messages = append(messages, message{heading, post.String()})
	}
	return messages
}

// emails words the alerts as the evaluator does for the text topic, and applies the subscriptions' filter. The
// summaries and urgent posts follow them.
func (p *preview) emails(alerts []emulator.Alert) []message {
	addresses := p.settings.Email
	if len(addresses) == 0 {
		return nil
	}
	heading := "to " + finding.List(addresses, len(addresses))
	var messages []message
	for _, alert := range alerts {
		isEmailed := !alert.Canary && slices.Contains(p.settings.EmailedSeverities(), alert.Severity)
		if isEmailed {
			email := topic.TextInput(&alert.Finding)
			text := "Subject: " + *email.Subject + "\n\n" + *email.Message
			messages = append(messages, message{heading, text})
		}
	}
	for _, bulletin := range p.bulletins {
		messages = append(messages, message{heading, bulletin.Body})
	}
	return messages
}

func (p *preview) pagerDutyEvents() []message {
	var messages []message
	for _, e := range p.pagerDuty.Accepted() {
		messages = append(messages, message{"to the service of " + p.secrets[e.RoutingKey], e.String()})
	}
	return messages
}
