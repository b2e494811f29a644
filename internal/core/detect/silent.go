package detect

import (
	"maps"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

func init() {
	rules[finding.SilentDenial] = rule{domains: []domain{inRBAC}, onDenials: (*review).silentDenial}
}

// silentDenial reports the calls that keep being refused though nothing was taken away. It is medium where the
// account also writes a kind that it cannot read, since part of its job is then likely not being done.
func (r *review) silentDenial() []finding.Verdict {
	refusals, quiet := r.persistentRefusals()
	if len(refusals) == 0 {
		return nil
	}
	last := refusals[len(refusals)-1]
	written := r.alsoWritten(refusals)
	why := grounds{nothingTaken: len(written) == 0, mayBeMeant: true}
	v := r.verdictOnDenials(finding.SilentDenial, finding.Confirmed, why, refusals)
	v.Incident = r.incidentOf(finding.SilentDenial, last, nil)
	v.State, v.End = finding.Absent, last.Time.Add(quiet)
	v.Mend = &finding.Mend{Calls: v.Basis.Refusals.Calls}
	v.Basis.Refusals.Written = written
	if granted := r.allowedAgain(refusals, nil); granted != nil && granted.Time().Before(v.End) {
		v.End, v.State = granted.Time(), finding.Present
		v.Cite(granted.Fact)
	}
	return []finding.Verdict{v}
}

// persistentRefusals keeps the unexplained refusals of each call that has been refused often and for long. It also
// returns how long they must stop for before they are taken to be over.
func (r *review) persistentRefusals() ([]*fact.Fact, time.Duration) {
	byCall := map[string][]*fact.Fact{}
	for _, f := range r.unexplained {
		call := f.Call.Verb + " " + f.Call.Kind()
		byCall[call] = append(byCall[call], f)
	}
	var persistent [][]*fact.Fact
	quiet := r.windows.SilentQuiet.D()
	for _, same := range byCall {
		n := len(same)
		if n < r.windows.SilentCount || same[n-1].Time.Sub(same[0].Time) < r.windows.SilentSpan.D() {
			continue
		}
		persistent = append(persistent, same)
		if n > 1 {
			// A controller that syncs every few hours has not stopped just because it is between two syncs.
			interval := same[n-1].Time.Sub(same[n-2].Time)
			quiet = max(quiet, min(3*interval, r.windows.Flap.D()))
		}
	}
	return fact.Merge(persistent...), quiet
}

// alsoWritten lists, in order, the refused kinds of resource that the account writes.
func (r *review) alsoWritten(refusals []*fact.Fact) []string {
	refused, written := map[string]bool{}, map[string]bool{}
	for _, f := range refusals {
		refused[f.Call.Kind()] = true
	}
	for _, f := range r.Histories.Source.History(r.subject) {
		if f.Op == fact.OpUse && refused[f.Call.Kind()] {
			written[f.Call.Kind()] = true
		}
	}
	return slices.Sorted(maps.Keys(written))
}
