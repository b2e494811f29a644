package finding

import (
	"slices"

	"holdfast/internal/core/policy"
)

// Miss is the statement, binding or access entry that would allow a refused call but for one thing. Its JSON is a
// public contract, and is stored in a Basis.
type Miss struct {
	// Policy names the policy, the binding, the Kubernetes role or the entry. Statement is set for a policy.
	Policy    string            `json:"policy"`
	Statement *policy.Statement `json:"statement,omitempty"`
	// But is that thing: one of the names below, or a condition key as the statement spells it.
	But string `json:"but"`
	// Wants is what the policy has there, and Has is what the call has. Either is empty for something that is absent.
	Wants []string `json:"wants"`
	Has   []string `json:"has"`
	// Undecided means that the call is known to have failed the condition, and its value there is not known.
	Undecided bool `json:"undecided,omitempty"`
	// Written is the call that wrote it, if the history has that.
	Written *Event `json:"written,omitempty"`
}

// The parts of a policy's statement in which it can miss a call.
const (
	ButAction       = "Action"
	ButResource     = "Resource"
	ButNotResource  = "NotResource"
	ButPrincipal    = "Principal"
	ButNotPrincipal = "NotPrincipal"
)

// IsOfCondition reports whether a statement names the call, and a condition or an exception keeps it out.
func (m *Miss) IsOfCondition() bool {
	return m.Statement != nil && m.But != ButAction && m.But != ButResource && m.But != ButPrincipal
}

// NamesPredecessor reports whether a statement spells the caller's ARN, and means a deleted principal of that name.
func (m *Miss) NamesPredecessor() bool {
	return m.Statement != nil && m.But == ButPrincipal && len(m.Has) == 1 && slices.Contains(m.Wants, m.Has[0])
}
