package simulate

import (
	"fmt"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// These calls and plots are about what a role depends on outside itself: an OIDC provider, a KMS grant, and the
// permission set that Identity Center makes it from.

func (s *story) issuer() string { return s.name("issuer") + ".example.com" }

func (s *story) providerARN() string { return "arn:aws:iam::" + s.id + ":oidc-provider/" + s.issuer() }

// setProvider creates or deletes the story's OIDC provider, unless that is already done.
func (s *story) setProvider(by actor, exists bool) {
	s.then(func() {
		c := apiCall{event: "DeleteOpenIDConnectProvider", parameters: parameters{ProviderARN: s.providerARN()}}
		if exists {
			c = apiCall{event: "CreateOpenIDConnectProvider", parameters: parameters{URL: "https://" + s.issuer()}}
		}
		if s.providers[s.issuer()] != exists {
			s.providers[s.issuer()] = exists
			s.log(by, c)
		}
	})
}

// federate has a role trust the story's provider, and nobody else.
func (s *story) federate(by actor, name string) {
	text := fmt.Sprintf(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":{"Federated":%q},`+
		`"Action":"sts:AssumeRoleWithWebIdentity"}]}`, s.providerARN())
	s.writeTrust(by, name, text, nil)
}

// grantKey gives a role a grant on the key of its own name. KMS keeps the role's id, and not its name.
func (s *story) grantKey(by actor, name string) {
	s.then(func() {
		if r := s.roles[name]; r != nil {
			s.grantees[name] = r.id
			granted := parameters{KeyID: name, Grantee: s.arn(name)}
			s.log(by, apiCall{service: "kms", event: "CreateGrant", parameters: granted})
		}
	})
}

func (s *story) reservedRole() string { return "AWSReservedSSO_" + s.name("dev") + "_0a1b" }

func (s *story) provisioning() actor {
	return actor{role: "AWSServiceRoleForSSO", session: "AWS-SSO", agent: identityCenter}
}

// detachFromSet has the management account take a policy off a permission set. Identity Center then takes it off the
// role that it made from that set.
func (s *story) detachFromSet(policy fact.Grant) {
	by := s.run("organization", terraform)
	set := "arn:aws:sso:::permissionSet/ssoins-1/ps-" + s.prefix
	detached := parameters{PermissionSet: set, ManagedPolicy: string(policy)}
	s.then(func() {
		s.neighbour().log(by, apiCall{service: "sso", event: "DetachManagedPolicyFromPermissionSet", parameters: detached})
	})
	s.wait(0, time.Minute)
	s.detach(s.provisioning(), s.reservedRole(), policy)
}

// federatedRole makes the story's provider, and a role that trusts it.
func (s *story) federatedRole() string {
	name, by := s.name("web"), s.sharedRun(terraform)
	s.setProvider(by, true)
	s.create(by, name)
	s.federate(by, name)
	return name
}

func providerRetired(s *story) {
	name, by := s.federatedRole(), s.sharedRun(terraform)
	s.later()
	s.setProvider(by, false)
	s.delete(by, name)
}

func providerDeleted(s *story) {
	name := s.federatedRole()
	s.later()
	s.setProvider(s.sharedRun(terraform), false)
	s.lostPart(finding.RevokedInUse, holderNamed(name), fact.Federation.Grant(s.issuer()),
		func() bool { return !s.providers[s.issuer()] })
	s.sometimes(func() { s.later(); s.setProvider(s.sharedRun(terraform), true) })
}

// replaceGrantee makes a role with a grant on a key, and later makes the role again. It returns that second run.
func (s *story) replaceGrantee(name string) actor {
	first, second := s.sharedRun(terraform), s.sharedRun(terraform)
	s.create(first, name)
	s.grantKey(first, name)
	s.later()
	s.delete(second, name)
	s.create(second, name)
	return second
}

func granteeReplacedWhole(s *story) {
	name := s.name("app")
	s.grantKey(s.replaceGrantee(name), name)
}

func granteeReplaced(s *story) {
	name := s.name("app")
	s.replaceGrantee(name)
	s.lostPart(finding.Replacement, holderNamed(name), fact.KeyGrant.Grant(name),
		func() bool { return s.grantees[name] != s.roles[name].id })
	s.sometimes(func() { s.later(); s.grantKey(s.sharedRun(terraform), name) })
}

// permissionSetTrimmed takes away a policy that nobody then misses.
func permissionSetTrimmed(s *story) {
	s.create(s.provisioning(), s.reservedRole())
	s.attach(s.provisioning(), s.reservedRole(), s3Policy)
	s.later()
	s.detachFromSet(s3Policy)
}

func permissionSetNarrowed(s *story) {
	permissionSetTrimmed(s)
	s.wait(0, 10*time.Minute)
	s.use(s.reservedRole(), s3Action)
	s.broke(finding.RevokedInUse, s.reservedRole(), s3Policy, s3Action)
	s.sometimes(func() { s.later(); s.attach(s.provisioning(), s.reservedRole(), s3Policy) })
}

// outsideNoise has a few actors make random calls on a provider, two roles' grants and a permission set.
func outsideNoise(s *story) {
	s.unjudged = true
	dice, names := s.w.rand, []string{s.federatedRole(), s.name("watched")}
	actors := []actor{s.run("one", terraform), s.run("one", terraform), s.run("two", pulumi), s.person()}
	s.create(actors[0], names[1])
	s.create(s.provisioning(), s.reservedRole())
	for range 6 * s.w.noiseLength {
		by := actors[dice.IntN(len(actors))]
		for range 1 + dice.IntN(5) {
			name, heads := names[dice.IntN(2)], s.w.chance(0.5)
			s.oneOf(
				weighted{4, func() { s.setProvider(by, heads) }},
				weighted{3, func() { s.federate(by, name) }},
				weighted{1, func() { s.retrust(by, name, "ec2") }},
				weighted{3, func() { s.grantKey(by, name) }},
				weighted{2, func() { s.delete(by, name); s.create(by, name) }},
				weighted{2, func() { s.attach(s.provisioning(), s.reservedRole(), s3Policy) }},
				weighted{2, func() { s.detachFromSet(s3Policy) }},
				weighted{2, func() { s.use(s.reservedRole(), s3Action) }},
			)
			s.betweenCalls()
		}
		s.betweenBursts()
	}
}
