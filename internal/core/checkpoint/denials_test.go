package checkpoint

import (
	"slices"
	"testing"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
)

// forgetful is a table whose denials expire, as the real one's do.
type forgetful struct{ *table }

func (tb forgetful) Denials(subject fact.Subject) []*fact.Fact {
	oldest := tb.now.Add(-tb.settings.Retention.Denials.D())
	unexpired := fact.Between(tb.table.Denials(subject), oldest, tb.now)
	return fact.Merge(unexpired, tb.checkpoint.Denials)
}

func TestADenialThatIsAHabitNeverLooksNewWhenItsFirstExpire(t *testing.T) {
	tb := forgetful{newTable()}
	job := fact.Actor{Principal: "arn:aws:iam::123456789012:role/app", Tool: fact.SDK}
	for today := range 14 {
		if today == 3 {
			tb.detach(terraform, shared) // whose text is not known, so that it would be a lead
			tb.now = tb.now.Add(time.Hour)
		}
		tb.add(job, fact.Fact{Op: fact.OpDeny, Holder: app, Denial: &fact.Denial{Action: "ssm:GetParameter"}})
		judge := Judge{Source: tb, Runs: NewRunRecorder(tb, &tb.settings), Settings: &tb.settings, Now: tb.now}
		outcome := judge.Subject(role, &tb.checkpoint, Trigger{Facts: tb.news})
		tb.checkpoint, tb.news = outcome.Checkpoint, nil
		if len(outcome.Verdicts) > 0 {
			t.Fatalf("day %d has a %s", today, outcome.Verdicts[0].Kind)
		}
		tb.now = tb.now.Add(day - time.Hour)
	}
	if kept := len(tb.checkpoint.Denials); kept != 1 {
		t.Errorf("the checkpoint keeps %d denials, want only the first", kept)
	}
}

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
	judge := Judge{Settings: new(settings.Default()), Now: start.Add(30 * day)}
	if kept := judge.nextDenials(p, Watermarks{DenialsExpired: start}); !slices.Equal(kept, []*fact.Fact{earlier, cited}) {
		t.Errorf("kept %d denials, want the two of sqs:CreateQueue", len(kept))
	}
}
