package cloudtrail

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// DetailType is what EventBridge calls a CloudTrail record.
const DetailType = "AWS API Call via CloudTrail"

// HeartbeatEvent is the snapshot's own read. It is forwarded to show that an idle account's events still arrive.
const HeartbeatEvent = "GetAccountAuthorizationDetails"

// ChangePattern is the EventBridge pattern for the understood calls on principals and clusters, and for the heartbeat
// made by the read role.
func ChangePattern(readRole string) string {
	heartbeat := fmt.Sprintf(`{"eventName":[%q],"userIdentity":{"sessionContext":{"sessionIssuer":{"userName":%s}}}}`,
		HeartbeatEvent, list([]string{readRole}))
	return patternOf(principalEvents, heartbeat)
}

// AccessPattern is the pattern for the rest of the understood calls: those on resources, SCPs and permission sets.
func AccessPattern() string { return patternOf(accessEvents) }

// patternOf matches the calls in a table, and whatever some more tests of the detail match. It names the services apart
// from the calls, which is shorter, and lets through only the odd call that two of them have under one name.
func patternOf(table map[string]map[string]event, more ...string) string {
	var sources []string
	byTest := map[string][]string{}
	for source, calls := range table {
		sources = append(sources, "aws."+serviceOf(source))
		for name, e := range calls {
			byTest[e.only] = append(byTest[e.only], name)
		}
	}
	var choices []string
	for _, test := range slices.Sorted(maps.Keys(byTest)) {
		names := list(slices.Compact(slices.Sorted(slices.Values(byTest[test]))))
		if test == "" {
			choices = append(choices, fmt.Sprintf(`{"eventName":%s}`, names))
		} else {
			choices = append(choices, fmt.Sprintf(`{"eventName":%s,"requestParameters":%s}`, names, test))
		}
	}
	slices.Sort(sources)
	return fmt.Sprintf(`{"source":%s,"detail-type":[%q],"detail":{"$or":[%s]}}`,
		list(sources), DetailType, strings.Join(append(choices, more...), ","))
}

// DenialPattern is the EventBridge pattern for refused calls, less those of AWS's own services.
func DenialPattern() string {
	return fmt.Sprintf(`{"source":[{"prefix":"aws."}],"detail-type":[%q],"detail":{"errorCode":%s,`+
		`"userIdentity":{"type":[{"anything-but":%s},{"exists":false}]}}}`,
		DetailType, list(DenialCodes()), list(serviceIdentities()))
}

func list(items []string) []byte {
	text, _ := json.Marshal(items) // strings cannot fail
	return text
}
