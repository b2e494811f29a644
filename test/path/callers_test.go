package path

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"
)

const (
	webAccount = "system:serviceaccount:apps:web"
	lostPods   = "revoked-in-use high open: serviceaccount/apps/web rolebinding/apps/web"
	keepsPods  = "silent-denial medium open: serviceaccount/apps/web cluster/prod"
)

func pod(name string) object {
	return object{"username": webAccount, "extra": object{"authentication.kubernetes.io/pod-name": []string{name}}}
}

func developer(groups ...string) object {
	const role = "dev"
	extra := object{"canonicalArn": []string{roleARN(role)}, "sessionName": []string{"kim"}}
	return object{"username": "arn:aws:sts::" + home + ":assumed-role/" + role + "/kim", "groups": groups, "extra": extra}
}

// listPods has a user list the pods in apps, with the story's caller's program.
func (s *story) listPods(user object, code int, more object) *story {
	line := object{
		"auditID": s.nextID(), "verb": "list", "requestReceivedTimestamp": s.now.Format(time.RFC3339), "user": user,
		"objectRef": object{"resource": "pods", "namespace": "apps"}, "responseStatus": object{"code": code},
		"userAgent": s.caller.agent, "sourceIPs": []string{"10.0.0.7"},
	}
	maps.Copy(line, more)
	return s.add(prod.Parse(s.encode(line), s.now))
}

func (s *story) letIn(user object, kind, subject string) *story {
	reason := fmt.Sprintf(`RBAC: allowed by RoleBinding "web/apps" of Role "web" to %s %q`, kind, subject)
	return s.listPods(user, 200, object{"annotations": object{"authorization.k8s.io/reason": reason}})
}

// forbid has a user refused some times, a minute apart.
func (s *story) forbid(user object, times int) *story {
	for range times {
		s.after(minute).listPods(user, 403, object{"annotations": object{"authorization.k8s.io/decision": "forbid"}})
	}
	return s
}

func partOf(release string) object {
	return object{"annotations": object{"meta.helm.sh/release-name": release, "meta.helm.sh/release-namespace": "apps"}}
}

func (s *story) rollOut() *story {
	spec := object{"template": object{"spec": object{"serviceAccountName": "web"}}}
	return s.kube("patch", "apps", "deployments", "web", object{"metadata": partOf("shop"), "spec": spec})
}

func (s *story) retire(name string) *story { return s.kube("delete", "", "pods", name, nil) }

func (s *story) bindTo(subject object) *story {
	body := object{
		"metadata": partOf("shop"), "roleRef": object{"kind": "Role", "name": "web"}, "subjects": []object{subject},
	}
	return s.kube("create", "rbac.authorization.k8s.io", "rolebindings", "web", body)
}

func (s *story) installed() *story {
	return s.by(helm).role("create", "pods", "nodes").bind("create").after(day)
}

func TestAHandoverIsNoOutage(t *testing.T) {
	tell(t, map[string]func(*story){
		"the old pod goes minutes later, and nobody was paged meanwhile": func(s *story) {
			s.installed().role("patch", "nodes").rollOut().forbid(pod("old"), 4).retire("old").after(hour).expect().lists()
			if alerts := s.deploy(hour).standing(); len(alerts) > 0 || len(s.deploy(hour).alerts) > 0 {
				s.t.Errorf("the deployment sent %+v", alerts)
			}
		},
		"the new pod is refused too": func(s *story) {
			s.installed().role("patch", "nodes").rollOut().forbid(pod("old"), 1).retire("old").forbid(pod("new"), 9).
				expect(lostPods).says("9 calls denied")
		},
		"it is rolled back": func(s *story) {
			s.installed().role("patch", "nodes").forbid(pod("old"), 3).role("patch", "pods", "nodes").after(hour).
				expect().says("rolled back")
		},
		"it is rolled back an hour later": func(s *story) {
			s.installed().role("patch", "nodes").forbid(pod("old"), 3).after(hour).role("patch", "pods", "nodes").
				expect(strings.Replace(lostPods, "open", "resolved", 1))
		},
		"a later image does without the call": func(s *story) {
			s.installed().role("patch", "nodes").forbid(pod("old"), 20).rollOut().retire("old").after(hour).
				expect(strings.Replace(lostPods, "open", "resolved", 1)).neverSays("kubectl apply")
		},
		"the account is retired": func(s *story) {
			s.installed().role("patch", "nodes").forbid(pod("old"), 20).kube("delete", "", "serviceaccounts", "web", nil).
				expect(strings.Replace(lostPods, "open", "resolved", 1)).neverSays("kubectl apply")
		},
	})
}

func TestALogThatOpensAfterTheInstall(t *testing.T) {
	worked := func(s *story) *story { return s.by(helm).letIn(pod("a"), "ServiceAccount", "web/apps").after(hour) }
	unrelated := func(s *story) *story { return s.kube("delete", "rbac.authorization.k8s.io", "rolebindings", "x", nil) }
	tell(t, map[string]func(*story){
		"shows the role that lost the rule": func(s *story) {
			unrelated(worked(s).role("patch", "nodes")).forbid(pod("a"), 2).expect(lostPods).
				says("was allowed by rolebinding/apps/web", `verbs: ["watch"]`).neverSays("apps/x")
		},
		"also days later": func(s *story) {
			worked(s).after(4*day).role("patch", "nodes").forbid(pod("a"), 2).expect(lostPods)
		},
		"shows the binding, whose role is bound again": func(s *story) {
			unrelated(worked(s).bind("delete")).forbid(pod("a"), 2).expect(lostPods).says("kind: Role\n  name: \"web\"")
		},
		"takes no first write for a loss": func(s *story) {
			worked(s.watch("serviceaccount/*")).role("patch", "pods").bind("patch").after(hour).expect()
		},
	})
}

