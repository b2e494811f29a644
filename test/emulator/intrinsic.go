package emulator

// This file evaluates the intrinsic functions that the templates use.

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// holds decides one of the template's conditions. No condition always holds.
func (t *template) holds(condition string) bool {
	return condition == "" || t.resolve(t.Conditions[condition]) == true
}

// resolve replaces the intrinsic functions in a node by their values.
func (t *template) resolve(n node) node {
	switch n := n.(type) {
	case []node:
		list := make([]node, len(n))
		for i := range n {
			list[i] = t.resolve(n[i])
		}
		return list
	case map[string]node:
		return t.resolveObject(n)
	default:
		return n
	}
}

func (t *template) resolveObject(object map[string]node) node {
	if id, isRef := object["Ref"].(string); isRef {
		return t.ref(id)
	}
	if name, isCondition := object["Condition"].(string); isCondition {
		return t.holds(name)
	}
	if text, isSub := object["Fn::Sub"].(string); isSub {
		return os.Expand(text, func(id string) string { return fmt.Sprint(t.ref(id)) })
	}
	fields := make(map[string]node, len(object))
	for key, value := range object {
		fields[key] = t.resolve(value)
		if function, isFunction := strings.CutPrefix(key, "Fn::"); isFunction {
			return t.call(function, fields[key].([]node))
		}
	}
	return fields
}

// call applies a function to arguments that have been resolved.
func (t *template) call(function string, args []node) node {
	switch function {
	case "GetAtt":
		if args[1] == "Arn" {
			return t.arn(args[0].(string))
		}
		return t.name(args[0].(string))
	case "If":
		if t.holds(args[0].(string)) {
			return args[1]
		}
		return args[2]
	case "Join":
		var parts []string
		for _, part := range args[1].([]node) {
			parts = append(parts, fmt.Sprint(part))
		}
		return strings.Join(parts, args[0].(string))
	case "Split":
		return split(args[1].(string), args[0].(string))
	case "Select":
		return args[1].([]node)[int(args[0].(float64))]
	default:
		return decide(function, args)
	}
}

// decide applies one of the functions of conditions and template rules.
func decide(function string, args []node) bool {
	switch function {
	case "Equals":
		return args[0] == args[1]
	case "Not":
		return !args[0].(bool)
	case "Or":
		return slices.Contains(args, node(true))
	case "Contains":
		return slices.Contains(args[0].([]node), args[1])
	case "EachMemberEquals":
		differs := func(member node) bool { return member != args[1] }
		return !slices.ContainsFunc(args[0].([]node), differs)
	default:
		panic("the emulator does not know Fn::" + function)
	}
}

func split(text, separator string) []node {
	var items []node
	for item := range strings.SplitSeq(text, separator) {
		items = append(items, item)
	}
	return items
}
