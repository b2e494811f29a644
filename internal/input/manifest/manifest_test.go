package manifest_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"holdfast/internal/core/advice"
	"holdfast/internal/core/hazard"
	"holdfast/internal/input/manifest"
)

const (
	cni  = "arn:aws:iam::aws:policy/CNI"
	node = "arn:aws:iam::aws:policy/Node"
)

// object writes one YAML document. Metadata and the rest are in flow style.
func object(group, kind, metadata, rest string) string {
	return "---\n{apiVersion: " + group + "/v1beta1, kind: " + kind + ", metadata: {" + metadata + "}, " + rest + "}\n"
}

func upjet(kind, metadata, forProvider string) string {
	return object("iam.aws.upbound.io", kind, metadata, "spec: {forProvider: {"+forProvider+"}}")
}

var (
	listing    = upjet("Role", "name: nodes", `managedPolicyArns: ["`+node+`"]`)
	attachment = upjet("RolePolicyAttachment", "name: cni", `roleRef: {name: nodes}, policyArn: "`+cni+`"`)
)

// fights gives each hazard as its confidence and victims, and the words of them all.
func fights(text string) (outline []string, words string, problems []string) {
	var set manifest.Set
	set.Add("iam.yaml", strings.NewReader(text))
	result := hazard.Find(hazard.Input{Objects: set.Objects})
	for _, h := range result.Hazards {
		parts := []string{string(h.Confidence)}
		for _, v := range h.Victims {
			parts = append(parts, v.Holder.Name()+":"+v.Grant.Name())
		}
		f := advice.OfHazard(&h)
		outline, words = append(outline, strings.Join(parts, " ")), words+f.Cause+f.Fix
	}
	for range result.Unsure {
		outline = append(outline, "unsure")
	}
	return outline, words + strings.Join(advice.HazardNotes(result.Unsure), " "), set.Problems
}

type fightCase struct{ name, text, want, says string }

func check(t *testing.T, cases []fightCase) {
	t.Helper()
	for _, c := range cases {
		got, words, problems := fights(c.text)
		if diff := cmp.Diff(c.want, strings.Join(got, ", ")); diff != "" || len(problems) > 0 {
			t.Errorf("%s: %v (-want +got):\n%s", c.name, problems, diff)
		}
		if !strings.Contains(words, c.says) {
			t.Errorf("%s: no %q in %s", c.name, c.says, words)
		}
	}
}

func TestCrossplaneRolesThatFight(t *testing.T) {
	const namespaced, fought = "iam.aws.m.upbound.io", "confirmed nodes:CNI"
	byName := `role: nodes, policyArn: "` + cni + `"`
	check(t, []fightCase{
		{"a list", listing + attachment, fought, `patch role.iam.aws.upbound.io/nodes --type=merge`},
		{"an empty list", upjet("Role", "name: nodes", "managedPolicyArns: []") + attachment, fought, "10 minutes"},
		{"an external name", upjet("Role", "name: x, annotations: {crossplane.io/external-name: Nodes}",
			"managedPolicyArns: []") + upjet("RolePolicyAttachment", "name: cni", byName), "confirmed Nodes:CNI", ""},
		{"an empty inline block", upjet("Role", "name: nodes", "inlinePolicy: [{}]") + attachment +
			upjet("RolePolicy", "name: logs", "role: nodes"), "confirmed nodes:logs", `"inlinePolicy":null`},
		{"selectors", upjet("Role", "name: nodes, labels: {r: n}", "managedPolicyArnsRefs: [{name: other}]") +
			upjet("Policy", "name: own, labels: {p: o}", "") + upjet("RolePolicyAttachment", "name: a",
			"roleSelector: {matchLabels: {r: n}}, policyArnSelector: {matchLabels: {p: o}}"), "confirmed nodes:own", ""},
		{"a namespace", object(namespaced, "Role", "name: nodes, namespace: team", "spec: {forProvider: "+
			"{managedPolicyArns: []}}") + object(namespaced, "RolePolicyAttachment", "name: cni, namespace: team",
			"spec: {forProvider: {"+byName+"}}"), fought, "--namespace team"},
		{"the classic provider's attachment", listing + object("iam.aws.crossplane.io", "RolePolicyAttachment",
			"name: cni", `spec: {forProvider: {roleName: nodes, policyArn: "`+cni+`"}}`), fought, ""},
		{"another provider configuration", listing + object("iam.aws.upbound.io", "RolePolicyAttachment", "name: cni",
			"spec: {providerConfigRef: {name: dev}, forProvider: {"+byName+"}}"), "possible nodes:CNI", "in doubt"},
		{"what the controller saw", object("iam.aws.upbound.io", "Role", "name: nodes", `spec: {forProvider: `+
			`{managedPolicyArns: []}}, status: {atProvider: {managedPolicyArns: ["`+cni+`"]}}`), "likely nodes:CNI", ""},
		{"armed in the cluster and not in git", upjet("Role", "name: nodes", "") + attachment +
			object("iam.aws.upbound.io", "Role", "name: nodes", `spec: {forProvider: {managedPolicyArns: []}}, `+
				`status: {atProvider: {arn: "arn:aws:iam::123456789012:role/nodes"}}`), fought, ""},
	})
}

