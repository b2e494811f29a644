package notify_test

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/notify"
	"holdfast/internal/store"
)

const (
	open      = finding.Open
	resolved  = finding.Resolved
	withdrawn = finding.Withdrawn
	dismissed = finding.Dismissed
)

var errNoSecret = errors.New("there is no such secret")

func TestAFindingIsOneMessageInTheChannelThatItStartedIn(t *testing.T) {
	w := newWorld(t)
	first := ofPayments(alert("a", 1, open))
	w.send(first, first, low(alert("a", 2, resolved)), first)
	w.expect("#payments a open", "#payments a resolved edit")
	w.expectLeft(0)
}

func TestAFindingThatIsTakenBackBeforeItsFirstAlertIsNotShown(t *testing.T) {
	for _, status := range []finding.Status{withdrawn, dismissed} {
		w := newWorld(t)
		w.send(alert("a", 2, status), alert("a", 1, open))
		w.expect()
		w.send(alert("a", 3, open))
		w.expect("#all a open")
	}
}

func TestACanaryIsRecordedAndNotShown(t *testing.T) {
	w := newWorld(t)
	w.notifier.Routing.Routes = append(w.notifier.Routing.Routes, settings.Route{Severity: finding.Low})
	canary := low(alert("a", 1, resolved))
	canary.Canary = true
	w.send(canary)
	w.expect()
	if thread, err := w.store.Slack().Thread(t.Context(), "a"); err != nil || thread.Revision != 1 {
		t.Errorf("the thread is %+v, and the error %v", thread, err)
	}
	w.send(alert("a", 2, open)) // it has turned out to be real
	w.expect("#all a open")
}

func TestALowRevisionWaitsForTheHighOneThatItOvertook(t *testing.T) {
	w := newWorld(t)
	w.send(low(alert("a", 2, resolved)))
	w.expect()
	w.send(ofPayments(alert("a", 1, open)))
	w.expect("#payments a resolved")
}

func TestAFailingAddressHoldsUpNoOther(t *testing.T) {
	for _, failure := range []error{errNoSecret, &notify.Failure{Reason: "HTTP 500", RetryAfter: time.Second}} {
		w := newWorld(t)
		w.failing["payments"] = failure
		w.send(ofPayments(alert("a", 1, open)), alert("b", 1, open), ofPayments(alert("a", 2, resolved)))
		w.expect("#all b open")
		if w.calls != 2 {
			t.Errorf("%d calls: the failing address was not left alone", w.calls)
		}
		w.wait(50 * time.Minute)
		clear(w.failing)
		w.wait(2 * time.Minute)
		w.expect("#payments a resolved")
		w.expectLeft(0)
	}
}

func TestRetryAfterIsKept(t *testing.T) {
	w := newWorld(t)
	w.failing["main"] = &notify.Failure{Reason: "rate limited", RetryAfter: 10 * time.Minute}
	w.send(alert("a", 1, open))
	clear(w.failing)
	w.wait(9 * time.Minute)
	w.expect()
	w.wait(time.Minute)
	w.expect("#all a open")
}

func TestWhatIsGivenUpCanBeSentBack(t *testing.T) {
	for failure, patience := range map[error]time.Duration{
		errNoSecret: time.Hour,
		&notify.Failure{Reason: "not_in_channel", Permanent: true}: 0,
	} {
		w := newWorld(t)
		w.failing["main"] = failure
		w.send(alert("a", 1, open))
		w.wait(patience)
		w.expectLeft(1)
		clear(w.failing)
		w.wait(time.Minute)
		w.redrive()
		w.expect("#all a open")
	}
}

func TestACorrectedSettingTakesTheAlertsThatWait(t *testing.T) {
	w := newWorld(t)
	w.failing["payments"] = errNoSecret
	w.send(ofPayments(alert("a", 1, open)))
	w.notifier.Routing.Routes[0].Secret = "corrected"
	w.wait(time.Minute)
	w.expect("#payments a open")
}

func TestAWithdrawalFollowsAPostWhoseAnswerWasLost(t *testing.T) {
	w := newWorld(t)
	w.failing["main"], w.answerLost = errors.New("timeout"), true
	w.send(alert("a", 1, open))
	clear(w.failing)
	w.send(alert("a", 2, withdrawn))
	w.wait(time.Minute)
	w.expect("#all a open", "#all a withdrawn")
}

func TestWhatIsNoAlertIsADeadLetter(t *testing.T) {
	w := newWorld(t)
	for _, body := range []string{"", "text", "{}", "[]", `{"id":"a"}`, `{"id":"a","revision":"1"}`} {
		w.handle(body)
	}
	w.expect()
	w.expectLeft(6)
}

// storm sends the first alerts of five findings with one cause, of which the last two are held.
func (w *world) storm() {
	for _, id := range []string{"a", "b", "c", "d", "e"} {
		w.send(alert(id, 1, open))
	}
	w.expect("#all a open", "#all b open", "#all c open")
}

func TestAStormIsAFewMessagesAndThenDigests(t *testing.T) {
	w := newWorld(t)
	w.storm()
	otherCause := alert("f", 1, open)
	otherCause.Kind = finding.SelfErase
	w.send(otherCause, alert("e", 2, resolved))
	w.wait(5 * time.Minute)
	w.expect("#all f open", "#all d open digest", "#all e resolved digest")

	w.send(alert("d", 2, withdrawn))
	w.wait(5 * time.Minute)
	w.send(alert("g", 1, open))
	w.expect("#all d withdrawn digest", "#all g open")
	w.expectLeft(0)
}

