package cloudtrail

import (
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

// locate follows a path to the first of its places that has a value, and returns the object there and the value's key
// in it. Failing that it returns the first place that is there and empty, and otherwise an object with nothing in it.
func (c *call) locate(p service.Path) (*call, string) {
	fallback, fallbackKey := &call{}, ""
	for _, place := range p.Places() {
		within, key := c.follow(place)
		value := within.find(key)
		if value.Type != gjson.Null && value.Raw != `""` {
			return within, key
		}
		if value.Exists() && fallbackKey == "" {
			fallback, fallbackKey = within, key
		}
	}
	return fallback, fallbackKey
}

// follow goes to one place. The answer is best effort, as services and exports give it many shapes, so what is wrong
// there is no error of the call's.
func (c *call) follow(place string) (*call, string) {
	if resourceType, isListed := strings.CutPrefix(place, inResources); isListed {
		return &call{parameters: gjson.Parse(`{"arn":` + quoted(c.resourceARN(resourceType)) + "}")}, "arn"
	}
	within := c
	place, isInResponse := strings.CutPrefix(place, inResponse)
	if isInResponse {
		within = &call{parameters: gjson.ParseBytes(c.ResponseElements)}
	}
	keys := strings.Split(place, ".")
	for _, key := range keys[:len(keys)-1] {
		within, _ = within.object(key)
	}
	return within, keys[len(keys)-1]
}

func (c *call) at(p service.Path) gjson.Result {
	within, key := c.locate(p)
	return within.find(key)
}

func (c *call) passes(t service.Test) bool {
	value := c.at(t.Path)
	return t.Holds(value.String(), value.Exists())
}

func (c *call) text(p service.Path) string {
	within, key := c.locate(p)
	return optional[string](within, key)
}

func (c *call) requiredText(p service.Path) string {
	text := c.text(p)
	if text == "" {
		c.failMissing(parameterOf(p))
	}
	return text
}

func (c *call) list(p service.Path) []string {
	within, key := c.locate(p)
	if within.find(key).Raw == `""` {
		return nil
	}
	return optional[policy.List](within, key)
}

func (c *call) policy(p service.Path) string {
	within, key := c.locate(p)
	return within.document(key)
}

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
			within = gjson.ParseBytes(c.ResponseElements)
		}
		for _, value := range within.Get(place).Array() {
			if logGroupName.MatchString(value.Str) {
				names = append(names, textOf(value))
			}
		}
		if len(names) > 0 {
			break
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
