package access

import (
	"cmp"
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
	pattern := variable.ReplaceAllString(p.Resource, "*")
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
	old, current := newSide(before, principal, targets), newSide(after, principal, targets)
	added := onlyIn(current.identity.Policies.Unread(), old.identity.Policies.Unread())
	return Change{
		Lost:         lost(old, current),
		Gained:       lost(current, old),
		LostUnread:   slices.Concat(onlyIn(old.identity.Policies.Unread(), current.identity.Policies.Unread()), onlyIn(current.limits(), old.limits())),
		GainedUnread: added,
	}
}

// Lost is the part of Diff that the texts show to be lost, for half the work.
func Lost(before, after Graph, principal fact.Visitor, targets ...fact.Resource) []Permission {
	return lost(newSide(before, principal, targets), newSide(after, principal, targets))
}

func onlyIn(names, others []string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(others, name) })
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
		return fact.ARN{Partition: cmp.Or(fact.PartitionOfARNs(principal), "aws"), Service: "iam", Account: account, Resource: "role/*"}.String()
	}
	return fact.PlainARN(principal)
}

// lost lists what one side allows and the other does not.
func lost(from, to *side) []Permission {
	var all []Permission
	tried := map[[2]string]bool{}
	for _, s := range differences(from, to) {
		actions, resources, isSplit := s.parts(from, to)
		for _, resource := range resources {
			for _, action := range actions {
				key := [2]string{strings.ToLower(action), resource}
				if tried[key] || !mayApply(action, resource) {
					continue
				}
				tried[key] = true
				r := Request{Principal: from.principal, Action: action, Resource: resource}
				if !isSplit { // so it is said that any of it may be lost
					all = append(all, Permission{Action: action, Resource: resource, Has: Outcome{Decision: Unknown}})
					continue
				}
				all = append(all, lostUnder(&assumptions{}, r, from, to)...)
			}
		}
	}
	return withoutNarrower(all)
}

// maxAssumptions bounds how many conditions are assumed for one request. Past it, the request counts as allowed.
const maxAssumptions = 12

// lostUnder tries one request on both sides. Where a condition decides whether it was allowed, it tries each case.
func lostUnder(assumed *assumptions, r Request, from, to *side) []Permission {
	had := from.decide(r, assumed)
	if had.Decision.Refuses() {
		return nil
	}
	canDivide := len(assumed.met) > 0 && len(assumed.given)+len(assumed.refuted) < maxAssumptions
	if had.Decision == Unknown && canDivide {
		var all []Permission
		for _, narrower := range assumed.cases(assumed.met[0]) {
			all = append(all, lostUnder(narrower, r, from, to)...)
		}
		return all
	}
	has := to.decide(r, assumed)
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
	wild := slices.DeleteFunc(slices.Clone(all), func(p Permission) bool { return !strings.ContainsAny(p.Action+p.Resource, "*?") })
	byService := map[string][]Permission{}
	for _, p := range wild {
		service := literal(Request{Action: p.Action}.service())
		byService[service] = append(byService[service], p)
	}
	all = slices.DeleteFunc(all, func(p Permission) bool {
		standsFor := func(wider Permission) bool {
			isOther := !strings.EqualFold(wider.Action, p.Action) || wider.Resource != p.Resource || wider.Given != p.Given
			isAsLost := (wider.Given == "" || wider.Given == p.Given) && (wider.Has.Decision != Unknown || p.Has.Decision == Unknown)
			return isOther && isAsLost && wider.includes(p)
		}
		return slices.ContainsFunc(byService[Request{Action: p.Action}.service()], standsFor) || slices.ContainsFunc(byService[""], standsFor)
	})
	order := func(a, b Permission) int {
		return cmp.Or(cmp.Compare(a.Action, b.Action), cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Given, b.Given))
	}
	slices.SortStableFunc(all, order)
	return slices.CompactFunc(all, func(a, b Permission) bool { return order(a, b) == 0 })
}

func (p Permission) includes(other Permission) bool {
	isWiderAction := policy.Includes(strings.ToLower(p.Action), strings.ToLower(other.Action))
	return isWiderAction && (p.Resource == "*" || matchARN(p.Resource, other.Resource))
}
