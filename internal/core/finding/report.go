package finding

import (
	"time"

	"holdfast/internal/core/fact"
)

// Report is what a scan prints. Its JSON is a public contract, like Finding's.
type Report struct {
	Schema   int       `json:"schema"`
	Read     Read      `json:"read"`
	Findings []Finding `json:"findings"`

	// Changes are the runs with a net loss that lasts and is in no finding, the likeliest harm first. Only a scan has
	// them, and its list is never nil.
	Changes []RunChange `json:"changes,omitzero"`
	// NothingExamined means that the input held nothing that a rule reads, so that an empty Findings proves nothing.
	NothingExamined bool `json:"nothing_examined,omitempty"`

	Coverage    Coverage  `json:"coverage,omitzero"`
	EvaluatedAt time.Time `json:"evaluated_at,omitzero"`
	// Notes say what the input did not allow Holdfast to check.
	Notes []string `json:"notes,omitempty"`
	// Problems name each unreadable file, with its position.
	Problems []string `json:"problems,omitempty"`
	// Denials lists the denials that are in no finding, since nothing in the input explains them.
	Denials []UnexplainedDenials `json:"unexplained_denials,omitempty"`
	// Unexplained lists, on request, the removals that no rule explains.
	Unexplained []Removal `json:"unexplained,omitempty"`
}

// Read counts a scan's input.
type Read struct {
	Files      int `json:"files"`
	Records    int `json:"records"`
	Duplicates int `json:"duplicates"`
	Skipped    int `json:"skipped"`
	Unreadable int `json:"unreadable"`
}

// Coverage says what the records spanned, so that a clean result can be trusted.
type Coverage struct {
	Accounts []string  `json:"accounts"`
	Regions  []string  `json:"regions"`
	Clusters []string  `json:"clusters,omitempty"`
	From     time.Time `json:"from,omitzero"`
	To       time.Time `json:"to,omitzero"`
}

// AnyHolder stands for those who held a managed policy, where the log shows none of them.
const AnyHolder fact.Holder = "whoever holds it"

// Removal is a lasting loss that is in no finding.
type Removal struct {
	Account string      `json:"account"`
	Holder  fact.Holder `json:"holder"`
	Grant   fact.Grant  `json:"grant"`
	State   State       `json:"state"`
	Tool    fact.Tool   `json:"tool"`
	Evidence
}

// UnexplainedDenials is the denials of one action to one principal that are in no finding.
type UnexplainedDenials struct {
	Account string `json:"account"`
	// Principal is a holder, a token's subject, an AWS service, an ARN, another account's id or a Kubernetes user.
	Principal string    `json:"principal"`
	Action    string    `json:"action"`
	Count     int       `json:"count"`
	AtLeast   bool      `json:"at_least,omitempty"` // a flood was sampled
	First     time.Time `json:"first"`
	Last      time.Time `json:"last"`
	// The rest is from the first denial: its record, what it asked for, and the type of policy that it blames.
	EventID  string     `json:"event_id"`
	Resource string     `json:"resource,omitempty"`
	Blames   fact.Layer `json:"blames,omitempty"`
	// NearestMiss would have allowed the first denied call but for one thing. Cause says so in words, Fix says what
	// to change, and Command is the smallest change that allows the call, where there is one. The first two are a
	// paragraph each, and Command is a block whose line breaks are all ours.
	NearestMiss *Miss  `json:"nearest_miss,omitempty"`
	Cause       string `json:"cause,omitempty"`
	Fix         string `json:"fix,omitempty"`
	Command     string `json:"command,omitempty"`
}
