package report

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
)

// CheckOptions adjusts the report on a plan.
type CheckOptions struct {
	Options
	// Name tells one Markdown comment from the others on a pull request.
	Name string
}

// CheckFormats lists the names that WriteCheck accepts.
func CheckFormats() []string { return []string{"text", "json", "markdown"} }

// WriteCheck prints what some plans will do, in one of the CheckFormats.
func WriteCheck(w io.Writer, format string, r *plan.Report, options CheckOptions) error {
	var err error
	switch format {
	case "text":
		_, err = io.WriteString(w, checkAsText(r, options.Options))
	case "json":
		err = writeCheckJSON(w, r)
	case "markdown":
		_, err = io.WriteString(w, checkAsComment(r, options.Name))
	default:
		return fmt.Errorf("no report format %q: use one of %s", format, strings.Join(CheckFormats(), ", "))
	}
	if err != nil {
		return fmt.Errorf("write the report: %w", err)
	}
	return nil
}

func writeCheckJSON(w io.Writer, r *plan.Report) error {
	var text bytes.Buffer
	if err := encode(&text, r, ""); err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	writePrintable(out, text.Bytes())
	return out.Flush()
}

// verdictLine says in one line whether a plan is safe, or what will break. None of our own words in a check's report is
// "fail", by which Atlantis tells the result of a policy check.
func verdictLine(r *plan.Report) string {
	switch r.Verdict {
	case plan.NotSafe:
		return "Not safe: " + byPath(r, findingsLine(r.Standing())) + onlyTheGrant(r)
	case plan.TakeCare:
		return "Take care: " + byPath(r, findingsLine(r.Standing()))
	case plan.TakesAccessAway:
		return "Takes access away: " + byPath(r, lossesLine(r))
	case plan.Safe:
		if len(r.Sources) == 0 {
			return "Safe, going by the plan alone: nobody loses a permission."
		}
		return "Safe: nobody loses a permission."
	default:
		return "Not sure: no loss was found, but " + finding.Count(r.Undecided(), "thing") + " could not be checked."
	}
}

func findingsLine(standing []finding.Finding) string {
	if len(standing) == 1 {
		return standing[0].Summary + "."
	}
	return standing[0].Summary + " (and " + finding.Count(len(standing)-1, "more finding") + ")."
}

// onlyTheGrant is a sentence for a report whose worst finding takes a grant that allows nothing of its own, as when
// another policy has the same statements. It starts with a space, or is empty.
func onlyTheGrant(r *plan.Report) string {
	ofAGrant := []finding.Kind{finding.SelfErase, finding.Flap, finding.CrossStackDetach}
	if len(r.Changes) > 0 || r.Undecided() > 0 || !slices.Contains(ofAGrant, r.Standing()[0].Kind) {
		return ""
	}
	return " No permission goes with it today."
}

// effectResource is an effect's construct path or address, after its plan's name if there are several.
func effectResource(e plan.Effect) string {
	resource := cmp.Or(e.Label, e.Resource)
	if e.Plan != "" {
		return e.Plan + ": " + resource
	}
	return resource
}

// checked says what the check had to go by.
func checked(r *plan.Report) []field {
	var names []string
	changes := 0
	for _, p := range r.Plans {
		names, changes = append(names, p.Name), changes+p.Changes
	}
	fields := []field{
		{Name: "Plan", Value: finding.List(names, shownNames) + ", with " + finding.Count(changes, "change") + " to access"},
	}
	sources := "nothing but the plan"
	if len(r.Sources) > 0 {
		sources = strings.Join(r.Sources, "; ")
	}
	return append(fields, field{Name: "Read", Value: sources})
}

// acceptHint says how to accept a finding, or why it does not count.
func acceptHint(f *finding.Finding) string {
	if f.Muted != "" {
		return f.ID + " does not count: " + f.Muted
	}
	return "If it is meant: `--accept " + f.ID + "`"
}

// byStanding splits findings into those that count and those that are accepted or muted.
func byStanding(r *plan.Report) (standing, quiet []finding.Finding) {
	for _, f := range r.Findings {
		if f.Muted != "" {
			quiet = append(quiet, f)
		}
	}
	return r.Standing(), quiet
}
