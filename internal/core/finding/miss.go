package finding

import "holdfast/internal/core/policy"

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
	// Written is the call that wrote it, if the history has that.
	Written *Event `json:"written,omitempty"`
}
