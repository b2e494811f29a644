package cloudtrail

import (
	"encoding/json"
	"fmt"
	"strings"

	"holdfast/internal/core/policy"
)

// call reads the parameters of one record by name. It keeps the first error, so a reader can take what it needs and
// leave the check to its caller.
type call struct {
	*Record
	parameters map[string]json.RawMessage
	err        error
	// isIrrelevant is set by a reader that finds the call to change nothing that Holdfast follows.
	isIrrelevant bool
}

func (r *Record) call() *call {
	c := &call{Record: r}
	if len(r.RequestParameters) > 0 {
		c.decode(r.RequestParameters, &c.parameters)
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

// raw finds a parameter, or returns nil. Services and exports differ in the case of the names.
func (c *call) raw(name string) json.RawMessage {
	if value, found := c.parameters[name]; found {
		return value
	}
	for other, value := range c.parameters {
		if strings.EqualFold(other, name) {
			return value
		}
	}
	return nil
}

// optional decodes a parameter, and gives the zero value if there is none.
func optional[T any](c *call, name string) T {
	var value T
	if data := c.raw(name); data != nil && string(data) != "null" {
		c.decode(data, &value)
	}
	return value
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
	data := c.raw(name)
	var text string
	if err := json.Unmarshal(data, &text); err != nil {
		text = string(data)
	}
	return policy.Plain(text)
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
	KeyMetadata   struct{ KeyID, ARN string }
	Association   association
	PolicyVersion struct{ VersionID string }
}

// response is best effort: every use has a fallback, and other services give these names other shapes.
func (r *Record) response() response {
	var out response
	_ = json.Unmarshal(r.ResponseElements, &out)
	return out
}
