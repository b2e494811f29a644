// Package settingsfile reads holdfast.yaml. Every error names the file and the line.
package settingsfile

import (
	"bytes"
	"encoding"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"reflect"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"holdfast/internal/core/settings"
)

// Where the settings are looked for when no path is given.
const (
	Variable    = "HOLDFAST_SETTINGS"
	DefaultPath = "holdfast.yaml"
)

// Load reads the file at a path. With no path it tries the Variable and then DefaultPath, which need not exist.
func Load(path string) (*settings.Settings, error) {
	if path == "" {
		path = os.Getenv(Variable)
	}
	optional := path == ""
	if optional {
		path = DefaultPath
	}
	text, err := os.ReadFile(path)
	if err != nil && (!optional || !errors.Is(err, fs.ErrNotExist)) {
		return nil, fmt.Errorf("read settings: %w", err)
	}
	return Parse(path, text)
}

// Parse reads settings over their defaults, and reports every fault at once.
func Parse(name string, text []byte) (*settings.Settings, error) {
	s := settings.Default()
	var root, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&root); err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s:%d: the settings are one YAML document, and a second starts here", name, second.Line)
	}
	r := &reader{name: name, lines: map[string]int{}}
	if len(root.Content) > 0 {
		r.decode(root.Content[0], reflect.ValueOf(&s).Elem(), "")
	}
	if len(r.faults) == 0 {
		r.validate(&s)
	}
	if err := errors.Join(r.faults...); err != nil {
		return nil, err
	}
	return &s, nil
}

// reader walks the YAML by the JSON tags of the settings, which the library cannot do while keeping line numbers.
type reader struct {
	name   string
	lines  map[string]int
	faults []error
}

// fail records a fault at a key or, if the file does not have that key, at the nearest one above it.
func (r *reader) fail(path, message string) {
	at := path
	for r.lines[at] == 0 && at != "" {
		at = at[:max(0, strings.LastIndexAny(at, ".["))]
	}
	r.faults = append(r.faults, fmt.Errorf("%s:%d: %s: %s", r.name, max(1, r.lines[at]), strings.TrimPrefix(path, "."), message))
}

func (r *reader) decode(node *yaml.Node, into reflect.Value, path string) {
	if r.lines[path] == 0 {
		r.lines[path] = node.Line
	}
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	text, isText := into.Addr().Interface().(encoding.TextUnmarshaler)
	switch kind := into.Kind(); {
	case node.Tag == "!!null":
	case kind == reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		r.decode(node, into.Elem(), path)
	case kind == reflect.Struct && !isText:
		r.decodeStruct(node, into, path)
	case kind == reflect.Slice && node.Kind != yaml.SequenceNode:
		r.fail(path, "must be a list")
	case kind == reflect.Slice:
		into.Set(reflect.MakeSlice(into.Type(), len(node.Content), len(node.Content)))
		for i, item := range node.Content {
			r.decode(item, into.Index(i), path+"["+strconv.Itoa(i)+"]")
		}
	case node.Kind != yaml.ScalarNode:
		r.fail(path, "must be a single value")
	case isText:
		if err := text.UnmarshalText([]byte(node.Value)); err != nil {
			r.fail(path, err.Error())
		}
	case kind == reflect.String:
		into.SetString(node.Value) // as written, so that an account id keeps its leading zeros
	case node.Decode(into.Addr().Interface()) != nil || node.Tag == "!!float":
		r.fail(path, fmt.Sprintf("%q is not %s", node.Value, map[reflect.Kind]string{reflect.Bool: "true or false", reflect.Int: "a whole number"}[kind]))
	}
}

func (r *reader) decodeStruct(node *yaml.Node, into reflect.Value, path string) {
	if node.Kind != yaml.MappingNode {
		r.fail(path, "must be a map of keys and values")
		return
	}
	var keys []string
	fields := map[string]reflect.Value{}
	for field, value := range into.Fields() {
		keys, fields[field.Tag.Get("json")] = append(keys, field.Tag.Get("json")), value
	}
	for i := 0; i < len(node.Content); i += 2 {
		key, at := node.Content[i].Value, path+"."+node.Content[i].Value
		repeated := r.lines[at] != 0
		r.lines[at] = node.Content[i].Line
		switch field, known := fields[key]; {
		case !known:
			r.fail(at, "unknown key; here there are "+strings.Join(keys, ", "))
		case repeated:
			r.fail(at, "is given twice")
		default:
			r.decode(node.Content[i+1], field, at)
		}
	}
}
