package predict

import (
	"cmp"
	"slices"
	"strings"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
)

// weighUses gives each change the calls seen lately that it takes away.
func (r *review) weighUses(uses []plan.Use, touched map[*holder]bool) {
	uses = slices.DeleteFunc(slices.Clone(uses), r.finishedWork())
	for _, u := range withoutRepeats(uses) {
		request := requestOf(u)
		caller := r.holderOfARN(request.Principal.ARN)
		target, isTarget := request.Target()
		switch {
		case caller != nil && caller.isGone():
		case u.Action == "" && touched[caller]:
			r.weighServiceUse(caller, u)
		case u.Action != "" && (touched[caller] || isTarget && touched[r.knownTarget(target)]):
			r.weighUse(request, u)
		}
	}
	r.weighLinks(uses)
}

func requestOf(u plan.Use) access.Request {
	r := access.Request{Principal: u.Visitor, Action: u.Action, Resource: u.Resource, ByName: u.ByName, Owner: u.Account}
	if u.Visitor == (fact.Visitor{}) {
		r.Principal, r.Owner = access.PrincipalIn(fact.PartitionOfARNs(u.Resource), u.Account, u.Holder), ""
	}
	return r
}

// withoutRepeats keeps one use of each call. A log gives a call on a role or a resource twice: as the caller's use, and
// as the target's. The target's is kept, since only that one has a bucket's account.
func withoutRepeats(uses []plan.Use) []plan.Use {
	keyOf := func(u plan.Use) [3]string { return [3]string{requestOf(u).Principal.ARN, u.Action, u.Resource} }
	isTargets := func(u plan.Use) bool { return u.Visitor != fact.Visitor{} }
	onTarget := map[[3]string]bool{}
	for _, u := range uses {
		if isTargets(u) {
			onTarget[keyOf(u)] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(uses), func(u plan.Use) bool { return !isTargets(u) && onTarget[keyOf(u)] })
}

func (r *review) weighUse(request access.Request, u plan.Use) {
	found := r.refusal(request)
	if found == nil {
		return
	}
	// A report gives the use as that of the holder which loses, and names the caller only if that is someone else.
	u.Holder, u.Account, u.Visitor = found.own.holder.name, found.own.holder.account, fact.Visitor{}
	if found.own.grant.Type().Effect == fact.Admits {
		u.Visitor = request.Principal
	}
	found.uses = []plan.Use{u}
	r.record(found)
}

// weighServiceUse applies where only the service of a call is known. It is refused if no action of that service is
// left.
func (r *review) weighServiceUse(h *holder, u plan.Use) {
	before, after := r.graphs()
	_, isLeft := access.AnyCall(after, h.principal(), u.Service)
	if !isLeft && len(after.identity(h).Policies.Unread()) == 0 {
		request, _ := access.AnyCall(before, h.principal(), u.Service)
		if found := r.refusal(request); found != nil {
			found.uses, found.confidence = []plan.Use{u}, finding.Likely
			r.record(found)
			return
		}
	}
	inService := func(action string) bool { return strings.HasPrefix(strings.ToLower(action), u.Service+":") }
	losesSome := func(l *link) bool {
		return l.change != nil && !r.isSecret(l.change) && slices.ContainsFunc(l.change.lost.Actions, inService)
	}
	if slices.ContainsFunc(h.links, losesSome) {
		r.notes = append(r.notes, string(h.name)+" used "+u.Service+" on "+u.Last.UTC().Format("2006-01-02")+
			", and loses some of its actions. Which of them it called is not in "+string(u.Source)+".")
	}
}

// weighLinks applies where a workload loses its role. A role's calls do not say which workload made them, so they count
// only if no other link to the role is known to stay.
func (r *review) weighLinks(uses []plan.Use) {
	latest := map[*holder]plan.Use{}
	for _, u := range uses {
		h := r.holders[holderKey{place{account: u.Account}, u.Holder.Key()}]
		if known, isKnown := latest[h]; !isKnown || u.Last.After(known.Last) {
			latest[h] = u
		}
	}
	linked := map[*holder]bool{}
	for _, l := range r.links {
		if e, stays := willBeThere(l.parts[0]); stays && l.grant.Type().Effect == fact.Assigns {
			linked[r.roleOf(l, e)] = true
		}
	}
	for _, c := range r.changes {
		if !c.fate.Loses() || c.link.grant.Type().Effect != fact.Assigns {
			continue
		}
		role := r.roleOf(c.link, c.part.was)
		if u, isUsed := latest[role]; role != nil && isUsed && !role.isGone() && !linked[role] {
			r.record(&breakage{change: c, own: c.link, uses: []plan.Use{u}, confidence: finding.Possible})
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

// usersOf lists the holders whose calls a change can break.
func (w *world) usersOf(c *change) []*holder {
	h := c.link.holder
	switch kind := c.link.grant.Type(); {
	case kind.Holds == fact.HoldsRole:
		if role := w.roleOf(c.link, c.part.was); role != nil {
			return []*holder{role}
		}
		return nil
	case kind == fact.ClusterAccess:
		return nil
	case h.name.Kind() != fact.Group:
		return []*holder{h}
	}
	var members []*holder
	for _, l := range w.byGrant[keyOfGrant(h.place, fact.Grant(h.name))] {
		if l.parts[0].exists && !l.holder.isGone() {
			members = append(members, l.holder)
		}
	}
	return members
}

// used lists some uses for a report, the latest first.
func used(uses []plan.Use) []plan.Used {
	var list []plan.Used
	for _, u := range uses {
		list = append(list, plan.Used{
			Action: cmp.Or(u.Action, u.Service), Resource: u.Resource, Caller: u.Visitor.Name(),
			Last: u.Last, Source: u.Source,
		})
	}
	slices.SortFunc(list, func(a, b plan.Used) int {
		return cmp.Or(b.Last.Compare(a.Last), cmp.Compare(a.Action, b.Action), cmp.Compare(a.Resource, b.Resource),
			cmp.Compare(a.Caller, b.Caller))
	})
	return list
}
