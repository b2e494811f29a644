// Package cfn turns CloudFormation templates, and CDK's cloud assemblies, into plans: it compares each new template
// with the deployed one, as an update of the stack would.
//
// A change set is not used. It needs the deploy role, cuts long policies short, and can leave changes out.
//
// Each side's functions are applied as far as they can be. What only CloudFormation knows, such as a generated name,
// becomes a plan.Symbol that is spelled alike on both sides unless the resource behind it is replaced.
//
// What is taken into account, by type:
//
//   - AWS::IAM::{Role, User, Group, Policy, RolePolicy, UserPolicy, GroupPolicy, ManagedPolicy, UserToGroupAddition,
//     InstanceProfile, OIDCProvider}:
//     An update leaves others' policies alone. Old resources are deleted last, so an AWS::IAM::Policy with a new
//     logical id and the same name erases itself, unless CloudFormation refuses it.
//   - The policy of a bucket, queue, topic, key, secret, repository, event bus, function or log group;
//     AWS::Logs::ResourcePolicy, AWS::Lambda::Permission: Compared by meaning.
//   - AWS::ECS::{Service,TaskDefinition}: As in Terraform. A new revision counts as an update, so a policy that
//     refers to the definition does not change with it.
//   - AWS::EKS::{Cluster,AccessEntry,PodIdentityAssociation}, and CDK's cluster and aws-auth: A renamed CDK cluster
//     needs its creation role to keep eks:DeleteCluster on the old one.
//   - AWS::Serverless::Function: Its role, policies and events, under SAM's logical ids, so --against may be the
//     processed template. A policy template is held by its name, since its text is not known.
//   - Other custom resources: One that gives up a name is taken to need the deletes that its handler's old policy
//     allows on that name.
//
// DeletionPolicy and UpdateReplacePolicy apply. A resource that is created under a name which the stack still has
// would fail the update, and is listed as not checked. So are changes to SAM's other resources, connectors and Auth,
// to what a macro or Fn::ForEach expands, to a nested stack whose template is missing on one side, and to a property
// that only sometimes replaces its resource, such as a function's DurableConfig.
//
// What only CloudFormation knows is taken to be:
//
//   - A generated name: The deployed one if the stack was fetched. Otherwise <LogicalId>, and <new LogicalId> once it
//     is replaced. Text and Markdown give CDK's construct path.
//   - The account and region: Those of the cdk.out, --account and --region, the credentials, the snapshot or the
//     logs. Otherwise <AccountId> and <Region>, in the partition aws.
//   - A parameter: --parameter [STACK:]NAME=VALUE, the fetched stack's value, or the default. A NoEcho one and a
//     dynamic reference stay symbols, and are never printed.
//   - A condition that cannot be decided, or that a default decides while its other branch loses something: Both true
//     and false. A change under it is not checked, unless it only adds.
//
// Templates past one of these limits are refused:
//
//   - What the YAML aliases of one file stand for: 4 MiB.
//   - The depth of a value: 200.
//   - Nested stacks under one template: 2,500, and 10 deep.
//   - All that is worked out: the results of functions, a nested template for each use, and a policy's actions times
//     its resources for each holder: 64 MiB, plus 32 times the size of the new and the deployed templates.
package cfn

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"holdfast/internal/input/yamlsize"
)

// Template is a parsed template.
type Template struct {
	root node
	// length is that of its file, in bytes.
	length    int
	nestedIDs []string
}

// mostDepth is far deeper than any real template. Much of the work on a value is done again at each level above it.
const mostDepth = 200

// ErrNotTemplate is the error for JSON or YAML of some other kind.
var ErrNotTemplate = errors.New("it is not a CloudFormation template: it has no Resources")

// MayBeTemplate reports whether a file is worth parsing, and whether a fault in it is worth reporting as a template's.
func MayBeTemplate(data []byte) bool {
	return bytes.Contains(data, []byte("Resources")) || bytes.Contains(data, []byte(`"Changes"`))
}

