package predict

import (
	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
)

// checkUnseenWrite records the write of a policy where no source shows whether it replaces one.
func (w *world) checkUnseenWrite(l *link) {
	p, h := l.parts[0], l.holder
	if p.exists || h.complete || h.created != nil || len(p.outcome.writes) == 0 {
		return
	}
	write := p.outcome.writes[0]
	by := write.resource
	// A generated name is nobody's yet, and CloudFormation refuses an inline policy's name that another stack has.
	mayBeTaken := !plan.HasSymbol(string(h.name)+string(l.grant)) && by.stack.Tool != fact.CloudFormation
	switch {
	case l.grant.Type() == fact.ResourcePolicy && !by.after.Unique && !write.edge.OnNewHolder:
		w.uncheck(by, "overwrites any policy that "+string(h.name)+" has, which no source shows: give --iam, a "+
			"file from holdfast snapshot, or the logs of its last write with --from")
	case l.grant.IsInline() && mayBeTaken && !w.seesAll(by):
		w.uncheck(by, "overwrites any "+l.grant.Short()+" that "+string(h.name)+" has"+remedy)
	}
}

const remedy = ", which the plan does not show: give --snapshot or --iam"

// checkUnseen records the creates that may hurt holders or policies which no source shows.
func (w *world) checkUnseen() {
	for _, l := range w.links {
		w.checkUnseenWrite(l)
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
