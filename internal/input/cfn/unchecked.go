package cfn

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
)

// These say what bears on access among the types that have no describer.
var (
	accessType = regexp.MustCompile(`^AWS::(IAM|SSO|IdentityStore|RAM|LakeFormation|RolesAnywhere)::|` +
		`Policy$|Permissions?$|Grant$|RoleAttachment$|^AWS::Serverless::(Connector|Application)$|` +
		`^AWS::CloudFormation::StackSet$|::MODULE$`)
	// These have "policy" in their names in another sense, or hold no access of their own.
	harmlessType = regexp.MustCompile(`(Scaling|Lifecycle|Cache|OriginRequest|ResponseHeaders|ContinuousDeployment|` +
		`Scheduling|DataProtection|Resiliency)Policy$|^AWS::IAM::(ServiceLinkedRole|ServerCertificate|VirtualMFADevice)$`)
	// A change to one of these properties can take access away.
	policyProperty = regexp.MustCompile(`^(Policy|Policies|AccessPolicies|AccessControl|PermissionsBoundary|` +
		`PodIdentityAssociations|Connectors|Auth|\w*(PolicyDocument|ResourcePolicy|FileSystemPolicy|AccessPolicy))$`)
	// One of these gives a workload its role, and loses it only by going.
	roleProperty = regexp.MustCompile(`(Role|RoleArn|RoleARN|InstanceProfile)$`)
	accessCall   = regexp.MustCompile(`(?i)policy|permission|grant|role|accessentry`)
)

// whyUnchecked says why a change may take access away in a way that is not followed. It is empty if it cannot. Either
// resource may be nil.
func whyUnchecked(old, next *resource, action plan.Action) string {
	r := cmp.Or(next, old)
	switch {
	case action == plan.Forget:
		return ""
	case r.typeName == nestedType:
		return whyNestedIsUnchecked(r, old, action)
	case r.typeName == cdkManifest && action != plan.Keep && old != nil && dropsKubernetesAccess(old, next):
		return "changes or deletes Kubernetes roles, bindings or service accounts, which are not followed"
	case describers[r.typeName] != nil:
		return whyConditionsAreUnchecked(old, next)
	case action == plan.Keep || resourceTypes[r.typeName].holder != "":
		return ""
	default:
		return whyOtherIsUnchecked(old, next)
	}
}

// whyOtherIsUnchecked judges a change to a resource whose type has no describer.
func whyOtherIsUnchecked(old, next *resource) string {
	r := cmp.Or(next, old)
	switch {
	case r.typeName == "Custom::AWS" && (callsOnAccess(old) || callsOnAccess(next)):
		return "makes an AWS call on a policy or a role, which is not followed"
	case accessType.MatchString(r.typeName) && !harmlessType.MatchString(r.typeName):
		// A new one can overwrite a policy, or deny.
		if old != nil || strings.HasSuffix(r.typeName, "Policy") {
			return "is an " + r.typeName + ", whose effect on access is not known"
		}
	case old != nil && next != nil:
		if names := changedAccessProperties(next); len(names) > 0 {
			return "changes " + finding.List(names, 3) + ", whose effect on access is not known for an " + r.typeName
		}
	}
	return ""
}

func whyNestedIsUnchecked(r, old *resource, action plan.Action) string {
	isSame := action == plan.Keep && r.sameUpload(old)
	if r.nestedSide() != nil || isSame {
		return ""
	}
	return "is a nested stack that may change, and its template is missing on one side: give a cdk.out, or keep " +
		"each side's templates in a folder of its own"
}

func whyConditionsAreUnchecked(old, next *resource) string {
	if old == nil || next == nil {
		return ""
	}
	oldNames, oldPlaces := old.undecided()
	names, places := next.undecided()
	if slices.Equal(oldPlaces, places) {
		return ""
	}
	names = slices.Compact(slices.Sorted(slices.Values(append(names, oldNames...))))
	return "changes what depends on the condition " + finding.List(names, 3) + ", which cannot be decided: give " +
		"--parameter, --region or --account"
}

func callsOnAccess(r *resource) bool {
	return r != nil && slices.ContainsFunc([]string{"Create", "Update", "Delete"}, func(name string) bool {
		action := strings.ToLower(parseJSON([]byte(r.property(name).text())).get("action").value)
		isRead := strings.HasPrefix(action, "get") || strings.HasPrefix(action, "list") ||
			strings.HasPrefix(action, "describe")
		return !isRead && accessCall.MatchString(action)
	})
}

func changedAccessProperties(r *resource) []string {
	return slices.DeleteFunc(r.changed(), func(name string) bool {
		// SAM makes a function's permissions and some of its policies from its events.
		isSAMEvents := name == "Events" && strings.HasPrefix(r.typeName, "AWS::Serverless::")
		losesRole := roleProperty.MatchString(name) && r.property(name).kind == absent
		return !policyProperty.MatchString(name) && !isSAMEvents && !losesRole
	})
}

// checkMacros lists what a macro would expand, where the templates differ. Serverless and LanguageExtensions leave
// the other resources as they are written.
func (c *comparison) checkMacros(old, next *side) {
	if old == nil || next == nil || old.Template.root.equal(next.Template.root) {
		return
	}
	for _, name := range append(old.section("Transform").texts(), next.section("Transform").texts()...) {
		if !strings.HasPrefix(name, "AWS::Serverless") && !strings.HasPrefix(name, "AWS::LanguageExtensions") {
			c.uncheck(next.address+"Transform", "runs a macro, which can change any resource")
			break
		}
	}
	if strings.Contains(next.Template.root.json(), `"Fn::Transform":`) {
		c.uncheck(next.address+"Fn::Transform", "includes text that is not in the template, and that may change")
	}
	if !old.section("Globals").equal(next.section("Globals")) {
		c.uncheck(next.address+"Globals", "changes what SAM gives every function, which is not followed")
	}
	for _, id := range idsOf(old, next) {
		before, after := old.section("Resources").get(id), next.section("Resources").get(id)
		// A loop's collection can be a parameter or a mapping, so it can change while the loop does not.
		sameInputs := old.section("Parameters").equal(next.section("Parameters")) &&
			old.section("Mappings").equal(next.section("Mappings"))
		if isMacro(id) && (!before.equal(after) || !sameInputs) {
			c.uncheck(next.address+id, "is expanded by CloudFormation, and may change")
		}
	}
}

// checkSwitchedOff lists a resource that a condition leaves out on both sides and that changes, where a parameter's
// default was taken for its value. The stack may have been given another.
func (c *comparison) checkSwitchedOff(old, next *side, id string) {
	if old == nil || next == nil || len(c.defaulted) == 0 {
		return
	}
	before := old.section("Resources").get(id)
	if describers[before.get("Type").value] != nil && !before.equal(next.section("Resources").get(id)) {
		c.uncheck(next.address+id, "changes, and is left out by the condition "+before.get("Condition").value+
			" if the parameters have their defaults: give the stack's values with --parameter")
	}
}
