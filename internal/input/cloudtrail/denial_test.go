package cloudtrail

import (
	"strings"
	"testing"

	"holdfast/internal/core/fact"
)

const (
	refused = "User: " + session + " is not authorized to perform: s3:ListBucket"
	bucket  = "arn:aws:s3:::logs"
	on      = " on resource: " + bucket
)

func wordings() map[string]Message {
	message := func(resource string, reason fact.Reason) Message {
		return Message{session, fact.Denial{Action: "s3:ListBucket", Resource: resource, Reason: reason}}
	}
	return map[string]Message{
		"Access Denied":                    {},
		refused:                            message("", ""),
		refused + on + ".":                 message(bucket, ""),
		refused + " on resource: *":        message("*", ""),
		refused + " on resource: role web": message("", ""),
		refused + on + " because no identity-based policy allows the s3:ListBucket action":                  message(bucket, fact.ReasonIdentity),
		refused + " because no permissions boundary allows the s3:ListBucket action":                        message("", fact.ReasonBoundary),
		refused + on + " because no service control policy allows the s3:ListBucket action":                 message(bucket, fact.ReasonOutside),
		refused + on + " because no resource-based policy allows the s3:ListBucket action":                  message(bucket, fact.ReasonOutside),
		refused + on + " because no VPC endpoint policy allows the s3:ListBucket action":                    message(bucket, fact.ReasonOutside),
		refused + on + " with an explicit deny":                                                             message(bucket, fact.ReasonExplicit),
		refused + on + " with an explicit deny in an identity-based policy: " + ours:                        message(bucket, fact.ReasonExplicit),
		refused + ` on resource: "` + bucket + `/a b" because no session policy allows it`:                  message(bucket+"/a b", fact.ReasonOutside),
		"An error occurred (AccessDenied): " + refused + "\n  on resource: " + `\"` + bucket + `\"`:         message(bucket, ""),
		"You are not authorized to perform this operation. " + refused + on + ". Encoded authorization: xy": message(bucket, ""),
	}
}

func TestEveryWording(t *testing.T) {
	for text, want := range wordings() {
		if got := ParseMessage(text); got != want {
			t.Errorf("%s:\ngot  %+v\nwant %+v", text, got, want)
		}
	}
}

func TestEveryLayout(t *testing.T) {
	deny := func(action, resource string) *fact.Fact {
		return &fact.Fact{Op: fact.OpDeny, Holder: "role/ci", Denial: &fact.Denial{Action: action, Resource: resource}}
	}
	for _, code := range DenialCodes() {
		expect(t, call("s3.amazonaws.com", "ListObjects", `"errorCode":"`+code+`","errorMessage":"`+refused+on+`","requestParameters":null`), deny("s3:ListBucket", bucket))
	}
	const denied = `"errorCode":"AccessDenied"`
	expect(t, call("lambda.amazonaws.com", "GetFunction20150331v2", denied), deny("lambda:GetFunction", ""))
	expect(t, call("monitoring.amazonaws.com", "PutMetricAlarm", denied), deny("cloudwatch:PutMetricAlarm", ""))
	expect(t, call("s3.amazonaws.com", "X", denied+`,"userIdentity":{"arn":""},"errorMessage":"`+refused+`"`), deny("s3:ListBucket", ""))
	expect(t, call("ec2.amazonaws.com", "X", denied+`,"userIdentity":{"invokedBy":"cloudformation.amazonaws.com"}`), deny("ec2:X", ""))

	const cluster = "arn:aws:eks:eu-west-1:123456789012:cluster/prod"
	text := `"User: ` + session + ` is not authorized to perform: eks:DeleteCluster on resource: ` + cluster + `"`
	want := deny("eks:DeleteCluster", cluster)
	want.Cluster = fact.Cluster{Region: "eu-west-1", Name: "prod"}
	for _, members := range []string{
		`{"name":"prod"},"responseElements":{"message":` + text + `},` + denied,
		`null,"errorMessage":` + text + `,"errorCode":"AccessDeniedException"`,
		`{"name":"prod"},` + denied,
	} {
		expect(t, understood("DeleteCluster", members), want)
	}
}

func TestDenialsThatAreNoHoldersLoss(t *testing.T) {
	for _, members := range []string{
		`"userIdentity":{"type":"AWSService"}`,
		`"userIdentity":{"type":"AWSAccount"}`,
		`"userIdentity":{"arn":"arn:aws:iam::123456789012:root"}`,
		`"recipientAccountId":"222222222222"`,
		`"requestParameters":{"dryRun":true}`,
		`"errorCode":"Throttling"`,
	} {
		expect(t, call("ec2.amazonaws.com", "RunInstances", `"errorCode":"Client.UnauthorizedOperation",`+members))
	}
}

func FuzzParseMessage(f *testing.F) {
	for text := range wordings() {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		m := ParseMessage(text)
		invented := !strings.Contains(text, m.Action) || m.Action == "" && m.Principal+m.Resource != ""
		if invented || m.Resource != "" && m.Resource != "*" && !strings.HasPrefix(m.Resource, "arn:") {
			t.Fatalf("got %+v", m)
		}
		if padded := ParseMessage("\n " + text + "\t"); padded != m {
			t.Fatalf("got %+v, and with space around it %+v", m, padded)
		}
	})
}
