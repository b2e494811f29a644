package report

import (
	"fmt"

	"holdfast/internal/core/finding"
)

// briefChanges is how many changes the brief form names. It counts the rest.
const briefChanges = 10

func (t *terminal) changes(all []finding.RunChange, isBrief bool) {
	if len(all) == 0 {
		return
	}
	t.paragraph("", dim, changesNote)
	t.line("")
	if isBrief {
		t.changesBriefly(all)
		return
	}
	for i := range all {
		t.change(i+1, layOut(&all[i], shownLosses))
	}
}

func (t *terminal) change(number int, c *change) {
	t.changeWithCommand(number, c)
	t.section(c.Fix)
	t.evidence(c.Notice)
	t.line("")
	t.fields(c.facts())
	t.line("")
}

// changeWithCommand says who lost and gained what, who did it, and how to put it back.
func (t *terminal) changeWithCommand(number int, c *change) {
	t.changeOpening(number, c)
	for _, row := range c.Gains {
		t.paragraph("", green, row.Gained()+".")
	}
	if c.MoreGains != "" {
		t.paragraph("", dim, c.MoreGains)
	}
	t.paragraph("Who: ", plain, c.By)
	t.section(c.Command)
}

// changeOpening says who lost what.
func (t *terminal) changeOpening(number int, c *change) {
	t.rule(bold, fmt.Sprint("Change ", number), c.title())
	for _, row := range c.Losses {
		t.paragraph("", bold, row.Lost()+".")
		if text := particulars(row); text != "" {
			t.paragraph("  ", dim, text)
		}
	}
	if c.MoreLosses != "" {
		t.paragraph("", yellow, c.MoreLosses)
	}
}

// changesBriefly says what to do about the first change, gives the next few a sentence each, and counts the rest.
func (t *terminal) changesBriefly(all []finding.RunChange) {
	first := layOut(&all[0], briefLosses)
	t.changeOpening(1, first)
	t.paragraph("Who: ", plain, first.By)
	if len(first.Command.Steps) > 0 {
		t.section(first.Command)
	} else {
		t.section(first.Fix)
	}
	t.line("")
	if len(all) == 1 {
		return
	}
	named, rest := split(all, briefChanges)
	t.rule(bold, "The other changes", "")
	for i := 1; i < len(named); i++ {
		c := layOut(&named[i], 0)
		text := finding.Stamp(c.Time) + ", in " + c.Where() + ": " + c.Summary + whoMayMiss(c.Lost[0])
		t.paragraph(fmt.Sprintf("%d. ", i+1), plain, text)
	}
	if len(rest) > 0 {
		title, lines := countByHarm(rest)
		t.heading(title)
		for _, line := range lines {
			t.paragraph("  ", plain, line)
		}
	}
	t.paragraph("", dim, "`--full` shows every change with its command, and `--account` narrows the scan.")
	t.line("")
}

// whoMayMiss is a sentence on what puts a change so high in the list. It starts with a space, or is empty.
func whoMayMiss(row finding.Access) string {
	switch {
	case len(row.Workloads) > 0:
		return " Used by " + finding.List(row.Workloads, 1) + "."
	case len(row.NamedBy) > 0:
		return " Still named by " + finding.List(row.NamedBy, 1) + "."
	case row.ByHand:
		return " A person had granted it."
	default:
		return ""
	}
}
