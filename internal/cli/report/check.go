package report

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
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
	standing, undecided := r.Standing(), r.Undecided()
	safe := "Safe"
	if len(r.Sources) == 0 {
		safe = "Safe, going by the plan alone"
	}
	switch {
	case len(standing) > 0:
		text := "Not safe: " + standing[0].Summary
		if standing[0].Severity != finding.High {
			text = "Take care: " + standing[0].Summary
		}
		if len(standing) > 1 {
			text += " (and " + finding.Count(len(standing)-1, "more finding") + ")"
		}
		return text + "."
	case undecided > 0:
		return "Not sure: no finding, but " + finding.Count(undecided, "change") + " to access could not be checked."
	case len(r.Findings) > 0:
		return safe + ": " + finding.Count(len(r.Findings), "finding") + " accepted or muted, and no other."
	case len(r.Effects) > 0:
		return safe + ": " + finding.Count(len(r.Effects), "effect") + " on access, and no sign of a loss that is not meant."
	default:
		return safe + ": nothing that stays loses any access."
	}
}

// effectDetail says what a narrowed edge loses, and what of it was used.
func effectDetail(e plan.Effect) string {
	const limit = 4
	var parts []string
	add := func(before string, names []string) {
		if len(names) > 0 {
			parts = append(parts, before+finding.List(names, limit))
		}
	}
	add("loses ", e.Lost.Actions)
	add("loses ", e.Lost.Rights)
	if len(e.Lost.Resources) != 1 || e.Lost.Resources[0] != "*" {
		add("on ", e.Lost.Resources)
	}
	add("for ", e.Lost.Principals)
	text := strings.Join(parts, " ")
	if len(e.Used) > 0 {
		text += "; used " + e.Used[0].Action + " on " + e.Used[0].Last.UTC().Format("2006-01-02")
	}
	return strings.TrimPrefix(text, "; ")
}

// effectResource is an effect's address, after its plan's name if there are several.
func effectResource(e plan.Effect) string {
	if e.Plan != "" {
		return e.Plan + ": " + e.Resource
	}
	return e.Resource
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
