package scan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/input/kubeaudit"
)

// tally is what one worker saw, apart from facts. Adding tallies in any order gives the same sum.
type tally struct {
	read              finding.Read
	accounts, regions map[string]bool // of CloudTrail records
	logs              map[kubeaudit.Log]bool
	from, to          time.Time
	notes             map[string]bool
	problems          []problem

	outside    int // records that the scope left out
	omitted    int // changes whose parameters CloudTrail left out
	incomplete int // changes whose parameters an export left out
	foreign    int // values that are not records
}

type problem struct{ input, cause string }

func newTally() *tally {
	return &tally{accounts: map[string]bool{}, regions: map[string]bool{}, logs: map[kubeaudit.Log]bool{}, notes: map[string]bool{}}
}

func (t *tally) note(notes ...string) {
	for _, note := range notes {
		t.notes[note] = true
	}
}

func (t *tally) span(when time.Time) {
	if when.IsZero() {
		return
	}
	if t.from.IsZero() || when.Before(t.from) {
		t.from = when
	}
	if t.to.IsZero() || when.After(t.to) {
		t.to = when
	}
}

func (t *tally) add(o *tally) {
	t.read.Files += o.read.Files
	t.read.Records += o.read.Records
	t.read.Skipped += o.read.Skipped
	t.read.Unreadable += o.read.Unreadable
	t.outside += o.outside
	t.omitted += o.omitted
	t.incomplete += o.incomplete
	t.foreign += o.foreign
	maps.Copy(t.accounts, o.accounts)
	maps.Copy(t.regions, o.regions)
	maps.Copy(t.logs, o.logs)
	maps.Copy(t.notes, o.notes)
	t.span(o.from)
	t.span(o.to)
	t.problems = append(t.problems, o.problems...)
}

func (t *tally) result(facts *collector, scope Scope) (*Result, error) {
	all := facts.all()
	placed := placeLogs(t.logs, all, scope)
	t.noteCounts()
	t.noteGaps(placed)
	r := &Result{Read: t.read, Coverage: t.coverage(placed), Notes: sorted(t.notes)}
	r.Facts, r.Read.Duplicates = facts.set(all, placed)
	slices.SortStableFunc(t.problems, func(a, b problem) int { return cmp.Compare(a.input, b.input) })
	for _, p := range t.problems {
		r.Problems = append(r.Problems, finding.OneLine(p.input+": "+p.cause))
	}
	switch {
	case t.read.Records > t.outside:
		return r, nil
	case t.outside > 0:
		return r, fmt.Errorf("%w in the accounts, regions and times asked for, among %s", ErrNoRecords, finding.Count(t.outside, "record"))
	case t.read.Skipped > 0:
		return r, fmt.Errorf("%w; skipped %s of other kinds", ErrNoRecords, finding.Count(t.read.Skipped, "file"))
	}
	return r, ErrNoRecords
}

func (t *tally) coverage(placed map[kubeaudit.Log]kubeaudit.Log) finding.Coverage {
	accounts, regions, clusters := maps.Clone(t.accounts), maps.Clone(t.regions), map[string]bool{}
	for _, log := range placed {
		accounts[log.Account], regions[log.Cluster.Region], clusters[log.Cluster.Name] = true, true, true
	}
	return finding.Coverage{Accounts: sorted(accounts), Regions: sorted(regions), Clusters: sorted(clusters), From: t.from.UTC(), To: t.to.UTC()}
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
		{t.incomplete, "change", "Could not check %s whose target the export does not name."},
		{t.foreign, "value", "Passed over %s of other kinds among the records."},
	} {
		if count.n > 0 {
			t.note(fmt.Sprintf(count.format, finding.Count(count.n, count.noun)))
		}
	}
}

// noteGaps says which kinds of log the scan did not have.
func (t *tally) noteGaps(placed map[kubeaudit.Log]kubeaudit.Log) {
	hasTrail := len(t.accounts) > 0
	switch {
	case hasTrail && len(placed) == 0:
		t.note("No Kubernetes audit log was read, so aws-auth lockouts and RBAC denials were not checked.")
	case !hasTrail && len(placed) > 0:
		t.note("No CloudTrail record was read, so IAM changes and EKS access entries were not checked.")
	}
	for region := range t.regions {
		if home := fact.IAMRegion(region); region != "" && !t.regions[home] {
			t.note("No record is from " + home + ", where IAM's changes are logged.")
		}
	}
	for _, log := range placed {
		switch {
		case log.Cluster.Name == UnknownCluster:
			t.note(`Some Kubernetes lines do not name their cluster, and were read as one called "` + UnknownCluster + `". Name it with --cluster.`)
		case hasTrail && (log.Account == "" || log.Cluster.Region == ""):
			t.note("The account or region of cluster " + log.Cluster.Name + " is not known, so its log was not matched with access entries. Give its ARN with --cluster.")
		}
	}
}

// placeLogs completes each log that lacks its account or region: from the one cluster in the scan that fits it, or
// else from the one account or region in the scope.
func placeLogs(logs map[kubeaudit.Log]bool, facts []candidate, scope Scope) map[kubeaudit.Log]kubeaudit.Log {
	known := map[kubeaudit.Log]bool{}
	for _, f := range facts {
		if f.Cluster.Name != "" && f.Cluster.Region != "" && f.Account != "" {
			known[kubeaudit.Log{Account: f.Account, Cluster: f.Cluster}] = true
		}
	}
	given := kubeaudit.Log{Account: only(scope.Accounts), Cluster: fact.Cluster{Region: only(scope.Regions)}}
	placed := map[kubeaudit.Log]kubeaudit.Log{}
	for log := range logs {
		fits := slices.DeleteFunc(slices.Collect(maps.Keys(known)), func(k kubeaudit.Log) bool { return !agree(log, k) })
		if placed[log] = complete(log, given); len(fits) == 1 {
			placed[log] = fits[0]
		}
	}
	return placed
}
