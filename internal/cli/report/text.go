package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"holdfast/internal/core/finding"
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
	pipe  bool // nothing is wrapped and every finding is in full, for grep and for files
}

func asText(r *finding.Report, options Options) string {
	t := &terminal{ink: palette(options.Color), pipe: options.Width <= 0}
	t.width = min(mostWidth, max(leastWidth, cmp.Or(options.Width, pipeWidth)))
	full, brief := split(r.Findings, fullFindings)
	if t.pipe {
		full, brief = r.Findings, nil
	}
	for i := range full {
		t.finding(&full[i], r.EvaluatedAt)
		t.line("")
	}
	t.briefly(brief)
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

func (t *terminal) fields(fields []field) {
	width := 0
	for _, f := range fields {
		width = max(width, len(f.Name))
	}
	for _, f := range fields {
		t.paragraph(fmt.Sprintf("%-*s  ", width, f.Name), plain, f.Value)
	}
}

// steps writes a cause, a fix or a mend. A block has an empty line on each side, which wrapped prose never has.
func (t *terminal) steps(title string, steps finding.Steps) {
	if len(steps) > 0 {
		t.heading(title)
	}
	for i, step := range steps {
		if i > 0 && (step.IsBlock() || steps[i-1].IsBlock()) {
			t.line("")
		}
		switch {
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

func (t *terminal) finding(f *finding.Finding, evaluated time.Time) {
	t.rule(severityStyle(f.Severity), severityAndKind(f), ", "+f.Standing())
	t.paragraph("", bold, f.Summary)
	for _, remark := range remarks(f) {
		t.paragraph("", yellow, remark)
	}
	t.line("")
	t.fields(particulars(f))
	t.steps("Cause ("+string(f.Confidence)+")", f.CauseAsSteps())
	t.steps("Fix", f.FixAsSteps())
	t.losses(f, evaluated)
	if len(f.Restores) > 0 {
		t.heading("Automatic restore")
	}
	restores, rest := split(f.Restores, shownLosses)
	for _, r := range restores {
		t.paragraph("  "+finding.Stamp(r.Time)+"  ", plain, r.String())
	}
	t.more(len(rest))
	t.evidence(f)
}

func (t *terminal) losses(f *finding.Finding, evaluated time.Time) {
	top, rest := topLosses(f, shownLosses)
	if len(top) == 0 {
		return
	}
	t.heading(lossTitle(f))
	for _, line := range drawLosses(f, top, evaluated, t.width-4, t.ink) {
		t.line("  " + line)
	}
	if more := moreLosses(f, rest); more != "" {
		t.paragraph("  ", yellow, more)
	}
	t.steps(mendTitle(f, top), f.Mends(top))
}

// evidence names an actor only where it changes, which keeps a record to one short line.
func (t *terminal) evidence(f *finding.Finding) {
	kept, more := topEvidence(f, shownEvidence)
	if len(kept) == 0 {
		return
	}
	t.heading("Evidence")
	width := 0
	for _, e := range kept {
		width = max(width, len(finding.OneLine(call(e))))
	}
	for i, e := range kept {
		if i == 0 || e.Actor != kept[i-1].Actor {
			t.line("  " + finding.OneLine(cmp.Or(caller(e.Actor, f.Account), "unknown actor")))
		}
		colour := plain
		if e.Denied {
			colour = magenta
		}
		name := fmt.Sprintf("%-*s", width, finding.OneLine(call(e)))
		when, id := t.ink.paint(dim, finding.Stamp(e.Time)), t.ink.paint(dim, finding.OneLine(e.EventID))
		t.line("    " + when + "  " + t.ink.paint(colour, name) + "  " + id)
	}
	t.more(more)
}

func (t *terminal) briefly(findings []finding.Finding) {
	if len(findings) == 0 {
		return
	}
	t.rule(bold, finding.Count(len(findings), "more finding"), "")
	for i := range findings {
		f := &findings[i]
		label := t.ink.paint(severityStyle(f.Severity), finding.OneLine(severityAndKind(f)))
		place := t.ink.paint(dim, finding.OneLine("  "+f.Where()+"  "+f.ID))
		t.line(label + finding.OneLine(", "+f.Standing()) + place)
		t.paragraph("  ", plain, f.Summary)
	}
	t.line("")
	t.paragraph("", dim, "To see these in full, pipe the output to a pager or use `--format html`.")
	t.line("")
}

func (t *terminal) unexplained(removals []finding.Removal) {
	if len(removals) == 0 {
		return
	}
	t.rule(bold, finding.Count(len(removals), "removal")+" that no rule explains", "")
	for _, r := range removals {
		text := fmt.Sprintf("%s in %s lost %s (now %s): %s by %s as %s, event %s",
			r.Holder, r.Account, r.Grant, r.State, r.EventName, r.Tool, caller(r.Actor, r.Account), r.EventID)
		t.paragraph(finding.Stamp(r.Time)+"  ", plain, text)
	}
	t.line("")
}

func (t *terminal) closing(r *finding.Report) {
	colour := bold
	if len(r.Findings) == 0 && incomplete(r) == "" {
		colour += ";" + green
	}
	t.rule(colour, tally(r), "")
	fields := coverage(r, shownNames)
	for _, note := range r.Notes {
		fields = append(fields, field{"Note", note})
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
