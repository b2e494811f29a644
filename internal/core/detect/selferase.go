package detect

import (
	"fmt"
	"slices"

	"holdfast/internal/core/advice"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

// selfErase claims a removal by a tool that had just granted the same edge to no effect: the mark of a replacement
// that creates first and then destroys what it created.
func (j *judge) selfErase(l *loss) {
	tools := []fact.Tool{fact.Terraform, fact.Pulumi, fact.Crossplane, fact.ACK}
	if l.doomed || !slices.Contains(tools, l.Actor().Tool) {
		return
	}
	for _, s := range l.Earlier() {
		if s.Action == history.Removed {
			return
		}
		if s.Action != history.Granted || !s.Fact.Actor.Same(l.Actor()) {
			continue
		}
		repeated := s.Before == finding.Present && l.Time().Sub(s.Time()) <= j.windows.SelfErase.D()
		if !repeated && (s.Before == finding.Absent || !j.Owners.SameRun(s.Fact, l.Step.Fact)) {
			continue
		}
		text := advice.For(advice.Erased, l.situation())
		confidence := finding.Confirmed
		cause := fmt.Sprintf("%s called %s at %s, and %s %s later.", l.Actor(), s.Fact.Event, finding.Stamp(s.Time()),
			l.Step.Fact.Event, finding.Duration(l.Time().Sub(s.Time())))
		if s.Time().Equal(l.Time()) {
			cause = fmt.Sprintf("%s called %s and then %s, both at %s.", l.Actor(), s.Fact.Event, l.Step.Fact.Event, finding.Stamp(l.Time()))
		}
		if l.Step.After == finding.Unknown {
			confidence = finding.Possible
			cause = fmt.Sprintf("%s called %s and %s in the same second, %s, so the log cannot say which came last: check the holder in IAM.",
				l.Actor(), s.Fact.Event, l.Step.Fact.Event, finding.Stamp(l.Time()))
		}
		l.claim(finding.SelfErase, j.runOf(l), confidence, cause+" "+text.Reason, text.Fix)
		l.Owner, l.evidence = j.Owners.OfEdge(l.life, l.Step).Stack, []*fact.Fact{s.Fact}
		return
	}
}
