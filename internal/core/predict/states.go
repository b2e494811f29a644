package predict

import (
	"cmp"
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
)

// readStates adds what one resource manages to the world.
func (w *world) readStates(r *resource) {
	if r.action == plan.CreateThenDelete && collides(r.Before, r.After) {
		w.uncheck(r, "is replaced create-first under the name that it has, so the apply will stop there")
		r.action, r.after = plan.Keep, r.Before
	}
	if r.Before != nil {
		w.readBefore(r, r.Before)
	}
	if r.after != nil {
		w.readAfter(r, r.after)
	}
}

// collides reports whether a new object cannot be created while the old one is there.
func collides(before, after *plan.State) bool {
	switch {
	case before == nil || after == nil:
		return false
	case after.Holder != "":
		return after.Holder.Key() == before.Holder.Key() && !plan.HasSymbol(string(after.Holder))
	case after.Policy != nil && before.Policy != nil:
		return after.Policy.ARN.Key() == before.Policy.ARN.Key() && !plan.HasSymbol(string(after.Policy.ARN))
	case after.Unique && len(before.Edges) > 0:
		return slices.ContainsFunc(after.Edges, func(e plan.Edge) bool { return !e.Assumed && sameEdge(e, before.Edges[0]) })
	default:
		return false
	}
}

func sameEdge(a, b plan.Edge) bool {
	sameEnds := fact.EdgeKey(a.Holder, a.Grant) == fact.EdgeKey(b.Holder, b.Grant)
	return sameEnds && a.Part == b.Part && a.Account == b.Account
}

func (w *world) readBefore(r *resource, s *plan.State) {
	var deleter *resource
	if r.action.Deletes() && !s.LeftBehind || r.renames() {
		deleter = r
	}
	if s.Holder != "" {
		h := w.holder(r.place, s.Holder)
		h.arn, h.tags = cmp.Or(h.arn, s.ARN), s.Tags
		h.complete = h.complete || s.SeenAll
		h.managers = append(h.managers, r.stack)
		h.deleted = cmp.Or(h.deleted, deleter)
	}
	if s.Policy != nil {
		p := w.policy(s.Policy.ARN)
		p.see(s.Policy.Text, s.Policy.Secret)
		p.attachments, p.adopted = s.Policy.Attachments, s.Policy.Adopted
		p.managers = append(p.managers, r.stack)
		p.deleted = cmp.Or(p.deleted, deleter)
	}
	if s.Cluster != nil {
		c := w.cluster(keyOfGrant(r.place, fact.ClusterAccess.Grant(s.Cluster.Name)))
		c.modeBefore, c.deleted = s.Cluster.Mode, cmp.Or(c.deleted, deleter)
	}
	for _, scope := range s.Exclusive {
		if scope.Part == plan.ByMapRoles {
			w.cluster(keyOfGrant(r.place, scope.Grant)).mapped = true
		}
	}
	for _, e := range s.Edges {
		p := w.partOf(r.place, e)
		p.see(e)
		p.before = append(p.before, claim{r, e})
	}
}

func (w *world) readAfter(r *resource, s *plan.State) {
	if s.Holder != "" {
		h := w.holder(r.place, s.Holder)
		h.managers = append(h.managers, r.stack)
		if r.creates() || r.renames() {
			h.created, h.arn = r, cmp.Or(h.arn, s.ARN)
		}
	}
	if s.Policy != nil && r.rewritesPolicy() {
		p := w.policy(s.Policy.ARN)
		p.written, p.after = r, s.Policy.Text
		p.secret = p.secret || s.Policy.Secret
	}
	if s.Cluster != nil && r.action.Writes() {
		c := w.cluster(keyOfGrant(r.place, fact.ClusterAccess.Grant(s.Cluster.Name)))
		c.modeAfter, c.written = s.Cluster.Mode, r
	}
	for _, e := range s.Edges {
		p := w.partOf(r.place, e)
		p.after = append(p.after, claim{r, e})
	}
}

func (r *resource) creates() bool { return r.action.Writes() && r.action != plan.Update }

// renames reports whether an update gives a user or a group a new name. The holder of the old name is then gone.
func (r *resource) renames() bool {
	return r.action == plan.Update && r.Before != nil && r.after != nil && r.Before.Holder.Key() != r.after.Holder.Key()
}

// rewritesPolicy reports whether a managed policy's resource writes a text that may be new.
func (r *resource) rewritesPolicy() bool {
	if r.action != plan.Update || r.Before == nil || r.Before.Policy == nil {
		return r.action.Writes()
	}
	return r.after.Policy.Text == "" || r.after.Policy.Text != r.Before.Policy.Text
}

// readSeen adds the edges that a resource shows and does not manage.
func (w *world) readSeen(r *resource) {
	if r.Before == nil {
		return
	}
	for _, e := range r.Before.Seen {
		w.partOf(r.place, e).see(e)
	}
}

// uncheck records that a resource could not be judged. With several plans, the address has the plan's name first.
func (w *world) uncheck(r *resource, reason string) {
	w.unchecked = append(w.unchecked, plan.Unchecked{Resource: w.addressIn(r.stack, r.Address), Reason: reason})
}

func (w *world) addressIn(s *stack, address string) string {
	if len(w.stacks) > 1 {
		return s.Name + ": " + address
	}
	return address
}
