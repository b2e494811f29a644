package simulate

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"holdfast/internal/aws/topic"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/store"
)

// quiet is a story in a world of its own where nothing goes wrong. The test fails if that world finds a problem.
func quiet(t *testing.T) *story {
	t.Helper()
	w := newWorld(1, weather{})
	t.Cleanup(func() {
		for _, problem := range w.problems {
			t.Error(problem)
		}
	})
	return w.addAccount().story("test", epoch)
}

// play runs what has been scripted until it has been judged, and returns what that cost.
func (s *story) play() usage {
	before := s.w.used
	s.w.runUntil(s.cursor.Add(s.w.window))
	s.w.settle()
	s.cursor = s.w.now.Truncate(time.Second).Add(time.Second)
	return s.w.used.since(before)
}

// skip lets time pass.
func (s *story) skip(d time.Duration) {
	s.wait(d, d)
	s.play()
}

// backfill plays a long script with the ticks stopped, so that it is judged once and not at every step.
func (s *story) backfill() {
	s.w.lastTick, s.w.nextTick = s.cursor, time.Time{}
	s.play()
}

func (s *story) onlyFinding(t *testing.T) finding.Finding {
	t.Helper()
	s.w.checkAgainstScan()
	standing := s.w.standing()
	if len(standing) != 1 {
		t.Fatalf("%d findings stand, want 1", len(standing))
	}
	return standing[0]
}

func (u usage) String() string {
	return fmt.Sprintf("%d requests, %d read units (%d bytes), %d write units", u.requests, u.readUnits, u.bytesRead,
		u.writeUnits)
}

// within fails the test if any part of a cost is over some multiple of another.
func within(t *testing.T, got usage, times float64, base usage) {
	t.Helper()
	over := func(a, b int) bool { return float64(a) > times*float64(b) }
	if over(got.requests, base.requests) || over(got.readUnits, base.readUnits) || over(got.writeUnits, base.writeUnits) {
		t.Errorf("%v is more than %v times %v", got, times, base)
	}
}

// attachCost is the cost of one attach to a role that Holdfast knows, in an account of some size.
func attachCost(t *testing.T, roles int) usage {
	t.Helper()
	s := quiet(t)
	for i := range roles {
		by := s.sharedRun(terraform)
		s.create(by, s.name(fmt.Sprint(i)), "stack", "web")
		s.attach(by, s.name(fmt.Sprint(i)), s3Policy)
	}
	s.backfill()
	s.skip(3 * time.Hour)
	s.attach(s.sharedRun(terraform), s.name("0"), sqsPolicy)
	return s.play()
}

func TestCostOfAnAttach(t *testing.T) {
	small, large := attachCost(t, 5), attachCost(t, 500)
	t.Logf("among 5 roles: %v; among 500: %v", small, large)
	if small.requests > 11 { // one is for the sign-in behind its access key
		t.Errorf("an attach took %d requests, want at most 11", small.requests)
	}
	within(t, large, 1, small)
}

// flap scripts a controller that takes some policies off a role and puts them back 20 seconds later.
func (s *story) flap(cycles int, period time.Duration, policies ...fact.Grant) {
	name, by := s.name("node"), actor{role: "crossplane", session: "provider", agent: crossplane}
	if s.roles[name] == nil {
		s.existing(name, policies...)
	}
	for range cycles {
		start := s.cursor
		for _, g := range policies {
			s.detach(by, name, g)
		}
		s.cursor = start.Add(20 * time.Second)
		for _, g := range policies {
			s.attach(by, name, g)
		}
		s.cursor = start.Add(period)
	}
}

func TestCostOfAFlapDoesNotGrowWithItsAge(t *testing.T) {
	const perDay = 12
	s := quiet(t)
	dayAfter := func(days int) usage {
		s.flap(days*perDay, day/perDay, cniPolicy)
		s.play()
		s.flap(perDay, day/perDay, cniPolicy)
		return s.play()
	}
	young, old := dayAfter(3), dayAfter(26)
	t.Logf("a day of %d cycles after 3 days: %v; after 30: %v", perDay, young, old)
	within(t, old, 1.1, young)
	s.checkLoss(s.onlyFinding(t).Losses[0])
}

