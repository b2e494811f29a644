package path

import "testing"

var (
	helm   = caller{home, "deployer", "", "Helm/3.15.0"}
	eksctl = caller{home, "operator", "", "eksctl/0.190.0"}
)

// account writes the service account apps/web, with a role's name or with none.
func (s *story) account(verb, role string) *story {
	annotations := object{}
	if role != "" {
		annotations["eks.amazonaws.com/role-arn"] = roleARN(role)
	}
	return s.kube(verb, "", "serviceaccounts", "web", object{"metadata": object{"annotations": annotations}})
}

func (s *story) bind(verb string) *story {
	return s.kube(verb, "rbac.authorization.k8s.io", "rolebindings", "web", object{
		"roleRef":  object{"kind": "Role", "name": "web"},
		"subjects": []object{{"kind": "ServiceAccount", "name": "web"}},
	})
}

func (s *story) associate() *story {
	return s.record("eks:CreatePodIdentityAssociation", object{
		"requestParameters": object{"name": "prod", "namespace": "apps", "serviceAccount": "web", "roleArn": roleARN("web")},
		"responseElements":  object{"association": object{"associationId": "a-1"}},
	})
}

func (s *story) dissociate() *story {
	return s.call("eks:DeletePodIdentityAssociation", "name", "prod", "associationId", "a-1")
}

func TestAPodIdentityAssociation(t *testing.T) {
	const lost = "high open: serviceaccount/apps/web pod-identity/web"
	begin := func(s *story) *story {
		return s.createRole("web").put("web", "work", allow("ssm:*")).associate().after(day)
	}
	tell(t, map[string]func(*story){
		"that another stack deletes by its id": func(s *story) {
			begin(s).by(otherTeam).dissociate().expect("cross-stack-detach " + lost).says("create-pod-identity-association")
			found := s.denyRead(node, 4, noIdentity).expect("cross-stack-detach " + lost).lists().Findings[0]
			if found.Impact.Denied != 4 || found.Losses[0].Removals != 1 {
				s.t.Errorf("got %+v and %+v", found.Impact, found.Losses)
			}
		},
		"that its own stack deletes": func(s *story) {
			begin(s).dissociate().expect()
			s.after(5*hour).denyRead(node, 1, noIdentity).expect("revoked-in-use "+lost).says("role/nodes", "Do not widen")
		},
		"is one loss, though the node's role is made again": func(s *story) {
			begin(s).dissociate().denyRead(node, 3, noIdentity).after(hour).call("iam:DeleteRole", "roleName", "nodes")
			s.after(2*hour).createRole("nodes").after(hour).deny(node, 3, "ssm:GetParameters", "*", noIdentity)
			for _, f := range s.expect("revoked-in-use " + lost).Findings {
				if f.Losses[0].Removals != 1 {
					s.t.Errorf("%d removals", f.Losses[0].Removals)
				}
			}
		},
		"is not why the node is denied what its role never had": func(s *story) {
			begin(s).dissociate().deny(node, 5, send, queue, noIdentity).expect()
		},
		"or why some other role is denied": func(s *story) { begin(s).dissociate().denyRead(app, 5, noIdentity).expect() },
		"that goes with a role that is replaced, and is back only days later": func(s *story) {
			begin(s).by(otherTeam).dissociate().drop("web", "work").deleteRole("web")
			s.createRole("web").put("web", "work", allow("ssm:*")).after(day).expect("cross-stack-detach " + lost)
			s.after(day).associate().expect("cross-stack-detach high resolved: serviceaccount/apps/web pod-identity/web")
		},
		"that goes with its role": func(s *story) {
			begin(s).by(otherTeam).dissociate().drop("web", "work").deleteRole("web").expect()
		},
	})
}

func TestAnIRSAAnnotation(t *testing.T) {
	const lost = "open: serviceaccount/apps/web service-account-role"
	tell(t, map[string]func(*story){
		"that another tool writes over": func(s *story) {
			s.by(eksctl).account("create", "web").after(day).by(helm).account("patch", "")
			s.expect("cross-stack-detach medium "+lost).says("kubectl annotate", roleARN("web"))
		},
		"that a release drops": func(s *story) {
			s.by(helm).account("create", "web").after(day).account("patch", "").expect()
			s.denyRead(node, 3, noIdentity).expect("revoked-in-use high " + lost)
		},
		"that is not made again with its account": func(s *story) {
			s.by(helm).account("create", "web").after(day).account("delete", "").account("create", "")
			s.denyRead(node, 3, noIdentity).expect("revoked-in-use high " + lost)
		},
		"that Pod Identity takes over from": func(s *story) {
			s.by(eksctl).account("create", "web").after(day).by(terraform).associate().by(helm).account("patch", "")
			s.denyRead(node, 3, noIdentity).expect()
		},
		"that is pointed at a role which refuses it": func(s *story) {
			s.by(helm).account("create", "a").after(day).account("patch", "b").
				refuseToken("b", "system:serviceaccount:apps:web", 3)
			s.expect("new-denials medium open: role/b serviceaccount/apps/web").says("its earlier role")
		},
		"that two tools point at two roles": func(s *story) {
			s.by(eksctl).account("create", "a")
			for range 2 {
				s.after(hour).by(helm).account("patch", "b").after(hour).by(eksctl).account("patch", "a")
			}
			s.expect("flap high " + lost)
		},
	})
}

func TestAServiceAccount(t *testing.T) {
	const lost = " open: serviceaccount/apps/web service-account"
	tell(t, map[string]func(*story){
		"that is applied and deleted while a binding names it": func(s *story) {
			s.by(helm).account("create", "").bind("create").after(day).account("patch", "").after(minute).account("delete", "")
			s.expect("self-erase high"+lost).says("rolebinding/apps/web", "kubectl create serviceaccount")
		},
		"that is uninstalled with its binding": func(s *story) {
			s.by(helm).account("create", "web").bind("create").after(day).account("patch", "web")
			s.after(10*minute).account("delete", "").bind("delete").expect()
		},
		"that a release deletes after another tool took it over": func(s *story) {
			s.by(helm).account("create", "").bind("create").after(day).by(eksctl).account("patch", "web")
			s.after(day).by(helm).account("delete", "").expect("cross-stack-detach medium" + lost).says("kubectl annotate")
		},
		"of a hook": func(s *story) {
			for range 4 {
				s.by(helm).after(hour).account("create", "web").bind("create").account("delete", "").bind("delete")
			}
			s.expect()
		},
	})
}

func TestAnInstanceProfile(t *testing.T) {
	on := func(s *story, call, role string) *story {
		return s.call("iam:"+call+"InstanceProfile", "instanceProfileName", "p", "roleName", role)
	}
	begin := func(s *story) *story {
		on(s.createRole("host"), "AddRoleTo", "host").after(day).by(otherTeam)
		return on(s, "RemoveRoleFrom", "host")
	}
	tell(t, map[string]func(*story){
		"that another stack empties": func(s *story) {
			begin(s).expect("cross-stack-detach high open: role/host instance-profile/p").says("add-role-to-instance-profile")
		},
		"that gets another role": func(s *story) { on(begin(s), "AddRoleTo", "next").expect() },
		"that is deleted":        func(s *story) { on(begin(s), "Delete", "").expect() },
	})
}
