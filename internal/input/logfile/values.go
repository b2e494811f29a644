package logfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"time"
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
	var h head
	h.read(second, true)
	return first[0] == '{' || first[0] == '[' || hasPrefix(first, authenticatorStart) || isStamped || h.startsAsLog()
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
		case c == '[':
			err = r.readList(other, maxWrappers)
		case c == '{':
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

func (r *Reader) readLine() error {
	line, fits := r.in.line()
	if !fits {
		return r.giveUp(r.in.position(0), errTooLarge)
	}
	defer r.in.advance(len(line))
	if hasPrefix(line, authenticatorStart) {
		return r.kubeLine(line, Entry{})
	}
	if logged, text, isStamped := cutStamp(line); isStamped {
		return r.logLine(text, Entry{Logged: logged})
	}
	return r.problem(r.in.position(0), fmt.Errorf("%q is not a record", line[:min(len(line), 40)]))
}

// cutStamp splits a line as CloudWatch Logs exports it to S3, or as aws logs tail prints it: a time, perhaps the
// stream's name, and the message.
func cutStamp(line []byte) (logged time.Time, text []byte, found bool) {
	stamp, text, _ := bytes.Cut(line, []byte(" "))
	if len(stamp) > len(time.RFC3339Nano) || logged.UnmarshalText(stamp) != nil {
		return logged, nil, false
	}
	if !hasPrefix(text, "{") && !hasPrefix(text, authenticatorStart) {
		_, text, _ = bytes.Cut(text, []byte(" "))
	}
	return logged, text, true
}

// check runs a syntax check on the unread text, and again on more of it for as long as it ends too soon.
func (r *Reader) check(read func([]byte) (int, verdict)) (int, verdict) {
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
	var h head
	n, v := r.check(func(b []byte) (int, verdict) { return h.read(b, true) })
	if v == whole {
		defer r.in.advance(n)
		return r.value(&h, n, false)
	}
	if v == atList {
		return r.readWrapper(&h, n, maxWrappers)
	}
	// A line that ends early runs on into the next record, and only fails there.
	if next := bytes.Index(r.in.unread()[:min(n+1, len(r.in.unread()))], []byte("\n{")); next >= 0 && v != tooDeep {
		n, v = next, malformed
	}
	if err := r.damaged(&h, n, v); err != nil {
		return err
	}
	if err := r.cutAuditLine(&h); err != nil {
		return err
	}
	return r.skipTo(v, "\n{", "\n"+authenticatorStart)
}

// readWrapper streams the lists of an object, the first of which starts n bytes into the window.
func (r *Reader) readWrapper(h *head, n, room int) error {
	v := atList
	for v == atList {
		r.in.advance(n)
		if err := r.readList(h.list, room); err != nil {
			return err
		}
		r.in.next()
		n, v = r.check(h.resume)
	}
	if v == whole {
		r.in.advance(n)
		return nil
	}
	if err := r.damaged(h, n, v); err != nil {
		return err
	}
	return cmp.Or(r.skipTo(v, "\n{"), errSkipped)
}

// cutAuditLine passes on an audit line that ends early, since its first fields still say that a write happened.
func (r *Reader) cutAuditLine(h *head) error {
	if !h.has(auditID) {
		return nil
	}
	line, fits := r.in.line()
	if _, v := h.read(line, false); !fits || v != cutShort || len(h.get(auditID)) == 0 {
		return nil
	}
	return r.emit(Entry{Kube: line})
}

// errSkipped says that damage made the reader leave a list for a later line.
var errSkipped = errors.New("skipped to a later line")

// readList streams the array at the window's start, which is the value of a field, or of none at the top level.
func (r *Reader) readList(of field, room int) error {
	r.in.advance(1)
	if c, _ := r.in.next(); c == ']' {
		r.in.advance(1)
		r.isLog = r.isLog || of == records || of == events
		return nil
	}
	var h head
	opening := openingOf(r.in.peek(maxMark))
	for {
		n, v, err := r.readItem(&h, of, room)
		if err != nil {
			return err
		}
		if v == whole {
			if c, _ := r.in.next(); c == ',' {
				r.in.advance(1)
				continue
			} else if c == ']' {
				r.in.advance(1)
				return nil
			}
			n, v = failAt(r.in.unread(), 0)
		}
		r.isLog = r.isLog || of == records && r.Foreign == 0
		if err := r.damaged(&h, n, v); err != nil {
			return err
		}
		r.in.advance(min(1, n))
		if err := r.skipTo(v, opening, "\n{"); err != nil {
			return err
		}
		if r.in.next(); !hasPrefix(r.in.peek(len(opening)), opening) {
			return errSkipped
		}
	}
}

// readItem reads one item of a list and moves past it, or else says how many bytes ahead it is damaged.
func (r *Reader) readItem(h *head, of field, room int) (int, verdict, error) {
	mayWrap := of == other && room > 0
	if c, _ := r.in.next(); c == '[' && mayWrap {
		return 0, whole, r.readList(other, room-1)
	}
	n, v := r.check(func(b []byte) (int, verdict) { return h.read(b, mayWrap) })
	switch v {
	case atList:
		return 0, whole, r.readWrapper(h, n, room-1)
	case whole:
		defer r.in.advance(n)
		return 0, whole, r.value(h, n, of == records)
	}
	return n, v, nil
}

// openingOf is a list's first record up to the end of its first key. The others most likely start in the same way.
func openingOf(text []byte) string {
	if end, _, v := skipKey(text, skipSpace(text, 1)); v == whole && text[0] == '{' {
		return string(text[:end])
	}
	return `{"eventVersion"`
}

// skipTo moves past the damage that was last reported, to the nearest of the marks.
func (r *Reader) skipTo(damage verdict, marks ...string) error {
	if r.in.seek(marks...) {
		return nil
	}
	if last := &r.Problems[len(r.Problems)-1]; damage != cutShort && r.in.failure() != nil {
		*last = fmt.Errorf("%w, and %w", *last, describe(r.in.failure()))
	} else if damage != cutShort {
		*last = fmt.Errorf("%w, and no record was found after it", *last)
	}
	return errGivenUp
}

// damaged reports a value that failed its check some bytes into the window.
func (r *Reader) damaged(h *head, at int, v verdict) error {
	r.isLog = r.isLog || h.startsAsLog() || r.in.failure() != nil && r.Foreign == 0
	switch position := r.in.position(at); v {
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
