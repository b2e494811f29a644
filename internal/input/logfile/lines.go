package logfile

import (
	"bytes"
	"fmt"
	"regexp"
	"time"

	"holdfast/internal/input/timetext"
)

// maxPrefix is the longest text that may stand before a record on its line.
const maxPrefix = 512

// bracketedPrefix matches a line that starts as kubectl logs --prefix starts it, and so is not a JSON list.
var bracketedPrefix = regexp.MustCompile(`^\[[\w./:@+ -]*[/:a-z][\w./:@+ -]*\][ \t]`)

// readLine reads a line that does not start with JSON.
func (r *Reader) readLine() error {
	line, fits := r.in.line()
	if !fits {
		return r.giveUp(r.in.position(0), errTooLarge)
	}
	if hasPrefix(line, authenticatorStart) {
		defer r.in.advance(len(line))
		return r.kubeLine(line, Entry{})
	}
	if start, end, found := findRecord(line); found {
		r.hasPrefixes = true
		defer r.in.advance(end + restOfRow(line[end:]))
		return r.logLine(line[start:end], Entry{Logged: timeIn(line[:start])})
	}
	defer r.in.advance(len(line))
	if logged, text, isStamped := cutStamp(line); isStamped {
		return r.logLine(text, Entry{Logged: logged})
	}
	if isFence(line) {
		return nil
	}
	if r.hasPrefixes && !namesRecordField(line) {
		if !furniture.Match(line) {
			r.Foreign++
		}
		return nil
	}
	return r.problem(r.in.position(0), fmt.Errorf("%q is not a record", line[:min(len(line), 40)]))
}

// namesRecordField reports whether a text that could not be read as a record still looks like a part of one.
func namesRecordField(text []byte) bool {
	return bytes.Contains(text, []byte("eventName")) || bytes.Contains(text, []byte("auditID"))
}

// isFence reports whether a line opens or closes a Markdown block, as when a log is copied out of a ticket.
func isFence(line []byte) bool { return hasPrefix(line, "```") && !bytes.ContainsAny(line, "{[") }

// furniture matches the lines that --output text and Markdown put around records, which hold nothing more.
var furniture = regexp.MustCompile(`^((RESOURCES|RESULTS|STATISTICS|SEARCHEDLOGSTREAMS)\t|[|: -]+$)`)

// findRecord finds the record on a line that starts with something else: a pod's name, a time, a file's name from
// grep, or the other columns of --output text. A prefix has no quotes or braces, so the tail of a damaged record is
// never taken for one.
func findRecord(line []byte) (start, end int, found bool) {
	start = bytes.IndexAny(line[:min(len(line), maxPrefix)], `{}"`)
	if start < 0 {
		return 0, 0, false
	}
	if before, isText := bytes.CutSuffix(line[:start+1], []byte(authenticatorStart)); isText {
		text, _, _ := bytes.Cut(line[len(before):], []byte("\t"))
		text = bytes.TrimRight(text, " |")
		return len(before), len(before) + len(text), bytes.Contains(text, []byte(" level="))
	}
	o := new(object)
	n, d := valueEnd(line[start:])
	if d == nil {
		o.decode(line[start : start+n])
	} else {
		o, n = salvage(line[start:]), len(line)-start
	}
	isRecord := has(o.EventVersion) || o.EventName != "" && o.EventTime != "" || has(o.AuditID)
	return start, start + n, isRecord
}

// withoutPrefix gives the record in a message, which nearly always is a record and nothing else.
func withoutPrefix(message []byte) []byte {
	if hasPrefix(message, "{") || hasPrefix(message, authenticatorStart) {
		return message
	}
	if start, end, found := findRecord(message); found {
		return message[start:end]
	}
	return message
}

// restOfRow is how much of the text after a record belongs to it: its other columns, up to any further record.
func restOfRow(rest []byte) int {
	for _, mark := range []string{"{", authenticatorStart} {
		rest, _, _ = bytes.Cut(rest, []byte(mark))
	}
	return len(rest)
}

// timeIn finds a time among the words of a prefix, and is zero if there is none.
func timeIn(prefix []byte) time.Time {
	for word := range bytes.FieldsSeq(prefix) {
		if word[0] < '0' || word[0] > '9' {
			continue
		}
		if when, err := timetext.Parse(string(word)); err == nil {
			return when.UTC
		}
	}
	return time.Time{}
}

// holdsPrefixedRecords reports whether a record follows a prefix on one of the first lines of a text.
func holdsPrefixedRecords(text []byte) bool {
	for line := range bytes.Lines(text) {
		start, _, found := findRecord(bytes.TrimRight(line, "\r\n"))
		isQuoted := bytes.ContainsAny(line[:start], "`'=") // as in a script or a page about logs
		if found && len(bytes.TrimSpace(line[:start])) > 0 && !isQuoted {
			return true
		}
	}
	return false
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
