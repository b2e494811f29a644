package cloudtrail

import (
	"strings"
	"testing"

	"holdfast/internal/core/fact"
)

const (
	refused = "User: " + session + " is not authorized to perform: s3:ListBucket"
	object  = "arn:aws:s3:::logs"
	on      = " on resource: " + object
)

func wordings() map[string]Message {
	message := func(resource string, reason fact.Reason) Message {
		return Message{session, fact.Denial{Action: "s3:ListBucket", Resource: resource, Reason: reason}}
	}
	blaming := func(resource string, reason fact.Reason, layer fact.Layer, policy string) Message {
		m := message(resource, reason)
		m.Layer, m.Policy = layer, policy
		return m
	}
	outside := func(resource string, layer fact.Layer) Message {
		return blaming(resource, fact.ReasonOutside, layer, "")
	}
	noPolicy := func(kind string) string { return " because no " + kind + " allows the s3:ListBucket action" }
	const (
		explicit  = " with an explicit deny"
		byOwnDeny = refused + on + explicit + " in an identity-based policy: " + ours
		byRCP     = refused + explicit + " in a resource control policy"
		spaced    = refused + ` on resource: "` + object + `/a b"`
		byCLI     = "An error occurred (AccessDenied): " + refused + "\n  on resource: " + `\"` + object + `\"`
		byEC2     = "You are not authorized to perform this operation. " + refused + on + ". Encoded authorization: xy"
	)
	return map[string]Message{
		"Access Denied":                    {},
		refused:                            message("", ""),
		refused + on + ".":                 message(object, ""),
		refused + " on resource: *":        message("*", ""),
		refused + " on resource: role web": message("", ""),
		byCLI:                              message(object, ""),
		byEC2:                              message(object, ""),

		refused + on + noPolicy("identity-based policy"):  message(object, fact.ReasonIdentity),
		refused + noPolicy("permissions boundary"):        message("", fact.ReasonBoundary),
		refused + on + noPolicy("service control policy"): outside(object, fact.SCPLayer),
		refused + on + noPolicy("resource-based policy"):  outside(object, fact.ResourceLayer),
		refused + on + noPolicy("VPC endpoint policy"):    outside(object, fact.OtherLayer),
		refused + on + explicit:                           message(object, fact.ReasonExplicit),

		byOwnDeny: blaming(object, fact.ReasonExplicit, fact.IdentityLayer, ours),
		byRCP:     blaming("", fact.ReasonExplicit, fact.RCPLayer, ""),

		spaced + noPolicy("session policy"): outside(object+"/a b", fact.OtherLayer),
	}
}

func TestEveryWording(t *testing.T) {
	for text, want := range wordings() {
		if got := ParseMessage(text); got != want {
			t.Errorf("%s:\ngot  %+v\nwant %+v", text, got, want)
		}
	}
}

func deny(action, resource string) *fact.Fact {
	return &fact.Fact{Op: fact.OpDeny, Holder: "role/ci", Denial: &fact.Denial{Action: action, Resource: resource}}
}

const denied = `"errorCode":"AccessDenied"`

func TestAResourceThatIsGivenByName(t *testing.T) {
	const iam = "arn:aws:iam::123456789012:"
	for _, c := range []struct {
		action, given, want string
		byName              bool
	}{
		{"iam:GetRole", "role web because no reason", iam + "role/web", true},
		{"iam:GetUser", "user ana@example.com.", iam + "user/ana@example.com", true},
		{"iam:GetGroup", "group devs", iam + "group/devs", true},
		{"iam:CreatePolicy", "policy app", iam + "policy/app", true},
		{"iam:GetInstanceProfile", "instance profile web", iam + "instance-profile/web", true},
		{"iam:GetPolicy", "policy " + ours, ours, false},
		{"iam:ListRoles", "role path /team/", "", false},
		{"iam:GetRole", "role *", "", false},
		{"secretsmanager:GetSecretValue", "prod/db", "arn:aws:secretsmanager:eu-west-1:123456789012:secret:prod/db", true},
		{"secretsmanager:GetSecretValue", "prod/*", "", false},
	} {
		text := "User: " + session + " is not authorized to perform: " + c.action + " on resource: " + c.given
		want := deny(c.action, c.want)
		want.Denial.ByName = c.byName
		expect(t, record("x.amazonaws.com", "X", denied+`,"errorMessage":"`+text+`"`), want)
	}
}

func TestWithNoMessageTheActionComesFromTheEvent(t *testing.T) {
	expect(t, record("s3.amazonaws.com", "ListBuckets", denied), deny("s3:ListAllMyBuckets", ""))
	expect(t, record("lambda.amazonaws.com", "GetFunction20150331v2", denied), deny("lambda:GetFunction", ""))
	expect(t, record("monitoring.amazonaws.com", "PutMetricAlarm", denied), deny("cloudwatch:PutMetricAlarm", ""))
}

func TestEveryLayout(t *testing.T) {
	for _, code := range DenialCodes() {
		members := `"errorCode":"` + code + `","errorMessage":"` + refused + on + `","requestParameters":null`
		expect(t, record("s3.amazonaws.com", "ListObjects", members), deny("s3:ListBucket", object))
	}
	const (
		noIdentity       = denied + `,"userIdentity":{"arn":""},"errorMessage":"` + refused + `"`
		byCloudFormation = denied + `,"userIdentity":{"invokedBy":"cloudformation.amazonaws.com"}`
	)
	expect(t, record("s3.amazonaws.com", "X", noIdentity), deny("s3:ListBucket", ""))
	expect(t, record("ec2.amazonaws.com", "X", byCloudFormation), deny("ec2:X", ""))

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
		expect(t, record("ec2.amazonaws.com", "RunInstances", `"errorCode":"Client.UnauthorizedOperation",`+members))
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

func TestADenialKeepsWhatAConditionCanTest(t *testing.T) {
	const workload, person = "Boto3/1.34.0", "aws-cli/2.15.0"
	for _, c := range []struct {
		agent, address, endpoint string
		want                     fact.Circumstances
	}{
		{workload, "192.0.2.1", "", fact.Circumstances{Address: "192.0.2.1"}},
		{workload, "10.0.0.1", "vpce-1", fact.Circumstances{Address: "10.0.0.1", Endpoint: "vpce-1"}},
		{workload, "10.0.0.1", "", fact.Circumstances{}},
		{workload, "AWS Internal", "AWS Internal", fact.Circumstances{}},
		{person, "192.0.2.1", "", fact.Circumstances{}},
	} {
		r := Record{UserAgent: c.agent, SourceIPAddress: c.address, VPCEndpointID: c.endpoint}
		if got := r.circumstances(); got != c.want {
			t.Errorf("%s from %s: got %+v, want %+v", c.agent, c.address, got, c.want)
		}
	}
}
