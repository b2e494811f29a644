package cloudtrail

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"holdfast/internal/core/fact"
)

const (
	account = "123456789012"
	ci      = "arn:aws:iam::123456789012:role/ci"
	session = "arn:aws:sts::123456789012:assumed-role/ci/run-1"
	ours    = "arn:aws:iam::123456789012:policy/app"
)

// record is a call of the role ci. Members that are given overrule the usual ones.
func record(source, name, members string) string {
	const layout = `{"eventID":"e","eventTime":"2026-03-02T09:00:00Z","eventSource":%q,"eventName":%q,` +
		`"awsRegion":"eu-west-1","recipientAccountId":%q,"userIdentity":{"type":"AssumedRole","arn":%q},%s}`
	return fmt.Sprintf(layout, source, name, account, session, members)
}

func understood(name, parameters string) string {
	return record(EventSource(name), name, `"requestParameters":`+parameters)
}

func reduce(text string) ([]*fact.Fact, error) {
	r, err := Decode([]byte(text))
	if err != nil {
		return nil, err
	}
	return r.Facts()
}

// expect compares all but the fields that every fact of a record shares.
func expect(t *testing.T, text string, want ...*fact.Fact) {
	t.Helper()
	got, err := reduce(text)
	got = slices.DeleteFunc(got, (*fact.Fact).IsCopy)
	shared := cmpopts.IgnoreFields(fact.Fact{}, "ID", "Time", "Account", "Event", "Actor", "Denial.Circumstances")
	if diff := cmp.Diff(want, got, shared); diff != "" || err != nil {
		t.Errorf("%s: %v\n%s", text, err, diff)
	}
}

func TestRecordsOfNoInterest(t *testing.T) {
	for _, text := range []string{
		`{}`,
		`{"eventName":5,"userIdentity":"x"}`,
		record("ecs.amazonaws.com", "DeleteCluster", `"requestParameters":{"name":{"a":1}}`),
		understood("UpdateClusterConfig", `{"name":"prod","logging":{}}`),
		understood("CreateAccessEntry", `{"name":"prod","principalArn":"arn:aws:iam::123456789012:root"}`),
		understood("DetachRolePolicy", `{"roleName":"r","policyArn":"`+ours+`"},"errorCode":"NoSuchEntity"`),
		understood("AttachRolePolicy", `null,"errorCode":"Throttling"`),
	} {
		expect(t, text)
	}
}

func TestAFailedGrantIsARejectedWrite(t *testing.T) {
	parameters := `{"roleName":"r","policyArn":"` + ours + `"}`
	expect(t, understood("AttachRolePolicy", parameters+`,"errorCode":"LimitExceeded","errorMessage":"quota"`),
		&fact.Fact{Op: fact.OpReject, Holder: "role/r", Grant: ours, Error: "LimitExceeded: quota"})
	expect(t, understood("AttachRolePolicy", parameters+`,"errorCode":"AccessDenied"`),
		&fact.Fact{Op: fact.OpReject, Holder: "role/r", Grant: ours, Error: "AccessDenied"},
		&fact.Fact{Op: fact.OpDeny, Holder: "role/ci", Denial: &fact.Denial{Action: "iam:AttachRolePolicy"}})
}

