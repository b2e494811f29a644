package awsprovider

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"holdfast/internal/core/plan"
	"holdfast/internal/input/attribute"
	"holdfast/internal/input/unread"
)

var kubernetesRBAC = regexp.MustCompile(`^kubernetes_(cluster_)?role(_binding)?(_v1)?$`)

func isManifest(resourceType string) bool {
	return slices.Contains([]string{"kubernetes_manifest", "kubectl_manifest", "kubernetes_annotations"}, resourceType)
}

// whyUnchecked gives the reason to list a change for what was not read of it. It is empty for one that cannot take
// access away.
func whyUnchecked(c *Change, read []string) string {
	switch {
	case !c.Action.Writes() && !c.Action.Deletes():
		return ""
	case isManifest(c.Type):
		return whyManifestUnchecked(c)
	case kubernetesRBAC.MatchString(c.Type) && c.Action != plan.Create:
		return "changes or deletes a Kubernetes role or binding, which is not followed"
	}
	rest := unread.Change{Action: c.Action, Before: maps.Clone(c.Before.Fields), After: maps.Clone(c.After.Fields)}
	for _, argument := range slices.Concat(read, c.Unchanged, c.leftToProvider()) {
		delete(rest.Before, argument)
		delete(rest.After, argument)
	}
	if types[c.Type] == nil {
		rest.Type = awsType(c.Type)
		rest.OnNewResource = c.Action == plan.Create && unread.TakesOnCreate(rest.Type) && c.isOnNewResource()
	}
	return unread.Why(rest)
}

// WritesOnResource reports whether a type puts a policy or a limit on some resource outside IAM.
func WritesOnResource(resourceType string) bool {
	return unread.TakesOnCreate(awsType(resourceType)) && serviceOf(resourceType) != "iam"
}

// awsType is a type's name without its provider's. It is empty for a type that is not AWS's.
func awsType(resourceType string) string {
	provider, name, _ := strings.Cut(resourceType, "_")
	if provider != "aws" && provider != "awscc" {
		return ""
	}
	return name
}

// leftToProvider lists the arguments that a replacement shows as changed only because the provider computes them
// anew, and that held nothing to lose. What a bucket or the like loses by being replaced is judged with the bucket.
func (c *Change) leftToProvider() []string {
	if !c.Action.Replaces() || c.Sets == nil {
		return nil
	}
	var arguments []string
	for _, side := range []attribute.Value{c.Before, c.After} {
		for argument := range side.Fields {
			heldNothing := c.After.Get(argument).Unknown && !unread.HoldsPolicy(argument, c.Before.Get(argument))
			if (heldNothing || types[c.Type] != nil) && !c.Sets(argument) {
				arguments = append(arguments, argument)
			}
		}
	}
	return arguments
}

// isOnNewResource reports whether a policy is put on something that the plan creates: whether one of its arguments
// names a new resource of its own service. What the policy's text names does not count, nor does a new policy that is
// being attached.
func (c *Change) isOnNewResource() bool {
	if c.Targets == nil {
		return false
	}
	for argument, value := range c.After.Fields {
		if argument == "region" || unread.HoldsPolicy(argument, value) {
			continue
		}
		isNamed := func(target *Change) bool {
			isNew := target.Action != plan.Update && serviceOf(target.Type) == serviceOf(c.Type)
			return isNew && !strings.HasSuffix(target.Type, "_policy") && target.mayBeCalled(argument, value)
		}
		if slices.ContainsFunc(c.Targets(argument, ""), isNamed) {
			return true
		}
	}
	return false
}

func serviceOf(resourceType string) string {
	service, _, _ := strings.Cut(awsType(resourceType), "_")
	return service
}

// mayBeCalled reports whether another resource's argument may name a new one. An id is not known before the apply, so
// one that is known is that of an older instance of the same block.
func (c *Change) mayBeCalled(argument string, value attribute.Value) bool {
	isOwnName := value.Text == c.After.Get("name").Text || value.Text == c.After.Get(argument).Text
	return value.Unknown || value.Text != "" && isOwnName
}

func whyManifestUnchecked(c *Change) string {
	marks := []string{"aws-auth", "rbac.authorization.k8s.io", "eks.amazonaws.com/role-arn", "iam.aws", "iam.services"}
	isAnnotation := c.Before.Get("annotations").Fields["eks.amazonaws.com/role-arn"].Text != ""
	if isAnnotation || c.Before.Mentions(marks...) || c.After.Mentions("aws-auth") {
		return "is a manifest that bears on access, which Holdfast does not read from a plan"
	}
	return ""
}
