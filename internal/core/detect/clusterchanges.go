package detect

import (
	"slices"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// listByName lists the losses of a review whose grants have no text: ways into a cluster, and the parts of an entry.
func (r *review) listByName() {
	var changes changeList
	for _, l := range r.losses {
		isInRun := l.isBackWithin(r.windows.RunPause.D())
		if !r.Listing.includes(l.Time()) || isInRun || l.beforeDeletion || r.claims[l] != nil && !r.isFinding(l) {
			continue
		}
		state := r.stateOf(l)
		if state == "" || r.Listing.Every {
			change := changes.of(r, l.Step.Fact)
			change.Lost = append(change.Lost, r.describeLoss(l, net{whole: true}, state)...)
		}
	}
	r.result.Changes = append(r.result.Changes, changes.all...)
}

func (r *review) stateOf(l *loss) finding.LossState {
	switch {
	case r.isFinding(l):
		return finding.InFinding
	case l.intended:
		return finding.Meant
	case l.Back != nil || l.holderEnd != nil:
		return finding.Over
	default:
		return ""
	}
}

// listRBAC lists the calls that each change to a cluster's roles and bindings took from those who were bound.
func (j *judgement) listRBAC() {
	if j.Listing == nil {
		return
	}
	r := j.newReview(inRBAC, "")
	var changes changeList
	for _, lost := range slices.Concat(j.Histories.ObjectLosses(j.subject, 1)...) {
		l := &loss{Loss: lost}
		isInRun := l.isBackWithin(j.windows.RunPause.D())
		if !j.Listing.includes(l.Time()) || !l.IsKnownLoss() || isInRun || l.Back != nil && !j.Listing.Every {
			continue
		}
		for _, subject := range j.Histories.Affected(j.subject, l.Step) {
			if row, isLost := r.lostInCluster(l, subject); isLost {
				change := changes.of(r, l.Step.Fact)
				change.Lost = append(change.Lost, row)
				if app := row.Basis.Change.App; app != nil {
					change.Stack = app.Name
				}
			}
		}
	}
	j.result.Changes = append(j.result.Changes, changes.all...)
}

// lostInCluster works out what one user or group lost. A service account loses nothing that another binding gives it,
// or if it is deleted too.
func (r *review) lostInCluster(l *loss, subject string) (finding.LostAccess, bool) {
	row := finding.Access{Holder: fact.Holder(subject), Grant: l.Grant, Of: fact.Holder(l.Step.Fact.Cluster.Grant())}
	row.State, row.EventID = r.stateOf(l), l.Step.Fact.ID
	calls := r.Histories.CallsTaken(r.subject, l.Loss)
	isRead := calls != nil
	account, isAccount := fact.ServiceAccountOf(subject)
	if isAccount {
		row.Holder = account
		if r.Histories.IsDeleted(fact.WorkloadSubject(r.subject.Account, l.Step.Fact.Cluster, account), r.now) {
			return finding.LostAccess{}, false
		}
		bindings, at := r.Histories.Bindings(r.subject, account), r.now
		if r.Listing.Every {
			at = l.Time().Add(r.windows.RunPause.D())
		}
		calls = slices.DeleteFunc(calls, func(call fact.Call) bool {
			return bindings.Decide(&fact.Fact{Call: &call}, at, nil).Decision == access.Allowed
		})
	}
	for _, call := range calls {
		row.Actions = append(row.Actions, call.Key())
	}
	slices.Sort(row.Actions)
	row.Actions = slices.Compact(row.Actions)
	lost := finding.LostAccess{Access: row, Basis: r.basisOf(l)}
	if isAccount && len(calls) > 0 && row.State == "" {
		lost.Mend = &finding.Mend{Calls: calls}
	}
	return lost, !isRead || len(calls) > 0
}
