package fact

import "strings"

// AuthMap is aws-auth after a write. The zero value is a deleted or empty one.
type AuthMap struct {
	Mappings []Mapping        `json:"mappings,omitempty"`
	Ignored  []IgnoredMapping `json:"ignored,omitempty"`
	Unknown  bool             `json:"unknown,omitempty"` // the log has no body, or it was cut short
	Created  bool             `json:"created,omitempty"` // there was none before
	// Broken names the first list that does not parse, and says why: "mapRoles: line 3: ...".
	Broken string `json:"broken,omitempty"`
}

// The two lists in aws-auth.
const (
	MapRoles = "mapRoles"
	MapUsers = "mapUsers"
)

// Mapping is one item of mapRoles or mapUsers.
type Mapping struct {
	ARN      string   `json:"arn"`
	Username string   `json:"username,omitempty"`
	Groups   []string `json:"groups,omitempty"`
}

// IgnoredMapping is a mapping that the text of aws-auth means, and that the authenticator does not use. It has as
// much of the mapping as could be read.
type IgnoredMapping struct {
	Mapping
	Flaw Flaw   `json:"flaw"`
	List string `json:"list"`          // the list that it is in
	Key  string `json:"key,omitempty"` // the key at fault, unless the flaw is FlawSyntax
}

// Flaw is why the authenticator does not use a mapping.
type Flaw string

// The flaws.
const (
	FlawSyntax      Flaw = "syntax"       // its list does not parse, which loses all of that list
	FlawWrongList   Flaw = "wrong-list"   // it has a rolearn under mapUsers, or a userarn under mapRoles
	FlawWrongType   Flaw = "wrong-type"   // a value has the wrong type, such as a word for a list of groups
	FlawRepeatedKey Flaw = "repeated-key" // its item gives the ARN twice, as when a dash is missing, and the last counts
)

// Breaks reports whether the list that a role or user belongs in does not parse.
func (a *AuthMap) Breaks(h Holder) bool { return strings.HasPrefix(a.Broken, ListOf(h)) }

// ListOf names the list of aws-auth that a role or user belongs in.
func ListOf(h Holder) string {
	if h.Kind() == User {
		return MapUsers
	}
	return MapRoles
}
