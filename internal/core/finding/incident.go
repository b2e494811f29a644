package finding

import "strings"

// Scope is what the verdicts of one finding have in common.
type Scope string

// The scopes.
const (
	// RunScope makes one finding of all that one run did, however long it took.
	RunScope Scope = "run"
	// ChangeScope makes one finding of all that came of one change, whoever it hurt.
	ChangeScope Scope = "change"
	// HolderScope makes one finding of a holder's verdicts, for as long as they overlap in time.
	HolderScope Scope = "holder"
	// ClusterScope does the same for a cluster's.
	ClusterScope Scope = "cluster"
)

// Incident is equal for verdicts that belong together. The table holds it as the scope, a space and the name.
type Incident struct {
	Scope Scope
	Name  string // of the run, change, holder or cluster
}

// IsRun reports whether the incident is all that one run, or one change, did. Such an incident has no end in time.
func (i Incident) IsRun() bool { return i.Scope == RunScope || i.Scope == ChangeScope }

func (i Incident) String() string {
	if i == (Incident{}) {
		return ""
	}
	return string(i.Scope) + " " + i.Name
}

// MarshalText writes the stored form.
func (i Incident) MarshalText() ([]byte, error) { return []byte(i.String()), nil }

// UnmarshalText reads the stored form.
func (i *Incident) UnmarshalText(text []byte) error {
	scope, name, _ := strings.Cut(string(text), " ")
	*i = Incident{Scope(scope), name}
	return nil
}
