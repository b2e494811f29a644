package logfile

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
)

// layout is a CSV export's dialect and columns.
type layout struct {
	comma   rune
	columns map[string]int // by columnKey
	width   int
	start   int // where the header lies, below any title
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

func (l layout) has(column string) bool {
	_, found := l.columns[column]
	return found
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
	l := layout{comma: comma, columns: map[string]int{}}
	for i, title := range titles {
		if key := columnKey(title); key != "" && !l.has(key) {
			l.columns[key], l.width = i, i+1
		}
	}
	isMarkdown := comma == '|' && hasPrefix(line, "|")
	// An export that has lost one of the two is still known by its other columns, so that it is not skipped unseen.
	isExport := l.has("eventname") && l.has("eventtime") || l.has("eventsource") && l.has("awsregion")
	return l, isExport && !isMarkdown
}

func newCSVReader(src io.Reader, comma rune) *csv.Reader {
	rows := csv.NewReader(src)
	rows.Comma = comma
	rows.FieldsPerRecord = -1 // readRow checks the width, and says more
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
	r.isLog = true
	hasLineFeeds := bytes.Contains(r.in.peek(sniffSize)[l.start:], []byte("\n"))
	src := &rowSource{src: &r.in, onlyReturn: !hasLineFeeds}
	r.in.advance(l.start)
	above := r.in.position(0).Line - 1 // the lines before the header, which the CSV reader does not count
	if !l.has("eventname") || !l.has("eventtime") {
		return r.giveUp(Position{Line: above + 1}, errors.New("the export needs both an Event name and an Event time column"))
	}
	rows := newCSVReader(src, l.comma)
	export := &export{layout: l, reader: r}
	export.noteLimits()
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
			err = r.readRow(export, cells)
		}
		if err != nil {
			return err
		}
	}
}

func (r *Reader) readRow(e *export, cells []string) error {
	e.cells = cells
	isBlank := !slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" })
	if isBlank || columnKey(e.cell("eventname")) == "eventname" { // exports joined with cat repeat their header
		return nil
	}
	fitsHeader := len(cells) >= e.width && strings.TrimSpace(strings.Join(cells[e.width:], "")) == ""
	if !fitsHeader {
		return r.problem(r.Position(), fmt.Errorf("the row has %d columns and the header has %d", len(cells), e.width))
	}
	record, err := e.record()
	if err != nil {
		return r.problem(r.Position(), err)
	}
	text, err := json.Marshal(record)
	if err != nil {
		return r.problem(r.Position(), err)
	}
	skim := Skim{
		Time:      []byte(record.EventTime),
		Name:      []byte(record.EventName),
		Source:    []byte(record.EventSource),
		ErrorCode: []byte(record.ErrorCode),
		Account:   []byte(record.RecipientAccountID),
		Region:    []byte(record.AWSRegion),
	}
	return r.emit(Entry{CloudTrail: text, Partial: e.isPartial(), LocalTime: e.noZone, Skim: skim})
}
