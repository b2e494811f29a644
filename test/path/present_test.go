package path

import (
	"strings"
	"testing"

	"holdfast/internal/core/access"
	"holdfast/internal/core/explain"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/history"
	"holdfast/internal/input/inventory"
	"holdfast/internal/input/kubectl"
)

// The stories here have a snapshot of something that is older than the log.

// see adds a snapshot of one resource, an hour away from any call.
func (s *story) see(kind, name string, r inventory.Resource) *story {
	r.Kind, r.Region, r.Name, r.Read = kind, region, name, s.after(hour).now
	s.facts = append(s.facts, r.Fact(home))
	return s.after(hour)
}

func withPolicy(statements ...string) inventory.Resource {
	return inventory.Resource{Policy: inventory.Text(document(statements...))}
}

func withID(id, statement string) string { return `{"Sid":"` + id + `",` + statement[1:] }

func (s *story) watch(holders ...string) *story { s.settings.Watch = holders; return s }

// why asks about a call by the role app, which has only what a story gives it.
func (s *story) why(action, resource string, want access.Decision, phrases ...string) *story {
	s.t.Helper()
	answer, err := explain.Why(history.NewIndex(fact.NewSet(s.facts...), &s.settings), explain.Question{
		Account: home, Holder: "role/app", Request: access.Request{Action: action, Resource: resource}, At: s.now,
	})
	if err != nil {
		s.t.Fatal(err)
	}
	said := strings.Join(answer.Lines(), "\n")
	for _, phrase := range append(phrases, ": "+string(want)+"\n") {
		if !strings.Contains(said, phrase) {
			s.t.Errorf("no %q in:\n%s", phrase, said)
		}
	}
	return s
}

func TestAPolicyThatIsOlderThanTheLog(t *testing.T) {
	theirs, ours := admit(away, "s3:GetObject"), admit(roleARN("app"), "s3:GetObject")
	write := func(s *story, statements ...string) *story {
		return s.call("s3:PutBucketPolicy", "bucketName", "assets", "bucketPolicy", document(statements...))
	}
	begin := func(s *story) *story {
		return s.watch("bucket/*").createRole("app").see(fact.Bucket, "assets", withPolicy(theirs, ours))
	}
	const lost = "watched-loss high open: bucket/assets resource-policy"
	tell(t, map[string]func(*story){
		"is compared with its first overwrite": func(s *story) {
			write(begin(s).after(9*day), ours).expect(lost).says(away, "put-bucket-policy")
		},
		"loses nothing to a write that adds": func(s *story) {
			write(begin(s), theirs, ours, admit("111122223333", "s3:GetObject")).expect()
		},
		"proves the cause of a denial": func(s *story) {
			write(begin(s).watch(), theirs).deny(workload("app"), 3, "s3:GetObject", "arn:aws:s3:::assets/a", noIdentity)
			s.expect("revoked-in-use high open: bucket/assets resource-policy")
		},
		"is found cut where no event was forwarded": func(s *story) {
			begin(s).after(day).see(fact.Bucket, "assets", withPolicy(ours)).expect(lost).says("snapshot")
		},
		"is the same when AWS spells an account as its root": func(s *story) {
			root := admit("arn:aws:iam::"+away+":root", "s3:GetObject")
			write(s.watch("bucket/*").see(fact.Bucket, "assets", inventory.Resource{}), theirs)
			s.see(fact.Bucket, "assets", withPolicy(root)).expect()
		},
		"stays when a later read is refused": func(s *story) {
			begin(s).see(fact.Bucket, "assets", inventory.Resource{PolicyUnread: true}).expect()
			s.why("s3:GetObject", "arn:aws:s3:::assets/a", access.Allowed)
		},
		"is not lost with its bucket": func(s *story) {
			begin(s).see(fact.Bucket, "assets", inventory.Resource{Gone: true}).expect()
		},
	})
}

