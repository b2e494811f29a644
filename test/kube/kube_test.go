//go:build kube

// Package kube tries the RBAC that Holdfast suggests on a real Kubernetes API server.
package kube

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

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
		log := string(must(os.ReadFile(c.path("audit.log")))(t))
		return strings.Count(log, `"username":"system:serviceaccount:team:sync"`) >= rounds*(len(needed)+1)
	})

	f := c.scan()
	t.Logf("%s\n%s\n%s", f.Summary, f.Cause, f.Fix)
	if f.Kind != finding.SilentDenial || f.Losses[0].Holder != "serviceaccount/team/sync" ||
		!strings.Contains(f.Fix, "list secrets") {
		t.Fatalf("want a silent denial of team/sync that says it left Secrets out: %+v", f)
	}
	for _, document := range strings.Split(f.Fix, "\n---\n")[1:] {
		c.apply(document)
	}

	for _, request := range needed {
		c.eventually(request+" is allowed", func() bool { return c.status(token, request) == http.StatusOK })
	}
	stillRefused(secrets, "GET /api/v1/namespaces/team/secrets", "GET /api/v1/services",
		"GET /api/v1/namespaces/team/pods",
		"GET /api/v1/namespaces/team/configmaps/other", "DELETE /api/v1/namespaces/team/configmaps/wanted")
}

// scan runs the real CLI on the audit log, and returns its one finding.
func (c *cluster) scan() finding.Finding {
	run := func(program string, args ...string) []byte {
		cmd := exec.CommandContext(c.t.Context(), program, args...)
		cmd.Stderr = os.Stderr
		return must(cmd.Output())(c.t)
	}
	run("go", "build", "-o", c.path("holdfast"), "holdfast/cmd/holdfast")
	log := string(must(os.ReadFile(c.path("audit.log")))(c.t))
	whole := c.write("copy.log", log[:strings.LastIndex(log, "\n")+1]) // the server is still writing
	settings := c.write("holdfast.yaml", "windows:\n  silent_span: 1ms\n")
	var report finding.Report
	printed := run(c.path("holdfast"), "scan", "--settings", settings, "--cluster", "local", "--format", "json", whole)
	if err := json.Unmarshal(printed, &report); err != nil {
		c.t.Fatal(err)
	}
	if len(report.Findings) != 1 {
		c.t.Fatalf("want one finding: %+v", report)
	}
	return report.Findings[0]
}

// apply creates a role or binding from its YAML, exactly as given.
func (c *cluster) apply(document string) {
	var object struct {
		APIVersion, Kind string
		Metadata         struct{ Namespace string }
	}
	if err := yaml.Unmarshal([]byte(document), &object); err != nil {
		c.t.Fatal(err)
	}
	path := "/apis/" + object.APIVersion
	if object.Metadata.Namespace != "" {
		path += "/namespaces/" + object.Metadata.Namespace
	}
	c.create(path+"/"+strings.ToLower(object.Kind)+"s?fieldValidation=Strict", document)
}
