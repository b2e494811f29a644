package access

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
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
	return Lost(oneTarget{was, target}, oneTarget{is, target}, principal, target)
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
	_, now := newSides(later, later, principal, targets)
	if principal.ARN != "" {
		now.identity = standingIn(later, principal)
	}
	return slices.DeleteFunc(slices.Clone(lost), func(p Permission) bool {
		assumed := p.assumed
		assumed.met = nil
		answer := now.decide(Request{Principal: principal, Action: p.Action, Resource: p.Resource}, &assumed)
		wasOpen := p.Has.Layer == fact.ResourceLayer && p.Has.Statement == nil
		isShutOut := wasOpen && answer.On(fact.ResourceLayer).allow.truth == no
		return answer.ByKnown.Decision == Allowed && !isShutOut
	})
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

// Grid is each of some actions on each of some resources, all lost on the same terms.
type Grid struct {
	Actions, Resources []string
	// Given is the condition under which they were allowed. OnlyIf is that of the Allow which they now depend on, and
	// Unless that of a Deny which may now apply.
	Given, OnlyIf, Unless string
}

// Grids puts some permissions, which are in order, in as few grids as keeps each action's resources together.
func Grids(permissions []Permission) []Grid {
	type terms struct{ action, given, onlyIf, unless string }
	var order []terms
	resources := map[terms][]string{}
	for _, p := range permissions {
		key := terms{action: p.Action, given: p.Given}
		if s := p.Has.Statement; p.Has.Decision == Unknown && s != nil && s.IsDeny() {
			key.unless = policy.Wording(s.Condition.Tests())
		} else if p.Has.Decision == Unknown && s != nil {
			key.onlyIf = policy.Wording(s.Condition.Tests())
		}
		if resources[key] == nil {
			order = append(order, key)
		}
		resources[key] = append(resources[key], p.Resource)
	}
	var grids []Grid
	position := map[string]int{}
	for _, key := range order {
		shared := fmt.Sprintf("%q %q %q %q", key.given, key.onlyIf, key.unless, resources[key])
		if _, isKnown := position[shared]; !isKnown {
			position[shared] = len(grids)
			grids = append(grids, Grid{Resources: resources[key], Given: key.given, OnlyIf: key.onlyIf, Unless: key.unless})
		}
		grid := &grids[position[shared]]
		grid.Actions = append(grid.Actions, key.action)
	}
	return grids
}

// Needed cuts some statements down to the actions of which something is lost, and drops those that are left with none.
// With no permissions given it keeps them all.
func Needed(statements []policy.Statement, lost []Permission) []policy.Statement {
	if len(lost) == 0 {
		return statements
	}
	var actions []string
	for _, p := range lost {
		actions = append(actions, p.Action)
	}
	set := newPatternSet(actions)
	var needed []policy.Statement
	for _, s := range statements {
		s.Action = slices.DeleteFunc(slices.Clone(s.Action), func(action string) bool {
			meets := func(other string) bool { return len(intersectActions(action, other)) > 0 }
			return !slices.ContainsFunc(set.near(action), meets)
		})
		if len(s.Action)+len(s.NotAction) > 0 {
			needed = append(needed, s)
		}
	}
	return needed
}
