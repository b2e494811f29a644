package detect_test

import (
	"testing"

	"holdfast/internal/core/fact"
)

func TestStrandedCluster(t *testing.T) {
	renamed := fact.Cluster{Region: prod.Region, Name: "next"}
	rename := func(s *story) *story {
		s.by(cloudFormation).create(app).put(app, allowOn(prod.ARN(account), "eks:*"))
		return s.after(day).put(app, allowOn(renamed.ARN(account), "eks:*")).after(11 * minute)
	}
	const noChange = "stranded-cluster open high confirmed: role/app prod"
	tell(t, map[string]func(*story){
		"a rename narrows the creation role": func(s *story) {
			rename(s).denyDelete(app, fact.SDK, prod).after(3*minute).denyDelete(app, fact.SDK, prod).
				gives("stranded-cluster open high confirmed: role/app work").
				denied(2).says("PutRolePolicy", "still runs and bills", "list-nodegroups",
				`["eks:DeleteCluster","eks:DescribeCluster"],"Resource":["`+prod.ARN(account))
		},
		"open until the cluster is deleted": func(s *story) {
			rename(s).denyDelete(app, fact.SDK, prod).put(app, allow("eks:*")).
				gives("stranded-cluster open high confirmed: role/app work")
			s.by(person).deleteCluster().gives("stranded-cluster resolved high confirmed: role/app work")
		},
		"no change was seen": func(s *story) { s.denyDelete(app, fact.SDK, prod).gives(noChange) },
		"a manual caller": func(s *story) {
			s.denyDelete(app, fact.CLI, prod).gives("stranded-cluster open low confirmed: role/app prod")
		},
		"one to a cluster": func(s *story) {
			s.denyDelete(app, fact.SDK, prod).denyDelete(own, fact.SDK, prod).denyDelete(app, fact.SDK, renamed).
				gives(noChange+", role/own prod", "stranded-cluster open high confirmed: role/app next")
		},
		"an SCP protects it": func(s *story) {
			s.denyDelete(app, fact.SDK, prod).last().Denial.Reason = fact.ReasonExplicit
			s.isQuiet()
		},
		"a suspected change still answers for other denials": func(s *story) {
			s.put(app, allow(read)).denyDelete(app, fact.SDK, prod).gives(noChange).says("cause is not known")
			s.deny(app, send).gives(noChange, revokedMaybe)
		},
		"the impact of another stack's detach": func(s *story) {
			s.by(otherTeam).attach(app, cni).after(day).by(terraform).detach(app, cni).denyDelete(app, fact.SDK, prod).
				gives(crossLikely).denied(1)
		},
	})
}
