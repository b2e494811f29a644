package scan

import (
	"holdfast/internal/core/fact"
	"holdfast/internal/input/applog"
)

// visitRefusal takes a refusal from an input that holds no record, which makes that a workload's own log.
func (w *worker) visitRefusal(refusal applog.Refusal) {
	f := refusal.Fact()
	switch {
	case f == nil:
		w.callerless++
	case f.Time.IsZero():
		w.undated++
	case !w.Scope.HasAccount(f.Account) || !w.Scope.Overlaps(f.Time, f.Time):
	case f.Time.After(w.Now.Add(fact.ClockSkew)):
		w.note("Left out refusals in workloads' logs that are dated in the future.")
	default:
		if !refusal.Time.HasZone {
			w.note("Some times in workloads' logs have no zone, and were read as UTC.")
		}
		w.logged.Add(f)
	}
}
