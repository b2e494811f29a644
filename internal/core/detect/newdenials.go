package detect

import (
	"maps"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

func init() {
	rules[finding.NewDenials] = rule{domains: []domain{inIAM}, onDenials: (*review).newDenials}
}

// enoughDenials is how many times an action must be denied before a lead makes a finding of it.
const enoughDenials = 3

// newDenials is the net under the other rules. It takes the denials that they left, and reports those that began after
// a change which could be their cause. An action that was denied with no such change is taken to be always denied, as a
// scanner's is, and for as long as that lasts no later change is blamed for it.
func (r *review) newDenials() []finding.Verdict {
	var verdicts []finding.Verdict
	for _, burst := range r.bursts() {
		first, action := burst[0], burst[0].Refused()
		var leads []suspect
		if first.Time.After(r.alwaysDenied[action]) && !r.mayPredateLog(burst) {
			leads = r.leadsTo(first)
		}
		at := slices.IndexFunc(leads, func(s suspect) bool { return !s.isWeak(r.windows.DenialOnset.D()) })
		if at < 0 {
			r.alwaysDenied[action] = burst[len(burst)-1].LastDenied().Add(r.windows.AlwaysDenied())
			continue
		}
		// A stack that is refused its role is stuck, so that need not be repeated.
		isEnough := len(burst) >= enoughDenials || first.Stack != ""
		switch best := leads[at]; {
		case !isEnough && !best.wasAllowed(), !slices.ContainsFunc(burst, r.isSettledDenial):
		case best.Sort == finding.Deletion:
			verdicts = append(verdicts, r.askedForDeletedRoles(burst)...)
		case best.Sort == finding.LostLink:
			r.noteFallback(best, burst)
		case best.Sort == finding.Recreation && r.Histories.Predecessor(r.life) != nil:
			verdicts = append(verdicts, r.strandedByReplacement(burst))
		case isEnough:
			verdicts = append(verdicts, r.newlyDenied(burst, leads, best))
		}
	}
	return verdicts
}

// askedForDeletedRoles gives a verdict for each deleted role that a burst asked for. Those that one run deleted are one
// finding.
func (r *review) askedForDeletedRoles(burst []*fact.Fact) []finding.Verdict {
	var verdicts []finding.Verdict
	for _, first := range distinctRequests(burst) {
		leads := r.leadsTo(first)
		at := slices.IndexFunc(leads, func(s suspect) bool { return s.Sort == finding.Deletion })
		if at < 0 {
			continue
		}
		deletion := leads[at]
		denials := slices.DeleteFunc(slices.Clone(burst), func(f *fact.Fact) bool {
			return f.Denial.Resource != first.Denial.Resource
		})
		if len(deletion.of.rejectedCreations()) > 0 {
			for _, f := range denials {
				r.reported[f] = true // in the role's own finding
			}
			continue
		}
		v := r.newlyDenied(denials, leads, deletion)
		if deletion.change.Account == r.subject.Account {
			v.Shared = r.Owners.RunID(deletion.change)
		}
		verdicts = append(verdicts, v)
	}
	return verdicts
}

// mayPredateLog reports whether a job that runs now and then is denied from the first run that the log could show.
func (r *review) mayPredateLog(burst []*fact.Fact) bool {
	var longestPause time.Duration
	for i := 1; i < min(len(burst), fact.SampleSize); i++ {
		longestPause = max(longestPause, burst[i].Time.Sub(burst[i-1].Time))
	}
	return longestPause > r.windows.DenialOnset.D() && burst[0].Time.Add(-longestPause).Before(r.Opened)
}

func (r *review) isSettledDenial(f *fact.Fact) bool { return !r.isPropagating(f) }

// bursts groups by action the denials of workloads and tools that no rule has taken, and cuts each group where the
// denials stopped for longer than a lead can reach.
func (r *review) bursts() [][]*fact.Fact {
	byAction := map[string][]*fact.Fact{}
	for _, f := range fact.Merge(r.unexplained, r.outside) {
		if !r.accounted[f] && !f.IsCopy() && !isPerson(f) {
			byAction[f.Refused()] = append(byAction[f.Refused()], f)
		}
	}
	stopped := func(a, b *fact.Fact) bool {
		return !r.followsUnread[b] && b.Time.Sub(a.LastDenied()) > r.windows.Lead()
	}
	var all [][]*fact.Fact
	for _, action := range slices.Sorted(maps.Keys(byAction)) {
		all = append(all, history.Split(byAction[action], stopped)...)
	}
	return all
}

// newlyDenied writes the verdict on one burst. The best lead names the incident, so that all whom it hurt are in one
// finding.
func (r *review) newlyDenied(burst []*fact.Fact, leads []suspect, nearest suspect) finding.Verdict {
	v := r.verdictOnDenials(finding.NewDenials, finding.Possible, grounds{}, burst)
	v.Grant = nearest.Grant
	if nearest.Holder != "" && nearest.Holder.Key() != r.holder.Key() || v.Grant == "" {
		v.Grant = fact.Grant(nearest.Holder)
	}
	v.Incident = r.incidentOf(finding.NewDenials, nearest.change, r.life)
	v.Actor = nearest.change.Actor
	r.endNewDenials(&v, burst, nearest)
	v.Basis.Grant = v.Grant
	event := finding.EventOf(nearest.change)
	v.Basis.Change = &finding.Change{Event: event, Holder: nearest.Holder, Grant: nearest.Grant, Unread: true}
	for _, l := range leads {
		l.Best = l.change == nearest.change
		v.Basis.Leads = append(v.Basis.Leads, l.described())
		v.Cite(l.change)
	}
	if nearest.Sort == finding.OwnPolicy {
		v.Mend = r.mendOf(nearest.loss)
		r.namePermissionSet(&v, nearest.loss)
	}
	if nearest.Sort == finding.PodTrust && nearest.wasAllowed() {
		v.Mend = nearest.of.mendOf(nearest.loss)
	}
	return v
}
