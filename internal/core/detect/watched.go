package detect

import (
	"fmt"
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/policy"
)

// watchedLoss reports any loss on a watched holder that survives, and says whether it did.
func (j *judge) watchedLoss(l *loss) bool {
	if l.doomed {
		return false
	}
	confidence, back, what := finding.Confirmed, l.Back, "That "+l.change()+"."
	switch lost := taken(l.Step.Was, l.Step.Now); {
	case l.Step.After == finding.Unknown:
		confidence = finding.Possible
		what += " It was also granted in that second, so the log cannot say which came last."
	case lost != "":
		what, back = what+" It no longer allows "+lost+".", widened(l)
	case l.Step.Action == history.Removed:
		if back == nil && l.Step.Was.RBAC != nil && !l.Step.Was.RBAC.IsBinding() {
			back = widened(l)
		}
	case l.Step.Grant() == fact.Boundary:
		what += " A boundary limits all of the holder's policies."
	case l.Step.Now.RBAC != nil && l.Step.Now.RBAC.IsBinding():
		what += " It no longer names the service account."
	case l.Blind && l.Step.Before == finding.Present && l.Resumes == nil:
		confidence = finding.Possible
		what += " The old or the new text is not known, so it may have been narrowed."
	default:
		return false
	}
	l.claim(finding.WatchedLoss, j.ofHolder(l), confidence,
		fmt.Sprintf("%s %s %s is on the watch list. Most data-plane denials are never logged, so the loss may hurt though none was seen.",
			l.did(), what, l.holder),
		undo(l)+" If it was meant, close this finding with `holdfast dismiss`.")
	j.name(l)
	j.emit(j.verdict(l, back))
	return true
}

// taken words what one known text of a policy or Kubernetes role allowed and another does not. It may be empty.
func taken(was, now history.Content) string {
	if was.RBAC == nil || now.RBAC == nil {
		return describe(policy.Compare(was.Document, now.Document))
	}
	var calls []string
	for _, c := range history.Withheld(was.RBAC, now.RBAC) {
		calls = append(calls, c.Key())
	}
	return finding.List(slices.Compact(slices.Sorted(slices.Values(calls))), 10)
}

// widened finds the first later write that allows all that the narrowed text did.
func widened(l *loss) *history.Step {
	for _, s := range l.Later() {
		if (s.Now.Document != nil || s.Now.RBAC != nil) && taken(l.Step.Was, s.Now) == "" {
			return s
		}
	}
	return nil
}
