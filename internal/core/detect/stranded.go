package detect

import (
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

func init() {
	rules[finding.StrandedCluster] = rule{domains: []domain{inIAM}, onImpact: (*review).strandedClusters}
}

// isClusterDeletion reports whether an IAM denial is of an attempt to delete a cluster. No other names one.
func isClusterDeletion(denial *fact.Fact) bool { return denial.Cluster.Name != "" }

// strandedClusters reports each cluster that the holder was not allowed to delete. It names a change as the cause
// only where the documents show one.
func (r *review) strandedClusters() {
	attempts, suspects := r.takeClusterDeletions()
	byCluster := map[fact.Cluster][]*fact.Fact{}
	var clusters []fact.Cluster
	for _, f := range attempts {
		if byCluster[f.Cluster] == nil {
			clusters = append(clusters, f.Cluster)
		}
		byCluster[f.Cluster] = append(byCluster[f.Cluster], f)
	}
	for _, cluster := range clusters {
		// A name can be used again, so the attempts after a successful deletion are on another cluster.
		for rest := byCluster[cluster]; len(rest) > 0; {
			own, deleted := rest, r.deletionAfter(rest[0])
			if deleted != nil {
				own = fact.Between(rest, rest[0].Time, deleted.Time)
			}
			rest = rest[len(own):]
			r.emit(r.stranded(own, suspects[own[len(own)-1]], deleted))
		}
	}
}

// takeClusterDeletions gathers the denied deletions that no earlier rule has as its impact, each with the loss that
// may explain it.
func (r *review) takeClusterDeletions() ([]*fact.Fact, map[*fact.Fact]*loss) {
	attempts := slices.DeleteFunc(slices.Clone(r.unexplained), func(f *fact.Fact) bool { return !isClusterDeletion(f) })
	suspects := map[*fact.Fact]*loss{}
	for _, l := range r.losses {
		if !r.isOpen(l) || !slices.ContainsFunc(l.denials, isClusterDeletion) {
			continue
		}
		proven := false
		for _, f := range l.denials {
			if isClusterDeletion(f) {
				attempts = append(attempts, f)
				suspects[f] = l
				proven = proven || r.proof(l, f) != ""
			}
		}
		if proven {
			l.kind, l.written = finding.StrandedCluster, true
			continue
		}
		// A change that is only suspected is not the cluster's loss, so it still answers for other services' denials.
		l.denials = slices.DeleteFunc(l.denials, func(f *fact.Fact) bool {
			return strings.HasPrefix(strings.ToLower(f.Denial.Action), "eks:")
		})
	}
	return fact.Merge(attempts), suspects
}

// deletionAfter finds the first successful deletion of a cluster since a denied one.
func (r *review) deletionAfter(denial *fact.Fact) *fact.Fact {
	for _, f := range r.Histories.Source.History(fact.ClusterSubject(denial.Account, denial.Cluster)) {
		if f.Op == fact.OpDeleteCluster && !f.Time.Before(denial.Time) {
			return f
		}
	}
	return nil
}

// stranded writes the verdict on one cluster. The cluster bills until it is deleted, whatever becomes of the permission
// or its holder, so only that ends the verdict.
func (r *review) stranded(attempts []*fact.Fact, suspect *loss, deleted *fact.Fact) finding.Verdict {
	last := attempts[len(attempts)-1]
	var mend *finding.Mend
	if deleted == nil {
		life := r.Histories.Timeline(r.subject).At(last.Time)
		mend = r.stopgap(life, []policy.Statement{finding.ClusterDeletion(last.Cluster.ARN(last.Account))})
	}
	var v finding.Verdict
	if suspect != nil && r.proof(suspect, last) != "" {
		v = r.strandedByChange(attempts, *suspect, mend)
	} else {
		v = r.strandedWithoutProof(attempts, suspect)
	}
	byTool := slices.ContainsFunc(attempts, func(f *fact.Fact) bool { return !f.Actor.Tool.IsManual() })
	if !byTool {
		v.Severity = finding.Low
	}
	v.Incident, v.Cluster = r.incidentOf(finding.StrandedCluster, last, nil), last.Cluster
	v.End, v.Mend = time.Time{}, mend
	if deleted == nil {
		return v
	}
	v.Cite(deleted)
	v.End = deleted.Time
	if !v.Since.IsZero() {
		v.Seconds = int64(deleted.Time.Sub(v.Since) / time.Second)
		v.Since, v.Spans[0].To = time.Time{}, deleted.Time
	}
	return v
}

// strandedByChange takes a copy of the loss, since one change can strand several clusters.
func (r *review) strandedByChange(attempts []*fact.Fact, l loss, mend *finding.Mend) finding.Verdict {
	last := attempts[len(attempts)-1]
	l.denials = fact.Merge(attempts, slices.DeleteFunc(slices.Clone(l.denials), isClusterDeletion))
	r.claim(&l, finding.StrandedCluster, r.proof(&l, last))
	r.describeRevocation(&l, last)
	r.nameStacks(&l)
	l.end, l.mend = r.allowedAgain(attempts, l.Back), mend
	v := r.verdict(&l)
	v.Event += " " + last.Cluster.Name
	return v
}

func (r *review) strandedWithoutProof(attempts []*fact.Fact, suspect *loss) finding.Verdict {
	v := r.verdictOnDenials(finding.StrandedCluster, attempts)
	v.Severity = finding.High
	if suspect != nil {
		event := finding.EventOf(suspect.Step.Fact)
		v.Basis.Earlier, v.Basis.Grant = &event, suspect.Grant
		v.Cite(suspect.Step.Fact)
	}
	return v
}
