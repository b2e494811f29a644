package detect

import (
	"slices"

	"holdfast/internal/core/fact"
)

// reviewServiceAccount judges RBAC's refusals of one service account and, if it is watched, its other losses too.
func (j *judgement) reviewServiceAccount(refusals []*fact.Fact) {
	known := refusals
	if len(known) == 0 {
		known = j.Histories.Source.History(j.subject)
	}
	if len(known) == 0 {
		return
	}
	first := known[0]
	r := j.newReview(inRBAC, first.Holder)
	if len(refusals) == 0 && !r.watched {
		return
	}

	bindings := j.Histories.Bindings(fact.RBACSubject(first.Account, first.Cluster), first.Holder)
	r.links = bindings
	interest := Interest{Cluster: fact.RBACSubject(first.Account, first.Cluster)}
	if len(refusals) > 0 {
		interest.Until = refusals[len(refusals)-1].Time
	}
	for _, lost := range bindings.LossesFor(refusals) {
		l := r.lossOf(lost, nil)
		r.losses = append(r.losses, l)
		if !lost.WithHolder {
			continue
		}
		// The account's own namespace was deleted, and its pods are refused while they stop. A later refusal shows that
		// the account was made again without its binding.
		stopping := fact.Between(refusals, l.Time(), l.Time().Add(r.windows.Survive.D()))
		if len(stopping) > 0 {
			refusals = slices.DeleteFunc(slices.Clone(refusals), func(f *fact.Fact) bool {
				return fact.Compare(f, stopping[0]) >= 0 && fact.Compare(f, stopping[len(stopping)-1]) <= 0
			})
		}
	}
	r.judgeChanges()
	r.attribute(refusals)
	r.judgeImpact()

	// A write after the last refusal can end a verdict, or make a flap of a loss. Otherwise it takes a refusal to matter.
	hasLost := slices.ContainsFunc(r.losses, func(l *loss) bool { return !l.beforeDeletion })
	if r.watched || hasLost || len(j.result.Verdicts) > 0 {
		interest.Journals = bindings.Journals()
	}
	j.result.RBAC = interest
}
