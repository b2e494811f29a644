package kubeaudit_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"holdfast/internal/input/kubeaudit"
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

// filterPasses applies a JSON pattern, or a list of quoted phrases that must all occur, to a line.
func filterPasses(t *testing.T, pattern, line string) bool {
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

func subscribed(t *testing.T, line string) bool {
	t.Helper()
	return filterPasses(t, kubeaudit.AuditFilter(), line) || filterPasses(t, kubeaudit.AuthenticatorFilter(), line)
}

func TestFiltersFitASubscription(t *testing.T) {
	for _, pattern := range []string{kubeaudit.AuditFilter(), kubeaudit.AuthenticatorFilter()} {
		if len(pattern) > 1024 {
			t.Errorf("%d characters: %s", len(pattern), pattern)
		}
	}
}

func TestFiltersPassEveryLineThatGivesAFact(t *testing.T) {
	files, err := filepath.Glob("../../../testdata/cases/clusters/*/input/*.json")
	if err != nil {
		t.Fatal(err)
	}
	needed := 0
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		var payload kubeaudit.Payload
		if err := json.Unmarshal(data, &payload); err != nil {
			t.Fatal(err)
		}
		for _, e := range payload.LogEvents {
			facts, err := kubeaudit.Log{}.Parse([]byte(e.Message), e.Time())
			if err != nil {
				t.Fatal(err)
			}
			if len(facts) == 0 {
				continue
			}
			needed++
			if !subscribed(t, e.Message) {
				t.Errorf("%s: dropped %.400s", file, e.Message)
			}
		}
	}
	t.Logf("%d lines give a fact", needed)
	if needed == 0 {
		t.Error("no line was checked")
	}
}

func line(user, verb, object string, code int) string {
	const layout = `{"verb":%q,"user":{"username":%q},"objectRef":{%s},"responseStatus":{"code":%d}}`
	return fmt.Sprintf(layout, verb, user, object, code)
}

func TestFiltersPassADeleteCollectionThatCanTakeAccessAway(t *testing.T) {
	for object, want := range map[string]bool{
		`"resource":"rolebindings","apiGroup":"rbac.authorization.k8s.io"`: true,
		`"resource":"configmaps","namespace":"kube-system"`:                true,
		`"resource":"configmaps","namespace":"shop"`:                       false,
		`"resource":"pods","namespace":"kube-system"`:                      false,
	} {
		text := line("system:serviceaccount:kube-system:namespace-controller", "deletecollection", object, 200)
		if got := subscribed(t, text); got != want {
			t.Errorf("%s: passed is %t", object, got)
		}
	}
}

func TestFiltersDropOrdinaryTraffic(t *testing.T) {
	const flux = "system:serviceaccount:team:flux"
	for _, ordinary := range []string{
		line(flux, "list", `"resource":"pods"`, 200),
		line(flux, "watch", `"resource":"clusterroles","apiGroup":"rbac.authorization.k8s.io"`, 200),
		line(flux, "get", `"resource":"secrets","name":"token"`, 404),
		line("eks:authenticator", "get", `"resource":"configmaps","name":"aws-auth"`, 200),
		line(flux, "update", `"resource":"leases"`, 200),
		line(flux, "patch", `"resource":"pods","subresource":"status"`, 200),
		line("ana", "create", `"resource":"pods"`, 201),
		line("system:anonymous", "list", `"resource":"pods"`, 403),
		`time="2026-03-02T09:00:00Z" level=info msg="access granted" arn="arn:aws:iam::123456789012:role/nodes"`,
	} {
		if subscribed(t, ordinary) {
			t.Errorf("passed %s", ordinary)
		}
	}
}
