package simulate

import (
	"fmt"
	"testing"
	"time"

	"holdfast/internal/core/finding"
)

// These stories cross the watermark, behind which facts are folded and verdicts are final. Few seeds happen on them.

// delayed holds up the events of some calls.
func (s *story) delayed(d time.Duration, tell func()) {
	s.then(func() { s.w.held = d })
	tell()
	s.then(func() { s.w.held = 0 })
}

// idleFor lets days pass. The role is tagged on each, so that it is judged and its past is folded.
func (s *story) idleFor(name string, days int) {
	for range days {
		s.wait(day, day)
		s.tag(s.person(), name, "checked", s.cursor.Format(time.DateOnly))
	}
	s.play()
}

func TestWhatIsPutBackByHandStaysItsStacksHoweverOftenItIsFolded(t *testing.T) {
	const times = 20
	for name, c := range map[string]struct{ grant, take func(s *story, by actor) }{
		"an attachment": {
			func(s *story, by actor) { s.attach(by, s.name("app"), s3Policy) },
			func(s *story, by actor) { s.detach(by, s.name("app"), s3Policy) },
		},
		"a statement": {
			func(s *story, by actor) { s.trustOnly(by, s.name("app"), s.name("ours"), s.name("theirs")) },
			func(s *story, by actor) { s.trustOnly(by, s.name("app"), s.name("theirs")) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := quiet(t)
			s.w.settings.Windows.SlowFlap = s.w.settings.Windows.Flap // so that each time is a finding
			s.existing(s.name("app"))
			c.grant(s, s.run("owner", terraform))
			for range times {
				s.idleFor(s.name("app"), 3)
				c.take(s, s.run("other", terraform))
				s.idleFor(s.name("app"), 3)
				c.grant(s, s.person())
			}
			s.play()
			s.w.checkAgainstScan()
			if got := len(s.w.standing()); got != times {
				t.Errorf("%d findings stand, want %d", got, times)
			}
		})
	}
}

func TestAStatementsAuthorIsKnownAfterManyOtherWrites(t *testing.T) {
	s := quiet(t)
	name, callers := s.name("app"), []string{s.name("ours")}
	s.existing(name)
	s.trustOnly(s.run("owner", terraform), name, callers...)
	for i := range 9 {
		s.idleFor(name, 1)
		callers = append(callers, s.name(fmt.Sprint("theirs-", i)))
		s.trustOnly(s.run("other", terraform), name, callers...)
	}
	s.idleFor(name, 4)
	s.trustOnly(s.run("other", terraform), name, callers[1:]...)
	s.play()
	s.w.checkAgainstScan()
}

func TestAPolicyThatWasRemovedLongAgoIsNotWrittenOver(t *testing.T) {
	s := quiet(t)
	name := s.name("app")
	s.existing(name, s3Policy)
	s.detach(s.person(), name, s3Policy)
	s.idleFor(name, 5)
	by := s.sharedRun(terraform)
	s.attach(by, name, s3Policy)
	s.detach(by, name, s3Policy) // a self-erase, if the policy may have been there
	s.idleFor(name, 5)
	s.w.checkAgainstScan()
	s.wantAlerts(t)
}

func TestAReturnAfterWeeksMakesAFlapOfWhatWasNoFinding(t *testing.T) {
	s := quiet(t)
	name := s.name("app")
	s.create(s.sharedRun(terraform), name)
	for range 2 {
		s.attach(s.sharedRun(terraform), name, s3Policy)
		s.skip(2 * time.Hour)
		s.detach(s.sharedRun(terraform), name, s3Policy)
		s.skip(2 * time.Hour)
	}
	s.idleFor(name, 20)
	s.wantAlerts(t)
	s.attach(s.sharedRun(terraform), name, s3Policy)
	s.play()
	s.checkLoss(s.onlyFinding(t).Losses[0])
}

func TestWhatWentJustBeforeItsFactsExpiredStaysGone(t *testing.T) {
	s := quiet(t)
	name, by := s.name("app"), s.sharedRun(terraform)
	s.create(by, name)
	s.attach(by, name, s3Policy)
	s.idleFor(name, 5)
	s.detach(s.person(), name, s3Policy)
	s.idleFor(name, 1)
	s.outliveTheHistory(t)
	by = s.sharedRun(terraform)
	s.attach(by, name, s3Policy)
	s.detach(by, name, s3Policy) // a self-erase, if the policy had been there
	s.play()
	s.wantAlerts(t)
}

func TestAReturnAfterDaysCompletesAnOldFlap(t *testing.T) {
	s := quiet(t)
	name, by := s.name("watched"), s.sharedRun(terraform)
	s.existing(name, s3Policy)
	s.detach(by, name, s3Policy)
	s.attach(by, name, s3Policy)
	s.detach(by, name, s3Policy)
	s.skip(4 * day)
	s.tag(by, name, "team", "shop")
	s.skip(time.Hour)
	s.attach(by, name, s3Policy)
	s.play()
	s.checkLoss(s.onlyFinding(t).Losses[0])
}

