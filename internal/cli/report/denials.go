package report

import (
	"fmt"
	"strconv"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/notice"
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

// briefAdvice is how many rows have their cause and fix in the brief text.
const briefAdvice = 3

// adviceOn has a row's cause, fix and command. It is empty for a row with none.
func adviceOn(row *finding.UnexplainedDenials) finding.Steps {
	var steps finding.Steps
	for _, paragraph := range []string{row.Cause, row.Fix} {
		if paragraph != "" {
			steps = append(steps, finding.Step{Kind: finding.ProseStep, Text: finding.OneLine(paragraph)})
		}
	}
	if row.Command != "" {
		steps = append(steps, finding.Step{Kind: finding.CommandStep, Text: row.Command})
	}
	return steps
}

// adviceSections has a section for each of some rows that has advice.
func adviceSections(rows []finding.UnexplainedDenials) []notice.Section {
	var sections []notice.Section
	for i := range rows {
		if steps := adviceOn(&rows[i]); len(steps) > 0 {
			sections = append(sections, notice.Section{Title: rows[i].Principal + ", " + rows[i].Action, Steps: steps})
		}
	}
	return sections
}

func (t *terminal) denials(all []finding.UnexplainedDenials, isBrief bool) {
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
	sections := adviceSections(shown)
	var rest []notice.Section
	if isBrief {
		sections, rest = split(sections, briefAdvice)
	}
	for _, section := range sections {
		t.section(section)
	}
	if len(rest) > 0 {
		t.paragraph("", dim, fmt.Sprintf("`--full` has the cause of %s.", finding.Count(len(rest), "other row")))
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
	for _, section := range adviceSections(shown) {
		t.section(section)
	}
}
