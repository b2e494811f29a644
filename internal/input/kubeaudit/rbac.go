package kubeaudit

import (
	"cmp"
	"slices"

	"holdfast/internal/core/fact"
)

const rbacGroup = "rbac.authorization.k8s.io"

type rbacObject struct {
	Rules    []fact.Rule
	RoleRef  struct{ Kind, Name string }
	Subjects []struct{ Kind, Namespace, Name string }
}

// rbacWrite reads a write of a role or a binding.
func (e *event) rbacWrite() *fact.Fact {
	resources := []string{"roles", "clusterroles", "rolebindings", "clusterrolebindings"}
	if e.Object.APIGroup != rbacGroup || !slices.Contains(resources, e.Object.Resource) || !e.wrote() {
		return nil
	}
	object, whole := body[rbacObject](e)
	if e.Object.Name == "" {
		return nil
	}
	r := &fact.RBAC{Resource: e.Object.Resource, Namespace: e.Object.Namespace, Name: e.Object.Name}
	switch r.Created = e.created(); {
	case e.Verb == "delete":
		r.Deleted = true
	case !whole:
		r.Unknown = true
	case r.IsBinding():
		r.Role = string(fact.RBACGrant(object.RoleRef.Kind, r.Namespace, object.RoleRef.Name))
		for _, s := range object.Subjects {
			if s.Kind == "ServiceAccount" {
				s.Name = "system:serviceaccount:" + cmp.Or(s.Namespace, r.Namespace) + ":" + s.Name
			}
			r.Subjects = append(r.Subjects, s.Name)
		}
	default:
		r.Rules = object.Rules
	}
	return &fact.Fact{Op: fact.OpRBAC, Grant: r.Grant(), RBAC: r}
}
