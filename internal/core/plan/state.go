package plan

import (
	"strings"

	"holdfast/internal/core/fact"
)

// State is what a resource stands for at one time.
type State struct {
	// Holder is set if the resource is a holder itself: a role, a user, a group, a bucket or a function.
	Holder fact.Holder
	// ARN is that holder's, where it is known.
	ARN string
	// Tags are that holder's.
	Tags map[string]string
	// Policy is set if the resource is a managed policy.
	Policy *Policy
	// Cluster is set if the resource is an EKS cluster. Deleting it ends all access to it, which is no loss.
	Cluster *Cluster
	// Runs names the task definition of an ECS service, from which FollowTaskDefinitions gives it its Edges.
	Runs string

	// Edges are what the resource writes when it is created, and removes when it is deleted. A role's trust policy
	// and boundary are among them.
	Edges []Edge
	// Seen are edges that the state shows and the resource does not manage, such as the policies of a refreshed role.
	// Only those of Before count.
	Seen []Edge
	// SeenAll means that Edges and Seen together are all of the Holder's policies.
	SeenAll bool
	// Exclusive lists the scopes in which the resource allows no edge but its own.
	Exclusive []Scope
	// LeftBehind means that deleting the resource makes no call, so that its edges stay.
	LeftBehind bool
	// Unique means that a create fails while one of the Edges exists. A Holder and a Policy are always unique.
	Unique bool
}

// Policy is a managed policy.
type Policy struct {
	// ARN must be spelled as the edges to it are. It starts with "arn:" even if the rest is a Symbol.
	ARN  fact.Grant
	Text string
	// Secret means that no part of the text may be shown.
	Secret bool
	// Attachments is how many holders the policy has, where the state says.
	Attachments int
	// Unheld means that the state says that it has none.
	Unheld bool
	// Adopted means, in Before, that something else has added to the text what the update will take out.
	Adopted bool
}

// Cluster is an EKS cluster.
type Cluster struct {
	Name string
	Mode fact.AuthMode
}

// Edge is one link from a holder, or one part of such a link.
type Edge struct {
	Holder fact.Holder
	Grant  fact.Grant
	// Account is the holder's, where it may not be the resource's: a cluster admits principals of any account.
	Account string
	// Cluster is where the holder is, if it is a service account or an add-on.
	Cluster string
	// Part is set where several resources make up one edge, as the ways into a cluster do. Removing a part removes
	// those whose names go on from it after a slash.
	Part string

	// Text is the edge's own policy text, if its type holds one. It is empty if it is not known. A fact.Statement's
	// text is a whole document with that one statement.
	Text string
	// Policy is the ARN that the edge is set to: a boundary's managed policy, or a workload's role.
	Policy fact.Grant
	// Rights are what a way into a cluster gives: Kubernetes groups, or an access policy in each of its scopes.
	Rights []string
	// Mapping is the item of aws-auth that the part is, if it is one.
	Mapping fact.Mapping
	// Secret means that no part of the Text or the Rights may be shown.
	Secret bool
	// Default is the text that deleting the resource writes, where it does not remove the edge.
	Default string
	// DeletedToChange means that an update of the text is a removal and then a write.
	DeletedToChange bool

	// Origin says, for an edge of Before, how it came to be in the state.
	Origin Origin
	// Assumed means, for an edge of After, that its holder or grant is not known, and is taken to stay as it was.
	Assumed bool
	// OnNewHolder means, for an edge of After, that its holder is not known, but is one of those that the plan creates.
	OnNewHolder bool
}

// Origin says whether a stack's code asked for an edge that its state has.
type Origin int

// The origins.
const (
	// Declared is an edge that the code asked for.
	Declared Origin = iota
	// Listed is an edge of an exclusive resource, whose state holds all that it finds. Nothing shows who made it.
	Listed
	// Adopted is an edge that an exclusive resource is known to have found, and not made.
	Adopted
)

// Scope is a set of edges that one resource keeps to itself. An edge is in it if it matches every field that is set:
//
//	{Holder: role, Type: fact.Attachment}   a role's list of managed policies
//	{Grant: policy}                         an account-wide attachment, or with a group's name its list of members
//	{Grant: cluster, Part: ByMapRoles}      one list of aws-auth
type Scope struct {
	Holder fact.Holder
	Type   *fact.EdgeType
	Grant  fact.Grant
	Part   string
	// Alias must match even if it is empty, since a function and each of its aliases have statements of their own.
	Alias string

	// Argument is the name of the argument that holds the list, in the tool's spelling.
	Argument string
	// Live means that a create or an update lists the account and strips what it finds. Otherwise the resource strips
	// only what a refresh has put in Before's Edges.
	Live bool
	// OnDelete means, in Before, that the delete strips the scope too.
	OnDelete bool
	// Spared are grants that the resource allows and does not write.
	Spared []fact.Grant
	// Open means that some of the list is known only after the apply, so that any edge may turn out to be on it.
	Open bool
}

// Covers reports whether an edge is in the scope.
func (s Scope) Covers(e Edge) bool {
	holderFits := s.Holder == "" || strings.EqualFold(string(s.Holder), string(e.Holder))
	grantFits := s.Grant == "" || strings.EqualFold(string(s.Grant), string(e.Grant))
	typeFits := s.Type == nil || s.Type == e.Grant.Type()
	return holderFits && grantFits && typeFits && s.Part == e.Part && s.Alias == e.Grant.Alias()
}

// AccountWide reports whether the scope reaches every holder of a grant.
func (s Scope) AccountWide() bool { return s.Holder == "" }
