package predict

import (
	"cmp"
	"slices"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
	"holdfast/internal/core/policy"
)

// graph is the world before or after the apply. It implements access.Graph. After the apply, an edge that may be gone
// counts as gone.
type graph struct {
	world   *world
	isAfter bool
	// caller is the principal that the graph will be asked about, where that is known beforehand. Its name then need
	// not be one that an ARN can hold.
	caller *holder
}

func (w *world) graphs() (before, after graph) {
	return graph{world: w}, graph{world: w, isAfter: true}
}

// Identity implements access.Graph.
func (g graph) Identity(principal string) access.Identity {
	if h := cmp.Or(g.caller, g.world.holderOfARN(principal)); h != nil {
		return g.identity(h)
	}
	return access.Identity{}
}

func (g graph) identity(h *holder) access.Identity {
	isKnown := h.complete || h.isNew()
	identity := access.Identity{Policies: access.Link{Complete: isKnown}, Boundary: access.Link{Complete: isKnown}}
	arn := h.arn
	if g.isAfter && h.created != nil { // its path may be another
		arn = h.created.after.ARN
	}
	if !plan.HasSymbol(arn) {
		identity.ARN = arn
	}
	for _, l := range h.links {
		g.add(&identity, l, "")
	}
	return identity
}

// add adds what one edge gives or limits. Via is the membership that a group's edge comes through, and otherwise empty.
func (g graph) add(identity *access.Identity, l *link, via fact.Grant) {
	held, isThere := g.policy(l)
	held.Name = policyName(l, via)
	switch kind := l.grant.Type(); {
	case !isThere:
	case kind == fact.KeyGrant:
		identity.KeyGrants = append(identity.KeyGrants, l.grant.Name())
	case kind.Effect == fact.Limits:
		identity.Boundary = access.Whole(held)
	case kind == fact.Attachment, kind == fact.InlinePolicy:
		identity.Policies.Policies = append(identity.Policies.Policies, held)
	case kind == fact.Membership && via == "":
		group := g.world.groupOf(l)
		if g.isAfter && group.isGone() {
			return
		}
		if !group.complete && group.created == nil { // it may have policies that no source shows
			identity.Policies.Policies = append(identity.Policies.Policies, held)
		}
		for _, groups := range group.links {
			g.add(identity, groups, l.grant)
		}
	}
}

func policyName(l *link, via fact.Grant) string {
	if via == "" {
		return string(l.grant)
	}
	return string(l.grant) + " of " + string(via)
}

// policy gives the text that an edge holds or stands for, and reports whether the edge is there.
func (g graph) policy(l *link) (access.Policy, bool) {
	p := l.parts[0]
	e, isThere := wasThere(p)
	if g.isAfter {
		e, isThere = willBeThere(p)
	}
	if removal := p.outcome.removal; g.isAfter && removal != nil && removal.edge.Default != "" {
		e.Text, isThere = removal.edge.Default, true
	}
	if !isThere {
		return access.Policy{}, false
	}
	if l.grant.IsManaged() || l.grant == fact.Boundary {
		managed := g.world.textOf(l.key.account, cmp.Or(e.Policy, l.grant))
		e.Text = managed.before
		if g.isAfter {
			e.Text = managed.textAfter()
		}
	}
	held := access.Policy{Name: string(l.grant), Document: policy.Read(e.Text)}
	if held.Document.IsTooLarge() {
		held.Document = nil
		g.world.unchecked = append(g.world.unchecked, plan.Unchecked{
			Resource: string(l.holder.name), Reason: "has a policy that is not read, since it has " + policy.TooLarge,
		})
	}
	return held, true
}

// Resource implements access.Graph.
func (g graph) Resource(target fact.Resource) access.Resource {
	h := g.world.known(target)
	if h == nil {
		h = g.world.recallTarget(target)
	}
	g.world.noteIfUnknown(target, h)
	if h == nil {
		return access.Resource{}
	}
	return g.admitting(h, anyLink)
}

func anyLink(*link) bool { return true }

// admitting gives a role's trust policy, or those of a resource's policies that a test picks.
func (g graph) admitting(h *holder, picks func(*link) bool) access.Resource {
	resource := access.Resource{Account: h.accountInARNs(), Replaced: slices.Clip(h.replaced)}
	// That a role's policies are all known says nothing of its trust policy.
	resource.Policy.Complete = h.complete && !h.isIAM()
	for _, l := range h.links {
		p := l.parts[0]
		if l.grant.Type().Effect != fact.Admits || !picks(l) {
			continue
		}
		if held, isThere := g.policy(l); isThere {
			resource.Policy.Policies = append(resource.Policy.Policies, held)
		}
		isShown := p.exists || g.isAfter && len(p.calls) > 0
		resource.Policy.Complete = resource.Policy.Complete || l.grant.Type().Single && isShown
		if g.isAfter {
			resource.Replaced = append(resource.Replaced, g.world.staleNames(p)...)
		}
	}
	return resource
}

// Organization implements access.Graph. A plan's SCPs and RCPs are not read.
func (g graph) Organization(string) access.Organization { return access.Organization{} }

// edgesNamed finds the holder's edge behind one of a graph's policies. If that is a group's, the membership is first.
func (w *world) edgesNamed(h *holder, name string) []*link {
	for _, l := range h.links {
		if policyName(l, "") == name {
			return []*link{l}
		}
		if l.grant.Type() != fact.Membership {
			continue
		}
		for _, groups := range w.groupOf(l).links {
			if policyName(groups, l.grant) == name {
				return []*link{l, groups}
			}
		}
	}
	return nil
}

func (w *world) groupOf(membership *link) *holder {
	return w.holder(membership.holder.place, fact.Holder(membership.grant))
}
