package logfile

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/goccy/go-json"

	"holdfast/internal/input/cloudtrail"
	"holdfast/internal/input/timetext"
)

// object is what every JSON object in a log is decoded into, once. Which members it has tells what it is: a CloudTrail
// record, an audit event, or an envelope around some. Names are matched without regard to case. A member stays raw if
// its type varies, or if it says something even when it is empty.
type object struct {
	cloudtrail.Record
	EventVersion, InsightDetails json.RawMessage

	// Of an audit event.
	AuditID                        json.RawMessage
	Verb, RequestReceivedTimestamp string
	// Of a CloudWatch Logs event. An older audit event has a timestamp too.
	Timestamp, Message json.RawMessage
	// Of an EventBridge event.
	Account, Detail json.RawMessage
	// Each of these marks another envelope.
	CloudTrailEvent, LogEvents, AWSLogs, ResultSet json.RawMessage

	// text is the object's JSON.
	text []byte
	// mistyped is the error for the first of a record's members that has the wrong type. The others are still decoded.
	mistyped error
}

// decode replaces the object with the one in a text, and reports false if the text is not one sound JSON value.
//
// Most records are of no interest, so it allocates nothing for them: its strings point into the text, and the raw
// members that are common reuse their buffers.
func (o *object) decode(text []byte) bool {
	*o = object{
		Record: cloudtrail.Record{
			RequestParameters: o.RequestParameters[:0],
			ResponseElements:  o.ResponseElements[:0],
			Resources:         o.Resources[:0],
		},
		EventVersion: o.EventVersion[:0],
		AuditID:      o.AuditID[:0],
		Detail:       o.Detail[:0],
		text:         text,
	}
	err := json.UnmarshalWithOption(text, o, json.DecodeNoCopyString())
	if _, isMistyped := errors.AsType[*json.UnmarshalTypeError](err); isMistyped {
		o.mistyped = err
		return true
	}
	return err == nil
}

// lostValue stands in a salvaged object for the value of its last member.
const lostValue = `"?"`

// salvage decodes as much of an object as comes before any damage, to tell what it was. Of {"a":1,"b":[2 it reads
// {"a":1,"b":"?"}. The result is empty for a text that does not start as an object.
func salvage(text []byte) *object {
	var last member
	for m := range members(text) {
		last = m
	}
	o := new(object)
	if last.nameEnd > 0 {
		o.decode(slices.Concat(text[:last.nameEnd], []byte(":"+lostValue+"}")))
	}
	return o
}

func has(member json.RawMessage) bool { return len(member) > 0 }

// isTrail reports whether the object is a CloudTrail record of a call, and not an Insights event.
func (o *object) isTrail() bool {
	return !has(o.InsightDetails) && (o.EventName != "" || o.EventSource != "" || has(o.EventVersion))
}

func (o *object) isRecord() bool { return o.isTrail() || has(o.AuditID) }

// isOfALog reports whether the object is a record, or an envelope that only a log has.
func (o *object) isOfALog() bool {
	isEvent := has(o.Detail) && has(o.Account)
	return o.isRecord() || isEvent || has(o.CloudTrailEvent) || has(o.LogEvents) || has(o.AWSLogs)
}

// startsAsLog reports whether a text opens with a part of a log, whole or not.
func startsAsLog(text []byte) bool {
	for m := range members(text) {
		if m.name == trailList {
			return true
		}
	}
	return salvage(text).isOfALog()
}

// isCutDown reports whether a query has picked, renamed or reprinted a CloudTrail record's fields, so that it must be
// rebuilt as a row.
func (o *object) isCutDown() bool {
	switch {
	case o.EventName == "":
		return !has(o.EventVersion) && o.EventSource != ""
	case o.EventSource == "" || o.isReprinted() || o.hasTimeInWords() || o.hasDottedMembers():
		return true
	default:
		looksWhole := has(o.EventVersion) || o.hasIdentity() && o.RecipientAccountID != ""
		return !looksWhole
	}
}

func (o *object) hasIdentity() bool { return o.UserIdentity != cloudtrail.Identity{} }

// isReprinted reports whether the parameters or the identity are text, as Athena prints them, and not objects.
func (o *object) isReprinted() bool {
	if hasPrefix(o.RequestParameters, `"`) {
		return true
	}
	if o.mistyped == nil {
		return false
	}
	var printed struct{ UserIdentity json.RawMessage }
	return json.Unmarshal(o.text, &printed) == nil && hasPrefix(printed.UserIdentity, `"`)
}

// hasTimeInWords reports whether eventTime names its zone in some way other than CloudTrail's own final Z.
func (o *object) hasTimeInWords() bool {
	if strings.HasSuffix(o.EventTime, "Z") {
		return false
	}
	when, err := timetext.Parse(o.EventTime)
	return err == nil && when.HasZone
}

// hasDottedMembers reports whether a record's structures were flattened, as into "userIdentity.arn".
func (o *object) hasDottedMembers() bool {
	hasStructures := has(o.RequestParameters) || o.hasIdentity()
	return !hasStructures && bytes.Contains(o.text, []byte(`"userIdentity.`))
}

// isFlattened reports whether an audit event's fields are columns, as Logs Insights gives them. A whole event is
// passed over at the cost of one comparison, since it starts with its kind.
func (o *object) isFlattened() bool {
	return !hasPrefix(o.text, `{"kind"`) && o.Verb != "" && bytes.Contains(o.text, []byte(`"objectRef.resource"`))
}
