// Package logfile splits a log into records, whatever form it was saved in. It recognises a form by its content and
// never by a file's name, and it streams: memory follows the largest record and not the input.
//
// The forms that scan takes, with what each lacks:
//
//   - A trail's {"Records": [...]} files, arrays, single records, JSON lines.
//   - EventBridge events, and a trail's events in CloudWatch Logs.
//   - aws cloudtrail lookup-events as JSON or text, also with --query 'Events[].CloudTrailEvent', and the console's
//     JSON download.
//   - Logs Insights and log-viewer downloads as CSV, JSON or Markdown, and aws logs get-query-results. Lacks: For a
//     cluster, the account and name unless @log is among the fields.
//   - Results of Athena, CloudTrail Lake, Logs Insights, jq or --query with some columns, as CSV, JSON or the
//     service's get-query-results. Lacks: Whatever was not selected. The report says what that left unchecked.
//   - The console's CSV. Lacks: Request parameters and caller ARNs. Policy texts, tags, access entries and denials
//     are not checked, and session names stand in for principals.
//   - The console's CSV in its 2020 layout. Lacks: Also the account and the tool.
//   - CloudWatch Logs subscription payloads, bare or as a Lambda event. Lacks: The region.
//   - aws logs filter-log-events or tail output, and log exports to S3. Lacks: The account, the region and the
//     cluster.
//   - Raw audit lines or an EventList, from any Kubernetes, and authenticator lines. Lacks: The account, the region
//     and the cluster.
//
// A record may follow a prefix on its line, such as a pod's name from kubectl logs --prefix or stern, or a file's
// name from grep. It may also be a member of another object, such as a log shipper's. A result whose query had not
// finished, hit its limit or has a next page is read, and the report says so.
//
// CSV can use commas, semicolons, tabs or bars, below any title rows. A spreadsheet can destroy what it saves again:
// an account id like 5.28758E+11 or a time like 3/2/2026 9:10 is reported with its line, and never guessed.
//
// A row needs a time, the call's name and its target. Titles are matched without regard to case or punctuation. The
// fields are read from:
//
//   - Time: eventTime, or a title such as time or @timestamp. It may be in words, as in March 2, 2026, 02:00
//     (UTC-07:00), or count from 1970. With no zone it is read as UTC, with a note. An ambiguous zone such as CST is
//     an error.
//   - Target: requestParameters as JSON or as {roleName=web}; columns such as requestParameters.roleName or
//     role_name; or Resources.
//   - Caller: userIdentity, userIdentity.arn, a title such as arn or caller, or Username.
//   - Service: eventSource, or else the call's name. A name that many services use, such as CreateUser, also needs
//     the right parameters and region. What cannot be inferred is noted.
package logfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"holdfast/internal/input/cloudtrail"
	"holdfast/internal/input/kubeaudit"
)

// Limits on the input. CloudTrail's records stay under 1 MB, and nest about a dozen deep.
const (
	MaxRecord = 16 << 20 // bytes in one record, CSV row or subscription payload
	MaxDepth  = 10_000   // arrays and objects inside one another, which is the decoder's own limit

	maxLayers   = 6  // of compression and encoding
	maxProblems = 20 // after which the rest of a file is given up
)

// ErrNotALog marks input that holds no record and does not start as a log.
var ErrNotALog = errors.New("not a CloudTrail or Kubernetes audit log")

// Entry is one record, whole: a CloudTrail record, out of any envelope or export, or a Kubernetes log line.
//
// Its bytes, its Record, its Verb and its Time are valid only during the call that receives it. Even the strings point
// into the reader's buffer, which later records overwrite, so copy any that is to be kept, as Record.CopyStrings does.
type Entry struct {
	// CloudTrail is the text of a CloudTrail record, and Record is that text decoded.
	CloudTrail []byte
	Record     *cloudtrail.Record
	// Err is set if a member has the wrong type, in a record that may hold a fact.
	Err error
	// Kube is a line of a Kubernetes log, and Verb is its verb if it is a whole audit event.
	Kube []byte
	Verb string
	// Time is the record's own time, as it is written there.
	Time string
	// Log is as much as the file says about whose Kubernetes log this is.
	Log kubeaudit.Log
	// Logged is when CloudWatch Logs received the line, if it came from there.
	Logged time.Time
	// EnvelopeAccount is the account of the EventBridge event that held the record.
	EnvelopeAccount string
	// Partial marks a record rebuilt from an export that leaves out request parameters.
	Partial bool
	// LocalTime marks a record whose time had no zone, and was read as UTC.
	LocalTime bool
}

// Position is a place in the text, after unpacking. Both numbers start at 1, and Byte is 0 where it is not known.
type Position struct{ Line, Byte int64 }

