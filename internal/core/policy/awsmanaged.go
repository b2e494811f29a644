package policy

import (
	_ "embed"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
)

// awsManaged has a line for each of AWS's policies: its name, the services that it allows anything in, and those that it
// denies anything in, each behind a hyphen.
//
//go:embed awsmanaged.txt
var awsManaged string

// Outline is the services that one of AWS's policies was about when this release was built. No log holds such a policy's
// text. AWS adds to them, so an outline says how likely a policy is to bear on a call, and never decides one.
type Outline []string

// OutlineOf returns a policy's outline. It is nil for a customer's policy, and for one of AWS's that is not in the table.
func OutlineOf(policy fact.Grant) Outline {
	if !policy.IsManaged() || policy.IsCustomerManaged() {
		return nil
	}
	_, rest, _ := strings.Cut(awsManaged, "\n"+strings.ToLower(policy.Name())+" ")
	line, _, _ := strings.Cut(rest, "\n")
	if line == "" {
		return nil
	}
	return strings.Fields(line)
}

// Names reports whether the policy allows something of an action's service by name.
func (o Outline) Names(action string) bool { return slices.Contains(o, serviceOf(action)) }

// MayAllow reports whether the policy may allow an action. One with no outline may.
func (o Outline) MayAllow(action string) bool {
	return o == nil || o.Names(action) || slices.Contains(o, "*")
}

// MayDeny reports whether the policy may deny an action. One with no outline may.
func (o Outline) MayDeny(action string) bool {
	return o == nil || slices.Contains(o, "-"+serviceOf(action)) || slices.Contains(o, "-*")
}

func serviceOf(action string) string {
	service, _, _ := strings.Cut(strings.ToLower(ActionOf(action)), ":")
	return service
}
