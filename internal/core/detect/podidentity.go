package detect

import (
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

// A pod can have its role by IRSA or by Pod Identity. A move from the first to the second ends by dropping the
// cluster's provider from the role's trust policy, and that takes nothing from a pod with the other way in.

// migrationSpan is how long before that the association is looked for.
const migrationSpan = 14 * 24 * time.Hour

const podIdentityService = "pods.eks.amazonaws.com"

// withoutMigrated drops what a cluster's provider lost for the service accounts that have the role by Pod Identity.
func (r *review) withoutMigrated(t taking, after graph) taking {
	if !isClustersProvider(t.principal.Provider) || len(t.permissions) == 0 {
		return t
	}
	if !slices.Contains(trustIn(after.Resource(after.target())).Principals("Service"), podIdentityService) {
		return t
	}
	associated := r.associatedAt(after.At)
	t.permissions = slices.DeleteFunc(t.permissions, func(p access.Permission) bool {
		if p.Had.Statement == nil {
			return false
		}
		// The statement may name several, and Given has those for which it is lost.
		subjects := slices.DeleteFunc(policy.Read(p.Had.Statement.Text()).TokenSubjects(), func(subject string) bool {
			return !strings.Contains(p.Given, `"`+subject+`"`)
		})
		return len(subjects) > 0 && !slices.ContainsFunc(subjects, func(subject string) bool {
			account, _ := fact.ServiceAccountOf(subject)
			return !associated[account]
		})
	})
	return t
}

// associatedAt finds the service accounts that have the holder by a recent Pod Identity association at some time.
func (r *review) associatedAt(t time.Time) map[fact.Holder]bool {
	associated := map[fact.Holder]bool{}
	for _, change := range r.inJournal(fact.Links, t.Add(-migrationSpan), t, roleTerm(string(r.holder))) {
		subject, isKnown := r.Histories.WorkloadOf(change)
		if !isKnown || change.Grant.Type() != fact.PodIdentity {
			continue
		}
		life := r.Histories.Timeline(subject).At(t)
		if life == nil {
			continue
		}
		for _, e := range life.Edges {
			state, content := e.At(t, nil)
			role, _ := subjectOf(content.Policy)
			if e.Grant.Type() == fact.PodIdentity && state == finding.Present && role == r.subject {
				associated[life.Holder] = true
			}
		}
	}
	return associated
}
