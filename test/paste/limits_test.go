package paste

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// These stories are the states of an account in which the plainest command fails.

var watchAll = []string{"--watch", "*"}

func (p *pasted) says(phrases ...string) {
	p.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(p.report, phrase) {
			p.t.Errorf("the report never says %q:\n%.4000s", phrase, p.report)
		}
	}
}

func TestTheStandInsAreAsStrictAsAWS(t *testing.T) {
	c := newCloud(t, account)
	c.ensureHolder("User", "bo")
	c.ensureHolder("Role", "app")
	arn := "arn:aws:iam::" + account + ":policy/full"
	c.ensurePolicy(arn)
	small := allow("*", "s3:GetObject")
	for range maxVersions - 1 {
		c.iam("CreatePolicyVersion", "PolicyArn", arn, "PolicyDocument", small)
	}
	half := allow(buckets(20), "s3:GetObject")
	c.iam("PutUserPolicy", "UserName", "bo", "PolicyName", "first", "PolicyDocument", half)
	for command, want := range map[string]string{
		"aws iam create-policy-version --policy-arn " + arn + " --policy-document '" + small + "'":     "five versions",
		"aws iam put-user-policy --user-name bo --policy-name second --policy-document '" + half + "'": "size of inline",
		"aws eks update-cluster-config --name prod --access-config authenticationMode=" + bothModes + " && " +
			"aws eks create-access-entry --cluster-name prod --principal-arn " + roleARN("app"): "authentication mode",
	} {
		if output, worked := c.shell(command); worked || !strings.Contains(output, want) {
			t.Errorf("%.80s gave %q, want a refusal for %s", command, output, want)
		}
	}
}

func TestADeletedPolicyIsCreatedOnceForAllItsHolders(t *testing.T) {
	s := newStory(t)
	arn := s.createPolicy("/teams/", "shared", allow("*", "sqs:SendMessage"))
	for _, call := range []string{"AttachRolePolicy", "DetachRolePolicy"} {
		s.call(call, object{"roleName": "api", "policyArn": arn})
		s.call(call, object{"roleName": "worker", "policyArn": arn})
	}
	s.call("DeletePolicy", object{"policyArn": arn})
	s.paste(watchAll...).says("has since been deleted")
}

func TestAVersionThatWasPrunedIsWrittenAgain(t *testing.T) {
	s := newStory(t)
	arn := s.createPolicy("/", "web", allow("*", "kms:Decrypt", "sqs:SendMessage"))
	s.call("AttachRolePolicy", object{"roleName": "web", "policyArn": arn})
	actions := []string{"kms:Decrypt"}
	for number := 2; number <= 6; number++ {
		if number == 6 {
			s.call("DeletePolicyVersion", object{"policyArn": arn, "versionId": "v1"})
		}
		s.version(arn, number, allow("*", actions...))
		actions = append(actions, fmt.Sprint("s3:Get", number))
	}
	p := s.paste(watchAll...)
	p.says("> **Warning:** IAM keeps at most five versions")
	if len(p.blocks) != 2 || strings.Contains(p.blocks[1], "delete-policy-version") {
		t.Errorf("the deletion does not stand apart: %q", p.blocks)
	}
}

func TestAStopgapThatDoesNotFitInlineIsManagedAndWhole(t *testing.T) {
	s := newStory(t)
	s.createApp()
	s.putOnApp("lake", allow(buckets(150), "s3:GetObject"))
	s.putOnApp("work", allow("*", "s3:*"))
	s.putOnApp("work", allow("*", "sqs:SendMessage"))
	for i := range 40 {
		s.deny("app", "s3:PutObject", fmt.Sprintf("arn:aws:s3:::reports/%s/%d", strings.Repeat("deep/", 40), i))
	}
	p := s.paste()
	p.says("has no room", "Remove it from")
	if n := strings.Count(p.report, "aws iam create-policy"); n < 2 {
		t.Errorf("9,000 characters went into %d managed policies", n)
	}
}

