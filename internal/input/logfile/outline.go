package logfile

import (
	"bytes"

	"holdfast/internal/input/timetext"
)

// outline is an object's top-level fields, as places in its text. They are noted while its syntax is checked.
type outline struct {
	text  []byte
	seen  uint32 // a bit for each field, set as soon as its name is read
	plain uint32 // a bit for each field that is a string of ASCII with no escapes
	spans [fieldCount]struct{ start, end int32 }
	list  field // the member at which the check stopped with atList
}

func (o *outline) has(f field) bool { return o.seen&(1<<f) != 0 }

// raw is the JSON of a field, and is empty if the object does not have it whole.
func (o *outline) raw(f field) []byte { return o.text[o.spans[f].start:o.spans[f].end] }

func (o *outline) startsWith(f field, c byte) bool { return len(o.raw(f)) > 0 && o.raw(f)[0] == c }

// get decodes a field that is a string.
func (o *outline) get(f field) []byte {
	raw := o.raw(f)
	if o.plain&(1<<f) != 0 {
		return raw[1 : len(raw)-1]
	}
	return unquote(raw)
}

// isTrail reports whether the object is a CloudTrail record of a call, and not an Insights event.
func (o *outline) isTrail() bool {
	return !o.has(insightDetails) && (o.has(eventName) || o.has(eventSource) || o.has(eventVersion))
}

// isCutDown reports whether a query has picked, renamed or reprinted a CloudTrail record's fields, so that it must be
// rebuilt as a row. It reads only what the check has noted, since every record is asked.
func (o *outline) isCutDown() bool {
	const emptyString = len(`""`)
	hasSource := o.startsWith(eventSource, '"') && len(o.raw(eventSource)) > emptyString
	isReprinted := o.startsWith(requestParameters, '"') || o.startsWith(userIdentity, '"')
	switch {
	case !o.has(eventName):
		return !o.has(eventVersion) && o.has(eventSource)
	case !hasSource || isReprinted || o.hasTimeInWords() || o.hasDottedMembers():
		return true
	default:
		looksWhole := o.has(eventVersion) || o.has(userIdentity) && o.has(recipientAccountID)
		return !looksWhole
	}
}

// hasTimeInWords reports whether eventTime names its zone in some way other than CloudTrail's own final Z.
func (o *outline) hasTimeInWords() bool {
	if raw := o.raw(eventTime); len(raw) < 2 || raw[len(raw)-2] == 'Z' {
		return false
	}
	when, err := timetext.Parse(string(o.get(eventTime)))
	return err == nil && when.HasZone
}

// hasDottedMembers reports whether a record's structures were flattened, as into "userIdentity.arn". Its text is
// searched only if it lacks them both.
func (o *outline) hasDottedMembers() bool {
	if o.has(userIdentity) || o.has(requestParameters) {
		return false
	}
	const within = 4 << 10 // the text goes on past the record, and the identity comes early in it
	return bytes.Contains(o.text[:min(len(o.text), within)], []byte(`"userIdentity.`))
}

func (o *outline) isRecord() bool { return o.isTrail() || o.has(auditID) }

// startsAsLog reports whether a damaged object had shown itself to be part of a log.
func (o *outline) startsAsLog() bool {
	isEnvelope := o.has(detail) && o.has(account)
	wrapsRecords := o.has(cloudTrailEvent) || o.has(logEvents) || o.has(records) || o.has(awslogs)
	return o.isRecord() || isEnvelope || wrapsRecords
}

// read checks the value at the start of b, and notes its fields if it is an object. With stream set, it stops at the
// opening bracket of a list of records.
func (o *outline) read(b []byte, stream bool) (int, status) {
	*o = outline{text: b}
	if !isAt(b, 0, '{') {
		return skipValue(b, 0, MaxDepth)
	}
	i := skipSpace(b, 1)
	if isAt(b, i, '}') {
		return i + 1, whole
	}
	return o.members(i, stream)
}

// readAll checks that the text is one value and nothing more.
func (o *outline) readAll(text []byte) status {
	n, v := o.read(text, false)
	if v == whole && n < len(text) {
		return malformed
	}
	return v
}

// resume checks the rest of an object, after a list that was streamed.
func (o *outline) resume(b []byte) (int, status) {
	*o = outline{text: b}
	switch {
	case hasPrefix(b, "}"):
		return 1, whole
	case hasPrefix(b, ","):
		return o.members(skipSpace(b, 1), true)
	}
	return failAt(b, 0)
}

// members checks an object from the name of one member to its end, and notes the fields among them.
func (o *outline) members(i int, stream bool) (int, status) {
	b := o.text
	for {
		f, start, v := readKey(b, i)
		o.seen |= 1 << f
		if v != whole || start == len(b) {
			return failAt(b, start)
		}
		if f >= records && stream && b[start] == '[' && !o.isRecord() {
			o.list = f
			return start, atList
		}
		end, v := o.readValue(f, start)
		if v != whole {
			return end, v
		}
		i = skipSpace(b, end)
		if !isAt(b, i, ',') {
			return closeAt(b, i, '}')
		}
		i = skipSpace(b, i+1)
	}
}

// readKey reads a member's name and its colon. It returns the member's field, and where its value starts.
func readKey(b []byte, i int) (field, int, status) {
	end := skipPlain(b, i+1)
	if pairAt(b, end, '"', ':') && b[i] == '"' {
		return plainField(b[i+1 : end]), skipSpace(b, end+2), whole
	}
	end, start, v := skipKey(b, i)
	if v != whole {
		return other, start, v
	}
	return quotedField(b[i:end]), start, whole
}

// readValue checks the value of a field, and notes where it lies.
func (o *outline) readValue(f field, start int) (end int, v status) {
	b := o.text
	isString := b[start] == '"'
	if isString {
		end, v = o.readString(f, start)
	} else {
		end, v = skipValue(b, start, MaxDepth-1)
	}
	// Of two members with one name, encoding/json keeps the last that is a string.
	if v == whole && f != other && (isString || !o.startsWith(f, '"')) {
		o.spans[f].start, o.spans[f].end = int32(start), int32(end)
	}
	return end, v
}

// readString checks a field that is a string, and notes whether it is plain.
func (o *outline) readString(f field, start int) (int, status) {
	end := skipPlain(o.text, start+1)
	if isAt(o.text, end, '"') {
		o.plain |= 1 << f
		return end + 1, whole
	}
	o.plain &^= 1 << f
	return skipString(o.text, end)
}
