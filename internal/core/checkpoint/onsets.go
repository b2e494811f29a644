package checkpoint

import (
	"maps"
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/history"
)

// onsets keeps, for each action, the first denial of each unbroken stretch, with the time of that stretch's last. The
// table keeps denials for only days. Without these, the oldest that it still had of an action that is always denied
// would look like a new one.
func (j *Judge) onsets(denials []*fact.Fact) []*fact.Fact {
	w := j.Settings.Windows
	byAction := map[string][]*fact.Fact{}
	for _, f := range denials {
		if hasOnset(f) {
			byAction[f.Refused()] = append(byAction[f.Refused()], f)
		}
	}
	var kept []*fact.Fact
	for _, action := range slices.Sorted(maps.Keys(byAction)) {
		same := byAction[action]
		stopped := func(a, b *fact.Fact) bool {
			followsUnread := len(same) >= 2*fact.SampleSize && b == same[fact.SampleSize]
			return !followsUnread && b.Time.Sub(a.LastDenied()) > w.Lead()
		}
		for _, stretch := range history.Split(same, stopped) {
			last := slices.MaxFunc(stretch, func(a, b *fact.Fact) int { return a.LastDenied().Compare(b.LastDenied()) })
			if j.Now.Sub(last.LastDenied()) > w.Habit() {
				continue
			}
			onset, denial := *stretch[0], *stretch[0].Denial
			denial.Until, onset.Denial = last.LastDenied(), &denial
			kept = append(kept, &onset)
		}
	}
	return kept
}

// hasOnset reports whether the rules ask of a denial if it is new. They do not of Kubernetes' refusals, or of a copy.
func hasOnset(f *fact.Fact) bool { return f.Denial != nil && !f.IsCopy() }
