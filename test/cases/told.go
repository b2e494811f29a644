package cases

import (
	"encoding/json"
	"fmt"

	"holdfast/internal/core/finding"
)

// ReportDifferences lists the ways in which a scan is not what a case of OfChanges expects. It is given the report as
// data, and as the text that a person reads.
func (c Case) ReportDifferences(report *finding.Report, text string) []string {
	o := c.outcome
	problems := o.differences(report.Findings)
	if o.NothingLost && (report.Changes == nil || len(report.Changes) > 0) {
		problems = append(problems, "changes is not an empty list")
	}
	if !c.Told || len(problems) == 0 || o.isTooLoud(report.Findings) {
		return problems
	}
	nearest := []string{"no finding, and nothing listed"}
	for i, entry := range listedIn(report) {
		if missed := o.lacks(entry); i == 0 || len(missed) < len(nearest) {
			nearest = missed
		}
	}
	for _, name := range o.Names {
		if !hasAny(text, name) {
			nearest = append(nearest, "the text does not name "+name)
		}
	}
	return nearest
}

// entry is a change or an unexplained denial, as its own words and those of its evidence.
type entry struct{ words, evidence string }

func listedIn(report *finding.Report) []entry {
	var all []entry
	for _, change := range report.Changes {
		evidence := change.Evidence
		change.Evidence = nil
		all = append(all, entry{asJSON(change), asJSON(evidence)})
	}
	for _, denials := range report.Denials {
		all = append(all, entry{words: asJSON(denials)})
	}
	return all
}

func asJSON[T any](value T) string {
	text, _ := json.Marshal(value) // plain data cannot fail
	return string(text)
}

func (o *outcome) lacks(e entry) []string {
	problems := o.wording(e.words)
	for _, name := range o.Names {
		if !hasAny(e.words, name) {
			problems = append(problems, "does not name "+name)
		}
	}
	if !hasAny(e.words+e.evidence, o.Cites...) {
		problems = append(problems, fmt.Sprintf("cites none of %q", o.Cites))
	}
	return problems
}