func TestAFunctionThatIsOlderThanTheLog(t *testing.T) {
	const arn, invoke = "arn:aws:lambda:" + region + ":" + home + ":function:api", "lambda:InvokeFunction"
	ours, theirs := withID("app", admit(roleARN("app"), invoke)), withID("partner", admit(away, invoke))
	see := func(s *story, statements ...string) *story {
		function := withPolicy(statements...)
		function.Role = roleARN("api")
		return s.watch("function/*").see(fact.Function, "api", function)
	}
	tell(t, map[string]func(*story){
		"loses one permission once, with its text": func(s *story) {
			see(s.createRole("app"), ours, theirs).why(invoke, arn, access.Allowed).after(9 * day)
			s.call("lambda:RemovePermission20150331v2", "functionName", "api", "statementId", "app")
			s.why(invoke, arn, access.NotAllowed, "RemovePermission")
			see(s, theirs).after(9 * day).expect("watched-loss high open: function/api statement/app").says("add-permission")
		},
		"loses nothing when Lambda words an added permission in its own way": func(s *story) {
			see(s, theirs).call("lambda:AddPermission20150331v2", "functionName", "api", "statementId", "app",
				"action", invoke, "principal", roleARN("app"))
			see(s, theirs, strings.Replace(ours, `"Effect"`, `"Resource":"`+arn+`:$LATEST","Effect"`, 1)).expect()
		},
		"loses nothing when a whole policy keeps a permission under another id": func(s *story) {
			s.call("lambda:CreateFunction20150331", "functionName", "api", "role", roleARN("api"))
			s.call("lambda:AddPermission20150331v2", "functionName", "api", "statementId", "app",
				"action", invoke, "principal", roleARN("app"))
			renamed := withID("renamed", admit(roleARN("app"), invoke))
			see(s, ours).call("lambda:PutResourcePolicy", "resourceArn", arn, "policy", document(renamed))
			see(s, renamed).expect()
		},
		"keeps an alias's policy that a listing leaves out": func(s *story) {
			function := inventory.Resource{Aliases: map[string]inventory.Text{"live": inventory.Text(document(ours))}}
			s.watch("function/*").see(fact.Function, "api", function).see(fact.Function, "api", inventory.Resource{}).expect()
			function.Aliases["live"] = ""
			s.see(fact.Function, "api", function).expect("watched-loss high open: function/api resource-policy:live")
		},
		"has a policy that is unknown where only its role was read": func(s *story) {
			s.createRole("app").see(fact.Function, "api", inventory.Resource{Role: roleARN("api"), PolicyUnread: true})
			s.why(invoke, arn, access.NotAllowed, "Not known: the whole of the policy of function/api")
		},
		"is known to have run as its role": func(s *story) {
			s.createRole("api").put("api", "work", allow("ssm:*")).createRole("bare")
			see(s, theirs).watch().call("lambda:UpdateFunctionConfiguration20150331v2", "functionName", "api",
				"role", roleARN("bare"))
			s.denyRead(workload("bare"), 3, noIdentity)
			s.expect("new-denials medium open: role/bare function/api").says("role/api")
		},
	})
}