// Parse reads a template in JSON or YAML, or the output of `aws cloudformation get-template`, in UTF-8 or UTF-16.
func Parse(data []byte) (*Template, error) {
	root, err := parseNode(data)
	if err != nil {
		return nil, err
	}
	if body := root.get("TemplateBody"); body.kind == scalar {
		root, err = parseNode([]byte(body.value))
	} else if body.kind == object {
		root = body
	}
	if err != nil {
		return nil, fmt.Errorf("its TemplateBody: %w", err)
	}
	if root.get("Changes").kind == list {
		return nil, errors.New("it is a change set, which cuts long policies short and can leave changes out: give " +
			"the new template, and the deployed one with --against")
	}
	if root.depth() > mostDepth {
		return nil, fmt.Errorf("its values are nested more than %d deep", mostDepth)
	}
	resources := root.get("Resources")
	if resources.kind != object {
		return nil, ErrNotTemplate
	}
	for _, id := range resources.keys() {
		if !isMacro(id) && resources.get(id, "Type").kind != scalar {
			return nil, fmt.Errorf("the resource %s has no Type", id)
		}
	}
	expandFunctions(root)
	isOther := func(id string) bool { return resources.get(id, "Type").value != nestedType }
	return &Template{root, len(data), slices.DeleteFunc(resources.keys(), isOther)}, nil
}

// isMacro reports whether a key among the resources stands for others, as Fn::ForEach and Fn::Transform do.
func isMacro(id string) bool { return strings.HasPrefix(id, "Fn::") }

func parseNode(data []byte) (node, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return node{}, err
	}
	// YAML's parser refuses some of JSON's escapes, and is much slower.
	if json.Valid(data) {
		return parseJSON(data), nil
	}
	var document yaml.Node
	err = yaml.Unmarshal(data, &document)
	if err != nil && bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		return node{}, fmt.Errorf("it is not JSON: %w", json.Unmarshal(data, &struct{}{}))
	}
	if err != nil {
		return node{}, fmt.Errorf("it is neither JSON nor YAML: %w", err)
	}
	if err := new(yamlsize.Aliases).Add(&document); err != nil {
		return node{}, err
	}
	return fromYAML(&document), nil
}

// parseJSON gives an absent node for text that is not JSON.
func parseJSON(data []byte) node {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return node{}
	}
	return fromJSON(value)
}

func fromJSON(value any) node {
	switch v := value.(type) {
	case string:
		return textNode(v)
	case json.Number:
		return textNode(v.String())
	case bool:
		return textNode(strconv.FormatBool(v))
	case []any:
		n := node{kind: list}
		for _, item := range v {
			n.items = append(n.items, fromJSON(item))
		}
		return n
	case map[string]any:
		n := node{kind: object, fields: make(map[string]node, len(v))}
		for key, field := range v {
			n.fields[key] = fromJSON(field)
		}
		return n
	default:
		return node{}
	}
}

func fromYAML(y *yaml.Node) node {
	var n node
	switch y.Kind {
	case yaml.DocumentNode:
		return fromYAML(y.Content[0])
	case yaml.AliasNode:
		return fromYAML(y.Alias)
	case yaml.SequenceNode:
		n.kind = list
		for _, item := range y.Content {
			n.items = append(n.items, fromYAML(item))
		}
	case yaml.MappingNode:
		n = fromMapping(y)
	case yaml.ScalarNode:
		if y.Tag != "!!null" {
			n = textNode(y.Value)
		}
	}
	return withShortForm(y.Tag, n)
}

func fromMapping(y *yaml.Node) node {
	n := node{kind: object, fields: map[string]node{}}
	var merged []node
	for i := 0; i+1 < len(y.Content); i += 2 {
		key, value := y.Content[i], fromYAML(y.Content[i+1])
		if key.Tag == "!!merge" {
			merged = value.list()
		} else {
			n.fields[key.Value] = value
		}
	}
	for _, base := range merged {
		for key, value := range base.fields {
			if _, isSet := n.fields[key]; !isSet {
				n.fields[key] = value
			}
		}
	}
	return n
}

// withShortForm turns a tag such as !Sub into the function that it stands for.
func withShortForm(tag string, argument node) node {
	name, isTagged := strings.CutPrefix(tag, "!")
	if !isTagged || name == "" || strings.HasPrefix(name, "!") {
		return argument
	}
	if name != "Ref" && name != "Condition" {
		name = "Fn::" + name
	}
	return node{kind: object, fields: map[string]node{name: argument}}
}
