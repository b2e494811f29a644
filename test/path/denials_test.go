package path

import "testing"

const (
	parameter = "arn:aws:ssm:" + region + ":" + home + ":parameter/x"
	policies  = "arn:aws:iam::" + home + ":policy/"
	ssmReader = policies + "reader" // whose text is not in the log
)

var app = workload("app")

func (s *story) version(name string, statements ...string) *story {
	return s.call("iam:CreatePolicyVersion",
		"policyArn", policies+name, "policyDocument", document(statements...), "setAsDefault", true)
}

func (s *story) denyRead(c caller, times int, reason string) *story {
	return s.deny(c, times, "ssm:GetParameter", parameter, reason)
}

func (s *story) detachReader() *story {
	return s.call("iam:DetachRolePolicy", "roleName", "app", "policyArn", ssmReader)
}

func TestNewDenialsNeedALead(t *testing.T) {
	const ofReader = "new-denials medium open: role/app " + ssmReader
	tell(t, map[string]func(*story){
		"with none they are only listed": func(s *story) {
			s.denyRead(app, 30, noIdentity).expect().lists("role/app ssm:GetParameter 30")
		},
		"a detach of unknown text is one for 26 hours": func(s *story) {
			s.detachReader().after(25*hour).denyRead(app, 3, noIdentity).expect(ofReader).says("leads", "attach-role-policy").
				lists()
		},
		"and no longer": func(s *story) { s.detachReader().after(27*hour).denyRead(app, 3, noIdentity).expect() },
		"two denials are too few": func(s *story) {
			s.detachReader().after(hour).denyRead(app, 2, noIdentity).expect().lists("role/app ssm:GetParameter 2")
		},
		"a person's are left out": func(s *story) {
			s.detachReader().after(hour).denyRead(caller{home, "app", "kim", "aws-cli/2"}, 5, noIdentity).expect()
		},
		"a script on an instance is no person": func(s *story) {
			s.detachReader().after(hour).denyRead(caller{home, "app", "i-0a1b", "aws-cli/2"}, 5, noIdentity).expect(ofReader)
		},
		"the reason must point to it": func(s *story) { s.detachReader().after(hour).denyRead(app, 3, bySCP).expect() },
		"one of AWS's policies for another service is none": func(s *story) {
			s.call("iam:DetachRolePolicy", "roleName", "app", "policyArn", "arn:aws:iam::aws:policy/AmazonSQSFullAccess")
			s.after(hour).deny(app, 3, "translate:TranslateText", "*", noIdentity).expect()
		},
		"a weekly job's are always denied": func(s *story) {
			s.denyRead(app, 3, noIdentity).after(7*day).detachReader().after(hour).denyRead(app, 3, noIdentity).expect()
		},
		"until they stop for a week": func(s *story) {
			s.denyRead(app, 3, noIdentity).after(9*day).detachReader().after(hour).denyRead(app, 3, noIdentity).expect(ofReader)
		},
		"a job that is denied from its first run in the log": func(s *story) {
			s.detachReader().after(hour).denyRead(app, 2, noIdentity).after(6*hour).denyRead(app, 2, noIdentity).expect()
		},
		"they stay open when they stop, until something is done": func(s *story) {
			s.detachReader().after(hour).denyRead(app, 3, noIdentity).after(3 * day).expect(ofReader)
			s.attach("app", sesPolicy).expect(ofReader)
			s.attach("app", "arn:aws:iam::aws:policy/AmazonSSMReadOnlyAccess").
				expect("new-denials medium resolved: role/app " + ssmReader)
		},
	})
}

