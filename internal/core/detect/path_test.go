package detect_test

import (
	"fmt"
	"strings"
	"testing"

	"holdfast/internal/core/fact"
)

func TestOneOfAWSsPoliciesIsTiedToACallByItsOutline(t *testing.T) {
	const cni fact.Grant = "arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy"
	detach := func(s *story) *story { return s.attach(app, cni).after(day).detach(app, cni).after(5 * hour) }
	tell(t, map[string]func(*story){
		"a service that it names": func(s *story) {
			detach(s).deny(app, "ec2:DescribeSubnets").
				gives("revoked-in-use open medium possible: role/app AmazonEKS_CNI_Policy")
		},
		"a service that only its name has": func(s *story) {
			detach(s).deny(app, "eks:ListClusters").deny(app, "eks:ListClusters").deny(app, "eks:ListClusters").isQuiet()
		},
	})
}

// trust writes a role's trust policy for some principals.
func (s *story) trust(h fact.Holder, principals ...string) *story {
	text := `{"Statement":{"Effect":"Allow","Action":"sts:AssumeRole","Principal":{"AWS":["` +
		strings.Join(principals, `","`) + `"]}}}`
	return s.add("UpdateAssumeRolePolicy", fact.Fact{Op: fact.OpGrant, Holder: h, Grant: fact.Trust, Document: text})
}

// denyAssume refuses the app a role, and files that under both.
func (s *story) denyAssume(h fact.Holder) *story {
	denial := &fact.Denial{Action: "sts:AssumeRole", Resource: arnOf(h)}
	s.add("AssumeRole", fact.Fact{Op: fact.OpDeny, Holder: app, Actor: as(fact.SDK, string(app)), Denial: denial})
	s.facts = append(s.facts, s.last().AtTarget())
	return s
}

func TestNoCountHidesACause(t *testing.T) {
	const many, target fact.Holder = "role/many", "role/target"
	tell(t, map[string]func(*story){
		"the fortieth role that a policy names is made again": func(s *story) {
			var named []string
			for i := range 39 {
				named = append(named, arnOf(many)+fmt.Sprint(i))
			}
			s.create("role/z").trust(target, append(named, arnOf("role/z"))...).after(day).delete("role/z").create("role/z").
				wait(hour).gives("replacement open medium confirmed: role/target trust")
		},
		"the fortieth role that a caller is refused was changed": func(s *story) {
			for i := range 39 {
				s.denyAssume(many + fact.Holder(fmt.Sprint(i)))
			}
			s.after(9*day).trust(target, arnOf("role/other"))
			s.denyAssume(target).after(minute).denyAssume(target).after(minute).denyAssume(target).
				gives("new-denials open medium possible: role/app target")
		},
	})
}
