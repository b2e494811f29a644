package cloudtrail

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"holdfast/internal/core/fact"
)

func TestASubjectNamesItsProject(t *testing.T) {
	const github, id = "token.actions.githubusercontent.com", "0b1f7f0e-3c1d-4a57-9a4e-5d6f7a8b9c0d"
	for _, c := range []struct{ issuer, subject, want string }{
		{github, "repo:example/shop:ref:refs/heads/main", "github.com/example/shop"},
		{github + "/example-inc", "repo:example/shop:environment:prod", "github.com/example/shop"},
		{github, "repo:example@12/shop@34:pull_request", "github.com/example/shop"},
		{"git.example.com/_services/token", "repo:example/shop:pull_request", "git.example.com/example/shop"},
		{"gitlab.com", "project_path:example/web/shop:ref_type:branch:ref:main", "gitlab.com/example/web/shop"},
		{"app.terraform.io", "organization:example:project:Default Project:workspace:shop:run_phase:apply",
			"app.terraform.io/example/shop"},
		{"agent.buildkite.com", "organization:example:pipeline:shop:ref:refs/heads/main", "buildkite.com/example/shop"},
		{"api.pulumi.com/oidc", "pulumi:deploy:org:example:project:shop:stack:prod:operation:update:scope:write",
			"app.pulumi.com/example/shop/prod"},
		{"example.app.spacelift.io", "space:root:stack:shop:run_type:TRACKED", "example.app.spacelift.io/stack/shop"},
		{"oidc.circleci.com/org/1", "org/1/project/" + id + "/user/2", "circleci.com/project/" + id},
		{"api.bitbucket.org/2.0/workspaces/example", "{" + id + "}:{step}", "bitbucket.org/" + id},
		{"oidc.eks.eu-west-1.amazonaws.com/id/A1", "system:serviceaccount:repo:shop", ""},
		{"cognito-identity.amazonaws.com", "eu-west-1:" + id, ""},
		{github, "repo:", ""},
	} {
		if got := projectOf("arn:aws:iam::123456789012:oidc-provider/"+c.issuer, c.subject); got != c.want {
			t.Errorf("%s: got %q, want %q", c.subject, got, c.want)
		}
	}
}

func factsOfRecord(t *testing.T, fields string) []*fact.Fact {
	t.Helper()
	facts, err := reduce(`{"eventTime":"2026-03-02T09:00:00Z","recipientAccountId":"123456789012",` + fields + "}")
	if err != nil {
		t.Fatal(err)
	}
	return facts
}

func TestASignInAndItsCallsShareOnlyAHashOfTheKey(t *testing.T) {
	const (
		key     = "ASIAH7YTTF77NEXAMPLE"
		session = "arn:aws:sts::123456789012:assumed-role/ci/job"
		signIn  = `"eventSource":"sts.amazonaws.com","eventName":"AssumeRoleWithWebIdentity",
			"userIdentity":{"type":"WebIdentityUser","userName":%q,"identityProvider":"gitlab.com"},
			"responseElements":{"credentials":{"accessKeyId":%q},"assumedRoleUser":{"arn":%q}}`
		change = `"eventSource":"iam.amazonaws.com","eventName":"DeleteRole","requestParameters":{"roleName":"web"},
			"userIdentity":{"arn":%q,"accessKeyId":%q,"sessionContext":{"sourceIdentity":"ana"}}`
	)
	facts := factsOfRecord(t, fmt.Sprintf(signIn, "project_path:example/shop:ref:main", key, session))
	facts = append(facts, factsOfRecord(t, fmt.Sprintf(change, session, key))...)
	if stored, _ := json.Marshal(facts); len(facts) != 2 || strings.Contains(string(stored), key) {
		t.Fatalf("got %s", stored)
	}
	const want = "role/ci from gitlab.com/example/shop for ana"
	if got := facts[1].WithProject(fact.NewSet(facts...)).Actor.String(); got != want {
		t.Errorf("got %q, want %q", got, want)
	}

	for name, fields := range map[string]string{
		"a pod's":         fmt.Sprintf(signIn, "system:serviceaccount:shop:web", key, session),
		"one with no key": fmt.Sprintf(signIn, "project_path:example/shop", "", session),
	} {
		if facts := factsOfRecord(t, fields); len(facts) > 0 {
			t.Errorf("%s sign-in gives %+v", name, facts[0])
		}
	}
}
