package predict

import (
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
)

// call is one write or removal of a part.
type call struct {
	step
	// removal is the way in which the call removes the part. It is zero for a write.
	removal plan.Reason
	// edge is what a write writes, or what the remover's state has.
	edge plan.Edge
	// scope is the exclusive list behind an Unlisted removal.
	scope *plan.Scope
	// named is the principal behind a Stale removal.
	named string
}

func (c call) removes() bool { return c.removal != 0 }

// makeCalls gives each part the calls that the plans make on it.
func (w *world) makeCalls() {
	w.eachResource(func(r *resource) {
		switch {
		case r.action == plan.Update && r.Before != nil && r.after != nil:
			w.update(r)
		case r.action.Writes() && r.after != nil:
			w.create(r)
		}
		if r.action.Deletes() && r.Before != nil && !r.Before.LeftBehind {
			w.delete(r)
		}
	})
	for _, h := range w.holders {
		w.succeed(h)
		w.hasStale = w.hasStale || h.goesStale()
	}
	for _, l := range w.links {
		w.cascade(l)
	}
	for _, p := range w.policies {
		w.deletePolicy(p)
	}
}

func (w *world) create(r *resource) {
	for _, e := range r.after.Edges {
		p := w.partOf(r.place, e)
		p.calls = append(p.calls, call{step: step{r, false}, edge: e})
	}
	w.sweep(step{r, false}, r.after)
}

func (w *world) update(r *resource) {
	s := step{r, false}
	for _, e := range r.Before.Edges {
		p := w.partOf(r.place, e)
		if _, kept := claimOf(p.after, r); !kept {
			w.remove(p, s, e, r.after)
		}
	}
	for _, e := range r.after.Edges {
		p := w.partOf(r.place, e)
		old, had := claimOf(p.before, r)
		// A resource that works from the live list puts back whatever another step has removed before it.
		unchanged := had && sameContent(old.edge, e) && !isLive(r.after, e)
		if unchanged {
			continue
		}
		if had && e.DeletedToChange {
			p.calls = append(p.calls, call{step: s, removal: plan.Rewritten, edge: old.edge})
		}
		p.calls = append(p.calls, call{step: s, edge: e})
	}
	w.sweep(s, r.after)
}

func (w *world) delete(r *resource) {
	s := step{r, true}
	for _, e := range r.Before.Edges {
		p := w.partOf(r.place, e)
		// What a holder's own list has only found goes with the holder. It is not the stack that gives it up.
		onlyFound := e.Origin == plan.Adopted || slices.ContainsFunc(p.before, func(c claim) bool { return c.by != r })
		if e.Holder != r.Before.Holder || !onlyFound {
			w.remove(p, s, e, r.Before)
		}
	}
	w.sweep(s, r.Before)
}

// remove adds the removal of an edge that is in a resource's state.
func (w *world) remove(p *part, s step, e plan.Edge, state *plan.State) {
	c := call{step: s, removal: plan.Dropped, edge: e}
	i := slices.IndexFunc(state.Exclusive, func(scope plan.Scope) bool { return scope.Covers(e) })
	if i >= 0 {
		c.removal, c.scope = plan.Unlisted, &state.Exclusive[i]
	}
	p.calls = append(p.calls, c)
}

// sweep strips the scopes that a step lists in the account.
func (w *world) sweep(s step, state *plan.State) {
	for i := range state.Exclusive {
		scope := &state.Exclusive[i]
		if s.deleting && !scope.OnDelete || !s.deleting && !scope.Live {
			continue
		}
		w.checkKnown(s.resource, scope)
		for _, p := range w.within(s.place, scope) {
			called := slices.ContainsFunc(p.calls, func(c call) bool { return c.step == s })
			if !called && !allows(s.resource, scope, p) {
				p.calls = append(p.calls, call{step: s, removal: plan.Unlisted, scope: scope, edge: p.was})
			}
		}
	}
}

// checkKnown records a sweep of edges that no source shows.
func (w *world) checkKnown(r *resource, scope *plan.Scope) {
	switch {
	case scope.Grant.Type() == fact.ClusterAccess:
		c := w.cluster(keyOfGrant(r.place, scope.Grant))
		isNew := c.written != nil && c.written.creates()
		if !c.mapped && !isNew {
			w.uncheck(r, "replaces "+scope.Part+" in aws-auth, whose mappings the plan does not show: give the "+
				"cluster's audit log with --from")
		}
	case scope.Holder != "" && r.action == plan.Create:
		h := w.holder(r.place, scope.Holder)
		if h.isIAM() && !h.complete && h.created == nil && !plan.HasSymbol(string(h.name)) {
			w.uncheck(r, "strips every policy that it does not list from "+string(h.name)+
				", whose policies the plan does not show: give --snapshot or --iam")
		}
	}
}

