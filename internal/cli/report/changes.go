package report

import (
	"fmt"
	"slices"
	"strings"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/notice"
)

// This file has what the formats share in showing a scan's changes. Nothing here is escaped yet.

const changesNote = "These are in no finding, since nothing in the input shows that the access is missed. Most " +
	"refusals of data-plane calls are never logged. The likeliest harm is first."

// shownGains is how many gains are shown beside a change's losses.
const shownGains = 3

func countChanges(changes []finding.RunChange) string {
	return quantity(len(changes), "change") + " took access away"
}

// change is a run's change, laid out in the order of a finding: what is lost, who did it, the command and the fix.
type change struct {
	*finding.RunChange
	// Losses are the first few, and MoreLosses counts the rest in a sentence. So for Gains and MoreGains.
	Losses, Gains         []finding.Access
	MoreLosses, MoreGains string
	Command, Fix          notice.Section
	// Notice has the parts that are shown as a finding's are: the account, the commands and the evidence.
	Notice *notice.Notice
}

// layOut lays out a change with at most some number of its losses, and their commands.
func layOut(c *finding.RunChange, maxLosses int) *change {
	f := &finding.Finding{
		Account: c.Account, AccountName: c.AccountName, Cluster: c.Cluster,
		Evidence: c.Evidence, MoreEvidence: c.MoreEvidence,
	}
	losses, otherLosses := split(c.Lost, maxLosses)
	gains, otherGains := split(c.Gained, min(maxLosses, max(shownGains, len(losses))))
	withCommands := 0
	for i, row := range c.Lost {
		if row.Command == "" && len(row.Steps) == 0 {
			continue
		}
		f.Losses = append(f.Losses, finding.Loss{Command: row.Command, Steps: row.Steps})
		if i < len(losses) {
			withCommands++
		}
	}
	n := notice.Of(f, withCommands)
	fix := notice.Section{Title: "Lasting fix", Steps: finding.AsProse(c.Fix)}
	return &change{
		RunChange: c, Losses: losses, Gains: gains, Command: n.Command, Fix: fix, Notice: n,
		MoreLosses: moreRows(otherLosses, "lost"), MoreGains: moreRows(otherGains, "gained"),
	}
}

// Where names the account.
func (c *change) Where() string { return c.Notice.Finding.Where() }

// title follows the change's number in a heading.
func (c *change) title() string { return ", at " + finding.Stamp(c.Time) + ", in " + c.Where() }

func (c *change) facts() []field {
	return filled(field{Name: "Cluster", Value: c.Cluster.Name}, field{Name: "Change", Value: c.ID})
}

// moreRows counts the losses or gains that are left out, and names their holders. It is empty if there are none.
func moreRows(rows []finding.Access, verb string) string {
	if len(rows) == 0 {
		return ""
	}
	var holders []string
	for _, row := range rows {
		holders = append(holders, string(row.Holder))
	}
	return fmt.Sprintf("and %d more, %s by %s", len(rows), verb, finding.List(distinct(holders), shownLosses))
}

// particulars says of a loss what its clause does not: where it had come from, and who may miss it.
func particulars(row finding.Access) string {
	var parts []string
	if row.State != "" {
		parts = append(parts, states[row.State])
	}
	if len(row.Actions) > 0 && row.Grant != "" {
		parts = append(parts, "changed: "+row.Source())
	}
	if row.GrantedBy != "" {
		parts = append(parts, grantedBy(row))
	}
	if len(row.Workloads) > 0 {
		parts = append(parts, "used by "+finding.List(row.Workloads, shownGains))
	}
	if len(row.NamedBy) > 0 {
		parts = append(parts, "still named by "+finding.List(row.NamedBy, shownGains))
	}
	if len(row.DroppedBy) > 0 {
		parts = append(parts, "the new one is not named by "+finding.List(row.DroppedBy, shownGains))
	}
	if len(row.Unread) > 0 {
		parts = append(parts, "text not known: "+finding.List(row.Unread, shownGains))
	}
	return strings.Join(parts, "; ")
}

// states words what became of a loss that a scan would not list.
var states = map[finding.LossState]string{
	finding.InFinding: "in a finding",
	finding.Over:      "no longer lost",
	finding.Meant:     "taken as meant",
}

func grantedBy(row finding.Access) string {
	switch {
	case row.Deleted:
		return "created by " + row.GrantedBy
	case row.ByHand:
		return "granted by hand, by " + row.GrantedBy
	default:
		return "granted by " + row.GrantedBy
	}
}

// harms words each rank of a change's worst loss, for a count of the changes that are not shown.
var harms = map[finding.Harm]string{
	finding.StillReferredTo: "deleted a principal that is still used or named",
	finding.GrantedByHand:   "took what a person had granted",
	finding.OfAWorkload:     "took from a workload or an AWS service",
	finding.OfAPrincipal:    "took from another principal",
	finding.Unsure:          "may have taken nothing",
	finding.Unreferred:      "deleted a principal that nothing is seen to use",
}

// countByHarm sums up some changes, which have the likeliest harm first, in a title and a line for each rank.
func countByHarm(changes []finding.RunChange) (title string, lines []string) {
	var accounts []string
	var ranks []finding.Harm
	counts := map[finding.Harm]int{}
	for i := range changes {
		harm := changes[i].Harm()
		accounts, ranks = append(accounts, changes[i].Account), append(ranks, harm)
		counts[harm]++
	}
	for _, harm := range slices.Compact(ranks) {
		lines = append(lines, withCommas(counts[harm])+" "+harms[harm])
	}
	return quantity(len(changes), "more change") + ", in " + quantity(len(distinct(accounts)), "account"), lines
}
