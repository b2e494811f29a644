package fact

import "strings"

// RBAC is a role or binding after a write. With no Name it is a deletecollection, which deletes every object of its
// Resource in its Namespace that its Selection picks.
type RBAC struct {
	Resource  string   `json:"resource"` // roles, clusterroles, rolebindings or clusterrolebindings
	Namespace string   `json:"namespace,omitempty"`
	Name      string   `json:"name"`
	Created   bool     `json:"created,omitempty"`
	Deleted   bool     `json:"deleted,omitempty"`
	Unknown   bool     `json:"unknown,omitempty"` // the log has no body, or the selection was too large to relay
	Rules     []Rule   `json:"rules,omitempty"`
	Role      string   `json:"role,omitempty"`     // a binding's role, as its Grant
	Subjects  []string `json:"subjects,omitempty"` // user and group names, as the API server spells them
	// Aggregated marks a ClusterRole with an aggregationRule, whose rules Kubernetes fills in from other roles.
	Aggregated bool `json:"aggregated,omitempty"`
	// Labels are the object's labels, each as KEY=VALUE. LabelsKnown is false where the log has no body.
	Labels      []string  `json:"labels,omitempty"`
	LabelsKnown bool      `json:"labels_known,omitempty"`
	Selection   Selection `json:"selection,omitzero"`
	// Partial means that only those rules and subjects are known by which some call was allowed. No fact has that.
	Partial bool `json:"-"`
}

// Everyone is the group of all who have signed in to a cluster.
const Everyone = "system:authenticated"

// Outline is the write without its content, but for whom it binds. Everyone stands in for a long list.
func (r *RBAC) Outline() *RBAC {
	const mostSubjects = 20
	outline := &RBAC{Resource: r.Resource, Namespace: r.Namespace, Name: r.Name, Subjects: r.Subjects}
	if len(r.Subjects) > mostSubjects {
		outline.Subjects = []string{Everyone}
	}
	return outline
}

// Selection is the objects that a deletecollection took. The zero value is all of them.
type Selection struct {
	// Names are the objects that the response listed. Where the log has no response, the request's label and field
	// selectors stand in.
	Names  []string `json:"names,omitempty"`
	Labels string   `json:"labels,omitempty"`
	Fields string   `json:"fields,omitempty"`
}

// IsAll reports whether nothing narrows the selection.
func (s Selection) IsAll() bool { return len(s.Names) == 0 && s.Labels == "" && s.Fields == "" }

// Key is equal for two selections that were given in the same words.
func (s Selection) Key() string { return strings.Join(s.Names, ",") + ";" + s.Labels + ";" + s.Fields }

// IsCollection reports whether the write is a deletecollection.
func (r *RBAC) IsCollection() bool { return r.Name == "" }

// IsBinding reports whether the object is a binding and not a role.
func (r *RBAC) IsBinding() bool { return strings.HasSuffix(r.Resource, "bindings") }

// Grant names the object: rolebinding/NAMESPACE/NAME, clusterrole/NAME and so on. A collection has * for its name.
func (r *RBAC) Grant() Grant {
	if r.IsCollection() {
		return r.Sibling("*")
	}
	return r.Sibling(r.Name)
}

// Sibling names another object of the same kind in the same namespace.
func (r *RBAC) Sibling(name string) Grant {
	return RBACGrant(strings.TrimSuffix(r.Resource, "s"), r.Namespace, name)
}

// RBACGrant names a role or binding of some kind. Cluster-wide kinds ignore the namespace.
func RBACGrant(kind, namespace, name string) Grant {
	kind = strings.ToLower(kind)
	if strings.HasPrefix(kind, "cluster") {
		return Grant(kind + "/" + name)
	}
	return Grant(kind + "/" + namespace + "/" + name)
}

// Rule is one rule of a Role or ClusterRole.
type Rule struct {
	Verbs         []string `json:"verbs,omitempty"`
	APIGroups     []string `json:"apiGroups,omitempty"`
	Resources     []string `json:"resources,omitempty"`
	ResourceNames []string `json:"resourceNames,omitempty"`
}
