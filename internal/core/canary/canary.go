// Package canary defines the scratch role of `holdfast doctor --canary`, and tells its findings from real ones.
//
// A canary is a real flap that takes nothing away: an empty policy, put and deleted on a role that nobody can assume.
// Anyone can choose a role's name, so the name only says which roles to look at. The proof is in the role's facts.
package canary

import (
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

const (
	// RolePrefix starts the name of every scratch role. It does not follow the installation's name, so that a second
	// installation which watches the account knows the role too.
	RolePrefix = "holdfast-canary-"
	// PolicyName is the inline policy that is flapped.
	PolicyName = "holdfast-canary"
	// UserAgent marks the calls as a person's. An SDK that takes back what it granted would be a broker.
	UserAgent = "holdfast-canary"

	// Trust lets nobody assume the role.
	Trust = `{"Version":"2012-10-17","Statement":[{"Effect":"Deny","Principal":{"AWS":"*"},"Action":"sts:AssumeRole"}]}`
	// EmptyPolicy allows nothing. IAM refuses a policy that has no statement at all.
	EmptyPolicy = `{"Version":"2012-10-17","Statement":[{"Effect":"Deny","Action":"*","Resource":"*"}]}`
)

// Disarm marks a finding if it is a canary's. FactsOf returns a subject's facts, and is called only for roles that
// have a canary's name.
func Disarm(f *finding.Finding, factsOf func(fact.Subject) []*fact.Fact) {
	if Is(f, factsOf) {
		Mark(f)
	}
}

// Mark makes a finding one that pages nobody and is never open. It is still stored and published like any other.
func Mark(f *finding.Finding) {
	f.Canary = true
	f.Severity = finding.Low
	if f.Status == finding.Open {
		f.Status = finding.Resolved
	}
	const fix = "Nothing to do: `holdfast doctor --canary` made this on a scratch role, and nothing was lost."
	f.SetFix(finding.Steps{{Kind: finding.ProseStep, Text: fix}})
	for i := range f.Losses {
		f.Losses[i].Command, f.Losses[i].Steps = "", nil
	}
}

// Is reports whether all of a finding's losses are of the empty policy on a scratch role. It does not ask for a flap,
// since the first of a canary's events make other kinds of finding until the rest arrive. Whatever is in doubt is real.
func Is(f *finding.Finding, factsOf func(fact.Subject) []*fact.Fact) bool {
	if len(f.Losses) == 0 || f.MoreLosses > 0 || f.Impact.Denied > 0 {
		return false
	}
	for _, loss := range f.Losses {
		if loss.Grant != fact.Inline(PolicyName) || !IsScratchRole(f.Account, loss.Holder, f.FirstSeen, factsOf) {
			return false
		}
	}
	return true
}

// IsScratchRole reports whether a role has a canary's name, was seen to be created by some time, and has had the
// canary's trust policy and flapped policy ever since. Without the creation, it could have had any rights before.
func IsScratchRole(account string, h fact.Holder, by time.Time, factsOf func(fact.Subject) []*fact.Fact) bool {
	if h.Kind() != fact.Role || !strings.HasPrefix(h.Name(), RolePrefix) {
		return false
	}
	created := false
	for _, one := range factsOf(fact.HolderSubject(account, h)) {
		if !keepsCanaryTexts(one) {
			return false
		}
		if one.Op == fact.OpCreate && !one.Time.After(by) {
			created = true
		}
	}
	return created
}

// keepsCanaryTexts reports whether a fact leaves the trust policy and the flapped policy as a canary has them. Other
// changes do not matter: an organization's own automation may tag every new role, or attach a policy to it.
func keepsCanaryTexts(f *fact.Fact) bool {
	switch {
	case f.Op == fact.OpCreate:
		return isCanaryText(fact.Trust, f.Document)
	case f.Op == fact.OpGrant:
		return isCanaryText(f.Grant, f.Document)
	case f.Observed != nil:
		for _, edge := range f.Observed.Edges {
			if !isCanaryText(edge.Grant, edge.Document) {
				return false
			}
		}
	}
	return true
}

// isCanaryText reports whether a document is what a canary has for a grant. Any text will do for its other grants.
func isCanaryText(grant fact.Grant, document string) bool {
	switch grant.Key() {
	case fact.Trust.Key():
		return policy.Same(policy.Read(document), policy.Read(Trust))
	case fact.Inline(PolicyName).Key():
		return policy.Same(policy.Read(document), policy.Read(EmptyPolicy))
	default:
		return true
	}
}
