package detect

import (
	"fmt"
	"maps"
	"slices"

	"holdfast/internal/core/advice"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// serviceAccount judges RBAC's refusals of one service account: first those that a change explains, then the rest.
func (j *judge) serviceAccount() {
	known := j.denials
	if len(known) == 0 {
		known = j.Histories.Source.History(j.subject)
	}
	if len(known) == 0 {
		return
	}
	first := known[0]
	watched := j.Histories.Settings.Watches(first.Account, first.Holder)
	if len(j.denials) == 0 && !watched {
		return
	}
	rbac := fact.RBACSubject(first.Account, first.Cluster)
	bindings := j.Histories.Bindings(rbac, first.Holder)
	var losses []*loss
	for _, ep := range bindings.Reductions() {
		losses = append(losses, j.newLoss(ep, first.Holder, nil))
	}
	j.silentDenial(bindings, j.attribute(bindings, losses, j.denials))
	for _, l := range losses {
		switch {
		case l.quiet || !j.settled(l.Step.Fact):
		case len(l.denials) > 0:
			j.revokedInUse(bindings, l)
		case watched && l.Step.Was.RBAC != nil: // a binding whose subjects were never seen may have been anyone's
			j.watchedLoss(l)
		}
	}
}

// silentDenial reports the calls that keep being refused though nothing was taken away.
func (j *judge) silentDenial(r rights, refusals []*fact.Fact) {
	byCall := map[string][]*fact.Fact{}
	for _, f := range refusals {
		key := f.Call.Verb + " " + f.Call.Kind()
		byCall[key] = append(byCall[key], f)
	}
	quiet := j.windows.SilentQuiet.D()
	for key, same := range byCall {
		n := len(same)
		if n < j.windows.SilentCount || same[n-1].Time.Sub(same[0].Time) < j.windows.SilentSpan.D() {
			delete(byCall, key)
		} else if n > 1 {
			// A controller that syncs every few hours has not stopped just because it is between two syncs.
			quiet = max(quiet, min(3*same[n-1].Time.Sub(same[n-2].Time), j.windows.Flap.D()))
		}
	}
	if refusals = fact.Merge(slices.Collect(maps.Values(byCall))...); len(refusals) == 0 {
		return
	}
	v, last := j.ofDenials(finding.SilentDenial, refusals), refusals[len(refusals)-1]
	v.Incident, v.Severity, v.State, v.End = "holder "+j.subject.Name, finding.Low, finding.Absent, last.Time.Add(quiet)
	v.Cause = fmt.Sprintf("RBAC keeps refusing %s: %s. No revocation in the history explains this, and a controller often logs nothing when it is refused.",
		v.Holder, requests(refusals))
	var written []string
	for _, f := range j.Histories.Source.History(j.subject) {
		if byCall := func(d *fact.Fact) bool { return d.Call.Kind() == f.Call.Kind() }; f.Op == fact.OpUse && slices.ContainsFunc(refusals, byCall) {
			v.Severity, written = finding.Medium, append(written, f.Call.Kind())
		}
	}
	if len(written) > 0 {
		v.Cause += " It also writes " + finding.List(slices.Compact(slices.Sorted(slices.Values(written))), 6) +
			", so part of its job, such as pruning, is likely not being done."
	}
	grants := advice.Cover(v.Holder, calls(refusals))
	clusterWide := slices.ContainsFunc(refusals, func(f *fact.Fact) bool { return f.Call.Namespace == "" })
	v.Fix, v.Command = advice.NoNewRights(v.Holder, last.Actor, clusterWide)+"\n"+grants.String(), grants.Command()
	if granted := mended(r, refusals, nil); granted != nil && granted.Time().Before(v.End) {
		v.End, v.State = granted.Time(), finding.Present
		v.Cite(granted.Fact)
	}
	j.emit(v)
}
