package kubeaudit

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"holdfast/internal/core/fact"
)

// spellings holds one mapping in each way that the authenticator accepts.
func spellings() []string {
	return []string{
		"- rolearn: " + node + "\n  username: system:node:{{EC2PrivateDNSName}}\n  groups:\n    - system:nodes\n",
		"# nodes\r\n- \"groups\": [system:nodes]\r\n  roleARN: " + node + "\r\n  userName: 'system:node:{{EC2PrivateDNSName}}'\r\n- rolearn: not an ARN\r\n",
		"[\n\t{\"rolearn\":\"" + strings.Replace(node, "/", `\/`, 1) + `","username":"system:node:{{EC2PrivateDNSName}}","groups":["system:nodes"]}]`,
	}
}

func TestEverySpellingIsOneMapping(t *testing.T) {
	const ana = "arn:aws:iam::123456789012:user/ana"
	want := fact.AuthMap{Mappings: []fact.Mapping{
		{ARN: node, Username: "system:node:{{EC2PrivateDNSName}}", Groups: []string{"system:nodes"}}, {ARN: ana},
	}}
	for _, text := range spellings() {
		if diff := cmp.Diff(want, ParseAuthMap(text, "- userarn: "+ana)); diff != "" {
			t.Errorf("%s:\n%s", text, diff)
		}
	}
}

func TestBrokenTextKeepsTheARNsThatItMeant(t *testing.T) {
	for _, text := range []string{
		"- rolearn: " + node + "\n username: a\n",
		"rolearn: " + node,
		"- rolearn: " + node + "\n  groups: hunter2",
	} {
		got := ParseAuthMap(text, "")
		if !strings.HasPrefix(got.Broken, "mapRoles: ") || strings.Contains(got.Broken, "hunter2") || !cmp.Equal(got.Mappings, []fact.Mapping{{ARN: node}}) {
			t.Errorf("%q: got %+v", text, got)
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
