package detect

import (
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/policy"
)

// permissionSetChange finds the call that Identity Center was carrying out when it changed a reserved role. It prefers
// one with the same text or policy, from any time that a lead can have, since a set may be provisioned much later.
// Otherwise it takes the latest from just before. The result is nil if there is neither.
func (r *review) permissionSetChange(l *loss) (change *fact.Fact, matched bool) {
	if !r.holder.IsReserved() || l.Actor().Tool != fact.IdentityCenter || l.Replaced != nil {
		return nil, false
	}
	calls := fact.PermissionSets.Read(r.Histories.Source, r.subject.Account, l.Time().Add(-r.windows.Lead()), l.Time())
	for _, call := range slices.Backward(calls) {
		if carriesOut(l.Step, call) {
			return call, true
		}
		isRecent := l.Time().Sub(call.Time) <= r.windows.DenialOnset.D()
		if change == nil && isRecent && call.Document == "" && call.Policy == "" {
			change = call
		}
	}
	return change, false
}

func carriesOut(s *history.Step, call *fact.Fact) bool {
	if s.Action == history.Removed {
		return call.Policy != "" && strings.EqualFold(fact.Grant(call.Policy).Name(), s.Grant().Name())
	}
	return policy.Same(policy.Read(call.Document), s.Now.Document)
}

// namePermissionSet puts the call behind a reserved role's loss in its verdict. Whoever made that call is the actor.
func (r *review) namePermissionSet(v *finding.Verdict, l *loss) {
	change, matched := r.permissionSetChange(l)
	if change == nil || v.Basis == nil {
		return
	}
	v.Basis.PermissionSet = &finding.PermissionSetChange{
		Event: finding.EventOf(change), ARN: change.HolderARN, Account: change.Account, Matched: matched,
	}
	v.Cite(change)
	if matched {
		v.Actor = change.Actor
	}
}

// followsPermissionSet reports whether a loss is Identity Center's carrying out of a change to the role's permission
// set, and so no end of temporary access.
func (r *review) followsPermissionSet(l *loss) bool {
	change, _ := r.permissionSetChange(l)
	return change != nil
}
