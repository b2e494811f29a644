package predict

import (
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
	"holdfast/internal/core/policy"
)

// staleName gives the effect on a trust or resource policy that the apply leaves alone, of deleting what it names.
func (w *world) staleName(p *part) *change {
	names := w.staleNames(p)
	if len(names) == 0 {
		return nil
	}
	cause := call{step: step{w.holderOfARN(names[0]).deleted, true}, removal: plan.Stale, named: names[0]}
	return &change{link: p.link, part: p, fate: plan.Narrowed, call: cause, lost: plan.Lost{Principals: names}}
}

// staleNames lists the ARNs in such a policy that will no longer let anyone in.
//
// IAM stores a role or user in a Principal by its id, so one that is made again is no longer admitted. An OIDC
// provider is stored by its ARN, and is lost only if it stays deleted.
func (w *world) staleNames(p *part) []string {
	if !w.hasStale || p.link.grant.Type().Effect != fact.Admits || len(p.calls) > 0 {
		return nil
	}
	return slices.DeleteFunc(policy.Read(p.was.Text).Named(), func(arn string) bool {
		h := w.holderOfARN(arn)
		return h == nil || !h.goesStale()
	})
}

// goesStale reports whether the holder is a role or user that is made again, or an OIDC provider that is not.
func (h *holder) goesStale() bool {
	isRemade := h.deleted != nil && h.created != nil
	return h.isPrincipal() && isRemade || h.name.Kind() == fact.OIDCProvider && h.isGone()
}

// holderOfARN finds the role, user or OIDC provider that an ARN names, or nil if the world has none.
func (w *world) holderOfARN(text string) *holder {
	arn, _ := fact.ParseARN(text)
	name, isHolder := fact.HolderOfARN(text)
	if !isHolder {
		name = fact.Holder(arn.Resource)
	}
	h := w.holders[holderKey{place{account: accountOf(arn.Account)}, name.Key()}]
	if h == nil && name.Kind() == fact.OIDCProvider { // a role can trust only a provider of its own account
		return w.holders[holderKey{place{}, name.Key()}]
	}
	return h
}
