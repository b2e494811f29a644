package access

import (
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

// assumeActions are the ways into a role.
var assumeActions = []string{"sts:AssumeRole", "sts:AssumeRoleWithWebIdentity", "sts:AssumeRoleWithSAML"}

// ShutsOut reports whether a role's trust policy lets in none of the callers that an earlier one did. It is false where
// the two may have a caller in common, and where either is not known.
func ShutsOut(role fact.Resource, before, after Resource) bool {
	if len(before.Policy.Policies) != 1 || len(after.Policy.Policies) != 1 {
		return false
	}
	old, current := before.Policy.Policies[0].Document, after.Policy.Policies[0].Document
	if old == nil || current == nil {
		return false
	}
	// The later policy's principals are tried too, since it may name one role of an account that the earlier named whole.
	var principals []fact.Requester
	for _, s := range slices.Concat(old.Statements, current.Statements) {
		principals = append(principals, namedIn(s)...)
	}
	for _, principal := range principals {
		for _, action := range assumeActions {
			r := Request{Principal: principal, Action: action, Resource: arnsOf(role)[0]}
			if mayAdmitAlike(old, current, r) {
				return false
			}
		}
	}
	return len(principals) > 0
}

// mayAdmitAlike reports whether some caller that fits a request may pass a statement of each of two policies.
func mayAdmitAlike(old, current *policy.Document, r Request) bool {
	admits := func(d *policy.Document) bool {
		return !DecideBy(d, fact.ResourceLayer, r).By(fact.ResourceLayer).Decision.Refuses()
	}
	if !admits(old) || !admits(current) {
		return false
	}
	refuses := func(s policy.Statement) bool { return !admits(policy.Read(s.Text())) }
	later := slices.DeleteFunc(slices.Clone(current.Statements), refuses)
	for _, was := range slices.DeleteFunc(slices.Clone(old.Statements), refuses) {
		overlaps := func(is policy.Statement) bool { return mayBothHold(was.Condition.Tests(), is.Condition.Tests()) }
		if slices.ContainsFunc(later, overlaps) {
			return true
		}
	}
	return false
}

// mayBothHold reports whether one request may meet two conditions. It looks only at the tests that ask for certain
// texts, such as a token's subject.
func mayBothHold(old, current []policy.Test) bool {
	for _, test := range current {
		wanted, asksForText := textsAskedBy(test)
		isUnchanged := slices.ContainsFunc(old, func(t policy.Test) bool { return t.String() == test.String() })
		if !asksForText || isUnchanged {
			continue
		}
		had := []string{"*"}
		for _, earlier := range old {
			if texts, asks := textsAskedBy(earlier); asks && earlier.Key == test.Key {
				had = texts
			}
		}
		isAmong := func(a string) bool { return slices.ContainsFunc(had, func(b string) bool { return mayOverlap(a, b) }) }
		if !slices.ContainsFunc(wanted, isAmong) {
			return false
		}
	}
	return true
}

// textsAskedBy gives the patterns of which a key must match one. Under StringEquals a * stands for itself, and since no
// caller has one in its name, such a value is left out. A value with a part that is not known may be any.
func textsAskedBy(t policy.Test) (patterns []string, asksForText bool) {
	op := t.Operator()
	isExact := strings.HasPrefix(op.Name, "StringEquals")
	if op.PassesIfAbsent() || op.ForAny || !isExact && op.Name != "StringLike" && !strings.HasPrefix(op.Name, "Arn") {
		return nil, false
	}
	for _, value := range t.Values {
		switch {
		case isExact && strings.Contains(value, "*"):
		case strings.ContainsAny(value, "<$"):
			patterns = append(patterns, "*")
		default:
			patterns = append(patterns, strings.ToLower(value))
		}
	}
	return patterns, true
}

// mayOverlap reports whether some text may match two patterns. If both have wildcards, it compares their two ends.
func mayOverlap(a, b string) bool {
	startA, startB := strings.IndexAny(a, "*?"), strings.IndexAny(b, "*?")
	if startA < 0 || startB < 0 {
		return policy.Match(a, b) || policy.Match(b, a)
	}
	endA, endB := a[strings.LastIndexAny(a, "*?")+1:], b[strings.LastIndexAny(b, "*?")+1:]
	shared := min(startA, startB)
	return a[:shared] == b[:shared] && (strings.HasSuffix(endA, endB) || strings.HasSuffix(endB, endA))
}
