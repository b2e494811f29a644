package checkpoint

import (
	"slices"
	"testing"
	"time"

	"holdfast/internal/core/fact"
)

// If the detach came last, the later attach is what made the edge, and its caller owns it.
// Of its repeats, the latest shows that the edge was granted twice.
func TestAGrantAfterATieIsKeptWithItsLatestRepeat(t *testing.T) {
	start := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	change := func(id string, op fact.Op, after time.Duration) *fact.Fact {
		return &fact.Fact{ID: id, Time: start.Add(after), Op: op, Holder: "role/app", Grant: "arn:aws:iam::aws:policy/P"}
	}
	facts := []*fact.Fact{
		change("a", fact.OpRemove, 0), change("b", fact.OpGrant, 0),
		change("c", fact.OpGrant, time.Minute), change("d", fact.OpGrant, time.Hour),
		change("e", fact.OpGrant, 2*time.Hour),
	}
	want := slices.Concat(facts[:3], facts[4:])
	if kept := compact(facts, 12, nil); !slices.Equal(kept, want) {
		t.Errorf("kept %d facts, want all but the earlier repeat", len(kept))
	}
}
