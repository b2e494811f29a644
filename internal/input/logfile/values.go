package logfile

import (
	"bytes"
	"errors"
	"fmt"
)

// authenticatorStart is how each line of the authenticator's log begins.
const authenticatorStart = `time="`

// maxWrappers is how deep arrays of whole logs may nest, as jq -s makes them.
const maxWrappers = 4

var (
	errTooLarge = fmt.Errorf("a record is over the limit of %d MiB", MaxRecord>>20)
	errTooDeep  = fmt.Errorf("a record nests deeper than the limit of %d levels", MaxDepth)
)

// holdsValues reports whether the text may be JSON or authenticator lines. A log whose first line is the tail of a
// record, as split and tail -c leave it, counts too.
func holdsValues(start []byte) bool {
	first := bytes.TrimSpace(start)
	if len(first) == 0 {
		return len(start) == sniffSize
	}
	_, second, _ := bytes.Cut(first, []byte("\n"))
	_, _, isStamped := cutStamp(first)
	var o outline
	o.read(second, true)
	isJSON := first[0] == '{' || first[0] == '[' && !bracketedPrefix.Match(first) || startsQuotedLine(first)
	return isJSON || isStamped || hasPrefix(first, authenticatorStart) || o.startsAsLog()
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
			err = r.readList(other, maxWrappers)
		case c == '{', c == '"' && startsQuotedLine(r.in.peek(maxMark)):
			err = r.readObject()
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

// check runs a syntax check on the unread text, and again on more of it for as long as it ends too soon.
func (r *Reader) check(read func([]byte) (int, status)) (int, status) {
	for {
		n, v := read(r.in.unread())
		if n > MaxRecord {
			return 0, tooLarge
		}
		if v != cutShort || r.in.err != nil {
			return n, v
		}
		r.in.more()
	}
}

// readObject reads an object at the top level: a record, or a wrapper around lists of them.
func (r *Reader) readObject() error {
	var o outline
	n, v := r.check(func(b []byte) (int, status) { return o.read(b, true) })
	if v == whole {
		defer r.in.advance(n)
		return r.value(&o, n, false)
	}
	if v == atList {
		return r.readWrapper(&o, n, maxWrappers)
	}
	// A line that ends early runs on into the next record, and only fails there.
	checked := r.in.unread()[:min(n+1, len(r.in.unread()))]
	if next := bytes.Index(checked, []byte("\n{")); next >= 0 && v != tooDeep {
		n, v = next, malformed
	}
	if err := r.damaged(&o, n, v); err != nil {
		return err
	}
	if err := r.cutAuditLine(&o); err != nil {
		return err
	}
	return r.skipTo(v, "\n{", "\n"+authenticatorStart)
}

// readWrapper streams the lists of an object, the first of which starts n bytes into the window.
func (r *Reader) readWrapper(o *outline, n, room int) error {
	v := atList
	for v == atList {
		r.noteShortfall(o)
		r.in.advance(n)
		if err := r.readList(o.list, room); err != nil {
			return err
		}
		r.in.next()
		n, v = r.check(o.resume)
	}
	if v == whole {
		r.noteShortfall(o)
		r.in.advance(n)
		return nil
	}
	if err := r.damaged(o, n, v); err != nil {
		return err
	}
	if err := r.skipTo(v, "\n{"); err != nil {
		return err
	}
	return errSkipped
}

// cutAuditLine passes on an audit line that ends early, since its first fields still say that a write happened.
func (r *Reader) cutAuditLine(o *outline) error {
	if !o.has(auditID) {
		return nil
	}
	line, fits := r.in.line()
	_, v := o.read(line, false)
	if !fits || v != cutShort || len(o.get(auditID)) == 0 {
		return nil
	}
	return r.emit(Entry{Kube: line})
}

// errSkipped says that damage made the reader leave a list for a later line.
var errSkipped = errors.New("skipped to a later line")

// readList streams the array at the window's start, which is the value of a field, or of none at the top level.
func (r *Reader) readList(of field, room int) error {
	r.in.advance(1)
	if r.in.take(']') {
		r.isLog = r.isLog || of == records || of == events || of == queryResultRows
		return nil
	}
	var o outline
	opening := openingOf(r.in.peek(maxMark))
	for {
		n, v, err := r.readItem(&o, of, room)
		if err != nil {
			return err
		}
		if v == whole {
			if r.in.take(',') {
				continue
			}
			if r.in.take(']') {
				return nil
			}
			n, v = failAt(r.in.unread(), 0)
		}
		r.isLog = r.isLog || of == records && r.Foreign == 0
		if err := r.damaged(&o, n, v); err != nil {
			return err
		}
		r.in.advance(min(1, n)) // or the search would find the damaged item itself
		if err := r.skipToItem(v, opening); err != nil {
			return err
		}
	}
}

// skipToItem moves past damage to the list's next item, which is known by its opening. If a new line of JSON comes
// first, it stops there and returns errSkipped.
func (r *Reader) skipToItem(damage status, opening string) error {
	if err := r.skipTo(damage, opening, "\n{"); err != nil {
		return err
	}
	r.in.next()
	if !hasPrefix(r.in.peek(len(opening)), opening) {
		return errSkipped
	}
	return nil
}

// readItem reads one item of a list and moves past it, or else says how many bytes ahead it is damaged.
func (r *Reader) readItem(o *outline, of field, room int) (int, status, error) {
	mayWrap := of == other && room > 0
	c, _ := r.in.next()
	isRow := c == '[' && r.startsCells(of)
	if c == '[' && mayWrap && !isRow {
		return 0, whole, r.readList(other, room-1)
	}
	n, v := r.check(func(b []byte) (int, status) { return o.read(b, mayWrap) })
	switch v {
	case atList:
		return 0, whole, r.readWrapper(o, n, room-1)
	case whole:
		defer r.in.advance(n)
		if isRow {
			return 0, whole, r.cellsRow(o.text[:n])
		}
		return 0, whole, r.value(o, n, of == records)
	default:
		return n, v, nil
	}
}

// openingOf is a list's first record up to the end of its first key. The others most likely start in the same way.
func openingOf(text []byte) string {
	if end, _, v := skipKey(text, skipSpace(text, 1)); v == whole && text[0] == '{' {
		return string(text[:end])
	}
	return `{"eventVersion"`
}

// skipTo moves past the damage that was last reported, to the nearest of the marks.
func (r *Reader) skipTo(damage status, marks ...string) error {
	if r.in.seek(marks...) {
		return nil
	}
	last := &r.Problems[len(r.Problems)-1]
	switch {
	case damage == cutShort: // that already says why nothing follows
	case r.in.failure() != nil:
		*last = fmt.Errorf("%w, and %w", *last, describe(r.in.failure()))
	default:
		*last = fmt.Errorf("%w, and no record was found after it", *last)
	}
	return errGivenUp
}

// damaged reports a value that failed its check some bytes into the window.
func (r *Reader) damaged(o *outline, at int, v status) error {
	// A file that fails before it has shown anything else may well be a log, and must not be skipped as another kind.
	failedEarly := r.in.failure() != nil && r.Foreign == 0
	r.isLog = r.isLog || o.startsAsLog() || failedEarly
	position := r.in.position(at)
	switch v {
	case tooLarge:
		return r.refuse(position, errTooLarge)
	case tooDeep:
		return r.refuse(position, errTooDeep)
	case cutShort:
		return r.problem(position, describe(r.in.failure()))
	default:
		if c := r.in.unread()[at]; c != '\n' && c != '\r' {
			return r.problem(position, fmt.Errorf("the JSON is corrupt: unexpected %q", r.in.unread()[at:at+1]))
		}
		return r.problem(position, errors.New("the line is cut short"))
	}
}

// refuse ends an input that is past a limit.
func (r *Reader) refuse(at Position, limit error) error {
	if !r.isLog {
		return fmt.Errorf("%w: %s: %w", ErrNotALog, at, limit)
	}
	return r.giveUp(at, limit)
}
