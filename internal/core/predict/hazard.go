package predict

import (
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
)

// hazards finds the edges that this apply leaves alone, and that something it leaves in place will take later.
func (w *world) hazards(judged map[*link]bool) []plan.Verdict {
	var verdicts []plan.Verdict
	add := func(p *part, v plan.Verdict) {
		lostNow := p.link.change != nil && p.link.change.fate.Loses() && p.outcome.mayGo
		if !judged[p.link] && !lostNow && !p.link.holder.isGone() {
			judged[p.link] = true
			verdicts = append(verdicts, v)
		}
	}
	w.eachResource(func(by *resource) {
		if by.after == nil {
			return
		}
		for i := range by.after.Exclusive {
			scope := &by.after.Exclusive[i]
			for _, p := range w.unlisted(by, scope) {
				add(p, w.hazard(p, by, plan.Unlisted, scope))
			}
		}
	})
	for _, l := range w.links {
		for _, p := range l.parts {
			if by, reason := w.secondOwner(p); by != nil {
				add(p, w.hazard(p, by, reason, nil))
			}
		}
	}
	return verdicts
}

// unlisted lists the parts that an exclusive resource will strip at its next apply.
func (w *world) unlisted(by *resource, scope *plan.Scope) []*part {
	if scope.Open || scope.OnDelete {
		return nil
	}
	return slices.DeleteFunc(w.within(by.place, scope), func(p *part) bool {
		isWanted := p.outcome.mayStay || len(p.after) > 0
		return !isWanted || allows(by, scope, p)
	})
}

// secondOwner finds a resource that shares a part with another stack, or that writes it differently from another
// resource. Deleting the first takes the edge from both, and the second overwrites it at each apply.
func (w *world) secondOwner(p *part) (*resource, plan.Reason) {
	if len(p.after) == 0 {
		return nil, 0
	}
	last := p.after[len(p.after)-1]
	for _, other := range p.after[:len(p.after)-1] {
		disagree := w.compareTexts(last.by, other.edge.Text, last.edge.Text).fate == plan.Narrowed ||
			w.compareTexts(last.by, last.edge.Text, other.edge.Text).fate == plan.Narrowed
		switch {
		case disagree:
			return last.by, plan.Overwritten
		case other.by.stack != last.by.stack && !last.by.after.LeftBehind:
			return last.by, plan.Shared
		}
	}
	hadIt := slices.ContainsFunc(p.before, func(c claim) bool { return c.by.stack == last.by.stack })
	joins := p.exists && !hadIt && last.by.creates() && p.link.holder.deleted == nil
	if joins && p.link.grant.Type().Effect == fact.Gives && !last.by.after.LeftBehind {
		return last.by, plan.Shared
	}
	return nil, 0
}

func (w *world) hazard(p *part, by *resource, reason plan.Reason, scope *plan.Scope) plan.Verdict {
	v := plan.Verdict{
		Kind: finding.Hazard, Confidence: finding.Confirmed, Reason: reason, Effect: w.effectOn(p.link, by),
		Was: p.was, Plan: by.stack.Plan, By: by.Resource, Scope: scope,
	}
	v.Was.Secret = p.isSecret()
	if i := slices.IndexFunc(p.after, func(c claim) bool { return c.by != by }); i >= 0 {
		v.Other, v.OtherPlan = p.after[i].by.Resource, p.after[i].by.stack.Plan
	} else if p.exists {
		theirs := w.foreign(p, by.stack)
		v.Granted, v.Owner = theirs.granted, theirs.owner
	}
	return v
}
