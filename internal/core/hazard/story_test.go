package hazard_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"holdfast/internal/core/advice"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/hazard"
	"holdfast/internal/core/settings"
)

const (
	account            = "123456789012"
	basic   fact.Grant = "arn:aws:iam::aws:policy/Basic"
	extra   fact.Grant = "arn:aws:iam::aws:policy/Extra"
)

func arnOf(h fact.Holder) string { return "arn:aws:iam::" + account + ":" + string(h) }

func as(tool fact.Tool, holder fact.Holder) fact.Actor {
	return fact.Actor{Principal: arnOf(holder), Session: "one", Tool: tool}
}

func named(a fact.Actor, stack string) fact.Actor {
	a.Stack = stack
	return a
}

var (
	terraform = as(fact.Terraform, "role/ci")
	otherTeam = as(fact.Terraform, "role/other-ci")
	pulumi    = as(fact.Pulumi, "role/ci")
	person    = as(fact.Console, "user/ana")
)

// story tells what happened, one fact a second.
type story struct {
	t        *testing.T
	settings settings.Settings
	actor    fact.Actor
	keyHash  string
	now      time.Time
	facts    []*fact.Fact
	snapshot time.Time
}

func tell(t *testing.T, stories map[string]func(*story)) {
	for name, told := range stories {
		t.Run(name, func(t *testing.T) {
			told(&story{t: t, settings: settings.Default(), now: time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)})
		})
	}
}

// run starts another run, on the next day.
func (s *story) run(a fact.Actor) *story {
	s.now = s.now.Add(24 * time.Hour)
	return s.by(a)
}

func (s *story) by(a fact.Actor) *story {
	s.actor = a
	return s
}

func (s *story) add(f fact.Fact) *story {
	s.now = s.now.Add(time.Second)
	f.ID, f.Time, f.Account, f.Event = fmt.Sprintf("event-%03d", len(s.facts)), s.now, account, string(f.Op)
	f.Actor, f.KeyHash = s.actor, s.keyHash
	s.facts = append(s.facts, &f)
	return s
}

// job starts a run of Terraform in a CI job that signs in from a project.
func (s *story) job(project string) *story {
	s.keyHash = fmt.Sprint("key-", len(s.facts))
	return s.run(fact.Actor{Project: project}).add(fact.Fact{Op: fact.OpSignIn}).by(terraform)
}

func stackTag(stack string) map[string]string {
	if stack == "" {
		return nil
	}
	return map[string]string{"stack": stack}
}

func (s *story) create(h fact.Holder, stack string) *story {
	return s.add(fact.Fact{Op: fact.OpCreate, Holder: h, HolderARN: arnOf(h), Tags: stackTag(stack)})
}

func (s *story) attach(h fact.Holder, g fact.Grant) *story {
	return s.add(fact.Fact{Op: fact.OpGrant, Holder: h, Grant: g})
}

func (s *story) detach(h fact.Holder, g fact.Grant) *story {
	return s.add(fact.Fact{Op: fact.OpRemove, Holder: h, Grant: g})
}

func (s *story) list(g fact.Grant) *story { return s.add(fact.Fact{Op: fact.OpList, Grant: g}) }

func (s *story) delete(h fact.Holder) *story { return s.add(fact.Fact{Op: fact.OpDelete, Holder: h}) }

// observe adds a holder to a snapshot that is taken a day after the last call.
func (s *story) observe(h fact.Holder, seen fact.Observation) *story {
	if s.snapshot.IsZero() {
		s.run(fact.Actor{})
		s.snapshot = s.now
	}
	seen.ARN = arnOf(h)
	return s.add(fact.Fact{Op: fact.OpObserve, Holder: h, Observed: &seen})
}

func holds(stack string, grants ...fact.Grant) fact.Observation {
	seen := fact.Observation{Tags: stackTag(stack)}
	for _, g := range grants {
		seen.Edges = append(seen.Edges, fact.ObservedEdge{Grant: g})
	}
	return seen
}

func (s *story) find(facts []*fact.Fact) hazard.Result {
	return hazard.Find(hazard.Input{
		Facts: fact.NewSet(facts...), Settings: &s.settings, Snapshots: map[string]time.Time{account: s.snapshot},
	})
}

// expect compares the hazards of one type, each as its confidence and its victims, or as "unsure". It returns their
// words. The order of the facts must not matter.
func (s *story) expect(of hazard.Type, want ...string) words {
	s.t.Helper()
	result := s.find(s.facts)
	var got []string
	var text strings.Builder
	for _, h := range result.Hazards {
		if h.Type != of {
			continue
		}
		parts := []string{string(h.Confidence)}
		for _, v := range h.Victims {
			parts = append(parts, v.Holder.Name()+":"+v.Grant.Name())
		}
		f := advice.OfHazard(&h)
		got = append(got, strings.Join(parts, " "))
		text.WriteString(f.Summary + "\n" + f.Cause + "\n" + f.Fix + "\n")
	}
	for _, h := range result.Unsure {
		if h.Type == of {
			got = append(got, "unsure")
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		s.t.Errorf("hazards (-want +got):\n%s%s", diff, &text)
	}
	backward := slices.Clone(s.facts)
	slices.Reverse(backward)
	if diff := cmp.Diff(len(result.Hazards), len(s.find(backward).Hazards)); diff != "" {
		s.t.Errorf("hazards (-in order +backward):\n%s", diff)
	}
	return words{s.t, text.String() + strings.Join(advice.HazardNotes(result.Unsure), "\n")}
}

type words struct {
	t    *testing.T
	text string
}

func (w words) saying(phrases ...string) words {
	w.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(w.text, phrase) {
			w.t.Errorf("no %q in:\n%s", phrase, w.text)
		}
	}
	return w
}

func (w words) never(phrase string) {
	w.t.Helper()
	if strings.Contains(w.text, phrase) {
		w.t.Errorf("%q in:\n%s", phrase, w.text)
	}
}
