package detect_test

import (
	"testing"

	"holdfast/internal/core/fact"
)

func TestSilentDenial(t *testing.T) {
	const low = "silent-denial open low confirmed: serviceaccount/team/flux prod"
	tell(t, map[string]func(*story){
		"five times in ten minutes": func(s *story) { s.refuse("pods", 5, 150*second).gives(low).denied(5) },
		"four times":                func(s *story) { s.refuse("pods", 4, hour).isQuiet() },
		"a burst":                   func(s *story) { s.refuse("pods", 100, 5*second).isQuiet() },
		"resources are counted apart": func(s *story) {
			s.refuse("pods", 3, 5*minute).refuse("services", 3, 5*minute).isQuiet()
		},
		"it writes something else": func(s *story) { s.writes("services").refuse("pods", 5, 5*minute).gives(low) },
		"it writes what it cannot list": func(s *story) {
			s.writes("services").refuse("services", 5, 5*minute).refuse("secrets", 5, 5*minute).
				gives("silent-denial open medium confirmed: serviceaccount/team/flux prod").
				says("--k8s-allow-namespace=team", "kind: ClusterRole", `resources: ["services"]`, "Left out", "list secrets")
		},
		"the refusals stop": func(s *story) {
			s.refuse("pods", 5, 5*minute).wait(3 * hour).
				gives("silent-denial resolved low confirmed: serviceaccount/team/flux prod")
		},
		"the right is given": func(s *story) {
			s.refuse("pods", 5, 5*minute).clusterRole("create", "reader", "pods").bind("reader").
				gives("silent-denial resolved low confirmed: serviceaccount/team/flux prod")
		},
		"refusals that outlast a loan": func(s *story) {
			s.by(as(fact.UnknownTool, "role/broker")).clusterRole("create", "reader", "pods").bind("reader").after(hour).
				unbind().refuse("pods", 1, 0).isQuiet()
			s.refuse("pods", 5, 5*minute).gives(low)
		},
	})
}
