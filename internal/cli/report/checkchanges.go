package report

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
)

// This file shows a check's net change: who loses what, in a terminal and in a comment.

const (
	lossesTitle = "Who loses what"
	// tabledLosses is how many rows a comment shows unfolded. The others are in a fold.
	tabledLosses = 10
)

var symbolInText = regexp.MustCompile(`<(new )?([^<>]+)>`)

// byPath puts a CDK construct's path in place of the logical id in each name that only CloudFormation will know.
func byPath(r *plan.Report, text string) string {
	if len(r.Labels) == 0 {
		return text
	}
	return symbolInText.ReplaceAllStringFunc(text, func(symbol string) string {
		parts := symbolInText.FindStringSubmatch(symbol)
		prefix, reference := parts[1], parts[2]
		for end := len(reference); end > 0; end = strings.LastIndexByte(reference[:end], '.') {
			if label := r.Labels[reference[:end]]; label != "" { // what follows it is an attribute
				return "<" + prefix + label + reference[end:] + ">"
			}
		}
		return symbol
	})
}

// lossesLine says who loses what, for the report's first line.
func lossesLine(r *plan.Report) string {
	rows := r.Lost()
	lead := rows[max(0, slices.IndexFunc(rows, func(row finding.Access) bool { return row.State == "" }))]
	text := lead.Loses()
	if len(rows) > 1 {
		text += ", and " + finding.Count(len(rows)-1, "more row") + " below"
	}
	text += " (use: " + lead.Use + ")."
	if lead.State == finding.Meant {
		text += " That is accepted."
	}
	if undecided := r.Undecided(); undecided > 0 {
		text += " Also, " + finding.Count(undecided, "thing") + " could not be checked."
	}
	return text
}

// lossCells gives a row as the table has it: who, what, under which condition, its use, and the workloads that it hits.
func lossCells(row finding.Access) []string {
	var conditions []string
	add := func(lead, condition string) {
		if condition != "" {
			conditions = append(conditions, lead+condition)
		}
	}
	add("had it where ", row.Given)
	add("keeps it only if ", row.OnlyIf)
	add("denied if ", row.Unless)
	row.Given = ""
	who, what := string(row.Holder), row.What()
	switch {
	case row.RenamedTo != "":
		what = "its name: it is replaced by " + string(row.RenamedTo)
	case row.Deleted:
		what = "everything: it is deleted"
	case row.Possible:
		what = "possibly " + what
	}
	if row.Holder == finding.AnyHolder {
		who = "whoever holds " + row.Grant.Short()
	}
	if row.State == finding.Meant {
		what += " (accepted)"
	}
	hit := finding.List(slices.Concat(row.Workloads, row.NamedBy), shownGains)
	return []string{who, what, strings.Join(conditions, "; "), row.Use, hit}
}

func (t *ticket) lossTable(r *plan.Report, rows []finding.Access) {
	table := [][]string{{"Who", "Loses", "Condition", "Use", "Workloads hit"}}
	for _, row := range rows {
		cells := lossCells(row)
		for i := range cells {
			cells[i] = finding.Clip(byPath(r, cells[i]), cellLimit)
		}
		table = append(table, cells)
	}
	t.table(table)
}

// netChange writes the first losses unfolded, and folds the rest and the gains. Each list has at most some rows.
func (t *ticket) netChange(r *plan.Report, limit int) {
	if len(r.Changes) == 0 {
		return
	}
	t.heading(3, lossesTitle)
	shown, others := split(r.Lost(), tabledLosses)
	t.lossTable(r, shown)
	if len(others) > 0 {
		folded, rest := split(others, limit)
		t.fold(finding.Count(len(others), "more row"), func() {
			t.lossTable(r, folded)
			t.more(len(rest))
		})
	}
	t.block(inline(acceptLosses(r)))
	if gains := gainLines(r); len(gains) > 0 {
		t.fold(finding.Count(len(gains), "gain"), func() { t.list(4, "Who gains what", gains, limit) })
	}
}

func gainLines(r *plan.Report) []string {
	var lines []string
	for i := range r.Changes {
		for _, row := range r.Changes[i].Gained {
			lines = append(lines, finding.Clip(byPath(r, string(row.Holder)+" gains "+row.What()+"."), cellLimit))
		}
	}
	return lines
}

// acceptLosses says how to accept the losses that are in no finding. It is empty if there are none.
func acceptLosses(r *plan.Report) string {
	var ids []string
	for _, c := range r.Changes {
		if slices.ContainsFunc(c.Lost, func(row finding.Access) bool { return row.State == "" }) {
			ids = append(ids, c.ID)
		}
	}
	if len(ids) == 0 {
		return ""
	}
	ids, _ = split(ids, tabledLosses)
	return "If these losses are meant: `--accept " + strings.Join(ids, ",") + "`"
}

// netChange lists at most some losses and gains.
func (t *terminal) netChange(r *plan.Report, limit int) {
	if len(r.Changes) == 0 {
		return
	}
	t.rule(bold, lossesTitle, "")
	shown, rest := split(r.Lost(), limit)
	for _, row := range shown {
		t.paragraph("", bold, byPath(r, row.Loses()+"."))
		details := []string{"use: " + row.Use, particulars(row)}
		t.paragraph("  ", dim, byPath(r, strings.TrimSuffix(strings.Join(details, "; "), "; ")))
	}
	t.more(len(rest))
	gains, others := split(gainLines(r), limit)
	for _, line := range gains {
		t.paragraph("", green, line)
	}
	t.more(len(others))
	if hint := acceptLosses(r); hint != "" {
		t.paragraph("", dim, hint)
	}
	t.line("")
}

// uncheckedLine says what could not be checked, and why.
func uncheckedLine(r *plan.Report, u plan.Unchecked) string {
	return finding.Clip(cmp.Or(r.Labels[u.Resource], u.Resource), cellLimit) + " " + byPath(r, u.Reason) + "."
}
