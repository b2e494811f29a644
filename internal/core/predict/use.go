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

// breakage is the calls that one change takes from one holder.
type breakage struct {
	// own is the holder's edge that loses. It is a membership where the change is to a group.
	own        *link
	uses       []plan.Use
	needs      []plan.Unmet
	confidence finding.Confidence
	unread     []string
}

// comparison is one holder's rights on both sides of the apply.
type comparison struct {
	holder        *holder
	before, after *rights
}

// refusal says which change has a call refused.
type refusal struct {
	own        *link
	change     *change
	confidence finding.Confidence
	unread     []string
}

func (w *world) compare(h *holder) comparison {
	return comparison{h, w.rightsOf(h, false), w.rightsOf(h, true)}
}

// refuses finds the change that takes a call from the holder, and reports whether there is one.
func (c comparison) refuses(request access.Request) (refusal, bool) {
	before, after := c.before.evaluate(request), c.after.evaluate(request)
	mayBeAllowed := after.Decision == access.Allowed || after.Decision == access.Unknown
	if mayBeAllowed || before.Decision == access.Denied || before.OutOfBounds {
		return refusal{}, false
	}
	r := refusal{confidence: finding.Confirmed}
	switch {
	case after.Decision == access.Denied:
		r.own, r.change = c.after.losing(after.Policy)
	case after.OutOfBounds:
		r.own, r.change = c.after.losing(string(fact.Boundary))
	case before.Decision != access.NotAllowed:
		r.own, r.change = c.allowedBy(request)
		r.unread = after.Unread
		if len(r.unread) > 0 || !c.holder.complete || before.Decision == access.Unknown {
			r.confidence = finding.Likely
		}
	case len(after.Unread) == 0 && c.holder.complete:
		// No known text allowed the call, so one of those that are lost unread did, unless a resource's policy did.
		r.own, r.change = c.firstLosing(before.Unread)
		r.confidence = finding.Possible
	}
	return r, r.change != nil
}

// allowedBy finds a losing edge whose text had allowed a call.
func (c comparison) allowedBy(request access.Request) (*link, *change) {
	var names []string
	for _, held := range c.before.Policies.Policies {
		if evaluate(access.Identity{Policies: access.Whole(held)}, request).Decision != access.NotAllowed {
			names = append(names, held.Name)
		}
	}
	return c.firstLosing(names)
}

func (c comparison) firstLosing(names []string) (*link, *change) {
	for _, name := range names {
		if own, lost := c.before.losing(name); lost != nil {
			return own, lost
		}
	}
	return nil, nil
}

// refusesService applies where only the service of a call is known. It is refused if no action of that service is left.
func (c comparison) refusesService(service string) (refusal, bool) {
	anyAction := []string{service + ":*"}
	if overlaps(c.after.Policies, anyAction) {
		return refusal{}, false
	}
	var names []string
	for _, held := range c.before.Policies.Policies {
		if overlaps(access.Whole(held), anyAction) {
			names = append(names, held.Name)
		}
	}
	own, lost := c.firstLosing(names)
	return refusal{own: own, change: lost, confidence: finding.Likely}, lost != nil
}

// refusesVisit applies to a call that was made on the holder: assuming a role, or using a resource.
func (w *world) refusesVisit(c comparison, u plan.Use) (refusal, bool) {
	visit := requestOf(u)
	visit.Principal = u.Visitor
	// In one account, either the resource's policy or the caller's own is enough. Roles and keys need theirs.
	needsPolicy := c.holder.name.Kind() == fact.Role || c.holder.name.Kind() == fact.Key
	caller := w.holderOfARN(u.Visitor.ARN)
	isLocal := caller != nil && caller.account == c.holder.account
	byName := isLocal && !needsPolicy

	before, after := admit(c.before.admitting, visit, byName), admit(c.after.admitting, visit, byName)
	r := refusal{confidence: finding.Likely}
	switch {
	case after.Decision == access.Denied && before.Decision != access.Denied:
		r.own, r.change = c.after.losing(after.Policy)
	case after.Decision != access.NotAllowed || len(after.Unread) > 0:
	case byName && w.rightsOf(caller, true).evaluate(visit).Decision != access.NotAllowed:
	default:
		r.own, r.change = c.before.losing(before.Policy)
	}
	return r, r.change != nil
}

func requestOf(u plan.Use) access.Request {
	return access.Request{Action: u.Action, Resource: u.Resource, ByName: u.ByName}
}

