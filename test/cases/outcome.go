package cases

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"holdfast/internal/core/finding"
)

// outcome is what the person who reported an incident needed to be told, however the findings are worded or divided.
type outcome struct {
	// AtWorst allows no finding above a severity. The other fields are then not read.
	AtWorst finding.Severity `json:"at_worst"`
	// NothingLost wants a scan's changes to be there, and empty.
	NothingLost bool `json:"nothing_lost"`
	// AtMost is how many findings may be above low. It is 1 if left out.
	AtMost int `json:"at_most"`

	// One finding must have all the rest.
	Kind     choice   `json:"kind"`
	Severity choice   `json:"severity"`
	Status   choice   `json:"status"`
	Names    []string `json:"names"` // each in its summary or in a loss
	Cites    []string `json:"cites"` // one in the name of an event in its evidence
	Mentions []choice `json:"mentions"`
	Never    []string `json:"never"`
	// FirstLine is like Mentions, for the first line that a command prints.
	FirstLine []choice `json:"first_line"`
}

// OutputDifferences lists the ways in which what a case's command printed is not what it expects.
func (c Case) OutputDifferences(output string) []string {
	firstLine, _, _ := strings.Cut(output, "\n")
	start := outcome{Mentions: c.outcome.FirstLine}
	return append(c.outcome.wording(output), start.wording(firstLine)...)
}

func (o *outcome) differences(findings []finding.Finding) []string {
	var problems []string
	for _, f := range findings {
		if o.AtWorst != "" && f.Severity.Rank() > o.AtWorst.Rank() {
			problems = append(problems, fmt.Sprintf("unexpected %s: %s", f.Severity, f.Summary))
		}
	}
	if o.AtWorst != "" {
		return problems
	}
	if o.isTooLoud(findings) {
		problems = append(problems, fmt.Sprintf("%d findings for one incident", len(findings)))
	}
	nearest := []string{"no finding"}
	for i := range findings {
		if missed := o.shortfalls(&findings[i]); i == 0 || len(missed) < len(nearest) {
			nearest = missed
		}
	}
	return append(problems, nearest...)
}

// isTooLoud reports whether more findings are above low than one incident should have.
func (o *outcome) isTooLoud(findings []finding.Finding) bool {
	loud := 0
	for _, f := range findings {
		if f.Severity != finding.Low {
			loud++
		}
	}
	return loud > cmp.Or(o.AtMost, 1)
}

func (o *outcome) shortfalls(f *finding.Finding) []string {
	named, words, cited := f.Summary, f.Summary+" "+f.Cause+" "+f.Fix, ""
	for _, l := range f.Losses {
		named += " " + string(l.Holder) + " " + string(l.Grant)
		words += " " + l.Command
	}
	for _, e := range f.Evidence {
		cited += " " + e.EventName
	}

	problems := o.wording(words)
	fits := o.Kind.accepts(string(f.Kind), string(f.Kind)) &&
		o.Severity.accepts(string(f.Severity), "high", "medium") &&
		o.Status.accepts(string(f.Status), "open")
	if !fits {
		problems = append(problems, "the wrong kind or severity or status: "+f.Title())
	}
	for _, name := range o.Names {
		if !hasAny(named, name) {
			problems = append(problems, "does not name "+name)
		}
	}
	if !hasAny(cited, o.Cites...) {
		problems = append(problems, fmt.Sprintf("cites none of %q", o.Cites))
	}
	return problems
}

func (o *outcome) wording(text string) []string {
	var problems []string
	for _, alternatives := range o.Mentions {
		if !hasAny(text, alternatives...) {
			problems = append(problems, fmt.Sprintf("never says %q", alternatives))
		}
	}
	for _, word := range o.Never {
		if hasAny(text, word) {
			problems = append(problems, fmt.Sprintf("says %q", word))
		}
	}
	return problems
}

// accepts reports whether a value is one of those chosen or, if none are, one of the usual ones.
func (c choice) accepts(value string, usual ...string) bool {
	if c == nil {
		return slices.Contains(usual, value)
	}
	return slices.Contains(c, value)
}

func hasAny(text string, words ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, strings.ToLower(word)) })
}
