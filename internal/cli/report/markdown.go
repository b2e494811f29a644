package report

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/notice"
)

// chartCells fits a ticket's column without scrolling.
const chartCells = 72

// ticket builds the markdown format, in GitHub's dialect. Its methods escape what they are given, except block.
type ticket struct{ blocks []string }

func asMarkdown(r *finding.Report) string {
	t := &ticket{}
	t.heading(1, "Holdfast: "+tally(r))
	if warning := incomplete(r); warning != "" {
		t.block("> " + inline(warning))
	}
	t.overview(r)
	full, rest := split(r.Findings, fullFindings)
	for i := range full {
		t.finding(i+1, notice.Of(&full[i], shownLosses), r.EvaluatedAt)
	}
	if len(rest) > 0 {
		t.block(inline("`--format html` has the " + finding.Count(len(rest), "other finding") + " in full."))
	}
	t.changes(r.Changes)
	t.denials(r.Denials)
	t.unexplained(r.Unexplained)
	if fields := coverage(r, shownNames); len(fields) > 0 {
		t.heading(2, "Coverage")
		t.fields(fields)
	}
	t.list(2, "Notes", r.Notes, len(r.Notes))
	t.list(2, "Unreadable input", r.Problems, shownNames)
	return strings.Join(t.blocks, "\n\n") + "\n"
}

// overview is a table with a row for each finding.
func (t *ticket) overview(r *finding.Report) {
	if !hasOverview(r) {
		return
	}
	rows := [][]string{{"No", "Severity", "Kind", "Status", "Account", "What is broken", "Finding"}}
	for i := range r.Findings {
		f := &r.Findings[i]
		rows = append(rows,
			[]string{strconv.Itoa(i + 1), string(f.Severity), string(f.Kind), f.Standing(), f.Where(), f.Summary, f.ID})
	}
	t.table(rows)
}

func (t *ticket) finding(number int, n *notice.Notice, evaluated time.Time) {
	f := n.Finding
	t.block(fmt.Sprintf("## %d. %s", number, inline(severityAndKind(f)+standingAndAccount(f))))
	t.block(inline(n.Broken))
	t.block("**Who:** " + inline(n.Who))
	for _, remark := range n.Remarks {
		t.block("> " + inline(remark))
	}
	for _, section := range n.Sections() {
		t.section(section)
	}
	if len(n.Losses) > 0 {
		t.heading(3, n.LossTitle())
		t.fence("text", strings.Join(drawLosses(f, n.Losses, evaluated, chartCells, false), "\n"))
		t.block(inline(unlistedLosses(n)))
	}
	restores := n.RestoreLines(shownLosses)
	t.list(3, "Automatic restore", restores, len(restores))
	t.evidence(n)
	t.fields(n.Facts)
	t.links(n.Links)
}

func (t *ticket) evidence(n *notice.Notice) {
	kept, more := n.Evidence(shownEvidence)
	if len(kept) == 0 {
		return
	}
	t.heading(3, "Evidence")
	rows := [][]string{{"Time", "Event", "Actor", "Event id"}}
	for _, e := range kept {
		actor := notice.Caller(e.Actor, n.Finding.Account)
		rows = append(rows, []string{finding.Stamp(e.Time), notice.Call(e), actor, e.EventID})
	}
	t.table(rows)
	t.more(more)
}

// links are the only ones in a ticket. A notice has checked their URLs, which hold no space or bracket.
func (t *ticket) links(links []notice.Link) {
	var row []string
	for _, link := range links {
		row = append(row, "["+inline(link.Label)+"]("+link.URL+")")
	}
	t.block(strings.Join(row, " · "))
}

func (t *ticket) unexplained(removals []finding.Removal) {
	if len(removals) == 0 {
		return
	}
	t.heading(2, finding.Count(len(removals), "removal")+" that no rule explains")
	rows := [][]string{{"Time", "Account", "Holder", "Grant", "Now", "Event", "By", "Event id"}}
	for _, r := range removals {
		by := string(r.Tool) + " as " + notice.Caller(r.Actor, r.Account)
		rows = append(rows, []string{
			finding.Stamp(r.Time), r.Account, string(r.Holder), string(r.Grant), string(r.State), r.EventName, by, r.EventID,
		})
	}
	t.table(rows)
}

