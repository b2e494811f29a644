package predict

import (
	"cmp"
	"slices"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
	"holdfast/internal/core/policy"
)

// On a trust or resource policy, the loser is the principal that it named.

// loseAdmissions adds what each principal loses on a role or a resource. Next is what the holder is after the apply:
// itself, or the role that takes its place. A function's aliases have policies of their own, and are compared apart.
func (w *world) loseAdmissions(h, next *holder) {
	done := map[string]bool{}
	for _, l := range h.links {
		alias := l.grant.Alias()
		isAltered := l.change != nil || len(l.parts[0].calls) > 0
		if l.grant.Type().Effect == fact.Admits && isAltered && !done[alias] {
			done[alias] = true
			w.loseOn(h, next, alias)
		}
		isUnread := l.change != nil && policy.Read(l.parts[0].was.Text) == nil && l.parts[0].exists
		if isUnread && l.grant.Type().Effect == fact.Admits && l.change.fate.Loses() { // it is lost whole, by its name
			w.lose(h, l.change, finding.Access{Holder: h.name})
		}
	}
}

func (w *world) loseOn(h, next *holder, alias string) {
	before, after := w.graphs()
	ofAlias := func(l *link) bool { return l.grant.Alias() == alias }
	was, is := before.admitting(h, ofAlias), after.admitting(next, ofAlias)
	// A function's other permissions may not be known. They are not counted on to make up for one that goes.
	was.Policy.Complete, is.Policy.Complete = true, true
	target := h.asTarget()
	for _, principal := range access.MayLose(was, is) {
		named := w.holderOfARN(principal.ARN)
		if named != nil && named.isGone() { // its deletion has a row of its own
			continue
		}
		who := finding.Access{Holder: fact.Holder(access.Spelling(principal)), Of: h.name}
		if named != nil {
			who.Holder = named.name
		}
		later := access.Links{Caller: after.Identity(principal.ARN), Target: is}
		lost := access.LostOn(target, access.Links{Target: was}, later, principal)
		c := w.admissionChange(h, ofAlias, lost)
		switch {
		case c != nil && c.fate == plan.Unknown:
		case len(lost) > 0:
			w.addRows(h, c, who, lost)
		case c != nil && c.fate.Loses() && access.IsAboutAnother(target, was, principal):
			// The policy names its resource in a way that cannot be matched with it, so only the texts can be compared.
			who.Actions, who.Resources, who.Possible = c.lost.Actions, c.lost.Resources, true
			w.lose(h, c, who)
		}
	}
}

// admissionChange finds the effect behind some permissions that are lost on a holder. Failing that, it gives any effect
// on the policies that a test picks, or nil.
func (w *world) admissionChange(h *holder, picks func(*link) bool, lost []access.Permission) *change {
	if len(lost) > 0 {
		name := cmp.Or(lost[0].Limit(), lost[0].Had.Policy)
		if c := w.changeOn(w.edgesNamed(h, name)); c != nil {
			return c
		}
	}
	i := slices.IndexFunc(h.links, func(l *link) bool {
		return l.grant.Type().Effect == fact.Admits && picks(l) && l.change != nil
	})
	if i < 0 {
		return nil
	}
	return h.links[i].change
}

// asTarget is the holder as a request names it. A region or an account that no source gives may be any.
func (h *holder) asTarget() fact.Resource {
	arn, _ := fact.ParseARN(h.arn)
	target := fact.Resource{
		Holder: h.name, Partition: cmp.Or(arn.Partition, fact.Partition(h.region)),
		Region: cmp.Or(arn.Region, h.region, "*"), Account: cmp.Or(arn.Account, h.account, "*"),
	}
	if h.name.Kind() == fact.Bucket {
		target.Region = ""
	}
	return target
}

// shutOut claims a trust policy that lets in none of those whom it did, on a role that is in use or that something runs
// as. No log has to show the callers, since whoever they are, none of them matches.
func (w *world) shutOut(c *change) []plan.Verdict {
	h := c.link.holder
	if c.link.grant != fact.Trust || c.fate != plan.Narrowed {
		return nil
	}
	use, isUsed := w.latest[h]
	staying, _ := w.workloadsOf(h)
	isNeeded := isUsed || len(staying) > 0
	before, after := w.graphs()
	if !isNeeded || !access.ShutsOut(h.asTarget(), before.admitting(h, anyLink), after.admitting(h, anyLink)) {
		return nil
	}
	v := w.verdict(finding.RevokedInUse, c)
	v.Confidence, v.Reason, v.Workloads = finding.Likely, plan.ShutOut, staying
	if isUsed {
		v.Uses = []plan.Use{use}
	}
	return []plan.Verdict{v}
}
