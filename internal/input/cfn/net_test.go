package cfn_test

import (
	"strings"
	"testing"
)

// checkNet is check for a report's verdict and its losses.
func checkNet(t *testing.T, changes []change) {
	t.Helper()
	for _, c := range changes {
		report := judge(c.deployment(t))
		parts := []string{string(report.Verdict)}
		for _, row := range report.Lost() {
			parts = append(parts, row.Loses())
		}
		if got := strings.Join(parts, "; "); got != c.want {
			t.Errorf("%s:\ngot  %s\nwant %s\n%v", c.name, got, c.want, report.Unchecked)
		}
	}
}

func TestSAMsFunctionsAreRead(t *testing.T) {
	sam := lines("Transform: AWS::Serverless-2016-10-31")
	function := func(properties string) []string { return lines(resource("F", "AWS::Serverless::Function", properties)) }
	const (
		takes    = "takes-access-away; "
		onTopic  = "Events: {E: {Type: SNS, Properties: {Topic: t}}}"
		arn      = "arn:aws:lambda:<Region>:<AccountId>:function:<F>"
		invokes  = "lambda:InvokeFunction on " + arn + " and " + arn + ":* where ArnLike aws:sourcearn "
		template = "Policies: [{SQSPollerPolicy: {QueueName: q}}]"
	)
	checkNet(t, []change{
		{"a managed policy goes", sam, function("Policies: ReadOnlyAccess"), function(""),
			takes + "role/<FRole> loses ReadOnlyAccess"},
		{"a statement moves down the list", sam, function("Policies: [" + allow("'a:B'", "'*'") + "]"),
			function("Policies: [ReadOnlyAccess, " + allow("'a:B'", "'*'") + "]"), "safe"},
		{"a policy template stays", sam, function(template), function(template + ", Timeout: 9"), "safe"},
		{"an event comes", sam, function(""), function(onTopic), "safe"},
		{"an event goes", sam, function(onTopic), function(""), takes + "sns.amazonaws.com loses " + invokes + `["t"]`},
		{"one of two goes", sam, function("Events: {D: {Type: Schedule}, E: {Type: Schedule}}"),
			function("Events: {D: {Type: Schedule}}"),
			takes + "events.amazonaws.com loses " + invokes + `["<FE.Arn>"] ArnNotLike aws:sourcearn ["<FD.Arn>"]`},
		{"a queue's event goes", sam, function("Events: {E: {Type: SQS}}"), function(""),
			takes + "role/<FRole> loses AWSLambdaSQSQueueExecutionRole"},
		{"an event that is not read comes", sam, function(""), function("Events: {E: {Type: MQ}}"), "safe"},
		{"and goes", sam, function("Events: {E: {Type: MQ}}"), function(""), "not-sure"},
		{"the deployed template is the processed one", nil, lines(
			resource("F", "AWS::Lambda::Function", "Role: !GetAtt FRole.Arn "),
			resource("FRole", "AWS::IAM::Role", "Policies: [{PolicyName: FRolePolicy0, PolicyDocument: "+allow("'a:B'", "'*'")+
				"}], ManagedPolicyArns: ['arn:aws:iam::aws:policy/service-role/AWSLambdaBasicExecutionRole'], "+
				"AssumeRolePolicyDocument: {Statement: {Effect: Allow, Action: 'sts:AssumeRole', "+
				"Principal: {Service: lambda.amazonaws.com}}}"),
		), append(function("Policies: ["+allow("'a:C'", "'*'")+"]"), sam...), takes + "role/<FRole> loses a:B"},
	})
}

func TestOnlyWhatMayTakeAccessAwayUnderAnIfCounts(t *testing.T) {
	byRegion := lines("Conditions: {On: !Equals [!Ref 'AWS::Region', eu-west-1]}")
	offByDefault := lines("Conditions: {On: !Equals [!Ref P, a]}", "Parameters: {P: {Type: String, Default: b}}")
	maybe := func(effect, actions string) []string {
		statement := "{Effect: " + effect + ", Action: [" + actions + "], Resource: '*'}"
		return lines(inline("Reads", "reads", "worker", "{Statement: [{Effect: Allow, Action: 'x:Y', Resource: '*'}, "+
			"!If [On, "+statement+", !Ref 'AWS::NoValue']]}"))
	}
	memory := func(size string) []string {
		return lines(resource("F", "AWS::Lambda::Function", "MemorySize: !If [On, "+size+", 1]"))
	}
	one, two := maybe("Allow", "'a:B'"), maybe("Allow", "'a:B', 'a:C'")
	checkNet(t, []change{
		{"a branch that a default has off loses", offByDefault, two, one, "takes-access-away; role/worker loses a:C"},
		{"it gains", offByDefault, one, two, "safe"},
		{"a branch that may hold gains", byRegion, one, two, "safe"},
		{"its Deny grows", byRegion, maybe("Deny", "'a:B'"), maybe("Deny", "'a:B', 'x:Y'"),
			"takes-access-away; role/worker loses x:Y"},
		{"it is no policy", byRegion, memory("2"), memory("3"), "safe"},
	})
}

func TestAnAccountThatIsNotKnownIsStillTheStacksOwn(t *testing.T) {
	trusting := func(principal string) []string {
		return lines(resource("R", "AWS::IAM::Role", "RoleName: r, AssumeRolePolicyDocument: "+admit(principal)))
	}
	bucket := func(statements string) []string {
		return lines(resource("B", "AWS::S3::Bucket", "BucketName: b"),
			resource("P", "AWS::S3::BucketPolicy", "Bucket: b, PolicyDocument: {Statement: ["+statements+"]}"))
	}
	checkNet(t, []change{
		{"its id becomes its root", nil, trusting("!Ref 'AWS::AccountId'"),
			trusting("!Sub 'arn:aws:iam::${AWS::AccountId}:root'"), "safe"},
		{"a bucket denies it", nil, bucket(""),
			bucket("{Effect: Deny, Principal: '*', Action: 's3:DeleteObject', Resource: 'arn:aws:s3:::b/*'}"),
			"takes-access-away; account <AccountId> loses s3:DeleteObject on arn:aws:s3:::b/*"},
	})
}

func TestAReplacementIsRetainedByItsOwnPolicy(t *testing.T) {
	grant := func(id, role string) string {
		properties := "RoleName: " + role + ", PolicyName: p, PolicyDocument: " + allow("'a:B'", "'*'")
		return resource(id, "AWS::IAM::RolePolicy", properties)
	}
	c := change{both: lines(inline("Also", "p", "worker", allow("'a:B'", "'*'"))),
		old: lines(grant("P", "worker")), next: lines(grant("P", "other"))}
	report := judge(c.deployment(t))
	if len(report.Findings) != 1 || !strings.Contains(report.Findings[0].Fix, "UpdateReplacePolicy: Retain") {
		t.Errorf("%+v", report.Findings)
	}
}
