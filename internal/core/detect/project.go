package detect

import (
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// actorOf returns who made a change, with the project that its CI job signed in from. Another account's sign-ins are
// not read.
func (r *review) actorOf(change *fact.Fact) fact.Actor {
	if change.Account != r.subject.Account {
		return change.Actor
	}
	return r.Owners.ActorOf(change)
}

// nameProject adds the project to the actor of a verdict that speaks for its finding.
func (r *review) nameProject(v *finding.Verdict, change *fact.Fact) {
	if change.KeyHash == "" || v.Basis == nil || v.Basis.Change == nil || v.Basis.Change.ID != change.ID {
		return
	}
	v.Basis.Change.Actor = r.actorOf(change)
	if v.Actor == change.Actor {
		v.Actor = v.Basis.Change.Actor
	}
}
