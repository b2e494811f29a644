package kubeaudit_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/kubeaudit"
	"holdfast/test/emulator/logfilter"
)

func subscribed(t *testing.T, line string) bool {
	t.Helper()
	return logfilter.Passes(t, kubeaudit.AuditFilter(), line) || logfilter.Passes(t, kubeaudit.AuthenticatorFilter(), line)
}

func TestFiltersFitASubscription(t *testing.T) {
	for _, pattern := range []string{kubeaudit.AuditFilter(), kubeaudit.AuthenticatorFilter()} {
		if len(pattern) > 1024 {
			t.Errorf("%d characters: %s", len(pattern), pattern)
		}
	}
}

func TestFiltersPassEveryLineThatGivesAFact(t *testing.T) {
	files, err := filepath.Glob("../../../testdata/cases/c[al]*/*/input/au*.json")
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
			isSampled := len(facts) == 1 && facts[0].Op == fact.OpAllow && facts[0].Call.Verb != "list"
			if len(facts) == 0 || isSampled {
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
