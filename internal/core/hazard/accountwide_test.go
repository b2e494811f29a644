package hazard_test

import (
	"testing"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/hazard"
)

const wide = hazard.AccountWide

func TestAccountWideAttachmentHasAVictim(t *testing.T) {
	tell(t, map[string]func(*story){
		"another named stack": func(s *story) {
			s.run(terraform).create("role/api", "orders").attach("role/api", basic)
			s.run(terraform).create("role/job", "batch").attach("role/job", basic).list(basic)
			s.expect(wide, "confirmed api:Basic").saying("stack batch", "stack orders", "terraform state rm", "destroy = false")
		},
		"a run that did not list": func(s *story) {
			s.run(pulumi).attach("role/job", basic).list(basic)
			s.run(person).attach("user/bo", basic)
			s.expect(wide, "likely bo:Basic").saying("RolePolicyAttachment", "pulumi state delete").never("terraform")
		},
		"a holder older than the resource": func(s *story) {
			s.run(terraform).attach("role/job", basic).list(basic)
			s.observe("role/job", holds("", basic)).observe("role/old", holds("", basic))
			s.expect(wide, "possible old:Basic")
		},
		"tags that only the snapshot has": func(s *story) {
			s.run(named(terraform, "batch")).list(basic)
			s.observe("role/job", holds("batch", basic)).observe("role/api", holds("orders", basic))
			s.expect(wide, "confirmed api:Basic")
		},
		"two stacks and no name on the listing": func(s *story) {
			s.run(terraform).list(basic)
			s.observe("role/job", holds("batch", basic)).observe("role/api", holds("orders", basic))
			s.expect(wide, "possible api:Basic job:Basic")
		},
		"a test stack beside its parent": func(s *story) {
			s.run(pulumi).create("role/parent", "").attach("role/parent", basic).list(basic)
			s.run(pulumi).create("role/test", "").attach("role/test", basic).list(basic)
			s.expect(wide, "possible parent:Basic test:Basic")
		},
		"two repositories that share a role": func(s *story) {
			s.job("acme/orders").attach("role/api", basic).list(basic)
			s.job("acme/batch").attach("role/job", basic).list(basic)
			s.expect(wide, "likely job:Basic", "likely api:Basic")
		},
		"each of two is the other's": func(s *story) {
			s.run(terraform).attach("role/job", basic).list(basic)
			s.run(otherTeam).attach("role/api", basic).list(basic)
			s.expect(wide, "likely api:Basic", "likely job:Basic")
		},
	})
}

func TestAccountWideAttachmentWithoutAVictim(t *testing.T) {
	tell(t, map[string]func(*story){
		"one stack adds a role later": func(s *story) {
			s.run(terraform).attach("role/a", basic).list(basic)
			s.run(terraform).list(basic).attach("role/b", basic).list(basic)
			s.expect(wide)
		},
		"a plan runs as another role": func(s *story) {
			s.run(terraform).attach("role/a", basic).list(basic)
			s.run(as(fact.Terraform, "role/plan")).list(basic)
			s.expect(wide)
		},
		"it was destroyed": func(s *story) {
			s.run(terraform).attach("role/job", basic).list(basic)
			s.run(terraform).list(basic).detach("role/job", basic).delete("role/job")
			s.run(otherTeam).attach("role/api", basic)
			s.expect(wide)
		},
		"it is of another policy": func(s *story) {
			s.run(otherTeam).attach("role/api", basic)
			s.run(terraform).attach("role/job", extra).list(extra)
			s.expect(wide)
		},
		"CloudFormation lists too": func(s *story) {
			s.run(otherTeam).attach("role/api", basic)
			s.run(as(fact.CloudFormation, "role/cdk")).list(basic)
			s.expect(wide)
		},
		"the snapshot no longer has the victim": func(s *story) {
			s.run(otherTeam).attach("role/api", basic)
			s.run(terraform).attach("role/job", basic).list(basic)
			s.observe("role/job", holds("", basic))
			s.expect(wide)
		},
		"nobody can detach from a reserved role": func(s *story) {
			s.run(terraform).attach("role/job", basic).list(basic)
			s.observe("role/job", holds("", basic)).observe("role/AWSReservedSSO_dev_0123", holds("", basic))
			s.expect(wide)
		},
		"nothing says whose the holders are": func(s *story) {
			s.run(terraform).list(basic)
			s.observe("role/a", holds("", basic)).observe("role/b", holds("", basic))
			s.expect(wide, "unsure").saying("manages Basic")
		},
	})
}
