package access

import (
	"fmt"
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

// Needed cuts some statements down to the actions, and the resources of each, of which something is lost. With no
// permissions given it keeps them whole.
func Needed(statements []policy.Statement, lost []Permission) []policy.Statement {
	if len(lost) == 0 {
		return statements
	}
	actions, resourcesOf := resourcesByAction(lost)
	var needed []policy.Statement
	for _, s := range statements {
		if len(s.NotAction) > 0 {
			needed = append(needed, s)
		}
		position := map[string]int{} // of the statement's part that has just some resources
		for _, action := range s.Action {
			met := slices.DeleteFunc(actions.near(action), func(a string) bool { return len(intersectActions(action, a)) == 0 })
			resources := slices.DeleteFunc(slices.Clone(s.Resource), func(resource string) bool {
				return !slices.ContainsFunc(met, func(a string) bool { return meetsAny(resource, resourcesOf[a]) })
			})
			if len(met) == 0 || len(s.Resource) > 0 && len(resources) == 0 {
				continue
			}
			key := fmt.Sprintf("%q", resources)
			if _, isKnown := position[key]; !isKnown {
				cut := s
				cut.Action, cut.Resource = nil, resources
				position[key], needed = len(needed), append(needed, cut)
			}
			needed[position[key]].Action = append(needed[position[key]].Action, action)
		}
	}
	return needed
}

// Allows keeps the Allow statements among some.
func Allows(statements []policy.Statement) []policy.Statement {
	return slices.DeleteFunc(slices.Clone(statements), func(s policy.Statement) bool { return s.IsDeny() })
}

// Denies keeps the Deny statements among some.
func Denies(statements []policy.Statement) []policy.Statement {
	return slices.DeleteFunc(slices.Clone(statements), func(s policy.Statement) bool { return !s.IsDeny() })
}

func meetsAny(resource string, others *patternSet) bool {
	pattern := padded(withWildcards(resource))
	meets := func(other string) bool { return len(intersectARNs(pattern, other)) > 0 }
	return slices.ContainsFunc(others.near(pattern), meets)
}

// IsAllowedBy reports whether one text, which may be nil, gives a lost permission. The text stands for all of the
// principal's own policies, or for the resource's if it names principals.
func (p Permission) IsAllowedBy(text *policy.Document) bool {
	if p.sides == nil || text == nil {
		return false
	}
	request := Request{Principal: p.sides.from.principal, Action: p.Action, Resource: p.Resource}
	link, layer := Whole(Policy{Document: text}), fact.IdentityLayer
	if slices.ContainsFunc(text.Statements, func(s policy.Statement) bool { return len(namedIn(s)) > 0 }) {
		layer = fact.ResourceLayer
	}
	assumed := p.assumed
	assumed.met = nil
	said := newEvaluation(p.sides.from, request, &assumed).say(layer, link)
	return said.allow.truth == yes && said.deny.truth != yes
}

// Naming cuts a resource's statements down to one principal, and drops those that do not name it.
func Naming(statements []policy.Statement, principal fact.Requester) []policy.Statement {
	var naming []policy.Statement
	for _, s := range statements {
		if !slices.Contains(namedIn(s), principal) {
			continue
		}
		for kind, names := range s.Principal {
			for _, name := range names {
				alone := policy.Statement{Principal: policy.Principal{kind: {name}}}
				if slices.Contains(namedIn(alone), principal) {
					s.Principal = alone.Principal
				}
			}
		}
		naming = append(naming, s)
	}
	return naming
}
