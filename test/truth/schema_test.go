//go:build truth

package truth

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"holdfast/internal/core/plan"
	"holdfast/internal/input/terraform"
	"holdfast/test/emulator/moto"
)

// The test casts a wider net than the rule does, and these say what in it has nothing to do with who may call what.
// A new release of the provider may add to what they must say.
var (
	mayBePolicy = regexp.MustCompile(
		`(polic(y|ies)(_document|_text|_template|_body|_arns?)?|permissions?|principals|boundary)$`)
	mayBeGrant = regexp.MustCompile(`polic|permission|grant|principal`)

	otherArgument = regexp.MustCompile(`(routing|ssl|tls_security|termination|scheduling|lifecycle|autoscaling|` +
		`firewall|archive|delivery|filter|redrive|redrive_allow|replay|notification|browser)_polic\w*$`)
	otherType = regexp.MustCompile(`(stickiness|scaling|scheduling|protection|index|custom|lifecycle|backup|password|` +
		`negotiation|redirection|firewall|routing|protocol|resiliency|traffic|redrive|redrive_allow)_policy|` +
		`^aws_(cloudfront|fms|load_balancer|ec2_transit_gateway)_\w*policy`)
	// ownsItsPolicy matches the types that must have a policy, which goes when they do.
	ownsItsPolicy = regexp.MustCompile(`_(eks_capability|firewall|receipt_filter|browser_settings)$`)
)

// schemaBlock is a resource's schema, or that of a block or an object in it.
type schemaBlock struct {
	Attributes map[string]struct {
		Type               json.RawMessage
		NestedType         *schemaBlock `json:"nested_type"`
		Optional, Required bool
	}
	BlockTypes map[string]struct{ Block schemaBlock } `json:"block_types"`
}

// leaves lists the paths of the arguments that can be given text. A path's keys are joined by dots.
func (b schemaBlock) leaves(prefix string) []string {
	var paths []string
	for name, a := range b.Attributes {
		switch {
		case !a.Optional && !a.Required:
		case a.NestedType != nil:
			paths = append(paths, a.NestedType.leaves(prefix+name+".")...)
		default:
			paths = append(paths, leavesOfType(a.Type, prefix+name)...)
		}
	}
	for name, nested := range b.BlockTypes {
		paths = append(paths, nested.Block.leaves(prefix+name+".")...)
	}
	return paths
}

// leavesOfType reads a type such as "string", ["list", TYPE] or ["object", {NAME: TYPE}].
func leavesOfType(spelling json.RawMessage, path string) []string {
	var pair []json.RawMessage
	if json.Unmarshal(spelling, &pair) != nil {
		return slices.DeleteFunc([]string{path}, func(string) bool { return string(spelling) != `"string"` })
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(pair[1], &fields) != nil {
		return leavesOfType(pair[1], path)
	}
	var paths []string
	for name, field := range fields {
		paths = append(paths, leavesOfType(field, path+"."+name)...)
	}
	return paths
}

// TestTheProvidersSchema holds what check leaves unsaid to every type that the AWS provider has.
func TestTheProvidersSchema(t *testing.T) {
	tofu, err := moto.Tool(t.Context(), "tofu")
	if err != nil {
		t.Fatal(err)
	}
	s := &stack{t: t, dir: t.TempDir(), tofu: tofu, endpointAt: "http://127.0.0.1:9"}
	s.write(false)
	s.initialize()
	var all struct {
		Providers map[string]struct {
			Resources map[string]struct{ Block schemaBlock } `json:"resource_schemas"`
		} `json:"provider_schemas"`
	}
	err = json.Unmarshal(s.run("providers", "schema", "-json"), &all)
	resources := all.Providers["registry.terraform.io/hashicorp/aws"].Resources
	if err != nil || len(resources) < 1000 {
		t.Fatalf("%d schemas were read: %v", len(resources), err)
	}
	arguments := 0
	for resourceType, schema := range resources {
		isGrant := mayBeGrant.MatchString(resourceType)
		for _, path := range schema.Block.leaves("") {
			if mayBePolicy.MatchString(path) {
				arguments++
				isGrant = isGrant || schema.Block.Attributes[path].Required
				noPolicyChangesInSilence(t, resourceType, path)
			}
		}
		if isGrant && !otherType.MatchString(resourceType) && !ownsItsPolicy.MatchString(resourceType) {
			noGrantGoesInSilence(t, resourceType)
		}
	}
	t.Logf("%d arguments of %d types may be policies", arguments, len(resources))
}

// named holds what the types that are read need before they stand for anything.
const named = `"name": "n", "roles": ["r"], "principal_arn": "arn:aws:iam::123456789012:role/r"`

// at is an object that has a value at a path, through blocks. Each object also has some other members.
func at(path, value, others string) string {
	keys := strings.Split(path, ".")
	start := "{" + others + `, "`
	return start + strings.Join(keys, `": [`+start) + `": ` + value + strings.Repeat("}]", len(keys)-1) + "}"
}

// planned reads a plan of one change.
func planned(t *testing.T, resourceType, action, before, after, unknown string) *plan.Plan {
	text := fmt.Sprintf(`{"format_version": "1.2", "resource_changes": [{"address": "%s.x", "type": "%[1]s", "change":
		{"actions": [%q], "before": %s, "after": %s, "after_unknown": %s}}]}`, resourceType, action, before, after, unknown)
	p, err := terraform.Read("plan", []byte(text), false)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// isSilent reports whether a change is neither listed, nor shows in what its resource stands for.
func isSilent(p *plan.Plan) bool {
	return len(p.Unchecked) == 0 && reflect.DeepEqual(p.Resources[0].Before, p.Resources[0].After)
}

// noPolicyChangesInSilence uses values that are not in IAM's language, so that only the argument's name can tell.
func noPolicyChangesInSilence(t *testing.T, resourceType, path string) {
	text, other := `"two words"`, `"other words"`
	if strings.HasSuffix(path, "_arns") {
		text, other = "["+text+"]", "["+other+"]"
	}
	was, none, unknown := at(path, text, named), at(path, "null", named), at(path, "true", `"id": false`)
	changed := planned(t, resourceType, "update", was, at(path, other, named), "{}")
	undecided := planned(t, resourceType, "update", none, none, unknown)
	// A type that is read gives an unknown text to the rules, which say so.
	isRead := undecided.Resources[0].After != nil
	isOther := otherArgument.MatchString(path) || otherType.MatchString(resourceType)
	if !isOther && (isSilent(changed) || isSilent(undecided) && !isRead) {
		t.Errorf("%s %s changes in silence", resourceType, path)
	}

	isPartOfAResource := len(planned(t, resourceType, "delete", was, "null", "{}").Unchecked) == 0
	same := planned(t, resourceType, "update", was, was, "{}")
	fresh := planned(t, resourceType, "create", "null", was, "{}")
	if isPartOfAResource && len(same.Unchecked)+len(fresh.Unchecked) > 0 {
		t.Errorf("%s %s is in doubt though it stays, or is new", resourceType, path)
	}
}

func noGrantGoesInSilence(t *testing.T, resourceType string) {
	const values = "{" + named + "}"
	if isSilent(planned(t, resourceType, "delete", values, "null", "{}")) {
		t.Errorf("%s is deleted in silence", resourceType)
	}
	mayOverwrite := strings.HasSuffix(resourceType, "_policy") && resourceType != "aws_iot_policy"
	if mayOverwrite && isSilent(planned(t, resourceType, "create", "null", values, "{}")) {
		t.Errorf("%s is written in silence", resourceType)
	}
}
