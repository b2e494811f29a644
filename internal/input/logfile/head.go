package logfile

import (
	"bytes"
	"encoding/json"
	"strings"
	"unicode/utf8"
)

// field is a top-level member that tells what an object is, or that a Skim holds.
type field uint8

const (
	other field = iota

	eventVersion
	eventTime
	eventName
	eventSource
	errorCode
	awsRegion
	recipientAccountID
	insightDetails

	auditID
	verb
	receivedAt
	timestamp

	detail
	account
	cloudTrailEvent
	message
	logEvents
	awslogs

	records // the lists that are streamed come last
	events
	items

	fieldCount
)

var fieldNames = [fieldCount]string{
	eventVersion: "eventVersion", eventTime: "eventTime", eventName: "eventName", eventSource: "eventSource",
	errorCode: "errorCode", awsRegion: "awsRegion", recipientAccountID: "recipientAccountId", insightDetails: "insightDetails",
	auditID: "auditID", verb: "verb", receivedAt: "requestReceivedTimestamp", timestamp: "timestamp",
	detail: "detail", account: "account", cloudTrailEvent: "CloudTrailEvent", message: "message", logEvents: "logEvents",
	awslogs: "awslogs", records: "Records", events: "Events", items: "items",
}

// slot is a hash of an ASCII name of three or more bytes that ignores case. No two of fieldNames share one.
func slot[T string | []byte](name T) uint8 {
	n := len(name)
	return uint8(n&0xff)*8 + name[n-3]&31*2 + name[0]&31
}

var fieldBySlot = func() (table [256]field) {
	for f := other + 1; f < fieldCount; f++ {
		table[slot(fieldNames[f])] = f
	}
	return table
}()

// plainField finds the field for an ASCII name with no escapes. Like encoding/json, it ignores case.
func plainField(name []byte) field {
	if len(name) < 3 {
		return other
	}
	f := fieldBySlot[slot(name)]
	if f == other || !sameName(fieldNames[f], name) {
		return other
	}
	return f
}

// sameName compares ASCII names without regard to case.
func sameName(want string, name []byte) bool {
	return len(want) == len(name) && (want == string(name) || strings.EqualFold(want, string(name)))
}

// quotedField finds the field for any name, given with its quotes.
func quotedField(quoted []byte) field {
	name := string(unquote(quoted))
	for f := other + 1; f < fieldCount; f++ {
		if strings.EqualFold(fieldNames[f], name) {
			return f
		}
	}
	return other
}

// unquote decodes a sound JSON string, and gives nil for any other value. It copies only if it must.
func unquote(value []byte) []byte {
	if len(value) < 2 || value[0] != '"' {
		return nil
	}
	if bytes.IndexByte(value, '\\') < 0 && utf8.Valid(value) {
		return value[1 : len(value)-1]
	}
	var text string
	_ = json.Unmarshal(value, &text) // its syntax has been checked
	return []byte(text)
}

// head is where an object's fields lie in its text.
type head struct {
	text  []byte
	seen  uint32 // a bit for each field, set as soon as its name is read
	plain uint32 // a bit for each field that is a string of ASCII with no escapes
	spans [fieldCount]struct{ start, end int32 }
	list  field // the member at which the check stopped with atList
}

func (h *head) has(f field) bool { return h.seen&(1<<f) != 0 }

func (h *head) raw(f field) []byte { return h.text[h.spans[f].start:h.spans[f].end] }

func (h *head) startsWith(f field, c byte) bool { return len(h.raw(f)) > 0 && h.raw(f)[0] == c }

// get decodes a field that is a string.
func (h *head) get(f field) []byte {
	raw := h.raw(f)
	if h.plain&(1<<f) != 0 {
		return raw[1 : len(raw)-1]
	}
	return unquote(raw)
}

func (h *head) isTrail() bool {
	return !h.has(insightDetails) && (h.has(eventName) || h.has(eventSource) || h.has(eventVersion))
}

// startsAsLog reports whether a damaged object had shown itself to be part of a log.
func (h *head) startsAsLog() bool {
	return h.isTrail() || h.has(auditID) || h.has(cloudTrailEvent) || h.has(logEvents) || h.has(records) || h.has(awslogs) ||
		h.has(detail) && h.has(account)
}

// read checks the value at the start of b, and notes its fields if it is an object. With stream set, it stops at the
// opening bracket of a list of records.
func (h *head) read(b []byte, stream bool) (int, verdict) {
	*h = head{text: b}
	if len(b) == 0 || b[0] != '{' {
		return skipValue(b, 0, MaxDepth)
	}
	i := skipSpace(b, 1)
	if i < len(b) && b[i] == '}' {
		return i + 1, whole
	}
	return h.members(i, stream)
}

// resume checks the rest of an object, after a list that was streamed.
func (h *head) resume(b []byte) (int, verdict) {
	*h = head{text: b}
	switch {
	case hasPrefix(b, "}"):
		return 1, whole
	case hasPrefix(b, ","):
		return h.members(skipSpace(b, 1), true)
	}
	return failAt(b, 0)
}

func (h *head) members(i int, stream bool) (int, verdict) {
	b := h.text
	for {
		var f field
		var start int
		var v verdict
		if end := skipPlain(b, i+1); pairAt(b, end, '"', ':') && b[i] == '"' {
			f, start = plainField(b[i+1:end]), skipSpace(b, end+2)
		} else if end, start, v = skipKey(b, i); v == whole {
			f = quotedField(b[i:end])
		}
		if h.seen |= 1 << f; v != whole || start == len(b) {
			return failAt(b, start)
		}
		if f >= records && stream && b[start] == '[' && !h.isTrail() && !h.has(auditID) {
			h.list = f
			return start, atList
		}
		if b[start] != '"' {
			i, v = skipValue(b, start, MaxDepth-1)
		} else if i = skipPlain(b, start+1); i < len(b) && b[i] == '"' {
			i++
			h.plain |= 1 << f
		} else {
			i, v = skipString(b, i)
			h.plain &^= 1 << f
		}
		if v != whole {
			return i, v
		}
		// Of two members with one name, encoding/json keeps the last that is a string.
		if f != other && (b[start] == '"' || !h.startsWith(f, '"')) {
			h.spans[f].start, h.spans[f].end = int32(start), int32(i)
		}
		switch i = skipSpace(b, i); {
		case i < len(b) && b[i] == ',':
			i = skipSpace(b, i+1)
		case i < len(b) && b[i] == '}':
			return i + 1, whole
		default:
			return failAt(b, i)
		}
	}
}
