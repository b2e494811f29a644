package access

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"holdfast/internal/core/policy"
)

// holds decides a condition. It holds if all of its tests do, and is undecided while any key is not known.
func (e *evaluation) holds(c policy.Condition, hasVariables bool) truth {
	if len(c) == 0 {
		return yes
	}
	var undecided []policy.Test
	for _, t := range c.Tests() {
		switch e.passes(t, hasVariables) {
		case no:
			return no
		case maybe:
			undecided = append(undecided, t)
		case yes:
		}
	}
	if len(undecided) == 0 {
		return yes
	}
	return e.assumed.holds(undecided)
}

// passes decides one test. A key that is absent fails it, unless the operator is negated or says otherwise.
func (e *evaluation) passes(t policy.Test, hasVariables bool) truth {
	values, known := e.valuesOf(t.Key)
	op := t.Operator()
	compare, isOperator := comparisons[op.Name]
	switch {
	case !known || !isOperator && op.Name != "Null":
		return maybe
	case op.Name == "Null":
		isAbsent := strconv.FormatBool(len(values) == 0)
		return anyOf(t.Values, func(wanted string) truth { return truthOf(strings.EqualFold(wanted, isAbsent)) })
	case len(values) == 0:
		return truthOf(op.IfExists || op.ForAll || op.Negated && !op.ForAny)
	}
	matches := func(value string) truth {
		return anyOf(t.Values, func(wanted string) truth {
			sure := yes
			if hasVariables {
				wanted, sure = e.substitute(wanted)
			}
			if sure == maybe || e.mayHaveThatPath(t.Key, wanted) && !compare(wanted, value) {
				return maybe
			}
			return min(sure, truthOf(compare(wanted, value)))
		})
	}
	fails := func(value string) truth { return matches(value).not() }
	switch {
	case op.Negated && op.ForAny:
		return anyOf(values, fails)
	case op.Negated:
		return allOf(values, fails)
	case op.ForAll:
		return allOf(values, matches)
	default:
		return anyOf(values, matches)
	}
}

// mayHaveThatPath reports whether a test asks for a principal under a path, where the caller's own is not known.
func (e *evaluation) mayHaveThatPath(key, wanted string) bool {
	_, isGiven := e.Context[key]
	return key == "aws:principalarn" && !isGiven && e.identity.ARN == "" && strings.Count(wanted, "/") > 1
}

// comparisons has each operator, without its Not, as a test of a policy's value against a request's.
var comparisons = map[string]func(wanted, value string) bool{
	"StringEquals":           func(wanted, value string) bool { return wanted == value },
	"BinaryEquals":           func(wanted, value string) bool { return wanted == value },
	"StringEqualsIgnoreCase": strings.EqualFold,
	"Bool":                   strings.EqualFold,
	"StringLike":             policy.Match,
	"ArnEquals":              matchARN,
	"ArnLike":                matchARN,
	"IpAddress":              inNetwork,

	"NumericEquals":            ordered(number, 0),
	"NumericLessThan":          ordered(number, -1),
	"NumericLessThanEquals":    ordered(number, -1, 0),
	"NumericGreaterThan":       ordered(number, 1),
	"NumericGreaterThanEquals": ordered(number, 1, 0),
	"DateEquals":               ordered(date, 0),
	"DateLessThan":             ordered(date, -1),
	"DateLessThanEquals":       ordered(date, -1, 0),
	"DateGreaterThan":          ordered(date, 1),
	"DateGreaterThanEquals":    ordered(date, 1, 0),
}

// ordered makes a comparison that passes where the request's value stands to the policy's in one of some orders.
func ordered(read func(string) (float64, bool), orders ...int) func(wanted, value string) bool {
	return func(wanted, value string) bool {
		a, isA := read(value)
		b, isB := read(wanted)
		return isA && isB && slices.Contains(orders, cmp.Compare(a, b))
	}
}

func number(text string) (float64, bool) {
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil
}

// date reads one of the forms of ISO 8601 that IAM takes, or seconds since 1970.
func date(text string) (float64, bool) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", time.DateOnly, "2006-01"} {
		if t, err := time.Parse(layout, text); err == nil {
			return float64(t.UnixMilli()) / 1000, true
		}
	}
	return number(text)
}

func inNetwork(network, address string) bool {
	ip, err := netip.ParseAddr(address)
	if err != nil {
		return false
	}
	if single, err := netip.ParseAddr(network); err == nil {
		return single == ip
	}
	prefix, err := netip.ParsePrefix(network)
	return err == nil && prefix.Contains(ip)
}
