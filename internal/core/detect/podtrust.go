package detect

import (
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

// A node asks EKS for its pods' credentials. If a pod's role does not trust EKS, the node is denied, and the record
// does not say which role that was.

// podTrustLeads lists the writes of a trust policy that may have shut Pod Identity out.
func (r *review) podTrustLeads(f *fact.Fact) []lead {
	if f.Denial.Reason != "" || !strings.EqualFold(f.Denial.Action, "eks-auth:AssumeRoleForPodIdentity") {
		return nil
	}
	var leads []lead
	for _, change := range nearest(fact.Trusts.Read(r.Histories.Source, r.subject.Account, r.reachOf(f), f.Time)) {
		life := r.Histories.Timeline(change.Subject()).Of(change)
		if life == nil || trustsPods(life.TextAt(fact.Trust, f.Time).Document) {
			continue
		}
		role := r.admissionsOf(change.Subject(), life)
		i := slices.IndexFunc(role.losses, func(l *loss) bool { return l.Step.Fact.ID == change.ID })
		if i < 0 {
			continue
		}
		found := role.leadOfLoss(finding.PodTrust, role.losses[i])
		found.Allowed = trustsPods(found.loss.Step.Was.Document)
		found.faint = !found.Allowed && f.Time.Sub(change.Time) > r.windows.DenialOnset.D()
		if found.Allowed || found.loss.Blind {
			leads = append(leads, found)
		}
	}
	return leads
}

// trustsPods reports whether a trust policy may allow both the calls that EKS makes for a pod.
func trustsPods(text *policy.Document) bool {
	refuses := func(action string) bool {
		visit := policy.Visit{Request: policy.Request{Action: action}, Visitor: fact.Visitor{Service: fact.PodsService}}
		decision := policy.Admit([]policy.Named{{Document: text}}, visit).Decision
		return decision != policy.Allowed && decision != policy.Undecided
	}
	return !refuses("sts:AssumeRole") && !refuses("sts:TagSession")
}
