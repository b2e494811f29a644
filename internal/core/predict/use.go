package predict

import (
	"cmp"
	"slices"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
)

// weighUses gives each change the calls seen lately that it takes away.
func (w *world) weighUses(uses []plan.Use) {
	uses = slices.DeleteFunc(slices.Clone(uses), w.finishedWork())
	w.latest, w.serviceUses = map[*holder]plan.Use{}, map[*holder][]plan.Use{}
	for _, u := range uses {
		w.noteLatest(u)
		request := access.Request{Principal: u.Requester, Action: u.Action, Resource: u.Resource, ByName: u.ByName}
		isTargets := u.Requester != fact.Requester{}
		if isTargets {
			request.Owner = u.Account
		} else {
			request.Principal = access.PrincipalIn(fact.PartitionOfARNs(u.Resource), u.Account, u.Holder)
		}
		caller := w.holderOfARN(request.Principal.ARN)
		switch {
		case u.LeftOut:
			w.noteLeftOut(u)
		case u.Service == "" && u.Action == "", caller != nil && caller.isGone():
		case !w.isTouched(caller) && !w.isTouched(w.targetOf(request)):
		case u.Action == "":
			w.weighServiceUse(caller, u)
		default:
			// A log gives a call on a role or a resource twice: as the caller's use, and as the target's. The one that
			// counts is that of the holder which loses.
			if found := w.refusal(request); found != nil && isTargets == (found.own.grant.Type().Effect == fact.Admits) {
				found.uses = []plan.Use{u}
				found.record()
			}
		}
	}
	w.weighLinks()
}

func (w *world) noteLatest(u plan.Use) {
	h := w.holders[holderKey{place{account: u.Account}, u.Holder.Key()}]
	if known, isKnown := w.latest[h]; h != nil && (!isKnown || u.Last.After(known.Last)) {
		w.latest[h] = u
	}
}

// noteLeftOut says that some calls were not weighed, if the plan changes their holder.
func (w *world) noteLeftOut(u plan.Use) {
	if w.isTouched(w.holders[holderKey{place{account: u.Account}, u.Holder.Key()}]) {
		w.notes = append(w.notes, "The calls of "+u.Action+" by or on "+string(u.Holder)+" are too varied to keep. "+
			"Only the first resources and callers in the log were checked.")
	}
}

// weighServiceUse applies where only the service of a call is known. It is refused if no action of that service is
// left.
func (w *world) weighServiceUse(h *holder, u plan.Use) {
	before, after := w.graphs()
	_, isLeft := access.AnyCall(after, h.principal(), u.Service)
	if !isLeft && len(after.identity(h).Policies.Unread()) == 0 {
		request, _ := access.AnyCall(before, h.principal(), u.Service)
		if found := w.refusal(request); found != nil {
			found.uses, found.confidence = []plan.Use{u}, finding.Likely
			found.record()
			return
		}
	}
	w.serviceUses[h] = append(w.serviceUses[h], u)
}

// weighLinks applies where a workload loses its role. A role's calls do not say which workload made them, so they count
// only if no other link to the role is known to stay.
func (w *world) weighLinks() {
	linked := map[*holder]bool{}
	for _, l := range w.links {
		if e, stays := willBeThere(l.parts[0]); stays && l.grant.Type().Effect == fact.Assigns {
			linked[w.roleOf(l, e)] = true
		}
	}
	for _, c := range w.changes() {
		if !c.fate.Loses() || c.link.grant.Type().Effect != fact.Assigns {
			continue
		}
		role := w.roleOf(c.link, c.part.was)
		if u, isUsed := w.latest[role]; isUsed && !role.isGone() && !linked[role] {
			c.breakages = []*breakage{{change: c, own: c.link, uses: []plan.Use{u}, confidence: finding.Possible}}
		}
	}
}

// roleOf finds the role that a workload's link assigns, or nil. An instance profile's link is the role's own edge.
func (w *world) roleOf(l *link, e plan.Edge) *holder {
	if l.grant.Type().Holds != fact.HoldsRole {
		return l.holder
	}
	role, isRole := fact.HolderOfARN(string(e.Policy))
	if !isRole {
		return nil
	}
	return w.holder(l.holder.place, role)
}

// used lists some uses for a report, the latest first.
func used(uses []plan.Use) []plan.Used {
	var list []plan.Used
	for _, u := range uses {
		list = append(list, plan.Used{
			Action: cmp.Or(u.Action, u.Service, "*"), Resource: u.Resource, Caller: u.Requester.Name(),
			Last: u.Last, Source: u.Source,
		})
	}
	slices.SortFunc(list, func(a, b plan.Used) int {
		return cmp.Or(b.Last.Compare(a.Last), cmp.Compare(a.Action, b.Action), cmp.Compare(a.Resource, b.Resource),
			cmp.Compare(a.Caller, b.Caller))
	})
	return list
}
