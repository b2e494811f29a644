package kubeaudit

import (
	"cmp"
	"slices"

	"holdfast/internal/core/fact"
)

const rbacGroup = "rbac.authorization.k8s.io"

// rbacObject is the part of a role or a binding that Holdfast keeps.
type rbacObject struct {
	Metadata        metadata
	Rules           []fact.Rule
	AggregationRule *struct{}
	RoleRef         struct{ Kind, Name string }
	Subjects        []struct{ Kind, Namespace, Name string }
}

// rbacWrite reads a write of a role or a binding, or the deletion of a collection of them.
func (e *event) rbacWrite() *fact.Fact {
	resources := []string{"roles", "clusterroles", "rolebindings", "clusterrolebindings"}
	if e.Object.APIGroup != rbacGroup || !slices.Contains(resources, e.Object.Resource) {
		return nil
	}
	r := &fact.RBAC{Resource: e.Object.Resource, Namespace: e.Object.Namespace}
	if selection, deleted := e.deletedCollection(); deleted {
		r.Deleted, r.Selection = true, selection
		return &fact.Fact{Op: fact.OpRBAC, Grant: r.Grant(), RBAC: r}
	}
	if !e.wrote() {
		return nil
	}
	object, whole := body[rbacObject](e)
	if e.Object.Name == "" {
		return nil
	}
	r.Name, r.Created = e.Object.Name, e.created()
	switch {
	case e.Verb == "delete":
		r.Deleted = true
	case whole:
		object.copyTo(r)
	default:
		r.Unknown = true
	}
	return &fact.Fact{Op: fact.OpRBAC, Grant: r.Grant(), RBAC: r, App: object.Metadata.app(e.actor().Tool)}
}

func (o *rbacObject) copyTo(r *fact.RBAC) {
	for key, value := range o.Metadata.Labels {
		r.Labels = append(r.Labels, key+"="+value)
	}
	slices.Sort(r.Labels)
	r.LabelsKnown = true
	if !r.IsBinding() {
		r.Rules, r.Aggregated = o.Rules, o.AggregationRule != nil
		return
	}
	r.Role = string(fact.RBACGrant(o.RoleRef.Kind, r.Namespace, o.RoleRef.Name))
	for _, subject := range o.Subjects {
		name := subject.Name
		if subject.Kind == "ServiceAccount" {
			name = "system:serviceaccount:" + cmp.Or(subject.Namespace, r.Namespace) + ":" + name
		}
		r.Subjects = append(r.Subjects, name)
	}
}
