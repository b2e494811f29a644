//go:build kube

// Package kube holds Holdfast to real releases on a real Kubernetes API server, and tries the mends that it suggests.
package kube

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"holdfast/internal/core/finding"
)

func TestSuggestedRBACCoversTheRefusedCallsAndNoMore(t *testing.T) {
	c := startCluster(t)
	c.create("/api/v1/namespaces", "metadata: {name: team}")
	c.create("/api/v1/namespaces/team/serviceaccounts", "metadata: {name: sync}")
	for _, name := range []string{"wanted", "other"} {
		c.create("/api/v1/namespaces/team/configmaps", "metadata: {name: "+name+"}")
	}
	var issued struct{ Status struct{ Token string } }
	answer := c.create("/api/v1/namespaces/team/serviceaccounts/sync/token", "spec: {}")
	if err := json.Unmarshal(answer, &issued); err != nil {
		t.Fatal(err)
	}
	token := issued.Status.Token
	stillRefused := func(requests ...string) {
		t.Helper()
		for _, request := range requests {
			if status := c.status(token, request); status != http.StatusForbidden {
				t.Fatalf("%s: %d, want 403", request, status)
			}
		}
	}

	needed := []string{"GET /apis/apps/v1/deployments", "GET /api/v1/namespaces/team/services",
		"GET /api/v1/namespaces/team/configmaps/wanted"}
	const secrets, rounds = "GET /api/v1/secrets", 5
	for range rounds {
		stillRefused(append(needed, secrets)...)
	}
	c.eventually("the refusals are logged", func() bool {
		return strings.Count(c.auditLog(), `"username":"system:serviceaccount:team:sync"`) >= rounds*(len(needed)+1)
	})

	findings := c.scan(c.auditLog(), "silent_span: 1ms").Findings
	if len(findings) != 1 {
		t.Fatalf("want one finding: %+v", findings)
	}
	f := findings[0]
	t.Logf("%s\n%s\n%s", f.Summary, f.Cause, f.Fix)
	if f.Kind != finding.SilentDenial || f.Losses[0].Holder != "serviceaccount/team/sync" ||
		!strings.Contains(f.Fix, "list secrets") {
		t.Fatalf("want a silent denial of team/sync that says it left Secrets out: %+v", f)
	}
	c.shell(f.Losses[0].Command)

	for _, request := range needed {
		c.eventually(request+" is allowed", func() bool { return c.status(token, request) == http.StatusOK })
	}
	stillRefused(secrets, "GET /api/v1/namespaces/team/secrets", "GET /api/v1/services",
		"GET /api/v1/namespaces/team/pods",
		"GET /api/v1/namespaces/team/configmaps/other", "DELETE /api/v1/namespaces/team/configmaps/wanted")
}
