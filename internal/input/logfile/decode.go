package logfile

import (
	"encoding/json"
	"slices"
	"unicode/utf8"

	"holdfast/internal/input/cloudtrail"
)

// Record decodes the entry's CloudTrail record, and gives just what cloudtrail.Decode gives. It is several times
// faster on an ordinary record, whose syntax is already checked, and leaves any other to that function. Its raw
// members are parts of the entry, and are valid only as long.
func (e *Entry) Record() (*cloudtrail.Record, error) {
	r := new(cloudtrail.Record)
	who := &r.UserIdentity
	identity := []target{
		{name: "type", text: &who.Type},
		{name: "arn", text: &who.ARN},
		{name: "accountId", text: &who.AccountID},
		{name: "accessKeyId", text: &who.AccessKeyID},
		{name: "principalId", text: &who.PrincipalID},
		{name: "userName", text: &who.UserName},
		{name: "invokedBy", text: &who.InvokedBy},
		{name: "identityProvider", text: &who.IdentityProvider},
		{name: "sessionContext", members: []target{
			{name: "sourceIdentity", text: &who.SessionContext.SourceIdentity},
			{name: "sessionIssuer", members: []target{{name: "arn", text: &who.SessionContext.SessionIssuer.ARN}}},
		}},
	}
	members := []target{
		{name: "eventID", text: &r.EventID},
		{name: "eventTime", text: &r.EventTime},
		{name: "eventSource", text: &r.EventSource},
		{name: "eventName", text: &r.EventName},
		{name: "awsRegion", text: &r.AWSRegion},
		{name: "userAgent", text: &r.UserAgent},
		{name: "userIdentity", members: identity},
		{name: "errorCode", text: &r.ErrorCode},
		{name: "errorMessage", text: &r.ErrorMessage},
		{name: "recipientAccountId", text: &r.RecipientAccountID},
		{name: "requestParameters", raw: &r.RequestParameters},
		{name: "responseElements", raw: &r.ResponseElements},
		{name: "resources", raw: &r.Resources},
	}
	if !fill(e.CloudTrail, members) {
		return cloudtrail.Decode(e.CloudTrail)
	}
	return r, nil
}

// target says where one member of an object goes. One of its last three fields is set.
type target struct {
	name    string
	text    *string
	raw     *json.RawMessage
	members []target
}

// fill copies an object's members to their targets. It reports false for a value of the wrong type, a name that is
// not plain ASCII, or text that is not sound.
func fill(b []byte, targets []target) bool {
	if !hasPrefix(b, "{") {
		return false
	}
	for i := skipSpace(b, 1); !hasPrefix(b[i:], "}"); {
		nameEnd, start, v := skipKey(b, i)
		if v != whole {
			return false
		}
		name := b[i+1 : nameEnd-1]
		end, v := skipValue(b, start, MaxDepth)
		if v != whole || !isPlainName(name) {
			return false
		}
		if t := findTarget(targets, name); t != nil && !t.set(b[start:end]) {
			return false
		}
		i = skipSpace(b, end)
		if hasPrefix(b[i:], ",") {
			i = skipSpace(b, i+1)
		}
	}
	return true
}

func isPlainName(name []byte) bool {
	return !slices.ContainsFunc(name, func(c byte) bool { return c == '\\' || c >= utf8.RuneSelf })
}

func findTarget(targets []target, name []byte) *target {
	for i := range targets {
		if len(targets[i].name) == len(name) && sameName(targets[i].name, name) { // the first test spares most calls
			return &targets[i]
		}
	}
	return nil
}

// set stores a member's value, and reports false if it has the wrong type.
func (t *target) set(value []byte) bool {
	switch {
	case t.raw != nil:
		*t.raw = value
	case string(value) == "null":
	case t.text == nil:
		return fill(value, t.members)
	case value[0] != '"':
		return false
	default:
		*t.text = string(unquote(value))
	}
	return true
}
