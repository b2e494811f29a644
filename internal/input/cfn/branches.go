package cfn

import (
	"slices"
	"strings"

	"holdfast/internal/input/unread"
)

// An Fn::If can hide a loss in the branch that is not taken. This file tells the changes under one that may take access
// away from those that cannot.

// decidesAccess reports whether one of the resource's properties can bear on access. A function's memory cannot.
func (r *resource) decidesAccess(name string) bool {
	isPolicy := describers[r.typeName] != nil && resourceTypes[r.typeName].holder == ""
	isLink := roleProperty.MatchString(name) || name == "Groups" || name == "TaskDefinition"
	return isPolicy || isLink || isAccessType(r.typeName) ||
		unread.HoldsPolicy(name, r.definition.get("Properties", name).asAttribute())
}

// eachBranching visits each Fn::If in the properties that can bear on access, with its condition's name.
func (r *resource) eachBranching(visit func(condition string, arguments node)) {
	for _, name := range r.propertyNames() {
		var branchings []node
		r.definition.get("Properties", name).walk(func(n node) {
			if function, arguments, _ := n.call(); function == "Fn::If" {
				branchings = append(branchings, arguments)
			}
		})
		if len(branchings) == 0 || !r.decidesAccess(name) {
			continue
		}
		for _, arguments := range branchings {
			visit(arguments.arguments(1)[0].value, arguments)
		}
	}
}

// onlyAdds reports whether a resource keeps all the access that it had, whichever way its conditions go.
func (r *resource) onlyAdds(old *resource) bool {
	condition := r.definition.get("Condition")
	isSame := condition.equal(old.definition.get("Condition"))
	compare := func(name string, _ node) { isSame = isSame && r.spellOut(name) == old.spellOut(name) }
	compare(condition.value, node{})
	old.eachBranching(compare)
	return isSame && !slices.ContainsFunc(slices.Concat(old.propertyNames(), r.propertyNames()), func(name string) bool {
		was, is := old.definition.get("Properties", name), r.definition.get("Properties", name)
		return (old.decidesAccess(name) || r.decidesAccess(name)) && !r.budget.keeps(name, was, is)
	})
}

// keeps reports whether a value, as it is written, has all that an earlier one of its key had, and adds no limit.
func (b *budget) keeps(key string, old, next node) bool {
	if !b.spend(referenceCost) || old.equal(next) {
		return true
	}
	oldFunction, oldArgument, _ := old.call()
	function, argument, _ := next.call()
	was, is := oldArgument.arguments(3), argument.arguments(3)
	isLimit := key == "Condition" || key == "PermissionsBoundary" || strings.HasPrefix(key, "Not")
	switch {
	case isLimit, old.get("Effect").value == "Deny":
		return false
	case oldFunction == "Fn::If" && function == "Fn::If" && was[0].equal(is[0]):
		return b.keeps(key, was[1], is[1]) && b.keeps(key, was[2], is[2])
	case oldFunction == "Fn::If":
		return b.keeps(key, was[1], next) && b.keeps(key, was[2], next)
	case function == "Fn::If":
		return b.keeps(key, old, is[1]) && b.keeps(key, old, is[2])
	default:
		return b.keepsValue(key, old, next)
	}
}

// keepsValue is keeps for two values that are no Fn::If.
func (b *budget) keepsValue(key string, old, next node) bool {
	_, _, isCall := next.call()
	switch {
	case old.isNothing():
		return !next.hasDeny()
	case next.kind == list:
		return b.keepsItems(key, old.list(), next.items)
	case old.kind == object && next.kind == object && !isCall:
		loses := func(field string) bool { return !b.keeps(field, old.get(field), next.get(field)) }
		return !slices.ContainsFunc(slices.Concat(old.keys(), next.keys()), loses)
	default:
		return false
	}
}

func (b *budget) keepsItems(key string, old, next []node) bool {
	isLost := func(was node) bool {
		return !slices.ContainsFunc(next, func(is node) bool { return b.keeps(key, was, is) })
	}
	isNewDeny := func(is node) bool {
		return is.hasDeny() && !slices.ContainsFunc(old, func(was node) bool { return b.keeps(key, was, is) })
	}
	return !slices.ContainsFunc(old, isLost) && !slices.ContainsFunc(next, isNewDeny)
}

func (n node) isNothing() bool { return n.kind == absent || n.get("Ref").value == "AWS::NoValue" }

func (n node) hasDeny() bool {
	found := false
	n.walk(func(part node) { found = found || part.get("Effect").value == "Deny" })
	return found
}

// doubtDefaults leaves a condition undecided if only a parameter's default decides it, and the branch that is then not
// taken may lose something. The stack may have been given another value.
func doubtDefaults(old, next *side) {
	if old == nil || next == nil || len(old.section("Conditions").fields) == 0 {
		return
	}
	for _, id := range idsOf(old) {
		was, is := old.unconditional(id), next.unconditional(id)
		if is.definition.kind == absent || was.definition.equal(is.definition) || is.onlyAdds(was) {
			continue
		}
		kept := map[string]bool{}
		is.eachBranching(func(name string, arguments node) { kept[next.notTaken(name, arguments)] = true })
		was.eachBranching(func(name string, arguments node) {
			isAlike := old.holds(name) == next.holds(name) || next.section("Conditions").get(name).kind == absent
			if branch := old.notTaken(name, arguments); branch != "" && !kept[branch] && isAlike && old.restsOnDefault(name) {
				old.conditions[name], next.conditions[name] = undecided, undecided
			}
		})
	}
}

// unconditional is a resource as it is written. Unlike find, it decides no condition.
func (s *side) unconditional(id string) *resource {
	definition := s.section("Resources").get(id)
	return &resource{side: s, id: id, typeName: definition.get("Type").value, definition: definition}
}

// notTaken identifies the branch of an Fn::If that its condition rules out. It is empty if that holds nothing.
func (s *side) notTaken(condition string, arguments node) string {
	branch := arguments.arguments(3)[1]
	if s.holds(condition) == yes {
		branch = arguments.arguments(3)[2]
	}
	if branch.isNothing() {
		return ""
	}
	return condition + " " + s.budget.pay(branch).digest()
}

// restsOnDefault reports whether a condition refers, at any remove, to a parameter whose value was not given.
func (s *side) restsOnDefault(condition string) bool {
	rests, seen := false, map[string]bool{condition: true}
	for queue := []string{condition}; len(queue) > 0; queue = queue[1:] {
		s.section("Conditions").get(queue[0]).walk(func(n node) {
			if inner := n.get("Condition").value; inner != "" && !seen[inner] {
				seen[inner], queue = true, append(queue, inner)
			}
			if name := n.get("Ref").value; s.section("Parameters").get(name).kind != absent {
				_, isGiven := s.given(name)
				rests = rests || !isGiven
			}
		})
	}
	return rests
}
