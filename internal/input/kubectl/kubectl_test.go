package kubectl

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"holdfast/internal/input/kubeaudit"
)

const list = `apiVersion: v1
items:
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: {name: reader, creationTimestamp: "2026-01-05T10:00:00Z"}
  rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: {name: web, namespace: shop}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reader}
  subjects: [{kind: ServiceAccount, name: web}]
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    name: web
    namespace: shop
    annotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::123456789012:role/web"}
- apiVersion: v1
  kind: Secret
  metadata: {name: db, namespace: shop}
  data: {password: planted}
kind: List
`

func read(text string) (string, error) {
	facts, err := Read([]byte(text), kubeaudit.Log{}, time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC))
	encoded, _ := json.Marshal(facts)
	return string(encoded), err
}

func TestEveryFormGivesTheSameFacts(t *testing.T) {
	want, err := read(list)
	for _, part := range []string{"clusterrole/reader", "system:serviceaccount:shop:web", "role/web", "2026-01-05"} {
		if err != nil || !strings.Contains(want, part) || strings.Contains(want, "planted") {
			t.Fatalf("%v: no %q, or a secret, in %s", err, part, want)
		}
	}
	asJSON, _ := yaml.YAMLToJSON([]byte(list))
	var parts struct{ Items []json.RawMessage }
	if err := json.Unmarshal(asJSON, &parts); err != nil {
		t.Fatal(err)
	}
	var appended, documents string
	for _, item := range parts.Items {
		asYAML, _ := yaml.JSONToYAML(item)
		appended, documents = appended+string(item)+"\n", documents+"---\n"+string(asYAML)
	}
	for _, text := range []string{string(asJSON), appended, documents + "---\n", strings.ReplaceAll(list, "\n", "\r\n")} {
		if got, err := read(text); err != nil || got != want {
			t.Errorf("%v, for:\n%s\n%s", err, text, cmp.Diff(want, got))
		}
	}
}

func TestWhatCannotBeReadWholeIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		list + list:                             "Put a line of ---",
		list[:200]:                              "not the output of kubectl",
		`{"apiVersion":"v1","items":[{"kind":`:  "not the output of kubectl",
		"apiVersion: v1\nkind: List\nitems: []": "no role, binding or service account",

		strings.Replace(list, "verbs: [get]", "verbs: get", 1): `the ClusterRole "reader"`,
		strings.Replace(list, ", namespace: shop", "", 1):      "lacks its name or its namespace",
		strings.Replace(list, "2026-01-05", "2026-04-05", 1):   "later than --snapshot-time",
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
