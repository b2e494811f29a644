package logfile

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/goccy/go-json"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/cloudtrail"
	"holdfast/internal/input/kubeaudit"
	"holdfast/internal/input/timetext"
)

// header names the cells of a row. A row is what a query or an export has made of one record, whether it was saved as
// CSV, as a flat JSON object or as a service's list of cells.
type header struct {
	titles  []string
	columns map[string]int // by columnKey, and by the usual name of a column that has another
}

// otherNames lists, best first, what people and tools call the columns that a record is rebuilt from.
var otherNames = []struct {
	column string
	names  []string
}{
	{"eventtime", []string{"eventtimeutc", "time", "timestamp", "datetime", "date", "when", "ts", "stagetimestamp"}},
	{"eventname", []string{"event", "action", "api", "call", "operation", "name"}},
	{"eventsource", []string{"source", "service"}},
	{"eventid", []string{"id"}},
	{"awsregion", []string{"region"}},
	{"useragent", []string{"agent", "ua"}},
	{"errorcode", []string{"error"}},
	{"recipientaccountid", []string{"accountid", "account"}},
	{"requestparameters", []string{"parameters", "params", "request"}},
	{"responseelements", []string{"response"}},
	{"caller", []string{
		"useridentityarn", "callerarn", "userarn", "identityarn", "actorarn", "arn", "actor", "principal", "who", "by",
		"identity", "user",
	}},
	{"message", []string{"cloudtrailevent", "eventjson", "raw", "line"}},
	{"log", []string{"loggroup", "loggroupname", "loggroupidentifier"}},
}

func newHeader(titles []string) header {
	h := header{titles: slices.Clone(titles), columns: map[string]int{}}
	for i, title := range titles {
		if key := columnKey(title); key != "" && !h.has(key) {
			h.columns[key] = i
		}
	}
	for _, other := range otherNames {
		if at := slices.IndexFunc(other.names, h.has); at >= 0 && !h.has(other.column) {
			h.columns[other.column] = h.columns[other.names[at]]
		}
	}
	return h
}

// columnKey makes one name of the console's "Event time" and Athena's "eventtime".
func columnKey(title string) string {
	return strings.Map(func(c rune) rune {
		if !unicode.IsLetter(c) {
			return -1
		}
		return unicode.ToLower(c)
	}, title)
}

func (h header) has(column string) bool {
	_, found := h.columns[column]
	return found
}

// names reports whether a column is there under its usual name.
func (h header) names(column string) bool {
	return h.has(column) && columnKey(h.titles[h.columns[column]]) == column
}

// hasPartsOf reports whether a structure is there whole, or flattened into columns such as requestParameters.roleName.
func (h header) hasPartsOf(structure string) bool {
	isPart := func(title string) bool { return strings.HasPrefix(columnKey(title), structure) }
	return h.has(structure) || slices.ContainsFunc(h.titles, isPart)
}

func (h header) isAudit() bool { return h.has("verb") && h.hasPartsOf("objectref") }

// row is the cells under a header.
type row struct {
	header
	cells []string
}

// cell is the text in a column, and empty for a column that is missing or null.
func (w row) cell(column string) string {
	i, found := w.columns[column]
	if !found {
		return ""
	}
	return w.cellAt(i)
}

func (w row) cellAt(i int) string {
	if i >= len(w.cells) {
		return ""
	}
	text := strings.TrimSpace(w.cells[i])
	if strings.EqualFold(text, "null") || text == `\N` {
		return ""
	}
	return strings.ToValidUTF8(text, "\ufffd")
}

// isCall reports whether the row is of a CloudTrail record. A column with a name as common as "action" says so only if
// it holds a call that Holdfast understands, or one that was denied.
func (w row) isCall() bool {
	if w.names("eventname") {
		return true
	}
	matters := isUnderstood(w.cell("eventname")) || cloudtrail.IsDenialCode(w.cell("errorcode"))
	return matters && w.has("eventtime")
}

var understoodCalls = cloudtrail.EventNames()

func isUnderstood(call string) bool {
	_, found := slices.BinarySearch(understoodCalls, call)
	return found
}

