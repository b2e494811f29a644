package predict

import (
	"cmp"
	"slices"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
)

// breakage is the calls that one change takes from one holder.
type breakage struct {
	change *change
	// own is the holder's edge that loses. It is a membership where the change is to a group.
	own        *link
	uses       []plan.Use
	needs      []plan.Unmet
	confidence finding.Confidence
	unread     []string
	// isDenied means that a Deny refuses some of the calls.
	isDenied bool
}

// refusal finds the change that has a request refused, or gives nil. The result has no calls yet.
func (r *review) refusal(request access.Request) *breakage {
	before, after := r.graphs()
	revoked := access.Revoked(before, after, request)
	if revoked.IsUndecided {
		caller, _ := fact.HolderOfARN(request.Principal.ARN)
		r.notes = append(r.notes, cmp.Or(string(caller), request.Principal.Name())+" calls "+request.Action+
			". Whether it still may depends on a condition or a resource that is not known.")
	}
	for _, cause := range revoked.Causes {
		h := r.holderOfARN(request.Principal.ARN)
		if cause.Layer == fact.ResourceLayer {
			target, _ := request.Target()
			h = r.target(target)
		}
		if h == nil || h.isGone() {
			continue
		}
		edges := r.edgesNamed(h, cause.Policy)
		if c := r.changeOf(edges, request.Action); c != nil {
			return &breakage{
				change: c, own: edges[0], confidence: confidenceOf(cause), unread: revoked.Unread, isDenied: revoked.IsDenied,
			}
		}
	}
	return nil
}

func confidenceOf(cause access.Cause) finding.Confidence {
	switch {
	case cause.IsSure:
		return finding.Confirmed
	case cause.WasUnread:
		return finding.Possible
	default:
		return finding.Likely
	}
}

// changeOf finds which of the edges behind a refused action loses something, or gives nil.
//
// An edge's effect is worked out from its own holder's texts, and a refusal can show more: a group's new Deny hits a
// member's own policy, or a new boundary cuts what only a bucket's policy gave. The edge that is written is then
// narrowed.
func (w *world) changeOf(edges []*link, action string) *change {
	for _, l := range edges {
		if c := l.change; c != nil && c.fate.Loses() && !c.isFromUse {
			return c
		}
	}
	for _, l := range slices.Backward(edges) {
		p := l.parts[0]
		isWritten := !p.outcome.mayGo && len(p.outcome.writes) > 0
		c := cmp.Or(l.change, w.staleName(p))
		switch {
		case c == nil && isWritten:
			c = &change{link: l, part: p, call: p.outcome.writes[0]}
		case c == nil, p.outcome.mayGo, c.fate == plan.Interrupted:
			continue
		}
		if l.change == nil {
			l.change, w.changes = c, append(w.changes, c)
		}
		c.fate, c.isFromUse = plan.Narrowed, true
		c.lost.Actions = distinct(append(c.lost.Actions, action))
		return c
	}
	return nil
}

// record adds a refusal's calls and evidence to what its change is known to take from that holder.
func (r *review) record(found *breakage) {
	all := r.breakages[found.change]
	i := slices.IndexFunc(all, func(b *breakage) bool { return b.own == found.own })
	if i < 0 {
		r.breakages[found.change] = append(all, found)
		return
	}
	b := all[i]
	b.uses, b.needs = append(b.uses, found.uses...), append(b.needs, found.needs...)
	b.isDenied = b.isDenied || found.isDenied
	if found.confidence.Rank() > b.confidence.Rank() {
		b.confidence, b.unread = found.confidence, found.unread
	}
}

// touched has the holders whose calls, or whose callers' calls, may get another answer after the apply.
func (w *world) touched() map[*holder]bool {
	all := map[*holder]bool{}
	for _, l := range w.links {
		if l.change != nil || len(l.parts[0].calls) > 0 {
			all[l.holder] = !l.holder.isNew()
		}
	}
	for _, l := range w.links {
		if l.grant.Type() == fact.Membership && all[w.groupOf(l)] {
			all[l.holder] = !l.holder.isNew()
		}
	}
	return all
}
