package path

import (
	"testing"

	"holdfast/internal/core/fact"
)

const (
	assume = "sts:AssumeRole"
	queue  = "arn:aws:sqs:" + region + ":" + home + ":jobs"
	send   = "sqs:SendMessage"
)

func federated(operator string, subjects string) string {
	return `{"Effect":"Allow","Principal":{"Federated":"` + provider + `"},"Action":"sts:AssumeRoleWithWebIdentity",` +
		`"Condition":{"` + operator + `":{"` + issuer + `:sub":[` + subjects + `]}}}`
}

func (s *story) queuePolicy(statements ...string) *story {
	return s.call("sqs:SetQueueAttributes", "queueUrl", "https://sqs/1/jobs", "attributes",
		object{"Policy": document(statements...)})
}

func TestATrustPolicy(t *testing.T) {
	const lost = "high open: role/reader trust"
	reader, trustsApp := roleARN("reader"), admit(roleARN("app"), assume)
	begin := func(s *story) *story { return s.createRole("reader", trustsApp, trustsEC2).after(day) }
	tell(t, map[string]func(*story){
		"that drops a caller, who is refused": func(s *story) {
			begin(s).trust("reader", trustsEC2).deny(app, 1, assume, reader, "")
			s.expect("revoked-in-use "+lost).says("role/app", "update-assume-role-policy").lists()
			s.trust("reader", trustsEC2, admit(home, assume)).expect("revoked-in-use high resolved: role/reader trust")
		},
		"in another account": func(s *story) {
			s.createRole("reader", admit("arn:aws:iam::"+away+":root", assume)).after(day).trust("reader", trustsEC2)
			found := s.deny(app.abroad(), 4, assume, reader, "").expect("revoked-in-use " + lost).lists()
			if account := found.Findings[0].Account; account != home {
				s.t.Errorf("the finding is in %s", account)
			}
		},
		"under a condition that cannot be decided": func(s *story) {
			secretive := trustsApp[:len(trustsApp)-1] + `,"Condition":{"StringEquals":{"sts:ExternalId":"x"}}}`
			s.createRole("reader", secretive).after(day).trust("reader", trustsEC2).deny(app, 1, assume, reader, "")
			s.expect("revoked-in-use " + lost)
		},
		"that drops the role itself": func(s *story) {
			s.createRole("reader", admit(reader, assume), trustsEC2).after(day).trust("reader", trustsEC2)
			s.deny(workload("reader"), 1, assume, reader, "").expect("revoked-in-use " + lost)
		},
		"is not why a stranger is refused": func(s *story) {
			begin(s).trust("reader", trustsEC2).deny(workload("web"), 4, assume, reader, "").expect().
				lists("role/web " + assume + " 4")
		},
		"is not why a caller that lost its own right is": func(s *story) {
			begin(s).createRole("app").put("app", "work", allow(assume)).after(day).trust("reader", trustsApp).
				drop("app", "work")
			s.deny(app, 4, assume, reader, "").expect("revoked-in-use high open: role/app inline/work")
		},
		"whose earlier text is not known is a lead": func(s *story) {
			s.trust("reader", trustsEC2).deny(app, 3, assume, reader, "").expect("new-denials medium open: role/app role/reader")
		},
		"that another stack overwrites": func(s *story) {
			begin(s).by(otherTeam).trust("reader", admit(roleARN("web"), assume))
			s.expect("cross-stack-detach "+lost).says(`role/web"]},"Action":["sts:AssumeRole"]},{`, "role/app")
		},
		"that is deleted with its role is a lead": func(s *story) {
			begin(s).deleteRole("reader").expect()
			s.deny(app, 3, assume, reader, "").expect("new-denials medium open: role/app role/reader").says("That deleted")
		},
		"that another stack only adds to": func(s *story) {
			begin(s).by(otherTeam).trust("reader", trustsApp, trustsEC2, admit(roleARN("web"), assume)).expect()
			s.after(day).by(terraform).trust("reader", trustsEC2, admit(roleARN("web"), assume)).expect()
		},
	})
}

