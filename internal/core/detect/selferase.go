package detect

import (
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

func init() {
	rules[finding.SelfErase] = rule{domains: []domain{inIAM}, onChanges: eachRemoval((*review).selfErase)}
}

// replacingTools can create a resource's replacement before they destroy the old one.
var replacingTools = []fact.Tool{fact.Terraform, fact.Pulumi, fact.Crossplane, fact.ACK}

// selfErase claims a removal by a tool that had just granted the same edge to no effect: the sign of a replacement
// that creates first and then destroys what it created.
func (r *review) selfErase(l *loss) {
	if l.Grant.Type() == fact.AccountObject {
		r.erasedAccount(l)
		return
	}
	if l.doomed || !slices.Contains(replacingTools, l.Actor().Tool) {
		return
	}
	grant := r.erasedGrant(l)
	if grant == nil {
		return
	}
	confidence := finding.Confirmed
	if l.Step.After == finding.Unknown {
		confidence = finding.Possible
	}
	event := finding.EventOf(grant)
	basis := r.claim(l, finding.SelfErase, confidence)
	basis.Earlier = &event
	l.Owner = r.Owners.OfEdge(l.life, l.Step).Stack
	l.evidence = []*fact.Fact{grant}
}

// erasedGrant finds the remover's own grant, since the last removal, that repeated an edge which was already there.
// Where the log does not show whether it was there, the grant must be in the removal's run.
func (r *review) erasedGrant(l *loss) *fact.Fact {
	for s := range l.Before() {
		if s.Action == history.Removed {
			return nil
		}
		if s.Action != history.Granted || s.Before == finding.Absent || !s.Fact.Actor.Same(l.Actor()) {
			continue
		}
		changedNothing := s.Before == finding.Present && (s.Was.Key() == s.Now.Key() || s.Was.Key() == "")
		recentRepeat := changedNothing && l.Time().Sub(s.Time()) <= r.windows.SelfErase.D()
		// A session can outlast an apply. If a later one swaps the grant for another, it meant to.
		if recentRepeat && !r.Owners.Swaps(l.Step.Fact) || r.Owners.SameRun(s.Fact, l.Step.Fact) {
			return s.Fact
		}
	}
	return nil
}
