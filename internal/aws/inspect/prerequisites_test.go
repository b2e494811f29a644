package inspect_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"

	"holdfast/internal/aws/inspect"
	"holdfast/internal/cli/doctor"
	"holdfast/internal/core/settings"
)

// answers are AWS's, by the action and then any page's token. One with a __type is an error, and a call that has none
// is refused.
type answers map[string]string

func (a answers) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var in struct{ NextToken string }
	_ = json.Unmarshal(body, &in) // a form has no token
	form, _ := url.ParseQuery(string(body))
	target := r.Header.Get("X-Amz-Target")
	action := target[strings.LastIndexByte(target, '.')+1:] + form.Get("Action")

	answer, isAllowed := a[action+in.NextToken+form.Get("CallAs")]
	switch {
	case !isAllowed && form.Has("Action"):
		http.Error(w, `<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>`, http.StatusForbidden)
	case !isAllowed:
		http.Error(w, `{"__type":"AccessDeniedException"}`, http.StatusBadRequest)
	case strings.Contains(answer, "__type"):
		http.Error(w, answer, http.StatusBadRequest)
	default:
		_, _ = io.WriteString(w, answer)
	}
}

func (a answers) account(t *testing.T) inspect.Account {
	server := httptest.NewServer(a)
	t.Cleanup(server.Close)
	cfg := aws.Config{Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: aws.AnonymousCredentials{}}
	return inspect.Account{Config: cfg}
}

func xmlAnswer(action, result string) string {
	return "<" + action + "Response><" + action + "Result>" + result + "</" + action + "Result></" + action + "Response>"
}

var session = xmlAnswer("GetCallerIdentity", "<Arn>arn:aws:sts::111111111111:assumed-role/deploy/alice</Arn>")

func TestAdministratorsAreReadPastAnEmptyPageAndNotInPart(t *testing.T) {
	pages := answers{
		"ListDelegatedAdministrators":  `{"DelegatedAdministrators":[{"Id":"1"}],"NextToken":"2"}`,
		"ListDelegatedAdministrators2": `{"NextToken":"3"}`,
	}
	if got, err := pages.account(t).StackSetAdministrators(t.Context()); err == nil {
		t.Errorf("with the last page refused, got %v", got)
	}
	pages["ListDelegatedAdministrators3"] = `{"DelegatedAdministrators":[{"Id":"3"}]}`
	got, err := pages.account(t).StackSetAdministrators(t.Context())
	if err != nil || !slices.Equal(got, []string{"1", "3"}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestTrustedAccessIsOnOnlyIfAWSSaysSo(t *testing.T) {
	const action = "DescribeOrganizationsAccess"
	for status, want := range map[string]struct{ isOn, fails bool }{
		"ENABLED": {isOn: true}, "DISABLED": {}, "DISABLED_PERMANENTLY": {}, "": {fails: true},
	} {
		account := answers{action + "DELEGATED_ADMIN": xmlAnswer(action, "<Status>"+status+"</Status>")}.account(t)
		isOn, err := account.TrustsStackSets(t.Context(), true)
		if isOn != want.isOn || (err != nil) != want.fails {
			t.Errorf("%q: got %t, %v", status, isOn, err)
		}
	}
}

func TestASecretThatIsMissingOrBeingDeletedDoesNotCount(t *testing.T) {
	for answer, want := range map[string]struct{ exists, fails bool }{
		`{"ARN":"arn"}`:                          {exists: true},
		`{"ARN":"arn","DeletedDate":1}`:          {},
		`{"__type":"ResourceNotFoundException"}`: {},
		`{}`:                                     {fails: true},
	} {
		exists, err := answers{"DescribeSecret": answer}.account(t).HasSecret(t.Context(), "slack")
		if exists != want.exists || (err != nil) != want.fails {
			t.Errorf("%s: got %t, %v", answer, exists, err)
		}
	}
}

func TestOnlyAWSsOwnWordMeansNoOrganization(t *testing.T) {
	for answer, wantFailure := range map[string]bool{`{"__type":"AWSOrganizationsNotInUseException"}`: false, `{}`: true} {
		got, err := answers{"DescribeOrganization": answer}.account(t).Membership(t.Context())
		if got != (doctor.Membership{}) || (err != nil) != wantFailure {
			t.Errorf("%s: got %v, %v", answer, got, err)
		}
	}
}

func TestASessionsPrincipalHasItsRolesPath(t *testing.T) {
	const role = "arn:aws:iam::111111111111:role/team/deploy"
	account := answers{
		"GetCallerIdentity": session, "GetRole": xmlAnswer("GetRole", "<Role><Arn>"+role+"</Arn></Role>"),
	}.account(t)
	if got, err := account.Principal(t.Context()); got != role {
		t.Errorf("got %q, %v", got, err)
	}
}

// Package doctor reads the SDK's errors by their methods alone, so this holds the two together.
func TestAPreflightWithNoRightsNamesEachAndPassesNothingThatItAsked(t *testing.T) {
	s := settings.Default()
	s.Organization = settings.Organization{ID: "o-1", Units: []string{"ou-1"}}
	s.Email, s.Slack.Secret, s.Clusters = settings.Emails{"a@example.com"}, "slack", []settings.Cluster{{Name: "prod"}}
	account := answers{
		"GetCallerIdentity":    session,
		"DescribeOrganization": `{"Organization":{"Id":"o-1","MasterAccountId":"999999999999"}}`,
	}.account(t)
	preflight := doctor.Preflight{Settings: &s, Region: "us-east-1", Audit: account}
	checks, err := preflight.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	rights := map[string]string{
		"secret": "secretsmanager:DescribeSecret", "concurrency": "lambda:GetAccountSettings",
		"administrator": "organizations:ListDelegatedAdministrators", "units": "organizations:ListAccountsForParent",
		"trusted access": "cloudformation:DescribeOrganizationsAccess", "trail": "cloudtrail:DescribeTrails",
		"scp": "organizations:ListRoots", "cluster logs": "eks:DescribeCluster",
	}
	for name, right := range rights {
		results := slices.DeleteFunc(slices.Clone(checks), func(c doctor.Check) bool { return c.Name != name })
		if doctor.IsReady(results) || !strings.HasPrefix(results[0].Fix, "It needs the right "+right) {
			t.Errorf("%s: got %+v, want the right %s", name, results, right)
		}
	}
}
