package cloudtrail

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"holdfast/internal/core/policy"
	"holdfast/internal/core/service"
)

// call reads the parameters of one record by name. It keeps the first error, so a reader can take what it needs and
// leave the check to its caller.
type call struct {
	*Record
	// parameters is searched in place. To decode it whole would scan a policy's text again at each level of nesting.
	parameters gjson.Result
	// elements holds what answer has parsed.
	elements gjson.Result
	err      error
	// isIrrelevant is set by a reader that finds the call to change nothing that Holdfast follows.
	isIrrelevant bool
	// A row often tests the value that it goes on to read, such as a policy's text, and each search for a text unescapes
	// it. So the value that was last tested is kept, with its path.
	testedPath service.Path
	tested     value
}

// value is what a search of a record found.
type value struct {
	gjson.Result
	// of is the call that fails if the value has the wrong type. It is nil where that is no error.
	of *call
}

func (r *Record) call() *call {
	c := &call{Record: r}
	parameters := gjson.ParseBytes(r.RequestParameters)
	switch {
	case len(r.RequestParameters) == 0:
	case parameters.IsObject(): // its syntax was checked with the record's
		c.parameters = parameters
	default:
		err := json.Unmarshal(r.RequestParameters, new(map[string]json.RawMessage)) // which allows null
		c.failToDecode(err)
	}
	return c
}

func (c *call) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *call) failToDecode(err error) {
	if err != nil {
		c.fail(fmt.Errorf("requestParameters: %w", err))
	}
}

// find looks a parameter up.
func (c *call) find(name string) value { return value{member(c.parameters, name), c} }

// member looks a name up in an object. Services and exports differ in the case of the names.
func member(object gjson.Result, name string) gjson.Result {
	if found := object.Get(name); found.Exists() || !object.IsObject() {
		return found
	}
	for other, found := range object.ForEach {
		if strings.EqualFold(other.Str, name) {
			return found
		}
	}
	return gjson.Result{}
}

// optional decodes a parameter, and gives the zero value if there is none.
func optional[T any](c *call, name string) T { return decoded[T](c.find(name)) }

// decoded gives a value as a T, and the zero value if it is missing or null.
func decoded[T any](v value) T {
	var result T
	text, wantsText := any(&result).(*string)
	switch {
	case v.Type == gjson.Null:
	case v.Type == gjson.String && wantsText:
		*text = textOf(v.Result)
	default:
		err := json.Unmarshal([]byte(v.Raw), &result)
		if v.of != nil {
			v.of.failToDecode(err)
		}
	}
	return result
}

// textOf copies a string, so that a fact does not keep all of its record's parameters alive.
func textOf(found gjson.Result) string {
	if utf8.ValidString(found.Str) { // which is many times faster than the repair
		return strings.Clone(found.Str)
	}
	return strings.ToValidUTF8(found.Str, string(utf8.RuneError))
}

// required returns a parameter that the call cannot be read without.
func (c *call) required(name string) string {
	text := optional[string](c, name)
	if text == "" {
		c.failMissing(name)
	}
	return text
}

func (c *call) failMissing(name string) {
	if optional[bool](c, "omitted") {
		c.fail(ErrOmitted)
	}
	c.fail(fmt.Errorf("%w %s", ErrMissing, name))
}

func (c *call) document(name string) string { return c.find(name).document() }

// document returns policy text, which a record holds in a string and some exports hold as an object.
func (v value) document() string {
	if v.Type == gjson.String || v.Type == gjson.Null {
		return policy.Plain(textOf(v.Result))
	}
	return policy.Plain(strings.Clone(v.Raw))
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
