package access

import (
	"cmp"
	"slices"

	"holdfast/internal/core/fact"
)

// Revocation is how a later graph treats a request that an earlier one allowed, or may have. The zero value is a
// request that loses nothing.
type Revocation struct {
	// Causes is empty unless the request is refused. The likeliest cause is first.
	Causes []Cause
	// Unread names the policies whose text is not known, and which may still allow it.
	Unread []string
	// IsDenied means that a Deny refuses it, so that no Allow would help.
	IsDenied bool
	// IsUndecided means that it was allowed outright, and now depends on something that the request does not give.
	IsUndecided bool
}

// Cause is a policy whose coming, going or new text has a request refused.
type Cause struct {
	Layer  fact.Layer
	Policy string
	// IsSure means that the policy is known to have decided, and that nothing unread may still allow the request.
	// WasUnread means that its earlier text is not known, so that it is a cause only for want of another.
	IsSure, WasUnread bool
}

// Revoked is Diff for one request that is known to have been made. It counts as refused if the later graph is sure to
// refuse it and the earlier was not, or if the known texts allowed it and no longer do.
func Revoked(before, after Graph, r Request) Revocation {
	from, to := newSides(before, after, r.Principal, nil)
	had, has := from.decide(r, nil), to.decide(r, nil)
	was, is := had.ByKnown.Decision, has.since(had).Decision
	switch {
	case had.Decision.Refuses():
		return Revocation{}
	case has.Decision.Refuses():
		return Revocation{Causes: causes(had, has), IsDenied: has.Decision == Denied}
	case is.Refuses() && !was.Refuses():
		unread := slices.Concat(has.On(fact.IdentityLayer).Unread, has.On(fact.ResourceLayer).Unread)
		return Revocation{Causes: causes(had, has), Unread: unread}
	default:
		return Revocation{IsUndecided: was == Allowed && is == Unknown}
	}
}

// causes compares two answers link by link, starting with the link that had allowed the request.
func causes(had, has Answer) []Cause {
	if has.Decision == Denied {
		all := []Cause{{Layer: has.Layer, Policy: has.Policy, IsSure: true}}
		if len(has.Statement.NotPrincipal) > 0 { // such a Deny starts to apply when the caller gets a boundary
			all = append(all, Cause{Layer: fact.BoundaryLayer, Policy: has.On(fact.BoundaryLayer).allow.policy, IsSure: true})
		}
		return all
	}
	isRefused := has.Decision.Refuses()
	layers := []fact.Layer{had.ByKnown.Layer, fact.SCPLayer, fact.BoundaryLayer, fact.IdentityLayer, fact.ResourceLayer}
	var known, unread []Cause
	for i, layer := range layers {
		if slices.Contains(layers[:i], layer) {
			continue
		}
		was, is := had.On(layer), has.On(layer)
		if gone := was.allowGoneFrom(is); gone.truth != no && !slices.Contains(is.Unread, gone.policy) {
			known = append(known, Cause{Layer: layer, Policy: gone.policy, IsSure: isRefused && gone.truth == yes})
		}
		for _, name := range was.unreadIn(is) {
			unread = append(unread, Cause{Layer: layer, Policy: name, WasUnread: true})
		}
	}
	if !isRefused {
		return known
	}
	return append(known, unread...)
}

// allowGoneFrom finds the Allow that a link had for a request, if it has none later that gives as much. A boundary that
// is new has taken away the freedom of having none, and is named for that.
func (s Say) allowGoneFrom(later Say) hit {
	for _, pair := range [][2]hit{{s.allow, later.allow}, {s.named, later.named}, {s.unbounded, later.unbounded}} {
		was, is := pair[0], pair[1]
		if was.truth != no && is.truth == no {
			was.policy = cmp.Or(is.policy, was.policy)
			return was
		}
	}
	return hit{}
}

// unreadIn names the link's policies that were unread and no longer are. Where it was not even known which policies it
// had, and later it is, those that it has then were written over whatever was there.
func (s Say) unreadIn(later Say) []string {
	names := onlyIn(s.Unread, later.Unread)
	if !s.Complete && later.IsRead() {
		for _, p := range later.policies {
			names = append(names, p.Name)
		}
	}
	return names
}
