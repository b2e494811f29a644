package cases_test

import (
	"bytes"
	"context"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"holdfast/internal/cli"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/scan"
	"holdfast/test/cases"
)

func all(t *testing.T) []cases.Case {
	t.Helper()
	found, err := cases.All()
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func named(t *testing.T, name string) cases.Case {
	t.Helper()
	every := all(t)
	return every[slices.IndexFunc(every, func(c cases.Case) bool { return c.Name == name })]
}

// judge scans a folder as the CLI does.
func judge(ctx context.Context, folder string, watch []string) ([]finding.Finding, error) {
	result, err := scan.Paths(ctx, folder)
	if err != nil {
		return nil, err
	}
	s := settings.Default()
	s.Watch = watch
	findings, _ := reconcile.All(result.Facts, &s, result.Coverage.To.Add(s.Windows.Settle.D()))
	return findings, nil
}

func TestScanGivesTheExpectedFindings(t *testing.T) {
	for _, c := range all(t) {
		t.Run(c.Name, func(t *testing.T) {
			findings, err := judge(t.Context(), c.Input, c.Watch)
			if err != nil {
				t.Fatal(err)
			}
			for _, problem := range c.Differences(findings, false) {
				t.Error(problem)
			}
		})
	}
}

func TestDifferencesNoticesAWrongFinding(t *testing.T) {
	c := named(t, "attachments/crossplane-reconcile-flap")
	for _, test := range []struct {
		want    string
		liveToo bool
		spoil   func(*finding.Finding)
	}{
		{"missing flap", true, func(f *finding.Finding) { f.Losses = f.Losses[1:] }},
		{"unexpected gap", true, func(f *finding.Finding) { f.Kind = finding.Gap }},
		{"severity low", true, func(f *finding.Finding) { f.Severity = finding.Low }},
		{"status resolved", true, func(f *finding.Finding) { f.Status = finding.Resolved }},
		{"listed twice", true, func(f *finding.Finding) { f.Losses = append(f.Losses, f.Losses[0]) }},
		{"never say", true, func(f *finding.Finding) { f.Cause, f.Fix = "cause", "fix" }},
		{"7 removals", false, func(f *finding.Finding) { f.Losses[0].Removals++ }},
		{"state absent", false, func(f *finding.Finding) { f.Losses[0].State = finding.Absent }},
	} {
		findings, err := judge(t.Context(), c.Input, c.Watch)
		if err != nil {
			t.Fatal(err)
		}
		test.spoil(&findings[0])
		for _, live := range []bool{false, true} {
			got := strings.Join(c.Differences(findings, live), "\n")
			if strings.Contains(got, test.want) != (test.liveToo || !live) {
				t.Errorf("%s, live %t: the differences are %q", test.want, live, got)
			}
		}
	}
}

func TestDifferencesNoticesAMissedOutcome(t *testing.T) {
	c := named(t, "corrections/policy-with-five-versions")
	for want, spoil := range map[string]func(*finding.Finding){
		"kind or severity or status":   func(f *finding.Finding) { f.Status = finding.Resolved },
		"does not name role/web":       func(f *finding.Finding) { f.Summary, f.Losses[0].Holder = "", "role/other" },
		"cites none":                   func(f *finding.Finding) { f.Evidence = nil },
		"never says":                   func(f *finding.Finding) { f.Losses[0].Command = "" },
		`says "create-policy-version"`: func(f *finding.Finding) { f.Fix = "create-policy-version" },
	} {
		findings, err := judge(t.Context(), c.Input, c.Watch)
		if err != nil {
			t.Fatal(err)
		}
		spoil(&findings[0])
		if got := strings.Join(c.Differences(findings, false), "\n"); !strings.Contains(got, want) {
			t.Errorf("the differences are %q, want %q", got, want)
		}
	}
}

func TestCommandsPrintWhatIsExpected(t *testing.T) {
	commands, err := cases.Commands()
	if err != nil || len(commands) == 0 {
		t.Fatalf("loaded %d cases: %v", len(commands), err)
	}
	for _, c := range commands {
		t.Run(c.Name, func(t *testing.T) {
			t.Chdir(c.Input)
			var out strings.Builder
			message, _ := os.ReadFile("message.txt") // only a case that pastes an error has one
			cli.Run(t.Context(), c.Run, bytes.NewReader(message), &out, &out, time.Now)
			for _, problem := range c.OutputDifferences(out.String()) {
				t.Errorf("%s:\n%s", problem, &out)
			}
		})
	}
}
