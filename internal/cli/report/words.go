package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/notice"
)

// field is a label with its value. The phrases in this file are shared by the formats, and are not yet escaped.
type field = notice.Fact

func filled(fields ...field) []field {
	return slices.DeleteFunc(fields, func(f field) bool { return f.Value == "" })
}

// tally counts the findings in a sentence.
func tally(r *finding.Report) string {
	switch {
	case r.NothingExamined:
		return "Nothing was examined"
	case len(r.Findings) == 0 && incomplete(r) != "":
		return "No findings in what could be read"
	case len(r.Findings) == 0:
		return "No findings"
	case len(r.Findings) == 1:
		return fmt.Sprintf("1 finding (%s, %s)", r.Findings[0].Severity, r.Findings[0].Status)
	}
	open, severities := 0, map[finding.Severity]int{}
	for i := range r.Findings {
		severities[r.Findings[i].Severity]++
		if r.Findings[i].Status == finding.Open {
			open++
		}
	}
	var parts []string
	for _, s := range []finding.Severity{finding.High, finding.Medium, finding.Low} {
		if severities[s] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", severities[s], s))
		}
	}
	return fmt.Sprintf("%s (%s), %d open", finding.Count(len(r.Findings), "finding"), strings.Join(parts, ", "), open)
}

// isScan reports whether the findings come from logs, and not from the table.
func isScan(r *finding.Report) bool { return r.Read != finding.Read{} || r.NothingExamined }

// isClean reports whether the report is good news: all of the input was examined, and nothing is wrong.
func isClean(r *finding.Report) bool { return len(r.Findings) == 0 && incomplete(r) == "" }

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
		field{Name: "Times", Value: period(c.From, c.To)},
	)
}

// quantity is finding.Count with the thousands marked.
func quantity(n int, noun string) string {
	digits := strconv.Itoa(n)
	text := finding.Count(n, noun)
	for i := len(digits) - 3; i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// period writes two times, and their date once where they share it.
func period(from, to time.Time) string {
	switch start, end := finding.Stamp(from), finding.Stamp(to); {
	case from.IsZero():
		return ""
	case !to.After(from) || start == end:
		return start
	case sameDay(from, to):
		return start + " to " + to.UTC().Format("15:04:05Z")
	default:
		return start + " to " + end
	}
}

func sameDay(a, b time.Time) bool { return a.Truncate(day).Equal(b.Truncate(day)) }

// particulars lists the who, where and when of a finding.
func particulars(f *finding.Finding) []field {
	var removers, restorers []string
	for _, l := range f.Losses {
		for _, s := range l.Timeline {
			removers, restorers = append(removers, s.RemovedBy), append(restorers, s.RestoredBy)
		}
	}
	remover := finding.List(distinct(removers), 3)
	wasRemoved := slices.ContainsFunc(f.Losses, func(l finding.Loss) bool { return l.Removals > 0 })
	if remover == "" && f.Actor != "" && wasRemoved { // an alert has no timelines
		remover = string(f.Tool) + " as " + f.Actor
	}
	cluster := f.Cluster.Name
	if f.Cluster.Region != "" {
		cluster += " in " + f.Cluster.Region
	}
	impact := f.Impact.String()
	if impact != "" && len(f.Impact.Actions) > 0 {
		impact += ": " + finding.List(f.Impact.Actions, 3)
	}
	return filled(
		field{Name: "When", Value: period(f.FirstSeen, f.LastSeen)},
		field{Name: "Account", Value: f.Where()},
		field{Name: "Cluster", Value: cluster},
		field{Name: "Removed by", Value: remover},
		field{Name: "Restored by", Value: finding.List(distinct(restorers), 3)},
		field{Name: "From stack", Value: f.Remover},
		field{Name: "Owner", Value: f.Owner},
		field{Name: "Impact", Value: impact},
		field{Name: "Finding", Value: fmt.Sprintf("%s, revision %d", f.ID, f.Revision)},
	)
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

// remarks says why a finding may need no action.
func remarks(f *finding.Finding) []string {
	var lines []string
	if f.Muted != "" {
		lines = append(lines, "Muted: "+f.Muted)
	}
	switch d := f.Dismissal; f.Status {
	case finding.Dismissed:
		lines = append(lines, fmt.Sprintf("Dismissed by %s at %s: %s", d.By, finding.Stamp(d.Time), d.Reason))
	case finding.Withdrawn:
		lines = append(lines, f.Withdrawal())
	case finding.Open, finding.Resolved:
	}
	return lines
}

// topLosses splits a finding's losses at a limit. Those that last come first, so that a cap keeps them.
func topLosses(f *finding.Finding, limit int) (top, rest []finding.Loss) {
	lasting, mended := f.LastingLosses()
	return split(append(lasting, mended...), limit)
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

// mendTitle heads the commands for some of a finding's losses, and says so when they leave others unmended.
func mendTitle(f *finding.Finding, listed []finding.Loss) string {
	switch shown, all := countMends(listed), countMends(f.Losses); {
	case f.MoreLosses > 0:
		return "Commands that mend the losses listed"
	case all > shown:
		return fmt.Sprintf("Commands that mend it (%d of %d)", shown, all)
	case all > 1:
		return fmt.Sprintf("Commands that mend it (%d)", all)
	default:
		return "To mend it"
	}
}

// countMends counts the distinct commands of some losses.
func countMends(losses []finding.Loss) int {
	var commands []string
	for _, l := range losses {
		commands = append(commands, l.Command)
	}
	return len(distinct(commands))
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

// caller is an actor's ARN without the part that is the finding's own account.
func caller(actor, account string) string {
	if _, name, own := strings.Cut(actor, "::"+account+":"); own && strings.HasPrefix(actor, "arn:") {
		return name
	}
	return actor
}
