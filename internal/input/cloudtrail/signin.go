package cloudtrail

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
)

// SignInEvent is the call by which a CI job, or a cluster's pod, trades an OIDC token for a role's credentials.
const SignInEvent = "AssumeRoleWithWebIdentity"

// SourceSTS is the service that logs it.
const SourceSTS = "sts.amazonaws.com"

var signInEvents = map[string]map[string]event{
	SourceSTS: {SignInEvent: {op: fact.OpSignIn, more: readSignIn, onlyFrom: fromCI()}},
}

// subjectForm is how one CI provider spells the subject of its tokens. A provider is known by that and not by its
// issuer, since most can be hosted anywhere.
type subjectForm struct {
	prefix string
	// parts matches the rest of the subject. Its groups are the path of the project.
	parts *regexp.Regexp
}

var subjectForms = []subjectForm{
	// GitHub Actions, where a name may be followed by its id.
	{"repo:", regexp.MustCompile(`^([^/:@]+)(?:@\d+)?/([^/:@]+)`)},
	// GitLab.
	{"project_path:", regexp.MustCompile(`^([^:]+)`)},
	// HCP Terraform and Terraform Enterprise, and Buildkite.
	{"organization:", regexp.MustCompile(`^([^:]+):(?:project:[^:]+:)?(?:workspace|stack|pipeline):([^:]+)`)},
	// Pulumi Deployments.
	{"pulumi:deploy:", regexp.MustCompile(`^org:([^:]+):project:([^:]+):stack:([^:]+)`)},
	// Spacelift.
	{"space:", regexp.MustCompile(`^[^:]+:(stack|module):([^:]+)`)},
	// CircleCI.
	{"org/", regexp.MustCompile(`^[^/]+/(project)/([^/]+)/user/`)},
	// Bitbucket Pipelines, which gives the repository's id.
	{"{", regexp.MustCompile(`^([0-9a-f-]{36})\}:`)},
}

// sites gives the host that people know a provider by, where its tokens come from another.
var sites = map[string]string{
	"token.actions.githubusercontent.com": "github.com",
	"agent.buildkite.com":                 "buildkite.com",
	"api.pulumi.com":                      "app.pulumi.com",
	"oidc.circleci.com":                   "circleci.com",
	"api.bitbucket.org":                   "bitbucket.org",
}

// fromCI is a rule pattern's test of userIdentity for CI providers' sign-ins. A cluster's pods sign in far more often,
// and their subjects start with system:serviceaccount.
func fromCI() string {
	var tests []string
	for _, form := range subjectForms {
		tests = append(tests, fmt.Sprintf(`{"prefix":%q}`, form.prefix))
	}
	return `{"userName":[` + strings.Join(tests, ",") + `]}`
}

// projectOf names the repository, project or workspace behind a token: github.com/example/platform. It is empty for a
// subject of any other form. The branch, environment and phase are left out, since one stack has several.
func projectOf(provider, subject string) string {
	i := slices.IndexFunc(subjectForms, func(form subjectForm) bool { return strings.HasPrefix(subject, form.prefix) })
	if i < 0 {
		return ""
	}
	path := subjectForms[i].parts.FindStringSubmatch(subject[len(subjectForms[i].prefix):])
	if path == nil {
		return ""
	}
	if _, issuer, isARN := strings.Cut(provider, ":oidc-provider/"); isARN {
		provider = issuer
	}
	host, _, _ := strings.Cut(strings.TrimPrefix(provider, "https://"), "/")
	return strings.TrimPrefix(cmp.Or(sites[host], host)+"/"+strings.Join(path[1:], "/"), "/")
}

// readSignIn reads a CI job's sign-in. Any other, and one whose response an export has left out, ties nothing together.
func readSignIn(c *call, f *fact.Fact) {
	var out struct {
		Credentials                           struct{ AccessKeyID string }
		AssumedRoleUser                       struct{ ARN string }
		SubjectFromWebIdentityToken, Provider string
		SourceIdentity                        string
	}
	_ = json.Unmarshal(c.ResponseElements, &out) // what is missing is checked below
	who := c.UserIdentity
	subject := cmp.Or(who.UserName, out.SubjectFromWebIdentityToken)
	session := Identity{ARN: out.AssumedRoleUser.ARN}
	f.KeyHash = fact.HashKey(out.Credentials.AccessKeyID)
	f.Actor = fact.Actor{
		Principal: fact.PlainARN(cmp.Or(session.ARN, optional[string](c, "roleArn"))),
		Session:   session.session(),
		Tool:      fact.UnknownTool,
		Person:    out.SourceIdentity,
		Project:   projectOf(cmp.Or(who.IdentityProvider, out.Provider), subject),
	}
	c.isIrrelevant = f.KeyHash == "" || f.Actor.Project == ""
}

// attribute gives a fact its actor and, where a CI job may have made the change, the hash of its key. A sign-in has
// both from its response.
func (r *Record) attribute(f *fact.Fact) {
	if f.Op == fact.OpSignIn {
		return
	}
	f.Actor = r.actor()
	f.Actor.Person = r.UserIdentity.SessionContext.SourceIdentity
	if !f.IsDenial() && f.Actor.MayBeCIJob() {
		f.KeyHash = fact.HashKey(r.UserIdentity.AccessKeyID)
	}
}
