//go:build truth

package truth

import (
	"regexp"
	"slices"
	"strings"

	"holdfast/internal/core/finding"
	"holdfast/test/emulator/moto"
)

// This file reads a row of a change as a person would, to find the requests that it says are lost.

// isAbout reports whether a row's holder is a caller, or an account that the caller is in.
func isAbout(row finding.Access, caller string) bool {
	inPartners := strings.Contains(caller, partnerAccount)
	switch string(row.Holder) {
	case caller, "anyone":
		return true
	case partnerAdmin:
		return inPartners
	case "account " + moto.Account:
		return !inPartners && caller != events
	default:
		return false
	}
}

// says reports whether a row says that a request is lost.
func says(row finding.Access, r request) bool {
	if !isAbout(row, r.caller) {
		return false
	}
	if row.Deleted {
		return true
	}
	covers := func(p finding.Permissions) bool { return fits(p.Actions, r.action) && fits(p.Resources, r.resource) }
	isCovered := covers(finding.Permissions{Actions: row.Actions, Resources: row.Resources})
	isMet := func(condition string) bool { return holds(condition, r) }
	meetsOnlyIf := row.OnlyIf != "" && slices.ContainsFunc(strings.Split(row.OnlyIf, " or "), isMet)
	isExcepted := slices.ContainsFunc(row.Except, covers)
	return isCovered && !isExcepted && holds(row.Given, r) && holds(row.Unless, r) && !meetsOnlyIf
}

var compiled = map[string]*regexp.Regexp{}

func fits(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if compiled[pattern] == nil {
			compiled[pattern] = regexp.MustCompile("(?i)^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$")
		}
		return compiled[pattern].MatchString(name)
	})
}

var conditionTest = regexp.MustCompile(`(\w+) (aws:\w+) \["(.*?)"\]`)

// holds decides a condition as a row words it. No request has any key but the address and the endpoint.
func holds(condition string, r request) bool {
	context := map[string]string{"aws:sourceip": r.address + "/32", "aws:sourcevpce": r.endpoint}
	for _, test := range conditionTest.FindAllStringSubmatch(condition, -1) {
		operator, key, value := test[1], test[2], test[3]
		if (context[key] == value) == strings.Contains(operator, "Not") {
			return false
		}
	}
	return true
}
