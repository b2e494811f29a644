package detect_test

import (
	"testing"

	"holdfast/internal/core/finding"
)

func TestGap(t *testing.T) {
	tell(t, map[string]func(*story){
		"back within 15 minutes": func(s *story) {
			s.detach(app, cni).after(15*minute).attach(app, cni).gives("gap resolved low confirmed: role/app CNI").
				lost(finding.Present, 1, 15*minute)
		},
		"back later": func(s *story) { s.detach(app, cni).after(15*minute+second).attach(app, cni).isQuiet() },
		"by hand":    func(s *story) { s.by(person).detach(app, cni).attach(app, cni).isQuiet() },
		"one to a run": func(s *story) {
			s.detach(app, cni).detach(own, ecr).attach(app, cni).attach(own, ecr).
				gives("gap resolved low confirmed: role/app CNI, role/own ECR")
		},
		"a denial within it": func(s *story) {
			s.detach(app, cni).deny(app, send).attach(app, cni).gives("gap resolved high confirmed: role/app CNI").denied(1)
		},
		"a denial that was there before": func(s *story) {
			s.deny(app, send).after(hour).detach(app, cni).deny(app, send).attach(app, cni).
				gives("gap resolved low confirmed: role/app CNI").denied(0)
		},
		"a denial of what the policy never allowed": func(s *story) {
			s.put(app, allow(read)).after(day).drop().deny(app, send).put(app, allow(read)).
				gives("gap resolved low confirmed: role/app work")
		},
		"high while the replacement is rejected": func(s *story) {
			s.drop().reject().after(hour).reject().gives("gap open high confirmed: role/app work").
				says("MalformedPolicyDocument", "2 attempts")
			s.after(hour).put(app, allow(send)).gives("gap resolved low confirmed: role/app work")
		},
		"someone else is rejected":    func(s *story) { s.drop().by(job).reject().isQuiet() },
		"a rejection with no removal": func(s *story) { s.put(app, allow(send)).after(day).reject().isQuiet() },
	})
}
