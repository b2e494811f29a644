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

// call is a record of the role ci. Members that are given overrule the usual ones.
func call(source, name, members string) string {
	return fmt.Sprintf(`{"eventID":"e","eventTime":"2026-03-02T09:00:00Z","eventSource":%q,"eventName":%q,"awsRegion":"eu-west-1",`+
		`"recipientAccountId":%q,"userIdentity":{"type":"AssumedRole","arn":%q},%s}`, source, name, account, session, members)
}

func understood(name, parameters string) string {
	return call(EventSource(name), name, `"requestParameters":`+parameters)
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
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(fact.Fact{}, "ID", "Time", "Account", "Event", "Actor")); diff != "" || err != nil {
		t.Errorf("%s: %v\n%s", text, err, diff)
	}
}

func TestEveryUnderstoodCall(t *testing.T) {
	const (
		all = `{"roleName":"r","userName":"u","groupName":"g","policyArn":"` + ours + `","policyName":"p"}`
		eks = `{"name":"prod","principalArn":"arn%3Aaws%3Aiam%3A%3A123456789012%3Arole%2Fteam%2Fr"`
	)
	prod := fact.Cluster{Region: "eu-west-1", Name: "prod"}
	entry := func(op fact.Op, e *fact.Entry, policy string) fact.Fact {
		return fact.Fact{Op: op, Cluster: prod, Holder: "role/r", HolderARN: "arn:aws:iam::123456789012:role/team/r", Grant: "cluster/prod", Entry: e, Policy: policy}
	}
	type test struct {
		parameters string
		want       fact.Fact
	}
	tests := map[string]test{
		"UpdateAssumeRolePolicy": {`{"roleName":"r","policyDocument":"%7B%22a+b%22%7D"}`, fact.Fact{Op: fact.OpGrant, Holder: "role/r", Grant: fact.Trust, Document: `{"a+b"}`}},
		"AddUserToGroup":         {all, fact.Fact{Op: fact.OpGrant, Holder: "user/u", Grant: "group/g"}},
		"RemoveUserFromGroup":    {all, fact.Fact{Op: fact.OpRemove, Holder: "user/u", Grant: "group/g"}},
		"TagRole":                {`{"roleName":"r","tags":[{"key":"stack","value":"a"}]}`, fact.Fact{Op: fact.OpTag, Holder: "role/r", Tags: map[string]string{"stack": "a"}}},
		"UntagRole":              {`{"roleName":"r","tagKeys":["stack"]}`, fact.Fact{Op: fact.OpUntag, Holder: "role/r", Tags: map[string]string{"stack": ""}}},

		"ListEntitiesForPolicy":   {all, fact.Fact{Op: fact.OpList, Grant: ours}},
		"DeletePolicy":            {all, fact.Fact{Op: fact.OpDeletePolicy, Grant: ours}},
		"CreatePolicy":            {`{"policyName":"app","policyDocument":{"a":1}}`, fact.Fact{Op: fact.OpVersion, Grant: ours, Version: "v1", Default: true, Document: `{"a":1}`}},
		"SetDefaultPolicyVersion": {`{"policyArn":"` + ours + `","versionId":"v2"}`, fact.Fact{Op: fact.OpDefaultVersion, Grant: ours, Version: "v2"}},
		"CreatePolicyVersion": {
			`{"policyArn":"` + ours + `","policyDocument":"{}","setAsDefault":true},"responseElements":{"policyVersion":{"versionId":"v3"}}`,
			fact.Fact{Op: fact.OpVersion, Grant: ours, Version: "v3", Default: true, Document: "{}"},
		},

		"CreateCluster":            {`{"name":"prod","tags":{"a":"b"},"accessConfig":{"authenticationMode":"API"}}`, fact.Fact{Op: fact.OpCreateCluster, Cluster: prod, Mode: fact.ModeAPI}},
		"DeleteCluster":            {`{"clusterName":"prod"}`, fact.Fact{Op: fact.OpDeleteCluster, Cluster: prod}},
		"UpdateClusterConfig":      {`{"name":"prod","accessConfig":{"authenticationMode":"API_AND_CONFIG_MAP"}}`, fact.Fact{Op: fact.OpAuthMode, Cluster: prod, Mode: fact.ModeBoth}},
		"CreateAccessEntry":        {eks + `,"type":"EC2_LINUX"}`, entry(fact.OpCreateEntry, &fact.Entry{Type: "EC2_LINUX"}, "")},
		"UpdateAccessEntry":        {eks + `,"kubernetesGroups":["dev"]}`, entry(fact.OpUpdateEntry, &fact.Entry{Groups: []string{"dev"}}, "")},
		"DeleteAccessEntry":        {eks + "}", entry(fact.OpDeleteEntry, nil, "")},
		"AssociateAccessPolicy":    {eks + `,"policyArn":"arn:view"}`, entry(fact.OpAssociate, nil, "arn:view")},
		"DisassociateAccessPolicy": {eks + `,"policyArn":"arn%3Aview"}`, entry(fact.OpDisassociate, nil, "arn:view")},
	}
	for kind, holder := range map[string]fact.Holder{"Role": "role/r", "User": "user/u", "Group": "group/g"} {
		tests["Attach"+kind+"Policy"] = test{all, fact.Fact{Op: fact.OpGrant, Holder: holder, Grant: ours}}
		tests["Detach"+kind+"Policy"] = test{all, fact.Fact{Op: fact.OpRemove, Holder: holder, Grant: ours}}
		tests["Put"+kind+"Policy"] = test{all, fact.Fact{Op: fact.OpGrant, Holder: holder, Grant: "inline/p"}}
		tests["Delete"+kind+"Policy"] = test{all, fact.Fact{Op: fact.OpRemove, Holder: holder, Grant: "inline/p"}}
		tests["Delete"+kind] = test{all, fact.Fact{Op: fact.OpDelete, Holder: holder}}
		tests["Create"+kind] = test{
			all + fmt.Sprintf(`,"responseElements":{%q:{"%[1]sId":"ID","arn":"ARN"}}`, holder.Kind()),
			fact.Fact{Op: fact.OpCreate, Holder: holder, HolderID: "ID", HolderARN: "ARN"},
		}
		if kind != "Group" {
			tests["Put"+kind+"PermissionsBoundary"] = test{all[:len(all)-1] + `,"permissionsBoundary":"B"}`, fact.Fact{Op: fact.OpGrant, Holder: holder, Grant: fact.Boundary, Policy: "B"}}
			tests["Delete"+kind+"PermissionsBoundary"] = test{all, fact.Fact{Op: fact.OpRemove, Holder: holder, Grant: fact.Boundary}}
		}
	}
	for _, name := range EventNames() {
		expect(t, understood(name, tests[name].parameters), new(tests[name].want))
	}
}