func TestCrossplaneRolesThatDoNot(t *testing.T) {
	role := func(group, metadata, spec string) string { return object(group, "Role", metadata, "spec: {"+spec+"}") }
	const group, armed = "iam.aws.upbound.io", "forProvider: {managedPolicyArns: []}"
	check(t, []fightCase{
		{"no list", upjet("Role", "name: nodes", "") + attachment, "", ""},
		{"a list of the other type", upjet("Role", "name: nodes", "inlinePolicy: []") + attachment, "", ""},
		{"another role", upjet("Role", "name: other", "managedPolicyArns: []") + attachment, "", ""},
		{"paused", role(group, `name: nodes, annotations: {crossplane.io/paused: "true"}`, armed) + attachment, "", ""},
		{"no updates", role(group, "name: nodes", "managementPolicies: [Observe, Create], "+armed) + attachment, "", ""},
		{"only at creation", role(group, "name: nodes", "initProvider: {managedPolicyArns: []}") + attachment, "", ""},
		{"the classic provider", role("iam.aws.crossplane.io", "name: nodes", armed) + attachment, "", ""},
		{"RBAC", role("rbac.authorization.k8s.io", "name: nodes", armed) + attachment, "", ""},
		{"it is on the list", upjet("Role", "name: nodes", `managedPolicyArns: ["`+cni+`"]`) + attachment,
			"unsure", "No fight is seen yet for role.iam.aws.upbound.io/nodes"},
		{"a selector that leads nowhere", listing + upjet("RolePolicyAttachment", "name: a",
			`roleSelector: {matchLabels: {r: n}}, policyArn: "`+cni+`"`), "unsure", "could not be followed"},
	})
}

func TestACKRolesAreAlwaysExclusive(t *testing.T) {
	const group = "iam.services.k8s.aws"
	rival := upjet("RolePolicyAttachment", "name: cni", `role: nodes, policyArn: "`+cni+`"`)
	own := upjet("RolePolicyAttachment", "name: own", `role: nodes, policyArn: "arn:aws:iam::123456789012:policy/Own"`)
	check(t, []fightCase{
		{"no field", object(group, "Role", "name: x", "spec: {name: nodes}") + rival, "confirmed nodes:CNI", "- " + cni},
		{"an inline policy", object(group, "Role", "name: x", "spec: {name: nodes, inlinePolicies: {a: b}}") +
			upjet("RolePolicy", "name: logs", "role: nodes"), "confirmed nodes:logs", "spec.inlinePolicies"},
		{"listed by reference", object(group, "Role", "name: x", "spec: {name: nodes, policyRefs: [{from: {name: p}}]}") +
			object(group, "Policy", "name: p", "spec: {name: Own}") + own, "unsure", ""},
		{"two objects for one role", object(group, "Role", "name: x", "spec: {name: nodes}") + listing,
			"confirmed nodes:Node", ""},
		{"read-only", object(group, "Role", `name: x, annotations: {services.k8s.aws/read-only: "true"}`,
			"spec: {name: nodes}") + rival, "", ""},
	})
}

