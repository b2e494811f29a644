package fact

import (
	"slices"
	"strings"
)

// EdgeType describes one type of edge. An edge is one link from a holder to something that decides its access, such
// as an attached policy or a trust policy. Code that treats types differently asks a column here, and does not name
// the types, so that a new type is one more row.
type EdgeType struct {
	// Spelling is the whole grant if the type is Single, and otherwise what every grant of the type starts with.
	Spelling string
	// Single means that a holder has at most one edge of the type.
	Single bool
	// Phrase is how a sentence names a grant. {grant} stands for the grant, and {name} for its last segment.
	Phrase string
	Effect Effect
	Holds  Holds
	// InSnapshots means that a snapshot lists every edge of the type, so one that it leaves out is gone,
	// unless the snapshot says that it could not read it.
	InSnapshots bool
	// CreatedWith lists the kinds of holder whose create call can make the edge. The create's Document or Policy,
	// whichever the type holds, is then its content.
	CreatedWith []string
}

// Effect is what an edge does to access.
type Effect int

// The effects. Zero is none of them, so that a row cannot leave its effect out.
const (
	// Gives adds to what the holder may do.
	Gives Effect = iota + 1
	// Limits caps what the holder may do, so setting the edge is the loss and removing it is none.
	Limits
	// Admits says who may use the holder. It takes no part in deciding the holder's own calls.
	Admits
	// Connects lets the holder reach something else, such as a cluster. It takes no part in deciding calls either.
	Connects
	// Assigns gives a workload its role. It is lost only if nothing takes its place.
	Assigns
)

// Holds is where the content of an edge is.
type Holds int

// The places. Zero is none of them, so that a row cannot leave its place out.
const (
	// HoldsNothing is an edge that is only there or not.
	HoldsNothing Holds = iota + 1
	// HoldsText is an edge with a policy text of its own, which a fact has in Document.
	HoldsText
	// HoldsPolicy is an edge whose grant is the ARN of a managed policy, which has its own history.
	HoldsPolicy
	// HoldsPolicyARN is an edge that can be set to one managed policy or another, which a fact names in Policy.
	HoldsPolicyARN
	// HoldsHolder is an edge whose grant names another holder, whose rights this one shares.
	HoldsHolder
	// HoldsObject is a Kubernetes object, which a fact has in RBAC.
	HoldsObject
	// HoldsRole is an edge that can be set to one role or another, which a fact names in Policy.
	HoldsRole
)

