package predict

import (
	"slices"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

// rights is what decides for a holder before or after the apply, with the edge behind each policy.
type rights struct {
	access.Identity
	// admitting are the holder's trust or resource policies.
	admitting []access.Policy
	// links has the edges behind each policy's name: the holder's own and, for a group's policy, then the group's.
	links map[string][]*link
}

// rightsOf collects a holder's rights. After the apply, an edge that may be gone counts as gone.
func (w *world) rightsOf(h *holder, after bool) *rights {
	r := &rights{links: map[string][]*link{}}
	for _, l := range h.links {
		w.addRights(r, []*link{l}, after)
	}
	return r
}

// addRights adds what the last edge of a path gives.
func (w *world) addRights(r *rights, path []*link, after bool) {
	l := path[len(path)-1]
	pick := wasThere
	if after {
		pick = willBeThere
	}
	e, isThere := pick(l.parts[0])
	if o := l.parts[0].outcome; after && o.mayGo && o.removal != nil && o.removal.edge.Default != "" {
		e.Text, isThere = o.removal.edge.Default, true
	}
	if !isThere {
		return
	}
	name := string(l.grant)
	if len(path) > 1 {
		name += " of " + string(l.holder.name)
	}
	r.links[name] = path
	managed := func(arn fact.Grant) access.Policy {
		p := w.textOf(l.key.account, arn)
		if after {
			return access.Policy{Name: name, Document: policy.Read(p.textAfter())}
		}
		return access.Policy{Name: name, Document: policy.Read(p.before)}
	}
	switch kind := l.grant.Type(); {
	case kind.Effect == fact.Limits:
		r.Boundary = access.Whole(managed(e.Policy))
	case kind.Effect == fact.Admits:
		r.admitting = append(r.admitting, access.Policy{Name: name, Document: policy.Read(e.Text)})
	case kind.Holds == fact.HoldsPolicy:
		r.Policies.Policies = append(r.Policies.Policies, managed(l.grant))
	case kind == fact.InlinePolicy:
		r.Policies.Policies = append(r.Policies.Policies, access.Policy{Name: name, Document: policy.Read(e.Text)})
	case kind == fact.Membership && len(path) == 1:
		w.addGroup(r, l, after)
	}
}

func (w *world) addGroup(r *rights, membership *link, after bool) {
	group := w.holder(membership.holder.place, fact.Holder(membership.grant))
	if after && group.isGone() {
		return
	}
	if !group.complete && group.created == nil {
		r.Policies.Policies = append(r.Policies.Policies, access.Policy{Name: string(membership.grant)})
	}
	for _, l := range group.links {
		w.addRights(r, []*link{membership, l}, after)
	}
}

// losing finds the change behind a policy's name, and the holder's own edge that it comes through. Both are nil if
// nothing on the way loses anything.
func (r *rights) losing(name string) (own *link, c *change) {
	path := r.links[name]
	i := slices.IndexFunc(path, func(l *link) bool { return l.change != nil && l.change.fate.Loses() })
	if i < 0 {
		return nil, nil
	}
	return path[0], path[i].change
}

// usersOf lists the holders whose calls a change can break.
func (w *world) usersOf(c *change) []*holder {
	h := c.link.holder
	switch kind := c.link.grant.Type(); {
	case kind.Holds == fact.HoldsRole:
		if role := w.holderOfRole(c); role != nil {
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

// holderOfRole finds the role that a workload's link is set to, or nil.
func (w *world) holderOfRole(c *change) *holder {
	role, isRole := fact.HolderOfARN(string(c.part.was.Policy))
	if !isRole {
		return nil
	}
	return w.holder(c.link.holder.place, role)
}

// evaluate answers a request of the holder's own.
func (r *rights) evaluate(request access.Request) verdict { return evaluate(r.Identity, request) }

// verdict is what a holder's own policies and boundary say.
type verdict struct {
	access.Outcome
	Unread      []string
	OutOfBounds bool
}

func evaluate(identity access.Identity, request access.Request) verdict {
	request.Principal.ARN = "arn:aws:iam:::role/"
	a := access.Decide(access.Links{Caller: identity}, request)
	boundary := a.On(fact.BoundaryLayer)
	outOfBounds := len(boundary.Unread) == 0 && boundary.Outcome().Decision == access.NotAllowed
	return verdict{a.By(fact.IdentityLayer), slices.Concat(a.On(fact.IdentityLayer).Unread, boundary.Unread), outOfBounds}
}

func admit(texts []access.Policy, request access.Request, byName bool) verdict {
	say := access.Decide(access.Links{Target: access.Resource{Policy: access.Whole(texts...)}}, request).On(fact.ResourceLayer)
	if byName {
		return verdict{Outcome: say.ByName(), Unread: say.Unread}
	}
	return verdict{Outcome: say.Outcome(), Unread: say.Unread}
}
