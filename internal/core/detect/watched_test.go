package detect_test

import (
	"testing"

	"holdfast/internal/core/fact"
)

func TestWatchedLoss(t *testing.T) {
	const lost = "watched-loss open high confirmed: role/app work"
	tell(t, map[string]func(*story){
		"any removal, even by hand": func(s *story) {
			working(s.watch("role/APP")).by(person).drop().gives(lost)
			s.after(hour).put(app, allow(send, read)).gives("watched-loss resolved high confirmed: role/app work")
		},
		"a swap of texts that are not known": func(s *story) {
			s.watch("role/a*").attach(app, ecr).detach(app, cni).gives("watched-loss open medium possible: role/app CNI")
		},
		"narrowed, then widened": func(s *story) {
			working(s.watch("role/app")).put(app, allow(read)).gives(lost).says("no longer allows " + send)
			s.after(hour).put(app, allow("sqs:*")).gives("watched-loss resolved high confirmed: role/app work")
		},
		"a managed policy is narrowed": func(s *story) {
			s.watch("role/app").version(shared, "v1", allow(send)).attach(app, shared).after(day).
				version(shared, "v2", allow(read)).
				gives("watched-loss open high confirmed: role/app Shared").
				says("set-default-policy-version --policy-arn " + string(shared))
		},
		"a trust policy is narrowed": func(s *story) {
			s.watch("role/app").write(app, fact.Trust, trusting("ec2")).after(day).write(app, fact.Trust, trusting("eks")).
				gives("watched-loss open high confirmed: role/app trust").says("ec2.amazonaws.com", "update-assume-role-policy")
		},
		"widened or reordered": func(s *story) {
			working(s.watch("role/app")).put(app, allow(read, send)).put(app, allow("sqs:*")).isQuiet()
		},
		"another account's": func(s *story) { working(s.watch("210987654321:role/app")).drop().isQuiet() },
		"torn down":         func(s *story) { working(s.watch("role/app")).drop().by(job).delete(app).isQuiet() },
		"the end of a loan": func(s *story) {
			s.watch("role/app").by(job).attach(app, cni).after(day).detach(app, cni).isQuiet()
		},
		"a loan is narrowed":       func(s *story) { working(s.watch("role/app").by(job)).put(app, allow(read)).gives(lost) },
		"denials come first":       func(s *story) { working(s.watch("role/app")).drop().deny(app, send).gives(revoked) },
		"the same unreadable text": func(s *story) { s.watch("role/app").put(app, "{").after(day).put(app, "{").isQuiet() },
		"a gap comes first": func(s *story) {
			s.watch("role/app").detach(app, cni).attach(app, cni).gives("gap resolved low confirmed: role/app CNI")
		},
		"a tie": func(s *story) {
			s.watch("role/app").by(person).attach(app, cni).after(0).detach(app, cni).
				gives("watched-loss open medium possible: role/app CNI")
		},
		"its access to a cluster": func(s *story) {
			s.watch("role/app").maps(app).after(day).maps().gives("watched-loss open high confirmed: role/app prod")
		},
		"a service account's role": func(s *story) {
			s.watch("serviceaccount/team/*").writes("pods").clusterRole("create", "reader", "pods").bind("reader").after(day).
				clusterRole("update", "reader", "pods", "nodes").isQuiet()
			s.clusterRole("update", "reader", "nodes").gives("watched-loss open high confirmed: serviceaccount/team/flux sync").
				says("list pods")
		},
	})
}
