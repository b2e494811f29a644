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
