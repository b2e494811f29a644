package path

import "testing"

// The stories here have denials that do not name their cause: the caller is no principal, or the message is bare.

const (
	key      = "arn:aws:kms:" + region + ":" + home + ":key/k1"
	bucket   = "arn:aws:s3:::logs"
	allowsUs = `{"Effect":"Allow","Principal":{"AWS":"arn:aws:iam::` + home + `:root"},"Action":"kms:*"}`
)

func admitService(service string, actions string) string {
	return `{"Effect":"Allow","Principal":{"Service":"` + service + `.amazonaws.com"},"Action":[` + actions + `]}`
}

func (s *story) keyPolicy(statements ...string) *story {
	return s.call("kms:PutKeyPolicy", "keyId", key, "policy", document(statements...))
}

// refuse adds some denials, a minute apart, whose records have the given members.
func (s *story) refuse(times int, call string, members object) *story {
	if members["errorCode"] == nil {
		members["errorCode"] = "AccessDenied"
	}
	for range times {
		s.after(minute).record(call, members)
	}
	return s
}

func TestAServiceThatAKeyRefuses(t *testing.T) {
	refuseLogs := func(s *story) *story {
		return s.refuse(3, "kms:Decrypt", object{
			"userIdentity": object{"type": "AWSService", "invokedBy": "logs.amazonaws.com"},
			"resources":    []object{{"type": "AWS::KMS::Key", "ARN": key}},
		})
	}
	tell(t, map[string]func(*story){
		"after its statement was dropped": func(s *story) {
			s.keyPolicy(allowsUs, admitService("logs", `"kms:Decrypt"`)).after(2 * day).keyPolicy(allowsUs)
			refuseLogs(s).expect("revoked-in-use high open: key/k1 resource-policy").says("logs.amazonaws.com").lists()
		},
		"after another service's was": func(s *story) {
			s.keyPolicy(allowsUs, admitService("sns", `"kms:Decrypt"`)).after(2 * day).keyPolicy(allowsUs)
			refuseLogs(s).expect().lists("logs.amazonaws.com kms:Decrypt 3")
		},
	})
}

func TestARefusalThatBlamesAKeyIsBelievedOverItsText(t *testing.T) {
	begin := func(s *story, named string) *story {
		return s.keyPolicy(allowsUs, admit(roleARN(named), "kms:Decrypt")).after(2 * day).keyPolicy(allowsUs)
	}
	tell(t, map[string]func(*story){
		"that no longer names the caller": func(s *story) {
			begin(s, "app").deny(app, 3, "kms:Decrypt", key, noResource).expect("new-denials medium open: role/app key/k1")
		},
		"that never named it": func(s *story) { begin(s, "web").deny(app, 3, "kms:Decrypt", key, noResource).expect() },
	})
}

func TestABareAccessDenied(t *testing.T) {
	const outsideVPC = `{"Effect":"Deny","Principal":"*","Action":"s3:*","Resource":"` + bucket + `",` +
		`"Condition":{"StringNotEquals":{"aws:SourceVpc":"vpc-1"}}}`
	write := func(s *story, statements ...string) *story {
		return s.call("s3:PutBucketPolicy", "bucketName", "logs", "bucketPolicy", document(statements...))
	}
	refuseApp := func(s *story, name string) *story {
		members := object{"errorMessage": "Access Denied", "requestParameters": object{"bucketName": name}}
		return s.by(app).refuse(3, "s3:GetBucketLocation", members)
	}
	reader := admit(roleARN("app"), "s3:*")
	tell(t, map[string]func(*story){
		"is traced to the bucket in its parameters": func(s *story) {
			write(write(s, reader, trustsEC2).after(day), trustsEC2)
			refuseApp(s, "logs").expect("revoked-in-use high open: bucket/logs resource-policy")
		},
		"and not to another bucket": func(s *story) {
			write(write(s, reader, trustsEC2).after(day), trustsEC2)
			refuseApp(s, "other").expect().lists("role/app s3:GetBucketLocation 3")
		},
		"is the work of a new Deny whose condition its record meets": func(s *story) {
			write(write(s, trustsEC2).after(day), trustsEC2, outsideVPC)
			refuseApp(s, "logs").expect("revoked-in-use high open: bucket/logs resource-policy").says("Deny")
		},
	})
}

