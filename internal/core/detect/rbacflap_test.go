package detect_test

import (
	"testing"

	"holdfast/internal/core/fact"
)

var (
	argo       = fact.Actor{Principal: "system:serviceaccount:argocd:controller", Tool: fact.ArgoCD}
	operator   = fact.Actor{Principal: "system:serviceaccount:ops:operator", Tool: fact.UnknownTool}
	aggregator = fact.Actor{Principal: "system:serviceaccount:kube-system:clusterrole-aggregation-controller"}
)

// turns has one side cut the role "sync" down, and the other put it back, three times. Between runs in each gap.
func (s *story) turns(cutter, restorer fact.Actor, between func()) *story {
	for range 3 {
		s.by(cutter).after(hour).clusterRole("update", "sync", "services").after(second)
		between()
		s.by(restorer).after(minute).clusterRole("update", "sync", "services", "pods")
	}
	return s
}

func (s *story) aggregated(resources ...string) *story {
	role := fact.RBAC{Resource: "clusterroles", Name: "sync", Aggregated: true}
	for _, resource := range resources {
		rule := fact.Rule{Verbs: []string{"list"}, APIGroups: []string{""}, Resources: []string{resource}}
		role.Rules = append(role.Rules, rule)
	}
	return s.rbac("patch", role)
}

func TestFlapsInRBAC(t *testing.T) {
	const (
		refused = "flap open high confirmed: serviceaccount/team/flux sync"
		fought  = "flap open medium confirmed: serviceaccount/team/flux sync"
	)
	install := func(s *story) *story {
		return s.by(argo).clusterRole("create", "sync", "services", "pods").bind("sync")
	}
	tell(t, map[string]func(*story){
		"two managers, and refusals": func(s *story) {
			install(s).turns(operator, argo, func() { s.refuse("pods", 1, second) }).
				gives(refused).denied(3).says("3 times", "list pods", "Keep one manager")
		},
		"two managers, and no refusal": func(s *story) {
			install(s).turns(operator, argo, func() {}).gives(fought).says("3 times", "No service account was seen")
		},
		"a refusal of something else": func(s *story) {
			install(s).turns(operator, argo, func() { s.refuse("nodes", 1, second) }).gives(fought).denied(0)
		},
		"a binding that is older than the log": func(s *story) {
			s.by(argo).clusterRole("update", "sync", "services", "pods").turns(argo, argo, func() {}).
				gives("flap open medium confirmed: cluster/prod sync").says("Two Applications", "does not show who is bound")
		},
		"it stops on the text that is refused": func(s *story) {
			install(s).turns(operator, argo, func() {}).by(operator).after(hour).clusterRole("update", "sync", "services").
				after(minute).refuse("pods", 2, minute).gives(refused).says("kubectl apply")
		},
		"an aggregated role": func(s *story) {
			s.by(aggregator).aggregated("pods").bind("sync")
			s.by(argo).after(hour).aggregated().after(second).refuse("pods", 1, second).by(aggregator).aggregated("pods").
				gives("revoked-in-use resolved high confirmed: serviceaccount/team/flux sync").says("rules: []")
			s.by(argo).after(hour).aggregated().by(aggregator).after(second).aggregated("pods").
				gives(refused).says("Remove the rules field", "ignoreAggregatedRoles")
		},
		"an aggregated role that only follows its parts": func(s *story) {
			for range 3 {
				s.by(aggregator).aggregated("pods", "nodes").aggregated("pods")
			}
			s.isQuiet()
		},
		"a role and its binding that are pruned together": func(s *story) {
			install(s)
			for range 3 {
				s.by(operator).after(hour).unbind().after(second).clusterRole("delete", "sync")
				install(s)
			}
			s.gives("flap open medium confirmed: serviceaccount/team/flux sync, serviceaccount/team/flux sync")
		},
		"a hook that each release makes again": func(s *story) {
			for range 4 {
				install(s.after(minute)).unbind().clusterRole("delete", "sync")
			}
			s.isQuiet()
			s.refuse("nodes", 1, second).isQuiet()
		},
		"a role that only grows": func(s *story) {
			install(s).clusterRole("update", "sync", "services", "pods", "nodes").
				clusterRole("update", "sync", "services", "pods", "nodes", "events").clusterRole("update", "sync", "*").isQuiet()
		},
		"a change that is tried and reverted over hours": func(s *story) {
			install(s)
			for range 3 {
				s.after(hour).clusterRole("update", "sync", "services").after(hour).
					clusterRole("update", "sync", "services", "pods")
			}
			s.isQuiet()
		},
	})
}
