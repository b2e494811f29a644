package path

import "testing"

func TestARoleThatIsMadeAgain(t *testing.T) {
	const lacking = ": role/app inline/work"
	begin := func(s *story) *story {
		s.createRole("app").put("app", "work", allow("ssm:*")).after(day)
		return s.drop("app", "work").deleteRole("app")
	}
	tell(t, map[string]func(*story){
		"without its policy": func(s *story) {
			begin(s).createRole("app").expect("replacement medium open"+lacking).says("put-role-policy", "replace_triggered_by")
			s.denyRead(app, 1, noIdentity).expect("replacement high open" + lacking)
			s.after(hour).put("app", "work", allow("ssm:*")).expect("replacement high resolved" + lacking)
		},
		"with it": func(s *story) {
			begin(s).createRole("app").after(minute).put("app", "work", allow("ssm:*")).expect()
		},
		"with it, slowly": func(s *story) {
			begin(s).createRole("app").after(9*minute).put("app", "work", allow("ssm:*")).expect()
		},
		"only to be destroyed": func(s *story) { begin(s).createRole("app").after(20 * minute).deleteRole("app").expect() },
		"with another in its place": func(s *story) {
			begin(s).createRole("app").put("app", "new", allow("s3:*")).expect()
			s.after(hour).denyRead(app, 1, noIdentity).expect("replacement high open" + lacking)
		},
		"with less in it": func(s *story) {
			begin(s).createRole("app").put("app", "work", allow("s3:*")).expect()
			s.after(hour).denyRead(app, 1, noIdentity).expect("replacement high open" + lacking)
		},
		"much later is only a lead": func(s *story) {
			begin(s).after(3 * hour).createRole("app").expect()
			s.after(hour).denyRead(app, 3, noIdentity).expect("new-denials medium open: role/app role/app")
		},
		"after its own stack had dropped the policy": func(s *story) {
			s.createRole("app").put("app", "work", allow("ssm:*")).after(day).drop("app", "work")
			s.after(40 * minute).by(caller{home, "ci", "next", terraform.agent}).deleteRole("app").createRole("app").expect()
		},
		"is a user": func(s *story) {
			s.call("iam:RemoveUserFromGroup", "userName", "u", "groupName", "g").call("iam:DeleteUser", "userName", "u")
			s.call("iam:CreateUser", "userName", "u").expect("replacement medium open: user/u group/g").says("add-user-to-group")
		},
	})
}

func TestWhatStillNamesTheOldRole(t *testing.T) {
	replace := func(s *story) *story { return s.after(day).deleteRole("app").createRole("app") }
	sendsApp := admit(roleARN("app"), send)
	tell(t, map[string]func(*story){
		"a resource's policy": func(s *story) {
			replace(s.createRole("app").queuePolicy(sendsApp)).expect("replacement medium open: queue/jobs resource-policy")
			s.deny(app, 4, send, queue, noResource).expect("replacement high open: queue/jobs resource-policy").lists()
			s.after(hour).queuePolicy(sendsApp).expect("replacement high resolved: queue/jobs resource-policy")
		},
		"unless the run writes it again": func(s *story) { replace(s.queuePolicy(sendsApp)).queuePolicy(sendsApp).expect() },
		"a trust policy in another account": func(s *story) {
			s.by(terraform.abroad()).createRole("reader", admit(roleARN("app"), assume))
			replace(s.by(terraform)).deny(app, 4, assume, "arn:aws:iam::"+away+":role/reader", "")
			s.expect("replacement high open: role/reader trust").says("update-assume-role-policy", "aws:PrincipalArn")
		},
		"something that the log does not show": func(s *story) {
			replace(s).deny(app, 3, "kms:Decrypt", "arn:aws:kms:"+region+":"+home+":key/k", noResource)
			s.expect("replacement high open: role/app access to key/k").says("created again").neverSays("put-role-policy")
		},
		"but not if the old one was denied too": func(s *story) {
			replace(s.deny(app, 3, send, queue, noResource)).deny(app, 3, send, queue, noResource).expect()
		},
		"under its old suffix": func(s *story) {
			const old, next = "AWSReservedSSO_Dev_0a1b", "AWSReservedSSO_Dev_f0e1"
			s.queuePolicy(admit(roleARN("aws-reserved/"+old), send)).after(day).by(center).deleteRole(old).createRole(next)
			s.expect("replacement medium open: queue/jobs resource-policy").says("aws-reserved/" + next)
		},
	})
}

func TestAFunctionThatIsMadeAgain(t *testing.T) {
	permit := func(s *story, id string) *story {
		return s.call("lambda:AddPermission20150331v2", "functionName", "f", "statementId", id,
			"action", "lambda:InvokeFunction", "principal", "s3.amazonaws.com", "sourceArn", "arn:aws:s3:::b")
	}
	replace := func(s *story) *story {
		s.after(day).call("lambda:DeleteFunction20150331", "functionName", "f")
		return s.call("lambda:CreateFunction20150331", "functionName", "f", "role", roleARN("app"))
	}
	tell(t, map[string]func(*story){
		"without its permission": func(s *story) {
			replace(permit(s, "a")).expect("replacement medium open: function/f statement/a").says("--source-arn arn:aws:s3:::b")
		},
		"with it under a new id": func(s *story) { permit(replace(permit(s, "a")), "b").expect() },
	})
}

func TestAnAccessEntry(t *testing.T) {
	const view = "arn:aws:eks::aws:cluster-access-policy/View"
	on := func(s *story, call string, more ...any) *story {
		return s.call("eks:"+call, append(more, "name", "prod", "principalArn", roleARN("dev"))...)
	}
	scope := func(s *story, namespaces ...string) *story {
		kind := "namespace"
		if len(namespaces) == 0 {
			kind = "cluster"
		}
		return on(s, "AssociateAccessPolicy", "policyArn", view, "accessScope",
			object{"type": kind, "namespaces": namespaces})
	}
	tell(t, map[string]func(*story){
		"is made again without its policy": func(s *story) {
			scope(on(s, "CreateAccessEntry")).after(day)
			on(on(s, "DeleteAccessEntry"), "CreateAccessEntry")
			s.expect("replacement medium open: role/dev access-policy/View/*").says("associate-access-policy", `"cluster"`)
			scope(s).expect()
		},
		"loses one of its groups to another stack": func(s *story) {
			on(s, "CreateAccessEntry", "kubernetesGroups", []string{"a", "b"}).after(day).by(otherTeam)
			on(s, "UpdateAccessEntry", "kubernetesGroups", []string{"b", "c"})
			s.expect("cross-stack-detach high open: role/dev kubernetes-group/a").says(`["a","b","c"]`)
		},
		"has its scope narrowed by another stack": func(s *story) {
			scope(scope(on(s, "CreateAccessEntry"), "a", "b").after(day).by(otherTeam), "b")
			s.expect("cross-stack-detach high open: role/dev access-policy/View/a").says(`["a","b"]`)
		},
		"has it widened": func(s *story) { scope(scope(on(s, "CreateAccessEntry"), "a").after(day).by(otherTeam)).expect() },
		"is narrowed by its own stack": func(s *story) {
			scope(scope(on(s, "CreateAccessEntry")).after(day), "b").expect()
		},
	})
}
