package cfn

import (
	"slices"

	"holdfast/internal/core/plan"
)

// truth is a condition's value. The order makes `and` the least of its parts, and `or` the greatest.
type truth int

const (
	no truth = iota
	undecided
	yes
)

// holds decides a named condition. No name is no condition, which holds.
func (s *side) holds(name string) truth {
	if name == "" {
		return yes
	}
	if known, isKnown := s.conditions[name]; isKnown {
		return known
	}
	s.conditions[name] = undecided // the answer to a condition that leads back to itself
	s.conditions[name] = s.decide(s.section("Conditions").get(name))
	return s.conditions[name]
}

func (s *side) decide(test node) truth {
	if name := test.get("Condition"); name.kind == scalar {
		return s.holds(name.value)
	}
	function, argument, _ := test.call()
	switch function {
	case "Fn::Not":
		return yes - s.decide(argument.arguments(1)[0])
	case "Fn::And":
		result := yes
		for _, part := range argument.items {
			result = min(result, s.decide(part))
		}
		return result
	case "Fn::Or":
		result := no
		for _, part := range argument.items {
			result = max(result, s.decide(part))
		}
		return result
	case "Fn::Equals":
		pair := argument.arguments(2)
		return equals(s.evaluate(pair[0]).text(), s.evaluate(pair[1]).text())
	default:
		return equals(s.evaluate(test).text(), "true")
	}
}

func equals(a, b string) truth {
	switch {
	case a == b:
		return yes
	case plan.HasSymbol(a) || plan.HasSymbol(b):
		return undecided
	default:
		return no
	}
}

func (s *side) branch(arguments []node) node {
	switch s.holds(arguments[0].value) {
	case yes:
		return s.evaluate(arguments[1])
	case no:
		return s.evaluate(arguments[2])
	default:
		return eitherOf(s.evaluate(arguments[1]), s.evaluate(arguments[2]))
	}
}

// undecided describes what in a resource hangs on conditions that cannot be decided, one text to each place. Both
// branches of those are taken to hold, which finds every loss unless the deployment changes what hangs on what.
func (r *resource) undecided() (names, places []string) {
	note := func(name string, guarded node) {
		if r.holds(name) == undecided {
			names = append(names, name)
			places = append(places, r.spellOut(name)+r.budget.pay(guarded).digest())
		}
	}
	note(r.definition.get("Condition").value, node{})
	r.eachBranching(note)
	slices.Sort(places)
	return names, places
}

// spellOut is a digest of a condition with those that it names.
func (s *side) spellOut(name string) string {
	if spelling, isKnown := s.spellings[name]; isKnown {
		return spelling
	}
	s.spellings[name] = name // the answer to a condition that leads back to itself
	definition := s.section("Conditions").get(name)
	parts := []string{definition.json()}
	definition.walk(func(n node) {
		if inner := n.get("Condition"); inner.kind == scalar {
			parts = append(parts, s.spellOut(inner.value))
		}
	})
	slices.Sort(parts)
	s.spellings[name] = listNode(parts).digest()
	return s.spellings[name]
}
