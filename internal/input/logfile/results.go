package logfile

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/goccy/go-json"
)

// cellsStart matches the start of a row as get-query-results prints it. Logs gives each cell as a field and a value,
// and Lake as an object with one member. It is how a row is known once --query has taken its wrapper away.
var cellsStart = regexp.MustCompile(`^\[\s*\{\s*("field"\s*:|"[\w.]+"\s*:\s*("[^"]*"|null)\s*\})`)

// startsCells reports whether the list at the window's start, an item of another list, is one row of a query's result.
func (r *Reader) startsCells(list string) bool {
	const enough = 512
	return list == insightsList || list == lakeList || cellsStart.Match(r.in.peek(enough))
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

// noteShortfall says so if a member beside a list of results shows that the list is not all that there was. Its name is
// in lower case.
func (r *Reader) noteShortfall(name string, value []byte) {
	switch text := string(unquote(value)); {
	case name == "nexttoken" && text != "":
		r.note("A file is one page of a longer result, since it has a NextToken. Make sure that the other pages were " +
			"scanned too.")
	case (name == "status" || name == "querystatus") && slices.Contains(unfinishedStates, text):
		r.isLog = r.isLog || name == "querystatus"
		r.note(fmt.Sprintf("A query's status was %s, so its results are not complete. Get them again once it has "+
			"finished.", text))
	case name == "statistics":
		var counts struct{ RecordsMatched float64 }
		_ = json.Unmarshal(value, &counts) // they stay zero if there are none
		if r.resultRows > 0 && counts.RecordsMatched > float64(r.resultRows) {
			r.note(fmt.Sprintf("A Logs Insights query matched %.0f lines and returned %d. Raise its limit, or use --eks.",
				counts.RecordsMatched, r.resultRows))
		}
	}
}

// unfinishedStates are those of Logs Insights and of Lake.
var unfinishedStates = []string{
	"Scheduled", "Running", "Failed", "Cancelled", "Timeout", "QUEUED", "RUNNING", "FAILED", "CANCELLED", "TIMED_OUT",
}