func TestEveryFormOfOneInputIsRead(t *testing.T) {
	const asJSON = "{\n\t\"apiVersion\": \"v1\", \"kind\": \"List\", \"items\": [\n" +
		`{"apiVersion": "iam.aws.upbound.io/v1beta1", "kind": "Role", "metadata": {"name": "nodes"},
		"spec": {"forProvider": {"managedPolicyArns": []}}},
		{"apiVersion": "iam.aws.upbound.io/v1beta1", "kind": "RolePolicyAttachment", "metadata": {"name": "cni"},
		"spec": {"forProvider": {"role": "nodes", "policyArn": "` + cni + `"}}}]}`
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(listing + attachment)
	if err != nil {
		t.Fatal(err)
	}
	const fought = "confirmed nodes:CNI"
	check(t, []fightCase{
		{"a list in JSON", asJSON, fought, ""},
		{"UTF-16", utf16, fought, ""},
		{"a BOM and CRLF", "\ufeff" + strings.ReplaceAll(listing+attachment, "\n", "\r\n"), fought, ""},
		{"twice, with gaps", "---\n# nothing\n" + listing + attachment + listing + attachment + "---\n", fought, ""},
	})
}

func TestAFaultIsNamedAndTheRestIsKept(t *testing.T) {
	wrongType := upjet("Role", "name: bad", "managedPolicyArns: hunter2")
	got, _, problems := fights(wrongType + listing + attachment + "---\n{{- if .Values.x }}\n")
	if len(got) != 1 || len(problems) != 2 {
		t.Fatalf("hazards %v, problems %v", got, problems)
	}
	if !strings.Contains(problems[0], "the Role at line 2") || strings.Contains(problems[0], "hunter2") {
		t.Errorf("the first problem is %q", problems[0])
	}
	if !strings.Contains(problems[1], "render it first") {
		t.Errorf("the second problem is %q", problems[1])
	}
}

func TestAFolderIsReadForItsManifests(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"a/role.yaml": listing, "b/attach.YML": attachment, "values.yaml": "a: b", "notes.txt": listing,
		".git/old.yaml": listing, "other/log.json": `{"Records": []}`,
	} {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	var set manifest.Set
	if err := set.AddPath(dir); err != nil || len(set.Objects) != 2 || set.Skipped != 2 {
		t.Errorf("%v, %+v", err, set)
	}
	if err := set.AddPath(filepath.Join(dir, "other")); !errors.Is(err, manifest.ErrNoObjects) {
		t.Errorf("a folder of logs gave %v", err)
	}
	if err := set.AddPath(filepath.Join(dir, "missing")); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing path gave %v", err)
	}
}

func FuzzManifests(f *testing.F) {
	f.Add(listing + attachment)
	f.Add(object("iam.services.k8s.aws", "Role", "name: x", "spec: {name: nodes, policyRefs: [{from: {name: p}}]}"))
	f.Fuzz(func(t *testing.T, text string) {
		if _, words, _ := fights(text); strings.ContainsAny(words, "\x1b\r") {
			t.Errorf("a control character got through: %q", words)
		}
	})
}

func TestAliasesThatMultiplyAreRefused(t *testing.T) {
	// An anchor outlasts its document, and each object here takes 1 MB through it.
	anchor := "---\n{text: &long " + strings.Repeat("x", 20000) + "}\n"
	role := upjet("Role", "name: nodes", "managedPolicyArns: ["+strings.Repeat("*long, ", 50)+"]")
	if _, _, problems := fights(anchor + role); len(problems) > 0 {
		t.Errorf("within the limit: %q", problems)
	}
	_, _, problems := fights(anchor + strings.Repeat(role, 5))
	if len(problems) != 1 || !strings.Contains(problems[0], "aliases stand for more than the limit of 4 MiB") {
		t.Errorf("past the limit: %q", problems)
	}
}
