package history

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// A snapshot of a cluster shows roles and bindings that its log never writes. Each is taken to have been as it was seen
// since it was created, which is the time of its first step.

// see applies a snapshot of one object. Where that contradicts the log, it is a write by an unknown actor.
func (o *objects) see(snapshot *fact.Fact) {
	e := o.edge(snapshot.Grant)
	seen, last, was := Content{RBAC: snapshot.RBAC}, e.Last(), e.content.RBAC
	switch {
	case last == nil:
		since := *snapshot
		since.Time = cmp.Or(snapshot.Recalled().Created, snapshot.Time)
		e.add(&since, Seen, finding.Present, seen)
	case last.Action != Seen && snapshot.Time.Sub(last.Time()) < Staleness:
		return
	case e.state == finding.Absent || was != nil && !givesTheSame(was, snapshot.RBAC):
		e.grant(snapshot, seen)
	case was == nil:
		e.add(snapshot, Seen, finding.Present, seen)
	}
	o.markExisting(e)
	o.index(e, snapshot.RBAC)
}

func givesTheSame(a, b *fact.RBAC) bool {
	sameRules := len(a.Rules)+len(b.Rules) == 0 || reflect.DeepEqual(a.Rules, b.Rules)
	return sameRules && a.Role == b.Role && slices.Equal(a.Subjects, b.Subjects)
}

// isSeenAt reports whether an edge, which may be nil, is known at a time only from a snapshot or an allowed call.
func (e *Edge) isSeenAt(t time.Time) bool {
	last := e.lastAt(t)
	return last != nil && last.Action == Seen
}

// isRefuted reports whether a logged refusal disproves what a snapshot shows of a binding or its role. If they allow
// the call, they were edited after the log ends, as the incident's fix often is.
func (b *Bindings) isRefuted(e *Edge, refusal *fact.Fact) bool {
	t := refusal.Time
	_, content := e.At(t, nil)
	if refusal.ID == "" || content.RBAC == nil {
		return false
	}
	if !e.isSeenAt(t) && !b.edge(fact.Grant(content.RBAC.Role)).isSeenAt(t) {
		return false
	}
	alone := slices.Values([]access.Binding{b.bindingOf(e, content.RBAC, t, nil)})
	return access.DecideCall(alone, b.names, *refusal.Call).Decision == access.Allowed
}

// Snapshot is the time of the latest snapshot of the cluster's roles and bindings, or zero.
func (x *Index) Snapshot(rbac fact.Subject) time.Time {
	for _, f := range slices.Backward(x.Source.History(rbac)) {
		if f.Origin == fact.OriginSnapshot {
			return f.Time
		}
	}
	return time.Time{}
}
