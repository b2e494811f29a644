package detect

import (
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// deletedProvider claims the deletion of an OIDC provider that a surviving role trusts. It needs no denial, since STS
// may not log a token whose issuer it does not know. One deletion is one finding, however many roles trust it.
func (r *review) deletedProvider(l *loss) {
	if l.Grant.Type() != fact.Federation {
		return
	}
	l.doomed = l.doomed || r.clusterGoesToo(l)
	if l.doomed {
		return
	}
	confidence := finding.Likely
	hasOtherWaysIn := len(l.Step.Was.Document.Statements) > 1
	if hasOtherWaysIn {
		confidence = finding.Possible // the role may have been moved to one of them
	}
	r.claim(l, finding.RevokedInUse, confidence).Refusals = &finding.Refusals{}
	l.incident = finding.Incident{Scope: finding.ChangeScope, Name: l.Step.Fact.ID}
	if l.Back != nil && l.Back.Time().Sub(l.Time()) <= r.windows.Gap.D() {
		l.Severity = finding.Low
	}
}

// clusterGoesToo reports whether an EKS provider was deleted about when a cluster in its region was. No record ties a
// provider to its cluster.
func (r *review) clusterGoesToo(l *loss) bool {
	if !isClustersProvider(l.Through) {
		return false
	}
	survive := r.windows.Survive.D()
	near := fact.Links.Read(r.Histories.Source, r.subject.Account, l.Time().Add(-survive), l.Time().Add(survive))
	return slices.ContainsFunc(near, func(f *fact.Fact) bool {
		return f.Op == fact.OpDeleteCluster && strings.Contains(l.Through, "."+f.Cluster.Region+".")
	})
}

// providerLeads gives the deletion of a cluster's provider that the role still trusts, where the refused token is from
// another cluster's. A cluster that is made again has a new issuer.
func (r *review) providerLeads(visit *fact.Fact) []lead {
	issuer := visit.Denial.Visitor.Provider
	var leads []lead
	for _, l := range r.losses {
		isOldIssuer := l.Grant.Type() == fact.Federation && isClustersProvider(l.Through) && l.Through != issuer
		if isOldIssuer && isClustersProvider(issuer) && l.lastsAt(visit.Time) && !l.Time().Before(r.reachOf(visit)) {
			leads = append(leads, newLead(finding.OldProvider, l.Step.Fact))
		}
	}
	return leads
}

func isClustersProvider(provider string) bool { return strings.Contains(provider, "oidc.eks.") }