func TestAWorkloadThatIsOlderThanTheLog(t *testing.T) {
	const revision = "arn:aws:ecs:" + region + ":" + home + ":task-definition/web:"
	service := inventory.Resource{Query: inventory.Query{Cluster: "main"}, TaskRole: roleARN("web"), Via: revision + "7"}
	pod := inventory.Resource{Query: inventory.Query{Cluster: "prod", Association: "a-1"}, Role: roleARN("web")}
	begin := func(s *story) *story { return s.createRole("web").put("web", "work", allow("ssm:*")) }
	tell(t, map[string]func(*story){
		"a service loses its role to a revision with none": func(s *story) {
			begin(s).watch("ecs-service/*").see(fact.ECSService, "web", service)
			s.call("ecs:UpdateService", "cluster", "main", "service", "web", "taskDefinition", revision+"7").expect()
			s.after(day).record("ecs:RegisterTaskDefinition", object{
				"requestParameters": object{"family": "web"},
				"responseElements":  object{"taskDefinition": object{"taskDefinitionArn": revision + "8"}},
			})
			s.call("ecs:UpdateService", "cluster", "main", "service", "web", "taskDefinition", revision+"8").after(hour)
			s.expect("watched-loss high open: ecs-service/main/web task-role").says("web:7")
		},
		"an association is deleted by its id alone": func(s *story) {
			begin(s).see(inventory.PodIdentity, "apps/web", pod)
			s.call("eks:DeletePodIdentityAssociation", "name", "prod", "associationId", "a-1").denyRead(node, 3, noIdentity)
			s.expect("revoked-in-use high open: serviceaccount/apps/web pod-identity/web").says(roleARN("web"))
		},
	})
}

func TestAnAccessEntryThatIsOlderThanTheLog(t *testing.T) {
	const view = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy"
	entry := func(groups []string, namespaces ...string) inventory.Resource {
		policies := map[string]fact.AccessScope{view: {Type: "namespace", Namespaces: namespaces}}
		seen := &fact.Entry{Groups: groups, Policies: policies}
		return inventory.Resource{Query: inventory.Query{Cluster: "prod"}, Entry: seen}
	}
	see := func(s *story, r inventory.Resource) *story {
		return s.watch("role/ops").see(inventory.AccessEntry, roleARN("ops"), r)
	}
	tell(t, map[string]func(*story){
		"loses a group to an update": func(s *story) {
			see(s, entry([]string{"devs", "oncall"}, "apps")).after(9 * day)
			s.call("eks:UpdateAccessEntry", "name", "prod", "principalArn", roleARN("ops"), "kubernetesGroups", []string{"devs"})
			see(s, entry([]string{"devs"}, "apps")).expect("watched-loss high open: role/ops kubernetes-group/oncall")
		},
		"is put back whole after its delete": func(s *story) {
			see(s, entry([]string{"devs"}, "apps")).after(9 * day)
			s.call("eks:DeleteAccessEntry", "name", "prod", "principalArn", roleARN("ops")).after(hour)
			s.expect("watched-loss high open: role/ops cluster/prod").says("devs", "AmazonEKSViewPolicy", "apps")
		},
		"loses nothing when its policy takes in the whole cluster": func(s *story) {
			see(see(s, entry(nil, "apps")), entry(nil)).expect()
		},
	})
}

func TestTheOrganizationsPolicies(t *testing.T) {
	full := fact.ControlPolicy{ID: "p-FullAWSAccess", Name: "FullAWSAccess", Document: document(allow("*"))}
	guard := fact.ControlPolicy{
		ID: "p-guard", Name: "guard", Document: document(`{"Effect":"Deny","Action":"s3:DeleteObject","Resource":"*"}`),
	}
	begin := func(s *story, unit fact.Level) *story {
		unit.ID = "ou-work"
		levels := []fact.Level{{ID: "r-1", SCPs: []fact.ControlPolicy{full}}, unit, {ID: home}}
		s.createRole("app").put("app", "all", allow("*"))
		seen := &fact.Organization{ID: "o-1", Levels: levels}
		return s.see(inventory.Organization, "", inventory.Resource{Organization: seen})
	}
	const file = "arn:aws:s3:::assets/a"
	tell(t, map[string]func(*story){
		"an SCP denies": func(s *story) {
			begin(s, fact.Level{SCPs: []fact.ControlPolicy{full, guard}})
			s.why("s3:DeleteObject", file, access.Denied, "guard (p-guard on ou-work)", "SCPs, RCPs, identity policies")
			s.why("s3:GetObject", file, access.Allowed).expect()
		},
		"an RCP denies": func(s *story) {
			guard := guard
			guard.Document = strings.Replace(guard.Document, `"Effect"`, `"Principal":"*","Effect"`, 1)
			begin(s, fact.Level{RCPs: []fact.ControlPolicy{guard}}).why("s3:DeleteObject", file, access.Denied)
		},
		"a level allows nothing": func(s *story) {
			begin(s, fact.Level{SCPs: []fact.ControlPolicy{guard}}).why("s3:GetObject", file, access.NotAllowed)
		},
		"a text that was not read is named": func(s *story) {
			begin(s, fact.Level{SCPs: []fact.ControlPolicy{{ID: "p-x", Name: "hidden"}}})
			s.why("s3:GetObject", file, access.Allowed, "Not known: the text of hidden")
		},
		"a change since the snapshot leaves them uncounted": func(s *story) {
			begin(s, fact.Level{SCPs: []fact.ControlPolicy{full, guard}})
			s.call("organizations:DetachPolicy", "policyId", "p-guard", "targetId", "ou-other")
			s.why("s3:DeleteObject", file, access.Denied)
			s.call("organizations:DetachPolicy", "policyId", "p-guard", "targetId", "ou-work")
			s.why("s3:DeleteObject", file, access.Allowed, "Only identity policies")
		},
	})
}

