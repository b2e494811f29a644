package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"holdfast/internal/core/access"
	"holdfast/internal/core/advice"
	"holdfast/internal/core/finding"
)

// What a person is shown at most, of each list. The JSON has them all.
const (
	changesShown   = 5
	resourcesShown = 10
)

// Lines is the answer for a person.
func (a *Answer) Lines() []string {
	call := join(" on ", a.Action, a.Resource)
	if a.Namespace != "" {
		call += " in namespace " + a.Namespace
	}
	lines := []string{fmt.Sprintf("%s, %s, at %s: %s", a.Holder, call, finding.Stamp(a.At), a.Decision)}
	lines = append(lines, a.reason()...)
	lines = append(lines, a.doubtLines()...)
	lines = append(lines, a.errorLines()...)
	lines = append(lines, a.Workload.lines()...)
	lines = append(lines, pathLines(a.Path)...)
	lines = append(lines, a.missLines()...)
	lines = append(lines, a.changeLines()...)
	lines = append(lines, fixLines(a.Fix)...)
	return append(lines, a.limitLines()...)
}

// limitLines says what the answer rests on, and what it leaves out.
func (a *Answer) limitLines() []string {
	var lines []string
	if !a.Snapshot.IsZero() {
		lines = append(lines, "What the log shows no change to is taken to have been as the snapshot at "+
			finding.Stamp(a.Snapshot)+" found it.")
	}
	for _, gap := range a.NotKnown {
		lines = append(lines, "Not known: "+gap+".")
	}
	if a.Cluster != "" && !a.Snapshot.IsZero() {
		return append(lines, "Only the roles and bindings in the snapshot and the audit log of cluster "+a.Cluster+
			" were counted.")
	}
	if a.Cluster != "" {
		return append(lines, "Only the roles and bindings in the audit log of cluster "+a.Cluster+" were counted.")
	}
	if a.Organization && a.Target != "" {
		return append(lines, "SCPs, RCPs, identity policies, the boundary and "+a.Target+" were counted: "+
			"session policies were not, and are assumed to allow.")
	}
	if a.Organization {
		return append(lines, "SCPs, RCPs, identity policies and the boundary were counted: "+
			"resource policies and session policies were not.")
	}
	if a.Target != "" {
		return append(lines, "Identity policies, the boundary and "+a.Target+" were counted: "+
			"SCPs, RCPs and session policies were not, and are assumed to allow.")
	}
	return append(lines, "Only identity policies and the boundary were counted: "+
		"SCPs, RCPs, resource policies and session policies were not.")
}

// doubtLines says why no statement settles the answer, where none does.
func (a *Answer) doubtLines() []string {
	switch {
	case a.Error != nil && a.Error.Unexplained:
		return nil
	case a.Decision == access.Unknown && len(a.AllowedOn) > 0 && a.Known == nil:
		return []string{
			"  Its policies allow this on " + finding.List(a.AllowedOn, resourcesShown) + ".",
			"  Give a resource to decide one call. Give a condition's key with --context KEY=VALUE.",
		}
	case a.Decision == access.Unknown && a.Statement != nil:
		return []string{"  It depends on a condition or a variable that a log does not hold, " +
			"or on a resource that was not given in full. Give a condition's key with --context KEY=VALUE."}
	case a.Known != nil:
		return append([]string{"  The policies that are known allow it:"}, a.Known.reason()...)
	case a.Policy == "" && a.Cluster != "":
		return []string{"  No binding that is known allows it."}
	case a.Policy == "":
		return []string{"  No statement that is known allows it."}
	default:
		return nil
	}
}

// errorLines speaks of a pasted error's reason, where the policies do not bear it out.
func (a *Answer) errorLines() []string {
	if a.Error == nil {
		return nil
	}
	blames := "  The error blames the " + cmp.Or(string(a.Error.Type), "caller's or the resource's policy")
	if a.Error.Explicit {
		blames += ", for an explicit deny"
	}
	switch {
	case a.Error.MendedBy != nil:
		return []string{blames + ". That has been mended since, by " + a.Error.MendedBy.Line()}
	case a.Error.Mended:
		return []string{blames + ". That has been mended since: as AWS has it now, it does not refuse the call."}
	case a.Error.Unexplained:
		return []string{blames + ". The policies that are known do not show why, so this answer is the error's."}
	default:
		return nil
	}
}

// missLines shows the nearest miss of each link that has one.
func (a *Answer) missLines() []string {
	if a.NearestMiss != nil && a.NearestMiss.Statement == nil {
		return []string{advice.ClusterMiss(a.NearestMiss)}
	}
	var lines []string
	for _, link := range a.Path {
		lines = append(lines, statementMissLines(link.NearestMiss)...)
	}
	return lines
}

// statementMissLines shows a miss in a policy, which may be nil.
func statementMissLines(miss *finding.Miss) []string {
	if miss == nil {
		return nil
	}
	return []string{
		"Nearest miss: " + miss.Policy + ": " + miss.Statement.String(),
		"  " + join(" ", advice.Difference(miss), advice.Authorship(miss)),
	}
}

// fixLines sets each command off by empty lines and does not indent it, so that it can be pasted.
func fixLines(fix finding.Steps) []string {
	var lines []string
	for i, step := range fix {
		switch {
		case step.IsBlock():
			lines = append(lines, strings.Split("\n"+step.Text+"\n", "\n")...)
		case i == 0:
			lines = append(lines, "Fix: "+step.Paragraph())
		default:
			lines = append(lines, step.Paragraph())
		}
	}
	return lines
}

// eventLines lists the first few of some changes, each after a label.
func eventLines(label string, events []Event) []string {
	var lines []string
	for _, e := range events[:min(len(events), changesShown)] {
		lines = append(lines, label+e.Line())
	}
	if rest := len(events) - len(lines); rest > 0 {
		lines = append(lines, fmt.Sprintf("%s%d more, which --format json lists", label, rest))
	}
	return lines
}

func (a *Answer) changeLines() []string {
	lines := eventLines("Perhaps altered by ", a.PossibleChanges)
	if len(lines) > 0 {
		lines = append(lines, "  The text that was removed or written is not known.")
	}
	lines = append(lines, eventLines("Lead: ", a.Leads)...)
	isOrganizations := func(link Link) bool { return link.Refused && link.Type.IsOrganizations() }
	switch {
	case a.Change != nil && a.Before.Decision == access.Unknown && len(a.AllowedOnBefore) > 0:
		before := finding.List(a.AllowedOnBefore, resourcesShown)
		return append(lines, "Last altered by "+a.Change.Line(), "Until then: allowed on "+before)
	case a.Change != nil:
		lines = append(lines, "Last altered by "+a.Change.Line(), "Until then: "+string(a.Before.Decision))
		return append(lines, a.Before.reason()...)
	case len(lines) > 0:
		return lines
	case slices.ContainsFunc(a.Path, isOrganizations):
		return []string{"The history has no change to an SCP or an RCP. Those are logged in the management account."}
	case len(a.NotKnown) > 0, a.Error != nil && a.Error.Unexplained:
		return []string{"No change is known to have altered this answer."}
	default:
		return []string{"No change in the history altered this answer."}
	}
}

// reason names the statement or the boundary that decided, if one did.
func (o Outcome) reason() []string {
	switch {
	case o.Statement != nil:
		return []string{"  by " + o.Policy + ": " + o.Statement.String()}
	case o.Decision == access.Allowed:
		return []string{"  by " + o.Policy}
	case o.Policy != "" && o.Decision != access.Unknown:
		return []string{"  because " + o.Policy + " does not allow it"}
	default:
		return nil
	}
}
