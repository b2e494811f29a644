package terraform

import (
	"encoding/json"
	"fmt"
	"strconv"

	"holdfast/internal/core/plan"
	"holdfast/internal/input/attribute"
	"holdfast/internal/input/awsprovider"
)

// decodeValues decodes the attributes of an instance, and of its state before the refresh.
func (in *instance) decodeValues(drift *resourceChange) error {
	c := in.entry.Change
	in.Before = valueOf(c.Before, nil, c.BeforeSensitive)
	switch in.Action {
	case plan.Keep:
		in.After = in.Before
	case plan.Delete, plan.Forget:
	default:
		in.After = valueOf(c.After, c.AfterUnknown, c.AfterSensitive)
	}
	if drift != nil && in.entry.Deposed == "" {
		in.Stored = valueOf(drift.Change.Before, nil, drift.Change.BeforeSensitive)
	}
	lacksBefore := in.Before.Fields == nil && (in.Action == plan.Update || in.Action.Deletes())
	lacksAfter := in.After.Fields == nil && in.Action.Writes()
	if (lacksBefore || lacksAfter) && awsprovider.Reads(in.Type) {
		return fmt.Errorf("the change of %s lacks its values: give the plan as `show -json` wrote it", in.entry.Address)
	}
	return nil
}

// valueOf joins a value to its two masks. A mask has the shape of the value, with true at each marked part.
func valueOf(value, unknown, sensitive json.RawMessage) attribute.Value {
	return join(decodeAny(value), decodeAny(unknown), decodeAny(sensitive))
}

// decodeAny decodes a part of the plan, which has been found to be JSON already. It is nil if the part is missing.
func decodeAny(data json.RawMessage) any {
	var value any
	if string(data) == "{}" || json.Unmarshal(data, &value) != nil {
		return nil
	}
	return value
}

func join(value, unknown, sensitive any) attribute.Value {
	v := attribute.Value{Unknown: unknown == true, Secret: sensitive == true}
	unknownFields, _ := unknown.(map[string]any)
	if value == nil && len(unknownFields) > 0 {
		value = map[string]any{}
	}
	switch value := value.(type) {
	case string:
		v.Text = value
	case bool:
		v.Text = strconv.FormatBool(value)
	case float64:
		v.Text = strconv.FormatFloat(value, 'f', -1, 64)
	case []any:
		v.List = make([]attribute.Value, len(value))
		for i, item := range value {
			v.List[i] = join(item, maskAt(unknown, i), maskAt(sensitive, i))
		}
	case map[string]any:
		v.Fields = make(map[string]attribute.Value, len(value))
		for name, field := range value {
			v.Fields[name] = join(field, unknownFields[name], maskOf(sensitive, name))
		}
		for name, mask := range unknownFields { // an unknown field is left out of the value
			if _, isThere := value[name]; !isThere {
				v.Fields[name] = join(nil, mask, maskOf(sensitive, name))
			}
		}
	}
	return v
}

// maskAt gives an item's mask. A mask that is true covers everything within.
func maskAt(mask any, i int) any {
	if list, isList := mask.([]any); isList && i < len(list) {
		return list[i]
	}
	return mask == true
}

// maskOf gives a field's mask.
func maskOf(mask any, name string) any {
	if fields, isObject := mask.(map[string]any); isObject {
		return fields[name]
	}
	return mask == true
}

// stringsIn lists every text in a value.
func stringsIn(data json.RawMessage) []string { return textsOf(join(decodeAny(data), nil, nil)) }

func textsOf(v attribute.Value) []string {
	texts := []string{v.Text}
	if v.Text == "true" || v.Text == "false" {
		return nil
	}
	for _, item := range v.List {
		texts = append(texts, textsOf(item)...)
	}
	for _, field := range v.Fields {
		texts = append(texts, textsOf(field)...)
	}
	return texts
}
