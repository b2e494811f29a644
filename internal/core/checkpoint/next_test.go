package checkpoint

import (
	"slices"
	"testing"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

func TestADenialIsKeptWithTheEarlierOnesOfItsAction(t *testing.T) {
	start := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	denied := func(action string, after time.Duration) *fact.Fact {
		return &fact.Fact{
			ID: action + after.String(), Time: start.Add(after), Account: "123456789012", Op: fact.OpDeny,
			Holder: "role/app", Denial: &fact.Denial{Action: action},
		}
	}
	earlier, other := denied("sqs:CreateQueue", 0), denied("s3:ListBucket", time.Minute)
	cited := denied("sqs:CreateQueue", time.Hour)
	p := &pass{
		subject: cited.Subject(), from: &Checkpoint{}, denials: []*fact.Fact{earlier, other, cited},
		verdicts: []finding.Verdict{{Facts: []*fact.Fact{cited}}},
	}
	if kept := keptDenials(p, Watermarks{}); !slices.Equal(kept, []*fact.Fact{earlier, cited}) {
		t.Errorf("kept %d denials, want the two of sqs:CreateQueue", len(kept))
	}
}
