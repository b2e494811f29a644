// Package policy reads IAM policy documents, and compares their texts by meaning. Package access decides requests.
package policy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
)

// Document is a parsed policy. A nil *Document stands for text that is not known. Read shares one Document among all
// who ask for its text, so nothing in it may be changed.
type Document struct {
	Statements []Statement
	variables  bool // ${...} is a variable, as it is from version 2012-10-17
	// These are worked out when they are first needed: most texts are never compared or asked about.
	digest  func() string
	actions func() []actionList
}

// Statement is one statement, with every "string or list" made a list.
type Statement struct {
	Sid          string    `json:"Sid,omitempty"`
	Effect       string    `json:"Effect"`
	Principal    Principal `json:"Principal,omitempty"`
	NotPrincipal Principal `json:"NotPrincipal,omitempty"`
	Action       List      `json:"Action,omitempty"`
	NotAction    List      `json:"NotAction,omitempty"`
	Resource     List      `json:"Resource,omitempty"`
	NotResource  List      `json:"NotResource,omitempty"`
	Condition    Condition `json:"Condition,omitempty"`
}

// Condition maps an operator to its keys and their values.
type Condition map[string]map[string]List

// List is a JSON scalar or a list of them, as text.
type List []string

// UnmarshalJSON accepts both forms.
func (l *List) UnmarshalJSON(data []byte) error {
	items, err := oneOrMany[json.RawMessage](data)
	if err != nil {
		return err
	}
	*l = make(List, len(items))
	for i, item := range items {
		switch item[0] {
		case '"':
			if err := json.Unmarshal(item, &(*l)[i]); err != nil {
				return err
			}
		case '{', '[', 'n': // an object, a list or null
			return fmt.Errorf("%.40s is not a string", item)
		default: // a number or a boolean, as conditions have
			(*l)[i] = string(item)
		}
	}
	return nil
}

// Principal maps a type of principal to its names. The bare "*" is held as AWS: *.
type Principal map[string]List

// UnmarshalJSON accepts "*" as well as a map.
func (p *Principal) UnmarshalJSON(data []byte) error {
	if string(data) == `"*"` {
		*p = Principal{"AWS": {"*"}}
		return nil
	}
	return json.Unmarshal(data, (*map[string]List)(p))
}

// oneOrMany decodes a JSON list, or a single value as a list of one.
func oneOrMany[T any](data []byte) ([]T, error) {
	if !bytes.HasPrefix(data, []byte("[")) {
		items := make([]T, 1)
		err := json.Unmarshal(data, &items[0])
		return items, err
	}
	var items []T
	err := json.Unmarshal(data, &items)
	return items, err
}

// Plain undoes the percent-encoding that the IAM API puts on documents. A plus sign stays a plus sign.
func Plain(text string) string {
	if strings.HasPrefix(strings.TrimSpace(text), "%") {
		if plain, err := url.PathUnescape(text); err == nil {
			return plain
		}
	}
	return text
}

// Parse reads a document, plain or percent-encoded.
func Parse(text string) (*Document, error) {
	var raw struct {
		Version   string
		Statement json.RawMessage
	}
	if err := json.Unmarshal([]byte(Plain(text)), &raw); err != nil {
		return nil, fmt.Errorf("policy: %w", err)
	}
	if raw.Statement == nil {
		return nil, errors.New("policy: no Statement")
	}
	statements, err := oneOrMany[Statement](raw.Statement)
	if err != nil {
		return nil, fmt.Errorf("policy: %w", err)
	}
	for i, s := range statements {
		if s.Effect != effectAllow && s.Effect != effectDeny {
			return nil, fmt.Errorf("policy: statement %d has the Effect %q", i+1, s.Effect)
		}
		if (len(s.Action) == 0) == (len(s.NotAction) == 0) {
			return nil, fmt.Errorf("policy: statement %d needs one of Action and NotAction", i+1)
		}
	}
	d := &Document{Statements: statements, variables: raw.Version == "2012-10-17"}
	d.digest, d.actions = sync.OnceValue(d.hashMeaning), sync.OnceValue(d.listActions)
	return d, nil
}

// String is the statement as compact JSON.
func (s Statement) String() string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s) // strings, lists and maps cannot fail
	return strings.TrimSpace(out.String())
}

// Allow is the statement that allows exactly these actions on these resources.
func Allow(actions, resources []string) Statement {
	return Statement{Effect: effectAllow, Action: actions, Resource: resources}
}