func TestAPolicyThatTheHolderMayHave(t *testing.T) {
	const ofShared = "new-denials medium open: role/app " + policies + "shared"
	tell(t, map[string]func(*story){
		"is a lead if the denials follow closely": func(s *story) {
			s.version("shared", allow("s3:*")).denyRead(app, 3, noIdentity).expect(ofShared).says("list-entities-for-policy")
		},
		"or its text bears on them": func(s *story) {
			s.version("shared", allow("ssm:Put*")).after(9*hour).denyRead(app, 3, noIdentity).expect(ofShared)
		},
		"its name is no sign": func(s *story) {
			s.version("app-policy", allow("s3:*")).after(9*hour).denyRead(app, 3, noIdentity).expect()
		},
		"and not otherwise": func(s *story) {
			s.version("shared", allow("s3:*")).after(9*hour).denyRead(app, 3, noIdentity).expect()
		},
		"a text that allows the call rules it out": func(s *story) {
			s.version("shared", allow("ssm:*")).denyRead(app, 3, noIdentity).expect()
		},
		"so does an earlier text that did not": func(s *story) {
			s.version("shared", allow("s3:*")).after(2*day).version("shared", allow("sqs:*")).denyRead(app, 3, noIdentity).
				expect()
		},
		"so does a log that shows all that the role has": func(s *story) {
			s.createRole("app").after(day).version("shared", allow("s3:*")).denyRead(app, 3, noIdentity).expect()
		},
		"one lead is one finding": func(s *story) {
			s.version("shared", allow("s3:*")).denyRead(app, 3, noIdentity).denyRead(workload("web"), 3, noIdentity)
			s.expect(ofShared + ", role/web " + policies + "shared")
		},
		"with a Deny": func(s *story) {
			s.version("shared", `{"Effect":"Deny","Action":"ssm:*","Resource":"*"}`).denyRead(app, 3, byIdentity)
			s.expect(ofShared).says("Deny")
		},
	})
}

func TestADenialGoesToTheNearestChange(t *testing.T) {
	tell(t, map[string]func(*story){
		"and not to an older finding": func(s *story) {
			const other = "arn:aws:iam::aws:policy/AmazonSQSFullAccess"
			s.createRole("app").call("iam:AttachRolePolicy", "roleName", "app", "policyArn", other)
			s.call("iam:AttachRolePolicy", "roleName", "app", "policyArn", ssmReader)
			s.after(day).by(otherTeam).call("iam:DetachRolePolicy", "roleName", "app", "policyArn", other)
			s.after(day).by(terraform).detachReader().after(hour).denyRead(app, 3, noIdentity)
			found := s.expect("cross-stack-detach high open: role/app "+other, "new-denials medium open: role/app "+ssmReader)
			if impact := found.Findings[0].Impact; impact.Denied != 0 {
				s.t.Errorf("the older finding has the impact %v", impact)
			}
		},
	})
}

func TestSCPsAreLeads(t *testing.T) {
	management := terraform.abroad()
	scp := func(s *story, call, target string) *story {
		return s.by(management).call("organizations:"+call, "policyId", "p-1", "targetId", target)
	}
	const ofSCP = "new-denials medium open: role/app scp/p-1"
	tell(t, map[string]func(*story){
		"a detach, from another account": func(s *story) {
			scp(s, "DetachPolicy", "ou-1").denyRead(app, 3, noSCP).expect(ofSCP).
				says("attach-policy --policy-id p-1 --target-id ou-1")
		},
		"an attach, for an explicit deny": func(s *story) {
			scp(s, "AttachPolicy", home).denyRead(app, 3, bySCP).expect(ofSCP)
		},
		"an attach takes no Allow away": func(s *story) { scp(s, "AttachPolicy", home).denyRead(app, 3, noSCP).expect() },
		"one on another account":        func(s *story) { scp(s, "AttachPolicy", away).denyRead(app, 3, bySCP).expect() },
		"one that the message does not name": func(s *story) {
			scp(s, "AttachPolicy", home).denyRead(app, 3, bySCP+": arn:aws:organizations::1:policy/o-1/scp/p-2").expect()
		},
		"an update": func(s *story) {
			s.by(management).call("organizations:UpdatePolicy", "policyId", "p-1", "content", "{}")
			s.denyRead(app, 3, bySCP).expect(ofSCP).neverSays("put-role-policy")
		},
		"a move": func(s *story) {
			s.by(management).call("organizations:MoveAccount", "accountId", home, "destinationParentId", "ou-2")
			s.denyRead(app, 3, bySCP).expect("new-denials medium open: role/app scp/ou-2").says("moved the account")
		},
	})
}

