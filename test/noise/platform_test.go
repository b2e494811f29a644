package noise

import (
	"fmt"
	"net/url"
	"strings"
	"time"
)

const (
	developerRole = "AWSReservedSSO_Developer_1122334455667788"
	scannerRole   = "security-scanner"
	permissionSet = "arn:aws:sso:::permissionSet/ssoins-0a1b2c3d4e5f6071/ps-1122334455667788"
)

// team is the state of the platform's stack.
type team struct {
	users, guardrails []string
	// mapped are the roles in aws-auth, and entries those with an access entry.
	mapped, entries []string
	// developers and deployers are the actions of the permission set and of the shared deploy role.
	developers, deployers []string
	scanner               *workload
}

func (o *organization) newPlatform() *stack {
	s := o.newStack()
	s.tool, s.deployRole, s.repository = terraform, "platform-deploy", ""
	s.team = team{
		mapped: []string{s.fresh("team"), s.fresh("team"), s.fresh("team")},
		scanner: &workload{
			role: scannerRole, attached: []string{s.anotherPolicy(nil)}, actions: []string{"tag:GetResources"},
		},
	}
	s.begin("cluster: admit a team, or change its access")
	s.writeAuth()
	return s
}

func (s *stack) joinOrLeave() {
	if len(s.team.users) > 0 && s.chance(0.4) {
		name := pick(s.organization, s.team.users)
		s.team.users = without(s.team.users, name)
		s.call("iam:RemoveUserFromGroup", object{"userName": name, "groupName": "engineers"})
		s.call("iam:DeleteUser", object{"userName": name})
		return
	}
	name := s.fresh("engineer")
	s.team.users = append(s.team.users, name)
	s.call("iam:CreateUser", object{"userName": name})
	s.call("iam:AddUserToGroup", object{"userName": name, "groupName": "engineers"})
}

func (s *stack) lend() {
	oncall, policy := &workload{role: "oncall"}, "arn:aws:iam::aws:policy/PowerUserAccess"
	s.by = caller{account, "access-broker", s.fresh("grant"), sdkAgent}
	s.attach(oncall, policy)
	s.wait(15*time.Minute, 4*time.Hour)
	s.by.session = s.fresh("revoke")
	s.detach(oncall, policy)
}

func (s *stack) widenPermissionSet() {
	s.team.developers = append(s.team.developers, s.another(someActions, s.team.developers, ""))
	text := allowing(s.team.developers)
	s.by.account = management
	s.call("sso:PutInlinePolicyToPermissionSet", object{"permissionSetArn": permissionSet, "inlinePolicy": text})
	s.call("sso:ProvisionPermissionSet",
		object{"permissionSetArn": permissionSet, "targetType": "ALL_PROVISIONED_ACCOUNTS"})
	s.by = caller{account, "AWSServiceRoleForSSO", "AWS-SSO", "sso.amazonaws.com"}
	s.call("iam:PutRolePolicy",
		object{"roleName": developerRole, "policyName": "AwsSSOInlinePolicy", "policyDocument": text})
}

// guardrail forbids something that no workload does.
func (s *stack) changeOrgPolicy() {
	s.by.account = management
	forbidden := pick(s.organization, []string{"cloudtrail:StopLogging", "organizations:LeaveOrganization", "macie2:*"})
	text := encode(policyOf(statement{Effect: "Deny", Action: []string{forbidden}, Resource: "*"}))
	if len(s.team.guardrails) > 0 && s.chance(0.6) {
		s.call("organizations:UpdatePolicy", object{"policyId": pick(s.organization, s.team.guardrails), "content": text})
		return
	}
	id := fmt.Sprintf("p-%08x", s.Uint32())
	s.team.guardrails = append(s.team.guardrails, id)
	s.callWithAnswer("organizations:CreatePolicy", object{"name": id, "type": "SERVICE_CONTROL_POLICY", "content": text},
		object{"policy": object{"policySummary": object{"id": id, "type": "SERVICE_CONTROL_POLICY"}, "content": text}})
	s.call("organizations:AttachPolicy", object{"policyId": id, "targetId": "ou-a1b2-c3d4e5f6"})
}