func TestATokenThatCouldNotBeVerified(t *testing.T) {
	refuseUnknown := func(s *story, message string) *story {
		return s.refuse(3, "sts:AssumeRoleWithWebIdentity", object{
			"errorCode": "InvalidIdentityTokenException", "errorMessage": message,
			"userIdentity": object{"type": "Unknown"}, "requestParameters": object{"roleArn": roleARN("web")},
		})
	}
	tell(t, map[string]func(*story){
		"is the impact of its provider's deletion": func(s *story) {
			s.createRole("web", federated("StringLike", `"*"`)).after(day)
			s.call("iam:DeleteOpenIDConnectProvider", "openIDConnectProviderArn", provider)
			refuseUnknown(s, "No OpenIDConnect provider found in your account for https://"+issuer)
			s.expect("revoked-in-use high open: role/web oidc-provider/" + issuer).says("3 calls denied").lists()
		},
		"is listed where nothing explains it": func(s *story) {
			refuseUnknown(s, "Incorrect token audience").expect().lists("an unknown issuer sts:AssumeRoleWithWebIdentity 3")
		},
	})
}

func TestARefusedSAMLSignIn(t *testing.T) {
	const directory = "arn:aws:iam::" + home + ":saml-provider/directory"
	tell(t, map[string]func(*story){
		"belongs to the trust policy that dropped its provider": func(s *story) {
			s.createRole("admin", `{"Effect":"Allow","Principal":{"Federated":"`+directory+`"},"Action":"sts:*"}`)
			s.after(day).trust("admin", trustsEC2).refuse(1, "sts:AssumeRoleWithSAML", object{
				"userIdentity":      object{"type": "SAMLUser", "userName": "kim", "identityProvider": "aGFzaA=="},
				"requestParameters": object{"roleArn": roleARN("admin"), "principalArn": directory},
			})
			s.expect("revoked-in-use high open: role/admin trust").says("kim")
		},
	})
}

func TestANodeThatIsRefusedItsPodsCredentials(t *testing.T) {
	pods := admitService("pods.eks", `"sts:AssumeRole","sts:TagSession"`)
	refuseNode := func(s *story) *story { return s.by(node).refuse(3, "eks-auth:AssumeRoleForPodIdentity", object{}) }
	tell(t, map[string]func(*story){
		"after a role lost one of the two calls": func(s *story) {
			s.createRole("web", pods).after(day).trust("web", admitService("pods.eks", `"sts:AssumeRole"`)).after(hour)
			refuseNode(s).expect("new-denials medium open: role/nodes role/web").
				says("update-assume-role-policy --role-name web", "Do not widen")
		},
		"after a role that never trusted EKS was changed": func(s *story) {
			s.createRole("web", admit(home, assume)).after(day).trust("web", trustsEC2)
			refuseNode(s).expect()
		},
		"after a change that kept both calls": func(s *story) {
			s.createRole("web", pods, trustsEC2).after(day).trust("web", pods)
			refuseNode(s).expect()
		},
	})
}

func TestATagThatAPolicyTests(t *testing.T) {
	const byTeam = `{"Effect":"Allow","Action":"ssm:*","Resource":"*",` +
		`"Condition":{"StringEquals":{"aws:PrincipalTag/team":"shop"}}}`
	tag := func(s *story, value string) *story {
		return s.call("iam:TagRole", "roleName", "app", "tags", []object{{"key": "team", "value": value}})
	}
	begin := func(s *story) *story {
		return tag(s.createRole("app").put("app", "work", byTeam), "shop").after(2 * day)
	}
	untag := func(s *story, key string) *story {
		return s.call("iam:UntagRole", "roleName", "app", "tagKeys", []string{key})
	}
	const lead = "new-denials medium open: role/app role/app"
	tell(t, map[string]func(*story){
		"is a lead when it is removed": func(s *story) {
			untag(begin(s), "team").denyRead(app, 3, noIdentity).expect(lead).says("the tag team")
		},
		"or changed":              func(s *story) { tag(begin(s), "ads").denyRead(app, 3, noIdentity).expect(lead) },
		"and not when it is kept": func(s *story) { tag(begin(s), "shop").denyRead(app, 3, noIdentity).expect() },
		"and another tag is none": func(s *story) { untag(begin(s), "tea").denyRead(app, 3, noIdentity).expect() },
	})
}
