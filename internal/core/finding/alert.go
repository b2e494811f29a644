package finding

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// An alert is sent twice in one SNS message, as JSON inside JSON and as text, within 256 KiB.
const (
	maxAlertLosses = 50
	maxAlertBytes  = 64 << 10
)

// Alert is the finding as it is sent and stored: no timelines, and its losses capped, with a count of the rest.
// Losses that last come first, so that the cap keeps them.
func (f Finding) Alert() Finding {
	total := len(f.Losses) + f.MoreLosses
	f.Losses = slices.Clone(f.Losses)
	slices.SortStableFunc(f.Losses, func(a, b Loss) int { return min(1, len(b.Command)) - min(1, len(a.Command)) })
	for i := range f.Losses {
		f.Losses[i].Timeline = nil
	}
	for keep, prose := maxAlertLosses, len(f.Cause)+len(f.Fix); ; keep, prose = max(1, keep/2), prose/2 {
		f.Losses, f.Restores = f.Losses[:min(keep, len(f.Losses))], f.Restores[:min(keep, len(f.Restores))]
		f.MoreLosses = total - len(f.Losses)
		if text, _ := json.Marshal(f); len(text) <= maxAlertBytes || prose == 0 {
			return f
		}
		if keep == 1 { // one enormous loss: a command is whole or not at all
			f.Cause, f.Fix = Clip(f.Cause, prose+200), Clip(f.Fix, prose+200)
			if len(f.Losses) > 0 && len(f.Losses[0].Command) > maxAlertBytes/2 {
				f.Losses[0].Command = ""
			}
		}
	}
}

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

// Text is the finding as plain text, for email.
func (f *Finding) Text() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s\n%s\n", f.Title(), OneLine(f.Summary))
	if f.Status == Withdrawn {
		out.WriteString("\n" + f.Withdrawal() + "\n")
	}
	if f.Status == Dismissed {
		fmt.Fprintf(&out, "\nDismissed by %s: %s\n", f.Dismissal.By, OneLine(f.Dismissal.Reason))
	}
	fmt.Fprintf(&out, "\nCause (%s)\n%s\n\nFix\n%s\n\nLost\n", f.Confidence, f.Cause, f.Fix)
	for _, l := range f.Losses {
		fmt.Fprintf(&out, "  %s: %s\n", OneLine(string(l.Holder)), OneLine(l.Detail()))
		if l.Command != "" {
			fmt.Fprintf(&out, "%s\n", l.Command)
		}
	}
	if f.MoreLosses > 0 {
		fmt.Fprintf(&out, "  and %d more: holdfast findings %s\n", f.MoreLosses, f.ID)
	}
	if len(f.Restores) > 0 {
		out.WriteString("\nAutomatic restore\n")
	}
	for _, r := range f.Restores {
		fmt.Fprintf(&out, "  %s\n", OneLine(r.String()))
	}
	out.WriteString("\nEvidence\n")
	for _, e := range f.Evidence {
		fmt.Fprintf(&out, "  %s\n", OneLine(strings.Join([]string{Stamp(e.Time), e.EventName, e.Actor, e.EventID}, "  ")))
	}
	if f.MoreEvidence > 0 {
		fmt.Fprintf(&out, "  and %d more\n", f.MoreEvidence)
	}
	fmt.Fprintf(&out, "\nFinding %s, revision %d\n", f.ID, f.Revision)
	return Printable(out.String())
}

// Withdrawal says why a withdrawn finding no longer stands.
func (f *Finding) Withdrawal() string {
	if f.ReplacedBy != "" {
		return "Withdrawn: the finding " + f.ReplacedBy + " has taken it over."
	}
	return "Withdrawn: later events explain it."
}

// Lasts reports whether the loss has not been mended.
func (l Loss) Lasts() bool {
	return l.Command != "" || slices.ContainsFunc(l.Timeline, func(s Span) bool { return s.To.IsZero() })
}

// Detail is the grant and what became of it.
func (l Loss) Detail() string { return string(l.Grant) + ", " + l.Fate() }

// Fate says what became of the grant.
func (l Loss) Fate() string {
	text := "now " + string(l.State)
	switch {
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
