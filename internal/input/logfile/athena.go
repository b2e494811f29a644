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
	c := structConverter{rest: text}
	if err := c.convertStruct(MaxDepth); err != nil {
		return nil, err
	}
	if c.rest != "" {
		return nil, errNotAStruct
	}
	return c.json, nil
}

// structConverter takes text off the front of rest, and appends what it means to json.
type structConverter struct {
	rest string
	json []byte
}

// convertStruct converts one struct, with room for that many levels of nesting.
func (c *structConverter) convertStruct(room int) error {
	if !strings.HasPrefix(c.rest, "{") {
		return errNotAStruct
	}
	if room == 0 {
		return errTooDeep
	}
	c.convert(1, "{")
	for separator := ""; !strings.HasPrefix(c.rest, "}"); separator = "," {
		member := memberStart.FindStringSubmatch(c.rest)
		if member == nil {
			return errNotAStruct
		}
		c.convert(len(member[0]), separator+`"`+member[1]+`":`)
		if !strings.HasPrefix(c.rest, "{") {
			c.convertText()
		} else if err := c.convertStruct(room - 1); err != nil {
			return err
		}
	}
	c.convert(1, "}")
	return nil
}

func (c *structConverter) convertText() {
	text := c.rest[:endOfText(c.rest)]
	if text == "null" {
		c.convert(len(text), text)
		return
	}
	quoted, _ := json.Marshal(text) // a string cannot fail
	c.convert(len(text), string(quoted))
}

// convert replaces the next n bytes with some JSON.
func (c *structConverter) convert(n int, json string) {
	c.rest = c.rest[n:]
	c.json = append(c.json, json...)
}

// endOfText finds where a value that is not a struct ends: at the closing brace or the next member.
func endOfText(text string) int {
	for i := range len(text) {
		atNextMember := strings.HasPrefix(text[i:], ", ") && memberStart.MatchString(text[i:])
		if text[i] == '}' || atNextMember {
			return i
		}
	}
	return len(text)
}
