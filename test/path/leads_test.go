package path

import "testing"

func TestAPolicyOfUnknownTextThatADeploymentAttaches(t *testing.T) {
	const guard, aws = policies + "guard", "arn:aws:iam::aws:policy/"
	attach := func(s *story, arn string) *story {
		s.createRole("app").put("app", "work", allow("ssm:*")).after(day)
		return s.call("iam:AttachRolePolicy", "roleName", "app", "policyArn", arn).after(hour)
	}
	tell(t, map[string]func(*story){
		"is a lead to a Deny": func(s *story) {
			attach(s, guard).denyRead(app, 3, byIdentity).expect("new-denials medium open: role/app " + guard).says("has a Deny")
		},
		"unless the message names another": func(s *story) {
			attach(s, guard).denyRead(app, 3, byIdentity+": "+policies+"other").expect()
		},
		"or it is one of AWS's that allow": func(s *story) {
			attach(s, aws+"ReadOnlyAccess").denyRead(app, 3, byIdentity).expect()
		},
		"or a person attached it": func(s *story) {
			attach(s.by(person), guard).denyRead(app, 3, byIdentity).expect()
		},
		"and is none to a missing Allow": func(s *story) {
			attach(s, guard).deny(app, 3, send, queue, noIdentity).expect()
		},
	})
}

func TestAnSCPAndAMessageThatNamesNoTypeOfPolicy(t *testing.T) {
	attach := func(s *story) *story {
		return s.call("organizations:AttachPolicy", "policyId", "p-1", "targetId", "ou-1")
	}
	const lead = "new-denials medium open: role/app scp/p-1"
	tell(t, map[string]func(*story){
		"but blames a Deny": func(s *story) {
			attach(s).after(5*hour).denyRead(app, 3, " with an explicit deny").expect(lead)
		},
		"or any reason":  func(s *story) { attach(s).denyRead(app, 3, "").expect(lead) },
		"and comes late": func(s *story) { attach(s).after(hour).denyRead(app, 3, "").expect() },
	})
}

func TestAPolicyThatMayBeTheBoundary(t *testing.T) {
	const noBoundary = " because no permissions boundary allows the action"
	tell(t, map[string]func(*story){
		"is a lead if the denials follow closely": func(s *story) {
			s.version("limits", allow("s3:*")).denyRead(app, 3, noBoundary).
				expect("new-denials medium open: role/app " + policies + "limits")
		},
		"and not for its name": func(s *story) {
			s.version("team-boundary", allow("s3:*")).after(5*hour).denyRead(app, 3, noBoundary).expect()
		},
	})
}

func TestAClusterThatIsMadeAgain(t *testing.T) {
	const old = "arn:aws:iam::" + home + ":oidc-provider/oidc.eks." + region + ".amazonaws.com/id/OLD"
	tell(t, map[string]func(*story){
		"is not trusted by the old one's roles": func(s *story) {
			s.createRole("web", `{"Effect":"Allow","Principal":{"Federated":"`+old+`"},"Action":"sts:*"}`).after(day)
			s.call("iam:DeleteOpenIDConnectProvider", "openIDConnectProviderArn", old).call("eks:DeleteCluster", "name", "prod")
			s.after(hour).expect()
			found := s.refuseToken("web", "system:serviceaccount:apps:web", 3)
			found.expect("new-denials medium open: role/web " + old[len("arn:aws:iam::"+home+":"):]).says("put " + provider)
		},
	})
}
