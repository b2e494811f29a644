package policy

import (
	"slices"
	"strings"

	"holdfast/internal/core/fact"
)

// test is one key of a condition under one operator. A condition holds if all of its tests do.
type test struct {
	operator, key string // the key is in lower case
	values        List
}

func (c Condition) tests() []test {
	var all []test
	for operator, keys := range c {
		for key, values := range keys {
			all = append(all, test{operator, strings.ToLower(key), values})
		}
	}
	return all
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

// comparison is what a string or ARN operator does with a key that has one value.
type comparison struct{ negated, wildcards, ignoresCase bool }

var comparisons = map[string]comparison{
	"StringEquals":              {},
	"StringNotEquals":           {negated: true},
	"StringEqualsIgnoreCase":    {ignoresCase: true},
	"StringNotEqualsIgnoreCase": {negated: true, ignoresCase: true},
	"StringLike":                {wildcards: true},
	"StringNotLike":             {negated: true, wildcards: true},
	"ArnEquals":                 {wildcards: true},
	"ArnLike":                   {wildcards: true},
	"ArnNotEquals":              {negated: true, wildcards: true},
	"ArnNotLike":                {negated: true, wildcards: true},
}

// comparison reads the test's operator. The prefixes and the suffix change nothing for a key that has one value.
func (t test) comparison() (comparison, bool) {
	operator := strings.TrimSuffix(t.operator, "IfExists")
	operator = strings.TrimPrefix(operator, "ForAnyValue:")
	operator = strings.TrimPrefix(operator, "ForAllValues:")
	c, known := comparisons[operator]
	return c, known
}

func (c comparison) matches(pattern, value string) bool {
	switch {
	case c.wildcards:
		return Match(pattern, value)
	case c.ignoresCase:
		return strings.EqualFold(pattern, value)
	default:
		return pattern == value
	}
}

// holdsFor decides a condition from what a record says of a visitor: a token's subject and audience, or a principal's
// ARN and account. Any other key leaves it undecided.
func (c Condition) holdsFor(v fact.Visitor) truth {
	result := yes
	for _, t := range c.tests() {
		result = min(result, t.holdsFor(v))
	}
	return result
}

func (t test) holdsFor(v fact.Visitor) truth {
	c, isString := t.comparison()
	value := contextValue(t.key, v)
	if !isString || value == "" {
		return maybe
	}
	matched := anyOf(t.values, func(pattern string) truth {
		hasPath := t.key == "aws:principalarn" && strings.Count(pattern, "/") > 1 // a denial does not give the path
		switch {
		case c.matches(pattern, value):
			return yes
		case hasPath || variable.MatchString(pattern):
			return maybe
		default:
			return no
		}
	})
	if c.negated {
		return matched.not()
	}
	return matched
}

// contextValue is the value of a condition key for a visitor, or empty if it is not known.
func contextValue(key string, v fact.Visitor) string {
	issuer := strings.ToLower(issuerOf(v.Provider))
	switch key {
	case issuer + ":sub":
		return v.Subject
	case issuer + ":aud":
		return v.Audience
	case "aws:principalarn":
		return v.ARN
	case "aws:principalaccount":
		arn, _ := fact.ParseARN(v.ARN)
		return arn.Account
	default:
		return ""
	}
}

// implies reports whether one list of tests is certain to hold wherever another does.
func implies(narrow, wide []test) bool {
	for _, needed := range wide {
		if !slices.ContainsFunc(narrow, needed.followsFrom) {
			return false
		}
	}
	return true
}

// followsFrom reports whether the test passes every value that another passes.
func (t test) followsFrom(other test) bool {
	wide, wideIsString := t.comparison()
	narrow, narrowIsString := other.comparison()
	switch {
	case t.key != other.key:
		return false
	case t.operator == other.operator && strings.Contains(t.operator, "Not"):
		return isSubset(t.values, other.values)
	case t.operator == other.operator && isSubset(other.values, t.values):
		return true
	case !wideIsString || !narrowIsString || wide.negated || narrow.negated:
		return false
	}
	passes := func(value string) bool {
		isPattern := narrow.wildcards && strings.ContainsAny(value, "*?")
		return slices.ContainsFunc(t.values, func(pattern string) bool {
			if isPattern {
				return wide.wildcards && includes(pattern, value)
			}
			return wide.matches(pattern, value)
		})
	}
	return !slices.ContainsFunc(other.values, func(value string) bool { return !passes(value) })
}

// alternatives splits a condition at its longest list of accepted values, into one list of tests for each value. Two
// statements can then cover between them what one did, and what is lost can be named by its value.
func (c Condition) alternatives() []alternative {
	tests := c.tests()
	slices.SortFunc(tests, func(a, b test) int { return strings.Compare(a.key+a.operator, b.key+b.operator) })
	longest := -1
	for i, t := range tests {
		comparison, isString := t.comparison()
		splits := isString && !comparison.negated && !strings.HasPrefix(t.operator, "ForAllValues:")
		if splits && (longest < 0 || len(t.values) >= len(tests[longest].values)) {
			longest = i
		}
	}
	if longest < 0 {
		return []alternative{{tests: tests}}
	}
	var all []alternative
	for _, value := range tests[longest].values {
		one := slices.Clone(tests)
		one[longest].values = List{value}
		all = append(all, alternative{one, value})
	}
	return all
}

// alternative is one way to meet a condition, and the value that sets it apart, if any.
type alternative struct {
	tests []test
	value string
}
