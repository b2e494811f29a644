package cloudtrail

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"holdfast/internal/core/policy"
)

// call reads the parameters of one record by name. It keeps the first error, so a reader can take what it needs and
// leave the check to its caller.
type call struct {
	*Record
	// parameters is searched in place. To decode it whole would scan a policy's text again at each level of nesting.
	parameters gjson.Result
	err        error
	// isIrrelevant is set by a reader that finds the call to change nothing that Holdfast follows.
	isIrrelevant bool
}

func (r *Record) call() *call {
	c := &call{Record: r}
	parameters := gjson.ParseBytes(r.RequestParameters)
	switch {
	case len(r.RequestParameters) == 0:
	case parameters.IsObject(): // its syntax was checked with the record's
		c.parameters = parameters
	default:
		c.decode(r.RequestParameters, new(map[string]json.RawMessage)) // which allows null, and words any error
	}
	return c
}

func (c *call) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *call) decode(data json.RawMessage, into any) {
	if err := json.Unmarshal(data, into); err != nil {
		c.fail(fmt.Errorf("requestParameters: %w", err))
	}
}

// find looks a parameter up. Services and exports differ in the case of the names.
func (c *call) find(name string) gjson.Result {
	if value := c.parameters.Get(name); value.Exists() || !c.parameters.IsObject() {
		return value
	}
	for other, value := range c.parameters.ForEach {
		if strings.EqualFold(other.Str, name) {
			return value
		}
	}
	return gjson.Result{}
}

// optional decodes a parameter, and gives the zero value if there is none.
func optional[T any](c *call, name string) T {
	var value T
	found := c.find(name)
	text, wantsText := any(&value).(*string)
	switch {
	case found.Type == gjson.Null:
	case found.Type == gjson.String && wantsText:
		*text = textOf(found)
	default:
		c.decode([]byte(found.Raw), &value)
	}
	return value
}

// textOf copies a string, so that a fact does not keep all of its record's parameters alive.
func textOf(value gjson.Result) string {
	return strings.Clone(strings.ToValidUTF8(value.Str, string(utf8.RuneError)))
}

// object finds a parameter that has parameters of its own. It reports false if there is none.
func (c *call) object(name string) (*call, bool) {
	found := c.find(name)
	if !found.IsObject() && found.Type != gjson.Null {
		c.fail(fmt.Errorf("requestParameters: %s is not an object", name))
	}
	return &call{parameters: found}, found.IsObject()
}

// required returns a parameter that the call cannot be read without.
func (c *call) required(name string) string {
	value := optional[string](c, name)
	if value == "" {
		c.failMissing(name)
	}
	return value
}

func (c *call) failMissing(name string) {
	if optional[bool](c, "omitted") {
		c.fail(ErrOmitted)
	}
	c.fail(fmt.Errorf("%w %s", ErrMissing, name))
}

// document returns policy text, which a record holds in a string and some exports hold as an object.
func (c *call) document(name string) string {
	found := c.find(name)
	if found.Type == gjson.String || found.Type == gjson.Null {
		return policy.Plain(textOf(found))
	}
	return policy.Plain(strings.Clone(found.Raw))
}

// response holds the response elements that Holdfast reads.
type response struct {
	Message string
	Role    struct{ RoleID, ARN string }
	User    struct{ UserID, ARN string }
	Group   struct{ GroupID, ARN string }
	Policy  struct {
		ARN           string
		PolicySummary struct{ Type string }
	}
	Association   association
	PolicyVersion struct{ VersionID string }
}

// response is best effort: every use has a fallback, and other services give these names other shapes.
func (r *Record) response() response {
	var out response
	_ = json.Unmarshal(r.ResponseElements, &out)
	return out
}
