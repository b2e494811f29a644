package report

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/notice"
)

// How much the text and the markdown show. What is left out is counted.
const (
	fullFindings  = 10
	shownLosses   = 10
	shownEvidence = 6
	shownNames    = 20
)

// Columns: prose is hard to read when wider than the most, and a chart when narrower than the least.
const (
	leastWidth = 30
	pipeWidth  = 80
	mostWidth  = 110
)

// style is the parameter of an ANSI escape.
type style string

const (
	plain   style = ""
	bold    style = "1"
	dim     style = "2"
	red     style = "31"
	green   style = "32"
	yellow  style = "33"
	magenta style = "35"
	cyan    style = "36"
)

// palette is true where escapes may be written.
type palette bool

func (p palette) paint(s style, text string) string {
	if !p || s == plain || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

func severityStyle(s finding.Severity) style {
	switch s {
	case finding.High:
		return bold + ";" + red
	case finding.Medium:
		return bold + ";" + yellow
	default:
		return bold + ";" + cyan
	}
}

// terminal builds the text format. Its methods escape what they are given, except line.
type terminal struct {
	out   strings.Builder
	ink   palette
	width int
	pipe  bool // nothing is wrapped or cut, for grep and for files
}

func newTerminal(options Options) *terminal {
	width := min(mostWidth, max(leastWidth, cmp.Or(options.Width, pipeWidth)))
	return &terminal{ink: palette(options.Color), width: width, pipe: options.Width <= 0}
}

func asText(r *finding.Report, options Options) string {
	t := newTerminal(options)
	isBrief := options.isBrief(r)
	if hasHeading(r) {
		t.rule(bold, tally(r), "")
	}
	if isBrief {
		worst, rest := split(r.Findings, briefFindings)
		t.overview(r, worst)
		t.briefly(worst, rest)
	} else {
		t.overview(r, r.Findings)
		for i := range r.Findings {
			t.finding(i+1, notice.Of(&r.Findings[i], shownLosses), r.EvaluatedAt)
		}
	}
	if len(r.Findings) > 0 && len(r.Changes) > 0 {
		t.rule(bold, countChanges(r.Changes), "")
	}
	t.changes(r.Changes, isBrief)
	t.denials(r.Denials, isBrief)
	t.unexplained(r.Unexplained)
	t.closing(r)
	return t.out.String()
}

func (t *terminal) line(safe string) { t.out.WriteString(safe + "\n") }

func (t *terminal) heading(text string) { t.line("\n" + t.ink.paint(bold, finding.OneLine(text))) }

// rule starts a part of the report.
func (t *terminal) rule(s style, title, detail string) {
	title, detail = finding.OneLine(title), finding.OneLine(detail)
	fill := max(0, t.width-utf8.RuneCountInString(title+detail)-4)
	tail := strings.TrimRight(" "+strings.Repeat("━", fill), " ")
	t.line(t.ink.paint(dim, "━━ ") + t.ink.paint(s, title) + detail + t.ink.paint(dim, tail))
}

// paragraph wraps text after a label, and hangs later lines under its start. It never breaks a word, or a command
// between backticks.
func (t *terminal) paragraph(label string, s style, text string) {
	indent := utf8.RuneCountInString(label)
	lead, row := t.ink.paint(dim, label), ""
	for _, word := range words(finding.OneLine(text)) {
		switch {
		case row == "":
			row = word
		case t.pipe || indent+utf8.RuneCountInString(row)+1+utf8.RuneCountInString(word) <= t.width:
			row += " " + word
		default:
			t.line(lead + t.ink.paint(s, row))
			lead, row = strings.Repeat(" ", indent), word
		}
	}
	t.line(lead + t.ink.paint(s, row))
}

// verbatim adds no indent and no line break, so that what it prints can be pasted.
func (t *terminal) verbatim(text string) {
	for line := range strings.SplitSeq(finding.Printable(text), "\n") {
		t.line(t.ink.paint(cyan, line))
	}
}

// diff is verbatim in the colours of a diff.
func (t *terminal) diff(text string) {
	for line := range strings.SplitSeq(finding.Printable(text), "\n") {
		colour := red
		if strings.HasPrefix(line, "+") {
			colour = green
		}
		t.line(t.ink.paint(colour, line))
	}
}

func (t *terminal) fields(fields []field) {
	width := 0
	for _, f := range fields {
		width = max(width, len(f.Name))
	}
	for _, f := range fields {
		t.paragraph(fmt.Sprintf("%-*s  ", width, f.Name), plain, f.Value)
	}
}

// section writes steps under their title. An empty line sets a block off from prose, and wrapped prose never has one.
func (t *terminal) section(section notice.Section) {
	steps := section.Steps
	if len(steps) > 0 {
		t.heading(section.Title)
	}
	for i, step := range steps {
		if i > 0 && (step.IsBlock() || steps[i-1].IsBlock()) {
			t.line("")
		}
		switch {
		case step.Language == "diff":
			t.diff(step.Text)
		case step.IsBlock():
			t.verbatim(step.Text)
		case step.Kind == finding.WarningStep:
			t.paragraph("", bold+";"+yellow, step.Paragraph())
		default:
			t.paragraph("", plain, step.Text)
		}
	}
}

func (t *terminal) more(n int) {
	if n > 0 {
		t.paragraph("  ", dim, fmt.Sprintf("and %d more", n))
	}
}

func (t *terminal) unexplained(removals []finding.Removal) {
	if len(removals) == 0 {
		return
	}
	t.rule(bold, finding.Count(len(removals), "removal")+" that no rule explains", "")
	for _, r := range removals {
		text := fmt.Sprintf("%s in %s lost %s (now %s): %s by %s as %s, event %s",
			r.Holder, r.Account, r.Grant, r.State, r.EventName, r.Tool, notice.Caller(r.Actor, r.Account), r.EventID)
		t.paragraph(finding.Stamp(r.Time)+"  ", plain, text)
	}
	t.line("")
}

func (t *terminal) closing(r *finding.Report) {
	colour := bold
	if isClean(r) {
		colour += ";" + green
	}
	switch {
	case !hasHeading(r):
		t.rule(colour, tally(r), "")
	case isScan(r) || len(r.Notes) > 0:
		t.rule(bold, "Coverage", "")
	}
	fields := coverage(r, shownNames)
	for _, note := range r.Notes {
		fields = append(fields, field{Name: "Note", Value: note})
	}
	t.fields(fields)
	if warning := incomplete(r); warning != "" {
		t.paragraph("", bold+";"+yellow, warning)
	}
	problems, rest := split(r.Problems, shownNames)
	for _, problem := range problems {
		t.paragraph("  ", plain, problem)
	}
	t.more(len(rest))
}
