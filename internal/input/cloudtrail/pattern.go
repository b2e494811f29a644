package cloudtrail

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"holdfast/internal/core/service"
)

// DetailType is what EventBridge calls a CloudTrail record.
const DetailType = "AWS API Call via CloudTrail"

// HeartbeatEvent is the snapshot's own read. It is forwarded to show that an idle account's events still arrive.
const HeartbeatEvent = "GetAccountAuthorizationDetails"

// Rule is one EventBridge rule for some of the understood calls. A pattern holds 2,048 characters, which is too few
// for all of them.
type Rule struct{ Name, Pattern string }

// The rules, by the end of their names. Only ChangesRule is in every version of the member template.
const (
	ChangesRule      = "changes"
	organizationRule = "organization"
	resourcesRule    = "resources"
)

// ruleOf says which rule carries a service's calls. Those of any other service go by resourcesRule.
var ruleOf = map[string]string{
	"iam":           ChangesRule,
	"eks":           ChangesRule,
	"organizations": organizationRule,
	"sso":           organizationRule,
	"sts":           organizationRule,
}

// ChangeRules gives the rules for the understood calls, and for the heartbeat made by the read role. No call matches
// two of them.
func ChangeRules(readRole string) []Rule {
	sourcesByRule := map[string][]string{}
	for source := range events {
		rule := cmp.Or(ruleOf[serviceOf(source)], resourcesRule)
		sourcesByRule[rule] = append(sourcesByRule[rule], source)
	}
	var rules []Rule
	for _, name := range slices.Sorted(maps.Keys(sourcesByRule)) {
		sources := sourcesByRule[name]
		choices := callsOf(sources)
		if name == ChangesRule {
			choices = append(choices, heartbeatOf(readRole))
		}
		pattern := fmt.Sprintf(`{"source":%s,"detail-type":[%q],"detail":%s}`,
			list(busSources(sources)), DetailType, anyOf(choices))
		rules = append(rules, Rule{name, pattern})
	}
	return rules
}

// callsOf gives the patterns for the understood calls of some services: one for each condition, and one for the rest.
func callsOf(sources []string) []string {
	namesByCondition := map[string][]string{}
	for _, source := range sources {
		for name, e := range events[source] {
			match := quoted(name)
			if e.anyDate {
				match = `{"prefix":` + quoted(withoutDate(name)) + "}"
			}
			for _, condition := range e.conditions() {
				namesByCondition[condition] = append(namesByCondition[condition], match)
			}
		}
	}
	var choices []string
	for _, condition := range slices.Sorted(maps.Keys(namesByCondition)) {
		names := slices.Compact(slices.Sorted(slices.Values(namesByCondition[condition])))
		choices = append(choices, `{"eventName":[`+strings.Join(names, ",")+"]"+condition+"}")
	}
	return choices
}

// conditions gives, for each of a call's patterns, the fields that it has besides the name, each after a comma.
func (e event) conditions() []string {
	identity := ""
	if e.onlyFrom != "" {
		identity = `,"userIdentity":` + e.onlyFrom
	}
	if len(e.only) == 0 {
		return []string{identity}
	}
	var conditions []string
	for _, test := range e.only {
		conditions = append(conditions, `,"requestParameters":`+test+identity)
	}
	return conditions
}

// patternsOf gives the tests of requestParameters of which a call must pass one to fit any of its rows. It gives none
// if some row always fits.
func patternsOf(rows []service.Call) []string {
	var patterns []string
	for _, row := range rows {
		if row.If.Path == "" {
			return nil
		}
		for _, place := range row.If.Path.Places() {
			pattern := "[" + matchOf(row.If) + "]"
			for _, key := range slices.Backward(strings.Split(place, ".")) {
				pattern = "{" + quoted(key) + ":" + pattern + "}"
			}
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}

func matchOf(t service.Test) string {
	switch {
	case t.Value != "":
		return quoted(t.Value)
	case t.Prefix != "":
		return `{"prefix":` + quoted(t.Prefix) + "}"
	default:
		return `{"exists":true}`
	}
}

func heartbeatOf(readRole string) string {
	return fmt.Sprintf(`{"eventName":[%q],"userIdentity":{"sessionContext":{"sessionIssuer":{"userName":%s}}}}`,
		HeartbeatEvent, list([]string{readRole}))
}

// anyOf joins patterns. EventBridge refuses an $or of fewer than two.
func anyOf(choices []string) string {
	if len(choices) == 1 {
		return choices[0]
	}
	return `{"$or":[` + strings.Join(choices, ",") + `]}`
}

// DenialPattern is the EventBridge pattern for refused calls. Of those from outside the account it takes only AWS
// services' calls on a key, since log delivery is refused by buckets in bulk.
func DenialPattern() string {
	outsiders := list([]string{awsService, otherAccount})
	callers := anyOf([]string{
		fmt.Sprintf(`{"userIdentity":{"type":[{"anything-but":%s},{"exists":false}]}}`, outsiders),
		fmt.Sprintf(`{"userIdentity":{"type":[%q]},"eventSource":[%q]}`, awsService, sourceKMS),
	})
	return fmt.Sprintf(`{"source":[{"prefix":"aws."}],"detail-type":[%q],"detail":{"errorCode":%s,%s}`,
		DetailType, list(DenialCodes()), strings.TrimPrefix(callers, "{"))
}

// busSources names services as EventBridge does: aws.iam for iam.amazonaws.com.
func busSources(sources []string) []string {
	var names []string
	for _, source := range sources {
		names = append(names, "aws."+serviceOf(source))
	}
	slices.Sort(names)
	return names
}

func list(items []string) string {
	text, _ := json.Marshal(items) // strings cannot fail
	return string(text)
}

func quoted(item string) string {
	text, _ := json.Marshal(item) // a string cannot fail
	return string(text)
}
