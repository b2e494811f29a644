package detect

import (
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

func init() {
	rules[finding.StrandedCluster] = rule{
		domains:   []domain{inIAM},
		onDenials: (*review).strandedClusters,
		onImpact:  eachLoss((*review).leaveToCluster),
	}
}

// isClusterDeletion reports whether an IAM denial is of an attempt to delete a cluster. No other names one.
func isClusterDeletion(denial *fact.Fact) bool { return denial.Cluster.Name != "" }

// strandedClusters reports each cluster that the holder was not allowed to delete. It names a change as the cause
// only where the documents show one.
func (r *review) strandedClusters() []finding.Verdict {
	var verdicts []finding.Verdict
	attempts, suspects := r.clusterDeletions()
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
			verdicts = append(verdicts, r.stranded(own, suspects[own[len(own)-1]], deleted))
		}
	}
	return verdicts
}

// clusterDeletions gathers the denied deletions that no earlier rule has as its impact, each with the loss that may
// explain it.
func (r *review) clusterDeletions() ([]*fact.Fact, map[*fact.Fact]*loss) {
	attempts := slices.DeleteFunc(slices.Clone(r.unexplained), func(f *fact.Fact) bool { return !isClusterDeletion(f) })
	suspects := map[*fact.Fact]*loss{}
	for _, l := range r.losses {
		for _, f := range r.denials[l] {
			if isClusterDeletion(f) && r.isOpen(l) {
				attempts, suspects[f] = append(attempts, f), l
			}
		}
	}
	return fact.Merge(attempts), suspects
}

// leaveToCluster dismisses a loss that a cluster's verdict speaks for. A change that is only suspected is not the
// cluster's loss, so it keeps its denials by other services.
func (r *review) leaveToCluster(l *loss) *claim {
	denials := r.denials[l]
	if slices.ContainsFunc(denials, func(f *fact.Fact) bool { return isClusterDeletion(f) && r.proof(l, f) != "" }) {
		return &claim{loss: l, isSpokenFor: true}
	}
	if slices.ContainsFunc(denials, isClusterDeletion) {
		r.denials[l] = slices.DeleteFunc(denials, func(f *fact.Fact) bool { return isOfService(f, "eks") })
	}
	return nil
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
	byTool := slices.ContainsFunc(attempts, func(f *fact.Fact) bool { return !f.Actor.Tool.IsManual() })
	var v finding.Verdict
	if suspect != nil && r.proof(suspect, last) != "" {
		v = r.strandedByChange(attempts, suspect, mend, grounds{byHand: !byTool})
	} else {
		v = r.strandedWithoutProof(attempts, suspect, grounds{byHand: !byTool})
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

// strandedByChange makes a claim of its own, since one change can strand several clusters.
func (r *review) strandedByChange(attempts []*fact.Fact, l *loss, mend *finding.Mend, g grounds) finding.Verdict {
	last := attempts[len(attempts)-1]
	denials := fact.Merge(attempts, slices.DeleteFunc(slices.Clone(r.denials[l]), isClusterDeletion))
	c := r.claimRevocation(finding.StrandedCluster, r.suspectOf(l, last), denials)
	c.end, c.mend, c.grounds = r.allowedAgain(attempts, l.Back), mend, g
	v := r.verdict(c, denials)
	v.Event += " " + last.Cluster.Name
	return v
}

func (r *review) strandedWithoutProof(attempts []*fact.Fact, suspect *loss, g grounds) finding.Verdict {
	v := r.verdictOnDenials(finding.StrandedCluster, finding.Confirmed, g, attempts)
	if suspect != nil {
		event := finding.EventOf(suspect.Step.Fact)
		v.Basis.Earlier, v.Basis.Grant = &event, suspect.Grant
		v.Cite(suspect.Step.Fact)
	}
	return v
}
