package detect

import (
	"cmp"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/history"
)

// loss is a loss, with what the rules need to know of its holder. It never changes once it is made. What a rule
// says of one is a claim.
type loss struct {
	*history.Loss
	life    *history.Lifetime // nil outside IAM, and for a role that was never seen
	lockout *history.Lockout  // only in a cluster
	// holderEnd is the deletion of the holder, or nil.
	holderEnd *fact.Fact
	// beforeDeletion means that the holder, or its cluster, is deleted soon after.
	beforeDeletion bool
	// intended marks what is no loss, such as the end of temporary access or a part of a teardown.
	intended bool
	// isRollback marks a call by which a deploy undid its own change, which is intended unless isNoLoss says otherwise.
	// isRolledBack marks a change that was so undone.
	isRollback, isRolledBack bool
}

// lossOf makes the loss of a loss on a holder's edges. The lifetime may be nil.
func (r *review) lossOf(lost *history.Loss, life *history.Lifetime) *loss {
	l := &loss{Loss: lost, life: life}
	if life != nil {
		l.holderEnd, l.beforeDeletion = life.Ended, !life.Survives(l.Time(), r.windows.Survive.D())
	}
	l.intended = r.isIntended(l)
	if !l.intended {
		r.readRollback(l)
		l.intended = l.isRollback
	}
	l.beforeDeletion = l.beforeDeletion || l.WithHolder || l.Grant.Type() == fact.Federation && r.clusterGoesToo(l)
	return l
}

// isIntended reports whether a change does just what its author meant, and so is no finding whatever follows.
func (r *review) isIntended(l *loss) bool {
	isTeardown := l.untilDeletion() && l.removerDeletedHolder()
	setsUp := r.isPartOfCreation(l.life, l.Time())
	isPersonsDeny := l.Imposed != nil && (!l.Actor().Tool.IsDeploy() || setsUp)
	isFirstText := l.Grant.Type() == fact.ResourcePolicy && l.Unread && l.isRewrite() && setsUp
	if isTeardown || isPersonsDeny || isFirstText || r.endsTemporaryAccess(cmp.Or(l.Resumes, l.Loss)) {
		return l.beforeDeletion || !r.followsPermissionSet(l)
	}
	return r.linkIsReplaced(l)
}

// isPartOfCreation reports whether a change at some time is one of those that set a new holder up, and so takes nothing
// from it. The lifetime may be nil.
func (r *review) isPartOfCreation(life *history.Lifetime, t time.Time) bool {
	return life != nil && life.Created != nil && t.Sub(life.Created.Time) <= r.windows.Gap.D()
}

// endsTemporaryAccess reports whether a removal only takes back what its own principal had granted for a while, as
// a broker of temporary access does.
func (r *review) endsTemporaryAccess(lost *history.Loss) bool {
	if replaced := lost.Replaced; replaced != nil {
		removal := replaced.Removal
		return removal != nil && (r.endsTemporaryAccess(&history.Loss{Step: removal}) || r.rollsBack(removal))
	}
	remover := lost.Actor()
	mayBeBroker := func(t fact.Tool) bool { return !t.IsDeploy() && !t.IsManual() }
	mayTakeBack := mayBeBroker(remover.Tool) && !remover.NoAgent
	isLink := lost.Step.Grant().Type().Effect == fact.Assigns // which no broker grants
	if lost.Step.Action != history.Removed || !mayTakeBack || isLink || remover.IsHelm() {
		return false
	}
	granter := lost.Opener()
	return granter != nil && granter.Actor.SamePrincipal(remover) && mayBeBroker(granter.Actor.Tool)
}

// isOwnRemoval reports whether a call removed the holder's own edge. A replacement has no such call.
func (l *loss) isOwnRemoval() bool { return l.IsRemoval() && l.Replaced == nil }

// isRewrite reports whether one call wrote a text over another.
func (l *loss) isRewrite() bool {
	return l.Step.Action == history.Granted && l.Replaced == nil && l.Resumes == nil && l.Imposed == nil
}

// mayBeAnyones reports whether a loss in a cluster is the deletion of a binding whose subjects were never seen.
func (l *loss) mayBeAnyones() bool { return l.Through == "" && l.Step.Was.RBAC == nil }

// isLink reports whether the loss is of a workload's link to its role.
func (l *loss) isLink() bool { return l.Grant.Type().Effect == fact.Assigns }

// untilDeletion reports whether the loss is a removal that lasted until its holder's deletion, soon after.
func (l *loss) untilDeletion() bool {
	return l.beforeDeletion && l.Back == nil && l.Step.Action == history.Removed
}

// removerDeletedHolder reports whether the remover is, or may be, the principal that deleted the holder.
func (l *loss) removerDeletedHolder() bool {
	end := l.life.Ended
	return end.Op != fact.OpDelete || l.Step.Inferred() || end.Actor.SamePrincipal(l.Actor())
}

// inLifetime returns a step, or nil if the holder had been deleted by then. A shared policy or a cluster outlives it.
func (l *loss) inLifetime(s *history.Step) *history.Step {
	if s != nil && l.holderEnd != nil && s.Time().After(l.holderEnd.Time) {
		return nil
	}
	return s
}

// lastsAt reports whether the loss lasted, and its holder existed, at a time.
func (l *loss) lastsAt(t time.Time) bool {
	return l.Covers(t) && (l.holderEnd == nil || !t.After(l.holderEnd.Time))
}

// isBackWithin reports whether the loss ended within some time.
func (l *loss) isBackWithin(window time.Duration) bool {
	return l.Back != nil && l.Back.Time().Sub(l.Time()) <= window
}

// isAutomated reports whether a tool is known to have made the change.
func (l *loss) isAutomated() bool { return !l.Actor().Tool.IsManual() && !l.Step.Inferred() }

// throughGroup reports whether the change was made to a group that the holder is in.
func (l *loss) throughGroup() bool { return fact.Grant(l.Through).IsGroup() }
