package logfile

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// layout is a CSV export's dialect and columns.
type layout struct {
	header
	comma rune
	width int
	start int // where the header lies, below any title
}

// isOfCalls reports whether the columns are a CloudTrail record's. An export that has lost its name or its time is
// still known by its other columns, so that it is not skipped unseen.
func (l layout) isOfCalls() bool {
	hasParameters := l.hasPartsOf("requestparameters") || l.hasPickedParameters()
	return l.names("eventname") && (l.has("eventtime") || l.names("requestparameters")) ||
		l.names("eventsource") && l.names("awsregion") ||
		l.has("eventname") && l.has("eventtime") && hasParameters && (l.names("eventtime") || l.has("policyarn"))
}

// isOfLines reports whether the columns may hold lines of a log, as those of Logs Insights and the log viewer do. Only
// the rows can tell whose log it is.
func (l layout) isOfLines() bool {
	isQueried := slices.Contains(l.titles, "@message") || l.has("cloudtrailevent") || l.has("eventjson")
	return isQueried || l.has("message") && l.has("eventtime") || l.isAudit()
}

// findHeader looks for an export's header in the first lines of the text.
func findHeader(text []byte) (layout, bool) {
	const titleLines = 20
	if first := bytes.TrimSpace(text); hasPrefix(first, "{") || hasPrefix(first, "[") {
		return layout{}, false
	}
	rest := text
	for range titleLines {
		line, after := rest, []byte(nil)
		if n := bytes.IndexAny(rest, "\r\n"); n >= 0 {
			line, after = rest[:n], bytes.TrimPrefix(rest[n+1:], []byte("\n"))
		}
		for _, comma := range ",;\t|" {
			if l, found := parseHeader(line, comma); found {
				l.start = len(text) - len(rest)
				return l, true
			}
		}
		rest = after
	}
	return layout{}, false
}

func parseHeader(line []byte, comma rune) (layout, bool) {
	titles, _ := newCSVReader(bytes.NewReader(line), comma).Read()
	l := layout{comma: comma, header: newHeader(titles)}
	for i, title := range titles {
		if columnKey(title) != "" {
			l.width = i + 1
		}
	}
	isMarkdown := comma == '|' && hasPrefix(line, "|")
	isTextOutput := len(titles) > 0 && titles[0] == "RESULTS" // which names a column on each of its lines
	return l, (l.isOfCalls() || l.isOfLines()) && !isMarkdown && !isTextOutput && !bytes.ContainsAny(line, "{}")
}

func newCSVReader(src io.Reader, comma rune) *csv.Reader {
	rows := csv.NewReader(src)
	rows.Comma = comma
	rows.FieldsPerRecord = -1 // readCSVRow checks the width, and says more
	rows.ReuseRecord = true
	rows.TrimLeadingSpace = comma != '\t'
	return rows
}

// rowSource is the text under a CSV reader. It ends a row that is over the limit, and mends the line ends of the
// spreadsheets that write only a carriage return.
type rowSource struct {
	src        io.Reader
	sinceRow   int // bytes read since the last row ended
	onlyReturn bool
}

func (s *rowSource) Read(p []byte) (int, error) {
	if s.sinceRow > MaxRecord {
		return 0, errTooLarge
	}
	n, err := s.src.Read(p)
	s.sinceRow += n
	for i := 0; s.onlyReturn && i < n; i++ {
		if p[i] == '\r' {
			p[i] = '\n'
		}
	}
	return n, err
}

func (r *Reader) readCSV(l layout) error {
	r.isLog = l.isOfCalls()
	hasLineFeeds := bytes.Contains(r.in.peek(sniffSize)[l.start:], []byte("\n"))
	src := &rowSource{src: &r.in, onlyReturn: !hasLineFeeds}
	r.in.advance(l.start)
	above := r.in.position(0).Line - 1 // the lines before the header, which the CSV reader does not count
	isComplete := l.has("eventname") && l.has("eventtime")
	if !isComplete && !l.isOfLines() {
		return r.giveUp(Position{Line: above + 1}, errors.New("the export needs both an Event name and an Event time column"))
	}
	rows := newCSVReader(src, l.comma)
	r.row = above + 1
	if !l.isOfLines() {
		r.noteLimits("A CSV export", l.header)
	}
	for {
		cells, err := rows.Read()
		src.sinceRow = 0
		syntax, isSyntax := errors.AsType[*csv.ParseError](err)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case isSyntax:
			r.row = above + int64(syntax.StartLine)
			err = r.problem(r.Position(), fmt.Errorf("the row is cut short or corrupt: %w", syntax.Err))
		case err != nil:
			return r.giveUp(Position{Line: max(r.row, above) + 1}, describe(err))
		default:
			line, _ := rows.FieldPos(0)
			r.row = above + int64(line)
			err = r.readCSVRow(l, cells)
		}
		if err != nil {
			return err
		}
	}
}

func (r *Reader) readCSVRow(l layout, cells []string) error {
	isBlank := !slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" })
	if isBlank || l.isRepeatedIn(cells) || len(cells) == 1 && isFence([]byte(cells[0])) {
		return nil
	}
	fitsHeader := len(cells) >= l.width && strings.TrimSpace(strings.Join(cells[l.width:], "")) == ""
	if !fitsHeader {
		return r.problem(r.Position(), fmt.Errorf("the row has %d columns and the header has %d", len(cells), l.width))
	}
	return r.readRow(row{l.header, cells})
}

// isRepeatedIn reports whether a row is the header again, as in exports that were joined with cat.
func (l layout) isRepeatedIn(cells []string) bool {
	last := l.width - 1
	const longestTitle = 100
	return last < len(cells) && len(cells[last]) < longestTitle && columnKey(cells[last]) == columnKey(l.titles[last]) &&
		columnKey(cells[0]) == columnKey(l.titles[0])
}
