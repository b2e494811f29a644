package fact

// Organization is an account's place in its organization, as a snapshot saw it.
type Organization struct {
	// ID is empty for an account that is in no organization.
	ID string `json:"id"`
	// IsManagement marks the management account, which no SCP or RCP binds.
	IsManagement bool `json:"management,omitempty"`
	// Levels goes from the root down to the account.
	Levels []Level `json:"levels,omitempty"`
}

// Level is a root, a unit or an account, with the policies that are attached to it.
type Level struct {
	ID   string          `json:"id"`
	SCPs []ControlPolicy `json:"scps,omitempty"`
	RCPs []ControlPolicy `json:"rcps,omitempty"`
}

// ControlPolicy is an SCP or an RCP. Its Document is empty if that could not be read.
type ControlPolicy struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	Document string `json:"document,omitempty"`
}

// Governance is the journal of the snapshots of an account's place in its organization.
func Governance(account string) Subject { return Subject{OfJournal, account, "governance"} }
