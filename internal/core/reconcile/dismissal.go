package reconcile

import (
	"slices"
	"time"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
)

// Dismiss closes the finding. It reports whether subscribers, having heard of it, should hear this last word.
func (r *Record) Dismiss(d finding.Dismissal) bool {
	r.Finding.Status, r.Finding.Dismissal = finding.Dismissed, d
	return r.announce()
}

// Undismiss takes a dismissal back, and gives the finding the status that its losses have at a time. It reports
// whether subscribers should hear of that.
func (r *Record) Undismiss(s *settings.Settings, now time.Time) bool {
	r.Finding.Status, r.Finding.Dismissal = finding.Withdrawn, finding.Dismissal{}
	r.Finding = r.At(s, now) // it stays withdrawn if it has no verdict left
	return r.announce()
}

func (r *Record) dismissed() bool { return r.Finding.Status == finding.Dismissed }

// dismisses reports whether a verdict is about a loss that the person who dismissed the finding saw. Any other verdict
// goes to a finding of its own, however closely it follows.
func (r *Record) dismisses(v *finding.Verdict) bool {
	if v.Kind != r.Finding.Kind || v.First.After(r.Finding.Dismissal.Time) {
		return false
	}
	return slices.ContainsFunc(r.Verdicts, func(seen finding.Verdict) bool {
		return seen.Subject == v.Subject && seen.Covers(v.Edge(), v.First) && !refusesMore(v, &seen)
	})
}

// refusesMore reports whether a verdict with no known removal, whose loss is therefore the refused calls themselves,
// has a call that it did not have before.
func refusesMore(v, before *finding.Verdict) bool {
	if v.Removals > 0 {
		return false
	}
	for call := range v.Denied {
		if before.Denied[call] == 0 {
			return true
		}
	}
	return false
}

// setAsideDismissed takes out of some verdicts, for each dismissed record, those that its dismissal covers.
func setAsideDismissed(verdicts []finding.Verdict, records []*Record) ([]finding.Verdict, map[*Record]incident) {
	dismissals := slices.DeleteFunc(slices.Clone(records), func(r *Record) bool { return !r.dismissed() })
	covered := map[*Record]incident{}
	var rest []finding.Verdict
	for _, v := range verdicts {
		i := slices.IndexFunc(dismissals, func(r *Record) bool { return r.dismisses(&v) })
		if i < 0 {
			rest = append(rest, v)
		} else {
			covered[dismissals[i]] = append(covered[dismissals[i]], v)
		}
	}
	return rest, covered
}
