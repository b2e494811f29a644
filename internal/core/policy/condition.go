package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Test is one key of a condition under one operator. A condition holds if all of its tests do.
type Test struct {
	operator string
	Key      string // in lower case
	Values   List
}

// Tests lists the condition's tests, in order.
func (c Condition) Tests() []Test {
	var all []Test
	for operator, keys := range c {
		for key, values := range keys {
			all = append(all, Test{operator, strings.ToLower(key), values})
		}
	}
	slices.SortFunc(all, func(a, b Test) int { return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.operator, b.operator)) })
	return all
}

// String words the test as a policy has it.
func (t Test) String() string { return fmt.Sprintf("%s %s %q", t.operator, t.Key, sortedSet(t.Values)) }

// Operator is a condition's operator in its parts. ForAnyValue:StringNotLike has the name StringLike.
type Operator struct {
	Name                              string
	Negated, IfExists, ForAny, ForAll bool
}

// Operator reads the test's operator.
func (t Test) Operator() Operator {
	var op Operator
	op.Name, op.IfExists = strings.CutSuffix(t.operator, "IfExists")
	op.Name, op.ForAny = strings.CutPrefix(op.Name, "ForAnyValue:")
	op.Name, op.ForAll = strings.CutPrefix(op.Name, "ForAllValues:")
	op.Negated = strings.Contains(op.Name, "Not")
	op.Name = strings.Replace(op.Name, "Not", "", 1)
	return op
}

// And adds a test to a condition, which may be nil, and returns the result.
func (c Condition) And(operator, key string, values List) Condition {
	if c == nil {
		c = Condition{}
	}
	if c[operator] == nil {
		c[operator] = map[string]List{}
	}
	c[operator][key] = values
	return c
}

// isOnText reports whether the operator compares strings or ARNs.
func (op Operator) isOnText() bool {
	return strings.HasPrefix(op.Name, "String") || strings.HasPrefix(op.Name, "Arn")
}

func (op Operator) hasWildcards() bool {
	return op.Name == "StringLike" || strings.HasPrefix(op.Name, "Arn")
}

// Implies reports whether one list of tests is certain to hold wherever another does.
func Implies(narrow, wide []Test) bool {
	for _, needed := range wide {
		if !slices.ContainsFunc(narrow, needed.followsFrom) {
			return false
		}
	}
	return true
}

// followsFrom reports whether the test passes every request that another passes.
func (t Test) followsFrom(other Test) bool {
	wide, narrow := t.Operator(), other.Operator()
	passesIfAbsent := func(op Operator) bool { return op.IfExists || op.ForAll }
	switch {
	case t.Key != other.Key:
		return false
	case t.operator == other.operator && wide.Negated:
		return isSubset(t.Values, other.Values)
	case t.operator == other.operator && isSubset(other.Values, t.Values):
		return true
	case !wide.isOnText() || !narrow.isOnText() || wide.Negated || narrow.Negated:
		return false
	case passesIfAbsent(narrow) && !passesIfAbsent(wide):
		return false
	}
	passes := func(value string) bool {
		isPattern := narrow.hasWildcards() && strings.ContainsAny(value, "*?")
		return slices.ContainsFunc(t.Values, func(wanted string) bool {
			switch {
			case wide.hasWildcards():
				return narrow.Name != "StringEqualsIgnoreCase" && Includes(wanted, value)
			case wide.Name == "StringEqualsIgnoreCase":
				return !isPattern && strings.EqualFold(wanted, value)
			default:
				return !isPattern && narrow.Name != "StringEqualsIgnoreCase" && wanted == value
			}
		})
	}
	return !slices.ContainsFunc(other.Values, func(value string) bool { return !passes(value) })
}

// Alternatives splits some tests at their longest list of accepted values, into one list of tests for each value. Two
// statements can then cover between them what one did, and what is lost can be named by its value.
func Alternatives(tests []Test) []Alternative {
	longest := -1
	for i, t := range tests {
		op := t.Operator()
		splits := op.isOnText() && !op.Negated && !op.ForAll
		if splits && (longest < 0 || len(t.Values) >= len(tests[longest].Values)) {
			longest = i
		}
	}
	if longest < 0 {
		return []Alternative{{Tests: tests}}
	}
	var all []Alternative
	for _, value := range tests[longest].Values {
		one := slices.Clone(tests)
		one[longest].Values = List{value}
		all = append(all, Alternative{one, value})
	}
	return all
}

// Alternative is one way to meet a condition, and the value that sets it apart, if any.
type Alternative struct {
	Tests []Test
	Value string
}

// Spelling gives a key, which is in lower case, as the condition has it.
func (c Condition) Spelling(key string) string {
	for _, operator := range slices.Sorted(maps.Keys(c)) {
		for _, spelled := range slices.Sorted(maps.Keys(c[operator])) {
			if strings.EqualFold(spelled, key) {
				return spelled
			}
		}
	}
	return key
}