func (t *ticket) block(safe string) {
	if safe != "" {
		t.blocks = append(t.blocks, safe)
	}
}

func (t *ticket) heading(level int, text string) {
	t.block(strings.Repeat("#", level) + " " + inline(text))
}

func (t *ticket) more(n int) {
	if n > 0 {
		t.block(fmt.Sprintf("and %d more", n))
	}
}

func (t *ticket) fields(fields []field) {
	var lines []string
	for _, f := range fields {
		lines = append(lines, "- **"+f.Name+":** "+inline(f.Value))
	}
	t.block(strings.Join(lines, "\n"))
}

func (t *ticket) list(level int, title string, items []string, limit int) {
	if len(items) == 0 {
		return
	}
	t.heading(level, title)
	shown, rest := split(items, limit)
	var lines []string
	for _, item := range shown {
		lines = append(lines, "- "+inline(item))
	}
	t.block(strings.Join(lines, "\n"))
	t.more(len(rest))
}

// table takes its head as the first row. Parsers disagree on an escaped bar after a backslash, so a bar is written
// out in the way of a control character.
func (t *ticket) table(rows [][]string) {
	var lines []string
	for i, row := range rows {
		var cells []string
		for _, cell := range row {
			cells = append(cells, inline(strings.ReplaceAll(cell, "|", `\u007c`)))
		}
		lines = append(lines, "| "+strings.Join(cells, " | ")+" |")
		if i == 0 {
			lines = append(lines, "|"+strings.Repeat("---|", len(row)))
		}
	}
	t.block(strings.Join(lines, "\n"))
}

func (t *ticket) section(section notice.Section) {
	t.heading(3, section.Title)
	for _, step := range section.Steps {
		switch step.Kind {
		case finding.CommandStep:
			t.fence("sh", step.Text)
		case finding.CodeStep:
			t.fence(languageName.FindString(step.Language), step.Text)
		case finding.WarningStep:
			t.block("> **Warning:** " + inline(step.Text))
		default:
			t.block(inline(step.Text))
		}
	}
}

func (t *ticket) fence(language, text string) {
	fence := backticks(text, 3)
	t.block(fence + language + "\n" + finding.Printable(text) + "\n" + fence)
}

// backticks returns a run of at least so many that is longer than any in the text.
func backticks(text string, least int) string {
	run := 0
	for _, c := range text {
		if c == '`' {
			run++
		} else {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

var (
	languageName = regexp.MustCompile(`^[a-z]+$`)
	wordParts    = regexp.MustCompile(`^(\(?)(.+?)([.,;:)]*)$`)
	// An ordinary word, or a number, time or version.
	harmless  = regexp.MustCompile(`^([\pL\pN]+(['-][\pL\pN]+)*|\d+([.,:]\d+)+Z?)$`)
	reference = regexp.MustCompile(`(?i)gh-\d`)
	quoted    = regexp.MustCompile("^`([^`]*[^` ][^`]*)`$")
	listStart = regexp.MustCompile(`^(\d+)([.)])( |$)`)
)

// inline puts every word that is not plainly harmless into a code span. A backslash would not do: trackers find
// mentions, issue numbers and addresses after they have parsed the markdown, everywhere but in code.
func inline(text string) string {
	all := words(finding.OneLine(text))
	for i, word := range all {
		parts := wordParts.FindStringSubmatch(word)
		before, core, after := parts[1], parts[2], parts[3]
		if harmless.MatchString(core) && !reference.MatchString(core) {
			continue
		}
		core = quoted.ReplaceAllString(core, "$1")
		marks := backticks(core, 1)
		if len(marks) > 1 {
			core = " " + core + " "
		}
		all[i] = before + marks + core + marks + after
	}
	return listStart.ReplaceAllString(strings.Join(all, " "), `$1\$2$3`)
}
