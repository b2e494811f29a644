// Package cfn turns CloudFormation templates, and CDK's cloud assemblies, into plans: it compares each new template
// with the deployed one, as an update of the stack would.
//
// A change set is not used. It needs the deploy role, cuts long policies short, and can leave changes out.
//
// Each side's functions are applied as far as they can be. What only CloudFormation knows, such as a generated name,
// becomes a plan.Symbol that is spelled alike on both sides unless the resource behind it is replaced.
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
