// Package access is the only code that decides who may do what. It knows nothing of logs, plans or the table.
//
// A call's path is a chain of links, each of which is some policies:
//
//	SCPs ─► the caller's policies ─► its boundary ─► RCPs ─► the policy of the resource, or a role's trust policy
//
// A Graph gives the links as they stood at one moment. Decide answers one request by them, as AWS does, and Diff gives
// what a principal may do in one graph and not in another. cluster.go does both for a Kubernetes cluster.
package access

import (
	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

// Graph gives the links at one moment. It is asked only for those on a request's path, so it can read them lazily.
type Graph interface {
	// Identity is asked about a role or user, by its ARN with no path.
	Identity(principal string) Identity
	// Resource is asked about a role that is to be assumed, or a resource that can have a policy. For a request that
	// names neither, the target is the zero value.
	Resource(target fact.Resource) Resource
	Organization(account string) Organization
}

// Policy is a text, with the name by which it is held. Its Document is nil if the text is not known.
type Policy struct {
	Name     string
	Document *policy.Document
}

// Link is the policies in one place on a path. The zero value is a link of which nothing is known.
type Link struct {
	Policies []Policy
	// Complete means that there are no others. With no Policies, the link is then known to be absent.
	Complete bool
}

// Whole returns a link that has just some policies.
func Whole(policies ...Policy) Link { return Link{Policies: policies, Complete: true} }

// Unread names the link's policies whose text is not known.
func (l Link) Unread() []string {
	var names []string
	for _, p := range l.Policies {
		if p.Document == nil {
			names = append(names, p.Name)
		}
	}
	return names
}

// Identity is what a role or user has. Its Policies include those of its groups.
type Identity struct {
	Policies, Boundary Link
	// ARN has the principal's path. It is empty if that is not known.
	ARN string
	// Tags has those that are known, with their keys in lower case.
	Tags map[string]string
	// KeyGrants has the ids of the KMS keys on which it has a grant.
	KeyGrants []string
}

// Resource is a resource's policy, or a role's trust policy.
type Resource struct {
	Policy Link
	// Account is a bucket's, where the graph knows it. Any other resource's is in its ARN.
	Account string
	// Replaced lists the principals that were deleted and made again since the policy was written. AWS keeps a principal
	// in a policy by its id, so their ARNs there still mean the old ones. It also lists deleted OIDC providers.
	Replaced []string
}

// Organization is what governs one account. The zero value means that nothing of it was read.
type Organization struct {
	ID string
	// IsManagement marks the management account, which no SCP or RCP binds.
	IsManagement bool
	// SCPs and RCPs have a link for each level, from the root down to the account.
	SCPs, RCPs []Link
	// Complete means that those are all the levels. With none, the account is then known to have no such policies.
	Complete bool
}

// Links is a graph for one caller and one resource. It gives the same links whoever it is asked about.
type Links struct {
	Caller Identity
	Target Resource
	// Organizations is by account.
	Organizations map[string]Organization
}

// Identity implements Graph.
func (l Links) Identity(string) Identity { return l.Caller }

// Resource implements Graph.
func (l Links) Resource(fact.Resource) Resource { return l.Target }

// Organization implements Graph.
func (l Links) Organization(account string) Organization { return l.Organizations[account] }
