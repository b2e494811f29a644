package detect_test

import (
	"testing"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

func TestFlap(t *testing.T) {
	const open = "flap open high confirmed: role/app CNI"
	tell(t, map[string]func(*story){
		"one identity on both sides": func(s *story) {
			c := crossplane
			c.Release = "0.41.0"
			s.by(c).create(app, "crossplane-name=app-x7").attach(app, cni).fight(c, c, 3, 10*minute).
				gives(open).lost(finding.Present, 3, 90*second).
				says("the same identity", "0.41.1", "managedPolicyArns", "kubectl patch role.iam.aws.upbound.io/app-x7",
					"quiet since")
		},
		"one return is not enough": func(s *story) {
			s.fight(person, terraform, 1, hour).after(hour).by(person).detach(app, cni).isQuiet()
		},
		"26 hours apart": func(s *story) { s.fight(person, terraform, 2, 26*hour-30*second).gives(open) },
		"further apart":  func(s *story) { s.fight(person, terraform, 2, 26*hour-29*second).isQuiet() },
		"all by hand is low": func(s *story) {
			s.fight(person, person, 2, hour).gives("flap open low confirmed: role/app CNI")
		},
		"denials make a manual one high": func(s *story) {
			s.fight(person, person, 2, hour).after(hour).detach(app, cni).deny(app, send).attach(app, cni).gives(open).denied(1)
		},
		"a compliance job against the code": func(s *story) {
			s.attach(app, cni).fight(job, terraform, 2, hour).gives(open).
				says("sdk as role/job", "terraform as role/ci", "in the code")
		},
		"a role's list against an attachment": func(s *story) {
			s.fight(terraform, terraform, 2, day).gives(open).says("managed_policy_arns", "*_exclusive")
		},
		"it keeps the cross-stack cause": func(s *story) {
			for range 2 {
				s.after(2*hour).by(otherTeam).attach(app, cni).after(2*hour).by(pulumi).list(cni).detach(app, cni)
			}
			s.after(hour).by(otherTeam).attach(app, cni).gives(open).
				says("ListEntitiesForPolicy", "RolePolicyAttachment", "role/other-ci")
		},
		"one finding for all of a holder's edges": func(s *story) {
			for range 2 {
				s.after(hour).detach(app, cni).detach(app, ecr).attach(app, cni).attach(app, ecr)
			}
			s.gives(open + ", role/app ECR")
		},
		"resolved after a quiet window": func(s *story) {
			s.fight(job, terraform, 2, hour).wait(25 * hour).gives(open)
			s.wait(2 * hour).gives("flap resolved high confirmed: role/app CNI")
		},
		"open while the edge is away": func(s *story) {
			s.fight(job, terraform, 2, hour).after(hour).by(job).detach(app, cni).wait(3*day).gives(open).
				lost(finding.Absent, 3, 3*day+2*minute)
		},
		"its teardown is no further removal": func(s *story) {
			s.fight(job, terraform, 2, hour).after(2*hour).detach(app, cni).delete(app).
				gives("flap resolved high confirmed: role/app CNI").lost(finding.Absent, 2, minute)
		},
		"a role created again is another holder": func(s *story) {
			s.create(app).attach(app, cni).fight(job, terraform, 2, hour).after(2*hour).detach(app, cni).delete(app)
			s.create(app).attach(app, cni).fight(job, terraform, 2, hour).
				gives(open, "flap resolved high confirmed: role/app CNI")
		},
		"letter case": func(s *story) {
			s.fight(person, terraform, 1, hour).after(hour).by(person).detach("role/APP", cni).by(terraform).
				attach("role/App", cni).gives(open)
		},
		"two accounts do not add up": func(s *story) {
			s.fight(person, terraform, 1, hour).account = "210987654321"
			s.fight(person, terraform, 1, hour).isQuiet()
		},
		"two documents under one name": func(s *story) {
			s.by(cloudFormation).put(app, allow(send)).after(hour).put(app, allow(read)).after(hour).put(app, allow(send)).
				after(hour).put(app, allow(read)).isQuiet()
			s.after(hour).put(app, allow(send)).gives("flap open high confirmed: role/app work").says("defaultPolicyName")
		},
		"two trust policies": func(s *story) {
			for _, service := range []string{"ec2", "eks", "ec2", "eks", "ec2"} {
				s.after(hour).write(app, fact.Trust, trusting(service))
			}
			s.gives("flap open high confirmed: role/app trust")
		},
		"a document that only moves on": func(s *story) {
			for _, action := range []string{"a:A", "a:B", "a:C", "a:D", "a:E", "a:F"} {
				s.after(hour).put(app, allow(action))
			}
			s.isQuiet()
		},
		"a user in and out of a group": func(s *story) {
			for range 2 {
				s.after(hour).by(job).detach("user/bo", "group/dev").by(terraform).attach("user/bo", "group/dev")
			}
			s.gives("flap open high confirmed: user/bo dev")
		},
	})
}

func trusting(service string) string {
	return `{"Statement":{"Effect":"Allow","Action":"sts:AssumeRole","Principal":{"Service":"` + service +
		`.amazonaws.com"}}}`
}

func TestFlapBetweenATextAndMoreOfIt(t *testing.T) {
	// turns has one actor add an action and another take it back, some times over.
	turns := func(s *story, adder, reverter fact.Actor, times int) *story {
		s.create(app).put(app, allow(read))
		for range times {
			s.after(hour).by(adder).put(app, allow(read, send)).after(hour).by(reverter).put(app, allow(read))
		}
		return s
	}
	const reverts, fight = "flap open medium confirmed: role/app work", "flap open high confirmed: role/app work"
	tell(t, map[string]func(*story){
		"one pipeline's reverts count only what they take": func(s *story) {
			turns(s, terraform, terraform, 2).gives(reverts).lost(finding.Present, 2, 0).says("applied and reverted")
		},
		"too many for reverts": func(s *story) { turns(s, terraform, terraform, 4).gives(fight) },
		"two pipelines":        func(s *story) { turns(s, terraform, otherTeam, 2).gives(fight) },
		"two named stacks":     func(s *story) { turns(s, token(terraform, "a"), token(terraform, "b"), 2).gives(fight) },
		"two roles that are one": func(s *story) {
			s.settings.SameRoles = [][]string{{"role/ci", "role/other-ci"}}
			turns(s, terraform, otherTeam, 2).gives(reverts)
		},
		"it stops on the text that breaks the holder": func(s *story) {
			turns(s, terraform, terraform, 2).after(3*day).deny(app, send).gives(fight).says("put-role-policy")
			s.after(hour).put(app, allow(send)).wait(2 * day).gives("flap resolved high confirmed: role/app work")
		},
	})
}
