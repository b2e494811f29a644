package detect

import (
	"fmt"
	"slices"

	"holdfast/internal/fact"
	"holdfast/internal/finding"
	"holdfast/internal/history"
	"holdfast/internal/policy"
)

// watchedLoss reports any loss on a watched holder that survives, and says whether it did.
func (j *judge) watchedLoss(r rights, l *loss) bool {
	if l.doomed || j.frozen(l) && covering(j.memory.Standing, l.edge(), l.Time()) == nil {
		return false
	}
	confidence, back := finding.Confirmed, l.Back
	var what string
	switch lost := narrowed(l.Step); {
	case l.Step.Action == history.Removed:
		what = "That removed " + string(l.Step.Grant()) + "."
	case l.Step.Grant() == fact.Boundary:
		what = "That set the boundary to " + l.Step.Now.Policy + ", which limits all of its policies."
	case lost.Any():
		what = fmt.Sprintf("%s no longer allows %s.", l.Step.Grant(), describe(lost))
		back = widened(r, l)
	case l.Blind && l.Step.Before == finding.Present:
		confidence = finding.Possible
		what = fmt.Sprintf("That replaced %s. The old or the new text is not known, so it may have been narrowed.", l.Step.Grant())
	default:
		return false
	}
	if fact.Grant(l.Through).IsGroup() {
		what += " It came through " + l.Through + "."
	}
	l.claim(finding.WatchedLoss, "holder "+j.subject.Name, confidence,
		l.did()+" "+what+" The holder is on the watch list. Most data-plane denials are never logged, so no denial does not mean no harm.",
		fmt.Sprintf("If %s needs it, undo the change in the code that manages %s. If the change was meant, close this with `holdfast dismiss`.",
			l.holder, l.Step.Grant().Short()))
	j.name(l)
	j.emit(j.verdict(l, back))
	return true
}

// widened finds the first later write that allows all that the narrowed document did.
func widened(r rights, l *loss) *history.Step {
	steps := r.Steps()
	for _, s := range steps[slices.Index(steps, l.Step)+1:] {
		if s.Grant() == l.Step.Grant() && s.Now.Document != nil && !policy.Compare(l.Step.Was.Document, s.Now.Document).Any() {
			return s
		}
	}
	return nil
}
