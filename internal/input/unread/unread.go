// Package unread decides whether a change that no reader understands may take access away, so that `check` never calls
// it safe. One rule serves Terraform, Pulumi and CloudFormation.
//
// A resource can bear on access in two ways. It can be a policy or a grant itself, like a file system's policy, and its
// type's name then says so (types.go). Or it can have a policy among its arguments, like a VPC endpoint (arguments.go).
// Such a policy comes and goes with its resource, so only a change to it on a resource that stays is in doubt.
//
// Tests hold both to the AWS provider's schema (test/truth) and to CloudFormation's (package cfn).
//
// What is listed, with examples and then the exception:
//
//   - An argument that holds a policy changes, and is not read: A VPC endpoint's policy, a domain's AccessPolicies, a
//     bucket's acl. It stays, is only respelled, or comes or goes with its resource.
//   - A resource that is itself a policy or a grant changes or goes, and its type is not read: An SCP, a KMS grant, a
//     file system's policy. Only its tags or description change.
//   - A policy is past a limit: It has more than 5,000 resources and principals, or its actions times its resources
//     times its principals exceed 100,000. Or a first boundary or a new Deny meets policies with more than 2,000
//     resources for one action, or thousands of statements. It neither changes nor bears on a change.
//   - A policy is written onto a resource, and no source shows what is there: A new aws_sns_topic_policy or
//     AWS::SQS::QueuePolicy. The plan creates the resource, or CloudFormation would refuse to overwrite.
package unread

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
	"holdfast/internal/input/attribute"
)

// Change is the part of one resource's change that its reader has not read.
type Change struct {
	// Type is the service and then the name, in lower case with underscores: efs_file_system_policy. It is empty for a
	// type whose name is not to be judged, because a reader understands it or because it is not AWS's.
	Type   string
	Action plan.Action
	// Before and After hold the arguments by their names in the tool's own spelling.
	Before, After map[string]attribute.Value
	// OnNewResource means that what the resource applies to is created by the same plan, and so has nothing to lose.
	OnNewResource bool
}

// namesInReason is how many arguments a reason names before it counts the rest.
const namesInReason = 3

// Why gives the reason to list a change as not checked. It is empty for one that cannot take access away. It names
// arguments, and holds none of their values.
func Why(c Change) string {
	const unknownType = "bears on access, and its type is not one that Holdfast can judge"
	switch {
	case !c.Action.Writes() && !c.Action.Deletes(), aboutOtherThings.MatchString(c.Type):
		return ""
	case c.Action == plan.Create && TakesOnCreate(c.Type) && !c.OnNewResource:
		return unknownType
	case c.Action == plan.Create, c.Action == plan.Delete && strings.HasSuffix(c.Type, "_public_access_block"):
		return ""
	case accessType.MatchString(c.Type) && !c.onlyRelabels():
		return unknownType
	case c.Action == plan.Delete:
		return ""
	}
	names := slices.DeleteFunc(namesOf(c.Before, c.After), func(name string) bool {
		return !changesPolicy(name, c.Before[name], c.After[name])
	})
	if len(names) == 0 {
		return ""
	}
	return "changes " + finding.List(names, namesInReason) + ", which bears on access and which Holdfast does not read"
}

// labels are the arguments that only describe a resource.
var labels = []string{"tags", "tags_all", "description"}

// onlyRelabels reports whether an update is seen to change a label, and nothing else.
func (c Change) onlyRelabels() bool {
	changed := slices.DeleteFunc(namesOf(c.Before, c.After), func(name string) bool {
		var both policies
		isSame := both.spell(c.Before[name]) == both.spell(c.After[name])
		return isSame && !both.isUnknown
	})
	saysMore := func(name string) bool { return !slices.Contains(labels, Words(name)) }
	return c.Action == plan.Update && len(changed) > 0 && !slices.ContainsFunc(changed, saysMore)
}

func namesOf(a, b map[string]attribute.Value) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(names)
	return slices.Compact(names)
}

// wordEnd matches the last letter of a word, or of an acronym, and the start of the next word.
var wordEnd = regexp.MustCompile(`([a-z0-9])([A-Z])|([A-Z])([A-Z][a-z])`)

// Words spells a name as Terraform does: TLSSecurityPolicy becomes tls_security_policy.
func Words(name string) string {
	if strings.ToLower(name) == name {
		return name
	}
	return strings.ToLower(wordEnd.ReplaceAllString(name, "$1${3}_$2$4"))
}
