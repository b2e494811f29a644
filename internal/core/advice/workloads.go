package advice

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// This file words what runs as a role, and what it had been using.

// maxWorkloadsNamed is how many of one role's workloads a sentence names.
const maxWorkloadsNamed = 5

// WorkloadList names some workloads, and says if there may be more.
func WorkloadList(w fact.Workloads) string {
	names := finding.List(w.Names(), maxWorkloadsNamed)
	if w.Unchecked == 0 {
		return names
	}
	return cmp.Or(names, "none of its latest") + " (and perhaps " + finding.Count(w.Unchecked, "earlier workload") + ")"
}

// workloadsOf says what runs as each of the first few holders in a finding.
func workloadsOf(edges []*finding.Verdict) finding.Steps {
	var w writer
	var named []fact.Holder
	for _, v := range edges {
		if len(v.Workloads.Some) > 0 && !slices.Contains(named, v.Holder) && len(named) < maxExplained {
			named = append(named, v.Holder)
			w.also("%s is the role of %s.", v.Holder, WorkloadList(v.Workloads))
		}
	}
	return w.steps
}

// explainUsed words a loss of calls that were being made, of which none has been refused yet.
func explainUsed(v *finding.Verdict, cause, fix *writer) {
	b, used := v.Basis, v.Basis.Used
	cause.did(&b.Change.Event)
	cause.also("That %s.", effect(b.Change))
	for i, u := range used.Calls[:min(len(used.Calls), maxExplained)] {
		if i == 0 {
			cause.say("%s was using what it took: %s.", used.Role, usedCall(u))
		} else {
			cause.also("Also %s.", usedCall(u))
		}
	}
	if len(used.Unreleased.Some) > 0 {
		cause.say("No new code went to %s within an hour of the change, so the next such call is likely to fail.",
			WorkloadList(used.Unreleased))
	} else {
		cause.say("What runs as %s is not known, nor whether it got new code.", used.Role)
	}
	cause.also("No refusal has been seen yet.")
	cause.nameStacks(v)
	fix.undo(b)
	fix.also("If the call is no longer made, close this with `holdfast dismiss`.")
}

func usedCall(u fact.Use) string {
	when := finding.Stamp(u.Last)
	switch {
	case u.Action == "":
		return "the service " + u.Service + ", last at " + when + " by IAM's last-accessed data"
	case u.Resource == "":
		return u.Action + ", last at " + when
	default:
		return u.Action + " on " + u.Resource + ", last at " + when
	}
}

// howToLook says how to search a workload's log for refusals, where a finding that lasts has none.
func howToLook(v *finding.Verdict) finding.Steps {
	workloads := v.Workloads
	if v.Basis != nil && v.Basis.Used != nil {
		workloads = v.Basis.Used.Unreleased
	}
	command := new(writer).searchOf(workloads, v.First)
	if command == "" || len(v.Denied) > 0 || !v.End.IsZero() {
		return nil
	}
	return Look(command)
}

// Look introduces the command that searches a log. It changes nothing, so it is no command of a mend.
func Look(command string) finding.Steps {
	var w writer
	w.say("Most refusals are only in the workload's own log. To look:")
	w.code("sh", command)
	return w.steps
}

// searchOf is the command that finds the refusals in the first known log group of some workloads, or empty.
func (w *writer) searchOf(workloads fact.Workloads, since time.Time) string {
	i := slices.IndexFunc(workloads.Some, func(w fact.Workload) bool { return len(w.LogGroups) > 0 })
	if i < 0 {
		return ""
	}
	workload := workloads.Some[i]
	command := w.shell("aws", "logs", "filter-log-events", "--region", workload.Region,
		"--log-group-name", workload.LogGroups[0], "--start-time", strconv.FormatInt(since.UnixMilli(), 10),
		"--filter-pattern", fact.RefusalFilter)
	if w.unsafe {
		return ""
	}
	return command
}
