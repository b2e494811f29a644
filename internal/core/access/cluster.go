package access

import (
	"iter"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
)

// Two things stand between a principal and a call in an EKS cluster: aws-auth or an access entry must let it in, and a
// binding must give it a role whose rules allow the call.

// Entrance is how a cluster knows one role or user.
type Entrance struct {
	Mode fact.AuthMode
	// Mapped means that aws-auth has a mapping for it that the authenticator can use.
	Mapped bool
	// HasEntry means that it has an access entry. That is Stale if the role has been made again since, as an entry is
	// bound to the role's id, and Empty if it is known to have neither a group nor an access policy left.
	HasEntry, Stale, Empty bool
}

// LetsIn reports whether the principal can enter the cluster and do anything there.
func (e Entrance) LetsIn() bool {
	return e.Mapped && e.Mode != fact.ModeAPI || e.HasEntry && !e.Stale && !e.Empty
}

// Binding is a RoleBinding or a ClusterRoleBinding, with its role.
type Binding struct {
	Name fact.Grant
	// Namespace is empty for a ClusterRoleBinding.
	Namespace string
	Subjects  []string
	RoleName  fact.Grant
	// Role is nil if it does not exist, or its rules are not known. LacksRole means the first.
	Role      *fact.RBAC
	LacksRole bool
}

// Binds reports whether the binding names any of a user and its groups.
func (b Binding) Binds(names []string) bool {
	return slices.ContainsFunc(b.Subjects, func(subject string) bool { return slices.Contains(names, subject) })
}

func (b Binding) reaches(call fact.Call) bool {
	return b.Namespace == "" || b.Namespace == call.Namespace
}

// NamesOf lists the user and the groups by which a binding can name a caller. The user comes first. Client may be nil
// for a service account.
func NamesOf(caller fact.Holder, client *fact.Client) []string {
	if caller.Kind() != fact.ServiceAccount {
		return append([]string{client.User}, client.Groups...)
	}
	return []string{
		caller.Username(), "system:serviceaccounts:" + caller.Namespace(), "system:serviceaccounts", fact.Everyone,
	}
}

// DecideCall answers a call by a user and its groups, from the bindings that are known. RBAC has no Deny.
func DecideCall(bindings iter.Seq[Binding], names []string, call fact.Call) Answer {
	outcome := Outcome{Decision: NotAllowed}
	for b := range bindings {
		if b.reaches(call) && b.Role != nil && b.Binds(names) && RoleAllows(b.Role, call) {
			outcome = Outcome{Decision: Allowed, Policy: string(b.Name)}
			break
		}
	}
	return Answer{Outcome: outcome, ByKnown: outcome}
}

// RoleAllows reports whether any rule of a Kubernetes role allows a call.
func RoleAllows(role *fact.RBAC, call fact.Call) bool {
	return slices.ContainsFunc(role.Rules, func(rule fact.Rule) bool { return ruleAllows(rule, call) })
}

func ruleAllows(rule fact.Rule, call fact.Call) bool {
	return hasItem(rule.Verbs, call.Verb) && hasItem(rule.APIGroups, call.Group) && hasResource(rule, call) &&
		hasName(rule, call)
}

func hasItem(list []string, item string) bool {
	return slices.Contains(list, "*") || slices.Contains(list, item)
}

func hasResource(rule fact.Rule, call fact.Call) bool {
	_, subresource, isSubresource := strings.Cut(call.Resource, "/")
	return hasItem(rule.Resources, call.Resource) || isSubresource && hasItem(rule.Resources, "*/"+subresource)
}

func hasName(rule fact.Rule, call fact.Call) bool {
	return len(rule.ResourceNames) == 0 || slices.Contains(rule.ResourceNames, call.Name)
}

// WithheldRules lists the rules of one version of a role that another does not wholly allow.
func WithheldRules(before, after *fact.RBAC) []fact.Rule {
	return slices.DeleteFunc(slices.Clone(before.Rules), func(rule fact.Rule) bool {
		return len(Withheld(&fact.RBAC{Rules: []fact.Rule{rule}}, after)) == 0
	})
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
				if !RoleAllows(after, call) {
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