func TestAnOIDCSubject(t *testing.T) {
	const a, b = "system:serviceaccount:apps:a", "system:serviceaccount:apps:b"
	both := federated("StringEquals", `"`+a+`","`+b+`"`)
	onlyA := federated("StringEquals", `"`+a+`"`)
	tell(t, map[string]func(*story){
		"is dropped": func(s *story) {
			s.createRole("web", both).after(day).trust("web", onlyA).refuseToken("web", b, 1)
			s.expect("revoked-in-use high open: role/web trust").says(b)
		},
		"was never there": func(s *story) {
			s.createRole("web", both).after(day).trust("web", onlyA).refuseToken("web", "repo:x", 3)
			s.expect().lists("repo:x sts:AssumeRoleWithWebIdentity 3")
		},
		"is added by another stack": func(s *story) {
			s.createRole("web", onlyA).after(day).by(otherTeam).trust("web", both).expect()
			s.after(day).by(terraform).trust("web", federated("StringLike", `"system:serviceaccount:apps:*"`)).expect()
		},
		"is refused after a write over an unknown text": func(s *story) {
			s.trust("web", onlyA).refuseToken("web", b, 3).expect("revoked-in-use medium open: role/web trust")
		},
	})
}

func TestADeletedProvider(t *testing.T) {
	const lost = " oidc-provider/" + issuer
	begin := func(s *story) *story {
		s.createRole("a", federated("StringLike", `"*"`)).createRole("b", federated("StringLike", `"*"`)).after(day)
		return s.call("iam:DeleteOpenIDConnectProvider", "openIDConnectProviderArn", provider)
	}
	tell(t, map[string]func(*story){
		"is one finding for the roles that trust it": func(s *story) {
			begin(s).expect("revoked-in-use high open: role/a" + lost + ", role/b" + lost).
				says("create-open-id-connect-provider")
			s.after(hour).call("iam:CreateOpenIDConnectProvider", "url", "https://"+issuer)
			s.expect("revoked-in-use high resolved: role/a" + lost + ", role/b" + lost)
		},
		"that only a later snapshot shows to be trusted": func(s *story) {
			s.call("iam:DeleteOpenIDConnectProvider", "openIDConnectProviderArn", provider).after(hour)
			trust := fact.ObservedEdge{Grant: fact.Trust, Document: document(federated("StringLike", `"*"`))}
			s.facts = append(s.facts, &fact.Fact{
				ID: "snapshot", Time: s.now, Account: home, Op: fact.OpObserve, Holder: "role/a",
				Observed: &fact.Observation{ID: "AROA1", Edges: []fact.ObservedEdge{trust}},
			})
			s.expect("revoked-in-use high open: role/a" + lost)
		},
		"with its roles":   func(s *story) { begin(s).deleteRole("a").deleteRole("b").expect() },
		"with its cluster": func(s *story) { begin(s).after(10*minute).call("eks:DeleteCluster", "name", "prod").expect() },
	})
}

