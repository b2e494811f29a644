package cfn

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
	"holdfast/internal/input/attribute"
	"holdfast/internal/input/unread"
)

// These say what bears on access in CloudFormation alone. Package unread says the rest.
var (
	// expandingType matches the types that stand for other resources, which no template here shows.
	expandingType = regexp.MustCompile(`^AWS::Serverless::(Connector|Application)$|::MODULE$`)
	// samProperties are those from which SAM makes permissions and policies.
	samProperties = []string{
		"Events", "Connectors", "Auth", "DeadLetterQueue", "EventInvokeConfig", "FunctionUrlConfig",
	}
	// listsOfAccess are the properties that lose access by losing an item: an add-on's roles, or a provider's audiences.
	listsOfAccess = []string{"PodIdentityAssociations", "ClientIdList", "ClientIDList"}
	// One of these gives a workload its role, and loses it only by going.
	roleProperty = regexp.MustCompile(`(Role|RoleArn|RoleARN|InstanceProfile)$`)
	accessCall   = regexp.MustCompile(`(?i)policy|permission|grant|role|accessentry`)
)

// whyUnchecked says why a change may take access away in a way that is not followed. It is empty if it cannot. Either
// resource may be nil, and both have been described.
func whyUnchecked(old, next *resource, action plan.Action) string {
	r := cmp.Or(next, old)
	switch {
	case action == plan.Forget:
		return ""
	case r.typeName == nestedType:
		return whyNestedIsUnchecked(r, old, action)
	case action == plan.Keep:
		return whyConditionsAreUnchecked(old, next)
	case r.typeName == cdkManifest && old != nil && dropsKubernetesAccess(old, next):
		return "changes or deletes Kubernetes roles, bindings or service accounts, which are not followed"
	case dropsTargetRole(old, next):
		return plan.DropsTargetRole
	case r.typeName == "Custom::AWS" && (callsOnAccess(old) || callsOnAccess(next)):
		return "makes an AWS call on a policy or a role, which is not followed"
	case expandingType.MatchString(r.typeName) && old != nil:
		return "stands for other resources, which are not in the template"
	}
	return cmp.Or(whyConditionsAreUnchecked(old, next), unread.Why(unreadPart(old, next, action)),
		whyPropertiesAreUnchecked(old, next, action))
}

// unreadPart is a change without the properties that its describer has read.
func unreadPart(old, next *resource, action plan.Action) unread.Change {
	r := cmp.Or(next, old)
	c := unread.Change{Type: unreadType(r.typeName), Action: action}
	if old != nil && next != nil {
		c.Before, c.After = old.unreadProperties(), next.unreadProperties()
	}
	if old != nil && action == plan.Create { // it is replaced, and the old object is retained
		c.Action = plan.CreateThenDelete
	}
	c.OnNewResource = old == nil && unread.TakesOnCreate(c.Type) && next.isOnNewResource()
	return c
}

// unreadType spells a type as package unread does, so that AWS::EFS::FileSystem is efs_file_system. It is empty for a
// type that is understood, and for a service-linked role, whose policy is AWS's own.
func unreadType(name string) string {
	if isUnderstood(name) || name == "AWS::IAM::ServiceLinkedRole" {
		return ""
	}
	service, rest, _ := strings.Cut(strings.TrimPrefix(name, "AWS::"), "::")
	return strings.ToLower(service) + "_" + unread.Words(strings.ReplaceAll(rest, "::", ""))
}

func isUnderstood(typeName string) bool {
	return describers[typeName] != nil || resourceTypes[typeName].holder != ""
}

func (r *resource) unreadProperties() map[string]attribute.Value {
	properties := map[string]attribute.Value{}
	for _, name := range r.propertyNames() {
		if !slices.Contains(r.described, name) {
			properties[name] = r.property(name).asAttribute()
		}
	}
	return properties
}

// isOnNewResource reports whether a policy is put on something that the deployment creates: whether one of its
// properties is just a reference to a new resource of its own service, and not to another policy.
func (r *resource) isOnNewResource() bool {
	service, _, _ := strings.Cut(unreadType(r.typeName), "_")
	return slices.ContainsFunc(r.propertyNames(), func(name string) bool {
		function, argument, _ := r.definition.get("Properties", name).call()
		id, _, _ := strings.Cut(cmp.Or(argument.value, argument.arguments(1)[0].value), ".")
		target := r.find(id)
		if target == nil || function != "Ref" && function != "Fn::GetAtt" {
			return false
		}
		isNew := target.previous() == nil || target.replacement() != ""
		isOwnService := strings.HasPrefix(strings.ToLower(target.typeName), "aws::"+service+"::")
		isPolicy := strings.HasSuffix(target.typeName, "Policy") || unread.HoldsPolicy(name, r.property(name).asAttribute())
		return isNew && isOwnService && !isPolicy
	})
}

