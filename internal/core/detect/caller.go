package detect

import (
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

// reviewCaller judges RBAC's refusals of one caller in a cluster and, if it is watched, its other losses too.
func (j *judgement) reviewCaller(refusals []*fact.Fact) {
	calls := fact.Merge(j.Histories.Source.History(j.subject), refusals)
	if len(calls) == 0 {
		return
	}
	first := calls[0]
	r := j.newReview(inRBAC, first.Holder)
	if r.holder == fact.Nobody {
		r.reviewBadTokens(refusals)
		return
	}
	if len(refusals) == 0 && !r.watched {
		return
	}

	interest := Interest{Cluster: fact.RBACSubject(first.Account, first.Cluster)}
	if len(refusals) > 0 {
		interest.Until = refusals[len(refusals)-1].Time
	}
	r.cluster, r.bindings = first.Cluster, j.Histories.Bindings(interest.Cluster, r.holder, calls...)
	r.links = r.bindings
	losses := r.bindings.LossesFor(refusals)
	refusals = r.withoutHandovers(refusals, losses)
	r.retired = r.retirementAfter(refusals)
	for _, lost := range losses {
		r.losses = append(r.losses, r.lossInCluster(lost))
	}
	r.judgeChanges()
	r.attribute(refusals)
	r.judgeImpact()

	// A write after the last refusal can end a verdict, or make a flap of a loss. Otherwise it takes a refusal to matter.
	hasLost := slices.ContainsFunc(r.losses, func(l *loss) bool { return !l.beforeDeletion })
	if r.watched || hasLost || len(j.result.Verdicts) > 0 {
		interest.Journals = r.bindings.Journals()
	}
	j.result.RBAC = interest
}

// lossInCluster is lossOf for a caller's binding. One that is never undone ends when whatever was refused has gone.
func (r *review) lossInCluster(lost *history.Loss) *loss {
	l := r.lossOf(lost, nil)
	staysWatched := r.watched && r.retired != nil && r.retired.Op == fact.OpRetire
	if r.retired != nil && l.Back == nil && l.Time().Before(r.retired.Time) && !staysWatched {
		l.holderEnd = r.retired
	}
	return l
}

// mendOfCaller gives a caller back all that a loss's run took from it. A controller stops at its first refusal, so that
// one seldom shows all that it needs.
func (r *review) mendOfCaller(l *loss, refusals []*fact.Fact) *finding.Mend {
	pause, losses := r.windows.RunPause.D(), []*history.Loss{l.Loss}
	for _, other := range r.since(l.Time().Add(-pause), refusals[len(refusals)-1]) {
		isSameRun := other.Actor().SamePrincipal(l.Actor()) && other.Time().Sub(l.Time()) <= pause
		if other != l && isSameRun && other.Back == nil {
			losses = append(losses, other.Loss)
		}
	}
	return r.bindings.Mend(losses, refusals)
}
