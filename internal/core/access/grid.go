package access

import (
	"fmt"
	"slices"
	"strings"

	"holdfast/internal/core/policy"
)

// A lost permission is a pattern, and some of the requests that it matches may not be lost: when s3:* is narrowed to
// s3:GetObject, that one action is kept. This file lays permissions out for a reader, with those exceptions.

// Grid is each of some actions on each of some resources, all lost on the same terms.
type Grid struct {
	Actions, Resources []string
	Terms
	// Except has the parts that are not lost, or not on those terms. The latter have grids of their own.
	Except []Grid
}

// Terms say when a permission is lost.
type Terms struct {
	// Given is the condition under which it was allowed. OnlyIf has those of the Allows that it now depends on, and
	// Unless that of a Deny which may now apply.
	Given, OnlyIf, Unless string
	// Untried is a Permission's.
	Untried bool
}

func (p Permission) terms() Terms {
	t := Terms{Given: p.Given, OnlyIf: p.onlyIf, Untried: p.Untried}
	if deny := p.Deny(); deny != nil && p.Has.Decision == Unknown {
		t.Unless = policy.Wording(deny.Condition.Tests())
	}
	return t
}

// includes reports whether a request that is lost on some terms is thereby lost on others.
func (t Terms) includes(other Terms) bool {
	isOutright := t.OnlyIf == "" && t.Unless == ""
	isAsSure := isOutright || t.OnlyIf == other.OnlyIf && t.Unless == other.Unless
	return isAsSure && (t.Given == "" || t.Given == other.Given)
}

// Grids lays out some of one Diff's permissions, which are in order.
func Grids(permissions []Permission) []Grid {
	var grids []Grid
	x := &excepter{done: map[part]bool{}}
	// Each round has what is lost inside the exceptions of the last, so its patterns are narrower.
	for len(permissions) > 0 {
		round := make([]excepted, len(permissions))
		for i, p := range permissions {
			round[i] = x.except(p)
		}
		grids = append(grids, gridsOf(round)...)
		permissions, x.inner = withoutNarrower(x.inner), nil
	}
	return grids
}

// excepted is a permission with its exceptions.
type excepted struct {
	Permission
	exceptions []Permission
}

// gridsOf makes as few grids as keeps each action's resources together.
func gridsOf(permissions []excepted) []Grid {
	type line struct {
		action string
		Terms
	}
	var order []line
	resources, exceptions := map[line][]string{}, map[line][]Permission{}
	for _, p := range permissions {
		key := line{p.Action, p.terms()}
		if resources[key] == nil {
			order = append(order, key)
		}
		resources[key], exceptions[key] = append(resources[key], p.Resource), append(exceptions[key], p.exceptions...)
	}
	var grids []Grid
	var ofGrid [][]Permission
	position := map[string]int{}
	for _, key := range order {
		shared := fmt.Sprintf("%#v %q", key.Terms, resources[key])
		at, isKnown := position[shared]
		if !isKnown {
			at, position[shared] = len(grids), len(grids)
			grids, ofGrid = append(grids, Grid{Resources: resources[key], Terms: key.Terms}), append(ofGrid, nil)
		}
		grids[at].Actions, ofGrid[at] = append(grids[at].Actions, key.action), append(ofGrid[at], exceptions[key]...)
	}
	for i, all := range ofGrid {
		if len(all) > 0 {
			grids[i].Except = Grids(withoutNarrower(all))
		}
	}
	return grids
}

// part is an action on a resource, as it is lost on some terms.
type part struct {
	action, resource string
	Terms
}

// excepter finds the exceptions to one Diff's permissions.
type excepter struct {
	cuts *cuts
	// inner has what is lost inside the exceptions so far. Done has each permission that has had its turn.
	inner []Permission
	done  map[part]bool
}

// except cuts a permission at every pattern in the policies, and tries each part.
func (x *excepter) except(p Permission) excepted {
	terms := p.terms()
	x.done[part{p.Action, p.Resource, terms}] = true
	if p.sides == nil || !strings.ContainsAny(p.Action+p.Resource, "*?") {
		return excepted{Permission: p}
	}
	if x.cuts == nil {
		if p.sides.cuts == nil {
			p.sides.cuts = everyCut(p.sides)
		}
		own := *p.sides.cuts // with its own count of lookups
		x.cuts = &own
	}
	var kept, lost []Permission
	untried := x.cuts.eachPart([]string{p.Action}, []string{p.Resource}, func(actions []string, resource string) {
		if actions[0] == p.Action && len(actions) == 1 && resource == p.Resource {
			return
		}
		ways := p.sides.lostOf(actions[0], resource)
		isLostAlike := slices.ContainsFunc(ways, func(way Permission) bool { return way.terms().includes(terms) })
		lost = append(lost, forEach(actions, ways)...)
		if !isLostAlike {
			kept = append(kept, forEach(actions, []Permission{{Resource: resource}})...)
		}
	})
	if len(untried) > 0 {
		p.Untried = true
		return excepted{Permission: p}
	}
	kept = withoutNarrower(kept)
	isExcepted := coverOf(kept)
	for _, inner := range lost {
		if !x.done[part{inner.Action, inner.Resource, inner.terms()}] && isExcepted(inner) {
			x.inner = append(x.inner, inner)
		}
	}
	return excepted{p, kept}
}

// coverOf returns a test of whether a permission lies within any of some others.
func coverOf(wider []Permission) func(Permission) bool {
	actions, resources := resourcesByAction(wider)
	return func(p Permission) bool {
		return slices.ContainsFunc(actions.around(p.Action), func(action string) bool {
			includes := func(resource string) bool { return matchARN(resource, p.Resource) }
			return policy.Includes(strings.ToLower(action), strings.ToLower(p.Action)) &&
				slices.ContainsFunc(resources[action].around(p.Resource), includes)
		})
	}
}

// resourcesByAction indexes some permissions' actions, and the resources of each.
func resourcesByAction(permissions []Permission) (*patternSet, map[string]*patternSet) {
	var actions []string
	lists := map[string][]string{}
	for _, p := range permissions {
		actions, lists[p.Action] = append(actions, p.Action), append(lists[p.Action], withWildcards(p.Resource))
	}
	resources := map[string]*patternSet{}
	for action, list := range lists {
		resources[action] = newPatternSet(list)
	}
	return newPatternSet(actions), resources
}
