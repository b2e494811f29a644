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

// Bindings is one caller's part of a cluster's RBAC.
type Bindings struct {
	index   *Index
	cluster fact.Subject
	objects *objects
	caller  fact.Holder
	names   []string // the users and the groups that a binding can name it by

	// allowed has its calls that were allowed. witnessed has the roles and bindings that those show from before their
	// first write in the log, and stands in for the cluster's own history of them.
	allowed   []*fact.Fact
	witnessed map[fact.Grant]*Edge

	bindings    []*Edge            // those that have ever named it, in order of grant
	byNamespace map[string][]*Edge // the same, with the cluster-wide ones under the empty namespace
	steps       []*Step            // what Steps returned
}

// Bindings returns the roles and bindings that bear on a caller, given any of its own calls in order. It takes one of
// those to know the names of a caller that is no service account.
func (x *Index) Bindings(rbac fact.Subject, caller fact.Holder, calls ...*fact.Fact) *Bindings {
	b := &Bindings{index: x, cluster: rbac, objects: x.objectsOf(rbac), caller: caller, byNamespace: map[string][]*Edge{}}
	b.names = namesIn(caller, calls)
	b.witness(calls)
	for _, subject := range b.names {
		for _, e := range b.objects.bySubject[subject] {
			b.bindings = append(b.bindings, b.edge(e.Grant))
		}
	}
	for grant, e := range b.witnessed {
		if isBinding(grant) {
			b.bindings = append(b.bindings, e)
		}
	}
	slices.SortFunc(b.bindings, func(x, y *Edge) int { return cmp.Compare(x.Grant, y.Grant) })
	b.bindings = slices.Compact(b.bindings)
	for _, e := range b.bindings {
		scope := NamespaceOf(e.Grant)
		b.byNamespace[scope] = append(b.byNamespace[scope], e)
	}
	return b
}

