package predict

import (
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
	"holdfast/internal/core/policy"
)

// staleName gives the effect on a trust or resource policy that the apply leaves alone, of deleting what it names.
//
// IAM stores a role or user in a Principal by its id, so one that is made again is no longer admitted. An OIDC
// provider is stored by its ARN, and is lost only if it stays deleted.
func (w *world) staleName(p *part) *change {
	if p.link.grant.Type().Effect != fact.Admits || len(p.calls) > 0 {
		return nil
	}
	for _, h := range w.deletedPrincipals() {
		if !strings.Contains(p.was.Text, h.name.Name()) { // much faster than parsing, and seldom true
			continue
		}
		for _, arn := range policy.Read(p.was.Text).Named() {
			if w.holderOfARN(arn) == h {
				cause := call{step: step{h.deleted, true}, removal: plan.Stale, named: arn}
				return &change{
					link: p.link, part: p, fate: plan.Narrowed, call: cause, lost: plan.Lost{Principals: []string{arn}},
				}
			}
		}
	}
	return nil
}

// deletedPrincipals lists the roles and users that are made again, and the OIDC providers that are not.
func (w *world) deletedPrincipals() []*holder {
	if w.stale != nil {
		return w.stale
	}
	w.stale = []*holder{}
	w.eachResource(func(r *resource) {
		if !r.action.Deletes() || r.Before == nil || r.Before.Holder == "" {
			return
		}
		h := w.holder(r.place, r.Before.Holder)
		isRemade := h.deleted != nil && h.created != nil
		if h.isPrincipal() && isRemade || h.name.Kind() == fact.OIDCProvider && h.isGone() {
			w.stale = append(w.stale, h)
		}
	})
	return w.stale
}

// holderOfARN finds the role, user or OIDC provider that an ARN names, or nil if the world has none.
func (w *world) holderOfARN(text string) *holder {
	arn, _ := fact.ParseARN(text)
	name, isHolder := fact.HolderOfARN(text)
	if !isHolder {
		name = fact.Holder(arn.Resource)
	}
	return w.holders[holderKey{place{account: arn.Account}, name.Key()}]
}