// The table of edge types.
var (
	Attachment = newEdgeType(EdgeType{
		Spelling: "arn:", Phrase: "{name}",
		Effect: Gives, Holds: HoldsPolicy, InSnapshots: true,
	})
	InlinePolicy = newEdgeType(EdgeType{
		Spelling: "inline/", Phrase: "{grant}",
		Effect: Gives, Holds: HoldsText, InSnapshots: true,
	})
	Membership = newEdgeType(EdgeType{
		Spelling: Group + "/", Phrase: "{grant}",
		Effect: Gives, Holds: HoldsHolder, InSnapshots: true,
	})
	TrustPolicy = newEdgeType(EdgeType{
		Spelling: string(Trust), Single: true, Phrase: "its trust policy",
		Effect: Admits, Holds: HoldsText, InSnapshots: true, CreatedWith: []string{Role},
	})
	PermissionsBoundary = newEdgeType(EdgeType{
		Spelling: string(Boundary), Single: true, Phrase: "its permissions boundary",
		Effect: Limits, Holds: HoldsPolicyARN, InSnapshots: true, CreatedWith: []string{Role, User},
	})
	ClusterAccess = newEdgeType(EdgeType{
		Spelling: "cluster/", Phrase: "access to {grant}",
		Effect: Connects, Holds: HoldsNothing,
	})
	RoleBinding = newEdgeType(EdgeType{
		Spelling: "rolebinding/", Phrase: "{grant}",
		Effect: Gives, Holds: HoldsObject,
	})
	ClusterRoleBinding = newEdgeType(EdgeType{
		Spelling: "clusterrolebinding/", Phrase: "{grant}",
		Effect: Gives, Holds: HoldsObject,
	})
	KubernetesRole = newEdgeType(EdgeType{
		Spelling: "role/", Phrase: "{grant}",
		Effect: Gives, Holds: HoldsObject,
	})
	ClusterRole = newEdgeType(EdgeType{
		Spelling: "clusterrole/", Phrase: "{grant}",
		Effect: Gives, Holds: HoldsObject,
	})

	// ResourcePolicy and Statement may be those of a function's alias: see Grant.OfAlias.
	ResourcePolicy = newEdgeType(EdgeType{
		Spelling: "resource-policy", Single: true, Phrase: "its policy",
		Effect: Admits, Holds: HoldsText, InSnapshots: true, CreatedWith: []string{Key},
	})
	// Statement is a part of a resource's policy that has calls of its own, as each Lambda permission does.
	Statement = newEdgeType(EdgeType{
		Spelling: "statement/", Phrase: "the permission {name}",
		Effect: Admits, Holds: HoldsText, InSnapshots: true,
	})
	// Federation is a trust policy's reliance on an OIDC provider. It has no calls, and is lost with the provider.
	Federation = newEdgeType(EdgeType{
		Spelling: OIDCProvider + "/", Phrase: "{grant}",
		Effect: Connects, Holds: HoldsNothing,
	})
	KeyGrant = newEdgeType(EdgeType{
		Spelling: "kms-grant/", Phrase: "its grant on the key {name}",
		Effect: Connects, Holds: HoldsNothing,
	})

	InstanceProfile = newEdgeType(EdgeType{
		Spelling: "instance-profile/", Phrase: "its place in the instance profile {name}",
		Effect: Assigns, Holds: HoldsNothing, InSnapshots: true,
	})
	ExecutionRole = newEdgeType(EdgeType{
		Spelling: "execution-role", Single: true, Phrase: "its execution role",
		Effect: Assigns, Holds: HoldsRole, InSnapshots: true, CreatedWith: []string{Function},
	})
	// TaskRole is an ECS service's, as is an ExecutionRole. Both come from the task definition that it runs.
	TaskRole = newEdgeType(EdgeType{
		Spelling: "task-role", Single: true, Phrase: "its task role",
		Effect: Assigns, Holds: HoldsRole, InSnapshots: true, CreatedWith: []string{ECSService},
	})
	// PodIdentity is named after the service account, since an add-on can have several.
	PodIdentity = newEdgeType(EdgeType{
		Spelling: "pod-identity/", Phrase: "the Pod Identity association of {name}",
		Effect: Assigns, Holds: HoldsRole, InSnapshots: true,
	})
	// AccountObject is a service account's own existence. Its spelling starts that of IRSA, so one fact can set both.
	AccountObject = newEdgeType(EdgeType{
		Spelling: "service-account", Single: true, Phrase: "its ServiceAccount object",
		Effect: Assigns, Holds: HoldsNothing, InSnapshots: true,
	})
	IRSA = newEdgeType(EdgeType{
		Spelling: "service-account-role", Single: true, Phrase: "its IRSA annotation",
		Effect: Assigns, Holds: HoldsRole, InSnapshots: true,
	})

	// The parts of an EKS access entry. An access policy has an edge for each namespace of its scope, or one for *.
	EntryGroup = newEdgeType(EdgeType{
		Spelling: "kubernetes-group/", Phrase: "the Kubernetes group {name}",
		Effect: Connects, Holds: HoldsNothing, InSnapshots: true,
	})
	AccessPolicy = newEdgeType(EdgeType{
		Spelling: "access-policy/", Phrase: "{grant}",
		Effect: Connects, Holds: HoldsNothing, InSnapshots: true,
	})

	// No holder has these two. They name what an OpGovern fact changed.
	OrgPolicy = newEdgeType(EdgeType{
		Spelling: "scp/", Phrase: "the organization's policy {name}",
		Effect: Connects, Holds: HoldsNothing,
	})
	PermissionSet = newEdgeType(EdgeType{
		Spelling: "permission-set/", Phrase: "the permission set {name}",
		Effect: Connects, Holds: HoldsNothing,
	})
)

// otherEdge is the type of a grant that no row spells, such as one that a later release stored. It decides no call,
// and no snapshot is taken to show that it is gone.
var otherEdge = &EdgeType{Phrase: "{grant}", Effect: Connects, Holds: HoldsNothing}

// edgeTypes is filled by newEdgeType while the package is initialized, and never changes after.
var edgeTypes []*EdgeType

func newEdgeType(row EdgeType) *EdgeType {
	edgeTypes = append(edgeTypes, &row)
	return &row
}

// EdgeTypes lists every row of the table.
func EdgeTypes() []*EdgeType { return slices.Clip(edgeTypes) }

// Type returns the grant's row of the table. It is never nil.
func (g Grant) Type() *EdgeType {
	for _, t := range edgeTypes {
		if t.spells(g) {
			return t
		}
	}
	return otherEdge
}

func (t *EdgeType) spells(g Grant) bool {
	if t.Single {
		rest, isSpelled := strings.CutPrefix(string(g), t.Spelling)
		return isSpelled && (rest == "" || rest[0] == ':') // an alias follows a colon
	}
	return strings.HasPrefix(string(g), t.Spelling)
}

// Grant spells the grant of this type that has a name. A Single type has no names, and a managed policy's name is
// its whole ARN.
func (t *EdgeType) Grant(name string) Grant {
	switch {
	case t.Single:
		return Grant(t.Spelling)
	case t.Holds == HoldsPolicy:
		return Grant(name)
	default:
		return Grant(t.Spelling + name)
	}
}

// DecidesCalls reports whether edges of the type take part in deciding the holder's own calls.
func (t *EdgeType) DecidesCalls() bool { return t.Effect == Gives || t.Effect == Limits }

// StandsInFor reports whether a workload that has an edge of the type does not need one of another. A pod can get its
// role in two ways, while an ECS service needs both of its roles.
func (t *EdgeType) StandsInFor(other *EdgeType) bool {
	return (t == PodIdentity || t == IRSA) && (other == PodIdentity || other == IRSA)
}