// widenDeployRole follows an apply that needed a service which the deploy role has never had.
func (s *stack) widenDeployRole() {
	needed := s.another([]string{
		"elasticache:CreateCacheCluster", "wafv2:CreateWebACL", "backup:CreateBackupVault", "mq:CreateBroker",
	}, s.team.deployers, "")
	apply := s.writer
	apply.pending = false
	for range 1 + s.IntN(4) {
		apply.by = caller{account, "ci", s.fresh("run"), terraformAgent}
		apply.deny(needed, "*", noIdentityPolicy)
		apply.wait(2*time.Minute, 20*time.Minute)
	}
	s.now = apply.now
	s.team.deployers = append(s.team.deployers, needed)
	s.putActions(&workload{role: "ci", actions: s.team.deployers})
}

func (s *stack) updateScanner() {
	if s.chance(0.5) {
		s.swap(s.team.scanner)
	} else {
		s.widen(s.team.scanner)
	}
}

func (s *stack) writeAuth() {
	var yaml strings.Builder
	fmt.Fprintf(&yaml, "- rolearn: %s\n  username: system:node:{{EC2PrivateDNSName}}\n", iamARN("role/nodes"))
	yaml.WriteString("  groups: [system:bootstrappers, system:nodes]\n")
	for _, role := range s.team.mapped {
		fmt.Fprintf(&yaml, "- rolearn: %s\n  username: %s\n  groups: [viewers]\n", iamARN("role/"+role), role)
	}
	s.audit(s.by.arn(), terraformAgent, "update", kubeObject{"", "configmaps", "kube-system", "aws-auth"}, 200,
		object{"kind": "ConfigMap", "data": object{"mapRoles": yaml.String()}})
}

func (s *stack) createEntry(role string) {
	s.call("eks:CreateAccessEntry",
		object{"name": cluster, "principalArn": iamARN("role/" + role), "kubernetesGroups": []string{"viewers"}})
}

// admit gives a new team an access entry. Or it gives an entry another group, replaces it, or ends it with its team.
func (s *stack) admit() {
	if len(s.team.entries) == 0 || s.chance(0.4) {
		role := s.fresh("team")
		s.team.entries = append(s.team.entries, role)
		s.createEntry(role)
		return
	}
	role := pick(s.organization, s.team.entries)
	entry := object{"name": cluster, "principalArn": url.QueryEscape(iamARN("role/" + role))}
	switch s.IntN(3) {
	case 0:
		entry["kubernetesGroups"] = []string{"viewers", "editors"}
		s.call("eks:UpdateAccessEntry", entry)
		s.team.entries = without(s.team.entries, role) // it stays as it is from here on
	case 1:
		s.call("eks:DeleteAccessEntry", entry)
		s.wait(time.Second, 10*time.Second)
		s.createEntry(role)
	default:
		s.call("eks:DeleteAccessEntry", entry)
		s.team.entries = without(s.team.entries, role)
	}
}

func (s *stack) toAccessEntry() {
	if len(s.team.mapped) == 0 {
		return
	}
	role := s.team.mapped[0]
	s.createEntry(role)
	if s.chance(0.5) {
		s.nextRun(10*time.Minute, day)
	}
	s.team.mapped, s.team.entries = s.team.mapped[1:], append(s.team.entries, role)
	s.writeAuth()
}

// updateAddon sends the add-on's association again, or leaves the field out, which keeps it.
func (s *stack) updateAddon() {
	parameters := object{"name": cluster, "addonName": "aws-ebs-csi-driver", "addonVersion": s.fresh("v1.35")}
	if s.chance(0.5) {
		parameters["podIdentityAssociations"] = []object{
			{"serviceAccount": "ebs-csi-controller-sa", "roleArn": iamARN("role/ebs-driver")},
		}
	}
	s.call("eks:UpdateAddon", parameters)
}
