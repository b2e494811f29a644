package live

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudtrail"
	"github.com/aws/aws-sdk-go-v2/service/organizations"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"holdfast/internal/cli"
	"holdfast/internal/input/settingsfile"
	"holdfast/test/emulator/moto"
)

var readAction = regexp.MustCompile(`^(Describe|Get|List)`)

// readOnlyFront stands before moto, and fails the test at any call that is no read. It answers for Lambda's quota and
// for trusted access, which moto lacks.
func readOnlyFront(t *testing.T) http.HandlerFunc {
	behind := httputil.NewSingleHostReverseProxy(must(url.Parse(plain.URL)))
	return func(w http.ResponseWriter, r *http.Request) {
		body := must(io.ReadAll(r.Body))
		r.Body = io.NopCloser(bytes.NewReader(body))
		form, _ := url.ParseQuery(string(body))
		target := r.Header.Get("X-Amz-Target")
		action := target[strings.LastIndexByte(target, '.')+1:] + form.Get("Action")
		switch {
		case r.Method == http.MethodGet && strings.Contains(r.URL.Path, "account-settings"):
			_, _ = io.WriteString(w, `{"AccountLimit":{"UnreservedConcurrentExecutions":1000}}`)
		case action == "DescribeOrganizationsAccess":
			_, _ = io.WriteString(w, "<DescribeOrganizationsAccessResponse><DescribeOrganizationsAccessResult>"+
				"<Status>ENABLED</Status></DescribeOrganizationsAccessResult></DescribeOrganizationsAccessResponse>")
		case readAction.MatchString(action):
			behind.ServeHTTP(w, r)
		default:
			t.Errorf("%s %s %s is no read", r.Method, r.URL.Path, action)
		}
	}
}

// expectPreflight runs it in eu-west-1 with some settings, and checks its exit status and what it says.
func expectPreflight(t *testing.T, settingsText string, status int, phrases ...string) {
	t.Helper()
	file := filepath.Join(t.TempDir(), settingsfile.DefaultPath)
	check(t, os.WriteFile(file, []byte(settingsText), 0o600))
	var out bytes.Buffer
	args := []string{"doctor", "--preflight", "--audit-region", "eu-west-1", "--settings", file}
	if got := cli.Run(t.Context(), args, nil, &out, &out, time.Now); got != status {
		t.Errorf("exit %d, want %d", got, status)
	}
	t.Log("\n", &out)
	for _, phrase := range phrases {
		if !strings.Contains(out.String(), phrase) {
			t.Errorf("it does not say %q", phrase)
		}
	}
}

func TestAPreflightFindsEachFaultWithNothingDeployedAndOnlyReads(t *testing.T) {
	ctx, cfg := t.Context(), plain.ConfigFor(audit, moto.Region)
	check(t, plain.Reset(ctx))
	front := httptest.NewServer(readOnlyFront(t))
	defer front.Close()
	for _, pair := range moto.Env(front.URL) {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}

	orgs := organizations.NewFromConfig(cfg)
	id := must(orgs.CreateOrganization(ctx, &organizations.CreateOrganizationInput{FeatureSet: "ALL"})).Organization.Id
	root := must(orgs.ListRoots(ctx, nil)).Roots[0].Id
	must(orgs.EnablePolicyType(ctx, &organizations.EnablePolicyTypeInput{
		RootId: root, PolicyType: "SERVICE_CONTROL_POLICY",
	}))
	must(orgs.CreateAccount(ctx, &organizations.CreateAccountInput{AccountName: new("shop"), Email: new("a@example.com")}))
	scp := must(orgs.CreatePolicy(ctx, &organizations.CreatePolicyInput{
		Name: new("regions"), Description: new("Europe only"), Type: "SERVICE_CONTROL_POLICY",
		Content: new(`{"Statement":[{"Effect":"Deny","NotAction":"iam:*","Resource":"*",` +
			`"Condition":{"StringNotEquals":{"aws:RequestedRegion":"eu-west-1"}}}]}`),
	})).Policy.PolicySummary.Id
	must(orgs.AttachPolicy(ctx, &organizations.AttachPolicyInput{PolicyId: scp, TargetId: root}))

	inUnits := "organization:\n  id: " + *id + "\n  units: [" + *root + "]\n"
	expectPreflight(t, inUnits, 1,
		"Holdfast's alerts would reach nobody",
		"Set organization.management_account: true",
		"no trail is logging in us-east-1",
		"no organization trail is known",
		"and sqs:CreateQueue to role/stacksets-exec-* in us-east-1")

	must(orgs.DetachPolicy(ctx, &organizations.DetachPolicyInput{PolicyId: scp, TargetId: root}))
	buckets := s3.NewFromConfig(cfg, func(o *s3.Options) { o.UsePathStyle = true })
	must(buckets.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: new("trail")}))
	trails := cloudtrail.NewFromConfig(cfg)
	must(trails.CreateTrail(ctx, &cloudtrail.CreateTrailInput{
		Name: new("main"), S3BucketName: new("trail"),
		IncludeGlobalServiceEvents: new(true), IsMultiRegionTrail: new(true), IsOrganizationTrail: new(true),
	}))
	must(trails.StartLogging(ctx, &cloudtrail.StartLoggingInput{Name: new("main")}))
	expectPreflight(t, inUnits+"  management_account: true\nemail: oncall@example.com\n", 0,
		"an organization trail is logging in eu-west-1 for 1 other account",
		"the SCPs allow the deployment's calls in eu-west-1 and us-east-1")
}
