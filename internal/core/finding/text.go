package finding

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Title is one line that says what the finding is.
func (f *Finding) Title() string {
	return fmt.Sprintf("%s %s, %s, in %s", f.Severity, f.Kind, f.Status, f.Where())
}

// Standing is the finding's status, and whether it is muted.
func (f *Finding) Standing() string {
	if f.Muted != "" {
		return string(f.Status) + ", muted"
	}
	return string(f.Status)
}

// Where names the account, by its name too if it has one.
func (f *Finding) Where() string {
	if f.AccountName != "" {
		return f.AccountName + " (" + f.Account + ")"
	}
	return f.Account
}

// letter builds plain text in which only a block can span lines.
type letter struct{ strings.Builder }

func (l *letter) line(format string, args ...any) {
	l.WriteString(OneLine(fmt.Sprintf(format, args...)) + "\n")
}

func (l *letter) heading(text string) {
	l.WriteString("\n")
	l.line("%s", text)
}

// section writes steps under a heading. A block has an empty line on each side and no indent, ready to paste.
func (l *letter) section(heading string, steps Steps) {
	if len(steps) == 0 {
		return
	}
	l.heading(heading)
	for i, step := range steps {
		if i > 0 && (step.IsBlock() || steps[i-1].IsBlock()) {
			l.WriteString("\n")
		}
		if step.IsBlock() {
			l.WriteString(Printable(step.Text) + "\n")
		} else {
			l.line("%s", step.Paragraph())
		}
	}
}

// Text is the finding as plain text, for email.
func (f *Finding) Text() string {
	var out letter
	out.line("%s", f.Title())
	out.line("%s", f.Summary)
	if f.Status == Withdrawn {
		out.heading(f.Withdrawal())
	}
	if f.Status == Dismissed {
		out.heading("Dismissed by " + f.Dismissal.By + ": " + f.Dismissal.Reason)
	}
	out.section("Cause ("+string(f.Confidence)+")", f.CauseAsSteps())
	out.section("Fix", f.FixAsSteps())

	out.heading("Lost")
	for _, l := range f.Losses {
		out.line("  %s: %s", l.Holder, l.Detail())
	}
	if f.MoreLosses > 0 {
		out.line("  and %d more: holdfast findings %s", f.MoreLosses, f.ID)
	}
	out.section("To mend it", f.Mends(f.Losses))

	if len(f.Restores) > 0 {
		out.heading("Automatic restore")
	}
	for _, r := range f.Restores {
		out.line("  %s", r)
	}
	out.heading("Evidence")
	for _, e := range f.Evidence {
		out.line("  %s  %s  %s  %s", Stamp(e.Time), e.EventName, e.Actor, e.EventID)
	}
	if f.MoreEvidence > 0 {
		out.line("  and %d more", f.MoreEvidence)
	}
	out.heading(fmt.Sprintf("Finding %s, revision %d", f.ID, f.Revision))
	return out.String()
}

// Withdrawal says why a withdrawn finding no longer stands.
func (f *Finding) Withdrawal() string {
	if f.ReplacedBy != "" {
		return "Withdrawn: the finding " + f.ReplacedBy + " has taken it over."
	}
	return "Withdrawn: later events explain it."
}

// Lasts reports whether the loss has not been mended. An alert has no timeline, so there a mend is the only sign.
func (l Loss) Lasts() bool {
	hasMend := l.Command != "" || len(l.Steps) > 0
	return hasMend || slices.ContainsFunc(l.Timeline, func(s Span) bool { return s.To.IsZero() })
}

// Detail is the grant and what became of it.
func (l Loss) Detail() string { return string(l.Grant) + ", " + l.Fate() }

// Fate says what became of the grant.
func (l Loss) Fate() string {
	text := "now " + string(l.State)
	switch {
	case l.AtRisk:
		text = "at risk"
	case l.State == Unknown:
		text = "state unknown"
	case l.State == Present && l.Lasts():
		text = "now narrowed"
	}
	if l.Removals > 1 {
		text += ", removed " + Count(l.Removals, "time")
	}
	if l.SecondsWithout > 0 {
		text += ", " + Duration(time.Duration(l.SecondsWithout)*time.Second) + " without"
	}
	return text
}

func (r Restore) String() string {
	return strings.TrimSuffix(fmt.Sprintf("%s on %s: %s. %s", r.Grant.Short(), r.Holder, r.Outcome, r.Reason), " ")
}
