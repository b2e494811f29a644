package logfile

import (
	"bytes"
	"errors"
)

// authenticatorStart is how each line of the authenticator's log begins.
const authenticatorStart = `time="`

// holdsValues reports whether the text may be JSON or authenticator lines. A log whose first line is the tail of a
// record, as split and tail -c leave it, counts too.
func holdsValues(start []byte) bool {
	first := bytes.TrimSpace(start)
	if len(first) == 0 {
		return len(start) == sniffSize
	}
	_, second, _ := bytes.Cut(first, []byte("\n"))
	_, _, isStamped := cutStamp(first)
	isJSON := first[0] == '{' || first[0] == '[' && !bracketedPrefix.Match(first) || startsQuotedLine(first)
	return isJSON || isStamped || hasPrefix(first, authenticatorStart) || startsAsLog(second)
}

// startsQuotedLine reports whether the text starts with a record inside a JSON string, as jq prints one without -r.
func startsQuotedLine(text []byte) bool {
	return hasPrefix(text, `"{\"`) || hasPrefix(text, `"time=\"`)
}

// readValues reads JSON values and authenticator lines, one after another.
func (r *Reader) readValues() error {
	for {
		c, found := r.in.next()
		var err error
		switch {
		case !found && r.in.failure() == nil:
			return nil
		case !found:
			r.isLog = r.isLog || r.Foreign == 0
			return r.giveUp(r.in.position(0), describe(r.in.failure()))
		case c == '[' && !bracketedPrefix.Match(r.in.peek(maxPrefix)):
			err = r.readList("", maxWrappers)
		case c == '{', c == '"' && startsQuotedLine(r.in.peek(maxMark)):
			err = r.readTopValue()
		case c == ',' && r.isLog: // records pasted out of an array
			r.in.advance(1)
		case hasPrefix(r.in.peek(len(byteOrderMark)), byteOrderMark): // files joined with cat
			r.in.advance(len(byteOrderMark))
		default:
			err = r.readLine()
		}
		if err != nil && !errors.Is(err, errSkipped) {
			return err
		}
	}
}

// readTopValue reads a value at the top level, or moves past it if it is damaged.
func (r *Reader) readTopValue() error {
	err := r.readValue("", maxWrappers)
	if d, isDamage := errors.AsType[*damage](err); isDamage {
		return r.skipLine(d)
	}
	return err
}

// readValue passes on the records in the value at the window's start, and moves past it. The value is an item of the
// list with some name, or of none. While there is room, it may be a wrapper around further lists. If the error is a
// *damage, the window still starts at the value.
func (r *Reader) readValue(list string, room int) error {
	mayWrap := list == "" && room > 0
	n, isDecoded := r.decodeToSeam()
	if !isDecoded || mayWrap && !r.object.isOfALog() {
		var d *damage
		n, d = r.nextValueEnd(mayWrap)
		if d != nil {
			return d
		}
		if n == atWrapper {
			return r.readWrapper(room - 1)
		}
		r.object.decode(r.in.unread()[:n])
		r.seam.learn(r.in.unread()[n-1:])
	}
	defer r.in.advance(n)
	return r.value(&r.object, list == trailList)
}

// decodeToSeam decodes the text up to the next seam like the last, and reports whether that was one object.
//
// The decoder must be given one whole value, and to find a value's end by its grammar costs as much as to decode it.
// But whatever wrote a log put the same text between its records, such as },{"eventVersion", and a search for that
// costs little. A match in the wrong place does no harm, since the text before it is then not sound JSON.
func (r *Reader) decodeToSeam() (int, bool) {
	const reach = 64 << 10 // what one search may cost where the seams differ
	text := r.in.peek(reach)
	at := r.seam.indexIn(text)
	if at <= 0 {
		return 0, false
	}
	return at + 1, r.object.decode(text[:at+1])
}

// atWrapper is what nextValueEnd gives for an object whose lists are to be streamed.
const atWrapper = -1

// nextValueEnd finds the end of the value at the window's start, and reads on until the window holds all of it.
func (r *Reader) nextValueEnd(mayWrap bool) (int, *damage) {
	for {
		text := r.in.unread()
		if mayWrap && isWrapper(text) {
			return atWrapper, nil
		}
		n, d := valueEnd(text)
		reached := n
		if d != nil {
			reached = d.at
		}
		if reached > MaxRecord {
			return 0, &damage{0, errTooLarge}
		}
		if reached < len(text) || r.in.err != nil { // even a sound value may go on, if it is a number
			return n, d
		}
		r.in.more()
	}
}
