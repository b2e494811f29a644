package cli

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const takesOneAction = "../../testdata/verdicts/plan-takes-one-action/input/plan.json"

func TestALossIsAcceptedByItsChangesID(t *testing.T) {
	id := checkReport(t, "", takesOneAction).Changes[0].ID
	runCheck(t, 1, "", takesOneAction, "--fail-on", "loss")
	out := runCheck(t, 0, "", takesOneAction, "--fail-on", "loss", "--accept", id)
	if !strings.HasPrefix(out, "Takes access away") || strings.Contains(out, "No finding has the accepted id") {
		t.Error(out)
	}
	runCheck(t, 1, "", "../../testdata/verdicts/comment-folds-the-loss-away/input/plan.json", "--fail-on", "loss",
		"--accept", id)
}

func TestStrictFailsWhenASourceIsRefused(t *testing.T) {
	answers := map[string]string{
		"GetCallerIdentity": "<Account>123456789012</Account><Arn>arn:aws:iam::123456789012:user/ci</Arn>",
		"GetAccountAuthorizationDetails": "<RoleDetailList><member><Arn>arn:aws:iam::123456789012:role/uploader</Arn>" +
			"</member></RoleDetailList>",
		"GenerateServiceLastAccessedDetails": "<JobId>1</JobId>",
		"GetServiceLastAccessedDetails":      "<JobStatus>COMPLETED</JobStatus>",
	}
	statuses := map[string]int{"nothing": 0, "GenerateServiceLastAccessedDetails": 1, "GetBucketPolicy": 1}
	for refused, want := range statuses {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			action := cmp.Or(r.FormValue("Action"), "GetBucketPolicy") // only S3's calls are not forms
			if action == "GetBucketPolicy" && action != refused {
				http.Error(w, "<Error><Code>NoSuchBucketPolicy</Code></Error>", http.StatusNotFound)
				return
			}
			if action == refused || answers[action] == "" {
				http.Error(w, "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>", http.StatusForbidden)
				return
			}
			_, _ = fmt.Fprintf(w, "<%[1]sResponse><%[1]sResult>%s</%[1]sResult></%[1]sResponse>", action, answers[action])
		}))
		t.Cleanup(server.Close)
		t.Setenv("AWS_ENDPOINT_URL", server.URL)
		t.Setenv("AWS_ACCESS_KEY_ID", "testing")
		t.Setenv("AWS_SECRET_ACCESS_KEY", "testing")
		out := runCheck(t, want, "", takesOneAction, "--iam", "--strict")
		if want == 1 && !strings.Contains(out, refused) {
			t.Errorf("with %s refused:\n%s", refused, out)
		}
	}
}

func TestCDKsResourcesGoByTheirConstructPaths(t *testing.T) {
	write := func(actions string) string {
		path := filepath.Join(t.TempDir(), "Shop.template.json")
		text := `{"Resources":{"WorkerRole8DD27D41":{"Type":"AWS::IAM::Role",
			"Metadata":{"aws:cdk:path":"Shop/Worker/Resource"},
			"Properties":{"AssumeRolePolicyDocument":{"Statement":[]},"Policies":[{"PolicyName":"p","PolicyDocument":
			{"Statement":[{"Effect":"Allow","Resource":"*","Action":[` + actions + `]}]}}]}}}}`
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for _, format := range []string{"text", "markdown"} {
		out := runCheck(t, 0, "", write(`"a:B"`), "--against", write(`"a:B","a:C"`), "--format", format)
		if !strings.Contains(out, "role/<Shop/Worker>") || strings.Contains(out, "8DD27D41") {
			t.Error(out)
		}
	}
}

func TestTheFirstLineSaysWhenALostGrantTakesNoPermission(t *testing.T) {
	inline := func(label, name, action string) string {
		return `{"address":"aws_iam_role_policy.` + label + `","type":"aws_iam_role_policy","change":{"actions":["` + action +
			`"],"before":{"role":"api","name":"` + name + `","policy":` +
			`"{\"Statement\":{\"Effect\":\"Allow\",\"Action\":\"s3:*\",\"Resource\":\"*\"}}"}}}`
	}
	erases := inline("a", "reads", "no-op") + "," + inline("b", "reads", "delete")
	for changes, isCovered := range map[string]bool{erases: false, erases + "," + inline("c", "too", "no-op"): true} {
		out := runCheck(t, 0, `{"format_version":"1.2","resource_changes":[`+changes+`]}`, "-")
		if !strings.HasPrefix(out, "Not safe") || strings.Contains(out, "No permission goes with it") != isCovered {
			t.Error(out)
		}
	}
}