// weighUses gives each change the calls seen lately that it takes away.
func (r *review) weighUses(uses []plan.Use) {
	byHolder := map[holderKey][]plan.Use{}
	isOver := r.finishedWork()
	for _, u := range uses {
		if isOver(u) {
			continue
		}
		key := holderKey{place{account: u.Account}, u.Holder.Key()}
		byHolder[key] = append(byHolder[key], u)
	}
	done := map[*holder]bool{}
	for _, c := range r.changes {
		if !c.fate.Loses() {
			continue
		}
		for _, h := range r.usersOf(c) {
			own := byHolder[holderKey{place{account: h.account}, h.name.Key()}]
			switch {
			case c.link.grant.Type().Effect == fact.Assigns:
				r.weighLink(c, h, own)
			case len(own) > 0 && !done[h]:
				done[h] = true
				r.weighHolder(h, own)
			}
		}
	}
}

func (r *review) weighHolder(h *holder, uses []plan.Use) {
	c := r.compare(h)
	for _, u := range uses {
		var found refusal
		var isRefused bool
		switch {
		case u.Visitor != fact.Visitor{}:
			found, isRefused = r.refusesVisit(c, u)
		case u.Action == "":
			found, isRefused = c.refusesService(u.Service)
			if !isRefused {
				r.noteServiceUse(c, u)
			}
		default:
			found, isRefused = c.refuses(requestOf(u))
			if !isRefused {
				r.noteUndecidedUse(c, u)
			}
		}
		if isRefused {
			b := r.breakage(found)
			b.uses = append(b.uses, u)
		}
	}
}

// noteUndecidedUse says that a call which was allowed outright will depend on something that its record does not hold.
func (r *review) noteUndecidedUse(c comparison, u plan.Use) {
	wasAllowed := c.before.evaluate(requestOf(u)).Decision == access.Allowed
	if wasAllowed && c.after.evaluate(requestOf(u)).Decision == access.Unknown {
		r.notes = append(r.notes, string(c.holder.name)+" has called "+u.Action+". Whether it still may depends on a "+
			"condition or a resource that the record of the call does not show.")
	}
}

// noteServiceUse says that a holder loses some actions of a service that it has used, when nothing tells which.
func (r *review) noteServiceUse(c comparison, u plan.Use) {
	inService := func(action string) bool { return strings.HasPrefix(strings.ToLower(action), u.Service+":") }
	for _, l := range c.holder.links {
		if l.change == nil || r.isSecret(l.change) || !slices.ContainsFunc(l.change.lost.Actions, inService) {
			continue
		}
		r.notes = append(r.notes, string(c.holder.name)+" used "+u.Service+" on "+u.Last.UTC().Format("2006-01-02")+
			", and loses some of its actions. Which of them it called is not in "+string(u.Source)+".")
		return
	}
}

// weighLink applies where a workload loses its role. A role's calls do not say which workload made them, so they count
// only if no other link to the role is known to stay.
func (r *review) weighLink(c *change, role *holder, uses []plan.Use) {
	if len(uses) == 0 || role.isGone() || r.staysLinked(role) {
		return
	}
	latest := slices.MaxFunc(uses, func(a, b plan.Use) int { return a.Last.Compare(b.Last) })
	b := r.breakage(refusal{own: c.link, change: c, confidence: finding.Possible})
	b.uses = append(b.uses, latest)
}

func (r *review) staysLinked(role *holder) bool {
	return slices.ContainsFunc(r.links, func(l *link) bool {
		e, stays := willBeThere(l.parts[0])
		linked, _ := fact.HolderOfARN(string(e.Policy))
		isToRole := l.holder == role || linked.Key() == role.name.Key()
		return stays && l.grant.Type().Effect == fact.Assigns && isToRole
	})
}

// breakage finds the record of what a change takes from a holder, or starts it, and adds a refusal's evidence.
func (r *review) breakage(found refusal) *breakage {
	all := r.breakages[found.change]
	i := slices.IndexFunc(all, func(b *breakage) bool { return b.own == found.own })
	if i < 0 {
		i = len(all)
		r.breakages[found.change] = append(all, &breakage{own: found.own})
	}
	b := r.breakages[found.change][i]
	if found.confidence.Rank() > b.confidence.Rank() {
		b.confidence, b.unread = found.confidence, found.unread
	}
	return b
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
