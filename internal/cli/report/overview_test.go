package report_test

import (
	"strings"
	"testing"

	"holdfast/internal/cli/report"
	"holdfast/internal/core/finding"
)

func TestAScanOpensWithATableOfItsFindings(t *testing.T) {
	r := scanned(flap(), narrowed())
	for _, format := range []string{"text", "markdown"} {
		opening, _, _ := strings.Cut(render(t, format, r, report.Options{}), "1. HIGH")
		has(t, opening, "2 findings", "role/node", "serviceaccount/team/reporter")
	}
}

func TestATerminalIsBriefOnlyWithManyFindingsAndTheFlagsDecide(t *testing.T) {
	for name, c := range map[string]struct {
		findings int
		options  report.Options
		inFull   int
	}{
		"a few in a terminal": {3, report.Options{Width: 80}, 3},
		"many in a terminal":  {12, report.Options{Width: 80}, 0},
		"many with --full":    {12, report.Options{Width: 80, Detail: report.Full}, 12},
		"many in a pipe":      {12, report.Options{}, 12},
		"a pipe with --brief": {12, report.Options{Detail: report.Brief}, 0},
	} {
		out := render(t, "text", many(c.findings), c.options)
		isBrief := strings.Contains(out, "`--full` shows")
		if n := strings.Count(out, ", revision "); n != c.inFull || isBrief != (c.inFull == 0) {
			t.Errorf("%s: %d are in full:\n%s", name, n, out)
		}
		if isBrief {
			has(t, out, "Who: ", "\n12  ", "\n12. ")
		}
	}
}

func TestAScanThatExaminedNothingNeverSaysNoFindings(t *testing.T) {
	r := &finding.Report{Findings: []finding.Finding{}, NothingExamined: true}
	forPeople(t, r, func(t *testing.T, out string) {
		has(t, out, "Nothing was examined", "does not say that all is well")
		lacks(t, out, "No findings")
	})
	has(t, render(t, "json", r, report.Options{}), `"nothing_examined": true`)
}
