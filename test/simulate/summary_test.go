package simulate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/canary"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/store"
)

// summarized is a quiet story with Slack, in a world that sends its summaries. It starts just after one's hour.
func summarized(t *testing.T) *story {
	t.Helper()
	s := quiet(t)
	s.w.isScheduled = true
	s.w.addSlack()
	return s
}

// untilSummary runs to an hour after the next summary's, and returns its email. That is empty if none was sent.
func (s *story) untilSummary(t *testing.T) string {
	t.Helper()
	due := s.w.settings.Summary.Next(s.cursor)
	s.skip(due.Add(time.Hour).Sub(s.cursor))
	emails := s.w.mailed["summary-"+due.Format(time.DateOnly)]
	if len(emails) > 1 {
		t.Errorf("the summary was sent %d times", len(emails))
	}
	if len(emails) == 0 {
		return ""
	}
	return emails[0].text
}

// narrow has one run give a new role two actions, and a later one take the second.
func (s *story) narrow(name string, tags ...string) {
	by := s.sharedRun(terraform)
	s.create(by, name, tags...)
	s.put(by, name, inline, s3Action, sqsAction)
	s.wait(2*time.Hour, 2*time.Hour)
	s.put(s.sharedRun(terraform), name, inline, s3Action)
}

func says(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is not in:\n%s", phrase, text)
		}
	}
}

func TestASummaryTellsOfALossAndARefusalOnceAndOfAFindingWhileItIsOpen(t *testing.T) {
	s := summarized(t)
	s.narrow("app")
	s.createFunction(s.sharedRun(terraform), "app")
	s.existing("app-watched", s3Policy)
	s.detach(s.sharedRun(terraform), "app-watched", s3Policy)
	s.existing("curious")
	s.use("curious", sqsAction)
	says(t, s.untilSummary(t), "1 run took access away", "role/app lost "+sqsAction+" (used by function/app)",
		"1 finding still open", "watched-loss", "1 caller newly refused", "role/curious")

	s.use("curious", sqsAction)
	second := s.untilSummary(t)
	says(t, second, "1 finding still open")
	if strings.Contains(second, "took access away") || strings.Contains(second, "curious") {
		t.Errorf("the next day's has old news:\n%s", second)
	}

	s.attach(s.sharedRun(terraform), "app-watched", s3Policy)
	if third := s.untilSummary(t); third != "" {
		t.Errorf("with nothing to tell, it sent:\n%s", third)
	}
	s.w.checkBulletins()
}

