package detect

import (
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

// signsOf is what the history of a loss's edge suggests about the code behind it, or nil.
func (r *review) signsOf(l *loss) *finding.Signs {
	signs := finding.Signs{Repeat: repeatedGrant(l)}
	if now := l.Step.Now.RBAC; now != nil {
		signs.Aggregated, signs.Emptied = now.Aggregated, !now.IsBinding() && len(now.Rules) == 0
		signs.Rival = r.rivalIn(l.Step)
	}
	if fact.Grant(l.Through).IsManaged() && l.Back == nil {
		if undo := r.undoOf(l); undo != nil {
			signs.Version = undo.Version
		}
	}
	if signs == (finding.Signs{}) {
		return nil
	}
	return &signs
}

// repeatedGrant finds the call by which the remover's tool had granted an attachment that was there already. A tool
// grants each of its resources once, so two resources likely stand for the one edge.
func repeatedGrant(l *loss) *finding.Event {
	if !l.IsRemoval() || l.Step.WritesContent() || !l.Actor().Tool.IsDeploy() {
		return nil
	}
	for s := range l.Before() {
		if s.Action == history.Granted && s.Before == finding.Present && s.Fact.Actor.Tool == l.Actor().Tool {
			return new(finding.EventOf(s.Fact))
		}
		if s.Before != finding.Present {
			break
		}
	}
	return nil
}

// rivalIn finds a service account of another namespace that a binding has come to name. That is how it looks when a
// second install of one program takes over the first one's cluster-wide binding.
func (r *review) rivalIn(write *history.Step) fact.Holder {
	was, now, app := write.Was.RBAC, write.Now.RBAC, write.Fact.App
	isOwnRelease := app != nil && app.Namespace == r.holder.Namespace()
	if isOwnRelease || write.Grant().Type() != fact.ClusterRoleBinding {
		return ""
	}
	for _, subject := range now.Subjects {
		named, isAccount := fact.ServiceAccountOf(subject)
		isNew := was != nil && !slices.Contains(was.Subjects, subject)
		isNamesake := fact.Grant(named).Name() == fact.Grant(r.holder).Name()
		if isAccount && isNew && named.Namespace() != r.holder.Namespace() && (isNamesake || len(now.Subjects) == 1) {
			return named
		}
	}
	return ""
}
