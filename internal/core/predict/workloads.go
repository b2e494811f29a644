package predict

import (
	"slices"

	"holdfast/internal/core/access"
	"holdfast/internal/core/advice"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// workloadName names what a link gives a role to. An instance profile's link is the role's own edge.
func workloadName(l *link) fact.Holder {
	if l.grant.Type() == fact.InstanceProfile {
		return fact.Holder(l.grant)
	}
	return l.holder.name
}

// roleAfter finds the role that a link's workload has after the apply, through that link or one that stands in for it.
// It is nil if the workload has none.
func (w *world) roleAfter(l *link) *holder {
	candidates := l.holder.links
	if l.grant.Type() == fact.InstanceProfile {
		candidates = w.byGrant[l.key]
	}
	for _, other := range slices.Concat([]*link{l}, candidates) {
		isAlike := other.grant == l.grant || other.grant.Type().StandsInFor(l.grant.Type())
		if e, stays := willBeThere(other.parts[0]); stays && isAlike {
			return w.roleOf(other, e)
		}
	}
	return nil
}

// workloadsOf names the workloads that go on running as a role, and reports whether any other did before the apply.
// The plans' own are known best. A snapshot or the history adds those of other stacks.
func (w *world) workloadsOf(role *holder) (staying []string, othersLeave bool) {
	if w.runAs == nil {
		w.runAs = map[*holder][]*link{}
		for _, l := range w.links {
			if p := l.parts[0]; p.exists && l.grant.Type().Effect == fact.Assigns {
				had := w.roleOf(l, p.was)
				w.runAs[had] = append(w.runAs[had], l)
			}
		}
	}
	isInPlan := map[string]bool{}
	for _, l := range w.runAs[role] {
		name := string(workloadName(l))
		isInPlan[name] = true
		// An instance profile outlives its role, unless a step of its own deletes it.
		isOrphaned := l.holder == role && role.isGone() && len(l.parts[0].before) == 0
		if isOrphaned || w.roleAfter(l) == role {
			staying = append(staying, name)
		} else {
			othersLeave = true
		}
	}
	if w.past != nil {
		elsewhere := w.past.index.Workloads(fact.HolderSubject(role.account, role.name), endOfTime).Names()
		staying = append(staying, slices.DeleteFunc(elsewhere, func(name string) bool { return isInPlan[name] })...)
	}
	return distinct(staying), othersLeave
}

// loseByMoving adds what a workload's old role had and its new one lacks. If the new role takes the old one's place,
// the rows of that role say it all.
func (w *world) loseByMoving(l *link, next *holder) {
	old := w.roleOf(l, l.parts[0].was)
	if old == nil || !l.parts[0].exists || old == next || old.successor == next {
		return
	}
	for _, row := range w.rowsOfMove(l, old, next) {
		w.losses = append(w.losses, &loss{Access: row, holder: l.holder, change: l.change, by: w.writerOf(l.holder)})
	}
}

// rowsOfMove compares two roles. The link is lost whole, by its name, for what is not known or may not be shown.
func (w *world) rowsOfMove(l *link, old, next *holder) []finding.Access {
	before, after := w.graphs()
	had, has := access.Links{Caller: before.identity(old)}, access.Links{Caller: after.identity(next)}
	diff := access.Diff(had, has, next.principal())
	isUnseen := func(role *holder) bool { return !role.complete && len(role.managers) == 0 }
	whole := finding.Access{Holder: workloadName(l), Grant: l.grant}
	whole.Possible = isUnseen(old) || isUnseen(next) || len(diff.GainedUnread) > 0
	rows := advice.Rows(whole, diff.Lost)
	isSecret := w.hasSecret(old) || w.hasSecret(next)
	switch {
	case isSecret && len(rows) > 0:
		return []finding.Access{whole}
	case len(diff.LostUnread) > 0 || isUnseen(old):
		return append(rows, whole)
	default:
		return rows
	}
}
