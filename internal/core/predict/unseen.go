package predict

import (
	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
)

// blindWriter finds the resource that writes an edge of which nothing says whether it is there already, or nil.
// CloudFormation refuses to overwrite what it did not write.
func blindWriter(l *link) *resource {
	p, h := l.parts[0], l.holder
	isKnown := p.exists || h.complete || h.created != nil || plan.HasSymbol(string(h.name)+string(l.grant))
	if isKnown || len(p.outcome.writes) == 0 || p.outcome.writes[0].stack.Tool == fact.CloudFormation {
		return nil
	}
	return p.outcome.writes[0].resource
}

// checkUnseen records the creates that may hurt holders or policies which only the account's IAM can show.
func (w *world) checkUnseen() {
	const remedy = ", which the plan does not show: give --snapshot or --iam"
	for _, l := range w.links {
		if by := blindWriter(l); by != nil && l.grant.IsInline() && !w.seesAll(by) {
			w.uncheck(by, "overwrites any "+l.grant.Short()+" that "+string(l.holder.name)+" has"+remedy)
		}
	}
	w.eachResource(func(by *resource) {
		if by.action != plan.Create || by.after == nil || w.seesAll(by) {
			return
		}
		for _, scope := range by.after.Exclusive {
			if scope.AccountWide() && scope.Part == "" && !w.isNewGrant(by.place, scope.Grant) {
				w.uncheck(by, "will adopt, and later strip, the other holders of "+scope.Grant.Short()+remedy)
			}
		}
	})
}

// isNewGrant reports whether a managed policy or a group is one that the plans create, so that nobody else has it.
func (w *world) isNewGrant(at place, g fact.Grant) bool {
	if g.IsGroup() {
		return w.holder(at, fact.Holder(g)).isNew()
	}
	written := w.policy(g).written
	return written != nil && written.creates() || plan.HasSymbol(string(g))
}