func TestALateCycleJoinsAFlapThatHadDenials(t *testing.T) {
	s := quiet(t)
	s.flap(1, 10*time.Minute, cniPolicy)
	s.delayed(4*day, func() { s.flap(1, 10*time.Minute, cniPolicy) })
	for range 2 {
		start := s.cursor
		s.wait(5*time.Second, 5*time.Second)
		s.use(s.name("node"), cniAction)
		s.cursor = start
		s.flap(1, 10*time.Minute, cniPolicy)
	}
	s.skip(5 * day)
	s.checkLoss(s.onlyFinding(t).Losses[0])
}

func TestAGapMendedAfterDaysIsLow(t *testing.T) {
	s := quiet(t)
	name, by := s.name("app"), s.sharedRun(terraform)
	s.create(by, name)
	s.put(by, name, inline, s3Action)
	s.skip(2 * time.Hour)
	s.detach(by, name, inline)
	s.put(by, name, inline)
	s.skip(4 * day)
	s.tag(by, name, "team", "shop")
	s.play()
	s.onlyFinding(t)
	s.put(by, name, inline, s3Action)
	s.play()
	if f := s.onlyFinding(t); f.Kind != finding.Gap || f.Severity != finding.Low {
		t.Errorf("got a %s", f.Title())
	}
}

func TestARepeatedGrantDoesNotBecomeTheOwnerWhenFolded(t *testing.T) {
	s := quiet(t)
	name := s.name("app")
	s.existing(name, s3Policy)
	s.then(s.w.planSnapshots)
	s.skip(time.Hour)
	s.attach(s.run("requester", terraform), name, s3Policy)
	for range 8 {
		s.skip(day)
		s.tag(s.person(), name, "checked", s.cursor.Format(time.DateOnly))
		s.skip(time.Hour)
		s.then(s.w.planSnapshots)
	}
	s.detach(s.run("owner", terraform), name, s3Policy)
	s.play()
	s.w.checkAgainstScan()
	s.wantAlerts(t)
}

func TestAReplacementThatArrivesDaysLateIsStillJudged(t *testing.T) {
	s := quiet(t)
	name, by := s.name("app"), s.sharedRun(terraform)
	s.create(by, name)
	s.attach(by, name, s3Policy)
	s.skip(time.Hour)
	s.destroy(by, name)
	s.then(func() { s.w.held = 4 * day })
	s.create(by, name)
	s.then(func() { s.w.held = 0 })
	s.wait(time.Hour, time.Hour)
	s.attach(s.sharedRun(terraform), name, s3Policy)
	s.skip(5 * day)
	if f := s.onlyFinding(t); f.Kind != finding.Replacement {
		t.Errorf("got a %s", f.Kind)
	}
}

func TestAMembersOldDenialJoinsItsGroupsLaterFlap(t *testing.T) {
	s := quiet(t)
	by := s.sharedRun(terraform)
	user, group := s.team(by)
	s.skip(2 * time.Hour)
	s.detach(by, group, s3Policy)
	s.use(user, s3Action)
	s.attach(by, group, s3Policy)
	s.detach(by, group, s3Policy)
	for range 2 {
		s.skip(2 * day)
		s.put(by, user, inline, sqsAction)
	}
	s.skip(time.Hour)
	s.attach(by, group, s3Policy)
	s.play()
	if f := s.onlyFinding(t); f.Kind != finding.Flap || f.Impact.Denied != 1 {
		t.Errorf("got a %s with %d denials", f.Kind, f.Impact.Denied)
	}
}

func TestAnAWSPolicysFirstTextReachesAFormerHolder(t *testing.T) {
	s := quiet(t)
	s.w.settings.Retention.Denials = s.w.settings.Retention.History
	name, by := s.name("app"), s.sharedRun(terraform)
	s.create(by, name)
	s.put(by, name, inline, s3Action)
	s.skip(2 * time.Hour)
	s.detach(by, name, inline)
	s.use(name, s3Action)
	s.skip(2 * time.Hour)
	mended := s.cursor
	s.attach(by, name, s3Policy)
	s.skip(2 * time.Hour)
	s.destroy(by, name)
	s.skip(2 * time.Hour)
	s.create(by, name)
	for range 6 {
		s.skip(day)
		s.tag(by, name, "checked", s.cursor.Format(time.DateOnly))
		s.then(s.w.planSnapshots)
	}
	s.skip(time.Hour)
	s.existing(s.name("other"), s3Policy)
	s.then(s.w.planSnapshots)
	s.skip(time.Hour)
	if f := s.onlyFinding(t); !f.LastSeen.Equal(mended) {
		t.Errorf("the %s ends at %s, and not with the attach at %s", f.Kind, f.LastSeen, mended)
	}
}
