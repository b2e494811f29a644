package logfile

import (
	"bytes"
	"errors"
	"fmt"
)

// authenticatorStart is how each line of the authenticator's log begins.
const authenticatorStart = `time="`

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
	var h head
	h.read(second, true)
	return first[0] == '{' || first[0] == '[' || hasPrefix(first, authenticatorStart) || h.startsAsLog()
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
			err = r.readList(other)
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
	return r.problem(r.in.position(0), fmt.Errorf("%q is not a record", line[:min(len(line), 40)]))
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
	for v == atList {
		r.in.advance(n)
		if err := r.readList(h.list); err != nil {
			return err
		}
		r.in.next()
		n, v = r.check(h.resume)
	}
	if v == whole {
		r.in.advance(n)
		return nil
	}
	if err := r.damaged(&h, n, v); err != nil {
		return err
	}
	if err := r.cutAuditLine(&h); err != nil {
		return err
	}
	if !r.in.seek("\n{", "\n"+authenticatorStart) && v == cutShort {
		return errGivenUp
	}
	return nil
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
func (r *Reader) readList(of field) error {
	r.in.advance(1)
	if c, _ := r.in.next(); c == ']' {
		r.in.advance(1)
		r.isLog = r.isLog || of == records || of == events
		return nil
	}
	var h head
	for {
		r.in.next()
		n, v := r.check(func(b []byte) (int, verdict) { return h.read(b, false) })
		if v == whole {
			if err := r.value(&h, n, of == records); err != nil {
				return err
			}
			r.in.advance(n)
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
		if err := r.rejoinList(n, v); err != nil {
			return err
		}
	}
}

// rejoinList moves past damage to the next thing that looks like a record.
func (r *Reader) rejoinList(at int, v verdict) error {
	const recordStart = `{"eventVersion"`
	r.in.advance(min(1, at))
	if !r.in.seek(recordStart, "\n{") {
		if v != cutShort && r.in.failure() != nil {
			return errSkipped // readValues reports the failure
		}
		return errGivenUp
	}
	r.in.next()
	if !hasPrefix(r.in.peek(len(recordStart)), recordStart) {
		return errSkipped
	}
	return nil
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
