package logfile

import (
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-json"
)

// tree puts flattened columns back together as JSON. The zero value is an empty object.
type tree struct {
	name     string
	value    json.RawMessage // nil unless this is a leaf
	children []*tree
}

// set gives a value to the member at a path. A path that is too deep is passed over, since no field is that deep.
func (t *tree) set(path []string, value json.RawMessage) {
	const deepest = 16
	if len(path) > deepest {
		return
	}
	for _, name := range path {
		at := slices.IndexFunc(t.children, func(child *tree) bool { return child.name == name })
		if at < 0 {
			at, t.children = len(t.children), append(t.children, &tree{name: name})
		}
		t = t.children[at]
	}
	t.value = value
}

// isList reports whether the members are numbered, as in tags.0.key.
func (t *tree) isList() bool {
	isNamed := func(child *tree) bool {
		_, err := strconv.Atoi(child.name)
		return err != nil
	}
	return len(t.children) > 0 && !slices.ContainsFunc(t.children, isNamed)
}

func (t *tree) appendJSON(out []byte) []byte {
	if t.value != nil {
		return append(out, t.value...)
	}
	isList, brackets := t.isList(), "{}"
	if isList {
		brackets = "[]"
	}
	out = append(out, brackets[0])
	for i, child := range t.children {
		if i > 0 {
			out = append(out, ',')
		}
		if !isList {
			out = append(append(out, quoteJSON(child.name)...), ':')
		}
		out = child.appendJSON(out)
	}
	return append(out, brackets[1])
}

func quoteJSON(text string) json.RawMessage {
	quoted, _ := json.Marshal(text) // a string cannot fail
	return quoted
}

// scalarJSON gives the JSON of a value that was printed with no quotes. A name stays text even if it reads "true".
func scalarJSON(member, text string) json.RawMessage {
	isFlag := (text == "true" || text == "false") && !strings.HasSuffix(strings.ToLower(member), "name")
	isTag := strings.EqualFold(member, "value") || strings.EqualFold(member, "key")
	if text == "null" || isFlag && !isTag {
		return json.RawMessage(text)
	}
	return quoteJSON(text)
}
