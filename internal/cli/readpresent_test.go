package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"
)

const (
	paymentsPolicy = "arn:aws:iam::210987654321:policy/payments-api"

	paymentsRolePage = `<IsTruncated>true</IsTruncated><Marker>policies</Marker><RoleDetailList><member>
		<Arn>arn:aws:iam::210987654321:role/payments-api</Arn><AttachedManagedPolicies>
		<member><PolicyArn>` + paymentsPolicy + `</PolicyArn></member>
		<member><PolicyArn>arn:aws:iam::aws:policy/AWSXrayWriteOnlyAccess</PolicyArn></member>
		</AttachedManagedPolicies></member></RoleDetailList>`
	paymentsPolicyPage = `<Policies><member><Arn>` + paymentsPolicy + `</Arn><PolicyVersionList>
		<member><VersionId>v1</VersionId><Document>%s</Document></member>
		<member><VersionId>v2</VersionId><IsDefaultVersion>true</IsDefaultVersion><Document>%s</Document></member>
		</PolicyVersionList></member></Policies>`
)

func encodedPolicy(action string) string {
	return url.PathEscape(`{"Statement":{"Effect":"Allow","Action":"` + action + `","Resource":"*"}}`)
}

// serveIncident serves a trail whose window opens after the grant, and IAM as it is afterwards. It refuses one call.
func serveIncident(t *testing.T, account, refused string) {
	t.Helper()
	trail, err := os.ReadFile("../../testdata/cases/incidents/window-opens-after-the-grant/input/trail.json")
	if err != nil {
		t.Fatal(err)
	}
	results := map[string]string{
		"GetCallerIdentity":              "<Arn>arn:aws:iam::" + account + ":user/ana</Arn>",
		"GetAccountAuthorizationDetails": paymentsRolePage,
		"GetPolicy":                      "<Policy><DefaultVersionId>v1</DefaultVersionId></Policy>",
		"GetPolicyVersion": "<PolicyVersion><Document>" + encodedPolicy("xray:*") +
			"</Document></PolicyVersion>",
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		call := r.PostFormValue("Action")
		result := results[call]
		if r.PostFormValue("Marker") == "policies" {
			result = fmt.Sprintf(paymentsPolicyPage, encodedPolicy("secretsmanager:*"), encodedPolicy("kms:*"))
		}
		switch {
		case r.URL.Path == "/trail/a":
			_, _ = w.Write(trail)
		case call == "":
			_, _ = fmt.Fprint(w, "<ListBucketResult><Contents><Key>a</Key></Contents></ListBucketResult>")
		case call == refused:
			http.Error(w, "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>", http.StatusForbidden)
		default:
			_, _ = fmt.Fprintf(w, "<%[1]sResponse><%[1]sResult>%[2]s</%[1]sResult></%[1]sResponse>", call, result)
		}
	}))
	t.Cleanup(server.Close)
	useLoopbackAWS(t, server.URL)
}

func TestLogsFromAWSComeWithASnapshot(t *testing.T) {
	const (
		own, other = "210987654321", "123456789012"
		scan       = "scan s3://trail --format json"
		why        = "why role/payments-api secretsmanager:GetSecretValue arn:aws:secretsmanager:::x --from s3://trail"
	)
	for name, c := range map[string]struct {
		account, refused, args string
		want                   []string
		never                  string
	}{
		"scan": {own, "", scan, []string{"Read IAM in " + own, `"revoked-in-use"`, `"likely"`}, "not read"},
		"why":  {own, "", why, []string{": not allowed", "CreatePolicyVersion", "Until then: allowed"}, "Not known"},

		"no right to IAM":     {own, "GetAccountAuthorizationDetails", scan, []string{"needs iam:GetAccount"}, "Read IAM"},
		"no right to a text":  {own, "GetPolicy", scan, []string{"needs iam:GetPolicy", `"revoked-in-use"`}, "IAM was not"},
		"another account":     {other, "", scan, []string{"the credentials are for " + other}, "Read IAM"},
		"asked not to":        {own, "", scan + " --no-snapshot", nil, "Read IAM"},
		"a log that ends too": {own, "", scan + " --until 2026-12-25T06:40:00Z", []string{"after --until"}, "not read"},
	} {
		t.Run(name, func(t *testing.T) {
			serveIncident(t, c.account, c.refused)
			var out strings.Builder
			status := Run(t.Context(), strings.Fields(c.args), strings.NewReader(""), &out, &out, time.Now)
			if status != 0 || strings.Contains(out.String(), c.never) {
				t.Errorf("status %d, and it must not say %q:\n%s", status, c.never, &out)
			}
			for _, want := range c.want {
				if !strings.Contains(out.String(), want) {
					t.Errorf("does not say %q:\n%s", want, &out)
				}
			}
		})
	}
}

func TestWithOnlyFilesNothingIsAskedOfAWS(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("it asked for %s", r.URL)
	}))
	t.Cleanup(server.Close)
	useLoopbackAWS(t, server.URL)
	const logs = "../../testdata/cases/attachments/same-second-replacement/input"
	for _, args := range []string{
		"scan " + logs,
		"why role/exporter s3:GetObject arn:aws:s3:::assets/a --from " + logs,
		"check ../../testdata/plans/exclusive-resource-strips-on-create/input/plan.json",
	} {
		var out strings.Builder
		if status := Run(t.Context(), strings.Fields(args), nil, &out, &out, time.Now); status != 0 {
			t.Errorf("%s: status %d:\n%s", args, status, &out)
		}
	}
}
