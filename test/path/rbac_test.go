package path

import (
	"testing"
	"time"
)

var flux = caller{home, "flux", "", "kustomize-controller/v1.2.0"}

// role writes the Role that the binding apps/web names, with some resources to list.
func (s *story) role(verb string, resources ...string) *story {
	rules := []object{{"apiGroups": []string{""}, "resources": resources, "verbs": []string{"list"}}}
	return s.kube(verb, "rbac.authorization.k8s.io", "roles", "web", object{"rules": rules})
}

func (s *story) forbidPods() *story {
	line := object{
		"auditID": s.nextID(), "verb": "list", "requestReceivedTimestamp": s.now.Format(time.RFC3339),
		"user":      object{"username": "system:serviceaccount:apps:web"},
		"objectRef": object{"resource": "pods", "namespace": "apps"}, "responseStatus": object{"code": 403},
		"annotations": object{"authorization.k8s.io/decision": "forbid"},
	}
	return s.add(prod.Parse(s.encode(line), s.now))
}

func TestAKubernetesRole(t *testing.T) {
	begin := func(s *story, by caller) *story {
		return s.by(by).role("create", "pods", "nodes").bind("create").after(day)
	}
	prune := func(s *story, times int) *story {
		for range times {
			s.after(5 * minute).bind("delete").after(5 * minute).bind("create")
		}
		return s
	}
	tell(t, map[string]func(*story){
		"that Helm takes back from an account which needs it": func(s *story) {
			begin(s, helm).role("delete").after(minute).forbidPods()
			s.expect("revoked-in-use high open: serviceaccount/apps/web rolebinding/apps/web")
		},
		"that two managers rewrite hours apart": func(s *story) {
			begin(s, flux)
			for range 2 {
				s.after(2*hour).by(helm).role("patch", "pods").after(2*hour).by(flux).role("patch", "pods", "nodes")
			}
			s.expect("flap medium open: serviceaccount/apps/web role/apps/web")
		},
		"whose binding a controller keeps pruning": func(s *story) {
			prune(begin(s, flux), 3).expect()
			prune(s, 1).expect("flap medium open: serviceaccount/apps/web rolebinding/apps/web")
		},
		"whose binding is a hook's": func(s *story) { prune(begin(s, helm), 6).expect() },
	})
}