func TestRecordsOfNoInterest(t *testing.T) {
	for _, text := range []string{
		`{}`,
		`{"eventName":5,"userIdentity":"x"}`,
		call("ecs.amazonaws.com", "DeleteCluster", `"requestParameters":{"name":{"a":1}}`),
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
		understood("DetachRolePolicy", `{"roleName":"r"}`):                  "DetachRolePolicy e: requestParameters has no policyArn",
		understood("PutUserPolicy", `{"userName":"u"}`):                     "has no policyName",
		understood("DeleteAccessEntry", `{"name":"prod"}`):                  "has no principalArn",
		understood("DeleteCluster", "null"):                                 "has no name",
		understood("DeleteRole", `{"roleName":7}`):                          "requestParameters: ",
		understood("DeleteRole", `{"roleName":"r"},"eventTime":"3/2/2026"`): `eventTime "3/2/2026"`,
		understood("DeleteRole", `{"roleName":"r"},"userAgent":[]`):         "not a CloudTrail record",
	} {
		if _, err := reduce(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
	if _, err := reduce(understood("PutRolePolicy", `{"omitted":true,"reason":"requestParameters too large"}`)); !errors.Is(err, ErrOmitted) {
		t.Errorf("got %v", err)
	}
}

func TestWhoMadeTheCall(t *testing.T) {
	for members, want := range map[string]fact.Actor{
		`"userIdentity":{"arn":"` + session + `"},"userAgent":"[Terraform/1.9.0 holdfast-stack/net]"`: {Principal: ci, Session: "run-1", Tool: fact.Terraform, Stack: "net"},
		`"userIdentity":{"arn":"` + session + `","invokedBy":"cloudformation.amazonaws.com"}`:         {Principal: ci, Session: "run-1", Tool: fact.CloudFormation},
		`"userIdentity":{"principalId":"AROA1:run-1","sessionContext":{"sessionIssuer":{"arn":"arn:aws:iam::123456789012:role/path/ci"}}}`: {
			Principal: ci, Session: "run-1", Tool: fact.UnknownTool,
		},
		`"userIdentity":{"arn":"","invokedBy":"sso.amazonaws.com"}`: {Principal: "sso.amazonaws.com", Tool: fact.IdentityCenter},
		`"userIdentity":null`: {Tool: fact.UnknownTool},
	} {
		got, err := reduce(`{"eventSource":"iam.amazonaws.com","eventName":"DeleteRole","eventTime":"2026-03-02T09:00:00Z","requestParameters":{"roleName":"r"},` + members + "}")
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
	for _, text := range []string{"2026-03-02T09:00:00Z", "2026-03-02t09:00:00z", "2026-03-02 10:00:00+01:00", "2026-03-02T04:00:00-0500", "2026-03-02 09:00:00.000 UTC"} {
		if got, err := ParseTime(text); err != nil || !got.Equal(want) {
			t.Errorf("%s: got %s and %v", text, got, err)
		}
	}
	if got, err := ParseTime("2026-03-02 09:00:00"); err == nil {
		t.Errorf("guessed %s for a time with no zone", got)
	}
}

func TestPatternsAreJSONThatFitsARule(t *testing.T) {
	const limit = 2048
	for pattern, words := range map[string][]string{
		ChangePattern(strings.Repeat("r", 64)): append(EventNames(), HeartbeatEvent),
		DenialPattern():                        slices.Concat(DenialCodes(), serviceIdentities()),
	} {
		if !json.Valid([]byte(pattern)) || len(pattern) > limit {
			t.Errorf("%d characters: %s", len(pattern), pattern)
		}
		for _, word := range words {
			if !strings.Contains(pattern, `"`+word+`"`) {
				t.Errorf("%s is not in %s", word, pattern)
			}
		}
	}
}

func FuzzRecord(f *testing.F) {
	for _, name := range EventNames() {
		f.Add(understood(name, `{"roleName":"r","userName":"u","groupName":"g","policyArn":"`+ours+`","policyName":"p","name":"c","principalArn":"`+ci+`"}`))
	}
	f.Add(call(SourceEKS, "DeleteCluster", `"errorCode":"AccessDenied","responseElements":{"message":"is not authorized to perform: a:B on resource: arn:c:cluster/d"}`))
	f.Fuzz(func(t *testing.T, text string) {
		facts, _ := reduce(text)
		for _, got := range facts {
			if _, err := json.Marshal(got); err != nil || got.ID == "" || got.Op == "" || got.Subject().Name == "" {
				t.Fatalf("%+v cannot be stored: %v", got, err)
			}
		}
	})
}
