package path

import "testing"

// The stories here have a write that takes away what it does not repeat.

func TestAStatementThatAServiceAdded(t *testing.T) {
	lambda := caller{home, "ci", "run", "lambda.amazonaws.com"}
	ours, its := admit(away, "ecr:BatchGetImage"), admitService("lambda", `"ecr:BatchGetImage"`)
	write := func(s *story, c caller, statements ...string) *story {
		return s.by(c).call("ecr:SetRepositoryPolicy", "repositoryName", "api", "policyText", document(statements...))
	}
	tell(t, map[string]func(*story){
		"is lost to the next deployment": func(s *story) {
			write(write(write(s, terraform, ours).after(hour), lambda, ours, its).after(day), terraform, ours)
			s.expect("cross-stack-detach high open: repository/api resource-policy").
				says("lambda.amazonaws.com had added", "Copy the statement")
		},
		"may be dropped by hand": func(s *story) {
			write(write(s, lambda, ours, its).after(day), person, ours).expect()
		},
		"does not make the others in its text the service's": func(s *story) {
			write(write(s, lambda, ours, its).after(day), terraform, its).expect()
		},
	})
}

func TestAnAddOnsIRSARole(t *testing.T) {
	addon := func(s *story, call string, more ...any) *story {
		return s.call("eks:"+call, append([]any{"name", "prod", "addonName", "csi"}, more...)...)
	}
	begin := func(s *story) *story {
		s.createRole("csi").put("csi", "work", allow("ssm:*"))
		return addon(s, "CreateAddon", "serviceAccountRoleArn", roleARN("csi")).after(day)
	}
	const lost = " high open: addon/csi service-account-role"
	tell(t, map[string]func(*story){
		"goes with an update that leaves it out": func(s *story) {
			addon(begin(s), "UpdateAddon").expect()
			s.denyRead(node, 3, noIdentity).expect("revoked-in-use"+lost).says("--service-account-role-arn", "Do not widen")
		},
		"that another stack's update leaves out": func(s *story) {
			addon(begin(s).by(otherTeam), "UpdateAddon").expect("cross-stack-detach" + lost)
		},
		"stays with one that repeats it": func(s *story) {
			addon(begin(s), "UpdateAddon", "serviceAccountRoleArn", roleARN("csi")).denyRead(node, 3, noIdentity).expect()
		},
		"is not missed after a move to Pod Identity": func(s *story) {
			list := []object{{"serviceAccount": "csi", "roleArn": roleARN("csi")}}
			addon(begin(s), "UpdateAddon", "podIdentityAssociations", list).after(day)
			addon(s.by(otherTeam), "UpdateAddon").denyRead(node, 3, noIdentity).expect()
		},
		"is not presumed of an add-on that is only updated": func(s *story) {
			addon(s, "UpdateAddon").denyRead(node, 3, noIdentity).expect()
		},
	})
}

func TestAnAccessPolicyThatOneRunWritesTwice(t *testing.T) {
	const view = "arn:aws:eks::aws:cluster-access-policy/View"
	entry := func(s *story, call string, more ...any) *story {
		return s.call("eks:"+call, append([]any{"name", "prod", "principalArn", roleARN("dev")}, more...)...)
	}
	scope := func(s *story, namespaces ...string) *story {
		return entry(s, "AssociateAccessPolicy", "policyArn", view,
			"accessScope", object{"type": "namespace", "namespaces": namespaces})
	}
	begin := func(s *story) *story { return scope(entry(s.createRole("dev"), "CreateAccessEntry"), "a") }
	const erased = "self-erase high open: role/dev access-policy/View/a"
	tell(t, map[string]func(*story){
		"keeps only the second scope": func(s *story) {
			scope(begin(s), "b").expect(erased).says("View in the namespace a", `["a","b"]`)
		},
		"is not a later change of scope": func(s *story) { scope(begin(s).after(day), "b").expect() },
		"and then takes off": func(s *story) {
			entry(scope(begin(s).after(day), "a"), "DisassociateAccessPolicy", "policyArn", view).after(hour).expect(erased)
		},
		"is not one that it only takes off": func(s *story) {
			entry(begin(s).after(day), "DisassociateAccessPolicy", "policyArn", view).after(hour).expect()
		},
	})
}