// within lists the parts that are in a scope.
func (w *world) within(at place, scope *plan.Scope) []*part {
	links := w.byGrant[keyOfGrant(at, scope.Grant)]
	if scope.Holder != "" {
		links = w.holder(at, scope.Holder).links
	}
	var parts []*part
	for _, l := range links {
		for _, p := range l.parts {
			if scope.Covers(p.was) {
				parts = append(parts, p)
			}
		}
	}
	return parts
}

// allows reports whether an exclusive resource has a part on its list after the apply.
func allows(r *resource, scope *plan.Scope, p *part) bool {
	_, declared := claimOf(p.after, r)
	isThis := func(g fact.Grant) bool { return strings.EqualFold(string(g), string(p.link.grant)) }
	return declared || slices.ContainsFunc(scope.Spared, isThis)
}

func isLive(state *plan.State, e plan.Edge) bool {
	return slices.ContainsFunc(state.Exclusive, func(s plan.Scope) bool { return s.Live && s.Covers(e) })
}

func claimOf(claims []claim, r *resource) (claim, bool) {
	i := slices.IndexFunc(claims, func(c claim) bool { return c.by == r })
	if i < 0 {
		return claim{}, false
	}
	return claims[i], true
}

// sameContent reports whether two descriptions of an edge are known to hold the same.
func sameContent(a, b plan.Edge) bool {
	textUnknown := b.Grant.Type().Holds == fact.HoldsText && b.Text == ""
	return !textUnknown && a.Text == b.Text && a.Policy == b.Policy && slices.Equal(a.Rights, b.Rights)
}

// succeed handles a holder that one resource deletes and another creates. The effects are those of the order in which
// the apply succeeds, and it is said where the tool does not promise that order.
func (w *world) succeed(h *holder) {
	if h.deleted == nil || h.created == nil || h.deleted == h.created {
		return
	}
	h.created.follow(h.deleted)
	if !plan.HasSymbol(string(h.name)) && !h.changesAddress() { // that one is a finding
		w.uncheck(h.created, "creates "+string(h.name)+", which "+h.deleted.Address+" deletes, and the apply stops if "+
			"the create comes first: tell the tool that the resource has moved")
	}
}

// cascade adds the removals that come with deleting something larger: the holder, the cluster or an access entry.
func (w *world) cascade(l *link) {
	h := l.holder
	var clusterDeleted *resource
	if c := w.clusters[l.key]; c != nil {
		clusterDeleted = c.deleted
	}
	for _, p := range l.parts {
		// aws-auth names a role by its ARN alone. An access entry is bound to the id of the role that it was made for.
		if h.deleted != nil && !p.isMapping() {
			p.calls = append(p.calls, call{step: step{h.deleted, true}, removal: plan.Remade, edge: p.was})
		}
		if clusterDeleted != nil {
			p.calls = append(p.calls, call{step: step{clusterDeleted, true}, removal: plan.Remade, edge: p.was})
		}
		for _, whole := range l.parts {
			if strings.HasPrefix(p.name, whole.name+"/") {
				p.goWith(whole)
			}
		}
	}
}

func (p *part) goWith(whole *part) {
	for _, c := range whole.calls {
		if c.removes() && c.removal != plan.Remade {
			p.calls = append(p.calls, call{step: c.step, removal: plan.Remade, edge: p.was})
		}
	}
}

// deletePolicy finds out whether IAM will refuse to delete a managed policy, as it does while anything holds it. The
// plan's own attachments have gone by then, and those that wait for the new policy never come back.
func (w *world) deletePolicy(p *managedPolicy) {
	if p.deleted == nil {
		return
	}
	if p.written != nil && p.written.creates() {
		p.written.follow(p.deleted)
	}
	links := w.byGrant[keyOfGrant(p.deleted.place, p.arn)]
	var keepers []string
	detached := 0
	for _, l := range links {
		switch part := l.parts[0]; {
		case !part.exists:
		case slices.ContainsFunc(part.calls, call.removes):
			detached++
		default:
			keepers = append(keepers, string(l.holder.name))
		}
	}
	if unnamed := p.attachments - detached - len(keepers); unnamed > 0 {
		keepers = append(keepers, finding.Count(unnamed, "holder")+" that the plan does not show")
	}
	if len(keepers) == 0 {
		return
	}
	slices.Sort(keepers)
	held := "is deleted while it is attached to " + finding.List(keepers, 3)
	if p.deleted.stack.Tool == fact.CloudFormation {
		w.uncheck(p.deleted, held+", and CloudFormation may detach it there")
		return
	}
	w.uncheck(p.deleted, held+", so IAM will refuse and the apply will stop there")
	p.blocked = true
	if p.written == nil {
		return
	}
	for _, l := range links {
		l.parts[0].calls = slices.DeleteFunc(l.parts[0].calls, func(c call) bool { return !c.removes() })
	}
}
