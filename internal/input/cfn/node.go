package cfn

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"holdfast/internal/core/plan"
	"holdfast/internal/input/attribute"
)

type kind int

const (
	absent kind = iota
	scalar
	list
	object
	// either is the two branches of an Fn::If whose condition cannot be decided. Both count.
	either
)

// node is a value in a template, as written or with its functions applied. CloudFormation takes numbers and booleans
// for their text, and so does this. The zero node is a value that is not there.
type node struct {
	kind   kind
	value  string
	items  []node
	fields map[string]node
}

func textNode(text string) node { return node{kind: scalar, value: text} }

func listNode(texts []string) node {
	n := node{kind: list}
	for _, text := range texts {
		n.items = append(n.items, textNode(text))
	}
	return n
}

// eitherOf joins two branches. One that is absent leaves the other.
func eitherOf(a, b node) node {
	switch {
	case a.kind == absent:
		return b
	case b.kind == absent, a.equal(b):
		return a
	default:
		return node{kind: either, items: []node{a, b}}
	}
}

// get follows a path of keys.
func (n node) get(path ...string) node {
	for _, key := range path {
		if n.kind == either {
			n = eitherOf(n.items[0].get(key), n.items[1].get(key))
		} else {
			n = n.fields[key]
		}
	}
	return n
}

func (n node) keys() []string {
	if n.kind == either {
		return slices.Compact(slices.Sorted(slices.Values(append(n.items[0].keys(), n.items[1].keys()...))))
	}
	return slices.Sorted(maps.Keys(n.fields))
}

// list gives the items of a list, and any other value as a list of one.
func (n node) list() []node {
	switch n.kind {
	case absent:
		return nil
	case list, either:
		var all []node
		for _, item := range n.items {
			all = append(all, item.list()...)
		}
		return all
	default:
		return []node{n}
	}
}

func (n node) texts() []string {
	var texts []string
	for _, item := range n.list() {
		texts = append(texts, item.text())
	}
	return texts
}

// text is a scalar's value. Anything else that stands where a name should is a name that is not known.
func (n node) text() string {
	if n.kind == scalar || n.kind == absent {
		return n.value
	}
	return symbol("value " + n.digest())
}

// json writes the value with its keys in order, so that equal values give equal text.
func (n node) json() string {
	var out strings.Builder
	n.write(&out)
	return out.String()
}

func (n node) write(out *strings.Builder) {
	isObject := n.kind == object || n.kind == either && len(n.keys()) > 0 && !n.isStatement()
	switch {
	case n.kind == absent:
		out.WriteString("null")
	case n.kind == scalar:
		out.WriteString(quoted(n.value))
	case isObject:
		out.WriteString("{")
		for i, key := range n.keys() {
			out.WriteString(comma(i) + quoted(key) + ":")
			n.get(key).write(out)
		}
		out.WriteString("}")
	default:
		out.WriteString("[")
		for i, item := range n.members() {
			out.WriteString(comma(i))
			item.write(out)
		}
		out.WriteString("]")
	}
}

// isStatement tells a policy's statements, which an either keeps apart, from objects that it merges key by key.
func (n node) isStatement() bool { return n.get("Effect").kind != absent }

// members is the items of a list with each either in it spread out. Unlike list, it keeps a list in a list.
func (n node) members() []node {
	var all []node
	for _, item := range n.items {
		isSpread := item.kind == either || n.kind == either && item.kind == list
		if isSpread {
			all = append(all, item.members()...)
		} else {
			all = append(all, item)
		}
	}
	return all
}

func comma(i int) string {
	if i == 0 {
		return ""
	}
	return ","
}

// quoted leaves angle brackets as they are, so that a symbol in a policy's text can be searched for.
func quoted(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string cannot fail
	return strings.TrimSuffix(out.String(), "\n")
}

func (n node) equal(other node) bool {
	sameShape := n.kind == other.kind && n.value == other.value
	return sameShape && slices.EqualFunc(n.items, other.items, node.equal) &&
		maps.EqualFunc(n.fields, other.fields, node.equal)
}

// digest tells values apart without showing them.
func (n node) digest() string {
	sum := sha256.Sum256([]byte(n.json()))
	return hex.EncodeToString(sum[:4])
}

// document is the text of a policy, which a template gives as an object or as a string. It is empty if absent.
func (n node) document() string {
	if n.kind == scalar || n.kind == absent {
		return n.value
	}
	return n.json()
}

// asAttribute gives the value in the form that all tools share. An either is the list of its branches.
func (n node) asAttribute() attribute.Value {
	v := attribute.Value{Text: n.value}
	for _, item := range n.members() {
		v.List = append(v.List, item.asAttribute())
	}
	if n.kind == object {
		v.Fields = make(map[string]attribute.Value, len(n.fields))
	}
	for key, field := range n.fields {
		v.Fields[key] = field.asAttribute()
	}
	return v
}

func (n node) depth() int {
	deepest := 0
	for _, item := range n.items {
		deepest = max(deepest, item.depth())
	}
	for _, field := range n.fields {
		deepest = max(deepest, field.depth())
	}
	return deepest + 1
}

// walk visits the value and everything in it.
func (n node) walk(visit func(node)) {
	visit(n)
	for _, item := range n.items {
		item.walk(visit)
	}
	for _, field := range n.fields {
		field.walk(visit)
	}
}

// inSymbol replaces what would split an ARN, match as a wildcard, or end a string in JSON.
var inSymbol = strings.NewReplacer(
	":", ".", "/", ".", "*", "_", "?", "_", "$", "_", `"`, "_", `\`, "_", "<", "", ">", "",
)

func symbol(reference string) string { return plan.Symbol(inSymbol.Replace(reference)) }
