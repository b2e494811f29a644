package fact

import (
	"slices"
	"testing"
	"time"
)

func TestMergeDropsCopiesAndKeepsTwoChangesWithOneID(t *testing.T) {
	when := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	attach, detach := &Fact{ID: "a", Time: when}, &Fact{ID: "a", Time: when.Add(time.Second)}
	if got := Merge([]*Fact{detach, attach}, []*Fact{attach.Brief()}); !slices.Equal(got, []*Fact{attach, detach}) {
		t.Errorf("got %+v", got)
	}
}

func TestWhatCoversADeniedResource(t *testing.T) {
	const (
		role   = "arn:aws:iam::123456789012:role/"
		secret = "arn:aws:secretsmanager:eu-west-1:123456789012:secret:db"
	)
	for denial, want := range map[Denial][]string{
		{}:                                     nil,
		{Resource: role + "web"}:               {role + "web"},
		{Resource: role + "web", ByName: true}: {role + "web", role + "*/web"},
		{Resource: secret, ByName: true}:       {secret + "-??????"},
	} {
		if got := denial.Resources(); !slices.Equal(got, want) {
			t.Errorf("%+v: got %q", denial, got)
		}
	}
}
