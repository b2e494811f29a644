package iamapi_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"holdfast/internal/aws/iamapi"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
	"holdfast/test/emulator/moto"
)

const (
	firstPage = `<JobStatus>COMPLETED</JobStatus><IsTruncated>true</IsTruncated><Marker>more</Marker>
		<ServicesLastAccessed><member><ServiceNamespace>sqs</ServiceNamespace>
		<LastAuthenticated>2026-03-02T09:00:00Z</LastAuthenticated><TrackedActionsLastAccessed>
		<member><ActionName>CreateQueue</ActionName><LastAccessedTime>2026-02-01T09:00:00Z</LastAccessedTime></member>
		<member><ActionName>DeleteQueue</ActionName></member></TrackedActionsLastAccessed></member>
		<member><ServiceNamespace>ec2</ServiceNamespace></member></ServicesLastAccessed>`
	lastPage = `<JobStatus>COMPLETED</JobStatus><ServicesLastAccessed><member><ServiceNamespace>kms</ServiceNamespace>
		<LastAuthenticated>2026-03-01T09:00:00Z</LastAuthenticated></member></ServicesLastAccessed>`
	inProgress = "<JobStatus>IN_PROGRESS</JobStatus>"
)

// serveReports is an IAM whose roles all have the path /team/. A role's name says how its report goes. The emulator
// does not have these calls.
func serveReports(t *testing.T) plan.UseFinder {
	t.Helper()
	var polls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		call, arn, job := r.PostFormValue("Action"), r.PostFormValue("Arn"), r.PostFormValue("JobId")
		answer := func(result string) {
			_, _ = fmt.Fprintf(w, "<%[1]sResponse><%[1]sResult>%[2]s</%[1]sResult></%[1]sResponse>", call, result)
		}
		refuse := func(code string) {
			http.Error(w, "<ErrorResponse><Error><Code>"+code+"</Code></Error></ErrorResponse>", http.StatusBadRequest)
		}
		switch {
		case call == "GetRole":
			answer("<Role><Arn>arn:aws:iam::123456789012:role/team/" + r.PostFormValue("RoleName") + "</Arn></Role>")
		case strings.HasSuffix(arn, "/forbidden"):
			refuse("AccessDenied")
		case arn != "" && (!strings.Contains(arn, "/team/") || r.PostFormValue("Granularity") != "ACTION_LEVEL"):
			refuse("NoSuchEntity")
		case arn != "":
			answer("<JobId>" + path.Base(arn) + "</JobId>")
		case job == "broken":
			answer("<JobStatus>FAILED</JobStatus><Error><Message>no luck</Message></Error>")
		case job == "slow" || polls.Add(1) == 1:
			answer(inProgress)
		case r.PostFormValue("Marker") == "more":
			answer(lastPage)
		default:
			answer(firstPage)
		}
	}))
	t.Cleanup(server.Close)
	return iamapi.New(moto.Config(server.URL), 1).LastAccessed(moto.Account)
}

func role(name string) plan.Principal {
	return plan.Principal{
		Account: moto.Account, Holder: fact.NewHolder(fact.Role, name), ARN: "arn:aws:iam::123456789012:role/" + name,
	}
}

func TestUseIsByActionWhereIAMTellsAndElseByService(t *testing.T) {
	principals := []plan.Principal{role("api"), {Holder: "bucket/logs"}}
	uses, err := serveReports(t)(t.Context(), principals)
	var got []string
	for _, u := range uses {
		got = append(got, fmt.Sprint(u.Holder, " ", u.Service, " ", u.Action, " ", u.Last.Format(time.DateOnly)))
	}
	want := []string{"role/api sqs  2026-03-02", "role/api sqs sqs:CreateQueue 2026-02-01", "role/api kms  2026-03-01"}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestAPrincipalThatCannotBeAskedAboutIsNamedAndTheRestAreKept(t *testing.T) {
	find := serveReports(t)
	for want, p := range map[string]plan.Principal{
		"AccessDenied":          role("forbidden"),
		"no luck":               role("broken"),
		"its name is not known": role(plan.Symbol("Worker")),
		"it is in 210987654321": {Account: "210987654321", Holder: "role/far"},
	} {
		uses, err := find(t.Context(), []plan.Principal{p, role("api")})
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), string(p.Holder)) {
			t.Errorf("%s: got %v, want %q", p.Holder, err, want)
		}
		if len(uses) != 3 {
			t.Errorf("%s: the other role has %d uses", p.Holder, len(uses))
		}
	}
}

func TestAReportThatNeverComesEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := serveReports(t)(ctx, []plan.Principal{role("slow")}); err == nil {
		t.Error("no error")
	}
}
