package detect

import (
	"maps"
	"slices"
	"time"

	"holdfast/internal/core/access"
	"holdfast/internal/core/advice"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

func init() {
	rules[finding.SilentDenial] = rule{domains: []domain{inRBAC}, onDenials: (*review).silentDenial}
}

// silentDenial reports the calls that keep being refused though nothing was taken away. Some controllers probe on
// purpose, so it is low unless something suggests that the calls are needed: they began with a release, the caller also
// writes that kind, or the nearest miss is plainly a mistake.
func (r *review) silentDenial() []finding.Verdict {
	refusals, lead, quiet := r.persistentRefusals()
	if len(refusals) == 0 {
		return nil
	}
	last := refusals[len(refusals)-1]
	written, release := r.alsoWritten(refusals), r.releaseBefore(lead, r.windows.DenialOnset.D())
	miss := r.bindings.NearestMiss(lead, last.Time)
	isMistake := miss != nil && slices.Contains(mistakes, miss.But)
	why := grounds{nothingTaken: len(written) == 0 && release == nil && !isMistake, mayBeMeant: true}
	v := r.verdictOnDenials(finding.SilentDenial, finding.Confirmed, why, refusals)
	v.Incident = r.incidentOf(finding.SilentDenial, last, nil)
	v.State, v.End = finding.Absent, last.Time.Add(quiet)
	v.Mend, v.Basis.Miss = r.bindings.MendOfMiss(miss, release, refusals), miss.Described()
	v.Basis.Refusals.Written, v.Basis.Refusals.Release = written, describeRelease(release)
	v.Cite(release)
	if miss != nil {
		v.Basis.Refusals.LetIn = letIn(miss.Allowed)
		v.Cite(miss.Write, miss.Allowed)
	}
	if miss != nil && miss.But == access.ButSubjectsNamespace {
		v.Shared = miss.Write.ID // one install has the same mistake for each of its controllers
	}
	if end, state := r.endOfRefusals(refusals); end != nil && end.Time.Before(v.End) {
		v.End, v.State = end.Time, state
		v.Cite(end)
	}
	return []finding.Verdict{v}
}

// mistakes are the near misses that nobody intends.
var mistakes = []string{access.ButGroup, access.ButEntryType, access.ButAccessPolicy, access.ButSubjectsNamespace}

// endOfRefusals finds what allowed some refused calls, or else what retired their caller. That may be nil.
func (r *review) endOfRefusals(refusals []*fact.Fact) (*fact.Fact, finding.State) {
	if granted := r.allowedAgain(refusals, nil); granted != nil {
		return granted.Fact, finding.Present
	}
	last := refusals[len(refusals)-1]
	if allowed := r.bindings.LastAllowed(*last.Call, r.now); allowed != nil && allowed.Time.After(last.Time) {
		return allowed, finding.Present
	}
	return r.retired, finding.Absent
}

func letIn(allowed *fact.Fact) *finding.LetIn {
	if allowed == nil {
		return nil
	}
	return &finding.LetIn{Allowance: allowed.Client.AllowedBy, Time: allowed.Time}
}

// persistentRefusals keeps the unexplained refusals of each call that goes on being refused. Lead is the first of those
// calls to be refused after a release, or else the first of all. Quiet is how long they must stop for before they are
// taken to be over.
func (r *review) persistentRefusals() (refusals []*fact.Fact, lead *fact.Fact, quiet time.Duration) {
	byCall := map[string][]*fact.Fact{}
	for _, f := range r.unexplained {
		call := f.Call.Verb + " " + f.Call.Kind()
		byCall[call] = append(byCall[call], f)
	}
	var persistent [][]*fact.Fact
	var sinceRelease []*fact.Fact
	quiet = r.windows.SilentQuiet.D()
	for _, same := range byCall {
		release := r.releaseBefore(same[0], r.windows.DenialOnset.D())
		if !r.persists(same, release) {
			continue
		}
		persistent = append(persistent, same)
		if release != nil {
			sinceRelease = append(sinceRelease, same[0])
		}
		if n := len(same); n > 1 {
			// A controller that syncs every few hours has not stopped just because it is between two syncs.
			interval := same[n-1].Time.Sub(same[n-2].Time)
			quiet = max(quiet, min(3*interval, r.windows.Flap.D()))
		}
	}
	refusals = fact.Merge(persistent...)
	if len(refusals) > 0 {
		lead = append(fact.Merge(sinceRelease), refusals[0])[0]
	}
	return refusals, lead, quiet
}

// persists reports whether one call has been refused often and for long, or has outlasted the rollout of the release
// that it began with. People try things and see the error for themselves, so theirs count only after a loss.
func (r *review) persists(same []*fact.Fact, release *fact.Fact) bool {
	first, last := same[0], same[len(same)-1]
	if r.holder.Kind() != fact.ServiceAccount && isPerson(last) {
		miss := r.bindings.NearestMiss(last, last.Time)
		return miss != nil && miss.But == access.ButGroup
	}
	outlasts := release != nil && len(same) >= enoughDenials && last.Time.Sub(release.Time) > r.windows.Rollout.D()
	return outlasts || len(same) >= r.windows.SilentCount && last.Time.Sub(first.Time) >= r.windows.SilentSpan.D()
}

// explainRefusal adds the nearest miss to a row of refusals that are in no finding.
func (j *judgement) explainRefusal(row *finding.UnexplainedDenials, f *fact.Fact) {
	if j.Listing == nil || j.bindings == nil {
		return
	}
	if miss := j.bindings.NearestMiss(f, f.Time); miss != nil {
		row.NearestMiss = miss.Described()
		advice.ExplainRefusal(row, f.Holder, j.bindings.MendOfMiss(miss, nil, []*fact.Fact{f}))
	}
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
