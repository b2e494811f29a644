package access

import (
	"cmp"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"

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
func Diff(before, after Graph, principal fact.Visitor, targets ...fact.Resource) Change {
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
func Lost(before, after Graph, principal fact.Visitor, targets ...fact.Resource) []Permission {
	return lost(newSides(before, after, principal, targets))
}

// AnyCall finds a request to a service that a principal's known texts allow, if only under some condition. Its action and
// its resource may be patterns. It is the first thing that a Deny of the whole service would take.
func AnyCall(g Graph, principal fact.Visitor, service string) (Request, bool) {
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

// Named lists the principals that a resource's policy allows anything, as Diff takes them. An account, and everyone,
// are each stood for by a role of theirs that no policy names.
func Named(resource Link) []fact.Visitor {
	var all []fact.Visitor
	for _, p := range resource.Policies {
		for _, s := range statementsOf(p.Document) {
			if s.IsDeny() {
				continue
			}
			for _, name := range s.Principal["Service"] {
				all = append(all, fact.Visitor{Service: name})
			}
			for _, name := range s.Principal["Federated"] {
				all = append(all, fact.Visitor{Provider: name})
			}
			for _, name := range s.Principal["AWS"] {
				all = append(all, fact.Visitor{ARN: someoneOf(name)})
			}
			if len(s.NotPrincipal) > 0 {
				all = append(all, fact.Visitor{ARN: someoneOf("*")})
			}
		}
	}
	slices.SortFunc(all, func(a, b fact.Visitor) int { return cmp.Compare(a.Name(), b.Name()) })
	return slices.Compact(all)
}

func someoneOf(principal string) string {
	account := policy.AccountOf(principal)
	if account == "*" || fact.IsAccount(account) {
		return PrincipalIn(fact.PartitionOfARNs(principal), account, "role/*").ARN
	}
	return fact.PlainARN(principal)
}

// lost lists what one side allows and the other does not.
func lost(from, to *side) []Permission { return withoutNarrower(slices.Collect(losses(from, to))) }

// losses yields what one side allows and the other does not. Some of it may come more than once.
func losses(from, to *side) iter.Seq[Permission] {
	return func(yield func(Permission) bool) {
		all := differences(from, to)
		targets := from.withTargetsOf(all)
		cutsFor := map[bool]*cuts{}
		tried := map[string]bool{} // many statements differ only in their conditions or principals
		for _, d := range all {
			isOwn := d.isOwnAllow()
			key := fmt.Sprintf("%t %q %q", isOwn, d.actions(), d.resources())
			if tried[key] {
				continue
			}
			tried[key] = true
			if cutsFor[isOwn] == nil {
				cutsFor[isOwn] = newCuts(from, to, targets, isOwn)
			}
			for _, p := range d.losses(cutsFor[isOwn], from, to) {
				if !yield(p) {
					return
				}
			}
		}
	}
}

// Limits on one statement's parts: its resources for one action, and its actions times those.
const maxResources, maxParts = 2_000, 100_000

// losses tries each part of a difference. Past a limit, it says of each action that any of it may be lost.
func (d difference) losses(c *cuts, from, to *side) []Permission {
	actions, isSplit := c.actions.split(d.actions(), intersectActions)
	if !isSplit {
		return inDoubt(d.actions())
	}
	var all []Permission
	whole := d.resources()
	for _, group := range c.alike(actions) {
		first := group[0]
		resources, isSplit := c.resources(first).split(whole, intersectARNs)
		resources = slices.DeleteFunc(resources, func(resource string) bool { return !mayApply(first, resource) })
		if !isSplit || len(resources) > maxResources || len(group)*len(resources) > maxParts {
			all = append(all, inDoubt(group)...)
			continue
		}
		for _, resource := range resources {
			r := Request{Principal: from.principal, Action: first, Resource: resource}
			for _, p := range lostUnder(&assumptions{}, r, from, to) {
				for _, action := range group {
					p.Action = action
					all = append(all, p)
				}
			}
		}
	}
	return all
}

func inDoubt(actions []string) []Permission {
	var all []Permission
	for _, action := range actions {
		doubt := Outcome{Decision: Unknown}
		all = append(all, Permission{Action: action, Resource: "*", Had: doubt, Has: doubt})
	}
	return all
}

// maxAssumptions bounds how many conditions are assumed for one request. Past it, the request counts as allowed.
const maxAssumptions = 12

// lostUnder tries one request on both sides. Where a condition decides whether it was allowed, it tries each case.
func lostUnder(assumed *assumptions, r Request, from, to *side) []Permission {
	earlier := from.decide(r, assumed)
	had := earlier.ByKnown
	if had.Decision.Refuses() {
		return nil
	}
	canDivide := len(assumed.met) > 0 && assumed.depth < maxAssumptions
	if had.Decision == Unknown && canDivide {
		var all []Permission
		for _, narrower := range assumed.cases(assumed.met[0]) {
			all = append(all, lostUnder(narrower, r, from, to)...)
		}
		return all
	}
	has := to.decide(r, assumed).since(earlier)
	isSameDoubt := had.Decision == Unknown && has.Decision == Unknown && reflect.DeepEqual(had.Statement, has.Statement)
	if has.Decision == Allowed || isSameDoubt {
		return nil
	}
	given := ""
	if had.Statement != nil && len(had.Statement.Condition) > 0 {
		given = policy.Wording(assumed.given)
	}
	return []Permission{{Action: r.Action, Resource: r.Resource, Given: given, Had: had, Has: has}}
}

// ownResourcesOnly are services whose actions never take another service's resources. One statement often lists the
// actions and the resources of several, and to split it by service loses nothing.
var ownResourcesOnly = []string{
	"dynamodb", "ecr", "iam", "kinesis", "kms", "lambda", "logs", "s3", "secretsmanager", "sns", "sqs",
}

func mayApply(action, resource string) bool {
	service := Request{Action: action}.service()
	arn, isARN := fact.ParseARN(resource)
	return !isARN || !slices.Contains(ownResourcesOnly, service) || policy.Match(arn.Service, service)
}

// withoutNarrower drops each permission that a wider one stands for, and puts the rest in order.
func withoutNarrower(all []Permission) []Permission {
	order := func(a, b Permission) int {
		return cmp.Or(cmp.Compare(a.Action, b.Action), cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Given, b.Given))
	}
	slices.SortStableFunc(all, order)
	all = slices.CompactFunc(all, func(a, b Permission) bool { return order(a, b) == 0 })

	var actions, resources []string
	filed := map[[2]string][]Permission{}
	for _, p := range all {
		actions, resources = append(actions, p.Action), append(resources, p.Resource)
		filed[[2]string{p.Action, p.Resource}] = append(filed[[2]string{p.Action, p.Resource}], p)
	}
	widerActions := including(actions, func(wide, narrow string) bool {
		return policy.Includes(strings.ToLower(wide), strings.ToLower(narrow))
	})
	widerResources := including(resources, matchARN)
	return slices.DeleteFunc(all, func(p Permission) bool {
		for _, action := range widerActions[p.Action] {
			for _, resource := range widerResources[p.Resource] {
				if slices.ContainsFunc(filed[[2]string{action, resource}], p.goesWith) {
					return true
				}
			}
		}
		return false
	})
}

// including gives, for each of some patterns, those among them that include it. Of two that include each other, as two
// spellings of an action do, only the first in order counts as the wider.
func including(patterns []string, includes func(wide, narrow string) bool) map[string][]string {
	set, wider := newPatternSet(patterns), map[string][]string{}
	for _, p := range patterns {
		if wider[p] == nil {
			wider[p] = slices.DeleteFunc(set.around(p), func(other string) bool {
				return !includes(other, p) || other > p && includes(p, other)
			})
		}
	}
	return wider
}

// goesWith reports whether another permission, whose action and resource include this one's, is lost at least as surely.
func (p Permission) goesWith(wider Permission) bool {
	isOther := wider.Action != p.Action || wider.Resource != p.Resource || wider.Given != p.Given
	isLostAsOften := wider.Given == "" || wider.Given == p.Given
	isLostAsSurely := wider.Has.Decision != Unknown || p.Has.Decision == Unknown
	return isOther && isLostAsOften && isLostAsSurely
}
