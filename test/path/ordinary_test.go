package path

import "testing"

// These look like harm, and are how ordinary work can fall out.
func TestOrdinaryWorkThatLooksLikeHarm(t *testing.T) {
	cloudFormation := caller{home, "cfn-exec", "AWSCloudFormation", "cloudformation.amazonaws.com"}
	createIn := func(s *story, stack, role string, trust ...string) *story {
		return s.call("iam:CreateRole", "roleName", role, "assumeRolePolicyDocument", document(trust...),
			"tags", []object{{"key": "stack", "value": stack}})
	}
	partner := admit(away, "sts:AssumeRole")
	entry := func(s *story, event string) *story {
		return s.call("eks:"+event, "name", "prod", "principalArn", roleARN("dev"), "kubernetesGroups", []string{"dev"})
	}
	tell(t, map[string]func(*story){
		"a template drops a caller while another stack is deployed": func(s *story) {
			createIn(s.by(cloudFormation), "shop", "app", trustsEC2, partner).after(day)
			createIn(s, "data", "etl", trustsEC2).trust("app", trustsEC2).expect()
		},
		"or an inline policy, which another stack could have": func(s *story) {
			createIn(s.by(cloudFormation), "shop", "app", trustsEC2).put("app", "work", allow("ssm:*")).after(day)
			createIn(s, "data", "etl", trustsEC2).drop("app", "work").
				expect("cross-stack-detach medium open: role/app inline/work")
		},
		"an access entry is edited five times in a day, and then deleted": func(s *story) {
			entry(s, "CreateAccessEntry")
			for range 5 {
				entry(entry(s.after(hour), "DeleteAccessEntry"), "CreateAccessEntry")
			}
			entry(s.after(hour), "DeleteAccessEntry").expect("flap medium open: role/dev cluster/prod")
		},
		"a log policy is written again, and destroyed by the next deploy": func(s *story) {
			write := func(s *story) *story {
				return s.call("logs:PutResourcePolicy", "policyName", "delivery", "policyDocument", document(trustsEC2))
			}
			write(write(s.by(cloudFormation)).after(day)).after(30 * minute)
			s.call("logs:DeleteResourcePolicy", "policyName", "delivery").expect()
		},
		"a role that instances have is denied in another session": func(s *story) {
			s.call("iam:AddRoleToInstanceProfile", "roleName", "app", "instanceProfileName", "app").associate().after(day)
			s.dissociate().denyRead(app, 3, noIdentity).expect()
		},
	})
}
