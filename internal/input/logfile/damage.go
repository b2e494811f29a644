package logfile

import (
	"bytes"
	"errors"
	"fmt"
)

// After damage in JSON, nothing says where the next record starts. The functions here report the damage, and search
// for the text that a record is likely to start with.

// newLine is the start of a further value at the top level.
const newLine = "\n{"

// errSkipped says that damage made the reader leave a list for a later line.
var errSkipped = errors.New("skipped to a later line")

// skipLine moves past a damaged value at the top level.
func (r *Reader) skipLine(d *damage) error {
	// A line that ends early runs on into the next record, and only fails there.
	checked := r.in.unread()[:min(d.at+1, len(r.in.unread()))]
	if next := bytes.Index(checked, []byte(newLine)); next >= 0 && !errors.Is(d.cause, errTooDeep) {
		d = &damage{next, errCutLine}
	}
	if err := r.reportDamage(d); err != nil {
		return err
	}
	if err := r.cutAuditLine(); err != nil {
		return err
	}
	return r.skipTo(d, newLine, "\n"+authenticatorStart)
}

// cutAuditLine passes on an audit line that ends early, since its first fields still say that a write happened.
func (r *Reader) cutAuditLine() error {
	line, fits := r.in.line()
	id := salvage(line).AuditID
	if !fits || len(unquote(id)) == 0 || string(id) == lostValue {
		return nil
	}
	if _, d := valueEnd(line); d != nil && errors.Is(d.cause, errCutShort) {
		return r.emit(Entry{Kube: line})
	}
	return nil
}

// skipWrapper moves past a wrapper that is damaged outside its lists.
func (r *Reader) skipWrapper(d *damage) error {
	if err := r.reportDamage(d); err != nil {
		return err
	}
	if err := r.skipTo(d, newLine); err != nil {
		return err
	}
	return errSkipped
}

// skipItem moves to a list's next item, which is known by its opening. If a new line of JSON comes first, it stops
// there and returns errSkipped.
func (r *Reader) skipItem(d *damage, opening string) error {
	if err := r.reportDamage(d); err != nil {
		return err
	}
	r.in.advance(min(1, d.at)) // or the search would find the damaged item itself
	if err := r.skipTo(d, opening, newLine); err != nil {
		return err
	}
	r.in.next()
	if !hasPrefix(r.in.peek(len(opening)), opening) {
		return errSkipped
	}
	return nil
}

// skipTo moves past the damage that was last reported, to the nearest of the marks.
func (r *Reader) skipTo(d *damage, marks ...string) error {
	if r.in.seek(marks...) {
		return nil
	}
	last := &r.Problems[len(r.Problems)-1]
	switch {
	case errors.Is(d.cause, errCutShort): // that already says why nothing follows
	case r.in.failure() != nil:
		*last = fmt.Errorf("%w, and %w", *last, describe(r.in.failure()))
	default:
		*last = fmt.Errorf("%w, and no record was found after it", *last)
	}
	return errGivenUp
}

// reportDamage reports damage to the value at the window's start. An input that is past a limit ends there.
func (r *Reader) reportDamage(d *damage) error {
	// A file that fails before it has shown anything else may well be a log, and must not be skipped as another kind.
	failedEarly := r.in.failure() != nil && r.Foreign == 0
	r.isLog = r.isLog || failedEarly || startsAsLog(r.in.unread())
	at := r.in.position(d.at)
	isPastLimit := errors.Is(d.cause, errTooLarge) || errors.Is(d.cause, errTooDeep)
	switch {
	case isPastLimit && !r.isLog:
		return fmt.Errorf("%w: %s: %w", ErrNotALog, at, d.cause)
	case isPastLimit:
		return r.giveUp(at, d.cause)
	case errors.Is(d.cause, errCutShort):
		return r.problem(at, describe(r.in.failure()))
	default:
		return r.problem(at, d.cause)
	}
}
