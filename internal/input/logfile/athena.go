package logfile

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"
)

var errNotAStruct = errors.New("neither JSON nor a whole struct such as {type=IAMUser, arn=...}")

// memberStart matches the start of a struct's member. Athena quotes nothing, and a session name can hold commas and
// equals signs, but never a space.
var memberStart = regexp.MustCompile(`^(?:, )?(\w+)=`)

// structToJSON converts a struct as Athena prints it: {type=AssumedRole, sessioncontext={attributes=null}}.
func structToJSON(text string) (json.RawMessage, error) {
	out, rest, err := appendStruct(nil, text, MaxDepth)
	if err == nil && rest != "" {
		err = errNotAStruct
	}
	if err != nil {
		return nil, err
	}
	return out, nil
}

func appendStruct(out []byte, text string, room int) (_ []byte, rest string, err error) {
	text, opened := strings.CutPrefix(text, "{")
	switch {
	case !opened:
		return nil, "", errNotAStruct
	case room == 0:
		return nil, "", errTooDeep
	}
	out = append(out, '{')
	for separator := ""; !strings.HasPrefix(text, "}"); separator = "," {
		member := memberStart.FindStringSubmatch(text)
		if member == nil {
			return nil, "", errNotAStruct
		}
		out, text = append(out, separator+`"`+member[1]+`":`...), text[len(member[0]):]
		if strings.HasPrefix(text, "{") {
			if out, text, err = appendStruct(out, text, room-1); err != nil {
				return nil, "", err
			}
			continue
		}
		end := endOfText(text)
		value, _ := json.Marshal(text[:end]) // a string cannot fail
		if text[:end] == "null" {
			value = []byte("null")
		}
		out, text = append(out, value...), text[end:]
	}
	return append(out, '}'), text[1:], nil
}

func endOfText(text string) int {
	for i := range len(text) {
		if text[i] == '}' || strings.HasPrefix(text[i:], ", ") && memberStart.MatchString(text[i:]) {
			return i
		}
	}
	return len(text)
}
