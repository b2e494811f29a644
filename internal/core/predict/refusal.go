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
func (w *world) refusal(request access.Request) *breakage {
	before, after := w.graphs()
	revoked := access.Revoked(before, after, request)
	if revoked.IsUndecided {
		caller, _ := fact.HolderOfARN(request.Principal.ARN)
		w.notes = append(w.notes, cmp.Or(string(caller), request.Principal.Name())+" calls "+request.Action+
			". Whether it still may depends on a condition or a resource that is not known.")
	}
	for _, cause := range revoked.Causes {
		h := w.holderOfARN(request.Principal.ARN)
		if cause.Layer == fact.ResourceLayer {
			h = w.targetOf(request)
		}
		if h == nil || h.isGone() {
			continue
		}
		edges := w.edgesNamed(h, cause.Policy)
		if c := w.changeOf(edges); c != nil {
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

// changeOn finds which of the edges behind a loss has an effect, or gives nil.
//
// An edge's effect is worked out from its own text, and a loss can show more: a new policy's Deny hits the holder's
// others, or a new boundary cuts what only a bucket's policy gave. The edge that is new is then narrowed.
func (w *world) changeOn(edges []*link) *change {
	for _, l := range edges {
		p := l.parts[0]
		if l.change == nil {
			l.change = w.staleName(p) // its holder may have been read from the history only now
		}
		if l.change == nil && !p.exists && !p.outcome.mayGo {
			l.change = &change{link: l, part: p, fate: plan.Narrowed, call: p.outcome.writes[0]}
		}
		if l.change != nil && l.change.fate != plan.Interrupted {
			return l.change
		}
	}
	return nil
}

// changeOf is changeOn for a call that is known to be refused, which settles an effect that was unknown. It is nil if
// the edges lose nothing.
func (w *world) changeOf(edges []*link) *change {
	c := w.changeOn(edges)
	if c != nil && c.fate == plan.Unknown && !c.part.outcome.mayGo {
		c.fate = plan.Narrowed
	}
	if c == nil || !c.fate.Loses() {
		return nil
	}
	return c
}

// record adds a refusal's calls and evidence to what its change is known to take from that holder.
func (found *breakage) record() {
	c := found.change
	i := slices.IndexFunc(c.breakages, func(b *breakage) bool { return b.own == found.own })
	if i < 0 {
		c.breakages = append(c.breakages, found)
		return
	}
	b := c.breakages[i]
	b.uses, b.needs = append(b.uses, found.uses...), append(b.needs, found.needs...)
	b.isDenied = b.isDenied || found.isDenied
	if found.confidence.Rank() > b.confidence.Rank() {
		b.confidence, b.unread = found.confidence, found.unread
	}
}

// isTouched reports whether the plans alter any edge of a holder's, or of its groups'. The holder may be nil.
func (w *world) isTouched(h *holder) bool {
	return h != nil && !h.isNew() && slices.ContainsFunc(h.links, func(l *link) bool {
		isOfGroup := l.grant.IsGroup() && w.isTouched(w.groupOf(l))
		managed := w.policies[l.grant.Key()]
		isRewritten := managed != nil && managed.written != nil
		return isOfGroup || isRewritten || l.change != nil || len(l.parts[0].calls) > 0
	})
}
