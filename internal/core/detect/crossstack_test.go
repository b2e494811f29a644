package detect_test

import (
	"testing"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

const (
	crossConfirmed = "cross-stack-detach open high confirmed: role/app CNI"
	crossLikely    = "cross-stack-detach open high likely: role/app CNI"
	crossPossible  = "cross-stack-detach open medium possible: role/app CNI"
)

func TestCrossStackByName(t *testing.T) {
	tell(t, map[string]func(*story){
		"two tokens": func(s *story) {
			s.by(token(terraform, "web")).attach(app, cni).after(day).by(token(terraform, "data")).detach(app, cni).
				gives(crossConfirmed).stacks("web", "data").lost(finding.Absent, 1, minute).
				says("aws iam attach-role-policy --role-name app")
		},
		"tags on the roles that each run makes or deletes": func(s *story) {
			s.create(app, "stack=web").attach(app, cni).after(day).create(own, "holdfast:stack=data").after(day).
				detach(app, cni).delete(own).
				gives(crossConfirmed).stacks("web", "data")
		},
		"a tag set just after the role is made": func(s *story) {
			s.create(app, "stack=web").attach(app, cni).after(day).create(own).tag(own, "Stack=data").detach(app, cni).
				gives(crossConfirmed)
		},
		"a run whose roles disagree has no name": func(s *story) {
			s.create(app, "stack=web").attach(app, cni).after(day).create(own, "stack=data").create(nodes, "stack=eks").
				detach(app, cni).isQuiet()
		},
		"CloudFormation's lookups": func(s *story) {
			s.by(cloudFormation).create(app).attach(app, shared).lookup(app, "Web").after(day).create(own).lookup(own, "Data").
				detach(app, shared).
				gives("cross-stack-detach open medium possible: role/app Shared").stacks("Web", "Data")
		},
		"two of CloudFormation's deployments at once": func(s *story) {
			s.by(cloudFormation).create(app).attach(app, cni).lookup(app, "Web").after(day).create(own).lookup(own, "Data").
				detach(app, cni).isQuiet()
		},
		"Crossplane reconciles two stacks' objects at once": func(s *story) {
			s.by(as(fact.Crossplane, "role/provider")).create(app, "stack=web").attach(app, cni).after(day).
				create(own, "stack=data").detach(app, cni).isQuiet()
		},
		"a lookup that found nothing": func(s *story) {
			s.by(cloudFormation).create(app).attach(app, shared).lookup(app, "").after(day).create(own).lookup(own, "Data").
				detach(app, shared).isQuiet()
		},
		"Crossplane's tag names an owner and not a run": func(s *story) {
			s.by(crossplane).create(app, "crossplane-name=a").attach(app, cni).attach(app, ecr).after(day).
				create(own, "crossplane-name=b").detach(app, ecr).isQuiet()
			s.after(day).by(token(terraform, "data")).detach(app, cni).gives(crossConfirmed).stacks("crossplane/a", "data")
		},
		"equal names overrule the rest": func(s *story) {
			s.by(token(otherTeam, "web")).attach(app, cni).after(day).by(token(terraform, "web")).list(cni).detach(own, cni).
				detach(app, cni).delete(own).isQuiet()
		},
		"the owner is whoever last made the edge present": func(s *story) {
			s.by(token(terraform, "web")).attach(app, cni).after(2*day).detach(app, cni)
			s.after(2*day).by(token(terraform, "data")).attach(app, cni).after(2*day).detach(app, cni).isQuiet()
		},
		"Holdfast's own attach keeps the owner": func(s *story) {
			data := token(terraform, "data")
			s.by(token(terraform, "web")).attach(app, cni).after(day).by(data).detach(app, cni)
			s.after(2*minute).by(as(fact.SDK, "role/"+s.settings.RestoreRole())).attach(app, cni).
				gives("cross-stack-detach resolved high confirmed: role/app CNI")
			s.after(hour).by(data).detach(app, cni).gives(crossConfirmed).stacks("web", "data")
		},
	})
}

func TestCrossStackByRoles(t *testing.T) {
	granted := func(s *story, granter fact.Actor) *story {
		return s.by(granter).attach(app, cni).after(day).by(terraform)
	}
	tell(t, map[string]func(*story){
		"another deploy role": func(s *story) {
			granted(s, otherTeam).detach(app, cni).gives(crossLikely).says("role/other-ci")
		},
		"the same role":          func(s *story) { granted(s, nextApply).detach(app, cni).isQuiet() },
		"an IAM user granted":    func(s *story) { granted(s, as(fact.Terraform, "user/ana")).detach(app, cni).isQuiet() },
		"no deploy tool granted": func(s *story) { granted(s, job).detach(app, cni).isQuiet() },
		"no deploy tool removed": func(s *story) { granted(s, otherTeam).by(job).detach(app, cni).isQuiet() },
		"removed by hand": func(s *story) {
			granted(s, token(otherTeam, "web")).by(token(person, "data")).detach(app, cni).isQuiet()
		},
		"something else is given": func(s *story) {
			granted(s, otherTeam).detach(app, cni).attach(app, ecr).gives(crossPossible)
		},
		"an Identity Center role removed": func(s *story) {
			granted(s, otherTeam).by(as(fact.Terraform, "role/AWSReservedSSO_Admin_0a1b")).detach(app, cni).isQuiet()
		},
		"denials make a possible one high": func(s *story) {
			granted(s, otherTeam).detach(app, cni).attach(app, ecr).after(hour).deny(app, send).deny(app, send).
				gives("cross-stack-detach open high possible: role/app CNI").denied(2)
		},
		"a delete within the hour withdraws it": func(s *story) {
			granted(s, otherTeam).detach(app, cni).after(hour).by(job).delete(app).isQuiet()
		},
		"a later delete resolves it": func(s *story) {
			granted(s, otherTeam).detach(app, cni).after(hour + second).delete(app).
				gives("cross-stack-detach resolved high likely: role/app CNI")
		},
		"it comes before a gap": func(s *story) {
			granted(s, otherTeam).detach(app, cni).after(5*minute).by(otherTeam).attach(app, cni).
				gives("cross-stack-detach resolved high likely: role/app CNI").lost(finding.Present, 1, 5*minute)
		},
		"a pause of over two minutes starts another run": func(s *story) {
			s.by(otherTeam).attach(app, cni).attach(nodes, cni).attach(own, cni)
			s.after(day).by(terraform).detach(app, cni).after(2*minute).detach(nodes, cni).after(2*minute+second).
				detach(own, cni).
				gives(crossLikely+", role/nodes CNI", "cross-stack-detach open high likely: role/own CNI")
		},
		"a run of over an hour is cut at the clock hour": func(s *story) {
			s.by(otherTeam).attach(app, cni).attach(own, cni).after(day).by(terraform).detach(app, cni)
			for range 31 {
				s.after(2 * minute).list(ecr)
			}
			s.detach(own, cni).gives(crossLikely, "cross-stack-detach open high likely: role/own CNI")
		},
		"a member's denials are the impact of its group's loss": func(s *story) {
			s.by(otherTeam).attach("group/dev", cni).attach("user/bo", "group/dev").after(day).by(terraform).
				detach("group/dev", cni).
				gives("cross-stack-detach open high likely: group/dev CNI")
			s.deny("user/bo", send).gives("cross-stack-detach open high likely: group/dev CNI, user/bo CNI").denied(1)
		},
	})
}

func TestCrossStackByListing(t *testing.T) {
	tell(t, map[string]func(*story){
		"in this run, across roles, users and groups": func(s *story) {
			s.list(cni).detach(app, cni).detach("user/bo", cni).detach("group/dev", cni).
				gives("cross-stack-detach open high likely: group/dev CNI, role/app CNI, user/bo CNI").
				says("aws_iam_policy_attachment", "terraform state rm")
		},
		"in the hour before": func(s *story) {
			s.by(pulumi).list(cni).after(hour).detach(app, cni).gives(crossLikely).says("pulumi refresh")
		},
		"longer ago":        func(s *story) { s.list(cni).after(hour+second).detach(app, cni).isQuiet() },
		"of another policy": func(s *story) { s.list(ecr).detach(app, cni).isQuiet() },
		"by another role":   func(s *story) { s.by(otherTeam).list(cni).by(terraform).detach(app, cni).isQuiet() },
		"by CloudFormation": func(s *story) { s.by(cloudFormation).list(cni).detach(app, cni).isQuiet() },
		"by another session": func(s *story) {
			s.list(cni).after(5*minute).by(nextApply).detach(app, cni).gives(crossPossible)
		},
		"in the granting run": func(s *story) {
			s.attach(app, cni).list(cni).after(30*minute).by(nextApply).detach(app, cni).isQuiet()
		},
		"by another session, and a holder is deleted": func(s *story) {
			s.list(cni).after(5*minute).by(nextApply).detach(app, cni).detach(own, cni).delete(own).gives(crossLikely)
		},
		"in the granting run too": func(s *story) {
			s.attach(app, cni).list(cni).after(day).list(cni).detach(app, cni).gives(crossPossible)
		},
		"in the run that granted it to the deleted holder": func(s *story) {
			s.attach(app, cni).after(day).create(own).attach(own, cni).list(cni).after(day).detach(app, cni).detach(own, cni).
				delete(own).gives(crossLikely)
		},
	})
}

func TestCrossStackBySweep(t *testing.T) {
	sweep := func(s *story) *story { return s.after(day).detach(app, cni).detach(own, cni).delete(own) }
	tell(t, map[string]func(*story){
		"one holder goes and one stays": func(s *story) { sweep(s).gives(crossPossible).says("role/own") },
		"two runs granted them": func(s *story) {
			sweep(s.attach(app, cni).after(day).attach(own, cni)).gives(crossPossible)
		},
		"one run granted both":      func(s *story) { sweep(s.attach(app, cni).attach(own, cni)).isQuiet() },
		"the policy is deleted too": func(s *story) { sweep(s).deletePolicy(cni).isQuiet() },
		"by CloudFormation":         func(s *story) { sweep(s.by(cloudFormation)).isQuiet() },
		"both holders go":           func(s *story) { sweep(s).after(30 * minute).delete(app).isQuiet() },
		"different policies":        func(s *story) { s.detach(app, ecr).detach(own, cni).delete(own).isQuiet() },
	})
}
