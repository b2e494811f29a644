// Package attribute holds the values of a planned resource, in a form that belongs to no one tool.
package attribute

import (
	"fmt"
	"slices"
	"strings"
)

// Value is an attribute: a scalar, a list or an object. The zero value is null.
type Value struct {
	// Text is a string, or a number or boolean as JSON spells it.
	Text   string
	List   []Value
	Fields map[string]Value
	// Unknown means that the whole value is known only after the apply.
	Unknown bool
	// Secret means that the plan marks the value as sensitive. A reader sets it on all that such a value holds.
	Secret bool
}

// Get finds a field, and looks through a list of one block on the way. Every field of an unknown is unknown.
func (v Value) Get(path ...string) Value {
	for _, name := range path {
		if len(v.List) > 0 {
			v = v.List[0]
		}
		if v.Unknown {
			return v
		}
		v = v.Fields[name]
	}
	return v
}

// IsNull reports whether the value is absent, or an empty text.
func (v Value) IsNull() bool { return !v.Unknown && v.Text == "" && v.List == nil && v.Fields == nil }

// Has reports whether a list holds a text, or a block with that name.
func (v Value) Has(text string) bool {
	return slices.ContainsFunc(v.List, func(item Value) bool {
		return strings.EqualFold(item.Text, text) || strings.EqualFold(item.Fields["name"].Text, text)
	})
}

// Equals compares two values whose lists are sets. A null is an empty value, and an unknown equals nothing.
func (v Value) Equals(other Value) bool {
	if v.Unknown || other.Unknown || v.Text != other.Text || len(v.List) != len(other.List) {
		return false
	}
	for i, item := range v.List {
		if !item.Equals(other.List[i]) && !slices.ContainsFunc(other.List, item.Equals) {
			return false
		}
	}
	for name, field := range v.Fields {
		if !field.Equals(other.Fields[name]) {
			return false
		}
	}
	return len(v.Fields) == len(other.Fields)
}

// Mentions reports whether some text anywhere in the value holds one of some words.
func (v Value) Mentions(words ...string) bool {
	found := slices.ContainsFunc(words, func(word string) bool { return strings.Contains(v.Text, word) })
	for _, item := range v.List {
		found = found || item.Mentions(words...)
	}
	for _, field := range v.Fields {
		found = found || field.Mentions(words...)
	}
	return found
}

// Of converts what encoding/json has decoded.
func Of(decoded any) Value {
	var v Value
	switch decoded := decoded.(type) {
	case nil:
	case []any:
		for _, item := range decoded {
			v.List = append(v.List, Of(item))
		}
	case map[string]any:
		v.Fields = make(map[string]Value, len(decoded))
		for name, field := range decoded {
			v.Fields[name] = Of(field)
		}
	default:
		v.Text = fmt.Sprint(decoded)
	}
	return v
}
