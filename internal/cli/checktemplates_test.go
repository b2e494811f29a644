package cli

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"holdfast/test/emulator/moto"
)

const (
	// outerTemplate has a role with a generated name, which its nested stack grants to.
	outerTemplate = `{"Parameters": {"Name": {"Type": "String", "Default": "default"}}, "Resources": {
		"Worker": {"Type": "AWS::IAM::Role", "Properties": {"AssumeRolePolicyDocument": {"Statement": [
			{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "lambda.amazonaws.com"}}]}}},
		"Inner": {"Type": "AWS::CloudFormation::Stack", "Metadata": {"aws:asset:path": "inner.json"}, "Properties": {
			"TemplateURL": "https://s3.amazonaws.com/assets/inner.json",
			"Parameters": {"Role": {"Ref": "Worker"}, "Name": {"Ref": "Name"}}}}}}`
	innerTemplate = `{"Parameters": {"Role": {"Type": "String"}, "Name": {"Type": "String"}}, "Resources": {
		"Sends": {"Type": "AWS::IAM::Policy", "Properties": {"PolicyName": {"Ref": "Name"}, "Roles": [{"Ref": "Role"}],
			"PolicyDocument": {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": %s, "Resource": "*"}]}}}}}`
	assemblyManifest = `{"artifacts": {
		"Shop": {"type": "aws:cloudformation:stack", "environment": "aws://unknown-account/unknown-region",
			"properties": {"templateFile": "outer.json"}},
		"Fresh": {"type": "aws:cloudformation:stack", "environment": "aws://123456789012/us-east-1",
			"properties": {"templateFile": "outer.json"}},
		"Far": {"type": "aws:cloudformation:stack", "environment": "aws://210987654321/us-east-1",
			"properties": {"templateFile": "outer.json"}}}}`
)

// deployShop creates the stack in the emulator, with the rights to SQS and to KMS.
func deployShop(t *testing.T, endpoint string) {
	t.Helper()
	files := s3.NewFromConfig(moto.Config(endpoint), func(o *s3.Options) { o.UsePathStyle = true })
	if _, err := files.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new("assets")}); err != nil {
		t.Fatal(err)
	}
	inner := strings.NewReader(fmt.Sprintf(innerTemplate, `["sqs:SendMessage", "kms:Decrypt"]`))
	upload := &s3.PutObjectInput{Bucket: new("assets"), Key: new("inner.json"), Body: inner}
	if _, err := files.PutObject(t.Context(), upload); err != nil {
		t.Fatal(err)
	}
	stacks := cloudformation.NewFromConfig(moto.Config(endpoint))
	_, err := stacks.CreateStack(t.Context(), &cloudformation.CreateStackInput{
		StackName: new("Shop"), TemplateBody: new(outerTemplate),
		Parameters: []types.Parameter{{ParameterKey: new("Name"), ParameterValue: new("sends")}},
	})
	if err != nil {
		t.Fatal(err)
	}
}

// inFrontOf lets only reads through to the emulator, and answers for the last-accessed data that it lacks: every role
// used SQS yesterday.
func inFrontOf(t *testing.T, endpoint string) string {
	t.Helper()
	target, err := url.Parse(endpoint)
	if err != nil {
		t.Fatal(err)
	}
	results := map[string]string{
		"GenerateServiceLastAccessedDetails": "<JobId>1</JobId>",
		"GetServiceLastAccessedDetails": "<JobStatus>COMPLETED</JobStatus><ServicesLastAccessed><member>" +
			"<ServiceNamespace>sqs</ServiceNamespace><LastAuthenticated>" +
			time.Now().UTC().Add(-24*time.Hour).Format(time.RFC3339) + "</LastAuthenticated></member></ServicesLastAccessed>",
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		form, _ := url.ParseQuery(string(body))
		call := form.Get("Action")
		switch {
		case results[call] != "":
			_, _ = fmt.Fprintf(w, "<%[1]sResponse><%[1]sResult>%[2]s</%[1]sResult></%[1]sResponse>", call, results[call])
		case form.Get("StackName") == "Forbidden":
			http.Error(w, "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>", http.StatusForbidden)
		case strings.HasPrefix(call, "Get"), strings.HasPrefix(call, "List"), strings.HasPrefix(call, "Describe"):
			r.Body = io.NopCloser(bytes.NewReader(body))
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
		default:
			t.Errorf("check called %s", call)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestAnAssemblyIsCheckedAgainstTheDeployedStacks(t *testing.T) {
	if testing.Short() {
		t.Skip("needs the emulator")
	}
	server, err := moto.Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer server.Stop()
	deployShop(t, server.URL)
	useLoopbackAWS(t, inFrontOf(t, server.URL))
	dir := t.TempDir()
	for name, text := range map[string]string{
		"manifest.json": assemblyManifest, "outer.json": outerTemplate,
		"inner.json": fmt.Sprintf(innerTemplate, `"kms:Decrypt"`),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	const narrowed = ": inline/sends, by Inner/Sends"
	for _, c := range []struct {
		args   string
		status int
		says   []string
	}{
		{"DIR --strict", 1, []string{"role/Shop-Worker-", "sqs:SendMessage", "No stack Fresh", "is in account 210987654321"}},
		{"DIR --stack Shop --strict --fail-on low", 0, []string{narrowed}},
		{"DIR/outer.json --stack Shop", 0, []string{narrowed}},
		{"DIR --stack Shop --parameter Name=other", 0, []string{"removed", "inline/sends"}},
		{"DIR --stack Shop --iam --fail-on high", 1, []string{"revoked-in-use", "last-accessed data", "sqs"}},
		{"DIR --stack Far", 2, []string{"the credentials are for account 123456789012"}},
		{"DIR/outer.json --stack Forbidden", 2, []string{"AccessDenied", "GetTemplate", "--against"}},
	} {
		var out bytes.Buffer
		args := strings.Fields("check " + c.args)
		args[1] = strings.Replace(args[1], "DIR", dir, 1)
		if status := Run(t.Context(), args, nil, &out, &out, time.Now); status != c.status {
			t.Errorf("check %s: exit %d, want %d:\n%s", c.args, status, c.status, &out)
		}
		for _, phrase := range c.says {
			if !strings.Contains(out.String(), phrase) {
				t.Errorf("check %s does not say %q:\n%s", c.args, phrase, &out)
			}
		}
	}
}