func TestAChangeThatCannotBeReadSaysWhy(t *testing.T) {
	for text, want := range map[string]string{
		understood("DetachRolePolicy", `{"roleName":"r"}`): "DetachRolePolicy e: requestParameters has no policyArn",

		understood("DetachRolePolicy", `{"roleName":"r","policyArn":"app"}`): "has no policyArn",
		understood("PutUserPolicy", `{"userName":"u"}`):                      "has no policyName",
		understood("DeleteAccessEntry", `{"name":"prod"}`):                   "has no principalArn",
		understood("DeleteCluster", "null"):                                  "has no name",
		understood("DeleteRole", `{"roleName":7}`):                           "requestParameters: ",
		understood("DeleteRole", `{"roleName":"r"},"eventTime":"3/2/2026"`):  `eventTime "3/2/2026"`,
		understood("DeleteRole", `{"roleName":"r"},"userAgent":[]`):          "not a CloudTrail record",
	} {
		if _, err := reduce(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
	omitted := understood("PutRolePolicy", `{"omitted":true,"reason":"requestParameters too large"}`)
	if _, err := reduce(omitted); !errors.Is(err, ErrOmitted) {
		t.Errorf("got %v", err)
	}
}

func TestWhoMadeTheCall(t *testing.T) {
	const (
		issuer = `"sessionContext":{"sessionIssuer":{"arn":"arn:aws:iam::123456789012:role/path/ci"}}`
		call   = `{"eventSource":"iam.amazonaws.com","eventName":"DeleteRole","eventTime":"2026-03-02T09:00:00Z",` +
			`"requestParameters":{"roleName":"r"},`
	)
	for members, want := range map[string]fact.Actor{
		`"userIdentity":{"arn":"` + session + `"},"userAgent":"[Terraform/1.9.0 holdfast-stack/net]"`: {
			Principal: ci, Session: "run-1", Tool: fact.Terraform, Stack: "net",
		},
		`"userIdentity":{"arn":"` + session + `","invokedBy":"cloudformation.amazonaws.com"}`: {
			Principal: ci, Session: "run-1", Tool: fact.CloudFormation,
		},
		`"userIdentity":{"principalId":"AROA1:run-1",` + issuer + `}`: {
			Principal: ci, Session: "run-1", Tool: fact.UnknownTool, NoAgent: true,
		},
		`"userIdentity":{"arn":"","invokedBy":"sso.amazonaws.com"}`: {
			Principal: "sso.amazonaws.com", Tool: fact.IdentityCenter,
		},
		`"userIdentity":null`: {Tool: fact.UnknownTool, NoAgent: true},
	} {
		got, err := reduce(call + members + "}")
		if err != nil || got[0].Actor != want {
			t.Errorf("%s: got %+v and %v", members, got, err)
		}
	}
}

func TestARecordWithNoIDOrRecipientGetsThem(t *testing.T) {
	bare := func(role string) *fact.Fact {
		got, err := reduce(understood("DeleteRole", `{"roleName":"`+role+`"},"eventID":"","recipientAccountId":""`))
		if err != nil {
			t.Fatal(err)
		}
		return got[0]
	}
	if a, again, b := bare("a"), bare("a"), bare("b"); a.ID != again.ID || a.ID == b.ID || a.Account != account {
		t.Errorf("got ids %s, %s and %s in account %q", a.ID, again.ID, b.ID, a.Account)
	}
}

func TestParseTime(t *testing.T) {
	want := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	for _, text := range []string{
		"2026-03-02T09:00:00Z", "2026-03-02t09:00:00z", "2026-03-02 10:00:00+01:00", "2026-03-02T04:00:00-0500",
		"2026-03-02 09:00:00.000 UTC",
	} {
		if got, err := ParseTime(text); err != nil || !got.Equal(want) {
			t.Errorf("%s: got %s and %v", text, got, err)
		}
	}
	if got, err := ParseTime("2026-03-02 09:00:00"); err == nil {
		t.Errorf("guessed %s for a time with no zone", got)
	}
}

func FuzzRecord(f *testing.F) {
	for _, name := range EventNames() {
		f.Add(understood(name, `{`+everyName+`,"name":"c","principalArn":"`+ci+`"}`))
	}
	const message = `{"message":"is not authorized to perform: a:B on resource: arn:c:cluster/d"}`
	f.Add(record(SourceEKS, "DeleteCluster", denied+`,"responseElements":`+message))
	f.Fuzz(func(t *testing.T, text string) {
		facts, _ := reduce(text)
		for _, got := range facts {
			if _, err := json.Marshal(got); err != nil || got.ID == "" || got.Op == "" || got.Subject().Name == "" {
				t.Fatalf("%+v cannot be stored: %v", got, err)
			}
		}
	})
}
