package cloudtrail

import (
	"encoding/json"
	"fmt"
)

// DetailType is what EventBridge calls a CloudTrail record.
const DetailType = "AWS API Call via CloudTrail"

// HeartbeatEvent is the snapshot's own read. It is forwarded to show that an idle account's events still arrive.
const HeartbeatEvent = "GetAccountAuthorizationDetails"

// ChangePattern is the EventBridge pattern for the understood calls, and for the heartbeat made by the read role.
func ChangePattern(readRole string) string {
	return fmt.Sprintf(`{"source":["aws.iam","aws.eks"],"detail-type":[%q],"detail":{"$or":[{"eventName":%s},`+
		`{"eventName":[%q],"userIdentity":{"sessionContext":{"sessionIssuer":{"userName":%s}}}}]}}`,
		DetailType, list(EventNames()), HeartbeatEvent, list([]string{readRole}))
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
