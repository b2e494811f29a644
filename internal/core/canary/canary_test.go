package canary

import (
	"slices"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

const (
	role      = fact.Holder("role/" + RolePrefix + "abc")
	allowsS3  = `{"Statement":[{"Effect":"Allow","Action":"s3:*","Resource":"*"}]}`
	trustsEC2 = `{"Statement":[{"Effect":"Allow","Principal":{"Service":"ec2.amazonaws.com"},"Action":"sts:AssumeRole"}]}`
)

var (
	start   = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)
	flapped = fact.Inline(PolicyName)
)

// story is a finding, and the facts of its role.
type story struct {
	finding.Finding
	facts []*fact.Fact
}

func canaryStory() *story {
	return &story{
		Finding: finding.Finding{
			Kind: finding.Flap, Status: finding.Open, Severity: finding.High, FirstSeen: start.Add(time.Minute),
			Losses: []finding.Loss{{Holder: role, Grant: flapped, Command: "aws iam put-role-policy"}},
		},
		facts: []*fact.Fact{
			{Op: fact.OpCreate, Time: start, Document: Trust},
			{Op: fact.OpGrant, Grant: flapped, Document: EmptyPolicy},
			{Op: fact.OpRemove, Grant: flapped},
		},
	}
}

func (s *story) factsOf(fact.Subject) []*fact.Fact { return s.facts }

func adding(f fact.Fact) func(*story) {
	return func(s *story) { s.facts = append(s.facts, &f) }
}

func observing(grant fact.Grant, document string) func(*story) {
	edges := []fact.ObservedEdge{{Grant: grant, Document: document}}
	return adding(fact.Fact{Op: fact.OpObserve, Observed: &fact.Observation{Edges: edges}})
}

func TestACanaryIsDisarmed(t *testing.T) {
	for name, change := range map[string]func(*story){
		"as it is":                   func(*story) {},
		"as another kind":            func(s *story) { s.Kind = finding.WatchedLoss },
		"before its put has arrived": func(s *story) { s.facts = slices.Delete(s.facts, 1, 2) },
		"tagged by someone":          adding(fact.Fact{Op: fact.OpTag}),
		"given a policy by someone":  adding(fact.Fact{Op: fact.OpGrant, Grant: "inline/baseline", Document: allowsS3}),
		"reformatted in a snapshot":  observing(flapped, strings.ReplaceAll(EmptyPolicy, ",", ",\n  ")),
		"deleted":                    adding(fact.Fact{Op: fact.OpDelete}),
	} {
		s := canaryStory()
		change(s)
		Disarm(&s.Finding, s.factsOf)
		if !s.Canary || s.Status != finding.Resolved || s.Severity != finding.Low || s.Losses[0].Command != "" {
			t.Errorf("%s: %+v", name, s.Finding)
		}
	}
}

func TestANameHidesNoRealLoss(t *testing.T) {
	for name, change := range map[string]func(*story){
		"an assumable role":    func(s *story) { s.facts[0].Document = trustsEC2 },
		"one assumable later":  adding(fact.Fact{Op: fact.OpGrant, Grant: fact.Trust, Document: trustsEC2}),
		"trust in a snapshot":  observing(fact.Trust, trustsEC2),
		"a policy with rights": func(s *story) { s.facts[1].Document = allowsS3 },
		"rights at one time":   adding(fact.Fact{Op: fact.OpGrant, Grant: "inline/HOLDFAST-canary", Document: allowsS3}),
		"rights in a snapshot": observing(flapped, allowsS3),
		"an unknown text":      func(s *story) { s.facts[1].Document = "" },
		"an unseen creation":   func(s *story) { s.facts = s.facts[1:] },
		"a role made again":    func(s *story) { s.facts[0].Time = start.Add(time.Hour) },
		"another policy":       func(s *story) { s.Losses[0].Grant = "inline/app" },
		"another role":         func(s *story) { s.Losses[0].Holder = "role/app" },
		"a user":               func(s *story) { s.Losses[0].Holder = "user/" + RolePrefix + "abc" },
		"a second loss":        func(s *story) { s.Losses = append(s.Losses, finding.Loss{Holder: role, Grant: "x"}) },
		"unlisted losses":      func(s *story) { s.MoreLosses = 1 },
		"a denied call":        func(s *story) { s.Impact.Denied = 1 },
		"no loss":              func(s *story) { s.Losses = nil },
	} {
		s := canaryStory()
		change(s)
		Disarm(&s.Finding, s.factsOf)
		if s.Canary || s.Status != finding.Open || s.Severity != finding.High {
			t.Errorf("%s: %+v", name, s.Finding)
		}
	}
}

func TestOtherFindingsCostNoRead(t *testing.T) {
	f := &finding.Finding{Losses: []finding.Loss{{Holder: "role/app", Grant: flapped}}}
	Disarm(f, func(subject fact.Subject) []*fact.Fact {
		t.Errorf("read the facts of %s", subject)
		return nil
	})
}
