package scan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// result puts together what all the workers saw and the facts that they collected.
func (t *tally) result(facts *collector, scope Scope) *Result {
	all := facts.drain()
	hasOutliers := t.settleFuture()
	if hasOutliers {
		all = slices.DeleteFunc(all, func(c candidate) bool { return c.Time.After(t.to) })
	}
	clusters := placeLogs(t.logs, all, scope)
	merged := merge(all, clusters)
	if warning := merged.warning(); warning != "" {
		t.warn(warning)
	}
	for _, f := range t.uses.Facts() {
		merged.set.Add(f)
	}
	t.noteCounts()
	t.noteMissingLogs(clusters)
	t.noteUnplacedLogs(clusters)

	t.read.Duplicates = facts.duplicates + merged.duplicates
	return &Result{
		Strangers: facts.strangers.list(sorted(t.accounts)),
		Facts:     merged.set,
		Logged:    t.logged,
		Read:      t.read,
		Coverage:  t.coverage(clusters),
		Notes:     sorted(t.notes),
		Warnings:  t.warnings,
		Problems:  t.problemLines(),
	}
}

// emptiness returns an error that wraps ErrNoRecords if no record was in the scope, and nil otherwise.
func (t *tally) emptiness() error {
	switch {
	case t.read.Records > t.outside:
		return nil
	case t.outside > 0:
		return fmt.Errorf("%w in the accounts, regions and times asked for, among %s",
			ErrNoRecords, finding.Count(t.outside, "record"))
	case t.read.Skipped > 0:
		return fmt.Errorf("%w; skipped %s of other kinds", ErrNoRecords, finding.Count(t.read.Skipped, "file"))
	default:
		return ErrNoRecords
	}
}

func (t *tally) problemLines() []string {
	slices.SortStableFunc(t.problems, func(a, b problem) int { return cmp.Compare(a.input, b.input) })
	var lines []string
	for _, p := range t.problems {
		lines = append(lines, finding.OneLine(p.input+": "+p.cause))
	}
	return lines
}

func (t *tally) coverage(clusters placement) finding.Coverage {
	accounts, regions, names := maps.Clone(t.accounts), maps.Clone(t.regions), map[string]bool{}
	for _, log := range clusters {
		accounts[log.Account] = true
		regions[log.Cluster.Region] = true
		names[log.Cluster.Name] = true
	}
	return finding.Coverage{
		Accounts: sorted(accounts),
		Regions:  sorted(regions),
		Clusters: sorted(names),
		From:     t.from.UTC(),
		To:       t.to.UTC(),
	}
}

// sorted lists a set's texts, made safe for a terminal, without the empty one. The list is never nil.
func sorted(set map[string]bool) []string {
	list := []string{}
	for text := range set {
		if text != "" {
			list = append(list, finding.OneLine(text))
		}
	}
	slices.Sort(list)
	return list
}

func (t *tally) noteCounts() {
	for _, count := range []struct {
		n            int
		noun, format string
	}{
		{t.outside, "record", "Left out %s from other accounts, regions or times than those asked for."},
		{t.omitted, "change", "Could not check %s whose parameters CloudTrail omitted for their size."},
		{t.textless, "write", "Could not read the text in %s of a resource's policy, so what it changed is not known."},
		{t.foreign, "value", "Passed over %s of other kinds among the records."},
		{t.callerless, "refusal", "Could not use %s in workloads' logs, for want of the caller or the action."},
		{t.undated, "refusal", "Could not use %s in workloads' logs, for want of a time. `kubectl logs` needs --timestamps."},
	} {
		if count.n > 0 {
			t.note(fmt.Sprintf(count.format, finding.Count(count.n, count.noun)))
		}
	}
	if t.incomplete > 0 {
		t.warn(fmt.Sprintf("Could not check %s whose target the export does not name. Keep requestParameters in the "+
			"query, or save whole records: `aws cloudtrail lookup-events --output json` does, with no --query.",
			finding.Count(t.incomplete, "change")))
	}
}

func (t *tally) hasTrail() bool { return len(t.accounts) > 0 }

// noteMissingLogs says which kinds of log the scan did not have.
func (t *tally) noteMissingLogs(clusters placement) {
	switch {
	case t.hasTrail() && len(clusters) == 0:
		t.note("No Kubernetes audit log was read, so aws-auth lockouts and RBAC denials were not checked.")
	case !t.hasTrail() && len(clusters) > 0:
		t.note("No CloudTrail record was read, so IAM changes and EKS access entries were not checked.")
	}
	for region := range t.regions {
		iamRegion := fact.IAMRegion(region)
		if region != "" && !t.regions[iamRegion] {
			t.note("No record is from " + iamRegion + ", where IAM's changes are logged.")
		}
	}
}

// noteUnplacedLogs says which Kubernetes logs are of a cluster that is still not fully known.
func (t *tally) noteUnplacedLogs(clusters placement) {
	for _, log := range clusters {
		switch {
		case log.Cluster.Name == UnknownCluster:
			t.note(`Some Kubernetes lines do not name their cluster, and were read as one called "` + UnknownCluster +
				`". Name it with --cluster.`)
		case t.hasTrail() && (log.Account == "" || log.Cluster.Region == ""):
			t.note("The account or region of cluster " + log.Cluster.Name +
				" is not known, so its log was not matched with access entries. Give its ARN with --cluster.")
		}
	}
}
