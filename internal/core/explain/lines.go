package explain

import (
	"cmp"
	"fmt"

	"holdfast/internal/core/access"
	"holdfast/internal/core/finding"
)

// possibleChangesShown is how many possible changes a person is shown. The JSON has them all.
const possibleChangesShown = 5

// Lines is the answer for a person.
func (a *Answer) Lines() []string {
	call := join(" on ", a.Action, a.Resource)
	if a.Namespace != "" {
		call += " in namespace " + a.Namespace
	}
	lines := []string{fmt.Sprintf("%s, %s, at %s: %s", a.Holder, call, finding.Stamp(a.At), a.Decision)}
	lines = append(lines, a.reason()...)
	lines = append(lines, a.doubtLines()...)
	lines = append(lines, a.changeLines()...)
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
	var lines []string
	switch {
	case a.Decision == access.Unknown && a.Statement != nil:
		lines = append(lines, "  It depends on a condition or a variable that a log does not hold, "+
			"or on a resource that was not given in full. Give a condition's key with --context KEY=VALUE.")
	case a.Known != nil:
		lines = append([]string{"  The policies that are known allow it:"}, a.Known.reason()...)
	case a.Policy == "" && a.Cluster != "":
		lines = append(lines, "  No binding that is known allows it.")
	case a.Policy == "":
		lines = append(lines, "  No statement that is known allows it.")
	}
	if miss := a.NearestMiss; miss != nil {
		lines = append(lines,
			"Nearest miss: "+miss.Policy+": "+miss.Statement.String(),
			fmt.Sprintf("  %s is %s there, and %s in this call.",
				miss.But, finding.List(miss.Wants, 5), cmp.Or(finding.List(miss.Has, 5), "absent")))
	}
	return lines
}

func (a *Answer) changeLines() []string {
	var lines []string
	for i, e := range a.PossibleChanges {
		if i == possibleChangesShown {
			rest := len(a.PossibleChanges) - i
			lines = append(lines, fmt.Sprintf("Perhaps altered by %d more, which --format json lists", rest))
			break
		}
		lines = append(lines, "Perhaps altered by "+e.Line())
	}
	if len(lines) > 0 {
		lines = append(lines, "  The text that was removed or written is not known.")
	}
	switch {
	case a.Change != nil:
		lines = append(lines, "Last altered by "+a.Change.Line(), "Until then: "+string(a.Before.Decision))
		return append(lines, a.Before.reason()...)
	case len(lines) > 0:
		return lines
	case len(a.NotKnown) > 0:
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
