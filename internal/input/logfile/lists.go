package logfile

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

// A list of records may be of any length, so it is read one item at a time. So is its wrapper, the object that has it
// as a member, such as {"Records": [...]}.

// The names of the lists, in lower case.
const (
	trailList    = "records"
	eventsList   = "events" // of lookup-events and filter-log-events
	auditList    = "items"
	insightsList = "results"
	lakeList     = "queryresultrows"
)

var listNames = []string{trailList, eventsList, auditList, insightsList, lakeList}

// maxWrappers is how deep whole logs may lie inside arrays, as jq -s puts them.
const maxWrappers = 5

// isWrapper reports whether a text opens an object that comes to a list of records before it shows itself to be one.
func isWrapper(text []byte) bool {
	for m := range members(text) {
		if m.isList && slices.Contains(listNames, m.name) {
			return !salvage(text[:m.nameEnd]).isRecord()
		}
	}
	return false
}

// readWrapper reads the wrapper at the window's start.
func (r *Reader) readWrapper(room int) error {
	r.in.advance(1)
	for {
		err := r.readMember(room)
		if err == nil && r.in.take(',') {
			continue
		}
		if err == nil {
			err = r.expect('}')
		}
		if d, isDamage := errors.AsType[*damage](err); isDamage {
			return r.skipWrapper(d)
		}
		return err
	}
}

// readMember reads one member of a wrapper: a list, or something that may say that the list is not complete.
func (r *Reader) readMember(room int) error {
	if c, _ := r.in.next(); c != '"' {
		return unexpectedAt(r.in.unread(), 0)
	}
	quoted, err := r.takeValue()
	if err != nil {
		return err
	}
	name := strings.ToLower(string(unquote(quoted)))
	if err := r.expect(':'); err != nil {
		return err
	}
	if c, _ := r.in.next(); c == '[' && slices.Contains(listNames, name) {
		return r.readList(name, room)
	}
	value, err := r.takeValue()
	if err != nil {
		return err
	}
	r.noteShortfall(name, value)
	return nil
}

// takeValue moves past the value at the window's start. Its text is valid until the window is next filled.
func (r *Reader) takeValue() ([]byte, error) {
	n, d := r.nextValueEnd(false)
	if d != nil {
		return nil, d
	}
	defer r.in.advance(n)
	return r.in.unread()[:n], nil
}

// expect moves past a punctuation mark, or returns the damage that stands in its place.
func (r *Reader) expect(mark byte) error {
	if r.in.take(mark) {
		return nil
	}
	return unexpectedAt(r.in.unread(), 0)
}

// readList reads the array at the window's start. It has a name if it is a member of a wrapper.
func (r *Reader) readList(name string, room int) error {
	r.in.advance(1)
	if r.in.take(']') {
		r.isLog = r.isLog || name == trailList || name == eventsList || name == lakeList
		return nil
	}
	opening := openingOf(r.in.peek(maxMark))
	for {
		err := r.readItem(name, room)
		if err == nil && r.in.take(',') {
			continue
		}
		if err == nil {
			err = r.expect(']')
		}
		d, isDamage := errors.AsType[*damage](err)
		if !isDamage {
			return err
		}
		r.isLog = r.isLog || name == trailList && r.Foreign == 0
		if err := r.skipItem(d, opening); err != nil {
			return err
		}
	}
}

// readItem reads one item of a list: a row of cells, a further list, or any other value.
func (r *Reader) readItem(list string, room int) error {
	c, _ := r.in.next()
	switch {
	case c == '[' && r.startsCells(list):
		n, d := r.nextValueEnd(false)
		if d != nil {
			return d
		}
		defer r.in.advance(n)
		return r.cellsRow(r.in.unread()[:n])
	case c == '[' && list == "" && room > 0:
		return r.readList("", room-1)
	default:
		return r.readValue(list, room)
	}
}

var openingPattern = regexp.MustCompile(`^(\{\s*"[^"]*")\s*:`)

// openingOf is a list's first record up to the end of its first name. The others most likely start in the same way.
func openingOf(text []byte) string {
	if match := openingPattern.FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return `{"eventVersion"`
}
