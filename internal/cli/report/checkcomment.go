package report

import (
	"fmt"
	"regexp"
	"strings"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/notice"
	"holdfast/internal/core/plan"
)

const (
	// commentLimit is the most characters that GitHub takes in a comment. No character is less than a byte.
	commentLimit = 65536
	// mostRows is how many rows of each list a comment tries to hold at first.
	mostRows = 200
	// cellLimit bounds a name in bytes, since a plan's can be of any length.
	cellLimit = 400
)

var notInMarker = regexp.MustCompile(`[^A-Za-z0-9_./]+`)

// checkAsComment writes a pull request's comment. Its first line is a hidden marker, by which a job finds the comment
// to update. It shows fewer rows until it fits, and counts what it leaves out, so that no block is ever cut.
func checkAsComment(r *plan.Report, name string) string {
	marker := "<!-- holdfast-check -->"
	if name != "" {
		marker = "<!-- holdfast-check: " + finding.Clip(notInMarker.ReplaceAllString(name, "_"), cellLimit) + " -->"
	}
	for rows := mostRows; ; rows /= 2 {
		t := &ticket{blocks: []string{marker}}
		t.comment(r, name, rows)
		text := strings.Join(t.blocks, "\n\n") + "\n"
		if len(text) <= commentLimit || rows == 0 {
			return text
		}
	}
}

func (t *ticket) comment(r *plan.Report, name string, rows int) {
	t.heading(2, strings.TrimSpace("Holdfast "+finding.Clip(name, cellLimit)))
	t.block("**" + inline(finding.Clip(verdictLine(r), 2*cellLimit)) + "**")
	t.netChange(r, rows)
	standing, quiet := byStanding(r)
	full, rest := split(standing, min(rows, fullFindings))
	for i := range full {
		full[i].Summary = byPath(r, full[i].Summary)
		t.predicted(i+1, &full[i])
	}
	t.list(3, "More findings", findingLines(rest), rows)
	t.list(3, "Accepted or muted", findingLines(quiet), rows)

	var unchecked []string
	for _, u := range r.Unchecked {
		unchecked = append(unchecked, uncheckedLine(r, u))
	}
	t.list(3, "Not checked", unchecked, rows)
	t.effects(r, rows)

	fields := checked(r)
	notes, _ := split(r.Notes, rows)
	for _, note := range notes {
		fields = append(fields, field{Name: "Note", Value: byPath(r, note)})
	}
	for i := range fields {
		fields[i].Value = finding.Clip(fields[i].Value, 4*cellLimit)
	}
	t.fold("Coverage", func() { t.fields(fields) })
}

func findingLines(findings []finding.Finding) []string {
	var lines []string
	for i := range findings {
		f := &findings[i]
		lines = append(lines, severityAndKind(f)+": "+finding.Clip(f.Summary, cellLimit)+". "+acceptHint(f))
	}
	return lines
}

func (t *ticket) predicted(number int, f *finding.Finding) {
	n := notice.Of(f, shownLosses)
	t.block(fmt.Sprintf("### %d. %s", number, inline(severityAndKind(f)+standingAndAccount(f))))
	t.block(inline(n.Broken))
	t.block("**Who:** " + inline(predictedWho(n)))
	t.subsection(notice.Section{Title: "To avoid it", Steps: n.Fix.Steps})
	t.subsection(n.Why)
	t.block(inline(acceptHint(f)))
}

// subsection is section, one level further down.
func (t *ticket) subsection(section notice.Section) {
	heading := len(t.blocks)
	t.section(section)
	t.blocks[heading] = "#" + t.blocks[heading]
}

func (t *ticket) effects(r *plan.Report, limit int) {
	effects := r.Effects
	if len(effects) == 0 {
		return
	}
	shown, rest := split(effects, limit)
	rows := [][]string{{"Effect", "Holder", "Grant", "By"}}
	for _, e := range shown {
		row := []string{string(e.Fate), string(e.Holder), e.Grant.Short(), effectResource(e)}
		for i := range row {
			row[i] = finding.Clip(byPath(r, row[i]), cellLimit)
		}
		rows = append(rows, row)
	}
	t.fold("Grant by grant: "+finding.Count(len(effects), "effect"), func() {
		t.table(rows)
		t.more(len(rest))
	})
}

// fold puts some blocks behind a title of our own that can be opened.
func (t *ticket) fold(title string, write func()) {
	t.block("<details><summary>" + title + "</summary>")
	write()
	t.block("</details>")
}
