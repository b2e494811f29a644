package detect

import (
	"cmp"
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/policy"
	"holdfast/internal/core/service"
)

func init() {
	rules[finding.SelfErase] = rule{domains: []domain{inIAM}, onChanges: eachLoss((*review).selfErase)}
}

// selfErase claims a change by which a run undoes its own work.
func (r *review) selfErase(l *loss) *claim {
	switch {
	case !l.isOwnRemoval():
		return r.selfOverwrite(l)
	case l.untilDeletion():
		return nil
	case l.Grant.Type() == fact.AccountObject:
		return r.erasedAccount(l)
	default:
		return r.erasedEdge(l)
	}
}

// replacingTools can create a resource's replacement before they destroy the old one.
var replacingTools = []fact.Tool{fact.Terraform, fact.Pulumi, fact.Crossplane, fact.ACK}

// erasedEdge claims a removal by a tool that had just granted the same edge to no effect: the sign of a replacement
// that creates first and then destroys what it created.
func (r *review) erasedEdge(l *loss) *claim {
	// CloudFormation keeps track of a role's attachments, and not of who else writes a resource's policy.
	tool := l.Actor().Tool
	canErase := slices.Contains(replacingTools, tool) || tool.IsDeploy() && l.Grant.Type() == fact.ResourcePolicy
	if l.beforeDeletion || !canErase {
		return nil
	}
	grant := cmp.Or(r.erasedGrant(l), r.rivalScope(l))
	if grant == nil {
		return nil
	}
	confidence := finding.Confirmed
	if l.Step.After == finding.Unknown {
		confidence = finding.Possible
	}
	c := r.claim(l, finding.SelfErase, confidence)
	c.Basis.Earlier, c.evidence = new(finding.EventOf(grant)), []*fact.Fact{grant}
	c.Owner = r.Owners.OfEdge(l.life, l.Step).Stack
	return c
}

// rivalScope finds the call by which the same run had just given an access policy the namespace that it now takes. A
// policy has one scope on an entry, so of two associations that differ only in their namespaces the later wins.
func (r *review) rivalScope(l *loss) *fact.Fact {
	call, granted := l.Step.Fact, l.Step.Previous()
	if l.Grant.Type() != fact.AccessPolicy || call.Entry == nil || granted == nil || granted.Action != history.Granted {
		return nil
	}
	isNew := granted.Before != finding.Present
	if !isNew || !granted.Fact.Actor.Same(call.Actor) || !r.Owners.SameRun(granted.Fact, call) {
		return nil
	}
	return granted.Fact
}

// selfOverwrite claims a write of a resource's policy that drops what the same run had just written there: two of the
// stack's own resources each take the policy for theirs. To write the earlier text back is only a rollback.
func (r *review) selfOverwrite(l *loss) *claim {
	if !l.isRewrite() || l.Grant.Type() != fact.ResourcePolicy || l.beforeDeletion || !l.Actor().Tool.IsDeploy() {
		return nil
	}
	first := l.Step.Previous()
	if first == nil || !isRivalWrite(first, l.Step) || !r.Owners.SameRun(first.Fact, l.Step.Fact) {
		return nil
	}
	confidence := finding.Likely
	if first.Before == finding.Unknown && l.Actor().Tool == fact.CloudFormation {
		confidence = finding.Possible // it may be a rollback to a text that the log does not have
	}
	c := r.claim(l, finding.SelfErase, confidence)
	c.Basis.Earlier, c.Basis.Narrowing = new(finding.EventOf(first.Fact)), narrowing(l.Step.Was, l.Step.Now)
	c.end, c.evidence = l.Widened(), []*fact.Fact{first.Fact}
	return c
}

// isRivalWrite reports whether one caller made two writes in a row, of which each has statements that the other lacks.
func isRivalWrite(first, second *history.Step) bool {
	if first.Fact.Op != fact.OpGrant || !first.Fact.Actor.Same(second.Fact.Actor) {
		return false
	}
	was, now := second.Was.Document, second.Now.Document
	isRollback := policy.Same(first.Was.Document, now)
	return !isRollback && len(policy.Dropped(was, now)) > 0 && len(policy.Dropped(now, was)) > 0
}

// erasedGrant finds the remover's own grant, since the last removal, that repeated an edge which was already there.
// Where the log does not show whether it was there, the grant must be in the removal's run.
func (r *review) erasedGrant(l *loss) *fact.Fact {
	mayBeDestroyed := r.holder.IsResource() && service.KindNamed(r.holder.Kind()).IsPolicy
	for s := range l.Before() {
		if s.Action == history.Removed {
			return nil
		}
		if s.Action != history.Granted || s.Before == finding.Absent || !r.Owners.SameSession(s.Fact, l.Step.Fact) {
			continue
		}
		changedNothing := s.Before == finding.Present && (s.Was.Key() == s.Now.Key() || s.Was.Key() == "")
		recentRepeat := changedNothing && !mayBeDestroyed && l.Time().Sub(s.Time()) <= r.windows.SelfErase.D()
		// A session can outlast an apply. If a later one swaps the grant for another, it meant to.
		if recentRepeat && !r.Owners.Swaps(l.Step.Fact) || r.Owners.SameRun(s.Fact, l.Step.Fact) {
			return s.Fact
		}
	}
	return nil
}
