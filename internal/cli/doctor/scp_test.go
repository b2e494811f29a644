package doctor

import (
	"testing"

	"holdfast/internal/core/settings"
	"holdfast/internal/input/inventory"
)

const allowAll = `{"Statement":{"Effect":"Allow","Action":"*","Resource":"*"}}`

// regionDeny closes every region but eu-west-1 to all but IAM and some roles, as Control Tower's region deny does.
func regionDeny(exempt string) string {
	return `{"Statement":{"Effect":"Deny","NotAction":"iam:*","Resource":"*","Condition":{
		"StringNotEquals":{"aws:RequestedRegion":"eu-west-1"},
		"ArnNotLike":{"aws:PrincipalARN":["arn:aws:iam::*:role/AWSControlTowerExecution"` + exempt + `]}}}}`
}

const (
	exemptDeployers = `,"arn:aws:iam::*:role/team/*","arn:aws:iam::*:role/stacksets-exec-*"`
	exemptHoldfast  = `,"arn:aws:iam::*:role/holdfast/*"`
)

func TestARegionDenyIsAFaultUntilEveryCallerIsExempt(t *testing.T) {
	const (
		denies    = "guard (p-1 on r-1) denies "
		stack     = "cloudformation:CreateStack, events:PutRule, events:PutTargets and sqs:CreateQueue"
		both      = "for " + auditID + " and " + memberID + ", "
		forwarder = "fault: " + both + denies + "events:PutEvents to role/holdfast/* in us-east-1"
	)
	p := plan(t)
	p.audit.scps = []string{allowAll, regionDeny("")}
	p.expect("scp",
		"fault: "+denies+stack+" to role/team/deploy in us-east-1",
		forwarder,
		"fault: "+denies+stack+" to role/stacksets-exec-* in us-east-1")
	p.audit.scps = []string{allowAll, regionDeny(exemptDeployers)}
	p.expect("scp", forwarder)
	p.audit.scps = []string{allowAll, regionDeny(exemptDeployers + exemptHoldfast)}
	p.expect("scp", "ok: "+both+"the SCPs allow the deployment's calls in eu-west-1 and us-east-1")
}

func TestAnAllowListMustHaveTheServicesOfEachStack(t *testing.T) {
	p := plan(t)
	p.Settings.Clusters = []settings.Cluster{{Name: "prod", Account: memberID}}
	p.audit.scps = []string{`{"Statement":{"Effect":"Allow","NotAction":["sns:*","logs:*"],"Resource":"*"}}`}
	p.expect("scp",
		"fault: at some level, no SCP allows sns:CreateTopic to role/team/deploy in eu-west-1",
		"fault: at some level, no SCP allows sns:Publish to role/holdfast-evaluate-function in eu-west-1",
		"fault: at some level, no SCP allows logs:PutSubscriptionFilter to role/stacksets-exec-* in eu-west-1")
}

func TestADenyOnOtherResourcesIsNoObstacle(t *testing.T) {
	p := plan(t)
	p.audit.scps = []string{
		allowAll,
		`{"Statement":{"Effect":"Deny","Action":"events:*","Resource":"arn:aws:events:*:*:rule/aws-controltower-*"}}`,
	}
	p.expectReady()
}

func TestAConditionThatCannotBeDecidedDoesNotPass(t *testing.T) {
	p := plan(t)
	p.audit.scps = []string{allowAll, `{"Statement":{"Effect":"Deny","Action":"dynamodb:CreateTable","Resource":"*",
		"Condition":{"NotIpAddress":{"aws:SourceIp":"192.0.2.0/24"}}}}`}
	p.expect("scp", "unchecked: a condition in guard (p-1 on r-1) decides whether it allows dynamodb:CreateTable", "ok")
	p.expectAdvice("scp", "check it by hand")
}

func TestAnUnknownDeployerMattersOnlyWhereAnSCPAsksWhoCalls(t *testing.T) {
	p := plan(t)
	p.audit.errs = map[string]error{"Principal": sdkError{"IAM", "GetRole", "AccessDenied"}}
	p.Settings.Accounts = []settings.Account{{ID: "333333333333"}}
	p.expectReady()
	p.audit.scps = []string{allowAll, regionDeny(exemptDeployers + exemptHoldfast)}
	p.expectAdvice("scp", "It needs the right iam:GetRole")
	p.expectAdvice("scp", "Give --member-profile with the credentials that will deploy there")
}

func TestAnSCPThatWasNotReadDoesNotPass(t *testing.T) {
	p := plan(t)
	p.audit.scps = []string{allowAll, "not JSON"}
	p.expectAdvice("scp", "Check it by hand")

	p.audit.scps = []string{allowAll, ""}
	p.audit.unread = []inventory.Unread{{Action: "organizations:DescribePolicy", Reason: "AccessDeniedException"}}
	p.expectAdvice("scp", "It needs the right organizations:DescribePolicy")

	p.audit.hasNoControls = true
	p.audit.unread = []inventory.Unread{{Action: "organizations:ListRoots", Reason: "AccessDeniedException"}}
	p.expectAdvice("scp", "It needs the right organizations:ListRoots")
}

func TestAnAccountInNoOrganizationDoesNotSpeakForAnother(t *testing.T) {
	p := plan(t)
	p.Settings.Organization, p.audit.membership = settings.Organization{}, Membership{}
	p.Settings.Accounts = []settings.Account{{ID: memberID}}
	p.expect("scp", "ok: no SCP applies", "unchecked: none of these credentials can read the SCPs")
	p.withProfile(memberID).scps = []string{allowAll, regionDeny(exemptDeployers)}
	p.expect("scp", "ok", "fault: guard (p-1 on r-1) denies events:PutEvents")
}
