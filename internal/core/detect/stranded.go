package detect

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/advice"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

// strandedClusters reports each cluster that the holder was not allowed to delete. It names a change as the cause
// only where the documents show one.
func (j *judge) strandedClusters(r rights, losses []*loss, unexplained []*fact.Fact) {
	isDelete := func(f *fact.Fact) bool { return f.Cluster.Name != "" }
	attempts := slices.DeleteFunc(unexplained, func(f *fact.Fact) bool { return !isDelete(f) })
	causes := map[string]*loss{}
	for _, l := range losses {
		if !l.open() || !j.settled(l.Step.Fact) || !slices.ContainsFunc(l.denials, isDelete) {
			continue
		}
		shown := false
		for _, f := range l.denials {
			if isDelete(f) {
				attempts, causes[f.ID], shown = append(attempts, f), l, shown || proof(r, l, f) != ""
			}
		}
		// A change that is only suspected is not the cluster's loss, so it still answers for other services' denials.
		if shown {
			l.kind = finding.StrandedCluster
		} else {
			l.denials = slices.DeleteFunc(l.denials, func(f *fact.Fact) bool { return strings.HasPrefix(strings.ToLower(f.Denial.Action), "eks:") })
		}
	}
	attempts = fact.Merge(attempts)
	for len(attempts) > 0 {
		first := attempts[0]
		deleted := j.deletion(first)
		var own, rest []*fact.Fact
		for _, f := range attempts {
			if f.Cluster == first.Cluster && (deleted == nil || !f.Time.After(deleted.Time)) {
				own = append(own, f)
			} else {
				rest = append(rest, f)
			}
		}
		attempts = rest
		j.emit(j.stranded(r, own, causes[own[len(own)-1].ID], deleted))
	}
}

// deletion finds the first successful delete of a cluster since a denied one.
func (j *judge) deletion(denial *fact.Fact) *fact.Fact {
	cluster := fact.ClusterSubject(denial.Account, denial.Cluster)
	for _, f := range j.Histories.Source.History(cluster) {
		if f.Op == fact.OpDeleteCluster && !f.Time.Before(denial.Time) {
			return f
		}
	}
	return nil
}

func (j *judge) stranded(r rights, attempts []*fact.Fact, cause *loss, deleted *fact.Fact) finding.Verdict {
	last := attempts[len(attempts)-1]
	statement := policy.Allow(advice.ClusterDeletion(), []string{last.Cluster.ARN(last.Account)})
	fix := advice.Stranded(last.Account, last.Cluster, last.Holder) + "\n  " + statement.String()
	told := fmt.Sprintf("%s was denied eks:DeleteCluster on %s.", last.Actor, last.Denial.Resource)

	var v finding.Verdict
	if cause != nil && proof(r, cause, last) != "" {
		l := *cause // one change can strand several clusters
		l.denials = fact.Merge(attempts, slices.DeleteFunc(slices.Clone(cause.denials), func(f *fact.Fact) bool { return f.Cluster.Name != "" }))
		l.claim(finding.StrandedCluster, "", proof(r, cause, last), l.did()+" "+explain(r, &l, last), fix)
		j.name(&l)
		v = j.verdict(&l, mended(r, attempts, l.Back))
		v.Event += " " + last.Cluster.Name
	} else {
		v = j.ofDenials(finding.StrandedCluster, attempts)
		v.Severity, v.Fix = finding.High, fix
		v.Cause = told + " No change that took this permission away is in the history, so it may be older, or the permission was never given."
		if cause != nil {
			v.Cause = told + " The cause is not known. Shortly before, " + cause.did() + " What " + cause.Grant.Short() +
				" allowed until then is not known, so check that change first."
			v.Cite(cause.Step.Fact)
		}
	}
	if !slices.ContainsFunc(attempts, func(f *fact.Fact) bool { return !f.Actor.Tool.IsManual() }) {
		v.Severity = finding.Low
	}
	// The cluster bills until it is deleted, whatever becomes of the permission or its holder.
	v.Incident, v.Cluster = "cluster "+last.Cluster.Region+"/"+last.Cluster.Name, last.Cluster
	v.End, v.Command = time.Time{}, ""
	if v.Cite(deleted); deleted == nil {
		v.Command = advice.Supplement(last.Holder, []policy.Statement{statement})
	} else if v.End = deleted.Time; !v.Since.IsZero() {
		v.Seconds, v.Since, v.Spans[0].To = int64(deleted.Time.Sub(v.Since).Seconds()), time.Time{}, deleted.Time
	}
	return v
}