// sweep has one run take a policy off some roles that another stack owns.
func sweep(t *testing.T, roles int, pace time.Duration) (usage, *story) {
	t.Helper()
	s := quiet(t)
	by := s.run("stack", pulumi)
	s.listHolders(by, s3Policy)
	for i := range roles {
		start := s.cursor
		s.existing(s.name(fmt.Sprint("service-", i)), s3Policy)
		s.detach(by, s.name(fmt.Sprint("service-", i)), s3Policy)
		s.cursor = start.Add(pace)
	}
	return s.play(), s
}

func TestCostOfASweepIsLinear(t *testing.T) {
	for _, pace := range []time.Duration{0, time.Second} {
		small, _ := sweep(t, 50, pace)
		large, s := sweep(t, 500, pace)
		t.Logf("a removal every %s: 50 roles: %v; 500 roles: %v; %d alerts", pace, small, large, large.alerts)
		// Each tick of a slow sweep reads its run so far, so reads alone grow faster. They are a small part of the price.
		if large.requests > 12*small.requests || large.tableDollars() > 12*small.tableDollars() {
			t.Errorf("%v costs more than 12 times %v", large, small)
		}
		t.Logf("%.1f times the requests, and %.1f times the price",
			float64(large.requests)/float64(small.requests), large.tableDollars()/small.tableDollars())
		if f := s.onlyFinding(t); len(f.Losses) != 500 {
			t.Errorf("the finding has %d losses, want 500", len(f.Losses))
		}
		checkSizes(t, s.w)
	}
}

func checkSizes(t *testing.T, w *world) {
	t.Helper()
	largest, last := 0, &w.alerts[len(w.alerts)-1].Finding
	for _, item := range w.memory.Dump() {
		largest = max(largest, len(item))
	}
	input := topic.Input(last)
	message := len(*input.Message) + len(*input.Subject)
	for name, value := range input.MessageAttributes {
		message += len(name) + len(*value.DataType) + len(*value.StringValue)
	}
	sizes := fmt.Sprintf("largest item %d bytes, SNS message %d bytes", largest, message)
	t.Log(sizes)
	if largest > store.MaxItemBytes || message > 256<<10 {
		t.Error("over a limit: " + sizes)
	}
	w.addSlack()
	w.post(string(encode(last)))
	if w.slack.messages == 0 {
		t.Error("Slack did not take the last alert")
	}
	if len(last.Losses)+last.MoreLosses != 500 {
		t.Errorf("the last alert counts %d losses, want 500", len(last.Losses)+last.MoreLosses)
	}
}

// flood narrows a role's policy and has it denied 100 times a second. It returns the cost of it all, and that of
// judging the role once more.
func flood(t *testing.T, denials int) (all, again usage) {
	t.Helper()
	s := quiet(t)
	name, by := s.name("app"), s.sharedRun(terraform)
	s.create(by, name)
	s.put(by, name, inline, s3Action, sqsAction)
	s.put(by, name, inline, s3Action)
	s.play()
	for i := range denials {
		s.w.at(s.cursor.Add(time.Duration(i/100)*time.Second), func() { s.deny(name, sqsAction) })
	}
	s.cursor = s.cursor.Add(time.Duration(denials/100) * time.Second)
	all = s.play()
	s.use(name, sqsAction)
	again = s.play()
	f := s.onlyFinding(t)
	if f.Kind != finding.RevokedInUse || !strings.Contains(f.Summary, "at least") || len(s.w.alerts) != 1 {
		t.Errorf("got %d alerts of a %s: %s", len(s.w.alerts), f.Kind, f.Summary)
	}
	return all, again
}

func TestCostOfJudgingAFloodDoesNotGrow(t *testing.T) {
	_, small := flood(t, 1000)
	all, large := flood(t, 10_000)
	t.Logf("one evaluation after 1,000 denials: %v; after 10,000: %v; the whole flood: %v", small, large, all)
	within(t, large, 1.1, small)
}

func TestAFlapOnThreePoliciesSendsFewAlerts(t *testing.T) {
	s := quiet(t)
	s.flap(6, 10*time.Minute, cniPolicy, ecrPolicy, s3Policy)
	s.play()
	f := s.onlyFinding(t)
	t.Logf("%d alerts", len(s.w.alerts))
	if len(s.w.alerts) > 6 || f.Kind != finding.Flap || len(f.Losses) != 3 {
		t.Errorf("got %d alerts, and a %s with %d losses", len(s.w.alerts), f.Kind, len(f.Losses))
	}
}
