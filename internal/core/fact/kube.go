package fact

import "strings"

// Cluster is a Kubernetes cluster within an account. Region is empty where a file does not give it.
type Cluster struct {
	Region string `json:"region,omitempty"`
	Name   string `json:"name"`
}

func (c Cluster) key() string { return c.Region + "#" + c.Name }

// Grant is the grant that stands for access to the cluster.
func (c Cluster) Grant() Grant { return Grant("cluster/" + c.Name) }

// ARN names the cluster in IAM policies.
func (c Cluster) ARN(account string) string {
	return ARN{Partition(c.Region), "eks", c.Region, account, "cluster/" + c.Name}.String()
}

// AuthMode says which of aws-auth and access entries a cluster obeys. The zero value is "not known".
type AuthMode string

// EKS's authentication modes.
const (
	ModeConfigMap AuthMode = "CONFIG_MAP"
	ModeBoth      AuthMode = "API_AND_CONFIG_MAP"
	ModeAPI       AuthMode = "API"
)

// Entry is the part of an EKS access entry that decides what its principal can do.
type Entry struct {
	Type   string   `json:"type,omitempty"`
	Groups []string `json:"groups,omitempty"`
}

// IsNode reports whether the entry is for the cluster's nodes.
func (e Entry) IsNode() bool { return e.Type != "" && e.Type != "STANDARD" }

// AuthMap is aws-auth after a write. The zero value is a deleted or empty one.
type AuthMap struct {
	Mappings []Mapping `json:"mappings,omitempty"`
	Unknown  bool      `json:"unknown,omitempty"` // the log has no body, or it was cut short
	Created  bool      `json:"created,omitempty"` // there was none before
	Broken   string    `json:"broken,omitempty"`  // why it does not parse; Mappings are then those that it meant
}

// Mapping is one item of mapRoles or mapUsers.
type Mapping struct {
	ARN      string   `json:"arn"`
	Username string   `json:"username,omitempty"`
	Groups   []string `json:"groups,omitempty"`
}

// RBAC is a role or binding after a write.
type RBAC struct {
	Resource  string   `json:"resource"` // roles, clusterroles, rolebindings or clusterrolebindings
	Namespace string   `json:"namespace,omitempty"`
	Name      string   `json:"name"`
	Created   bool     `json:"created,omitempty"`
	Deleted   bool     `json:"deleted,omitempty"`
	Unknown   bool     `json:"unknown,omitempty"` // the log has no body
	Rules     []Rule   `json:"rules,omitempty"`
	Role      string   `json:"role,omitempty"`     // a binding's role, as its Grant
	Subjects  []string `json:"subjects,omitempty"` // user and group names, as the API server spells them
}

// Grant names the object: rolebinding/NAMESPACE/NAME, clusterrole/NAME and so on.
func (r *RBAC) Grant() Grant {
	return RBACGrant(strings.TrimSuffix(r.Resource, "s"), r.Namespace, r.Name)
}

// RBACGrant names a role or binding of some kind. Cluster-wide kinds ignore the namespace.
func RBACGrant(kind, namespace, name string) Grant {
	if kind = strings.ToLower(kind); strings.HasPrefix(kind, "cluster") {
		return Grant(kind + "/" + name)
	}
	return Grant(kind + "/" + namespace + "/" + name)
}

// IsBinding reports whether the object is a binding and not a role.
func (r *RBAC) IsBinding() bool { return strings.HasSuffix(r.Resource, "bindings") }

// Rule is one rule of a Role or ClusterRole.
type Rule struct {
	Verbs         []string `json:"verbs,omitempty"`
	APIGroups     []string `json:"apiGroups,omitempty"`
	Resources     []string `json:"resources,omitempty"`
	ResourceNames []string `json:"resourceNames,omitempty"`
}

// Call is a request to a Kubernetes API server. An empty Namespace is the cluster's scope.
type Call struct {
	Verb      string `json:"verb,omitempty"`
	Group     string `json:"group,omitempty"`
	Resource  string `json:"resource"` // with its subresource: pods/log
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

// Kind is the resource as kubectl spells it: deployments.apps.
func (c Call) Kind() string {
	if c.Group == "" {
		return c.Resource
	}
	return c.Resource + "." + c.Group
}

// Key is the verb, resource and namespace, without the object's name.
func (c Call) Key() string { return strings.TrimSpace(c.Verb + " " + c.Kind() + " " + c.Namespace) }

// How a relay's events are labelled on the audit bus. Denials are apart, so that they go to their own queue.
const (
	RelaySource  = "holdfast.relay"
	RelayChanges = "Kubernetes changes"
	RelayDenials = "Kubernetes denials"
)

// Relayed is the detail of a relay's event.
type Relayed struct {
	Facts []*Fact `json:"facts"`
}