// whyPropertiesAreUnchecked judges the properties of a resource that stays which are no policies, and which can take
// access away all the same.
func whyPropertiesAreUnchecked(old, next *resource, action plan.Action) string {
	if old == nil || next == nil {
		return ""
	}
	for _, name := range next.changed() {
		isSAMs := next.losesSAMs(old, name)
		losesRole := roleProperty.MatchString(name) && next.property(name).kind == absent
		losesItem := slices.Contains(listsOfAccess, name) && dropsAny(old.property(name).list(), next.property(name).list())
		switch {
		case slices.Contains(next.described, name):
		case isSAMs || losesRole || losesItem:
			return "changes " + name + ", whose effect on access is not known for an " + next.typeName
		case action == plan.Update && slices.Contains(resourceTypes[next.typeName].mayBeReplacedBy, name):
			return "changes " + name + ", for which CloudFormation may replace it"
		}
	}
	return ""
}

// losesSAMs reports whether a change to one property may have SAM take something away. One that only adds an event or
// the like cannot, but a new Auth can.
func (r *resource) losesSAMs(old *resource, name string) bool {
	isSAMs := isSAM(r.typeName) || r.typeName == functionType
	if !isSAMs || !slices.Contains(samProperties, name) {
		return false
	}
	was, is := old.property(name), r.property(name)
	changes := func(key string) bool { return !was.get(key).equal(is.get(key)) }
	return name == "Auth" || was.kind != absent && was.kind != object || slices.ContainsFunc(was.keys(), changes)
}

// dropsAny reports whether some item of one list is not in another.
func dropsAny(items, kept []node) bool {
	isKept := map[string]bool{}
	for _, item := range kept {
		isKept[item.json()] = true
	}
	return slices.ContainsFunc(items, func(item node) bool { return !isKept[item.json()] })
}

// bearsOnAccess reports whether a resource, as it is written, is of a type that is read or has a policy in it.
func bearsOnAccess(definition node) bool {
	typeName := definition.get("Type").value
	return describers[typeName] != nil || isAccessType(typeName) ||
		unread.HoldsPolicy("", definition.get("Properties").asAttribute())
}

// isAccessType reports whether a type that is not read is itself a policy or a grant.
func isAccessType(typeName string) bool {
	return unread.Why(unread.Change{Type: unreadType(typeName), Action: plan.Delete}) != ""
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
	isUnrelated := !bearsOnAccess(old.definition) && !bearsOnAccess(next.definition)
	if slices.Equal(oldPlaces, places) || isUnrelated || next.onlyAdds(old) {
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

// checkMacros lists what a macro would expand, where the templates differ. Serverless and LanguageExtensions leave
// the other resources as they are written.
func (c *comparison) checkMacros(old, next *side) {
	if old == nil || next == nil || old.Template.root.equal(next.Template.root) {
		return
	}
	for _, name := range append(old.section("Transform").texts(), next.section("Transform").texts()...) {
		if !isSAM(name) && !strings.HasPrefix(name, "AWS::LanguageExtensions") {
			c.uncheck(next.address+"Transform", "runs a macro, which can change any resource")
			break
		}
	}
	if strings.Contains(next.Template.root.json(), `"Fn::Transform":`) {
		c.uncheck(next.address+"Fn::Transform", "includes text that is not in the template, and that may change")
	}
	authOf := func(s *side) node {
		return itemsNode(s.section("Globals").get("Api", "Auth"), s.section("Globals").get("HttpApi", "Auth"))
	}
	if !authOf(old).equal(authOf(next)) {
		c.uncheck(next.address+"Globals", "changes who may call every API, which is not followed")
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
	if !before.equal(next.section("Resources").get(id)) && bearsOnAccess(before) {
		c.uncheck(next.address+id, "changes, and is left out by the condition "+before.get("Condition").value+
			" if the parameters have their defaults: give the stack's values with --parameter")
	}
}
