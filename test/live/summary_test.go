package live

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/settings"
)

// allowOnly writes over a role's one inline policy, in events only.
func (a *actor) allowOnly(role, action string) {
	parameters := fmt.Sprintf(`{"roleName":%q,"policyName":"data","policyDocument":%q}`, role, allowing(action))
	a.record("PutRolePolicy", parameters)
}

// The test's own subscriber to the JSON topic fails on anything that is no finding, and PagerDuty's function has only
// that topic to go by.
func TestLossesReachSlackAndEmailAndNeverTheJSONTopic(t *testing.T) {
	w := startWith(t, withoutRestore)
	slack := w.withSlack("xoxb-test")
	mailbox := must(w.Subscribe("mailbox", settings.AlertTopic+settings.TextSuffix, `{"severity":["none"]}`))
	const hostile = "<!channel>&api"
	w.actor(member, "ci", "1", terraform).allowOnly(hostile, "dynamodb:PutItem")
	w.actor(member, "admin", "kim", "aws-cli/2.17.0").allowOnly("reports", "s3:GetObject")
	w.wait(2 * time.Hour)
	ci := w.actor(member, "ci", "2", terraform)
	ci.allowOnly(hostile, "dynamodb:GetItem")
	ci.allowOnly("reports", "sqs:SendMessage")

	expectOneMore := func(before int, kind string, phrases ...string) {
		t.Helper()
		posts, emails := slack.posted()[before:], must(w.Take(mailbox))
		if len(posts) != 1 || len(emails) != 1 || emails[0].Attributes["kind"] != kind {
			t.Fatalf("want one %s in each, got the posts %v and the emails %v", kind, posts, emails)
		}
		escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
		for _, phrase := range append(phrases, "payments ("+member+")") {
			if !strings.Contains(posts[0].String(), escape.Replace(phrase)) || !strings.Contains(emails[0].Body, phrase) {
				t.Errorf("%q is not in both of:\n%s\n\n%s", phrase, posts[0], emails[0].Body)
			}
		}
	}
	w.wait(6 * time.Minute)
	expectOneMore(0, "change", "role/reports lost s3:GetObject (granted by hand", "aws iam put-role-policy")
	w.wait(24 * time.Hour)
	expectOneMore(1, "summary", "Daily summary, 2026-03-03", "role/"+hostile+" lost dynamodb:PutItem")

	w.wait(24 * time.Hour)
	if emails := must(w.Take(mailbox)); len(emails) > 0 || len(slack.posted()) != 2 || len(w.Alerts) > 0 {
		t.Errorf("after a quiet day: the emails %v, the posts %v and the alerts %v", emails, slack.posted(), w.Alerts)
	}
	w.expect(0, "changes --account payments --since 2026-03-02T09:00:00Z",
		"1 run changed", "role/reports lost s3:GetObject", "role/reports gained sqs:SendMessage")
}