func (p Position) String() string {
	if p.Byte == 0 {
		return fmt.Sprintf("line %d", p.Line)
	}
	return fmt.Sprintf("line %d, byte %d", p.Line, p.Byte)
}

// Summary is what reading one input showed, beyond its records.
type Summary struct {
	// Notes say what the input's form does not hold.
	Notes []string
	// Problems name each part that could not be read, with its position.
	Problems []error
	// Foreign counts the values among the records that are no record of any kind.
	Foreign int
}

// Each calls visit for every record in r. It reads on past damage where it can, and then returns the damage as its
// error. For input that is not a log, the error wraps ErrNotALog.
func Each(r io.Reader, visit func(Entry) error) error {
	summary, err := new(Reader).Read(r, func(e *Entry) error { return visit(*e) })
	return errors.Join(append(summary.Problems, err)...)
}

// Reader reads one input after another and keeps its buffers between them. The zero value is ready, and it is not
// safe for concurrent use.
type Reader struct {
	// Other, if set, is given the whole text of an input that holds no record, unpacked.
	Other io.Writer

	layers [maxLayers]layer
	// object is the value being read, and inner is the record in it if it is an envelope or a row.
	object, inner object

	reading
}

// layer holds the buffers for one layer of an input, from the first time that they are needed.
type layer struct {
	buffer []byte
	gzip   gzipReader
}

// reading is the state of one input.
type reading struct {
	Summary
	in    window
	seam  seam // see decodeToSeam
	visit func(*Entry) error
	entry Entry
	outer Entry // what the envelope of the current row says
	// isLog is set once the input has shown itself to be a log. Damage is then reported, and not taken for another
	// kind of file.
	isLog    bool
	row      int64 // the line of the current CSV row
	rowDepth int   // how many rows hold the value being read

	hasPrefixes       bool // records follow other text on their lines, so a line with none is no damage
	hasMangledAccount bool // an account id has been reported
	timesAreUTC       bool // the rows are from a service that prints UTC with no zone
	resultRows        int  // the rows of a query's result that were read
}

// errGivenUp ends an input whose last problem leaves no way to go on.
var errGivenUp = errors.New("given up")

// Read calls visit for every record in src. The error is visit's own, or wraps ErrNotALog; damage is in the summary.
func (r *Reader) Read(src io.Reader, visit func(*Entry) error) (Summary, error) {
	r.reading = reading{visit: visit}
	err := r.unpack(src)
	if err == nil {
		r.in.spill = r.Other
		err = r.split()
	}
	if isOfAnotherKind := !r.isLog || len(r.Problems) == 0; isOfAnotherKind {
		r.in.spillRest()
	}
	r.in.close()
	if errors.Is(err, errGivenUp) {
		err = nil
	}
	if err == nil && !r.isLog {
		err = ErrNotALog
	}
	if errors.Is(err, ErrNotALog) {
		return Summary{}, err
	}
	return r.Summary, err
}

// Position is where the record being visited starts.
func (r *Reader) Position() Position {
	if r.row > 0 {
		return Position{Line: r.row}
	}
	return r.in.position(0)
}

// split reads the unpacked text as a CSV export or as JSON values, whichever it starts as.
func (r *Reader) split() error {
	if first, _, found := bytes.Cut(r.in.peek(sniffSize), []byte("\n")); found && isFence(first) {
		r.in.advance(len(first) + 1)
	}
	start := r.in.peek(sniffSize)
	if layout, found := findHeader(start); found {
		return r.readCSV(layout)
	}
	if cause := unreadableForm(start); cause != nil {
		r.isLog = true
		return r.giveUp(Position{Line: 1}, cause)
	}
	switch {
	case holdsValues(start):
		return r.readValues()
	case holdsPrefixedRecords(start):
		r.hasPrefixes = true
		return r.readValues()
	case r.in.failure() != nil: // damage may be why it does not look like a log
		r.isLog = true
		return r.giveUp(r.in.position(len(r.in.unread())), describe(r.in.failure()))
	}
	return notALog(start)
}

func (r *Reader) emit(e Entry) error {
	r.isLog, r.entry, r.in.spill = true, e, nil
	return r.visit(&r.entry)
}

func (r *Reader) note(text string) {
	if !slices.Contains(r.Notes, text) {
		r.Notes = append(r.Notes, text)
	}
}

func (r *Reader) report(at Position, cause error) {
	r.Problems = append(r.Problems, fmt.Errorf("%s: %w", at, cause))
}

// problem reports damage, and returns errGivenUp once there is too much of it.
func (r *Reader) problem(at Position, cause error) error {
	r.report(at, cause)
	if len(r.Problems) < maxProblems {
		return nil
	}
	return r.giveUp(at, fmt.Errorf("damaged in %d places, so the rest was not read", maxProblems))
}

func (r *Reader) giveUp(at Position, cause error) error {
	r.report(at, cause)
	return errGivenUp
}