func TestWhatIsNoNewsSendsNoSummary(t *testing.T) {
	for name, tell := range map[string]func(*story){
		"a loss that was put back": func(s *story) {
			s.narrow("app")
			s.wait(3*time.Hour, 3*time.Hour)
			s.put(s.sharedRun(terraform), "app", inline, s3Action, sqsAction)
		},
		"a statement that moved": func(s *story) {
			s.narrow("app")
			s.put(s.sharedRun(terraform), "app", fact.Inline("queue"), sqsAction)
		},
		"a muted holder": func(s *story) {
			expires := settings.Date{Time: epoch.Add(9 * day)}
			s.w.must(s.w.store.SaveMute(context.Background(), store.Mute{
				ID: "m-1", Mute: settings.Mute{Holder: "role/app", Reason: "known", Expires: expires},
			}))
			s.narrow("app")
		},
		"a summary that is turned off": func(s *story) {
			s.w.settings.Summary.Enabled = false
			s.narrow("app")
		},
		"doctor's canary": func(s *story) {
			by, name := s.person(), canary.RolePrefix+"1"
			s.then(func() {
				c := callOn(name, "Create%s")
				c.parameters.Trust = canary.Trust
				s.log(by, c)
			})
			s.wait(10*time.Minute, 10*time.Minute)
			s.then(func() { s.log(by, callOn(name, "Delete%s")) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := summarized(t)
			tell(s)
			if email := s.untilSummary(t); email != "" || len(s.w.posted) > 0 {
				t.Errorf("it sent %d posts, and:\n%s", len(s.w.posted), email)
			}
		})
	}
}

func TestALossWhoseEventIsLateIsInTheNextSummary(t *testing.T) {
	s := summarized(t)
	s.narrow("app")
	s.w.at(s.cursor.Add(-time.Hour), func() { s.w.held = 4 * day })
	s.w.at(s.cursor, func() { s.w.held = 0 })
	var emails []string
	for range 6 {
		emails = append(emails, s.untilSummary(t))
	}
	says(t, emails[4], "role/app lost "+sqsAction)
	if all := strings.Join(emails, ""); all != emails[4] {
		t.Errorf("the other days had summaries too:\n%s", all)
	}
}

func TestEachChannelGetsTheNewsOfItsRoute(t *testing.T) {
	s := summarized(t)
	other := s.w.addAccount().story("other", s.cursor)
	s.w.settings.Slack.Routes = []settings.Route{
		{Kinds: []finding.Kind{finding.Flap}, Channel: "#flaps"},
		{Owners: []string{"pay*"}, Channel: "#payments"},
		{Accounts: []string{other.id}, Channel: "#other"},
	}
	other.narrow("far")
	s.narrow("checkout", "stack", "payments")
	s.narrow("app")
	says(t, s.untilSummary(t), "role/far", "role/checkout", "role/app")

	want := map[string]string{"#payments": "role/checkout", "#other": "role/far", "#alerts": "role/app"}
	for _, edition := range s.w.issued["summary-2026-03-03"].Slack {
		text := edition.Letter()
		says(t, text, "1 run took access away", want[edition.Address.Channel]+" lost")
		delete(want, edition.Address.Channel)
		if len(s.w.posted[text]) != 1 {
			t.Errorf("%s got %d posts", edition.Address.Channel, len(s.w.posted[text]))
		}
	}
	if len(want) > 0 {
		t.Errorf("no post for %v", want)
	}
}

func TestWhatAPersonHadGrantedIsPostedAtOnceAndNotAgain(t *testing.T) {
	s := summarized(t)
	by := s.sharedRun(terraform)
	s.create(by, "app")
	s.put(by, "app", inline, s3Action)
	s.later()
	s.put(s.person(), "app", inline, s3Action, sqsAction)
	s.later()
	taken := s.cursor
	s.put(s.sharedRun(terraform), "app", inline, s3Action)
	s.skip(10 * time.Minute)

	emails, posts := slices.Collect(maps.Values(s.w.mailed)), slices.Collect(maps.Values(s.w.posted))
	if len(emails) != 1 || len(posts) != 1 || len(s.w.alerts) > 0 {
		t.Fatalf("%d emails, %d posts and %d alerts", len(emails), len(posts), len(s.w.alerts))
	}
	says(t, emails[0][0].text, "role/app lost "+sqsAction+" (granted by hand", "aws iam put-role-policy")
	took := posts[0][0].at.Sub(taken)
	t.Logf("posted %s after the call", took)
	if took > 5*time.Minute {
		t.Errorf("the post took %s", took)
	}
	if email := s.untilSummary(t); email != "" {
		t.Errorf("it is told again:\n%s", email)
	}
}

func TestASummaryGoesOutWithoutAHistoryThatCannotBeReadAndSaysSo(t *testing.T) {
	s := summarized(t)
	s.narrow("app")
	s.narrow("stuck")
	s.skip(time.Hour)
	s.w.unreadable = fact.HolderSubject(s.id, "role/stuck").String()
	s.w.runUntil(epoch.Add(day + 3*time.Hour))
	emails := s.w.mailed["summary-2026-03-03"]
	if len(emails) != 1 {
		t.Fatalf("%d summaries", len(emails))
	}
	says(t, emails[0].text, "role/app lost", "were not read in time", "role/stuck")

	s.w.unreadable, s.cursor = "", s.w.now
	says(t, s.untilSummary(t), "role/stuck lost")
}

// summaryCost is the cost of one summary, after some roles have each lost something in a run of their own.
func summaryCost(t *testing.T, roles int) usage {
	t.Helper()
	s := summarized(t)
	for i := range roles {
		s.cursor = epoch.Add(time.Duration(i) * time.Minute)
		s.narrow(fmt.Sprint("app-", i))
	}
	s.skip(time.Hour)
	before := s.w.used
	says(t, s.untilSummary(t), finding.Count(roles, "run")+" took access away")
	return s.w.used.since(before)
}

func TestCostOfASummaryIsLinear(t *testing.T) {
	small, large := summaryCost(t, 20), summaryCost(t, 200)
	t.Logf("20 roles: %v; 200 roles: %v", small, large)
	if large.requests > 10*small.requests || large.tableDollars() > 12*small.tableDollars() {
		t.Errorf("%v costs more than ten times %v", large, small)
	}
}

func TestACallerThatIsNewlyRefusedHasItsNearestMiss(t *testing.T) {
	s := summarized(t)
	by := s.sharedRun(terraform)
	s.create(by, "app")
	s.put(by, "app", inline, "sqs:ListQueues")
	s.wait(2*time.Hour, 2*time.Hour)
	s.use("app", sqsAction)
	says(t, s.untilSummary(t), "1 caller newly refused", "Action is sqs:ListQueues there, and "+sqsAction+" in this call")
}