// wholeLine finds a cell that holds a whole line of a log, under any title. It is nil if there is none.
func (w row) wholeLine() []byte {
	for i := range w.cells {
		text := strings.TrimSpace(w.cells[i])
		isCandidate := strings.HasPrefix(text, authenticatorStart) ||
			strings.Contains(text, `"eventVersion"`) || strings.Contains(text, `"auditID"`)
		if line := []byte(text); isCandidate && startsAsLine(line) {
			return line
		}
	}
	return nil
}

// startsAsLine reports whether a text begins with a record or an authenticator line, whole or not.
func startsAsLine(text []byte) bool {
	return hasPrefix(text, authenticatorStart) || salvage(text).isRecord()
}

// origin is what the row says of its log: when the line came and, in Logs Insights' @log, ACCOUNT:GROUP.
func (w row) origin() Entry {
	var e Entry
	if logged, err := timetext.Parse(w.cell("eventtime")); err == nil {
		e.Logged = logged.UTC
	}
	for part := range strings.SplitSeq(w.cell("log"), ":") {
		if name, isEKS := kubeaudit.ClusterOf(part); isEKS {
			e.Log.Cluster.Name = name
		} else if fact.IsAccount(part) {
			e.Log.Account = part
		}
	}
	return e
}

// readRow passes on the record in a row. A whole line is preferred to the columns that were picked from it.
func (r *Reader) readRow(w row) error {
	if line := w.wholeLine(); line != nil {
		return r.logLine(line, w.origin())
	}
	switch {
	case w.isCall():
		return r.callRow(w)
	case w.isAudit():
		return r.auditRow(w)
	case w.has("message"):
		return r.logLine([]byte(w.cell("message")), w.origin())
	}
	r.Foreign++
	return nil
}

// objectRow reads the members of a sound JSON object as cells. A cell may hold a further row. Each is copied to be
// read, so their depth is limited.
func (r *Reader) objectRow(text []byte) error {
	const deepest = 8
	if r.rowDepth == deepest {
		return r.damagedRecord(fmt.Errorf("a record lies inside more than %d others", deepest))
	}
	r.rowDepth++
	defer func() { r.rowDepth-- }()
	var titles, cells []string
	for name, value := range namesAndValues(text) {
		titles, cells = append(titles, name), append(cells, cellOf(value))
	}
	return r.readRow(row{newHeader(titles), cells})
}

// cellOf gives a sound JSON value as a table would print it.
func cellOf(value []byte) string {
	if hasPrefix(value, `"`) {
		return string(unquote(value))
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, value) // its syntax has been checked
	return compact.String()
}

// auditRow rebuilds an audit event from its fields, which Logs Insights flattens into columns like objectRef.name.
func (r *Reader) auditRow(w row) error {
	event := new(tree)
	for i, title := range w.titles {
		if text := w.cellAt(i); text != "" && columnKey(title) != "timestamp" {
			event.set(auditPath(title), auditValue(title, text))
		}
	}
	e := w.origin()
	if !w.hasPartsOf("responsestatus") {
		r.note("An export of audit events has no responseStatus.code, so its writes and refusals were not checked. " +
			addMessage)
	} else if !w.hasPartsOf("requestobject") && !w.hasPartsOf("responseobject") {
		r.note("An export of audit events has no objects, so what its writes held is not known. " + addMessage)
	}
	if w.cell("requestreceivedtimestamp") == "" && e.Logged.IsZero() {
		return r.damagedRecord(errNoAuditTime)
	}
	r.inner.decode(event.appendJSON(nil))
	return r.auditEvent(&r.inner, e)
}

// auditPath splits a column's title. An annotation's own name has dots in it.
func auditPath(title string) []string {
	if name, isAnnotation := strings.CutPrefix(title, "annotations."); isAnnotation {
		return []string{"annotations", name}
	}
	return strings.Split(title, ".")
}

func auditValue(title, text string) json.RawMessage {
	isStructure := strings.HasPrefix(text, "{") && !strings.Contains(title, ".")
	isNumber := strings.HasSuffix(title, ".code")
	if (isStructure || isNumber) && json.Valid([]byte(text)) {
		return json.RawMessage(text)
	}
	return quoteJSON(text)
}
