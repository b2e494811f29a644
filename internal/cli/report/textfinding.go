package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/notice"
)

// What the brief form shows, so that with its table and its coverage it takes about two screens of 24 lines.
const (
	briefLines  = 20
	briefLosses = 3
	// briefFindings is how many findings it names. It counts the rest.
	briefFindings = 15
)

// finding writes all of one finding. Number is its row in the overview.
func (t *terminal) finding(number int, n *notice.Notice, evaluated time.Time) {
	t.opening(number, n)
	for _, section := range n.Sections() {
		t.section(section)
	}
	t.losses(n, evaluated)
	restores := n.RestoreLines(shownLosses)
	if len(restores) > 0 {
		t.heading("Automatic restore")
	}
	for _, restore := range restores {
		t.paragraph("  ", plain, restore)
	}
	t.evidence(n)
	if len(n.Links) > 0 {
		t.heading("Links")
	}
	for _, link := range n.Links {
		t.line("  " + link.Label + "  " + t.ink.paint(dim, link.URL))
	}
	t.line("")
	t.fields(n.Facts)
	t.line("")
}

// opening says what is broken and who did it.
func (t *terminal) opening(number int, n *notice.Notice) {
	f := n.Finding
	t.rule(severityStyle(f.Severity), fmt.Sprintf("%d. %s", number, severityAndKind(f)), standingAndAccount(f))
	t.paragraph("", bold, n.Broken)
	t.paragraph("Who: ", plain, n.Who)
	for _, remark := range n.Remarks {
		t.paragraph("", yellow, remark)
	}
}

// briefly says what to do about the worst finding, and about as many more as there is room for. Each of the others
// gets a sentence, and the rest are counted.
func (t *terminal) briefly(findings, rest []finding.Finding) {
	if len(findings) == 0 {
		return
	}
	shown := 0
	for room := briefLines; shown < len(findings); shown++ {
		text := t.firstAid(shown+1, notice.Of(&findings[shown], briefLosses))
		room -= t.screenLines(text)
		if shown > 0 && room < 0 {
			break
		}
		t.out.WriteString(text)
	}
	if shown < len(findings) {
		t.rule(bold, "The others", "")
	}
	for i := shown; i < len(findings); i++ {
		t.paragraph(fmt.Sprintf("%d. ", i+1), plain, notice.Of(&findings[i], 0).Broken)
	}
	if len(rest) > 0 {
		t.paragraph("", bold, "Not shown: "+countFindings(rest)+".")
	}
	t.paragraph("", dim, "`--full` shows each one's command, lasting fix, reasoning and evidence.")
	t.line("")
}

// firstAid is a finding's opening and its command, or its fix where there is nothing to mend.
func (t *terminal) firstAid(number int, n *notice.Notice) string {
	part := &terminal{ink: t.ink, width: t.width, pipe: t.pipe}
	part.opening(number, n)
	if len(n.Command.Steps) > 0 {
		part.section(n.Command)
	} else {
		part.section(n.Fix)
	}
	part.line("")
	return part.out.String()
}

// screenLines counts the lines that text takes on a screen, which folds those that are too long.
func (t *terminal) screenLines(text string) int {
	count := 0
	for line := range strings.Lines(text) {
		count += 1 + max(0, visibleWidth(strings.TrimSuffix(line, "\n"))-1)/t.width
	}
	return count
}

func (t *terminal) losses(n *notice.Notice, evaluated time.Time) {
	if len(n.Losses) == 0 {
		return
	}
	t.heading(n.LossTitle())
	for _, line := range drawLosses(n.Finding, n.Losses, evaluated, t.width-4, t.ink) {
		t.line("  " + line)
	}
	if more := unlistedLosses(n); more != "" {
		t.paragraph("  ", yellow, more)
	}
}

// evidence names an actor only where it changes, which keeps a record to one short line.
func (t *terminal) evidence(n *notice.Notice) {
	kept, more := n.Evidence(shownEvidence)
	if len(kept) == 0 {
		return
	}
	t.heading("Evidence")
	width := 0
	for _, e := range kept {
		width = max(width, len(finding.OneLine(notice.Call(e))))
	}
	for i, e := range kept {
		if i == 0 || e.Actor != kept[i-1].Actor {
			t.line("  " + finding.OneLine(cmp.Or(notice.Caller(e.Actor, n.Finding.Account), "unknown actor")))
		}
		colour := plain
		if e.Denied {
			colour = magenta
		}
		name := fmt.Sprintf("%-*s", width, finding.OneLine(notice.Call(e)))
		when, id := t.ink.paint(dim, finding.Stamp(e.Time)), t.ink.paint(dim, finding.OneLine(e.EventID))
		t.line("    " + when + "  " + t.ink.paint(colour, name) + "  " + id)
	}
	t.more(more)
}
