package finding

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

// Mend is what would end a loss that lasts, as data. Package advice makes the commands from it. One part is set,
// or in a cluster any of those for RBAC. The JSON tags are the stored format.
type Mend struct {
	Undo    *Undo      `json:"undo,omitempty"`
	Stopgap *Stopgap   `json:"stopgap,omitempty"`
	Entrant *Entrant   `json:"entrant,omitempty"`
	Entry   *EntryPart `json:"entry_part,omitempty"`
	Command string     `json:"command,omitempty"` // where only the words are known

	// Regrants give a caller in a cluster what it had, or was meant to have. Calls are others for RBAC to allow.
	Regrants []Regrant   `json:"regrants,omitempty"`
	Calls    []fact.Call `json:"calls,omitempty"`
	// User or Group is who gets those, where the holder is no service account.
	User  string `json:"user,omitempty"`
	Group string `json:"group,omitempty"`
	// Restart means that the holder's pods need new tokens, after whatever else the mend does.
	Restart bool `json:"restart,omitempty"`
}

// Regrant is a role that still exists, or some rules, to bind in a namespace. The empty one is the whole cluster.
type Regrant struct {
	Namespace string      `json:"namespace,omitempty"`
	Role      fact.Grant  `json:"role,omitempty"`
	Rules     []fact.Rule `json:"rules,omitempty"`
}

// Undo puts an edge, or a managed policy's text, back as it was.
type Undo struct {
	// Holder is empty where only the text of the managed policy Grant was changed.
	Holder fact.Holder `json:"holder,omitempty"`
	Grant  fact.Grant  `json:"grant"`
	Lost   time.Time   `json:"lost"`
	// Text is the earlier text, where the grant has one and it is known.
	Text string `json:"text,omitempty"`
	// Policy is the managed policy that the edge stood for. It is empty for a boundary that was not there.
	Policy string `json:"policy,omitempty"`
	// Version is the managed policy's earlier default version, if IAM still has it.
	Version string `json:"version,omitempty"`
	// Full means that there may be no room: five versions of a managed policy, or too much inline text.
	Full bool `json:"full,omitempty"`
	// Deleted is the policy or group that has since been deleted, so that nothing can be granted from it or to it.
	Deleted string `json:"deleted,omitempty"`
	// Imposed means that the edge was not there before, so it is to be removed.
	Imposed bool `json:"imposed,omitempty"`
	// BringsBack means that no command is to be given, since it would also give back what a later change removed.
	BringsBack bool `json:"brings_back,omitempty"`
	// ARN is the holder's, if that is a resource. Cluster is the holder's, if that is a workload.
	ARN     string       `json:"arn,omitempty"`
	Cluster fact.Cluster `json:"cluster,omitzero"`
	// Role is the role that a workload's link was to. Via is the task definition, or the other role, that it went through.
	Role string `json:"role,omitempty"`
	Via  string `json:"via,omitempty"`
}

// Stopgap adds statements to a holder under a name of their own, and so overwrites nothing.
type Stopgap struct {
	Holder     fact.Holder        `json:"holder"`
	Statements []policy.Statement `json:"statements"`
	// Full means that the holder has no room for that much more inline text.
	Full bool `json:"full,omitempty"`
}

// DocumentOf writes statements as a policy document on one line.
func DocumentOf(statements []policy.Statement) string {
	parts := make([]string, len(statements))
	for i, s := range statements {
		parts[i] = s.String()
	}
	return `{"Version":"2012-10-17","Statement":[` + strings.Join(parts, ",") + `]}`
}

// Entrant is a principal that has lost its way into a cluster, with the access that it had.
type Entrant struct {
	Cluster fact.Cluster  `json:"cluster"`
	Mode    fact.AuthMode `json:"mode,omitempty"`
	// ARN has no path, as aws-auth needs it. FullARN has one, as an access entry needs it, and is empty if the log
	// does not show the path.
	ARN     string `json:"arn"`
	FullARN string `json:"full_arn,omitempty"`

	Mapping  fact.Mapping   `json:"mapping,omitzero"` // empty if it had none
	Entry    fact.Entry     `json:"entry,omitzero"`
	Policies []AccessPolicy `json:"policies,omitempty"` // that its entry had
	// HasEntry means that it still has an entry, and Stale that the entry is bound to an earlier role of its name.
	HasEntry bool `json:"has_entry,omitempty"`
	Stale    bool `json:"stale,omitempty"`
}

// AccessPolicy is an EKS access policy as an entry had it. Scope is cluster or namespace, and empty if not known.
type AccessPolicy struct {
	ARN        string   `json:"arn"`
	Scope      string   `json:"scope,omitempty"`
	Namespaces []string `json:"namespaces,omitempty"`
}

// ClusterDeletion is the statement that a deployment needs to delete a cluster and see it go.
func ClusterDeletion(clusterARN string) policy.Statement {
	return policy.Allow([]string{"eks:DeleteCluster", "eks:DescribeCluster"}, []string{clusterARN})
}

// Narrowest is the least that allows the requests that IAM denied. It is empty if one of them names no resource, or
// holds a wildcard in its action, since a statement that covered that would allow far more than was asked.
func (r *Refusals) Narrowest() []policy.Statement {
	resources := map[string][]string{}
	for _, d := range r.Denials {
		if d.Resource == "" || d.Requester != nil || strings.ContainsAny(d.Action, "*?") {
			return nil
		}
		resources[d.Action] = append(resources[d.Action], d.Resources()...)
	}
	var statements []policy.Statement
	byResources := map[string]int{} // actions on the same resources share a statement
	for _, action := range slices.Sorted(maps.Keys(resources)) {
		on := slices.Sorted(slices.Values(resources[action]))
		key := fmt.Sprintf("%q", on)
		if i, shared := byResources[key]; shared {
			statements[i].Action = append(statements[i].Action, action)
			continue
		}
		byResources[key] = len(statements)
		statements = append(statements, policy.Allow([]string{action}, on))
	}
	return statements
}
