package live

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"holdfast/internal/aws/topic"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
)

// withoutRestore turns restore off, and watches some roles.
func withoutRestore(s *settings.Settings) {
	s.Restore.Mode, s.Watch = settings.RestoreOff, []string{"role/app-*"}
}

// erase makes a self-erase on a role in the member account, in events only.
func erase(a *actor, role string) {
	a.record("AttachRolePolicy", edge(role, basic))
	a.record("DetachRolePolicy", edge(role, basic))
}

// republish puts an alert on the topic, and lets the Slack function take it.
func (w *world) republish(f finding.Finding) {
	alerts := topic.New(w.Config(audit, w.Region), "arn:aws:sns:us-east-1:"+audit+":holdfast-alerts")
	check(w.t, alerts.Publish(w.t.Context(), &f))
	check(w.t, w.Drain())
}

func madeUpAlert(id string, revision int, status finding.Status) finding.Finding {
	return finding.Finding{
		ID: id, Revision: revision, Status: status, Kind: finding.SelfErase, Severity: finding.High, Account: member,
		Actor: "actor-of-" + id, Summary: "The alert " + id + ".",
	}
}

func TestOneIncidentIsOneMessage(t *testing.T) {
	w := startWith(t, withoutRestore)
	slack := w.withSlack("xoxb-test")
	ci := w.actor(member, "<!channel>", "<!channel>", terraform)
	slack.fail("429", "500")
	erase(ci, "<@U1>&api")
	w.wait(2 * time.Minute)
	first := w.Alerts[0].Finding
	posts := slack.posted()
	if len(posts) == 0 || posts[0].Channel != "#alerts" {
		t.Fatalf("posted %v", posts)
	}
	for _, phrase := range []string{
		"payments (" + member + ")", "role/&lt;@U1&gt;&amp;api", "&lt;!channel&gt;", "AWSLambdaBasicExecutionRole",
		"terraform apply", "```\naws iam attach-role-policy",
	} {
		if !strings.Contains(posts[0].String(), phrase) {
			t.Errorf("the message does not say %q:\n%s", phrase, posts[0])
		}
	}

	ci.record("AttachRolePolicy", edge("<@U1>&api", basic))
	w.wait(2 * time.Minute)
	beforeRepeats := len(slack.posted())
	w.republish(first)
	w.republish(w.only())
	posts = slack.posted()
	showsResolved := slack.edits > 0 && strings.Contains(posts[0].Blocks[0].Text.Text, "resolved")
	if len(posts) != beforeRepeats || len(posts) < 2 || !showsResolved {
		t.Errorf("after the repair and two repeats, with %d edits: %v", slack.edits, posts)
	}
	for _, reply := range posts[1:] {
		if reply.ThreadTS != posts[0].TS {
			t.Errorf("not in the thread: %v", reply)
		}
	}
}

func TestARevisionThatOvertakesTheFirstAlertLeavesNothingOpen(t *testing.T) {
	w := startWith(t, withoutRestore)
	slack := w.withSlack("xoxb-test")
	lowered := madeUpAlert("lowered", 2, finding.Resolved)
	lowered.Severity = finding.Low
	for _, later := range []finding.Finding{madeUpAlert("withdrawn", 2, finding.Withdrawn), lowered} {
		w.republish(later)
		w.republish(madeUpAlert(later.ID, 1, finding.Open))
	}
	if posts := slack.posted(); len(posts) != 1 || !strings.HasPrefix(posts[0].Text, "low, resolved") {
		t.Errorf("posted %v", posts)
	}
}

func TestAMissingSecretHoldsUpOnlyItsOwnChannel(t *testing.T) {
	w := startWith(t, func(s *settings.Settings) {
		withoutRestore(s)
		s.Slack.Routes = []settings.Route{{Owners: []string{"payments"}, Channel: "#payments", Secret: "holdfast/payments"}}
	})
	slack := w.withSlack("xoxb-test")
	stuck := madeUpAlert("stuck", 1, finding.Open)
	stuck.Owner = "payments"
	w.republish(stuck)
	w.republish(madeUpAlert("other", 1, finding.Open))
	if posts := slack.posted(); len(posts) != 1 || posts[0].Channel != "#alerts" {
		t.Fatalf("with one secret missing, posted %v", posts)
	}
	slack.storeSecret("holdfast/payments")
	w.wait(2 * time.Minute)
	if posts := slack.posted(); len(posts) != 2 || posts[1].Channel != "#payments" {
		t.Errorf("once the secret was there, posted %v", posts)
	}
	if !strings.Contains(w.log.String(), "read the secret holdfast/payments") {
		t.Error("the log does not name the missing secret")
	}
}

