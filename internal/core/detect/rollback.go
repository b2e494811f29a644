package detect

import (
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/owner"
)

// When an update fails, CloudFormation undoes each of its changes with the same calls that make any other. This file
// tells such a rollback from a change that a template asked for.

// readRollback marks a loss that is a rollback, and one that a rollback undid.
func (r *review) readRollback(l *loss) {
	if l.Actor().Tool != fact.CloudFormation || l.Replaced != nil || l.Imposed != nil {
		return
	}
	if l.Resumes != nil {
		l.isRollback = r.rollsBack(l.Resumes.Step)
		return
	}
	l.isRollback = r.rollsBack(l.Step)
	if next := l.Step.NextChange(); next != nil && r.rollsBack(next) {
		ended := *l.Loss // the text from before the deploy may be known only from the rollback
		ended.Back = next
		l.Loss, l.isRolledBack = &ended, true
	}
}

// rollsBack reports whether a step is CloudFormation's undoing of the change before it, in the same deploy.
func (r *review) rollsBack(s *history.Step) bool {
	earlier := s.PreviousChange()
	if earlier == nil || s.Fact.Actor.Tool != fact.CloudFormation || !s.Fact.Actor.Same(earlier.Fact.Actor) {
		return false
	}
	if s.Time().Sub(earlier.Time()) > r.windows.Rollback.D() {
		return false
	}
	if r.rollbacks == nil {
		r.rollbacks = map[*history.Step]bool{}
	}
	if _, known := r.rollbacks[s]; !known {
		r.rollbacks[s] = r.undoesInOneDeploy(s, earlier) && !r.rollsBack(earlier)
	}
	return r.rollbacks[s]
}

// undoesInOneDeploy asks more of a rewrite than of a grant or a removal, since two stacks that write one policy name
// also bring back each other's text.
func (r *review) undoesInOneDeploy(s, earlier *history.Step) bool {
	isRewrite := s.Action == history.Granted && earlier.Action == history.Granted
	wasUnknown := earlier.Before != finding.Absent && earlier.Was.Key() == ""
	mayUndo := s.Now.Key() == earlier.Was.Key() || wasUnknown && s.Grant().Type() != fact.ResourcePolicy
	if s.Action == history.Removed {
		mayUndo = earlier.Before != finding.Present
	}
	if !mayUndo {
		return false
	}
	first, second := r.deploysOf(earlier.Fact), r.deploysOf(s.Fact)
	switch {
	case len(first) == 0 || len(second) == 0: // the log does not say, so a rewrite must only add or only take
		return !isRewrite || !wasUnknown && differsOneWay(s)
	case isRewrite:
		return first[0].ID == second[0].ID
	default:
		return slices.ContainsFunc(second, func(d finding.Deploy) bool { return d.ID == first[0].ID })
	}
}

// differsOneWay reports whether one of a write's two texts only adds to the other.
func differsOneWay(s *history.Step) bool {
	return (narrowing(s.Was, s.Now) == nil) != (narrowing(s.Now, s.Was) == nil)
}

// tookUntilRollback reports whether a rollback gave back something that the loss had taken.
func (l *loss) tookUntilRollback() bool {
	return l.isRolledBack && (l.IsRemoval() || narrowing(l.Back.Now, l.Step.Now) != nil)
}

// isNoLoss reports whether a loss is intended, once its denials are known. A rollback counts after all if the deploy's
// own clean-up is then refused. So does a rewrite that any denials follow, since the text that it brought back may be
// the one that the deploy was to mend.
func (r *review) isNoLoss(l *loss) bool {
	denials := r.denials[l]
	if !l.isRollback || len(denials) == 0 {
		return l.intended
	}
	return !l.isRewrite() && r.cleanUpOf(l, denials).Rank() < finding.Likely.Rank()
}

// deploysOf is owner.DeploysOf for a call in the subject's own account. Another account's journal is not read.
func (j *judgement) deploysOf(call *fact.Fact) []finding.Deploy {
	if call.Account != j.subject.Account {
		return nil
	}
	return owner.DeploysOf(j.Histories.Source, call)
}
