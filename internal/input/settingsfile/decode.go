package settingsfile

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
)

// maxFaults is how many faults are listed. The rest are counted.
const maxFaults = 50

// reader walks the YAML by the JSON tags of the settings, which the library cannot do while keeping line numbers.
// A path names a value from the top of the file, as in ".accounts[0].id".
type reader struct {
	name     string
	lines    map[string]int // by path
	faults   []error
	unlisted int // faults beyond maxFaults
}

// fail records a fault at a path.
func (r *reader) fail(path, message string) {
	if len(r.faults) == maxFaults {
		r.unlisted++
		return
	}
	key := strings.TrimPrefix(path, ".")
	r.faults = append(r.faults, fmt.Errorf("%s:%d: %s: %s", r.name, r.lineOf(path), key, message))
}

// lineOf returns a path's line or, if the file does not have that key, the line of the nearest one above it.
func (r *reader) lineOf(path string) int {
	for r.lines[path] == 0 && path != "" {
		parentEnd := max(0, strings.LastIndexAny(path, ".["))
		path = path[:parentEnd]
	}
	return max(1, r.lines[path])
}

// err joins the faults, and is nil if there is none.
func (r *reader) err() error {
	listed := errors.Join(r.faults...)
	if r.unlisted == 0 {
		return listed
	}
	return fmt.Errorf("%w\n%s: and %s", listed, r.name, finding.Count(r.unlisted, "more fault"))
}

// decode reads a node into a value of any type that the settings use. A null leaves the default in place.
func (r *reader) decode(node *yaml.Node, into reflect.Value, path string) {
	if r.lines[path] == 0 {
		r.lines[path] = node.Line
	}
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node.Tag == "!!null" {
		return
	}
	_, parsesText := into.Addr().Interface().(encoding.TextUnmarshaler)
	switch kind := into.Kind(); {
	case kind == reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		r.decode(node, into.Elem(), path)
	case kind == reflect.Struct && !parsesText:
		r.decodeStruct(node, into, path)
	case kind == reflect.Map:
		r.decodeMap(node, into, path)
	case into.Type() == reflect.TypeFor[settings.Emails]() && node.Kind == yaml.ScalarNode:
		into.Set(reflect.ValueOf(oneEmail(node.Value)))
	case kind == reflect.Slice:
		r.decodeList(node, into, path)
	default:
		if err := decodeScalar(node, into); err != nil {
			r.fail(path, err.Error())
		}
	}
}

// oneEmail is the list that a single value stands for. An empty string means no address.
func oneEmail(address string) settings.Emails {
	if address == "" {
		return nil
	}
	return settings.Emails{address}
}

func decodeScalar(node *yaml.Node, into reflect.Value) error {
	if node.Kind != yaml.ScalarNode {
		return errors.New("must be a single value")
	}
	target := into.Addr().Interface()
	if parser, parsesText := target.(encoding.TextUnmarshaler); parsesText {
		return parser.UnmarshalText([]byte(node.Value))
	}
	if into.Kind() == reflect.String {
		into.SetString(node.Value) // as written, so that an account id keeps its leading zeros
		return nil
	}
	isFraction := node.Tag == "!!float" // the library would round it
	if !isFraction && node.Decode(target) == nil {
		return nil
	}
	if into.Kind() == reflect.Bool {
		return fmt.Errorf("%q is not true or false", node.Value)
	}
	return fmt.Errorf("%q is not a whole number", node.Value)
}

func (r *reader) decodeList(node *yaml.Node, into reflect.Value, path string) {
	if node.Kind != yaml.SequenceNode {
		r.fail(path, "must be a list")
		return
	}
	into.Set(reflect.MakeSlice(into.Type(), len(node.Content), len(node.Content)))
	for i, item := range node.Content {
		r.decode(item, into.Index(i), path+"["+strconv.Itoa(i)+"]")
	}
}

func (r *reader) decodeStruct(node *yaml.Node, into reflect.Value, path string) {
	var keys []string
	fields := map[string]reflect.Value{}
	for field, value := range into.Fields() {
		key := field.Tag.Get("json")
		keys = append(keys, key)
		fields[key] = value
	}
	r.eachMember(node, path, func(key string, value *yaml.Node) {
		field, known := fields[key]
		if !known {
			r.fail(path+"."+key, "unknown key; here there are "+strings.Join(keys, ", "))
			return
		}
		r.decode(value, field, path+"."+key)
	})
}

// decodeMap reads a mapping whose keys are the user's own, such as tags.
func (r *reader) decodeMap(node *yaml.Node, into reflect.Value, path string) {
	into.Set(reflect.MakeMap(into.Type()))
	r.eachMember(node, path, func(key string, value *yaml.Node) {
		decoded := reflect.New(into.Type().Elem()).Elem()
		r.decode(value, decoded, path+"."+key)
		into.SetMapIndex(reflect.ValueOf(key), decoded)
	})
}

// eachMember visits the keys of a mapping, and notes their lines. A repeated key is a fault.
func (r *reader) eachMember(node *yaml.Node, path string, visit func(key string, value *yaml.Node)) {
	if node.Kind != yaml.MappingNode {
		r.fail(path, "must be a map of keys and values")
		return
	}
	for i := 0; i < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		memberPath := path + "." + key.Value
		repeated := r.lines[memberPath] != 0
		r.lines[memberPath] = key.Line
		if repeated {
			r.fail(memberPath, "is given twice")
			continue
		}
		visit(key.Value, value)
	}
}
