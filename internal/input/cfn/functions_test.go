package cfn_test

import (
	"strings"
	"testing"
)

func TestOneValueInTwoSpellingsLosesNothing(t *testing.T) {
	both := lines(worker, resource("Q", "AWS::SQS::Queue", "QueueName: jobs"), resource("T", "AWS::Foo::Bar", ""),
		"Parameters: {Env: {Type: String, Default: dev}, Who: {Type: String}, "+
			"L: {Type: CommaDelimitedList, Default: 'a, b'}}",
		"Mappings: {M: {dev: {Name: table}}}")
	var changes []change
	for old, next := range map[string]string{
		"!GetAtt Q.Arn":    "!Sub 'arn:${AWS::Partition}:sqs:${AWS::Region}:${AWS::AccountId}:jobs'",
		"!GetAtt [Q, Arn]": "'arn:aws:sqs:*:*:j*'",
		"!GetAtt T.Arn":    "!Sub '${T.Arn}'",
		"!Sub '${Who}/x'":  "{'Fn::Join': [/, [{Ref: Who}, x]]}",
		"'dev-table'":      "!Sub ['${Env}-${N}', {N: !FindInMap [M, !Ref Env, Name]}]",
		"'b'":              "!Select [1, !Ref L]",
		"'role'":           "!Select [0, !Split [/, !Select [5, !Split [':', !GetAtt Worker.Arn]]]]",
		"'${aws:userid}'":  "!Sub '${!aws:userid}'",
		"!ImportValue x":   "{'Fn::ImportValue': x}",
	} {
		policy := func(target string) []string {
			return lines(inline("Reads", "reads", "worker", allow("'a:B'", "["+target+" ]")))
		}
		changes = append(changes, change{old, both, policy(old), policy(next), ""},
			change{old + " goes", both, policy(old), policy("other"), "role/worker reads narrowed"})
	}
	check(t, changes)
}

func TestConditions(t *testing.T) {
	const (
		byRegion = "Conditions: {On: !Equals [!Ref 'AWS::Region', eu-west-1]}"
		byFlag   = "Conditions: {Flag: !Equals [!Ref P, 'yes'], On: !And [!Condition Flag, !Not [!Equals [a, b]]]}"
	)
	flag := func(value string) string { return "Parameters: {P: {Type: String, Default: '" + value + "'}}" }
	guarded := func(action string) string {
		return inline("Reads", "reads", "worker", allow(action, "'*'"), "Condition: On")
	}
	optional := role("Worker", "RoleName: worker, ManagedPolicyArns: [!If [On, "+basic+", !Ref 'AWS::NoValue']]")
	always := role("Worker", "RoleName: worker, ManagedPolicyArns: ["+basic+"]")
	check(t, []change{
		{"a default turns it off", lines(byFlag, guarded("'a:B'")), lines(flag("yes")), lines(flag("no")), gone},
		{"it changes while a default has it off", lines(byFlag, flag("no")), lines(guarded("'a:*'")),
			lines(guarded("'a:B'")), "unchecked Reads"},
		{"it may be on", lines(byRegion), lines(guarded("'a:*'")), lines(guarded("'a:B'")), "role/worker reads narrowed"},
		{"a branch that may hold goes", lines(byRegion), lines(optional), lines(worker),
			"role/worker Basic removed; unchecked Worker"},
		{"it comes to depend on the region", lines(byRegion), lines(always), lines(optional), "unchecked Worker"},
		{"a condition that leads to itself", lines("Conditions: {On: !Not [!Condition On]}"), lines(guarded("'a:B'")),
			nil, gone},
	})

	d := change{both: lines(byRegion), old: lines(always), next: lines(optional)}.deployment(t)
	d.Region = "us-gov-west-1"
	report := judge(d)
	if outline(report) != "role/worker Basic removed" || !strings.Contains(asJSON(t, report), "arn:aws-us-gov:") {
		t.Errorf("with a region: %s", asJSON(t, report))
	}
}

func TestAStackKeepsItsParametersUnlessItIsGivenOthers(t *testing.T) {
	both := lines("Parameters: {Name: {Type: String, Default: other}}",
		inline("Reads", "reads", "!Ref Name ", allow("'a:B'", "'*'")))
	d := change{both: both}.deployment(t)
	d.Old.Parameters = map[string]string{"Name": "worker"}
	if got := outline(judge(d)); got != "" {
		t.Errorf("with its own: %s", got)
	}
	d.Parameters = map[string]string{"Name": "api"}
	if got := outline(judge(d)); got != gone {
		t.Errorf("with another: %s", got)
	}
}

func TestADeployedStackGivesGeneratedNames(t *testing.T) {
	d := change{both: lines(role("Worker", "")), old: lines(reads)}.deployment(t)
	d.Old.PhysicalIDs = map[string]string{"Worker": "Shop-Worker-1A2B"}
	if got := outline(judge(d)); got != "role/Shop-Worker-1A2B reads removed" {
		t.Errorf("got %s", got)
	}
}

func TestNoSecretIsPrinted(t *testing.T) {
	const secret = "hunter2"
	both := lines("Parameters: {S: {Type: String, NoEcho: true, Default: " + secret + "}}")
	targets := "[!Ref S, !Base64 {Ref: S}, '{{resolve:secretsmanager:" + secret + "}}']"
	d := change{
		both: both,
		old: append(cleaner("Custom::DB", "Password: "+secret+"a", "'rds:Delete*'", "'*'"),
			inline("Reads", "!Ref S ", "!Ref S ", allow("'a:B'", targets))),
		next: append(cleaner("Custom::DB", "Password: "+secret+"b", "'rds:Get*'", "'*'"),
			inline("Reads", "!Ref S ", "!Ref S ", allow("'a:B'", "x"))),
	}.deployment(t)
	d.Parameters = map[string]string{"S": secret}
	report := judge(d)
	if text := asJSON(t, report); len(report.Effects) != 2 || strings.Contains(text, secret) {
		t.Errorf("got %s", text)
	}
}
