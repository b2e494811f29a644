package access

import (
	"cmp"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
)

// This file has what a report of a Diff needs beyond Diff itself.

// MayLose lists the principals to ask about when a resource's policy changes: those that a statement no longer names,
// or all that it named if it has a new Deny, and then its own account too.
func MayLose(before, after Resource) []fact.Requester {
	had, has := namings(before.Policy), namings(after.Policy)
	var losers []fact.Requester
	isDenied := false
	for n := range has {
		isDenied = isDenied || n.isDeny && !had[n]
	}
	for n := range had {
		isReplaced := slices.ContainsFunc(after.Replaced, func(arn string) bool { return someoneOf(arn) == n.principal.ARN })
		if !n.isDeny && (isDenied || isReplaced || !has[n]) {
			losers = append(losers, n.principal)
		}
	}
	if isDenied {
		losers = append(losers, fact.Requester{ARN: someoneOf(before.Account)})
	}
	slices.SortFunc(losers, func(a, b fact.Requester) int { return cmp.Compare(a.Name(), b.Name()) })
	return slices.Compact(losers)
}

// named is one principal in one statement. A Deny is taken whole.
type named struct {
	statement string
	principal fact.Requester
	isDeny    bool
}

func namings(link Link) map[named]bool {
	all := map[named]bool{}
	for _, p := range link.Policies {
		for _, s := range statementsOf(p.Document) {
			principals := namedIn(s)
			s.Sid = ""
			if s.IsDeny() {
				all[named{statement: s.String(), isDeny: true}] = true
				continue
			}
			s.Principal = nil
			text := s.String()
			for _, principal := range principals {
				all[named{statement: text, principal: principal}] = true
			}
		}
	}
	return all
}

// LostOn is what one resource's policy took from a principal, whose own policies are taken as they are after.
func LostOn(target fact.Resource, before, after Graph, principal fact.Requester) []Permission {
	was, is := Links{Target: before.Resource(target)}, Links{Target: after.Resource(target)}
	is.Caller = standingIn(after, principal)
	was.Caller = is.Caller
	lost := Lost(oneTarget{was, target}, oneTarget{is, target}, principal, target)
	if len(lost) == 0 || was.Target.Policy.Complete && len(was.Target.Policy.Unread()) == 0 {
		return lost
	}
	// A text that is not known may never have let it in, so only a Deny is sure to take from one that no known text named.
	for n := range namings(was.Target.Policy) {
		if n.principal == principal {
			return lost
		}
	}
	return slices.DeleteFunc(lost, func(p Permission) bool { return p.Deny() == nil })
}

// standingIn gives a principal's identity. The role that stands for a whole account may do anything that it is let.
func standingIn(g Graph, principal fact.Requester) Identity {
	switch {
	case principal.ARN == "":
		return Identity{}
	case strings.HasSuffix(principal.ARN, ":role/*"):
		return Identity{Policies: Whole(Policy{Document: allowsEverything})}
	default:
		return g.Identity(principal.ARN)
	}
}

// oneTarget is a graph whose target is just one resource.
type oneTarget struct {
	Links
	target fact.Resource
}

// Resource implements Graph.
func (g oneTarget) Resource(target fact.Resource) Resource {
	if !strings.EqualFold(string(target.Holder), string(g.target.Holder)) {
		return Resource{}
	}
	return g.Target
}

// StillLost keeps those of a principal's lost permissions that a later graph does not allow again.
func StillLost(later Graph, principal fact.Requester, lost []Permission, targets ...fact.Resource) []Permission {
	return NewLater(later, principal, targets...).StillLost(lost)
}

// Later answers StillLost for many losses of one principal. It reads the graph once, and the losses of one Diff that it
// is given in a row then share the work of Grids.
type Later struct {
	now *side
	// since is the sides of the last Diff that it was asked about, with its own added.
	since *sides
}

// NewLater reads a graph as a principal sees it.
func NewLater(g Graph, principal fact.Requester, targets ...fact.Resource) *Later {
	now := newSide(g, principal, targets)
	now.isStranger = now.knowsNoPolicy()
	now.identity = standingIn(now, principal)
	return &Later{now: now}
}

// StillLost keeps those of one Diff's permissions that the graph does not allow again.
func (l *Later) StillLost(lost []Permission) []Permission {
	left := slices.DeleteFunc(slices.Clone(lost), l.now.allowsAgain)
	if len(left) == 0 || left[0].sides == nil {
		return left
	}
	if of := left[0].sides; l.since == nil || l.since.from != of.from {
		l.since = &sides{from: of.from, to: of.to, later: l.now}
	}
	for i := range left {
		left[i].sides = l.since
	}
	return left
}

// allowsAgain reports whether a permission is back, in the circumstances in which it was lost.
func (s *side) allowsAgain(p Permission) bool {
	assumed := p.assumed
	assumed.met = nil
	answer := s.decide(Request{Principal: s.principal, Action: p.Action, Resource: p.Resource}, &assumed)
	wasOpen := p.Has.Layer == fact.ResourceLayer && p.Has.Statement == nil
	isShutOut := wasOpen && answer.On(fact.ResourceLayer).allow.truth == no
	return answer.ByKnown.Decision == Allowed && !isShutOut
}

// Spelling is how a report names a principal.
func Spelling(principal fact.Requester) string {
	arn, _ := fact.ParseARN(principal.ARN)
	switch {
	case arn.Resource != "role/*":
		return principal.Name()
	case arn.Account == "*":
		return "anyone"
	default:
		return "account " + arn.Account
	}
}
