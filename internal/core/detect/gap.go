package detect

import (
	"fmt"
	"slices"
	"strings"

	"holdfast/internal/core/advice"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

// gap claims an automated removal that was soon put back, or whose remover tried to put it back and was rejected.
func (j *judge) gap(l *loss) {
	if l.Actor().Tool.IsManual() || l.Step.Inferred() {
		return
	}
	rejected := slices.DeleteFunc(l.Rejections(), func(s *history.Step) bool {
		return !s.Fact.Actor.SamePrincipal(l.Actor()) || s.Fact.Actor.Tool != l.Actor().Tool || s.Time().Sub(l.Time()) > j.windows.Flap.D()
	})
	soon := l.Back != nil && l.Back.Action == history.Granted && !l.Back.Inferred() && l.Back.Time().Sub(l.Time()) <= j.windows.Gap.D()
	if len(rejected) == 0 && (!soon || l.Step.After == finding.Unknown) {
		return
	}
	text := advice.For(advice.Replaced, l.situation())
	if len(rejected) > 0 {
		text.Reason = fmt.Sprintf("IAM rejected %s to put it back, most recently with %s.",
			finding.Count(len(rejected), "attempt"), strings.TrimSuffix(rejected[len(rejected)-1].Fact.Error, "."))
	}
	failing := len(rejected) > 0 && l.Back == nil
	if failing {
		text.Fix = advice.Rejected(l.situation(), finding.Stamp(l.Time()))
	}
	l.claim(finding.Gap, j.runOf(l), finding.Confirmed, l.did()+" "+text.Reason, text.Fix)
	if l.Owner = j.Owners.OfHolder(l.life, l.Time()).Stack; !failing {
		l.Severity = finding.Low
	}
	for _, s := range rejected {
		l.evidence = append(l.evidence, s.Fact)
	}
}