// kubectl adds a snapshot of the Role apps/web with some resources to list, its binding and its service account.
func (s *story) kubectl(resources string) *story {
	const objects = `
{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": META,
 "rules": [{"apiGroups": [""], "resources": [RESOURCES], "verbs": ["list"]}]}
{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding", "metadata": META,
 "roleRef": {"kind": "Role", "name": "web"}, "subjects": [{"kind": "ServiceAccount", "name": "web"}]}
{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": META}`
	meta := `{"namespace": "apps", "name": "web", "creationTimestamp": "2025-01-05T10:00:00Z",
		"annotations": {"eks.amazonaws.com/role-arn": "` + roleARN("web") + `"}}`
	text := strings.NewReplacer("META", meta, "RESOURCES", resources).Replace(objects)
	return s.add(kubectl.Read([]byte(text), prod, s.after(hour).now)).after(hour)
}

func TestAClusterThatIsOlderThanTheLog(t *testing.T) {
	const lost = "revoked-in-use high open: serviceaccount/apps/web rolebinding/apps/web"
	tell(t, map[string]func(*story){
		"has lost nothing by being seen": func(s *story) {
			s.watch("serviceaccount/*").kubectl(`"pods"`).kubectl(`"pods"`).expect()
		},
		"has its role's first write compared": func(s *story) {
			s.kubectl(`"pods", "nodes"`).by(helm).role("patch", "nodes").after(minute).forbidPods().expect(lost)
		},
		"has a change that only two snapshots show": func(s *story) {
			s.kubectl(`"pods", "nodes"`).kubectl(`"nodes"`).forbidPods().expect(lost)
		},
		"has its service account's role": func(s *story) {
			s.createRole("web").put("web", "work", allow("ssm:*")).kubectl(`"pods"`)
			bare := object{"kind": "ServiceAccount", "metadata": object{}}
			s.by(helm).kube("update", "", "serviceaccounts", "other", bare).denyRead(node, 3, noIdentity).expect()
			s.after(9*day).kube("update", "", "serviceaccounts", "web", bare)
			s.denyRead(node, 3, noIdentity).expect("revoked-in-use high open: serviceaccount/apps/web service-account-role")
		},
	})
}

func TestHoldfastsOwnRefusedReadsAreNoFinding(t *testing.T) {
	refuse := func(s *story, role string) *story {
		s.createRole(role).put(role, "work", allow("ssm:*")).after(day).drop(role, "work")
		return s.denyRead(workload(role), 3, noIdentity)
	}
	tell(t, map[string]func(*story){
		"though another role's are": func(s *story) {
			refuse(refuse(s, "holdfast-read"), "app").expect("revoked-in-use high open: role/app inline/work").lists()
		},
	})
}
