package cases_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"holdfast/internal/cli"
	"holdfast/internal/core/finding"
	"holdfast/test/cases"
)

func ofChanges(t *testing.T) []cases.Case {
	t.Helper()
	found, err := cases.OfChanges()
	if err != nil || len(found) == 0 {
		t.Fatalf("loaded %d cases: %v", len(found), err)
	}
	return found
}

// scanned runs the command on a case, and returns its report as data and as text.
func scanned(t *testing.T, c cases.Case) (*finding.Report, string) {
	t.Helper()
	run := func(format string) string {
		var out, complaints strings.Builder
		args := append([]string{"scan", "--format", format, c.Input}, c.ScanFlags()...)
		if status := cli.Run(t.Context(), args, strings.NewReader(""), &out, &complaints, time.Now); status != 0 {
			t.Fatalf("scan gave %d: %s", status, &complaints)
		}
		return out.String()
	}
	var report finding.Report
	if err := json.Unmarshal([]byte(run("json")), &report); err != nil {
		t.Fatal(err)
	}
	return &report, run("text")
}

func TestScanListsTheExpectedChanges(t *testing.T) {
	for _, c := range ofChanges(t) {
		t.Run(c.Name, func(t *testing.T) {
			report, text := scanned(t, c)
			for _, problem := range c.ReportDifferences(report, text) {
				t.Errorf("%s:\n%s", problem, text)
			}
		})
	}
}

func TestReportDifferencesNoticesWhatIsNotTold(t *testing.T) {
	const told, quiet = "deploys/own-stack-drops-the-table", "deploys/quiet-policy-split"
	every := ofChanges(t)
	for _, test := range []struct {
		name, want string
		spoil      func(*finding.Report, *string)
	}{
		{told, "nothing listed", func(r *finding.Report, _ *string) { r.Changes, r.Denials = nil, nil }},
		{told, "cites none", func(r *finding.Report, _ *string) { r.Changes[0].Evidence = nil }},
		{told, "never says", func(r *finding.Report, _ *string) { r.Changes[0].Lost[0].Command = "" }},
		{told, "the text does not name", func(_ *finding.Report, text *string) { *text = "No findings" }},
		{quiet, "not an empty list", func(r *finding.Report, _ *string) { r.Changes = nil }},
		{quiet, "not an empty list", func(r *finding.Report, _ *string) { r.Changes = make([]finding.RunChange, 1) }},
	} {
		c := every[slices.IndexFunc(every, func(c cases.Case) bool { return c.Name == test.name })]
		report, text := scanned(t, c)
		test.spoil(report, &text)
		if got := strings.Join(c.ReportDifferences(report, text), "\n"); !strings.Contains(got, test.want) {
			t.Errorf("%s: the differences are %q, want %q", c.Name, got, test.want)
		}
	}
}
