package detect

import (
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// deletedProvider claims the deletion of an OIDC provider that a surviving role trusts. It needs no denial, since STS
// may not log a token whose issuer it does not know. One deletion is one finding, however many roles trust it.
func (r *review) deletedProvider(l *loss) *claim {
	if l.Grant.Type() != fact.Federation || l.beforeDeletion {
		return nil
	}
	confidence := finding.Likely
	hasOtherWaysIn := len(l.Step.Was.Document.Statements) > 1
	if hasOtherWaysIn {
		confidence = finding.Possible // the role may have been moved to one of them
	}
	c := r.claim(l, finding.RevokedInUse, confidence)
	c.Basis.Refusals = &finding.Refusals{}
	c.incident = finding.Incident{Scope: finding.ChangeScope, Name: l.Step.Fact.ID}
	c.soonOver = l.isBackWithin(r.windows.Gap.D())
	return c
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

// isOldIssuer reports whether a loss is the deletion of a cluster's provider that the role still trusts, and a refused
// token is from another cluster's. A cluster that is made again has a new issuer.
func isOldIssuer(l *loss, f *fact.Fact) bool {
	if l.Grant.Type() != fact.Federation || !f.IsAtTarget() {
		return false
	}
	issuer := f.Denial.Requester.Provider
	return isClustersProvider(l.Through) && isClustersProvider(issuer) && l.Through != issuer
}

func isClustersProvider(provider string) bool { return strings.Contains(provider, "oidc.eks.") }
