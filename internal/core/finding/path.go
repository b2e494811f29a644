package finding

import (
	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

// This file has the parts of a Basis, and of a Mend, that are about the links on either side of a role's own policies.
// The JSON tags are the stored format.

// Replaced is a holder that was deleted and made again. The basis's Change is the creation.
type Replaced struct {
	Deleted Event `json:"deleted"`
	// Old and New differ only for an Identity Center role.
	Old fact.Holder `json:"old"`
	New fact.Holder `json:"new"`
	// Named is the old one's ARN, where the loss is that of a policy or a cluster which still names it.
	Named string `json:"named,omitempty"`
	// Guessed means that the log does not show what names the old one, and only denials suggest that something does.
	Guessed bool `json:"guessed,omitempty"`
	// Statement is the permission that a resource came back without.
	Statement *policy.Statement `json:"statement,omitempty"`
	// Swapped means that the new one was given other policies.
	Swapped bool `json:"swapped,omitempty"`
}

// Link is how a workload got its role.
type Link struct {
	Role string `json:"role,omitempty"` // empty if the log does not show it
	// Fallback is the role, likely the node's, that was denied in its place.
	Fallback fact.Holder `json:"fallback,omitempty"`
	// Granter had made the link.
	Granter *fact.Actor `json:"granter,omitempty"`
	// Binding still names a service account that was deleted.
	Binding fact.Grant `json:"binding,omitempty"`
}

// LeadSort says how a lead could bear on a denial.
type LeadSort string

// The sorts of lead.
const (
	OwnPolicy    LeadSort = "own-policy"    // a policy that the principal held, whose text is not known
	OtherPolicy  LeadSort = "other-policy"  // a managed policy that it may hold
	TargetPolicy LeadSort = "target-policy" // the policy of the role or resource that it asked for
	OrgPolicy    LeadSort = "guardrail"     // an SCP, or the account's place in the organization
	Recreation   LeadSort = "recreation"    // the principal was made again
	Deletion     LeadSort = "deletion"      // the role that it asked for was deleted
	LostLink     LeadSort = "lost-link"     // a workload lost its role, and may have fallen back to this one
	MovedLink    LeadSort = "moved-link"    // a workload was given this role in place of another
	PodTrust     LeadSort = "pod-trust"     // a role that it may ask for, on behalf of a pod, no longer trusts EKS
	NewPolicy    LeadSort = "new-policy"    // it was given a policy whose text is not known, and a Deny refused it
	OldProvider  LeadSort = "old-provider"  // the role trusts the deleted provider of a cluster, and not the token's
	Retagging    LeadSort = "retagging"     // the principal lost a tag that its policies test
)

// Lead is a change that could be why some denials began. Nothing proves that it is.
type Lead struct {
	Event
	Sort LeadSort `json:"sort"`
	// Holder and Grant are what was changed. Holder is empty for a managed policy's text and for an SCP.
	Holder  fact.Holder `json:"holder,omitempty"`
	Grant   fact.Grant  `json:"grant"`
	Removed bool        `json:"removed,omitempty"`
	// Target is the unit or account that an SCP was attached to or detached from, the key of the tag that changed, or
	// the role that a workload had.
	Target string `json:"target,omitempty"`
	// Best marks the nearest lead of which more is known than that the principal may hold it.
	Best bool `json:"best,omitempty"`
	// AddsDeny means that the new text has a Deny which may apply to the request.
	AddsDeny bool `json:"adds_deny,omitempty"`
	// Allowed means that the policy's earlier text is known to have allowed the request.
	Allowed bool `json:"allowed,omitempty"`
	// Trust is the trust policy of a role that was deleted, if that is known.
	Trust string `json:"trust,omitempty"`
}

// PermissionSetChange is the call that Identity Center was carrying out when it changed a reserved role.
type PermissionSetChange struct {
	Event
	ARN     string `json:"arn"`
	Account string `json:"account"`
	// Matched means that the call has the same text or policy as the role's change. Otherwise only its time ties it.
	Matched bool `json:"matched,omitempty"`
}

// EntryPart puts back a Kubernetes group of an access entry, or a part of an access policy's scope.
type EntryPart struct {
	Cluster fact.Cluster `json:"cluster"`
	ARN     string       `json:"arn"`
	// Groups are all that the entry is to have, since the call sets the whole list. Policy is likewise whole.
	Groups []string      `json:"groups,omitempty"`
	Policy *AccessPolicy `json:"policy,omitempty"`
}
