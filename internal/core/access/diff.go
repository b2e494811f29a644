package access

import (
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

// Permission is an action on a resource that a principal has in one graph and not in another. Each is a pattern, and
// stands for the requests that it matches, some or all of which are affected.
type Permission struct {
	Action, Resource string
	// Given is the condition under which it was allowed, and is empty if there was none.
	Given string
	// Had is what allowed it. Has is what the other graph says: a refusal, or Unknown by a statement whose condition now
	// stands in the way.
	Had, Has Outcome
	// Untried means that the policies were past a limit, so that any of the action may be lost, or none.
	Untried bool

	assumed assumptions // under which it was lost
	onlyIf  string      // the conditions under which it is still allowed
	sides   *sides      // between which; nil if it is Untried
}

// Deny returns the Deny that takes the permission away, or may. It is nil if an Allow is what is missing.
func (p Permission) Deny() *policy.Statement {
	if s := p.Has.Statement; s != nil && s.IsDeny() {
		return s
	}
	return nil
}

// Covers reports whether a request is among those that the permission stands for.
func (p Permission) Covers(r Request) bool {
	pattern := withWildcards(p.Resource)
	return policy.MatchFold(p.Action, r.Action) && (pattern == "*" || matchARN(pattern, r.Resource))
}

// Change is one principal's net change between two graphs.
type Change struct {
	Lost, Gained []Permission
	// LostUnread names the policies of unknown text that it no longer has, or that are new and may deny or cap anything.
	// GainedUnread names the new ones that may allow anything.
	LostUnread, GainedUnread []string
}

// Diff gives what a principal may do in one graph and not in the next, and the reverse. A graph is read lazily, so the
// caller names the resources whose policies may differ.
//
// It asks Decide about the patterns themselves. Each statement that differs gives some actions and resources, which are
// split wherever another statement's patterns cut across them. All the requests in one such part get the same answers,
// so the part's own pattern can be asked in their place. A statement that moves, or that a wildcard covers, is then
// allowed on both sides, and is no change.
func Diff(before, after Graph, principal fact.Requester, targets ...fact.Resource) Change {
	old, current := newSides(before, after, principal, targets)
	unreadBefore, unreadAfter := old.identity.Policies.Unread(), current.identity.Policies.Unread()
	return Change{
		Lost:         lost(old, current),
		Gained:       lost(current, old),
		LostUnread:   slices.Concat(onlyIn(unreadBefore, unreadAfter), onlyIn(current.limits(), old.limits())),
		GainedUnread: onlyIn(unreadAfter, unreadBefore),
	}
}

// Lost is the part of Diff that the texts show to be lost, for half the work.
func Lost(before, after Graph, principal fact.Requester, targets ...fact.Resource) []Permission {
	return lost(newSides(before, after, principal, targets))
}

// LostWithin is Lost for a caller that wants only what lies within a reach, which may be nil. It may give more.
func LostWithin(reach *Reach, before, after Graph, principal fact.Requester) []Permission {
	from, to := newSides(before, after, principal, nil)
	from.within = reach
	return lost(from, to)
}

// AnyCall finds a request to a service that a principal's known texts allow, if only under some condition. Its action
// and its resource may be patterns. It is the first thing that a Deny of the whole service would take.
func AnyCall(g Graph, principal fact.Requester, service string) (Request, bool) {
	from, to := newSides(g, g, principal, nil)
	deny := policy.Statement{Effect: "Deny", Action: []string{service + ":*"}, Resource: everything.Resource}
	held := &to.identity.Policies.Policies
	*held = append(slices.Clip(*held), Policy{Document: policy.Read(deny.Text())})
	for p := range losses(from, to) {
		return Request{Principal: principal, Action: p.Action, Resource: p.Resource}, true
	}
	return Request{Principal: principal, Action: deny.Action[0]}, false
}

func onlyIn(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}

// namedIn lists the principals that a statement names, as Diff takes them. An account, and everyone, are each stood for
// by a role of theirs that no policy names.
func namedIn(s policy.Statement) []fact.Requester {
	var all []fact.Requester
	for _, name := range s.Principal["Service"] {
		all = append(all, fact.Requester{Service: name})
	}
	for _, name := range s.Principal["Federated"] {
		all = append(all, fact.Requester{Provider: name})
	}
	for _, name := range s.Principal["AWS"] {
		all = append(all, fact.Requester{ARN: someoneOf(name)})
	}
	if len(s.NotPrincipal) > 0 {
		all = append(all, fact.Requester{ARN: someoneOf("*")})
	}
	return all
}

func someoneOf(principal string) string {
	account := policy.AccountOf(principal)
	if account == "*" || fact.IsAccount(account) {
		return PrincipalIn(fact.PartitionOfARNs(principal), account, "role/*").ARN
	}
	return fact.PlainARN(principal)
}
