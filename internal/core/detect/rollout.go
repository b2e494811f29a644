package detect

import (
	"slices"
	"sort"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

// A release changes a controller's rights and its pods together, and for a short while the two do not match. The old
// pod is refused what only it needed, or the new one is refused until the release is rolled back. This file tells such
// a handover from an outage, by what became of the pod that was refused.

// releases lists, in order, the writes that gave a service account new pods.
func (r *review) releases() []*fact.Fact {
	if r.holder.Kind() != fact.ServiceAccount {
		return nil
	}
	return r.Histories.Source.History(fact.Releases(fact.WorkloadSubject(r.subject.Account, r.cluster, r.holder)))
}

// releaseBefore is the latest release within some time before a refusal, or nil.
func (r *review) releaseBefore(f *fact.Fact, within time.Duration) *fact.Fact {
	recent := fact.Between(r.releases(), f.Time.Add(-within), f.Time)
	if len(recent) == 0 {
		return nil
	}
	return recent[len(recent)-1]
}

// withoutHandovers leaves out the last calls of pods that were being retired, and those that may yet turn out so.
func (r *review) withoutHandovers(refusals []*fact.Fact, losses []*history.Loss) []*fact.Fact {
	return slices.DeleteFunc(slices.Clone(refusals), func(f *fact.Fact) bool {
		r.reported[f] = r.isLastCall(f, losses) || r.awaitsRollout(f)
		return r.reported[f]
	})
}

// isLastCall reports whether a refused pod had been deleted, or was deleted in the rollout that had it refused.
func (r *review) isLastCall(f *fact.Fact, losses []*history.Loss) bool {
	rollout := r.windows.Rollout.D()
	var began time.Time
	if release := r.releaseBefore(f, rollout); release != nil {
		began = release.Time
	}
	until := sort.Search(len(losses), func(i int) bool { return losses[i].Time().After(f.Time) })
	for _, l := range slices.Backward(losses[:until]) {
		if f.Time.Sub(l.Time()) > r.windows.Survive.D() {
			break // a later refusal shows that the account was made again
		}
		if l.WithHolder { // the pods of a namespace that is deleted go with it
			return true
		}
		began = finding.Later(began, l.Time())
	}
	gone := r.retirementOf(f)
	return gone != nil && (!gone.Time.After(f.Time) || gone.Time.Sub(began) <= rollout)
}

// retirementOf finds the deletion of the pod that made a call, or else that of its service account. A pod goes on for
// a little while after it is deleted, and a StatefulSet's comes back under the same name.
func (r *review) retirementOf(f *fact.Fact) *fact.Fact {
	if r.holder.Kind() != fact.ServiceAccount {
		return nil
	}
	since := f.Time.Add(-r.windows.Rollout.D())
	if f.Pod() != "" {
		pod := fact.Call{Resource: "pods", Namespace: r.holder.Namespace(), Name: f.Pod()}
		deletions := r.Histories.Source.History(fact.Retirements(f.Account, f.Cluster, pod))
		if i := slices.IndexFunc(deletions, func(d *fact.Fact) bool { return d.Time.After(since) }); i >= 0 {
			return deletions[i]
		}
	}
	deletion := r.Histories.Deletion(fact.WorkloadSubject(f.Account, f.Cluster, r.holder), r.now)
	if deletion == nil || deletion.Time.Before(since) {
		return nil
	}
	return deletion
}

// awaitsRollout reports whether a pod's refusal has come live from a rollout that may still be under way. Like the
// settle time, that holds up no scan.
func (r *review) awaitsRollout(f *fact.Fact) bool {
	if f.Arrived.IsZero() || f.Pod() == "" {
		return false
	}
	rollout := r.windows.Rollout.D()
	release := r.releaseBefore(f, rollout)
	return release != nil && r.waitsUntil(release.Time.Add(rollout+r.windows.Settle.D()))
}

// waitsUntil reports whether a time is still to come, and if so has the subject judged again then.
func (j *judgement) waitsUntil(t time.Time) bool {
	if t.After(j.now) {
		j.wakeBy(t)
	}
	return t.After(j.now)
}

// retirementAfter finds the deletion that put an end to a caller's refusals, or nil. A pod's counts only once its
// successor has had time to be refused too.
func (r *review) retirementAfter(refusals []*fact.Fact) *fact.Fact {
	if len(refusals) == 0 {
		return nil
	}
	last := refusals[len(refusals)-1]
	account := fact.WorkloadSubject(last.Account, last.Cluster, r.holder)
	gone := r.retirementOf(last)
	if gone != nil && gone.Op == fact.OpRetire && r.waitsUntil(gone.Time.Add(r.windows.Rollout.D())) {
		gone = r.Histories.Deletion(account, r.now)
	}
	if gone == nil || gone.Time.Before(last.Time) {
		return nil
	}
	return gone
}

// isUndoneInRollout reports whether a loss was part of a release whose maker ended it within the time of a rollout.
// End may be nil.
func (r *review) isUndoneInRollout(l *loss, end *history.Step) bool {
	rollout := r.windows.Rollout.D()
	if end == nil || end.Time().Sub(l.Time()) > rollout || !end.Fact.Actor.SamePrincipal(l.Actor()) {
		return false
	}
	return l.Actor().IsHelm() || len(fact.Between(r.releases(), l.Time().Add(-rollout), l.Time().Add(rollout))) > 0
}

func describeRelease(release *fact.Fact) *finding.Release {
	if release == nil {
		return nil
	}
	return &finding.Release{Event: finding.EventOf(release), Workload: *release.Call, App: release.App}
}

// weighInCluster adds to a caller's claimed loss what its own calls and its releases show.
func (r *review) weighInCluster(c *claim, clearest suspect) {
	l, refusal := c.loss, clearest.denial
	allowed := r.bindings.LastAllowed(*refusal.Call, l.Time())
	c.Basis.Refusals.LetIn, c.evidence = letIn(allowed), append(c.evidence, allowed)
	c.Basis.Change.Unread, c.soonOver = clearest.tookUnread, r.isUndoneInRollout(l, c.end)
	if !clearest.wasAllowed() {
		c.Basis.Refusals.Release = describeRelease(r.releaseBefore(refusal, r.windows.DenialOnset.D()))
	}
	c.mend = r.mendOfCaller(l, r.denials[l])
}
