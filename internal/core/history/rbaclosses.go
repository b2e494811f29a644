package history

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// Role names the Kubernetes role that a loss in RBAC is about: the one that was changed, or the one that the
// changed binding referred to.
func (r *Loss) Role() fact.Grant {
	if was := r.Step.Was.RBAC; was != nil && was.IsBinding() {
		return fact.Grant(was.Role)
	}
	return r.Step.Grant()
}

// IsKnownLoss reports whether a loss in RBAC is known to have taken something away.
func (r *Loss) IsKnownLoss() bool {
	was, now := r.Step.Was.RBAC, r.Step.Now.RBAC
	if was == nil || r.WithHolder || r.Step.Fact.RBAC.Unknown {
		return false
	}
	return was.IsBinding() || now == nil || len(access.Withheld(was, now)) > 0
}

// changeOfRules is the loss of a step that deleted a role, or wrote other rules. If it is known what that took, it
// ends with the write that gives it all back. The role need not return to its old text for that.
func changeOfRules(s *Step) *Loss {
	r := &Loss{Grant: s.Grant(), Step: s, Unread: !isWhole(s.Was.RBAC) || s.Fact.RBAC.Unknown}
	if r.IsKnownLoss() {
		r.Back = r.Widened()
	}
	return r
}

// ObjectLosses lists, for each of a cluster's roles and bindings that has more than some number of steps, the
// changes that may have cost anyone something. The edge that lost is the object itself.
func (x *Index) ObjectLosses(rbac fact.Subject, fewestSteps int) [][]*Loss {
	o := x.objectsOf(rbac)
	var all [][]*Loss
	for _, grant := range slices.Sorted(maps.Keys(o.edges)) {
		if e := o.edges[grant]; len(e.Steps) > fewestSteps {
			all = append(all, objectLosses(e))
		}
	}
	return all
}

func objectLosses(e *Edge) []*Loss {
	var all []*Loss
	for _, s := range e.Steps {
		was := s.Was.RBAC
		switch {
		case was == nil || deletesNamespace(s.Fact, NamespaceOf(e.Grant)):
		case was.IsBinding() && !bindsAll(s.Now.RBAC, was):
			back := s.firstLater(func(next *Step) bool { return bindsAll(next.Now.RBAC, was) })
			all = append(all, &Loss{Grant: e.Grant, Step: s, Back: back})
		case !was.IsBinding() && changesRules(s):
			all = append(all, changeOfRules(s))
		}
	}
	return all
}

// bindsAll reports whether a binding, which may be nil, gives an earlier one's role to all of its subjects.
func bindsAll(now, was *fact.RBAC) bool {
	return now != nil && now.Role == was.Role && len(unbound(was, now)) == 0
}

// unbound lists the subjects of a binding that a later text of it, which may be nil, leaves out.
func unbound(was, now *fact.RBAC) []string {
	return slices.DeleteFunc(slices.Clone(was.Subjects), func(subject string) bool {
		return now != nil && slices.Contains(now.Subjects, subject)
	})
}

// Affected lists, in order, the users and groups that a step on a role or binding took something from, as far as the
// log shows the bindings.
func (x *Index) Affected(rbac fact.Subject, s *Step) []string {
	var subjects []string
	if was := s.Was.RBAC; was.IsBinding() {
		subjects = unbound(was, s.Now.RBAC)
	}
	for e := range x.objectsOf(rbac).byRole[s.Grant()] {
		// A tool that prunes both may delete the binding a moment before its role.
		for _, t := range []time.Time{s.Time(), s.Time().Add(-x.Settings.Windows.RunPause.D())} {
			_, binding := e.At(t, nil)
			if binding.RBAC != nil && fact.Grant(binding.RBAC.Role) == s.Grant() {
				subjects = append(subjects, binding.RBAC.Subjects...)
			}
		}
	}
	slices.Sort(subjects)
	return slices.Compact(subjects)
}

func (x *Index) objectsOf(rbac fact.Subject) *objects {
	return remember(x.objects, rbac, func() *objects { return newObjects(x.Source.History(rbac)) })
}

// CallsTaken lists the calls that a loss of a role, or of a binding's role, had allowed. It is nil if the rules are not
// known.
func (x *Index) CallsTaken(rbac fact.Subject, l *Loss) []fact.Call {
	was, now, namespace := l.Step.Was.RBAC, cmp.Or(l.Step.Now.RBAC, &fact.RBAC{}), NamespaceOf(l.Grant)
	if was.IsBinding() {
		role := x.objectsOf(rbac).edges[fact.Grant(was.Role)]
		if role == nil {
			return nil
		}
		_, rules := role.At(l.Time().Add(-x.Settings.Windows.RunPause.D()), nil) // its run may have deleted it first
		was, now = rules.RBAC, &fact.RBAC{}
	}
	if was == nil {
		return nil
	}
	calls := append([]fact.Call{}, access.Withheld(was, now)...)
	for i := range calls {
		calls[i].Namespace = namespace
	}
	return calls
}

// IsDeleted reports whether a service account is known to be gone at a time.
func (x *Index) IsDeleted(account fact.Subject, t time.Time) bool {
	return x.Deletion(account, t) != nil
}

// Deletion returns the call that deleted a service account, if that is known to be gone at a time.
func (x *Index) Deletion(account fact.Subject, t time.Time) *fact.Fact {
	life := x.Timeline(account).At(t)
	if life == nil {
		return nil
	}
	last := life.Edge(fact.AccountObject.Grant("")).lastAt(t)
	if last == nil || last.After != finding.Absent {
		return nil
	}
	return last.Fact
}

// Apps names the release or application that made a step, and the one that had written the object before. Either may be
// nil. A deletion's record has no object, so there both are the last writer.
func (s *Step) Apps() (now, before *fact.App) {
	if previous := s.Previous(); previous != nil {
		before = previous.Fact.App
	}
	if s.Action == Removed {
		return cmp.Or(s.Fact.App, before), before
	}
	return s.Fact.App, before
}
