package fact

import (
	"fmt"
	"strings"
)

// Holder is who has rights: role/NAME, user/NAME, group/NAME or serviceaccount/NAMESPACE/NAME.
// It keeps the spelling of its record; compare holders by Key.
type Holder string

// The kinds of holder.
const (
	Role           = "role"
	User           = "user"
	Group          = "group"
	ServiceAccount = "serviceaccount"
)

// NewHolder joins a kind and a name.
func NewHolder(kind, name string) Holder { return Holder(kind + "/" + name) }

// Kind is the part before the first slash.
func (h Holder) Kind() string {
	kind, _, _ := strings.Cut(string(h), "/")
	return kind
}

// Name is the part after the first slash.
func (h Holder) Name() string {
	_, name, _ := strings.Cut(string(h), "/")
	return name
}

// Key is the holder's identity: IAM names ignore case, and Kubernetes names have none.
func (h Holder) Key() string { return strings.ToLower(string(h)) }

// ParseHolder reads a holder as a person gives it: role/NAME, an ARN, or a bare role name.
func ParseHolder(text string) (Holder, error) {
	if h, ok := HolderOfARN(text); ok {
		return h, nil
	}
	kind, name, _ := strings.Cut(text, "/")
	isBareName := text != "" && !strings.ContainsAny(text, "/:")
	switch {
	case isBareName:
		return NewHolder(Role, text), nil
	case isIAMKind(kind) && lastSegment(name) != "":
		return NewHolder(kind, lastSegment(name)), nil
	case kind == ServiceAccount && strings.Count(name, "/") == 1:
		return Holder(text), nil
	}
	const forms = "role/NAME, user/NAME, group/NAME, serviceaccount/NAMESPACE/NAME or an ARN"
	return "", fmt.Errorf("%q is not a holder: use %s", text, forms)
}

func isIAMKind(kind string) bool { return kind == Role || kind == User || kind == Group }
