package logfile

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
)

// cellsStart matches the start of a row as get-query-results prints it. Logs gives each cell as a field and a value,
// and Lake as an object with one member. It is how a row is known once --query has taken its wrapper away.
var cellsStart = regexp.MustCompile(`^\[\s*\{\s*("field"\s*:|"[\w.]+"\s*:\s*("[^"]*"|null)\s*\})`)

// startsCells reports whether the list at the window's start, an item of another list, is one row of a query's result.
func (r *Reader) startsCells(of field) bool {
	const enough = 512
	return of == results || of == queryResultRows || cellsStart.Match(r.in.peek(enough))
}

// cellsRow reads a sound list of cells.
func (r *Reader) cellsRow(text []byte) error {
	var list []map[string]json.RawMessage
	isCells := json.Unmarshal(text, &list) == nil
	if !isCells {
		r.Foreign++
		return nil
	}
	var titles, cells []string
	for _, cell := range list {
		if title, isFromLogs := cell["field"]; isFromLogs {
			titles, cells = append(titles, cellOf(title)), append(cells, cellOf(cell["value"]))
			continue
		}
		for title, value := range cell {
			titles, cells = append(titles, title), append(cells, cellOf(value))
		}
	}
	r.resultRows++
	r.timesAreUTC = true
	return r.readRow(row{newHeader(titles), cells})
}

// athenaResult reads the ResultSet that aws athena get-query-results prints. Its first page starts with the titles.
func (r *Reader) athenaResult(text []byte) error {
	var set struct {
		Rows []struct {
			Data []struct{ VarCharValue string }
		}
		ResultSetMetadata struct{ ColumnInfo []struct{ Name string } }
	}
	isAthenas := json.Unmarshal(text, &set) == nil
	if !isAthenas {
		r.Foreign++
		return nil
	}
	var titles []string
	for _, column := range set.ResultSetMetadata.ColumnInfo {
		titles = append(titles, column.Name)
	}
	h := newHeader(titles)
	for _, data := range set.Rows {
		var cells []string
		for _, cell := range data.Data {
			cells = append(cells, cell.VarCharValue)
		}
		if len(h.titles) == 0 || slices.Equal(cells, h.titles) {
			h = newHeader(cells)
			continue
		}
		if err := r.readRow(row{h, cells}); err != nil {
			return err
		}
	}
	return nil
}

// noteShortfall says so if the members around a list of results show that the list is not all that there was.
func (r *Reader) noteShortfall(o *outline) {
	if len(o.get(nextToken)) > 0 {
		r.note("A file is one page of a longer result, since it has a NextToken. Make sure that the other pages were " +
			"scanned too.")
	}
	for _, f := range []field{queryState, queryStatus} {
		state := string(o.get(f))
		if slices.Contains(unfinishedStates, state) {
			r.isLog = r.isLog || f == queryStatus
			r.note(fmt.Sprintf("A query's status was %s, so its results are not complete. Get them again once it has "+
				"finished.", state))
		}
	}
	var counts struct{ RecordsMatched float64 }
	_ = json.Unmarshal(o.raw(statistics), &counts) // they stay zero if there are none
	if r.resultRows > 0 && counts.RecordsMatched > float64(r.resultRows) {
		r.note(fmt.Sprintf("A Logs Insights query matched %.0f lines and returned %d. Raise its limit, or use --eks.",
			counts.RecordsMatched, r.resultRows))
	}
}

// unfinishedStates are those of Logs Insights and of Lake.
var unfinishedStates = []string{
	"Scheduled", "Running", "Failed", "Cancelled", "Timeout", "QUEUED", "RUNNING", "FAILED", "CANCELLED", "TIMED_OUT",
}