func TestEveryTypeOfEdgeComesBack(t *testing.T) {
	s := newStory(t)
	s.createApp()
	s.call("UpdateAssumeRolePolicy", object{"roleName": "app", "policyDocument": trusting("lambda")})
	s.call("AddUserToGroup", object{"userName": "bo", "groupName": "dev"})
	s.call("RemoveUserFromGroup", object{"userName": "bo", "groupName": "dev"})

	s.putOnApp("work", allow("arn:aws:s3:::it's/$HOME/`x`/!", "s3:GetObject", "s3:PutObject", "s3:DeleteObject"))
	s.putOnApp("work", allow("arn:aws:s3:::it's/$HOME/`x`/!", "s3:GetObject", "s3:PutObject"))
	s.putOnApp("work", allow("arn:aws:s3:::it's/$HOME/`x`/!", "s3:GetObject"))

	wide, tight := s.createPolicy("/", "wide", allow("*", "s3:*")), s.createPolicy("/", "tight", allow("*", "sqs:*"))
	s.call("CreateRole", object{
		"roleName": "batch", "assumeRolePolicyDocument": trusting("ec2"), "permissionsBoundary": wide,
	})
	s.call("AttachRolePolicy", object{"roleName": "batch", "policyArn": wide})
	s.call("PutRolePermissionsBoundary", object{"roleName": "batch", "permissionsBoundary": tight})
	s.paste(watchAll...).says("update-assume-role-policy", "add-user-to-group", "put-role-permissions-boundary")
}

func TestTwoLockoutsSwitchTheModeOnceAndKeepPathAndUsername(t *testing.T) {
	const admin = "AWSReservedSSO_Admin_0123456789abcdef"
	s := newStory(t)
	s.writeAWSAuth("ci", "[]")
	s.writeAWSAuth("someone-else", fmt.Sprintf(`
- {rolearn: %q, username: "admin:{{SessionName}}", groups: ["system:masters"]}
- {rolearn: %q, username: data, groups: [analysts]}`, roleARN(admin), roleARN("data")))
	s.writeAWSAuth("ci", "[]")
	p := s.paste("--cluster", "prod")
	p.says("> **Warning:** An access entry needs", "That cannot be undone.")
	if n := strings.Count(p.report, "update-cluster-config"); n != 1 || p.eks.switches != 1 {
		t.Errorf("the switch is printed %d times and made %d times", n, p.eks.switches)
	}
	sso, data := p.eks.entryOf(admin), p.eks.entryOf("data")
	if !strings.Contains(sso.PrincipalArn, "/aws-reserved/") || sso.Username != "admin:{{SessionName}}" {
		t.Errorf("the administrator's entry is %+v", sso)
	}
	if len(sso.Policies) != 1 || data.Username != "data" || !slices.Equal(data.KubernetesGroups, []string{"analysts"}) {
		t.Errorf("the entries are %+v and %+v", sso, data)
	}
}

func TestAnEntryComesBackWithItsPoliciesAndTheirScopes(t *testing.T) {
	const edit = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSEditPolicy"
	for name, lose := range map[string]func(*story){
		"deleted by another pipeline": func(s *story) {
			s.caller = "other-ci"
			s.onEntry("DeleteAccessEntry", "app", object{})
		},
		"bound to an earlier role": func(s *story) {
			s.call("DeleteRole", object{"roleName": "app"})
			s.createApp()
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			s.createApp()
			s.onEntry("CreateAccessEntry", "app", object{"type": "STANDARD"})
			scope := object{"type": "namespace", "namespaces": []string{"shop", "cart"}}
			s.onEntry("AssociateAccessPolicy", "app", object{"policyArn": edit, "accessScope": scope})
			lose(s)
			policies := s.paste().eks.entryOf("app").Policies
			if len(policies) != 1 || !slices.Equal(policies[0].AccessScope.Namespaces, []string{"shop", "cart"}) {
				t.Errorf("the entry has %+v", policies)
			}
		})
	}
}

func TestCrossplanesObjectIsFoundFromTagsThatTheLogLacks(t *testing.T) {
	const cni = "arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy"
	s := newStory(t)
	s.agent = "crossplane-provider-aws/v2.1.0"
	for range 2 {
		s.call("DetachRolePolicy", object{"roleName": "nodes", "policyArn": cni})
		s.call("AttachRolePolicy", object{"roleName": "nodes", "policyArn": cni})
	}
	p := s.paste()
	p.replay([]record{*s.call("TagRole", object{"roleName": "nodes", "tags": []object{
		{"key": "crossplane-kind", "value": "role.iam.aws.m.upbound.io"},
		{"key": "crossplane-name", "value": "nodes-x7"},
		{"key": "crossplane-namespace", "value": "platform"},
	}})})
	output, _ := p.shell(p.blocks[0])
	if !strings.Contains(output, "--namespace platform -- role.iam.aws.m.upbound.io/nodes-x7") {
		t.Errorf("the block ran %q", output)
	}
}
