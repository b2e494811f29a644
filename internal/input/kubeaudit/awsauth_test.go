package kubeaudit

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"holdfast/internal/core/fact"
)

const ana = "arn:aws:iam::123456789012:user/ana"

// spellings holds one mapping in each way that the authenticator accepts.
func spellings() []string {
	return []string{
		"- rolearn: " + node + "\n  username: system:node:{{EC2PrivateDNSName}}\n  groups:\n    - system:nodes\n",
		"# nodes\r\n- \"groups\": [system:nodes]\r\n  roleARN: " + node +
			"\r\n  userName: 'system:node:{{EC2PrivateDNSName}}'\r\n- rolearn: not an ARN\r\n",
		"[\n\t{\"rolearn\":\"" + strings.Replace(node, "/", `\/`, 1) +
			`","username":"system:node:{{EC2PrivateDNSName}}","groups":["system:nodes"]}]`,
		"- rolearn: " + node + "\n  username: a\n  username: system:node:{{EC2PrivateDNSName}}\n  groups: [system:nodes]",
	}
}

func TestEverySpellingIsOneMapping(t *testing.T) {
	want := fact.AuthMap{Mappings: []fact.Mapping{
		{ARN: node, Username: "system:node:{{EC2PrivateDNSName}}", Groups: []string{"system:nodes"}}, {ARN: ana},
	}}
	for _, text := range spellings() {
		if diff := cmp.Diff(want, ParseAuthMap(text, "- userarn: "+ana)); diff != "" {
			t.Errorf("%s:\n%s", text, diff)
		}
	}
}

func TestAListThatDoesNotParseLosesOnlyItself(t *testing.T) {
	for text, reason := range map[string]string{
		"- rolearn: " + node + "\n username: a\n":          "mapRoles: line 1: ",
		"rolearn: " + node:                                 "mapRoles: it is not a list",
		"- rolearn: " + node + "\n  username: {{hunter2}}": "mapRoles: invalid map key",
	} {
		got := ParseAuthMap(text, "- userarn: "+ana)
		if !strings.HasPrefix(got.Broken, reason) || strings.Contains(got.Broken, "hunter2") {
			t.Errorf("%q: got %q", text, got.Broken)
		}
		want := fact.AuthMap{
			Mappings: []fact.Mapping{{ARN: ana}},
			Ignored:  []fact.IgnoredMapping{{Mapping: fact.Mapping{ARN: node}, Flaw: fact.FlawSyntax, List: "mapRoles"}},
			Broken:   got.Broken,
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%q:\n%s", text, diff)
		}
	}
}

func TestAFlawedItemIsLostAlone(t *testing.T) {
	const (
		dev  = "arn:aws:iam::123456789012:role/dev"
		good = "- rolearn: " + node + "\n"
	)
	for _, c := range []struct{ mapRoles, mapUsers, want string }{
		{good + "- rolearn: " + dev + "\n  groups: developers", "", "wrong-type groups in mapRoles"},
		{"- rolearn: " + dev + "\n  username: 12\n" + good, "", "wrong-type username in mapRoles"},
		{good + "- rolearn: [" + dev + "]", "", "wrong-type rolearn in mapRoles"},
		{good + "- " + dev, "", "wrong-type item in mapRoles"},
		{good, "- rolearn: " + dev, "wrong-list rolearn in mapUsers"},
		{good + "- userarn: " + dev, "", "wrong-list userarn in mapRoles"},
		{"- rolearn: " + dev + "\n  rolearn: " + node, "", "repeated-key rolearn in mapRoles"},
	} {
		got := ParseAuthMap(c.mapRoles, c.mapUsers)
		if !cmp.Equal(got.Mappings, []fact.Mapping{{ARN: node}}) || got.Broken != "" || len(got.Ignored) != 1 {
			t.Errorf("%+v: got %+v", c, got)
			continue
		}
		if m := got.Ignored[0]; m.ARN != dev || fmt.Sprintf("%s %s in %s", m.Flaw, m.Key, m.List) != c.want {
			t.Errorf("%+v: got %+v", c, m)
		}
	}
}

func TestNothingIsMeantByAnEmptyListOrAComment(t *testing.T) {
	for _, text := range []string{"", " \n", "[]", `""`, "null", "# - rolearn: " + node} {
		if diff := cmp.Diff(fact.AuthMap{}, ParseAuthMap(text, text)); diff != "" {
			t.Errorf("%q:\n%s", text, diff)
		}
	}
}

func FuzzParseAuthMap(f *testing.F) {
	for _, text := range append(spellings(), "- &a {rolearn: "+node+", ROLEARN: "+node+"2}\n- *a\n- <<: *a") {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := ParseAuthMap(text, "")
		if diff := cmp.Diff(got, ParseAuthMap(text, "")); diff != "" || len(got.Broken) > 200 {
			t.Fatalf("got %+v, and then\n%s", got, diff)
		}
		for _, m := range got.Mappings {
			if _, isHolder := fact.HolderOfARN(m.ARN); !isHolder {
				t.Fatalf("%q is no role or user", m.ARN)
			}
		}
	})
}
