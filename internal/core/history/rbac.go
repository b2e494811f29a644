package history

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

// Bindings is one service account's part of a cluster's RBAC.
type Bindings struct {
	names    []string // the user and the groups that a binding can name it by
	objects  map[fact.Grant]*Edge
	bindings []*Edge // those that ever named it, or whose subjects were never seen
}

// Bindings returns the roles and bindings that bear on a service account.
func (b *Index) Bindings(rbac fact.Subject, account fact.Holder) *Bindings {
	namespace, name, _ := strings.Cut(account.Name(), "/")
	view := &Bindings{
		names: []string{
			"system:serviceaccount:" + namespace + ":" + name, "system:serviceaccounts:" + namespace,
			"system:serviceaccounts", "system:authenticated",
		},
		objects: remember(b.objects, rbac, func() map[fact.Grant]*Edge { return newObjects(b.Source.History(rbac)) }),
	}
	for _, grant := range slices.Sorted(maps.Keys(view.objects)) {
		e := view.objects[grant]
		if e.Steps[0].Fact.RBAC.IsBinding() && slices.ContainsFunc(e.Steps, func(s *Step) bool {
			return view.named(s.Now.RBAC) || s.Action == Removed && s.Was.RBAC == nil
		}) {
			view.bindings = append(view.bindings, e)
		}
	}
	return view
}

func newObjects(facts []*fact.Fact) map[fact.Grant]*Edge {
	objects := map[fact.Grant]*Edge{}
	for _, f := range facts {
		e := remember(objects, f.Grant, func() *Edge { return newEdge(f.Grant) })
		if f.RBAC.Created {
			e.state, e.content = finding.Absent, Content{}
		}
		switch {
		case f.RBAC.Deleted:
			e.add(f, Removed, finding.Absent, Content{})
		case f.RBAC.Unknown:
			e.grant(f, Content{}, false)
		default:
			e.grant(f, Content{RBAC: f.RBAC}, false)
		}
	}
	return objects
}

func (v *Bindings) named(binding *fact.RBAC) bool {
	return binding != nil && slices.ContainsFunc(binding.Subjects, func(s string) bool { return slices.Contains(v.names, s) })
}

// Decide answers the request in a refusal at a time, by the roles whose rules are known.
func (v *Bindings) Decide(refusal *fact.Fact, t time.Time, undo *Step) policy.Answer {
	for _, e := range v.bindings {
		_, binding := e.At(t, undo)
		if !v.named(binding.RBAC) || !Reaches(e.Grant, *refusal.Call) || v.objects[fact.Grant(binding.RBAC.Role)] == nil {
			continue
		}
		_, role := v.objects[fact.Grant(binding.RBAC.Role)].At(t, undo)
		if role.RBAC != nil && slices.ContainsFunc(role.RBAC.Rules, func(r fact.Rule) bool { return allows(r, *refusal.Call) }) {
			return policy.Answer{Decision: policy.Allowed, Policy: string(e.Grant)}
		}
	}
	return policy.Answer{Decision: policy.NotAllowed}
}

// Reaches reports whether a binding's scope holds a call.
func Reaches(binding fact.Grant, call fact.Call) bool {
	return !strings.HasPrefix(string(binding), "rolebinding/") || strings.HasPrefix(string(binding), "rolebinding/"+call.Namespace+"/")
}

func allows(r fact.Rule, call fact.Call) bool {
	has := func(list []string, item string) bool {
		return slices.Contains(list, "*") || slices.Contains(list, item)
	}
	_, subresource, isSub := strings.Cut(call.Resource, "/")
	return has(r.Verbs, call.Verb) && has(r.APIGroups, call.Group) &&
		(has(r.Resources, call.Resource) || isSub && slices.Contains(r.Resources, "*/"+subresource)) &&
		(len(r.ResourceNames) == 0 || slices.Contains(r.ResourceNames, call.Name))
}

// Withheld lists the calls that one version of a role allowed and another does not.
func Withheld(before, after *fact.RBAC) []fact.Call {
	var lost []fact.Call
	for _, rule := range before.Rules {
		names := rule.ResourceNames
		if len(names) == 0 {
			names = []string{""}
		}
		for _, group := range rule.APIGroups {
			for _, resource := range rule.Resources {
				for _, verb := range rule.Verbs {
					call := fact.Call{Verb: verb, Group: group, Resource: resource}
					if slices.ContainsFunc(names, func(name string) bool {
						call.Name = name
						return !slices.ContainsFunc(after.Rules, func(r fact.Rule) bool { return allows(r, call) })
					}) {
						lost = append(lost, call)
					}
				}
			}
		}
	}
	return lost
}

// Reductions lists the changes that may have cost the service account something. The loss is always a binding.
func (v *Bindings) Reductions() []*Reduction {
	var all []*Reduction
	for _, e := range v.bindings {
		for i, s := range e.Steps {
			if unseen := s.Action == Removed && s.Was.RBAC == nil; !unseen && (!v.named(s.Was.RBAC) || v.named(s.Now.RBAC)) {
				continue
			}
			ep := &Reduction{Grant: e.Grant, Step: s, Blind: !v.hasRules(s.Was.RBAC, s.Time()) || s.Fact.RBAC.Unknown}
			// A binding's role cannot be edited, so it is changed by deleting the binding and creating it again.
			restores := func(next *Step) bool {
				return v.named(next.Now.RBAC) && (s.Was.RBAC == nil || next.Now.RBAC.Role == s.Was.RBAC.Role)
			}
			if n := slices.IndexFunc(e.Steps[i:], restores); n >= 0 {
				ep.Back = e.Steps[i+n]
			}
			all = append(all, ep)
		}
		for _, s := range v.roleSteps(e) {
			_, binding := e.At(s.Time(), nil)
			same := s.Was.RBAC != nil && s.Now.RBAC != nil && reflect.DeepEqual(s.Was.RBAC.Rules, s.Now.RBAC.Rules)
			if v.named(binding.RBAC) && fact.Grant(binding.RBAC.Role) == s.Grant() && s.Before != finding.Absent && !same {
				all = append(all, &Reduction{Grant: e.Grant, Step: s, Through: string(s.Grant()), Blind: s.Was.RBAC == nil || s.Fact.RBAC.Unknown})
			}
		}
	}
	return sortReductions(all)
}

func (v *Bindings) hasRules(binding *fact.RBAC, t time.Time) bool {
	if binding == nil || v.objects[fact.Grant(binding.Role)] == nil {
		return false
	}
	_, role := v.objects[fact.Grant(binding.Role)].At(t, nil)
	return role.RBAC != nil
}

// roleSteps lists the steps of every role that a binding has referred to.
func (v *Bindings) roleSteps(binding *Edge) []*Step {
	var steps []*Step
	seen := map[string]bool{}
	for _, s := range binding.Steps {
		if b := s.Now.RBAC; b != nil && !seen[b.Role] && v.objects[fact.Grant(b.Role)] != nil {
			seen[b.Role] = true
			steps = append(steps, v.objects[fact.Grant(b.Role)].Steps...)
		}
	}
	return steps
}

// Steps lists every step that could alter the service account's rights, in order.
func (v *Bindings) Steps() []*Step {
	var steps []*Step
	for _, e := range v.bindings {
		steps = slices.Concat(steps, e.Steps, v.roleSteps(e))
	}
	return sortSteps(steps)
}
