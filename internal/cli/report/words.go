package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/notice"
)

// field is a label with its value. The phrases in this file are shared by the formats, and are not yet escaped.
type field = notice.Fact

func filled(fields ...field) []field {
	return slices.DeleteFunc(fields, func(f field) bool { return f.Value == "" })
}

// tally counts the findings and the changes in a sentence. It says a bare "No findings" only if all is well.
func tally(r *finding.Report) string {
	switch {
	case r.NothingExamined:
		return "Nothing was examined"
	case len(r.Findings) > 0 && len(r.Changes) > 0:
		return countFindings(r.Findings) + "; " + countChanges(r.Changes)
	case len(r.Findings) > 0:
		return countFindings(r.Findings)
	case len(r.Changes) > 0 && len(r.Denials) > 0:
		return "No findings, but " + countChanges(r.Changes) + ", and nothing explains " + countDenials(r.Denials)
	case len(r.Changes) > 0:
		return "No findings, but " + countChanges(r.Changes)
	case len(r.Denials) > 0:
		return "No findings, but " + countDenials(r.Denials) + " that nothing in the input explains"
	case incomplete(r) != "":
		return "No findings in what could be read"
	default:
		return "No findings"
	}
}

// countFindings counts some findings, of which there is at least one, by severity and status.
func countFindings(findings []finding.Finding) string {
	if len(findings) == 1 {
		return fmt.Sprintf("1 finding (%s, %s)", findings[0].Severity, findings[0].Status)
	}
	open, severities := 0, map[finding.Severity]int{}
	for i := range findings {
		severities[findings[i].Severity]++
		if findings[i].Status == finding.Open {
			open++
		}
	}
	var parts []string
	for _, s := range []finding.Severity{finding.High, finding.Medium, finding.Low} {
		if severities[s] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", severities[s], s))
		}
	}
	return fmt.Sprintf("%s (%s), %d open", finding.Count(len(findings), "finding"), strings.Join(parts, ", "), open)
}

// isScan reports whether the findings come from logs, and not from the table.
func isScan(r *finding.Report) bool { return r.Read != finding.Read{} || r.NothingExamined }

// isClean reports whether the report is good news: all of the input was examined, and nothing is wrong.
func isClean(r *finding.Report) bool {
	return len(r.Findings)+len(r.Changes)+len(r.Denials) == 0 && incomplete(r) == ""
}

// incomplete warns that some input was not read, or that there was nothing in it to judge. Otherwise it is empty.
func incomplete(r *finding.Report) string {
	if r.NothingExamined {
		return "No change to access and no denial was read, so this report does not say that all is well."
	}
	if r.Read.Unreadable == 0 && len(r.Problems) == 0 {
		return ""
	}
	return finding.Count(max(1, r.Read.Unreadable), "file") + " could not be read to the end, so findings may be missing."
}

// coverage says what was read, with up to limit names in each list. It is empty for findings from the table.
func coverage(r *finding.Report, limit int) []field {
	c := r.Coverage
	var read string
	if r.Read != (finding.Read{}) {
		read = quantity(r.Read.Records, "record")
		if r.Read.Files > 0 {
			read += " in " + quantity(r.Read.Files, "file")
		}
		if r.Read.Duplicates > 0 {
			read += "; " + quantity(r.Read.Duplicates, "duplicate")
		}
		if r.Read.Skipped > 0 {
			read += "; " + quantity(r.Read.Skipped, "other file") + " skipped"
		}
	}
	return filled(
		field{Name: "Read", Value: read},
		field{Name: "Accounts", Value: finding.List(c.Accounts, limit)},
		field{Name: "Regions", Value: finding.List(c.Regions, limit)},
		field{Name: "Clusters", Value: finding.List(c.Clusters, limit)},
		field{Name: "Times", Value: notice.Period(c.From, c.To)},
	)
}

// quantity is finding.Count with the thousands marked.
func quantity(n int, noun string) string {
	return withCommas(n) + strings.TrimPrefix(finding.Count(n, noun), strconv.Itoa(n))
}

func withCommas(n int) string {
	text := strconv.Itoa(n)
	for i := len(text) - 3; i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// distinct drops empty and repeated strings, and keeps the order.
func distinct(all []string) []string {
	seen := map[string]bool{"": true}
	var out []string
	for _, s := range all {
		if !seen[s] {
			seen[s] = true
			out = append(out, s)
		}
	}
	return out
}

func split[T any](all []T, limit int) (first, rest []T) {
	limit = min(limit, len(all))
	return all[:limit], all[limit:]
}

// grantName is a managed policy's name, and any other grant as it is.
func grantName(l finding.Loss) string {
	if l.Grant.IsManaged() {
		return cmp.Or(l.Grant.Name(), string(l.Grant))
	}
	return string(l.Grant)
}

// unlistedLosses counts the losses that a notice leaves out, and says where they are. It is empty if there are none.
func unlistedLosses(n *notice.Notice) string {
	inReport := len(n.Finding.Losses) - len(n.Losses)
	switch {
	case n.MoreLosses == 0:
		return ""
	case inReport == 0:
		return fmt.Sprintf("and %d more", n.MoreLosses)
	case inReport < n.MoreLosses:
		return fmt.Sprintf("and %d more; `--format html` or `--format json` lists %d of them", n.MoreLosses, inReport)
	default:
		return fmt.Sprintf("and %d more; `--format html` or `--format json` lists them all", n.MoreLosses)
	}
}

// standingAndAccount follows severityAndKind in a finding's heading.
func standingAndAccount(f *finding.Finding) string {
	if f.Where() == "" {
		return ", " + f.Standing()
	}
	return ", " + f.Standing() + ", in " + f.Where()
}

func severityAndKind(f *finding.Finding) string {
	return strings.TrimSpace(strings.ToUpper(string(f.Severity)) + " " + string(f.Kind) + " " + f.Hazard)
}