func TestADeny(t *testing.T) {
	const deny = `{"Effect":"Deny","Action":"ssm:*","Resource":"*"}`
	const revoke = `{"Effect":"Deny","Action":"*","Resource":"*",` +
		`"Condition":{"DateLessThan":{"aws:TokenIssueTime":"2026"}}}`
	begin := func(s *story) *story { return s.createRole("app").put("app", "work", allow("ssm:*")).after(day) }
	tell(t, map[string]func(*story){
		"added to a text by a deployment": func(s *story) {
			begin(s).put("app", "work", allow("ssm:*"), deny).denyRead(app, 1, byIdentity)
			s.expect("revoked-in-use high open: role/app inline/work").says("No Allow can outweigh").neverSays("mend-")
		},
		"in a new policy": func(s *story) {
			begin(s).put("app", "guard", deny).denyRead(app, 1, byIdentity)
			s.expect("revoked-in-use high open: role/app inline/guard").says("delete-role-policy")
			s.drop("app", "guard").expect("revoked-in-use high resolved: role/app inline/guard")
		},
		"in a newly attached policy": func(s *story) {
			begin(s).call("iam:CreatePolicy", "policyName", "guard", "policyDocument", document(deny))
			s.call("iam:AttachRolePolicy", "roleName", "app", "policyArn", policies+"guard").denyRead(app, 1, byIdentity)
			s.expect("revoked-in-use high open: role/app " + policies + "guard").says("detach-role-policy")
		},
		"on a watched role": func(s *story) {
			s.settings.Watch = []string{"role/app"}
			begin(s).put("app", "guard", deny).expect("watched-loss high open: role/app inline/guard")
		},
		"by a person": func(s *story) {
			begin(s).by(person).put("app", "guard", deny).denyRead(app, 5, byIdentity).expect()
		},
		"that revokes": func(s *story) { begin(s).put("app", "guard", revoke).denyRead(app, 5, byIdentity).expect() },
		"of an SCP's":  func(s *story) { begin(s).put("app", "guard", deny).denyRead(app, 5, bySCP).expect() },
		"from the start": func(s *story) {
			s.createRole("app").put("app", "work", allow("ssm:*")).put("app", "guard", deny).after(day)
			s.denyRead(app, 5, byIdentity).expect()
		},
	})
}

func TestAPermissionSetIsTheCause(t *testing.T) {
	const role, set = "AWSReservedSSO_Dev_0a1b", "arn:aws:sso:::permissionSet/i/ps-1"
	developer := caller{home, role, "lee@example.com", "aws-cli/2"}
	tell(t, map[string]func(*story){
		"of a detach, which is then no end of a loan": func(s *story) {
			s.by(center).createRole(role).call("iam:AttachRolePolicy", "roleName", role, "policyArn", ssmReader).after(day)
			s.by(terraform.abroad()).call("sso:DetachManagedPolicyFromPermissionSet",
				"permissionSetArn", set, "managedPolicyArn", ssmReader)
			s.by(center).call("iam:DetachRolePolicy", "roleName", role, "policyArn", ssmReader).
				denyRead(developer, 2, noIdentity)
			s.expect("revoked-in-use medium open: role/"+role+" "+ssmReader).
				says("DetachManagedPolicyFromPermissionSet", "permission set Dev", away).neverSays("attach-role-policy")
		},
		"of a detach that is listed, though no denial follows": func(s *story) {
			s.by(center).createRole(role).call("iam:AttachRolePolicy", "roleName", role, "policyArn", ssmReader).after(day)
			s.by(terraform.abroad()).call("sso:DetachManagedPolicyFromPermissionSet",
				"permissionSetArn", set, "managedPolicyArn", ssmReader)
			s.by(center).call("iam:DetachRolePolicy", "roleName", role, "policyArn", ssmReader)
			s.changes("role/" + role + " lost reader")
		},
		"and without its record the fix is still there": func(s *story) {
			s.by(center).createRole(role).put(role, "sso", allow("ssm:*")).after(day).put(role, "sso", allow("s3:*"))
			s.denyRead(developer, 1, noIdentity).expect("revoked-in-use high open: role/" + role + " inline/sso").
				says("management account").neverSays("put-role-policy")
		},
	})
}
