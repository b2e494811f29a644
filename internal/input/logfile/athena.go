package logfile

import (
	"errors"
	"regexp"
	"strings"

	"github.com/goccy/go-json"
)

var errNotAStruct = errors.New("neither JSON nor a whole struct such as {type=IAMUser, arn=...}")

// memberStart matches the start of a struct's member. Athena quotes nothing, and a session name can hold commas and
// equals signs, but never a space.
var memberStart = regexp.MustCompile(`^(?:, )?([\w:-]+)=`)

// structToJSON converts a struct or a list as Athena and CloudTrail Lake print it:
// {type=AssumedRole, sessioncontext={attributes=null}}. Lake leaves JSON, such as a policy's text, inside as it is.
func structToJSON(text string) (json.RawMessage, error) {
	c := structConverter{rest: text}
	if !c.startsWith("{") && !c.startsWith("[") {
		return nil, errNotAStruct
	}
	if err := c.convertValue("", MaxDepth); err != nil {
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

func (c *structConverter) startsWith(prefix string) bool { return strings.HasPrefix(c.rest, prefix) }

// convertValue converts the value of a member, with room for that many levels of nesting.
func (c *structConverter) convertValue(member string, room int) error {
	isNested := c.startsWith("{") || c.startsWith("[")
	switch {
	case !isNested:
		text := c.rest[:endOfText(c.rest)]
		c.convert(len(text), string(scalarJSON(member, text)))
		return nil
	case room == 0:
		return errTooDeep
	case c.copyJSON():
		return nil
	case c.startsWith("["):
		return c.convertList(room - 1)
	default:
		return c.convertStruct(room - 1)
	}
}

// copyJSON passes on an object or a list that is JSON already, and reports whether there was one.
func (c *structConverter) copyJSON() bool {
	if memberStart.MatchString(c.rest[1:]) {
		return false
	}
	var value json.RawMessage
	if json.NewDecoder(strings.NewReader(c.rest)).Decode(&value) != nil {
		return false
	}
	c.convert(len(value), string(value))
	c.rest = strings.TrimLeft(c.rest, "\r\n") // a heredoc's last line feed
	return true
}

func (c *structConverter) convertStruct(room int) error {
	c.convert(1, "{")
	for separator := ""; !c.startsWith("}"); separator = "," {
		member := memberStart.FindStringSubmatch(c.rest)
		if member == nil {
			return errNotAStruct
		}
		c.convert(len(member[0]), separator+`"`+member[1]+`":`)
		if err := c.convertValue(member[1], room); err != nil {
			return err
		}
	}
	c.convert(1, "}")
	return nil
}

// convertList converts a list of structs, or of texts that hold no comma or bracket.
func (c *structConverter) convertList(room int) error {
	c.convert(1, "[")
	for {
		if c.startsWith("{") {
			if err := c.convertValue("", room); err != nil {
				return err
			}
		} else if end := strings.IndexAny(c.rest, ",]"); end > 0 {
			c.convert(end, string(quoteJSON(c.rest[:end])))
		} else {
			return errNotAStruct
		}
		switch {
		case c.startsWith("]"):
			c.convert(1, "]")
			return nil
		case !c.startsWith(", "):
			return errNotAStruct
		}
		c.convert(len(", "), ",")
	}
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
