package report

import (
	"fmt"
	"strconv"

	"holdfast/internal/core/finding"
)

// shownDenials is how many rows of unexplained denials the text and Markdown formats have. JSON has them all.
const shownDenials = 20

// countDenials words how many denials nothing explains: "at least 45 denials".
func countDenials(rows []finding.UnexplainedDenials) string {
	total, prefix := 0, ""
	for _, row := range rows {
		total += row.Count
		if row.AtLeast {
			prefix = "at least "
		}
	}
	return prefix + finding.Count(total, "denial")
}

func denialsTitle(rows []finding.UnexplainedDenials) string {
	return "Unexplained: " + countDenials(rows)
}

const denialsNote = "These calls were refused, and no change in the input accounts for them. They may always have " +
	"been refused, or the change may be older than the input. `holdfast why` looks into one."

func timesDenied(row *finding.UnexplainedDenials) string {
	if row.AtLeast {
		return strconv.Itoa(row.Count) + "+"
	}
	return strconv.Itoa(row.Count)
}

func moreDenials(rest int) string {
	return fmt.Sprintf("`--format json` has the %s.", finding.Count(rest, "other row"))
}

func (t *terminal) denials(all []finding.UnexplainedDenials) {
	if len(all) == 0 {
		return
	}
	t.rule(bold, denialsTitle(all), "")
	t.paragraph("", dim, denialsNote)
	rows := [][]string{{"TIMES", "FIRST", "ACCOUNT", "ACTION", "PRINCIPAL"}}
	shown := all[:min(len(all), shownDenials)]
	for i := range shown {
		row := &shown[i]
		rows = append(rows, []string{timesDenied(row), finding.Stamp(row.First), row.Account, row.Action, row.Principal})
	}
	for _, line := range t.align(rows) {
		t.line(line)
	}
	if len(all) > len(shown) {
		t.paragraph("", dim, moreDenials(len(all)-len(shown)))
	}
	t.line("")
}

func (t *ticket) denials(all []finding.UnexplainedDenials) {
	if len(all) == 0 {
		return
	}
	t.heading(2, denialsTitle(all))
	t.block(inline(denialsNote))
	rows := [][]string{{"Principal", "Action", "Times", "First", "Account", "Blames", "First event id"}}
	shown := all[:min(len(all), shownDenials)]
	for i := range shown {
		row := &shown[i]
		rows = append(rows, []string{
			row.Principal, row.Action, timesDenied(row), finding.Stamp(row.First), row.Account, string(row.Blames), row.EventID,
		})
	}
	t.table(rows)
	if len(all) > len(shown) {
		t.block(inline(moreDenials(len(all) - len(shown))))
	}
}
