package logfile

import (
	"encoding/json"
	"slices"

	"holdfast/internal/input/cloudtrail"
)

// Record decodes the entry's CloudTrail record, and gives just what cloudtrail.Decode gives. It is several times
// faster on an ordinary record, whose syntax is already checked, and leaves any other to that function.
func (e *Entry) Record() (*cloudtrail.Record, error) {
	r := new(cloudtrail.Record)
	who := &r.UserIdentity
	identity := []target{
		{name: "type", text: &who.Type},
		{name: "arn", text: &who.ARN},
		{name: "accountId", text: &who.AccountID},
		{name: "principalId", text: &who.PrincipalID},
		{name: "userName", text: &who.UserName},
		{name: "invokedBy", text: &who.InvokedBy},
		{name: "sessionContext", members: []target{
			{name: "sessionIssuer", members: []target{{name: "arn", text: &who.SessionContext.SessionIssuer.ARN}}},
		}},
	}
	if !fill(e.CloudTrail, []target{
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
	}) {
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
		if v != whole || slices.ContainsFunc(name, func(c byte) bool { return c == '\\' || c >= 0x80 }) {
			return false
		}
		for n := range targets {
			if t := &targets[n]; sameName(t.name, name) && !t.set(b[start:end]) {
				return false
			}
		}
		if i = skipSpace(b, end); hasPrefix(b[i:], ",") {
			i = skipSpace(b, i+1)
		}
	}
	return true
}

func (t *target) set(value []byte) bool {
	switch {
	case t.raw != nil:
		*t.raw = slices.Clone(value)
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
