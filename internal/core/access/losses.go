package access

import (
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

// sides are the two graphs of a Diff. Later is a third, or nil, in which a loss must still be missing.
type sides struct {
	from, to, later *side
	// cuts holds what everyCut has worked out.
	cuts *cuts
}

// lostOf lists the ways in which one request is lost.
func (s *sides) lostOf(action, resource string) []Permission {
	request := Request{Principal: s.from.principal, Action: action, Resource: resource}
	ways := lostUnder(&assumptions{}, request, s.from, s.to)
	for i := range ways {
		ways[i].sides = s
	}
	if s.later == nil {
		return ways
	}
	return slices.DeleteFunc(ways, s.later.allowsAgain)
}

// forEach gives each of some like actions what was found for one of them.
func forEach(actions []string, found []Permission) []Permission {
	var all []Permission
	for _, p := range found {
		for _, action := range actions {
			p.Action = action
			all = append(all, p)
		}
	}
	return all
}

// lost lists what one side allows and the other does not.
func lost(from, to *side) []Permission { return withoutNarrower(slices.Collect(losses(from, to))) }

// losses yields what one side allows and the other does not. Some of it may come more than once.
func losses(from, to *side) iter.Seq[Permission] {
	return func(yield func(Permission) bool) {
		all, between := differences(from, to), &sides{from: from, to: to}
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
			for _, p := range d.losses(cutsFor[isOwn], between) {
				if !yield(p) {
					return
				}
			}
		}
	}
}

// The limits of a Diff, which keep its cost in step with its input. IAM's quotas keep real policies well within them.
const (
	// maxResources bounds one statement's parts for one action, and maxParts those for a group of like actions.
	maxResources, maxParts = 2_000, 100_000
	// maxLookups bounds the actions that are tried, times the statements in which each is looked up.
	maxLookups = 10_000_000
)

// losses tries each part of a difference. Past a limit, it says of each action that any of it may be lost.
func (d difference) losses(c *cuts, between *sides) []Permission {
	var all []Permission
	pastLimit := c.eachPart(d.actions(), d.resources(), func(actions []string, resource string) {
		all = append(all, forEach(actions, between.lostOf(actions[0], resource))...)
	})
	return append(all, untried(pastLimit)...)
}

// eachPart splits some actions on some resources, and visits each group of like actions on each resource. It returns
// the actions that were past a limit.
func (c *cuts) eachPart(whole, on []string, visit func(actions []string, resource string)) (pastLimit []string) {
	actions, isSplit := c.actions.split(whole, intersectActions)
	c.lookups += len(actions) * c.statements
	if !isSplit || c.lookups > maxLookups {
		return whole
	}
	for _, group := range c.alike(actions) {
		first := group[0]
		resources, isSplit := c.resources(first).split(on, intersectARNs)
		resources = slices.DeleteFunc(resources, func(resource string) bool { return !mayApply(first, resource) })
		if !isSplit || len(resources) > maxResources || len(group)*len(resources) > maxParts {
			pastLimit = append(pastLimit, group...)
			continue
		}
		for _, resource := range resources {
			visit(group, resource)
		}
	}
	return pastLimit
}

func untried(actions []string) []Permission {
	var all []Permission
	for _, action := range actions {
		doubt := Outcome{Decision: Unknown}
		all = append(all, Permission{Action: action, Resource: "*", Had: doubt, Has: doubt, Untried: true})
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
	onlyIf, isCovered := waysIn(assumed, r, to, earlier, has)
	if isCovered {
		return nil
	}
	given := ""
	if had.Statement != nil && len(had.Statement.Condition) > 0 {
		given = policy.Wording(assumed.given)
	}
	return []Permission{{
		Action: r.Action, Resource: r.Resource, Given: given, Had: had, Has: has, assumed: *assumed, onlyIf: onlyIf,
	}}
}

// waysIn words the conditions under which a side still allows a request, any one of which will do. It assumes each in
// turn to fail, and asks again. They cover every case if the request is then allowed, as IpAddress and NotIpAddress do.
func waysIn(assumed *assumptions, r Request, to *side, earlier Answer, has Outcome) (onlyIf string, isCovered bool) {
	var ways []string
	for has.Decision == Unknown && has.Statement != nil && !has.Statement.IsDeny() && len(ways) < maxAssumptions {
		tests := has.Statement.Condition.Tests()
		if len(tests) == 0 || slices.Contains(ways, policy.Wording(tests)) {
			break
		}
		ways = append(ways, policy.Wording(tests))
		cases := assumed.cases(tests)
		assumed = cases[len(cases)-1]
		has = to.decide(r, assumed).since(earlier)
	}
	return strings.Join(ways, " or "), has.Decision == Allowed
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
