package checkpoint

import (
	"slices"
	"testing"
	"time"

	"holdfast/internal/core/fact"
)

// If the detach came last, the later attach is what made the edge, and its caller owns it.
func TestAGrantAfterATieIsKeptAndItsRepeatIsNot(t *testing.T) {
	start := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	change := func(id string, op fact.Op, after time.Duration) *fact.Fact {
		return &fact.Fact{ID: id, Time: start.Add(after), Op: op, Holder: "role/app", Grant: "arn:aws:iam::aws:policy/P"}
	}
	facts := []*fact.Fact{
		change("a", fact.OpRemove, 0), change("b", fact.OpGrant, 0),
		change("c", fact.OpGrant, time.Minute), change("d", fact.OpGrant, time.Hour),
	}
	if kept := compact(facts, 12, nil); !slices.Equal(kept, facts[:3]) {
		t.Errorf("kept %d facts, want all but the last", len(kept))
	}
}
