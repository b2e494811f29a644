package report

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/notice"
	"holdfast/internal/core/plan"
)

// shownEffects is how many losses, gains and effects a terminal lists without --full.
const shownEffects = 20

func checkAsText(r *plan.Report, options Options) string {
	t := &terminal{ink: palette(options.Color), pipe: options.Width <= 0}
	t.width = min(mostWidth, max(leastWidth, cmp.Or(options.Width, pipeWidth)))
	standing, quiet := byStanding(r)
	t.line(t.ink.paint(verdictStyle(r, standing), finding.OneLine(verdictLine(r))))
	t.line("")
	for i := range standing {
		standing[i].Summary = byPath(r, standing[i].Summary)
		t.predicted(i+1, &standing[i], options.Detail == Brief)
	}
	if len(quiet) > 0 {
		t.rule(bold, "Accepted or muted", "")
		for _, f := range quiet {
			t.paragraph("  ", dim, f.Summary+". "+acceptHint(&f))
		}
		t.line("")
	}
	limit := shownEffects
	if options.Detail == Full || t.pipe && options.Detail != Brief {
		limit = math.MaxInt
	}
	t.netChange(r, limit)
	if options.Detail != Brief {
		t.effects(r, limit)
	}
	if len(r.Unchecked) > 0 {
		t.rule(bold+";"+yellow, "Not checked", "")
		for _, u := range r.Unchecked {
			t.paragraph("  ", plain, uncheckedLine(r, u))
		}
		t.line("")
	}
	if options.Detail != Brief {
		t.rule(bold, "Coverage", "")
		fields := checked(r)
		for _, note := range r.Notes {
			fields = append(fields, field{Name: "Note", Value: byPath(r, note)})
		}
		t.fields(fields)
	}
	return strings.TrimRight(t.out.String(), "\n") + "\n"
}

func verdictStyle(r *plan.Report, standing []finding.Finding) style {
	switch {
	case len(standing) > 0:
		return severityStyle(standing[0].Severity)
	case r.Verdict == plan.Safe:
		return bold + ";" + green
	default:
		return bold + ";" + yellow
	}
}

// predicted writes a finding in the order of scan's: what breaks, who, the fix and then the reasoning.
func (t *terminal) predicted(number int, f *finding.Finding, isBrief bool) {
	n := notice.Of(f, shownLosses)
	t.rule(severityStyle(f.Severity), fmt.Sprintf("%d. %s", number, severityAndKind(f)), standingAndAccount(f))
	t.paragraph("", bold, n.Broken)
	t.paragraph("Who: ", plain, predictedWho(n))
	t.section(notice.Section{Title: "To avoid it", Steps: n.Fix.Steps})
	if !isBrief {
		t.section(n.Why)
		t.evidence(n)
	}
	t.line("")
	t.paragraph("", dim, acceptHint(f))
	t.line("")
}

func predictedWho(n *notice.Notice) string {
	return n.Who + ", at " + finding.List(n.Finding.Resources, briefLosses)
}

func (t *terminal) effects(r *plan.Report, limit int) {
	if len(r.Effects) == 0 {
		return
	}
	shown, rest := split(r.Effects, limit)
	t.rule(bold, "Grant by grant", "")
	for _, e := range shown {
		label := fmt.Sprintf("%-*s  ", len(plan.Interrupted), e.Fate)
		t.paragraph(label, plain, byPath(r, fmt.Sprintf("%s: %s, by %s", e.Holder, e.Grant.Short(), effectResource(e))))
	}
	if len(rest) > 0 {
		t.paragraph("", dim, fmt.Sprintf("and %d more: `--full` lists them", len(rest)))
	}
	t.line("")
}