func TestADigestThatIsGivenUpKeepsItsFindings(t *testing.T) {
	w := newWorld(t)
	w.storm()
	w.failing["main"] = errNoSecret
	w.wait(70 * time.Minute)
	w.expectLeft(1)
	clear(w.failing)
	w.redrive()
	w.expect("#all d open digest", "#all e open digest")
}

func TestADigestGroupsWhatIsAlike(t *testing.T) {
	digest := notify.Digest{Findings: []store.Held{
		{Severity: finding.Medium, State: open, Where: "1", Holder: "role/c"},
		{Severity: finding.High, State: open, Where: "1", Holder: "role/b"},
		{Severity: finding.High, State: open, Where: "1", Holder: "role/a"},
	}}
	want := []notify.Group{
		{
			Likeness: notify.Likeness{Severity: finding.High, Status: open},
			Holders:  []string{"role/a", "role/b"}, Accounts: []string{"1"},
		},
		{
			Likeness: notify.Likeness{Severity: finding.Medium, Status: open},
			Holders:  []string{"role/c"}, Accounts: []string{"1"},
		},
	}
	if diff := cmp.Diff(want, digest.Groups()); diff != "" {
		t.Error(diff)
	}
}

func TestItemsOfFormat1GoOn(t *testing.T) {
	w := newWorld(t)
	for _, item := range []string{
		`{"pk":"slack#a","sk":"thread","format":1,"secret":"old","channel":"#old","revision":2,"place":"C1","message":"1"}`,
		`{"pk":"slack#d","sk":"thread","format":1,"secret":"main","channel":"#all","revision":1,"digested":true}`,
		`{"pk":"slack#channel#main #all","sk":"held#d","format":1,"id":"d","kind":"flap","state":"open"}`,
	} {
		var key store.Key
		w.check(json.Unmarshal([]byte(item), &key))
		w.check(w.table.Write(t.Context(), []store.Write{{Key: key, Item: []byte(item)}}))
	}
	w.send(alert("a", 2, open), alert("a", 3, resolved))
	w.handle(`{"account":"slack","queued":"2026-03-02T12:00:00Z",` +
		`"marks":[{"task":"digest","due":"2026-03-02T12:00:00Z","account":"slack","channel":"main #all"}]}`)
	w.send(alert("d", 2, resolved))
	w.wait(5 * time.Minute)
	w.expect("#old a resolved edit", "#all d open digest", "#all d resolved digest")
}

// drawRevisions makes up the alerts of one finding.
func drawRevisions(t *rapid.T) []finding.Finding {
	var revisions []finding.Finding
	for i := range rapid.IntRange(1, 4).Draw(t, "revisions") {
		f := alert("a", i+1, rapid.SampledFrom([]finding.Status{open, resolved, withdrawn}).Draw(t, "status"))
		f.Severity = rapid.SampledFrom([]finding.Severity{finding.Low, finding.High}).Draw(t, "severity")
		f.Owner = rapid.SampledFrom([]string{"", "payments"}).Draw(t, "owner")
		revisions = append(revisions, f)
	}
	return revisions
}

// isNews reports whether a finding has been high since it was last withdrawn.
func isNews(revisions []finding.Finding) bool {
	news := false
	for _, f := range revisions {
		news = f.Status != withdrawn && (news || f.Severity == finding.High)
	}
	return news
}

func TestOneChannelEndsWithTheLastStateInAnyOrderAndThroughFailures(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		w := newWorld(t)
		w.notifier.Routing.Burst = rapid.IntRange(0, 1).Draw(r, "burst")
		revisions := drawRevisions(r)
		for _, f := range rapid.Permutation(slices.Repeat(revisions, 2)).Draw(r, "arrivals") {
			w.failing["main"] = rapid.SampledFrom([]error{nil, errNoSecret}).Draw(r, "failure")
			w.answerLost = rapid.Bool().Draw(r, "answer lost")
			w.send(f)
			w.wait(rapid.SampledFrom([]time.Duration{0, 3 * time.Minute}).Draw(r, "pause"))
		}
		clear(w.failing)
		w.wait(10 * time.Minute)

		final := revisions[len(revisions)-1]
		if len(w.shown) == 0 {
			if isNews(revisions) {
				r.Fatal("nothing was shown")
			}
			return
		}
		channel := strings.Fields(w.shown[0])[0]
		if !strings.HasPrefix(w.shown[len(w.shown)-1], channel+" a "+string(final.Status)) {
			r.Fatalf("shown %q, and the finding is %s", w.shown, final.Status)
		}
	})
}

// pager is the world as a destination that takes no digests.
type pager struct{ notify.Destination }

func TestADestinationWithNoDigestsIsShownEachFindingOfAStorm(t *testing.T) {
	w := newWorld(t)
	w.notifier.Destination = pager{w}
	var want []string
	for _, id := range []string{"a", "b", "c", "d", "e"} {
		w.send(alert(id, 1, finding.Open))
		want = append(want, "#all "+id+" open")
	}
	w.expect(want...)
	w.expectLeft(0)
}
