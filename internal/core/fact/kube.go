package fact

import (
	"slices"
	"strings"
)

// Cluster is a Kubernetes cluster within an account. Region is empty where a file does not give it.
type Cluster struct {
	Region string `json:"region,omitempty"`
	Name   string `json:"name"`
}

func (c Cluster) key() string { return c.Region + "#" + c.Name }

// Grant is the grant that stands for access to the cluster.
func (c Cluster) Grant() Grant { return ClusterAccess.Grant(c.Name) }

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
	// Scope is set only in an OpAssociate fact, and is where the policy applies.
	Scope AccessScope `json:"scope,omitzero"`
	// Policies is set only in a snapshot, and has the scope of each access policy, by its ARN.
	Policies map[string]AccessScope `json:"policies,omitempty"`
}

// AccessScope is where an access policy applies. Its Type is "cluster", or "namespace" for just the Namespaces.
type AccessScope struct {
	Type       string   `json:"type"`
	Namespaces []string `json:"namespaces,omitempty"`
}

// WholeCluster stands for the namespace in the edge of an access policy that is not limited to some.
const WholeCluster = "*"

// IsNode reports whether the entry is for the cluster's nodes.
func (e Entry) IsNode() bool { return e.Type != "" && e.Type != "STANDARD" }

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

// Sequel lists the calls that go with this one, itself among them. A caller is not seen to make the later ones until
// the first is allowed. A controller watches what it has listed, and a list returns whole objects, so get and watch
// show it nothing more. Whoever reads a lease does so to take it.
func (c Call) Sequel() []Call {
	verbs := []string{c.Verb}
	switch {
	case c.Verb == "list":
		verbs = []string{"get", "list", "watch"}
	case c.Kind() == "leases.coordination.k8s.io" && slices.Contains([]string{"get", "create", "update"}, c.Verb):
		verbs = []string{"get", "create", "update"}
	}
	calls := make([]Call, len(verbs))
	for i, verb := range verbs {
		calls[i] = c
		calls[i].Verb = verb
	}
	return calls
}

// Rule is the narrowest that allows the call. RBAC cannot limit a create by name.
func (c Call) Rule() Rule {
	rule := Rule{Verbs: []string{c.Verb}, APIGroups: []string{c.Group}, Resources: []string{c.Resource}}
	if c.Name != "" && c.Verb != "create" {
		rule.ResourceNames = []string{c.Name}
	}
	return rule
}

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