func TestACallThatNeverWorked(t *testing.T) {
	tell(t, map[string]func(*story){
		"began with a release": func(s *story) {
			s.by(helm).role("create", "nodes").bind("create").after(day).rollOut().forbid(pod("a"), 8).expect(keepsPods).
				says("the Helm release apps/shop", "helm rollback shop --namespace apps", "has the resources nodes")
		},
		"has always been refused": func(s *story) {
			s.by(helm).role("create", "nodes").bind("create").after(day).forbid(pod("a"), 12).rollOut().
				forbid(pod("b"), 8).expect()
		},
		"is bound in another namespace": func(s *story) {
			elsewhere := object{"kind": "ServiceAccount", "name": "web", "namespace": "default"}
			s.by(helm).role("create", "pods", "secrets").bindTo(elsewhere).rollOut().forbid(pod("a"), 8).
				expect(keepsPods).says("names serviceaccount/default/web", "kind: Role\n  name: \"web\"")
		},
		"gets no role that its own release did not write": func(s *story) {
			elsewhere := object{"kind": "ServiceAccount", "name": "web", "namespace": "default"}
			s.by(helm).role("create", "pods", "secrets").bindTo(elsewhere).forbid(pod("a"), 12).
				expect(keepsPods).neverSays("kind: Role\n  name: \"web\"").neverSays("secrets")
		},
	})
}

func TestPeopleInACluster(t *testing.T) {
	kubectl := caller{home, "admin", "", "kubectl/v1.30.0"}
	entry := func(s *story, call string, more ...any) *story {
		return s.by(terraform).call(call, append([]any{"name", "prod", "principalArn", roleARN("dev")}, more...)...)
	}
	tell(t, map[string]func(*story){
		"who never had the call are only listed": func(s *story) {
			s.by(kubectl).forbid(object{"username": "ana"}, 15).expect().lists("ana list pods apps 15")
		},
		"whose group lost its binding": func(s *story) {
			s.by(helm).role("create", "pods").bindTo(object{"kind": "Group", "name": "devs"}).after(day)
			s.bind("delete").by(kubectl).forbid(developer("devs"), 1).
				expect("revoked-in-use high open: role/dev rolebinding/apps/web").says("- kind: Group")
		},
		"who were taken out of their group": func(s *story) {
			entry(s, "eks:CreateAccessEntry", "kubernetesGroups", []string{"devs"})
			s.by(kubectl).letIn(developer("devs"), "Group", "devs").after(day)
			entry(s, "eks:UpdateAccessEntry", "kubernetesGroups", []string{"other"})
			s.by(kubectl).forbid(developer("other"), 1).expect("silent-denial medium open: role/dev cluster/prod").
				says("no longer in that", "UpdateAccessEntry")
		},
		"whose access policy is for another namespace": func(s *story) {
			const view = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy"
			scope := object{"type": "namespace", "namespaces": []string{"shop"}}
			entry(entry(s, "eks:CreateAccessEntry"), "eks:AssociateAccessPolicy", "policyArn", view, "accessScope", scope)
			row := s.by(kubectl).forbid(developer(), 1).expect().Denials[0]
			if !strings.Contains(row.Cause, "only in shop, and the call is in apps") || row.Command != "" {
				s.t.Errorf("got %+v", row)
			}
		},
		"and a node whose entry is a person's": func(s *story) {
			entry(s, "eks:CreateAccessEntry", "type", "STANDARD").by(caller{agent: "kubelet/v1.30.0"}).
				forbid(developer(), 12).expect("silent-denial medium open: role/dev cluster/prod").says("EC2_LINUX")
		},
	})
}

func TestBadTokens(t *testing.T) {
	program := caller{agent: "launcher/2.0"}
	remade := func(s *story) *story {
		s.by(program).letIn(pod("a"), "ServiceAccount", "web/apps").after(hour).by(helm)
		return s.kube("delete", "", "serviceaccounts", "web", nil).kube("create", "", "serviceaccounts", "web", object{})
	}
	unauthorized := func(s *story, by caller, times int) *story {
		for range times {
			s.by(by).after(minute).listPods(object{}, 401, nil)
		}
		return s
	}
	tell(t, map[string]func(*story){
		"that last after their account was made again": func(s *story) {
			unauthorized(remade(s), program, 9).expect("revoked-in-use high open: serviceaccount/apps/web service-account").
				says("made it again", "spec.serviceAccountName=web")
		},
		"of a pod that is stopping": func(s *story) { unauthorized(remade(s), program, 3).after(hour).expect().lists() },
		"of another program": func(s *story) {
			unauthorized(remade(s), caller{agent: "other/1"}, 9).expect().lists("system:unauthenticated list pods apps 9")
		},
	})
}

func TestWhoeverDeletedTheNamespaceIsNamed(t *testing.T) {
	controller := caller{role: "system:serviceaccount:kube-system:namespace-controller"}
	watcher := object{"username": "system:serviceaccount:ops:watcher"}
	tell(t, map[string]func(*story){
		"and not its controller": func(s *story) {
			subject := object{"kind": "ServiceAccount", "name": "watcher", "namespace": "ops"}
			s.by(helm).role("create", "pods").bindTo(subject).after(day)
			s.by(caller{role: "kim", agent: "kubectl/v1.30.0"}).kube("delete", "", "namespaces", "apps", nil)
			s.by(controller).bind("delete").forbid(watcher, 3).
				expect("revoked-in-use high open: serviceaccount/ops/watcher rolebinding/apps/web").
				says("kubectl as kim deleted the namespace")
		},
	})
}
