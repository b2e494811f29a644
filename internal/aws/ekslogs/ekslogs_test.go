package ekslogs

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/kubeaudit"
	"holdfast/internal/input/scan"
	"holdfast/test/emulator/moto"
)

var (
	now  = time.Date(2026, 3, 2, 10, 0, 0, 0, time.UTC)
	prod = fact.Cluster{Region: "eu-west-1", Name: "prod"}
)

const (
	allowedRead = `{"auditID":"r","verb":"get","requestReceivedTimestamp":"2026-03-02T09:00:00Z"}`
	authDelete  = `{"auditID":"d","verb":"delete",` +
		`"objectRef":{"resource":"configmaps","namespace":"kube-system","name":"aws-auth"},` +
		`"responseStatus":{"code":200},"requestReceivedTimestamp":"2026-03-02T09:05:00Z"}`
	unmapped = `time="2026-03-02T09:06:00Z" msg="access denied" ` +
		`arn="arn:aws:iam::123456789012:role/node" error="ARN is not mapped"`
)

// account answers STS, EKS and CloudWatch Logs. Its pages hold one line, or none where the filter drops it.
type account struct {
	lines   map[string][]string // by stream prefix; nil if there is no log group
	enabled string              // the log types as JSON; empty if DescribeCluster is denied
}

func (a account) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.URL.Path == "/clusters/prod" && a.enabled == "":
		http.Error(w, `{"__type":"AccessDeniedException"}`, http.StatusForbidden)
	case r.URL.Path == "/clusters/prod":
		_, _ = fmt.Fprintf(w, `{"cluster":{"logging":{"clusterLogging":[{"enabled":true,"types":%s}]}}}`, a.enabled)
	case r.Header.Get("X-Amz-Target") == "":
		_, _ = fmt.Fprintf(w, "<GetCallerIdentityResponse><GetCallerIdentityResult><Account>%s</Account>"+
			"</GetCallerIdentityResult></GetCallerIdentityResponse>", moto.Account)
	default:
		a.filter(w, r)
	}
}

func (a account) filter(w http.ResponseWriter, r *http.Request) {
	var in struct {
		LogGroupName, LogStreamNamePrefix, FilterPattern, NextToken string
		StartTime                                                   int64
	}
	err := json.NewDecoder(r.Body).Decode(&in)
	inRegion := strings.Contains(r.Header.Get("Authorization"), prod.Region)
	if err != nil || a.lines == nil || in.LogGroupName != "/aws/eks/prod/cluster" || !inRegion {
		http.Error(w, `{"__type":"ResourceNotFoundException"}`, http.StatusBadRequest)
		return
	}
	var out struct {
		Events    []kubeaudit.LogEvent `json:"events"`
		NextToken string               `json:"nextToken,omitempty"`
	}
	next, _ := strconv.Atoi(in.NextToken)
	if lines := a.lines[in.LogStreamNamePrefix]; next < len(lines) && in.StartTime == now.Add(-DefaultSpan).UnixMilli() {
		out.NextToken = strconv.Itoa(next + 1)
		if in.FilterPattern == "" || lines[next] != allowedRead {
			out.Events = []kubeaudit.LogEvent{{Message: lines[next]}}
		}
	}
	_ = json.NewEncoder(w).Encode(out)
}

func read(t *testing.T, a account, log kubeaudit.Log) (*scan.Result, error) {
	t.Helper()
	server := httptest.NewServer(a)
	defer server.Close()
	return scan.Run(t.Context(), scan.Options{}, New(moto.Config(server.URL), log, scan.Scope{}, now))
}

func TestReadsBothLogsWithOnlyLogsPermissions(t *testing.T) {
	result, err := read(t, account{lines: map[string][]string{
		"kube-apiserver-audit": {allowedRead, allowedRead, authDelete}, "authenticator": {unmapped},
	}}, kubeaudit.Log{Cluster: prod})
	if err != nil {
		t.Fatal(err)
	}
	subject := fact.ClusterSubject(moto.Account, prod)
	changes, denials := result.Facts.History(subject), result.Facts.Denials(subject)
	if len(changes) != 1 || len(denials) != 1 || result.Read.Records != 2 || len(result.Problems) > 0 {
		t.Errorf("got %+v, with subjects %v", result, result.Facts.Subjects())
	}
}

func TestSaysWhatIsOff(t *testing.T) {
	quiet := map[string][]string{"kube-apiserver-audit": {allowedRead}}
	for name, test := range map[string]struct {
		account
		problem, note string
	}{
		"no group": {
			account{enabled: "[]"}, "eu-west-1 has no log group /aws/eks/prod/cluster: logging is off. Turn it on", "",
		},
		"no group, and no EKS": {account{}, "or the cluster is in another region", ""},
		"no audit line": {
			account{lines: map[string][]string{}}, "audit log of cluster prod in eu-west-1: it has no line", "",
		},
		"no authenticator": {
			account{quiet, `["audit"]`}, "", "The authenticator log of cluster prod in eu-west-1 is off",
		},
		"switched off since": {
			account{quiet, `["authenticator"]`}, "", "The audit log of cluster prod in eu-west-1 is off now",
		},
	} {
		result, err := read(t, test.account, kubeaudit.Log{Cluster: prod})
		problems, notes := strings.Join(result.Problems, " "), strings.Join(result.Notes, " ")
		said := strings.Contains(problems, test.problem) && strings.Contains(notes, test.note)
		if !said || (err == nil) != (test.problem == "") {
			t.Errorf("%s: got error %v, problems %q and notes %q", name, err, problems, notes)
		}
	}
}

func TestRefusesAClusterInAnotherAccount(t *testing.T) {
	_, err := read(t, account{}, kubeaudit.Log{Account: "222222222222", Cluster: prod})
	if err == nil || !strings.Contains(err.Error(), "--profile") {
		t.Errorf("got %v", err)
	}
}
