package detect

import (
	"maps"
	"slices"
	"testing"
	"time"

	"holdfast/internal/core/advice"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/owner"
	"holdfast/internal/core/settings"
)

func TestEveryKindHasOneRuleAndEveryRuleAKind(t *testing.T) {
	registered, listed := slices.Sorted(maps.Keys(rules)), slices.Sorted(slices.Values(advice.Kinds()))
	if !slices.Equal(registered, listed) {
		t.Errorf("there are rules for %v, and rows for %v", registered, listed)
	}
	for kind, rule := range rules {
		if len(rule.domains) == 0 || rule.onChanges == nil && rule.onDenials == nil && rule.onImpact == nil {
			t.Errorf("the rule for %s never runs", kind)
		}
	}
}

// readCounter notes the subjects whose history is read.
type readCounter struct {
	*fact.Set
	read map[string]bool
}

func (c readCounter) History(s fact.Subject) []*fact.Fact {
	c.read[s.Name] = true
	return c.Set.History(s)
}

func TestOnlyAWatchedOrDeniedHolderReadsItsGroupsAndAWSsTexts(t *testing.T) {
	const account, own, aws = "123456789012", "arn:aws:iam::123456789012:policy/own", "arn:aws:iam::aws:policy/aws"
	at := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	facts := fact.NewSet()
	for _, grant := range []fact.Grant{own, aws, "group/dev"} {
		facts.Add(&fact.Fact{ID: string(grant), Time: at, Account: account, Op: fact.OpGrant, Holder: "user/bo",
			Grant: grant})
	}
	for watch, want := range map[string][]string{
		"nobody":  {own, "user/bo"},
		"user/bo": {own, aws, "group/dev", "user/bo"},
	} {
		s := settings.Default()
		s.Watch = []string{watch}
		source := readCounter{facts, map[string]bool{}}
		New(source, owner.NewSummarizer(facts, &s), &s, at.Add(time.Hour)).Judge(fact.HolderSubject(account, "user/bo"))
		if got := slices.Sorted(maps.Keys(source.read)); !slices.Equal(got, want) {
			t.Errorf("watching %s reads %q, want %q", watch, got, want)
		}
	}
}
