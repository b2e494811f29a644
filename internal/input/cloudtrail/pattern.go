package cloudtrail

import (
	"encoding/json"
	"fmt"
	"slices"
)

// DetailType is what EventBridge calls a CloudTrail record.
const DetailType = "AWS API Call via CloudTrail"

// HeartbeatEvent is the snapshot's own read. It is forwarded to show that an idle account's events still arrive.
const HeartbeatEvent = "GetAccountAuthorizationDetails"

// ChangePattern is the EventBridge pattern for the understood calls, and for the heartbeat made by the read role.
func ChangePattern(readRole string) string {
	return fmt.Sprintf(`{"source":%s,"detail-type":[%q],"detail":{"$or":[{"eventName":%s},`+
		`{"eventName":[%q],"userIdentity":{"sessionContext":{"sessionIssuer":{"userName":%s}}}}]}}`,
		list(busSources()), DetailType, list(EventNames()), HeartbeatEvent, list([]string{readRole}))
}

// DenialPattern is the EventBridge pattern for refused calls, less those of AWS's own services.
func DenialPattern() string {
	return fmt.Sprintf(`{"source":[{"prefix":"aws."}],"detail-type":[%q],"detail":{"errorCode":%s,`+
		`"userIdentity":{"type":[{"anything-but":%s},{"exists":false}]}}}`,
		DetailType, list(DenialCodes()), list(serviceIdentities()))
}

// busSources lists the services of the understood calls as EventBridge names them: aws.iam for iam.amazonaws.com.
func busSources() []string {
	var sources []string
	for source := range events {
		sources = append(sources, "aws."+serviceOf(source))
	}
	slices.Sort(sources)
	return sources
}

func list(items []string) []byte {
	text, _ := json.Marshal(items) // strings cannot fail
	return text
}