func TestALongAlertIsPostedWithAPointerToTheRest(t *testing.T) {
	w := startWith(t, withoutRestore)
	slack := w.withSlack("xoxb-test")
	long := madeUpAlert("long", 1, finding.Open)
	for i := range 8 {
		command := fmt.Sprint("echo ", i, " ", strings.Repeat("x", 2000))
		long.FixSteps = append(long.FixSteps, finding.Step{Kind: finding.CommandStep, Text: command})
	}
	long.Fix = long.FixSteps.String()
	w.republish(long)
	posts := slack.posted()
	if len(posts) != 1 {
		t.Fatalf("posted %v", posts)
	}
	for _, phrase := range []string{long.FixSteps[0].Text + "\n```", "Read it with: holdfast findings long"} {
		if !strings.Contains(posts[0].String(), phrase) {
			t.Errorf("the message does not say %.40q", phrase)
		}
	}
}

func TestWhatSlackRefusesIsKeptAndCanBeSentBack(t *testing.T) {
	w := startWith(t, withoutRestore)
	slack := w.withSlack("xoxb-test")
	slack.fail("channel_not_found")
	erase(w.actor(member, "ci", "1", terraform), "api")
	w.wait(2 * time.Minute)
	if len(slack.posted()) > 0 {
		t.Fatal("posted in spite of ok: false")
	}
	w.expect(1, "doctor", "holdfast-slack-dead-letters.fifo in us-east-1 holds 1 message")
	w.expect(0, "redrive --profile maintainer", "Sent back 1 dead letter")
	check(t, w.Drain())
	if len(slack.posted()) != 1 {
		t.Errorf("after the redrive: %v", slack.posted())
	}
}

func TestAWebhookOutlastsAnOutageAndStaysSecret(t *testing.T) {
	w := startWith(t, withoutRestore)
	slack := w.withSlack("webhook")
	slack.fail("500", "500", "500", "429 long")
	ci := w.actor(member, "ci", "1", terraform)
	erase(ci, "api")
	ci.record("DetachRolePolicy", edge("quiet", basic)) // a low gap, which is not posted
	ci.record("AttachRolePolicy", edge("quiet", basic))
	w.wait(11 * time.Minute)
	if len(slack.posted()) > 0 {
		t.Fatal("posted before Retry-After had passed")
	}
	w.wait(3 * time.Minute)
	if len(slack.posted()) != 1 || len(w.Standing()) != 2 {
		t.Errorf("%d findings, and posted %v", len(w.Standing()), slack.posted())
	}
	if log := w.log.String(); strings.Contains(log, "very-secret") || !strings.Contains(log, "HTTP 500") {
		t.Errorf("the log must have the error and not the webhook:\n%s", log)
	}
}

func TestAStormIsAFewMessagesAndADigest(t *testing.T) {
	roles := howMany(30, 200)
	w := startWith(t, withoutRestore)
	slack := w.withSlack("xoxb-test")
	for i := range roles {
		job := w.actor(member, "cleanup", fmt.Sprint(i), "Boto3/1.34") // one run's losses would be one finding
		must(w.Put(job.event("DetachRolePolicy", edge(fmt.Sprint("app-", i), basic), "null")))
	}
	w.wait(15 * time.Minute)
	posts := slack.posted()
	t.Logf("%d findings made %d messages", roles, len(posts))
	stored := must(w.Store.Findings(t.Context(), finding.Open, 0))
	single, digest := posts[:len(posts)-1], posts[len(posts)-1]
	countsTheRest := strings.Contains(digest.String(), fmt.Sprintf("%d more findings", roles-len(single)))
	if len(stored) != roles || len(posts) > 10 || !countsTheRest {
		t.Errorf("%d findings are stored, and the channel has %v", len(stored), posts)
	}
}

// sendTest runs doctor --send-test, keeps the functions running meanwhile, and returns what it printed.
func (w *world) sendTest() string {
	done := make(chan string)
	go func() {
		out, _ := w.holdfast("", "doctor", "--send-test")
		done <- out
	}()
	for {
		select {
		case out := <-done:
			return out
		case <-time.After(100 * time.Millisecond):
			check(w.t, w.Drain())
		}
	}
}

func TestDoctorSendsATestAllTheWay(t *testing.T) {
	w := startWith(t, withoutRestore)
	slack := w.withSlack("xoxb-test")
	out := w.sendTest()
	posts := slack.posted()
	arrived := len(posts) == 1 && strings.Contains(posts[0].Text, "This is a test")
	if !arrived || !strings.Contains(out, "was posted to Slack") {
		t.Errorf("%s\nposted %v", out, posts)
	}
}
