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

	// NothingExamined means that the input held nothing that a rule reads, so that an empty Findings proves nothing.
	NothingExamined bool `json:"nothing_examined,omitempty"`

	Coverage    Coverage  `json:"coverage,omitzero"`
	EvaluatedAt time.Time `json:"evaluated_at,omitzero"`
	// Notes say what the input did not allow Holdfast to check.
	Notes []string `json:"notes,omitempty"`
	// Problems name each unreadable file, with its position.
	Problems []string `json:"problems,omitempty"`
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

// Removal is a lasting loss that is in no finding.
type Removal struct {
	Account string      `json:"account"`
	Holder  fact.Holder `json:"holder"`
	Grant   fact.Grant  `json:"grant"`
	State   State       `json:"state"`
	Tool    fact.Tool   `json:"tool"`
	Evidence
}
