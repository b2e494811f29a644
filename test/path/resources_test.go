package path

import (
	"slices"
	"strings"
	"testing"
)

const secrets = "arn:aws:secretsmanager:" + region + ":" + home + ":secret:"

func (s *story) shareSecret(c caller, id, account string) *story {
	text := document(admit(account, "secretsmanager:GetSecretValue"))
	return s.by(c).call("secretsmanager:PutResourcePolicy", "secretId", id, "resourcePolicy", text)
}

func TestASecret(t *testing.T) {
	const lost = "cross-stack-detach high open: secret/db-prod01 resource-policy"
	const whole, partial, name = secrets + "db-prod01-abcdef", secrets + "db-prod01", "db-prod01"
	stories := map[string]func(*story){
		"keeps its policy if its deletion is called off": func(s *story) {
			s.shareSecret(terraform, name, away).after(day).call("secretsmanager:DeleteSecret", "secretId", name)
			s.after(20*day).createRole("other").call("secretsmanager:RestoreSecret", "secretId", name)
			s.after(day).shareSecret(otherTeam, name, home).expect(lost)
		},
		"is not another whose name starts the same": func(s *story) {
			s.shareSecret(terraform, secrets+"db-master", away).after(day).
				shareSecret(otherTeam, secrets+"db-reader", home).expect()
		},
		"is named by the response": func(s *story) {
			for _, c := range []caller{terraform, otherTeam} {
				text := document(admit(roleARN(c.role), "secretsmanager:GetSecretValue"))
				s.after(day).by(c).record("secretsmanager:PutResourcePolicy", object{
					"requestParameters": object{"secretId": partial, "resourcePolicy": text},
					"responseElements":  object{"aRN": whole, "name": name},
				})
			}
			s.expect(lost).says(whole)
		},
	}
	for _, ids := range [][]string{{whole, partial}, {partial, whole}, {name, partial}, {partial, name}, {whole, name}} {
		stories["is one secret as "+strings.Join(ids, " and ")] = func(s *story) {
			s.shareSecret(terraform, ids[0], away).after(day).shareSecret(otherTeam, ids[1], home).expect(lost)
		}
	}
	tell(t, stories)
}

func TestATopicsStockPolicy(t *testing.T) {
	const topic = "arn:aws:sns:" + region + ":" + home + ":alarms"
	const stock = `{"Sid":"__default_statement_ID","Effect":"Allow","Principal":{"AWS":"*"},"Action":"SNS:Publish",` +
		`"Condition":{"StringEquals":{"AWS:SourceOwner":"` + home + `"}}}`
	write := func(s *story, statements ...string) *story {
		return s.call("sns:SetTopicAttributes", "topicArn", topic, "attributeName", "Policy",
			"attributeValue", document(statements...))
	}
	const lost = " high open: topic/alarms resource-policy"
	tell(t, map[string]func(*story){
		"is lost like any other": func(s *story) {
			s.call("sns:CreateTopic", "name", "alarms", "attributes", object{"Policy": document(stock)})
			write(s.after(day).by(otherTeam), admit(away, "sns:Publish")).expect("cross-stack-detach" + lost)
		},
		"takes away what it is written over": func(s *story) {
			write(write(s, admit(away, "sns:Publish")).after(day).by(otherTeam), stock).expect("cross-stack-detach" + lost)
		},
		"erases the policy that the same run had written again": func(s *story) {
			write(s, admit(away, "sns:Publish")).after(day)
			write(write(s, admit(away, "sns:Publish")), stock).expect("self-erase" + lost)
		},
	})
}

func TestWhatNoFindingTookIsListed(t *testing.T) {
	const shared = "arn:aws:iam::" + home + ":policy/shared"
	version := func(s *story, action string) *story {
		return s.after(hour).call("iam:CreatePolicyVersion", "policyArn", shared, "setAsDefault", true,
			"policyDocument", document(allow(action)))
	}
	removals := func(s *story, want ...string) {
		var got []string
		for _, r := range s.expect().Removals {
			got = append(got, string(r.Holder)+" "+r.Grant.Name())
		}
		if !slices.Equal(got, want) {
			s.t.Errorf("got %q, want %q", got, want)
		}
	}
	tell(t, map[string]func(*story){
		"a narrowed managed policy, under its holder": func(s *story) {
			removals(version(version(s.createRole("app").attach("app", shared), "s3:*"), "s3:Get*"), "role/app shared")
		},
		"one whose holders the log does not show": func(s *story) {
			removals(version(version(s, "s3:*"), "s3:Get*"), "whoever holds it shared")
		},
		"not a widened one": func(s *story) { removals(version(version(s, "s3:Get*"), "s3:*")) },
		"a new boundary": func(s *story) {
			s.createRole("app").after(day).
				call("iam:PutRolePermissionsBoundary", "roleName", "app", "permissionsBoundary", shared)
			removals(s, "role/app boundary")
		},
		"a denial during a teardown": func(s *story) {
			s.createRole("app").put("app", "work", allow("ssm:*")).after(day).drop("app", "work")
			s.denyRead(app, 2, noIdentity).deleteRole("app").expect().lists("role/app ssm:GetParameter 2")
		},
	})
}
