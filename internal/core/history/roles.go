package history

import (
	"slices"
	"strings"

	"holdfast/internal/core/fact"
)

// namespaceOf returns the namespace of a role or binding, which is empty for a cluster-wide one.
func namespaceOf(object fact.Grant) string {
	_, rest, _ := strings.Cut(string(object), "/")
	if namespace, _, namespaced := strings.Cut(rest, "/"); namespaced {
		return namespace
	}
	return ""
}

// Reaches reports whether a binding's scope holds a call.
func Reaches(binding fact.Grant, call fact.Call) bool {
	return binding.Type() != fact.RoleBinding || namespaceOf(binding) == call.Namespace
}

// roleAllows reports whether any rule of a Kubernetes role allows a call.
func roleAllows(role *fact.RBAC, call fact.Call) bool {
	return slices.ContainsFunc(role.Rules, func(rule fact.Rule) bool { return ruleAllows(rule, call) })
}

func ruleAllows(rule fact.Rule, call fact.Call) bool {
	has := func(list []string, item string) bool {
		return slices.Contains(list, "*") || slices.Contains(list, item)
	}
	_, subresource, isSubresource := strings.Cut(call.Resource, "/")
	hasResource := has(rule.Resources, call.Resource) || isSubresource && has(rule.Resources, "*/"+subresource)
	hasName := len(rule.ResourceNames) == 0 || slices.Contains(rule.ResourceNames, call.Name)
	return has(rule.Verbs, call.Verb) && has(rule.APIGroups, call.Group) && hasResource && hasName
}

// Withheld lists the calls that one version of a role allowed and another does not. Where a rule lost several named
// objects, one call stands for them all.
func Withheld(before, after *fact.RBAC) []fact.Call {
	var lost []fact.Call
	for _, rule := range before.Rules {
		names := rule.ResourceNames
		if len(names) == 0 {
			names = []string{""}
		}
		for _, call := range callsOf(rule) {
			for _, name := range names {
				call.Name = name
				if !roleAllows(after, call) {
					lost = append(lost, call)
					break
				}
			}
		}
	}
	return lost
}

// callsOf multiplies out a rule's groups, resources and verbs.
func callsOf(rule fact.Rule) []fact.Call {
	var calls []fact.Call
	for _, group := range rule.APIGroups {
		for _, resource := range rule.Resources {
			for _, verb := range rule.Verbs {
				calls = append(calls, fact.Call{Verb: verb, Group: group, Resource: resource})
			}
		}
	}
	return calls
}
