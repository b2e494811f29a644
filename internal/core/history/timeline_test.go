package history

import (
	"fmt"
	"testing"
	"time"

	"holdfast/internal/core/fact"
)

// lifetimes words each lifetime as "FIRST-ENDED".
func lifetimes(timeline Timeline) []string {
	var lines []string
	for _, l := range timeline {
		line := fmt.Sprintf("%d-", secondOf(l.Facts[0].Time))
		if l.Ended != nil {
			line += fmt.Sprint(secondOf(l.Ended.Time))
		}
		lines = append(lines, line)
	}
	return lines
}

func TestWhatEndsALifetime(t *testing.T) {
	observe := func(s *story, second int, seen *fact.Observation) {
		s.add(second, fact.Fact{Op: fact.OpObserve, Holder: web, Observed: seen})
	}
	for name, c := range map[string]struct {
		then func(*story)
		want []string
	}{
		"a delete":                    {func(s *story) { s.delete(100, web) }, []string{"0-100"}},
		"a second create":             {func(s *story) { s.create(100, web) }, []string{"0-100", "100-"}},
		"a snapshot without it":       {func(s *story) { observe(s, 100, nil) }, []string{"0-100"}},
		"a snapshot that is too soon": {func(s *story) { observe(s, 30, nil) }, []string{"0-"}},
		"a snapshot with another id": {
			func(s *story) { observe(s, 100, &fact.Observation{ID: "other"}) }, []string{"0-100", "100-"},
		},
		"a stale snapshot or a failed call revives nothing": {
			func(s *story) {
				s.delete(100, web)
				s.snapshot(110, web)
				s.add(200, fact.Fact{Op: fact.OpReject, Holder: web, Grant: ours})
			},
			[]string{"0-100"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory()
			s.create(0, web)
			c.then(s)
			expect(t, lifetimes(s.timeline(web)), c.want...)
		})
	}
}

func TestAReplacementInOneSecondIsSplitBetweenItsLifetimes(t *testing.T) {
	s := newStory()
	s.create(0, web)
	s.grant(1, web, ours)
	detach, deletion := s.remove(100, web, ours), s.delete(100, web)
	creation, attach := s.create(100, web), s.grant(100, web, ours)
	timeline := s.timeline(web)
	expect(t, lifetimes(timeline), "0-100", "100-")
	for f, want := range map[*fact.Fact]int{detach: 0, deletion: 0, creation: 1, attach: 1} {
		if timeline.Of(f.Brief()) != timeline[want] {
			t.Errorf("the %s is not in lifetime %d", f.Op, want)
		}
	}
	if timeline.Of(&fact.Fact{ID: "other", Time: at(100)}) != nil {
		t.Error("a fact of some other holder has a lifetime")
	}
}

func TestANewHolderIsCreatedBeforeItIsDeleted(t *testing.T) {
	s := newStory()
	s.create(0, ana)
	s.delete(0, ana)
	expect(t, lifetimes(s.timeline(ana)), "0-0")
}

func TestTheLifetimeAtATime(t *testing.T) {
	s := newStory()
	s.create(100, web)
	s.delete(200, web)
	s.create(300, web)
	s.grant(100, ana, ours)
	role, user := s.timeline(web), s.timeline(ana)
	for second, want := range map[int]*Lifetime{99: nil, 100: role[0], 299: role[0], 300: role[1]} {
		if role.At(at(second)) != want {
			t.Errorf("the wrong lifetime at %d", second)
		}
	}
	if user.At(at(0)) != user[0] {
		t.Error("a holder that is older than the log did not exist before its first fact")
	}
}

func TestASnapshotMayBeLateToNoticeADelete(t *testing.T) {
	s := newStory()
	s.create(0, web)
	s.delete(3600, web)
	s.create(0, ana)
	s.add(3600, fact.Fact{Op: fact.OpObserve, Holder: ana})
	if !s.timeline(web)[0].Survives(at(0), time.Minute) || s.timeline(ana)[0].Survives(at(0), time.Minute) {
		t.Error("only the holder whose delete was logged is known to have survived")
	}
}

func TestACreateMakesTheEdgesOfItsKind(t *testing.T) {
	s := newStory()
	s.add(0, fact.Fact{Op: fact.OpCreate, Holder: web, Document: allowing("sts:AssumeRole"), Policy: string(limit)})
	s.create(0, ana)
	role := s.timeline(web)[0]
	if role.Edge(fact.Trust).Last().Now.Document == nil || role.Edge(fact.Boundary).Last().Now.Policy != string(limit) {
		t.Errorf("the role has %+v", role.Edges)
	}
	if edges := s.timeline(ana)[0].Edges; len(edges) > 0 {
		t.Errorf("the user has %+v", edges)
	}
	expect(t, losses(s.holdings(web).Losses()))
}

func TestTagsThroughTime(t *testing.T) {
	s := newStory()
	s.add(10, fact.Fact{Op: fact.OpTag, Holder: web, Tags: map[string]string{"Stack": "a", "team": "x"}})
	s.add(20, fact.Fact{Op: fact.OpUntag, Holder: web, Tags: map[string]string{"STACK": ""}})
	s.add(30, fact.Fact{Op: fact.OpObserve, Holder: web, Observed: &fact.Observation{Tags: map[string]string{"B": "b"}}})
	lifetime := s.timeline(web)[0]
	for second, want := range map[int]string{9: "map[]", 10: "map[stack:a team:x]", 29: "map[team:x]", 30: "map[b:b]"} {
		if got := fmt.Sprint(lifetime.Tags(at(second))); got != want {
			t.Errorf("at %d: got %s, want %s", second, got, want)
		}
	}
	if lifetime.Complete(at(29)) || !lifetime.Complete(at(30)) {
		t.Error("all of its edges are known from the snapshot on, and not before")
	}
}
