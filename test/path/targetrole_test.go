package path

import (
	"maps"
	"testing"
)

func targetARN(name string) string { return "arn:aws:iam::" + away + ":role/" + name }

// onAssociation makes a call on the association of apps/web. Its answer has the roles, if it is given a target.
func (s *story) onAssociation(call string, request object, targetAfterwards ...string) *story {
	maps.Copy(request, object{"name": "prod", "associationId": "a-1"})
	members := object{"requestParameters": request}
	for _, target := range targetAfterwards {
		whole := object{"associationId": "a-1", "namespace": "apps", "serviceAccount": "web", "roleArn": roleARN("hop")}
		if target != "" {
			whole["targetRoleArn"] = target
		}
		members["responseElements"] = object{"association": whole}
	}
	return s.record("eks:"+call+"PodIdentityAssociation", members)
}

// chain has apps/web run as the role reader of the other account, by way of the role hop.
func (s *story) chain() *story {
	s.by(terraform.abroad()).createRole("reader").put("reader", "work", allow("ssm:*"))
	s.createRole("bare").put("bare", "work", allow("sqs:*"))
	s.by(terraform).createRole("hop").put("hop", "work", allow("sts:*"))
	request := object{
		"namespace": "apps", "serviceAccount": "web", "roleArn": roleARN("hop"), "targetRoleArn": targetARN("reader"),
	}
	return s.onAssociation("Create", request, targetARN("reader")).after(day)
}

func TestATargetRole(t *testing.T) {
	const link = " high open: serviceaccount/apps/web pod-identity/web"
	const both = "--role-arn arn:aws:iam::" + home + ":role/hop --target-role-arn arn:aws:iam::" + away + ":role/reader"
	moved := func(to string) string { return "new-denials medium open: role/" + to + " serviceaccount/apps/web" }
	retarget := func(name string) object { return object{"targetRoleArn": targetARN(name)} }
	tell(t, map[string]func(*story){
		"that is changed to one which is then denied in its own account": func(s *story) {
			s.chain().onAssociation("Update", retarget("bare"), targetARN("bare")).expect()
			s.denyRead(workload("bare").abroad(), 3, noIdentity).expect(moved("bare")).lists().says("it had role/reader")
		},
		"that is changed by a call whose answer is not logged": func(s *story) {
			s.chain().onAssociation("Update", retarget("bare")).denyRead(workload("bare").abroad(), 3, noIdentity)
			s.expect(moved("bare"))
			s.after(day).by(otherTeam).dissociate().
				expect("cross-stack-detach"+link, "new-denials medium resolved: role/bare serviceaccount/apps/web").
				says("--role-arn " + roleARN("hop") + " --target-role-arn " + targetARN("bare"))
		},
		"is not the role of the same name in the cluster's account": func(s *story) {
			s.chain().onAssociation("Update", retarget("bare"), targetARN("bare")).denyRead(workload("bare"), 3, noIdentity).
				expect()
		},
		"that is taken away": func(s *story) {
			s.chain().onAssociation("Update", object{"targetRoleArn": ""}, "").denyRead(workload("hop"), 3, noIdentity)
			s.expect(moved("hop"))
		},
		"that is taken away by a call whose answer is not logged": func(s *story) {
			s.chain().onAssociation("Update", object{"targetRoleArn": ""}).denyRead(workload("hop"), 3, noIdentity)
			s.expect(moved("hop"))
		},
		"that stays through an update of something else": func(s *story) {
			s.settings.Watch = []string{"serviceaccount/apps/web"}
			s.chain().onAssociation("Update", object{"disableSessionTags": true}, targetARN("reader")).expect()
		},
		"that two stacks fight over": func(s *story) {
			s.chain()
			for range 2 {
				s.by(otherTeam).onAssociation("Update", retarget("bare"), targetARN("bare")).after(hour)
				s.by(terraform).onAssociation("Update", retarget("reader"), targetARN("reader")).after(hour)
			}
			s.expect("flap" + link)
		},
		"whose association another stack deletes": func(s *story) {
			s.chain().by(otherTeam).dissociate().expect("cross-stack-detach"+link).says("create-pod-identity-association", both)
		},
	})
}
