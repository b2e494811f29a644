package hazard_test

import (
	"testing"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/hazard"
)

const exclusive = hazard.ExclusiveWriter

func crossplane(release string) fact.Actor {
	a := as(fact.Crossplane, "role/crossplane")
	a.Release = release
	return a
}

func TestExclusiveWriter(t *testing.T) {
	tell(t, map[string]func(*story){
		"ACK created the role": func(s *story) {
			s.run(as(fact.ACK, "role/ack")).create("role/api", "").attach("role/api", basic)
			s.run(terraform).attach("role/api", extra).attach("role/api", "inline/logs")
			s.expect(exclusive, "confirmed api:Extra api:logs").saying("List Extra in the ACK Role")
		},
		"only a tag shows ACK": func(s *story) {
			s.run(person).attach("role/api", extra)
			seen := holds("", basic, extra)
			seen.Tags = map[string]string{"services.k8s.aws/controller-version": "iam-1.3.0"}
			s.observe("role/api", seen).expect(exclusive, "confirmed api:Extra")
		},
		"it has stripped before, and only that type": func(s *story) {
			s.run(terraform).create("role/api", "").attach("role/api", basic)
			s.run(otherTeam).attach("role/api", extra)
			s.run(terraform).detach("role/api", extra)
			s.run(otherTeam).attach("role/api", extra).attach("role/api", "inline/logs")
			s.expect(exclusive, "likely api:Extra").saying("managed_policy_arns", "role/other-ci")
		},
		"what it spared is on its list": func(s *story) {
			s.run(person).attach("role/api", basic).attach("role/api", extra)
			s.run(terraform).detach("role/api", extra)
			s.expect(exclusive)
		},
		"a sweep is no list of the role's": func(s *story) {
			s.run(otherTeam).attach("role/api", basic)
			s.run(terraform).list(basic).detach("role/api", basic)
			s.run(otherTeam).attach("role/api", extra)
			s.expect(exclusive)
		},
		"a provider that fills the list in": func(s *story) {
			s.run(crossplane("0.41.0")).create("role/api", "")
			s.run(terraform).attach("role/api", extra)
			s.expect(exclusive, "possible api:Extra").saying("0.41.1", "kubectl patch")
		},
		"a provider that does not": func(s *story) {
			s.run(crossplane("1.10.0")).create("role/api", "")
			s.run(terraform).attach("role/api", extra).attach("role/api", "inline/logs")
			s.expect(exclusive, "unsure").saying("Several writers grant to role/api", "holdfast check")
		},
		"two roles that are one pipeline": func(s *story) {
			s.settings.SameRoles = [][]string{{"role/ci", "role/other-ci"}}
			s.run(otherTeam).attach("role/api", extra)
			s.run(terraform).detach("role/api", extra)
			s.run(otherTeam).attach("role/api", extra)
			s.expect(exclusive)
		},
	})
}

func trusting(subjects string) fact.Observation {
	seen := holds("", "arn:aws:iam::aws:policy/AdministratorAccess")
	seen.Edges = append(seen.Edges, fact.ObservedEdge{Grant: fact.Trust, Document: `{"Statement":{"Effect":"Allow",
		"Action":"sts:AssumeRoleWithWebIdentity","Principal":{"Federated":"github"},
		"Condition":{"StringLike":{"token.actions.githubusercontent.com:sub":[` + subjects + `]}}}}`})
	return seen
}

func TestSharedDeployRole(t *testing.T) {
	const shared = hazard.SharedDeployRole
	tell(t, map[string]func(*story){
		"it grants for two stacks": func(s *story) {
			s.run(terraform).create("role/api", "orders").attach("role/api", basic)
			s.run(terraform).create("role/job", "batch").attach("role/job", extra)
			s.expect(shared, "confirmed api:Basic job:Extra").saying("batch and orders", "holdfast-stack/NAME")
		},
		"they name themselves": func(s *story) {
			s.run(named(terraform, "orders")).create("role/api", "orders").attach("role/api", basic)
			s.run(named(terraform, "batch")).create("role/job", "batch").attach("role/job", extra)
			s.expect(shared)
		},
		"their sign-ins tell them apart": func(s *story) {
			s.job("acme/orders").create("role/api", "orders").attach("role/api", basic)
			s.job("acme/batch").create("role/job", "batch").attach("role/job", extra).expect(shared)
		},
		"one repository holds both": func(s *story) {
			s.job("acme/all").create("role/api", "orders").attach("role/api", basic)
			s.job("acme/all").create("role/job", "batch").attach("role/job", extra)
			s.expect(shared, "confirmed api:Basic job:Extra")
		},
		"CloudFormation can be asked": func(s *story) {
			s.run(as(fact.CloudFormation, "role/cdk")).create("role/api", "orders").attach("role/api", basic)
			s.create("role/job", "batch").attach("role/job", extra).expect(shared)
		},
		"two runs at once": func(s *story) {
			second := terraform
			second.Session = "two"
			s.run(terraform).attach("role/api", basic).by(second).attach("role/job", basic)
			s.by(terraform).attach("role/api", extra)
			s.expect(shared, "likely api:Basic api:Extra job:Basic").saying("at once")
		},
		"one stack over time": func(s *story) {
			s.run(terraform).attach("role/api", basic).run(terraform).attach("role/job", basic).expect(shared)
		},
		"it admits many repositories": func(s *story) {
			s.run(terraform).attach("role/api", basic)
			s.observe("role/api", holds("", basic)).observe("role/ci", trusting(`"repo:acme/*"`))
			s.expect(shared, "possible api:Basic").saying("admits acme/*")
		},
		"IAM alone": func(s *story) {
			s.observe("role/ci", trusting(`"repo:acme/a:*","repo:acme/b:*"`))
			s.observe("role/one", trusting(`"repo:acme/a:ref:refs/heads/main","repo:acme/a:pull_request"`))
			s.expect(shared, "unsure").saying("as role/ci.")
		},
	})
}
