package report

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"holdfast/internal/core/finding"
)

// leastHolderWidth is the least that the holders' column is cut to, however narrow the terminal.
const leastHolderWidth = 24

// hasOverview reports whether a report opens with a table. One finding that was asked for by its id needs none.
func hasOverview(r *finding.Report) bool {
	return len(r.Findings) > 1 || len(r.Findings) == 1 && isScan(r)
}

// hasHeading reports whether the text opens with its tally. Otherwise it ends with that.
func hasHeading(r *finding.Report) bool { return hasOverview(r) || len(r.Changes) > 0 }

// overview writes a table with a line for each of some findings. The account has a column only where there are several.
func (t *terminal) overview(r *finding.Report, listed []finding.Finding) {
	if !hasOverview(r) {
		return
	}
	inOtherAccount := func(f finding.Finding) bool { return f.Account != listed[0].Account }
	severalAccounts := slices.ContainsFunc(listed, inOtherAccount)
	rows := [][]string{{"#", "SEVERITY", "KIND", "STATUS", "ACCOUNT", "HOLDER"}}
	for i := range listed {
		f := &listed[i]
		kind := cmp.Or(f.Hazard, string(f.Kind))
		rows = append(rows, []string{strconv.Itoa(i + 1), string(f.Severity), kind, f.Standing(), f.Where(), holdersOf(f)})
	}
	if !severalAccounts {
		const accountColumn = 4
		for i, row := range rows {
			rows[i] = slices.Delete(row, accountColumn, accountColumn+1)
		}
	}
	for i, line := range t.align(rows) {
		colour := dim
		if i > 0 {
			colour = severityStyle(listed[i-1].Severity)
		}
		t.line(t.ink.paint(colour, line))
	}
	t.line("")
}

// align pads cells into columns. In a terminal, the last is cut to what is left of the line.
func (t *terminal) align(rows [][]string) []string {
	last := len(rows[0]) - 1
	widths := make([]int, last)
	for _, row := range rows {
		for i := range widths {
			widths[i] = max(widths[i], utf8.RuneCountInString(finding.OneLine(row[i])))
		}
	}
	var lines []string
	for _, row := range rows {
		var start strings.Builder
		for i, width := range widths {
			fmt.Fprintf(&start, "%-*s  ", width, finding.OneLine(row[i]))
		}
		end := finding.OneLine(row[last])
		if !t.pipe {
			end = finding.Clip(end, max(leastHolderWidth, t.width-visibleWidth(start.String())))
		}
		lines = append(lines, strings.TrimRight(start.String()+end, " "))
	}
	return lines
}

// holdersOf names the first holder whose loss lasts, if any does, and counts the others.
func holdersOf(f *finding.Finding) string {
	var holders []string
	lasting, mended := f.LastingLosses()
	for _, loss := range slices.Concat(lasting, mended) {
		holders = append(holders, string(loss.Holder))
	}
	return finding.List(distinct(holders), 1)
}

var escapeSequence = regexp.MustCompile("\x1b\\[[0-9;]*m")

// visibleWidth counts the characters of a painted line.
func visibleWidth(line string) int {
	return utf8.RuneCountInString(escapeSequence.ReplaceAllString(line, ""))
}
