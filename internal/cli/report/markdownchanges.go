package report

import (
	"fmt"
	"strconv"
	"strings"

	"holdfast/internal/core/finding"
)

// tabledChanges is how many changes a ticket's table has. It counts the rest.
const tabledChanges = 50

func (t *ticket) changes(all []finding.RunChange) {
	if len(all) == 0 {
		return
	}
	t.heading(2, countChanges(all))
	t.block(inline(changesNote))
	tabled, untabled := split(all, tabledChanges)
	if len(all) > 1 {
		rows := [][]string{{"No", "Time", "Account", "What was lost", "Change"}}
		for i := range tabled {
			c := layOut(&tabled[i], 0)
			rows = append(rows, []string{strconv.Itoa(i + 1), finding.Stamp(c.Time), c.Where(), c.Summary, c.ID})
		}
		t.table(rows)
	}
	if len(untabled) > 0 {
		title, lines := countByHarm(untabled)
		t.list(3, title, lines, len(lines))
	}
	full, rest := split(all, fullFindings)
	for i := range full {
		t.change(i+1, layOut(&full[i], shownLosses))
	}
	if len(rest) > 0 {
		t.block(inline("`--format html` has the " + quantity(len(rest), "other change") + " in full."))
	}
}

func (t *ticket) change(number int, c *change) {
	t.heading(2, fmt.Sprint("Change ", number, c.title()))
	var lines []string
	for _, row := range c.Losses {
		lines = append(lines, "- "+inline(row.Lost()+"."))
		if text := particulars(row); text != "" {
			lines = append(lines, "  - "+inline(text))
		}
	}
	for _, row := range c.Gains {
		lines = append(lines, "- "+inline(row.Gained()+"."))
	}
	t.block(strings.Join(lines, "\n"))
	t.block(inline(c.MoreLosses))
	t.block(inline(c.MoreGains))
	t.block("**Who:** " + inline(c.By))
	if len(c.Command.Steps) > 0 {
		t.section(c.Command)
	}
	if len(c.Fix.Steps) > 0 {
		t.section(c.Fix)
	}
	t.evidence(c.Notice)
	t.fields(c.facts())
}
