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

// erase makes a self-erase on a role in the member account, in events only.
func erase(a *actor, role string) {
	a.record("AttachRolePolicy", edge(role, basic))
	a.record("DetachRolePolicy", edge(role, basic))
}

func (w *world) republish(f finding.Finding) {
	check(w.t, topic.New(w.Config(audit, w.Region), "arn:aws:sns:us-east-1:"+audit+":holdfast-alerts").Publish(w.t.Context(), &f))
	check(w.t, w.Drain())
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
	if len(posts) == 0 || posts[0].Channel != "#alerts" && posts[0].Channel != "C1" {
		t.Fatalf("posted %v", posts)
	}
	for _, phrase := range []string{"payments (" + member + ")", "role/&lt;@U1&gt;&amp;api", "&lt;!channel&gt;", "AWSLambdaBasicExecutionRole", "terraform apply", "aws iam attach-role-policy"} {
		if !strings.Contains(posts[0].String(), phrase) {
			t.Errorf("the message does not say %q:\n%s", phrase, posts[0])
		}
	}
	ci.record("AttachRolePolicy", edge("<@U1>&api", basic))
	w.wait(2 * time.Minute)
	before := len(slack.posted())
	w.republish(first)
	w.republish(w.only())
	posts = slack.posted()
	if len(posts) != before || len(posts) < 2 || slack.edits == 0 || !strings.Contains(posts[0].Blocks[0].Text.Text, "resolved") {
		t.Errorf("after the repair and two repeats, with %d edits: %v", slack.edits, posts)
	}
	for _, reply := range posts[1:] {
		if reply.ThreadTS != posts[0].TS {
			t.Errorf("not in the thread: %v", reply)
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
	if check(t, w.Drain()); len(slack.posted()) != 1 {
		t.Errorf("after the redrive: %v", slack.posted())
	}
}

// withoutRestore turns restore off, and watches some roles.
func withoutRestore(s *settings.Settings) {
	s.Restore.Mode, s.Watch = settings.RestoreOff, []string{"role/app-*"}
}

func TestAWebhookOutlastsAnOutageAndStaysSecret(t *testing.T) {
	w := startWith(t, withoutRestore)
	slack := w.withSlack("webhook")
	slack.fail("500", "500", "500", "429 long")
	ci := w.actor(member, "ci", "1", terraform)
	erase(ci, "api")
	ci.record("DetachRolePolicy", edge("quiet", basic)) // a low gap, which is not posted
	ci.record("AttachRolePolicy", edge("quiet", basic))
	if w.wait(17 * time.Minute); len(slack.posted()) > 0 {
		t.Fatal("posted before Retry-After had passed")
	}
	if w.wait(15 * time.Minute); len(slack.posted()) != 1 || len(w.Standing()) != 2 {
		t.Errorf("%d findings, and posted %v", len(w.Standing()), slack.posted())
	}
	if log := w.log.String(); strings.Contains(log, "very-secret") || !strings.Contains(log, "HTTP 500") {
		t.Errorf("the log must have the error and not the webhook:\n%s", log)
	}
}

func TestAStormIsAFewMessagesAndADigest(t *testing.T) {
	const roles = 200
	w := startWith(t, withoutRestore)
	slack := w.withSlack("xoxb-test")
	job := w.actor(member, "cleanup", "1", "Boto3/1.34")
	for i := range roles {
		must(w.Put(job.event("DetachRolePolicy", edge(fmt.Sprint("app-", i), basic), "null")))
	}
	w.wait(15 * time.Minute)
	posts := slack.posted()
	t.Logf("%d findings made %d messages", roles, len(posts))
	if stored := must(w.Store.Findings(t.Context(), finding.Open, 0)); len(stored) != roles || len(posts) > 10 ||
		!strings.Contains(posts[len(posts)-1].String(), fmt.Sprintf("%d more findings", roles-len(posts)+1)) {
		t.Errorf("%d findings are stored, and the channel has %v", len(stored), posts)
	}
}

func TestDoctorSendsATestAllTheWay(t *testing.T) {
	w := startWith(t, withoutRestore)
	slack := w.withSlack("xoxb-test")
	done := make(chan string)
	go func() { out, _ := w.holdfast("", "doctor", "--send-test"); done <- out }()
	for {
		select {
		case out := <-done:
			if posts := slack.posted(); !strings.Contains(out, "was posted to Slack") || len(posts) != 1 || !strings.Contains(posts[0].Text, "This is a test") {
				t.Errorf("%s\nposted %v", out, posts)
			}
			return
		case <-time.After(100 * time.Millisecond):
			check(t, w.Drain())
		}
	}
}
