package cloudtrail

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"holdfast/internal/core/policy"
	"holdfast/internal/core/service"
)

// How a place in a service.Path starts if it is not among the call's parameters.
const (
	inResponse  = "response."
	inResources = "resources."
)

// at follows a path to the first of its places that has a value. Failing that it gives the first that is there and
// empty, and otherwise a value that does not exist.
func (c *call) at(p service.Path) value {
	if p == c.testedPath {
		return c.tested
	}
	var fallback value
	for _, place := range p.Places() {
		found := c.follow(place)
		if found.Type != gjson.Null && found.Raw != `""` {
			return found
		}
		if found.Exists() && !fallback.Exists() {
			fallback = found
		}
	}
	return fallback
}

// follow goes to one place. Only a parameter itself must have the right type. What is inside one, or in the answer, is
// best effort, as services and exports give it many shapes.
func (c *call) follow(place string) value {
	if resourceType, isListed := strings.CutPrefix(place, inResources); isListed {
		return value{Result: gjson.Parse(quoted(c.resourceARN(resourceType)))}
	}
	if keys, isInResponse := strings.CutPrefix(place, inResponse); isInResponse {
		return inside(c.answer(), keys)
	}
	name, keys, isNested := strings.Cut(place, ".")
	parameter := c.find(name)
	if !isNested {
		return parameter
	}
	if !parameter.IsObject() && parameter.Type != gjson.Null {
		c.fail(fmt.Errorf("requestParameters: %s is not an object", name))
	}
	return inside(parameter.Result, keys)
}

// inside follows some keys, which are joined by dots, from an object.
func inside(object gjson.Result, keys string) value {
	for key := range strings.SplitSeq(keys, ".") {
		object = member(object, key)
	}
	return value{Result: object}
}

// answer is the call's response elements. They are copied to be searched, so that is done once.
func (c *call) answer() gjson.Result {
	if !c.elements.Exists() {
		c.elements = gjson.ParseBytes(c.ResponseElements)
	}
	return c.elements
}

func (c *call) passes(t service.Test) bool {
	c.tested, c.testedPath = c.at(t.Path), t.Path
	return t.Holds(c.tested.String(), c.tested.Exists())
}

func (c *call) text(p service.Path) string { return decoded[string](c.at(p)) }

func (c *call) requiredText(p service.Path) string {
	text := c.text(p)
	if text == "" {
		c.failMissing(parameterOf(p))
	}
	return text
}

func (c *call) list(p service.Path) []string {
	found := c.at(p)
	if found.Raw == `""` {
		return nil
	}
	return decoded[policy.List](found)
}

func (c *call) policy(p service.Path) string { return c.at(p).document() }

// parameterOf names a path in an error, by its first place among the call's parameters.
func parameterOf(p service.Path) string {
	for _, place := range p.Places() {
		if !strings.HasPrefix(place, inResponse) && !strings.HasPrefix(place, inResources) {
			return place
		}
	}
	return "answer that names what it made"
}

// logGroupName matches what CloudWatch Logs takes for a group's name.
var logGroupName = regexp.MustCompile(`^[\w./#-]{1,512}$`)

// logGroups gives the names at the first of a path's places that has any. They change no access, so a value of the
// wrong shape is left out, and is no error of the call's.
func (c *call) logGroups(p service.Path) []string {
	var names []string
	for _, place := range p.Places() {
		within := c.parameters
		place, isInResponse := strings.CutPrefix(place, inResponse)
		if isInResponse {
			within = c.answer()
		}
		for _, name := range within.Get(place).Array() {
			if logGroupName.MatchString(name.Str) {
				names = append(names, textOf(name))
			}
		}
		if len(names) > 0 {
			break
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
