package simulate

import (
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
)

// The watermark stays two days old, though the rounds of a flap can be 30 days apart.

func TestCostOfASlowFlapDoesNotGrowWithItsAge(t *testing.T) {
	s := quiet(t)
	// Between the turns the role is tagged daily, so there is much more history than a checkpoint keeps.
	turns := func(count int) usage {
		before := s.w.used
		for range count {
			s.flap(1, time.Hour, cniPolicy)
			s.idleFor(s.name("node"), 20)
		}
		return s.w.used.since(before)
	}
	turns(5)
	young := turns(1)
	turns(11)
	old := turns(1)
	t.Logf("a turn and 20 other changes after 100 days: %v; after 340: %v", young, old)
	within(t, old, 1.1, young)
	f := s.onlyFinding(t)
	s.checkLoss(f.Losses[0])
	if f.Kind != finding.Flap || f.Status != finding.Open {
		t.Errorf("got a %s", f.Title())
	}
}

func TestALongWindowDoesNotMakeAFastFlapCostMore(t *testing.T) {
	dayAfter := func(days int, window settings.Duration) usage {
		const perDay = 12
		s := quiet(t)
		s.w.settings.Windows.SlowFlap = window
		s.flap(days*perDay, day/perDay, cniPolicy)
		s.play()
		s.flap(perDay, day/perDay, cniPolicy)
		cost := s.play()
		s.checkLoss(s.onlyFinding(t).Losses[0])
		return cost
	}
	usual, long := dayAfter(5, settings.Default().Windows.Flap), dayAfter(70, 30*settings.Day)
	t.Logf("a day after 5 days, with no slow window: %v; after 70, with one of 30 days: %v", usual, long)
	within(t, long, 1.1, usual)
}

func TestASlowFlapIsFoundThoughItsEdgeWasGoneForWeeks(t *testing.T) {
	s := quiet(t)
	name := s.name("app")
	s.create(s.sharedRun(terraform), name)
	for _, change := range []func(actor, string, fact.Grant){s.attach, s.detach, s.attach, s.detach, s.attach} {
		change(s.sharedRun(terraform), name, s3Policy)
		s.idleFor(name, 12)
	}
	if f := s.onlyFinding(t); f.Kind != finding.Flap {
		t.Errorf("got a %s", f.Kind)
	}
}

func TestSimulationOfSlowFlaps(t *testing.T) {
	for seed := *from; seed < *from+max(3, *seeds/10); seed++ {
		w := newWorld(seed, weather{delay: 5 * time.Second, repeats: 0.1})
		w.settings.Retention.Denials = w.settings.Retention.History
		w.noiseLength, w.late = 4, 12*day
		[]func(*story){noise, clusterNoise, pathNoise}[seed%3](w.addAccount().story("noise", epoch))
		w.addSlack()
		w.simulate()
		if *about != "" {
			t.Log(w.diary(*about))
		}
		if len(w.problems) > 0 {
			t.Errorf("seed %d:\n%s", seed, strings.Join(w.problems[:min(len(w.problems), 4)], "\n"))
		}
	}
}
