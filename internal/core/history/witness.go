package history

import (
	"slices"
	"time"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// Most roles and bindings are older than the log. But the record of an allowed call names the binding and the role that
// let it in, and so shows a part of each: one subject, and one rule. This file starts their histories with those parts.
// The first write that the log has is then compared with them, like any other.

// witness gives the caller its own history of each role and binding that its allowed calls show before any write does.
func (b *Bindings) witness(calls []*fact.Fact) {
	b.witnessed = map[fact.Grant]*Edge{}
	for _, f := range calls {
		if f.Op != fact.OpAllow {
			continue
		}
		b.allowed = append(b.allowed, f)
		by := f.Client.AllowedBy
		b.see(by.Binding, f, func(binding *fact.RBAC) {
			binding.Resource, binding.Role = "bindings", string(by.Role)
			if !slices.Contains(binding.Subjects, by.Subject) {
				binding.Subjects = append(slices.Clip(binding.Subjects), by.Subject)
			}
		})
		b.see(by.Role, f, func(role *fact.RBAC) {
			if !access.RoleAllows(role, *f.Call) {
				role.Rules = append(slices.Clip(role.Rules), f.Call.Rule())
			}
		})
	}
	for grant, e := range b.witnessed {
		if logged := b.objects.edges[grant]; logged != nil {
			e.continueAs(logged)
		}
	}
}

// see adds what one call shows to an object that no write has shown yet.
func (b *Bindings) see(object fact.Grant, call *fact.Fact, add func(*fact.RBAC)) {
	if b.objects.edges[object].lastAt(call.Time) != nil {
		return
	}
	e := remember(b.witnessed, object, func() *Edge { return newEdge(object) })
	known := fact.RBAC{Partial: true}
	if e.content.RBAC != nil {
		known = *e.content.RBAC
	}
	add(&known)
	if e.content.RBAC == nil || !givesTheSame(e.content.RBAC, &known) {
		e.add(call, Seen, finding.Present, Content{RBAC: &known})
	}
}

// continueAs appends the steps of another history of the same object.
func (e *Edge) continueAs(logged *Edge) {
	for _, s := range logged.Steps {
		if s.Before == finding.Absent {
			e.startAfresh()
		}
		e.add(s.Fact, s.Action, s.After, s.Now).Granter = s.Granter
	}
}

// isWhole reports whether all of a role's rules are known.
func isWhole(role *fact.RBAC) bool { return role != nil && !role.Partial }

// LastAllowed returns the latest record, up to a time, of some call being allowed. It is nil if there is none. Only
// the first of a day's is kept.
func (b *Bindings) LastAllowed(call fact.Call, t time.Time) *fact.Fact {
	for _, f := range slices.Backward(fact.Between(b.allowed, time.Time{}, t)) {
		if f.Call.Verb == call.Verb && f.Call.Kind() == call.Kind() && Reaches(f.Client.AllowedBy.Binding, call) {
			return f
		}
	}
	return nil
}

// rulesOf returns the rules that a loss's role had last been known to have by then, and those that it has now. Each is
// nil where they are not known. A role that is gone has none.
func (b *Bindings) rulesOf(l *Loss) (had, has *fact.RBAC, isGone bool) {
	role := b.edge(l.Role())
	if role == nil || role.Last() == nil {
		return nil, nil, false
	}
	switch last := role.lastAt(l.Time()); {
	case l.Through != "":
		had = l.Step.Was.RBAC
	case last != nil && last.Action == Removed: // its run deleted it first
		had = last.Was.RBAC
	case last != nil:
		had = last.Now.RBAC
	}
	if role.Last().After == finding.Absent {
		return had, &fact.RBAC{}, true
	}
	return had, role.Last().Now.RBAC, false
}
