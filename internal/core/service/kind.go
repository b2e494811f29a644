package service

import "strings"

// Kind is one kind of resource, such as a queue. A command that it has no use for is nil.
type Kind struct {
	// Name starts the name of each such holder, as in queue/orders. It is stored, so it must never change.
	Name string
	// Service is set by add.
	Service *Service

	// Prefix comes between the account and the resource's name in its ARN.
	Prefix string
	// NoRegion and NoAccount mean that its ARN leaves that part empty.
	NoRegion, NoAccount bool
	// InARN finds the name in what follows the Prefix, where an ARN can go on to a part of the resource. It returns ""
	// if the ARN is of something else. If it is nil, all that follows is the name.
	InARN func(rest string) string
	// InText finds the name in what a caller may give in place of a name or an ARN, such as a URL. It may be nil.
	InText func(given string) string
	// AliasIn finds the alias or version that a caller has added to a name. It is nil for a kind that has none.
	AliasIn func(given string) string
	// Default is the resource that is meant where none is named. It may be empty.
	Default string
	// Parent is the kind within which a name is unique, or nil. The name is then PARENT/NAME.
	Parent *Kind
	// Parameter names the resource in the service's other calls, which show that it is used. It may be empty.
	Parameter string
	// AdmitsNoCaller means that the kind has no policy, or one that only lets AWS services deliver to it. No logged
	// refusal can then be its doing.
	AdmitsNoCaller bool
	// IsPolicy means that the resource is nothing but its policy, so that to delete the policy is how it is destroyed.
	IsPolicy bool
	// OwnerActions is set for a kind that always has a policy. It is what its own account is left with when a tool
	// deletes that.
	OwnerActions string
	// Console is its page in AWS's console, with the places that package notice fills in. It may be empty.
	Console string
	// Reads is what a snapshot needs to see the resources of the kind. It is zero for a kind that snapshots leave out.
	Reads Reads

	// PutPolicy writes the whole policy, AddStatement adds one statement to it, and SetRole gives a workload a role.
	PutPolicy, AddStatement, SetRole func(Mend) Command
}

// Reads has the IAM actions that list the resources of a kind, and those that read one. The member template's read role
// is made of these, and package aws/present makes the calls.
type Reads struct{ List, Get []string }

func reads(list string, get ...string) Reads { return Reads{List: []string{list}, Get: get} }

// NameInARN gives the resource that an ARN names, or names a part of. It is empty for any other text.
func (k *Kind) NameInARN(text string) string {
	parts := strings.SplitN(text, ":", 6) // arn:PARTITION:SERVICE:REGION:ACCOUNT:RESOURCE
	if len(parts) < 6 || parts[0] != "arn" || parts[2] != k.Service.Name {
		return ""
	}
	name, hasPrefix := strings.CutPrefix(parts[5], k.Prefix)
	switch {
	case !hasPrefix, k.NoAccount && parts[4] != "":
		return ""
	case k.InARN != nil:
		return k.InARN(name)
	default:
		return name
	}
}

// NameIn gives the resource that a call or a template means, however it is spelled there.
func (k *Kind) NameIn(given string) string {
	inARN := k.NameInARN(given)
	switch {
	case inARN != "":
		return inARN
	case given == "":
		return k.Default
	case k.InText != nil:
		return k.InText(given)
	default:
		return given
	}
}

// Within puts a resource's parent, as a caller gives it, before the resource's name. A name that is from an ARN may
// have its parent already.
func (k *Kind) Within(parent, name string) string {
	if k.Parent == nil || strings.Contains(name, "/") {
		return name
	}
	return k.Parent.NameIn(parent) + "/" + name
}

// Alias gives the alias or version that a caller has added to a resource's name, or "".
func (k *Kind) Alias(given string) string {
	if k.AliasIn == nil {
		return ""
	}
	return k.AliasIn(given)
}

// upTo makes the InARN of a kind whose name ends at a separator.
func upTo(separator string) func(string) string {
	return func(rest string) string {
		name, _, _ := strings.Cut(rest, separator)
		return name
	}
}
