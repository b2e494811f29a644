// Package logfilter applies the patterns of a CloudWatch Logs subscription, which moto ignores.
package logfilter

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var filterToken = regexp.MustCompile(`"[^"]*"|&&|\|\||!=|[(){}=]|[^\s(){}=!]+`)

// filterRun evaluates one CloudWatch Logs JSON pattern on one event, by recursive descent. It knows only the
// documented syntax that the filter needs, and fails the test on anything else.
type filterRun struct {
	t      *testing.T
	tokens []string
	event  json.RawMessage
}

func (r *filterRun) next() string {
	if len(r.tokens) == 0 {
		r.t.Fatal("the pattern ends early")
	}
	token := r.tokens[0]
	r.tokens = r.tokens[1:]
	return token
}

func (r *filterRun) expect(want string) {
	if got := r.next(); got != want {
		r.t.Fatalf("the pattern has %q where %q belongs", got, want)
	}
}

// group reads terms up to a closing bracket. It refuses && beside ||, so that nothing rests on their precedence.
func (r *filterRun) group(closer string) bool {
	result, joiner := r.term(), ""
	for token := r.next(); token != closer; token = r.next() {
		isJoiner := token == "&&" || token == "||"
		isMixed := joiner != "" && token != joiner
		if !isJoiner || isMixed {
			r.t.Fatalf("the pattern has %q after %q", token, joiner)
		}
		term := r.term()
		joiner = token
		if joiner == "&&" {
			result = result && term
		} else {
			result = result || term
		}
	}
	return result
}

func (r *filterRun) term() bool {
	selector := r.next()
	if selector == "(" {
		return r.group(")")
	}
	value, found := r.lookup(selector)
	operator := r.next()
	if operator == "NOT" {
		r.expect("EXISTS")
		return !found
	}
	if operator != "=" && operator != "!=" {
		r.t.Fatalf("the pattern has the operator %q", operator)
	}
	want := r.next()
	prefix, wild := strings.CutSuffix(want, `*"`)
	equal := value == want || wild && strings.HasPrefix(value, prefix)
	return found && equal == (operator == "=") // neither comparison matches a missing field
}

// lookup returns the JSON text at a selector such as $.user.username.
func (r *filterRun) lookup(selector string) (string, bool) {
	path, isSelector := strings.CutPrefix(selector, "$.")
	if !isSelector {
		r.t.Fatalf("%q is not a selector", selector)
	}
	value := r.event
	for key := range strings.SplitSeq(path, ".") {
		var object map[string]json.RawMessage
		if json.Unmarshal(value, &object) != nil || object[key] == nil {
			return "", false
		}
		value = object[key]
	}
	return string(value), true
}

// Passes applies a JSON pattern, or a list of quoted phrases that must all occur, to a line.
func Passes(t *testing.T, pattern, line string) bool {
	t.Helper()
	r := &filterRun{t, filterToken.FindAllString(pattern, -1), json.RawMessage(line)}
	if r.tokens[0] != "{" {
		isMissing := func(phrase string) bool { return !strings.Contains(line, strings.Trim(phrase, `"`)) }
		return !slices.ContainsFunc(r.tokens, isMissing)
	}
	r.expect("{")
	result := r.group("}")
	if len(r.tokens) > 0 {
		t.Fatalf("the pattern goes on after its end: %q", r.tokens)
	}
	return result && json.Valid(r.event)
}