func namesIn(caller fact.Holder, calls []*fact.Fact) []string {
	if caller.Kind() == fact.ServiceAccount {
		return access.NamesOf(caller, nil)
	}
	var names []string
	for _, f := range calls {
		names = append(names, access.NamesOf(caller, f.Client)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func isBinding(g fact.Grant) bool {
	return g.Type() == fact.RoleBinding || g.Type() == fact.ClusterRoleBinding
}

// edge is the history of a role or a binding, or nil.
func (b *Bindings) edge(g fact.Grant) *Edge { return cmp.Or(b.witnessed[g], b.objects.edges[g]) }

// Journals lists the journals in which a write must be to alter the caller's rights: those of its names, of
// the bindings that have named it, and of their roles.
func (b *Bindings) Journals() []fact.Subject {
	var journals []fact.Subject
	for _, name := range b.names {
		journals = append(journals, fact.RBACName(b.cluster, name))
	}
	for _, e := range b.bindings {
		journals = append(journals, ObjectJournals(b.cluster, e.Grant)...)
		for _, s := range e.Steps {
			if b.isNamedBy(s.Now.RBAC) {
				journals = append(journals, ObjectJournals(b.cluster, fact.Grant(s.Now.RBAC.Role))...)
			}
		}
	}
	return journals
}

// ObjectJournals lists the journals in which a write must be to alter a role or binding: its own and its collection's.
func ObjectJournals(cluster fact.Subject, object fact.Grant) []fact.Subject {
	return []fact.Subject{fact.RBACObject(cluster, object), fact.RBACObject(cluster, collectionOf(object))}
}

// isNamedBy reports whether a binding, which may be nil, has the caller among its subjects.
func (b *Bindings) isNamedBy(binding *fact.RBAC) bool {
	if binding == nil {
		return false
	}
	return slices.ContainsFunc(binding.Subjects, func(subject string) bool { return slices.Contains(b.names, subject) })
}

// NamedAt returns the write of a binding that had a service account itself among its subjects at a time, or nil.
func (b *Bindings) NamedAt(t time.Time) *fact.Fact {
	for _, e := range b.bindings {
		_, binding := e.At(t, nil)
		if binding.RBAC != nil && slices.Contains(binding.RBAC.Subjects, b.names[0]) {
			return e.Steps[countUpTo(e.Steps, t)-1].Fact
		}
	}
	return nil
}

// roleOf returns the role that a binding refers to, as it stood at a time. It is nil if that is not known.
func (b *Bindings) roleOf(binding *fact.RBAC, t time.Time, undo *Step) *fact.RBAC {
	e := b.edge(fact.Grant(binding.Role))
	if e == nil {
		return nil
	}
	_, role := e.At(t, undo)
	return role.RBAC
}

// Decide answers the request in a refusal at a time, by the roles whose rules are known.
func (b *Bindings) Decide(refusal *fact.Fact, t time.Time, undo *Step) access.Answer {
	inForce := func(yield func(access.Binding) bool) {
		for _, scope := range scopesOf(*refusal.Call) {
			for _, e := range b.byNamespace[scope] {
				_, content := e.At(t, undo)
				if content.RBAC == nil || b.isRefuted(e, refusal) {
					continue
				}
				if !yield(b.bindingOf(e, content.RBAC, t, undo)) {
					return
				}
			}
		}
	}
	return access.DecideCall(inForce, access.NamesOf(b.caller, refusal.Client), *refusal.Call)
}

func (b *Bindings) bindingOf(e *Edge, binding *fact.RBAC, t time.Time, undo *Step) access.Binding {
	return access.Binding{
		Name: e.Grant, Namespace: NamespaceOf(e.Grant), Subjects: binding.Subjects,
		RoleName: fact.Grant(binding.Role), Role: b.roleOf(binding, t, undo),
	}
}

// scopesOf lists the namespaces whose bindings can allow a call. The empty one is the cluster's.
func scopesOf(call fact.Call) []string { return slices.Compact([]string{"", call.Namespace}) }

func scopesOfAll(refusals []*fact.Fact) map[string]bool {
	scopes := map[string]bool{}
	for _, f := range refusals {
		for _, scope := range scopesOf(*f.Call) {
			scopes[scope] = true
		}
	}
	return scopes
}

// LossesFor lists, in order, the changes that may have cost the caller something. The edge that lost is
// always a binding.
//
// A deleted binding whose subjects were never seen may have been anyone's. It is listed only if its scope holds one
// of the refusals, since nothing else could tie it to this caller.
func (b *Bindings) LossesFor(refusals []*fact.Fact) []*Loss {
	var all []*Loss
	for _, e := range b.bindings {
		for _, s := range e.Steps {
			if b.isNamedBy(s.Was.RBAC) && !b.isNamedBy(s.Now.RBAC) {
				all = append(all, b.unbinding(s))
			}
		}
		for _, s := range b.roleSteps(e) {
			if changesRules(s) {
				r := changeOfRules(s)
				r.Grant, r.Through = e.Grant, string(s.Grant())
				all = append(all, r)
			}
		}
	}
	for scope := range scopesOfAll(refusals) {
		for _, s := range b.objects.unseenDeletes[scope] {
			if b.witnessed[s.Grant()] == nil {
				all = append(all, b.unbinding(s))
			}
		}
	}
	for _, r := range all {
		r.WithHolder = deletesNamespace(r.Step.Fact, b.caller.Namespace())
	}
	slices.SortStableFunc(all, func(x, y *Loss) int {
		return cmp.Or(x.Time().Compare(y.Time()), cmp.Compare(x.Grant, y.Grant))
	})
	return all
}

// unbinding is the loss of a step after which a binding does not name the caller. It ends when the
// binding names it again with the same role: a binding's role is changed by deleting it and creating it again.
func (b *Bindings) unbinding(s *Step) *Loss {
	was := s.Was.RBAC
	back := s.firstLater(func(next *Step) bool {
		return b.isNamedBy(next.Now.RBAC) && (was == nil || next.Now.RBAC.Role == was.Role)
	})
	rulesKnown := was != nil && isWhole(b.roleOf(was, s.Time(), nil))
	return &Loss{Grant: s.Grant(), Step: s, Back: back, Unread: !rulesKnown || s.Fact.RBAC.Unknown}
}

// changesRules reports whether a step deleted a role, or wrote rules over ones that differ or may differ.
func changesRules(s *Step) bool {
	same := s.Was.RBAC != nil && s.Now.RBAC != nil && reflect.DeepEqual(s.Was.RBAC.Rules, s.Now.RBAC.Rules)
	return s.Action != Seen && s.Before != finding.Absent && !same
}

func deletesNamespace(f *fact.Fact, namespace string) bool {
	return namespace != "" && f.RBAC.Namespace == namespace && f.Actor.EmptiesNamespaces()
}

// roleSteps lists the steps of the roles that a binding referred to, from the time that it named the caller.
func (b *Bindings) roleSteps(binding *Edge) []*Step {
	var steps []*Step
	for bound, content := range binding.presentPeriods(always) {
		if !b.isNamedBy(content.RBAC) {
			continue
		}
		if role := b.edge(fact.Grant(content.RBAC.Role)); role != nil {
			steps = append(steps, during(role.Steps, bound)...)
		}
	}
	return steps
}

// Steps lists every step that could alter the caller's known rights, in order. The list must not be changed.
func (b *Bindings) Steps() []*Step {
	if b.steps != nil {
		return b.steps
	}
	for _, e := range b.bindings {
		b.steps = append(b.steps, e.Steps...)
		b.steps = append(b.steps, b.roleSteps(e)...)
	}
	sortByTime(b.steps)
	return b.steps
}