func TestAResourcesPolicy(t *testing.T) {
	sendsApp, sendsWeb := admit(roleARN("app"), send), admit(roleARN("web"), send)
	const lost = "high open: queue/jobs resource-policy"
	tell(t, map[string]func(*story){
		"that another stack overwrites": func(s *story) {
			s.queuePolicy(sendsApp).after(day).by(otherTeam).queuePolicy(sendsWeb)
			s.expect("cross-stack-detach "+lost).says("aws_sqs_queue_policy", "set-queue-attributes")
			s.queuePolicy(sendsWeb, sendsApp).expect("cross-stack-detach high resolved: queue/jobs resource-policy")
		},
		"that was mended in part, and is not blamed for later denials": func(s *story) {
			s.createRole("app").by(otherTeam).queuePolicy(sendsWeb).after(day).by(terraform).queuePolicy(sendsWeb, sendsApp)
			s.after(day).by(otherTeam).queuePolicy(admit(away, send)).deny(app, 2, send, queue, noResource)
			s.after(day).queuePolicy(admit(away, send), sendsApp).after(day)
			s.by(person).deleteRole("app").createRole("app").after(day).queuePolicy(admit(away, send))
			s.after(day).deny(app, 3, send, queue, noResource)
			const policy = " resolved: queue/jobs resource-policy"
			s.expect("cross-stack-detach high"+policy, "replacement medium"+policy).says("2 calls denied")
		},
		"that another stack deletes": func(s *story) {
			s.queuePolicy(sendsApp).after(day).by(otherTeam)
			s.call("sqs:SetQueueAttributes", "queueUrl", "https://sqs/1/jobs", "attributes", object{"Policy": ""})
			s.expect("cross-stack-detach " + lost)
			s.call("sqs:DeleteQueue", "queueUrl", "https://sqs/1/jobs").expect()
		},
		"that its own stack narrows": func(s *story) {
			s.queuePolicy(sendsApp, sendsWeb).after(day).queuePolicy(sendsWeb).expect()
			s.deny(app, 1, send, queue, noResource).expect("revoked-in-use " + lost).neverSays("put-role-policy").lists()
		},
		"though the message blames the caller's own": func(s *story) {
			s.queuePolicy(sendsApp, sendsWeb).after(day).queuePolicy(sendsWeb).deny(app, 1, send, queue, noIdentity)
			s.expect("revoked-in-use " + lost)
		},
		"that gets a Deny": func(s *story) {
			s.queuePolicy(sendsApp).after(day).queuePolicy(sendsApp, `{"Effect":"Deny","Principal":"*","Action":"sqs:*"}`)
			s.deny(app, 1, send, queue, byResource).expect("revoked-in-use " + lost).says("Deny")
		},
		"whose earlier text is not known": func(s *story) {
			s.queuePolicy(sendsWeb).deny(app, 3, send, queue, noResource).expect("new-denials medium open: role/app queue/jobs")
		},
		"that is written over a separate statement": func(s *story) {
			s.call("events:PutPermission", "statementId", "s", "action", "events:PutEvents", "principal", away)
			s.after(day).by(otherTeam).call("events:PutPermission", "policy", document(admit(home, "events:PutEvents")))
			s.expect("cross-stack-detach high open: event-bus/default statement/s").says("put-permission", "--principal "+away)
		},
		"that one run writes twice": func(s *story) {
			s.queuePolicy(sendsApp).queuePolicy(sendsWeb).expect("self-erase "+lost).says("two aws_sqs_queue_policy", "role/app")
		},
		"that one run writes and rolls back": func(s *story) {
			s.queuePolicy(sendsApp).after(day).queuePolicy(sendsWeb).queuePolicy(sendsApp).expect()
		},
		"that CloudFormation writes for a new resource, and deletes for the old": func(s *story) {
			s.by(caller{home, "cdk", "AWSCloudFormation", "cloudformation.amazonaws.com"}).queuePolicy(sendsApp).after(day)
			s.queuePolicy(sendsApp).after(5 * minute)
			s.call("sqs:SetQueueAttributes", "queueUrl", "https://sqs/1/jobs", "attributes", object{"Policy": ""})
			s.expect("self-erase "+lost).says("logical id", "set-queue-attributes")
		},
		"in two regions": func(s *story) {
			s.queuePolicy(sendsApp).after(day).by(otherTeam).record("sqs:SetQueueAttributes", object{
				"awsRegion":         "us-west-2",
				"requestParameters": object{"queueUrl": "https://sqs/1/jobs", "attributes": object{"Policy": document(sendsWeb)}},
			}).expect()
		},
	})
}
