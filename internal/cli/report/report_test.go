package report_test

import (
	"encoding/json"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"holdfast/internal/cli/report"
	"holdfast/internal/core/finding"
)

var (
	update  = flag.Bool("update", false, "rewrite the golden files")
	colours = regexp.MustCompile(`\x1b\[[0-9;]+m`)
	narrow  = report.Options{Width: 60}
)

// forPeople runs a test on each format but JSON.
func forPeople(t *testing.T, r *finding.Report, test func(t *testing.T, out string)) {
	for _, format := range []string{"text", "markdown", "html"} {
		t.Run(format, func(t *testing.T) { test(t, render(t, format, r, report.Options{})) })
	}
}

func has(t *testing.T, out string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(out, part) {
			t.Errorf("the report lacks %q", part)
		}
	}
}

func lacks(t *testing.T, out string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(out, part) {
			t.Errorf("the report has %q", part)
		}
	}
}

func TestGolden(t *testing.T) {
	r := withChanges(scanned(flap(), narrowed()), dropped(1, "checkout"))
	r.Read.Unreadable, r.Problems = 1, []string{"trail.json.gz: cut short at byte 512"}
	r.Unexplained = []finding.Removal{{Account: account, Holder: "role/reports", Grant: "inline/export",
		State: finding.Absent, Tool: "console", Evidence: flap().Evidence[0]}}
	for name, got := range map[string]string{
		"terminal.txt": render(t, "text", r, report.Options{Width: 80}),
		"clean.txt":    render(t, "text", scanned(), report.Options{}),
		"ticket.md":    render(t, "markdown", r, report.Options{}),
	} {
		path := filepath.Join("testdata", name)
		if *update {
			if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(string(want), got); diff != "" {
			t.Errorf("%s differs; -update rewrites it (-want +got):\n%s", path, diff)
		}
	}
}

func TestCleanResultSaysWhatItCovered(t *testing.T) {
	forPeople(t, scanned(), func(t *testing.T, out string) {
		has(t, out, "No findings", "12,345 records in 3 files", account, "eu-west-1 and us-east-1", "09:00:00Z to 10:10:00Z",
			"No audit log was read.")
	})
	has(t, render(t, "json", scanned(), report.Options{}), `"findings": []`)
}

func TestUnreadableInputIsNotACleanResult(t *testing.T) {
	r := scanned()
	r.Read.Unreadable, r.Problems = 1, []string{"cut short at byte 512"}
	forPeople(t, r, func(t *testing.T, out string) {
		has(t, out, "No findings in what could be read", "findings may be missing", "cut short at byte 512")
	})
}

func TestFindingsFromTheTableSayNothingOfInput(t *testing.T) {
	f := sweep(500).Alert()
	f.Evidence, f.Actor = f.Evidence[:1], "arn:aws:iam::123456789012:role/deploy"
	forPeople(t, &finding.Report{Findings: []finding.Finding{f}}, func(t *testing.T, out string) {
		has(t, out, "role/service-250", "now absent", "role/deploy", "the losses listed")
		lacks(t, out, "records in", "0 records", "Regions", "0001-01-01", "UTC")
	})
}

func TestCodeCanBePastedFromANarrowTerminal(t *testing.T) {
	out := render(t, "text", scanned(flap(), narrowed()), narrow)
	has(t, out, "\n"+patchCommand+"\n", "\n"+manifest+"\n", "\n"+applyCommand+"\n",
		"`kubectl get role.iam.aws.upbound.io node -o yaml`")
}

func TestProseWrapsOnlyInATerminal(t *testing.T) {
	f := flap()
	f.SetCause(finding.Steps{prose(strings.TrimSpace(strings.Repeat("wörd ", 100)))})
	has(t, render(t, "text", scanned(f), report.Options{}), "\n"+f.Cause+"\n")
	out := render(t, "text", scanned(f), narrow)
	for line := range strings.SplitSeq(out, "\n") {
		if strings.ContainsAny(line, "ö─╵━") && utf8.RuneCountInString(line) > narrow.Width {
			t.Errorf("wider than the terminal: %s", line)
		}
	}
	if n := strings.Count(out, "wörd"); n != 100 {
		t.Errorf("%d words of 100 are left", n)
	}
}

func TestColourAddsNothingElse(t *testing.T) {
	plain, coloured := render(t, "text", many(12), report.Options{Width: narrow.Width, Detail: report.Full}),
		render(t, "text", many(12), report.Options{Width: narrow.Width, Detail: report.Full, Color: true})
	lacks(t, plain, "\x1b")
	has(t, coloured, "\x1b[31m█")
	if diff := cmp.Diff(plain, colours.ReplaceAllString(coloured, "")); diff != "" {
		t.Error(diff)
	}
}

func TestSweepIsCappedWithLastingLossesFirst(t *testing.T) {
	r := scanned(sweep(500))
	for _, format := range []string{"text", "markdown"} {
		out := render(t, format, r, report.Options{})
		has(t, out, "role/service-250", "role/service-259", "and 490 more", "(10 of 250 commands)")
		lacks(t, out, "service-000", "service-260")
	}
	page := render(t, "html", r, report.Options{})
	has(t, page, "role/service-000", "492 more lost")
	if n := strings.Count(page, "aws iam attach-role-policy"); n != 250 {
		t.Errorf("the page has %d commands of 250", n)
	}
}

func TestEveryOneOfManyFindingsIsNamedInOrder(t *testing.T) {
	r := many(200)
	for _, c := range []struct {
		format  string
		options report.Options
		full    int
	}{{"text", report.Options{}, 200}, {"markdown", narrow, 10}, {"html", narrow, 200}} {
		out := render(t, c.format, r, c.options)
		if n := strings.Count(out, ", revision "); n != c.full {
			t.Errorf("%s at width %d shows %d in full, want %d", c.format, c.options.Width, n, c.full)
		}
		for _, f := range r.Findings {
			_, rest, found := strings.Cut(out, f.ID)
			if !found {
				t.Fatalf("%s: %s is missing or out of order", c.format, f.ID)
			}
			out = rest
		}
	}
}

func TestLanes(t *testing.T) {
	early, late := finding.Span{From: at("09:10:00"), To: at("09:10:28")},
		finding.Span{From: at("10:00:00"), To: at("10:00:28")}
	for name, c := range map[string]struct {
		state    finding.State
		removals int
		spans    []finding.Span
		want     string
	}{
		"a short absence takes one cell": {finding.Present, 2, []finding.Span{early, late}, `^─+█─+█─+$`},
		"a lasting one reaches the end":  {finding.Absent, 2, []finding.Span{early, {From: late.From}}, `^─+█─+█{5,}$`},
		"one that ended just before the evaluation": {finding.Present, 2,
			[]finding.Span{early, {From: at("10:10:50"), To: at("10:10:59")}}, `^─+█─+█─$`},
		"a flap between two texts that began again": {finding.Present, 2,
			[]finding.Span{{From: early.From, To: early.From, LastWrite: true}, late}, `^─+█+─+$`},
		"older absences were dropped": {finding.Present, 90, []finding.Span{early, late}, `^ +█─+█─+$`},
		"the holder was deleted":      {finding.Absent, 1, []finding.Span{{From: early.From, To: late.To}}, `^─+█+$`},
		"an uncertain one claims no past": {finding.Unknown, 1, []finding.Span{{From: early.From, Uncertain: true}},
			`^ +░+$`},
		"no length at all": {finding.Present, 1, []finding.Span{{From: early.From, To: early.From}},
			`^─+█─+$`},
		"a wild date": {finding.Present, 2,
			[]finding.Span{early, {From: late.From.AddDate(7000, 0, 0), To: late.To.AddDate(7000, 0, 0)}}, `^─*█─+█─*$`},
	} {
		t.Run(name, func(t *testing.T) {
			f := flap()
			f.Evidence, f.Losses = nil, []finding.Loss{
				{Holder: "role/a", Grant: "inline/b", State: c.state, Removals: c.removals, Timeline: c.spans},
			}
			_, rest, _ := strings.Cut(render(t, "text", scanned(f), narrow), "inline/b")
			if lane := strings.TrimPrefix(strings.Split(rest, "\n")[1], "    "); !regexp.MustCompile(c.want).MatchString(lane) {
				t.Errorf("lane %q does not match %s", lane, c.want)
			}
		})
	}
}

func TestALaneStopsAtTheEvaluationAndAgreesWithItsWords(t *testing.T) {
	out := render(t, "text", scanned(twoTexts()), narrow)
	// The 56 cells cover 61 minutes and two margins of a sixteenth, so the evaluation is in the 53rd.
	if !regexp.MustCompile(`narrowed by the last write, removed 3 times.*\n {4}[─█]{52}█\n`).MatchString(out) {
		t.Errorf("the lane or its words are wrong:\n%s", out)
	}
}

func TestLongSilenceDoesNotCrowdTheEvents(t *testing.T) {
	f := flap()
	f.Losses[0].State, f.Losses[0].Timeline[2].To = finding.Absent, time.Time{}
	r := scanned(f)
	r.EvaluatedAt = r.EvaluatedAt.AddDate(0, 1, 0)
	if out := render(t, "text", r, narrow); !regexp.MustCompile(`─+█─{5,}█─{5,}█+\n`).MatchString(out) {
		t.Errorf("the three absences are not drawn apart:\n%s", out)
	}
}

func TestTimesAreInUTC(t *testing.T) {
	f := flap()
	zone := time.FixedZone("Kathmandu", 5*3600+45*60)
	f.FirstSeen, f.LastSeen = f.FirstSeen.In(zone), f.LastSeen.In(zone)
	f.Losses[0].Timeline[0].From = f.Losses[0].Timeline[0].From.In(zone)
	if diff := cmp.Diff(render(t, "text", scanned(flap()), narrow), render(t, "text", scanned(f), narrow)); diff != "" {
		t.Error(diff)
	}
}

const controls = "a\x1b[2J\x1b]8;;x\x07\r\b\x00\x7f\u009b\u202e\u2066\u2028\U000e0041\nb"

func TestNoFormatLetsAControlCharacterThrough(t *testing.T) {
	for _, format := range report.Formats() {
		for _, options := range []report.Options{{}, {Width: 1, Color: true}, {Width: 1, Detail: report.Full}} {
			out := render(t, format, everywhere(controls+"\x9b"), options)
			if options.Color {
				out = colours.ReplaceAllString(out, "")
			}
			i := strings.IndexFunc(out, func(c rune) bool { return c != '\n' && !unicode.IsGraphic(c) })
			if i >= 0 || !utf8.ValidString(out) {
				t.Errorf("%s has a control character or a stray byte, near %q", format, out[max(0, i-40):i+10])
			}
			has(t, out, `\u202e`)
		}
	}
}

func TestOnlyABlockMayStartALine(t *testing.T) {
	r := everywhere("a\nforged")
	r.Findings[3].FixSteps, r.Denials[0].Command = nil, "" // which are blocks
	lacks(t, strings.ToLower(render(t, "text", r, narrow)), "\nforged")
	lacks(t, strings.ToLower(render(t, "text", r, report.Options{})), "\nforged")
	lacks(t, strings.ToLower(render(t, "markdown", r, narrow)), "\nforged")
}

func TestTextStoredWithoutStepsIsOnlyProse(t *testing.T) {
	f := flap()
	f.CauseSteps, f.FixSteps = nil, nil
	f.Cause, f.Fix = "It was denied on a\n  forged --by cause", "Check `forged inline`:\n---\nforged: yaml"
	f.Losses[0].Command = "aws iam put-role-policy --policy-name 'a\nforged command'"
	r := scanned(f)
	forPeople(t, r, func(t *testing.T, out string) {
		has(t, out, "cause", "inline", "yaml", "put-role-policy")
		lacks(t, out, "\nforged", "\n  forged", "<pre", "<code>forged", "`forged inline`", "```sh")
	})
}

func TestAWarningStandsRightBeforeItsCommand(t *testing.T) {
	f := sweep(4)
	for i := 2; i < 4; i++ {
		f.Losses[i].Steps = finding.Steps{warning("For good."), command("switch-mode"), command(f.Losses[i].Command)}
	}
	out := render(t, "markdown", scanned(f), report.Options{})
	has(t, out, "> **Warning:** For good.\n\n```sh\nswitch-mode\n```\n\n```sh\n"+f.Losses[2].Command+"\n"+
		f.Losses[3].Command)
	forPeople(t, scanned(f), func(t *testing.T, out string) {
		if n := strings.Count(out, "switch-mode"); n != 1 {
			t.Errorf("the command that two losses share is printed %d times", n)
		}
	})
}

func TestJSONKeepsEveryValue(t *testing.T) {
	want := everywhere(controls + `<&>"\`)
	var got finding.Report
	if err := json.Unmarshal([]byte(render(t, "json", want, report.Options{})), &got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, &got); diff != "" {
		t.Error(diff)
	}
}

func TestWriteReportsFailure(t *testing.T) {
	err := report.Write(io.Discard, "pdf", scanned(), report.Options{})
	if err == nil || !strings.Contains(err.Error(), "markdown") {
		t.Errorf("an unknown format gives %v, want the list of formats", err)
	}
	_, closed := io.Pipe()
	_ = closed.Close()
	for _, format := range report.Formats() {
		if err := report.Write(closed, format, scanned(), report.Options{}); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("%s to a closed pipe gives %v", format, err)
		}
	}
}
