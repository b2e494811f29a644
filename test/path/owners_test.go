package path

import (
	"fmt"
	"testing"
)

// The stories here are about who is taken for the owner of a grant, and which calls for one run.

const sesPolicy = "arn:aws:iam::aws:policy/AmazonSESFullAccess"

func (s *story) attach(role, policy string) *story {
	return s.call("iam:AttachRolePolicy", "roleName", role, "policyArn", policy)
}

func (s *story) detachSES() *story {
	return s.call("iam:DetachRolePolicy", "roleName", "shop", "policyArn", sesPolicy)
}

// job signs a GitHub Actions job in under the default session name. The calls that follow have its key.
func (s *story) job(repository string) *story {
	s.by(caller{home, "ci", "GitHubActions", terraform.agent})
	s.key = fmt.Sprint("ASIA", s.records)
	return s.record("sts:AssumeRoleWithWebIdentity", object{
		"userIdentity": object{
			"type": "WebIdentityUser", "userName": "repo:example/" + repository + ":ref:refs/heads/main",
			"identityProvider": "token.actions.githubusercontent.com",
		},
		"responseElements": object{
			"credentials": object{"accessKeyId": s.key}, "assumedRoleUser": object{"arn": s.caller.arn()},
		},
	})
}

func TestJobsThatShareASessionName(t *testing.T) {
	tell(t, map[string]func(*story){
		"are not one run": func(s *story) {
			s.job("shop").attach("shop", sesPolicy).after(minute).job("shop").detachSES().expect()
		},
		"are not one session, where the first repeats a grant": func(s *story) {
			s.job("shop").createRole("shop").attach("shop", sesPolicy).after(day)
			s.job("shop").attach("shop", sesPolicy).after(20 * minute).job("shop").detachSES().expect()
		},
		"do not hide what one of them erases": func(s *story) {
			first := s.job("shop").attach("shop", sesPolicy).key
			s.job("mail").attach("mail", sesPolicy).key = first
			s.detachSES().expect("self-erase high open: role/shop " + sesPolicy)
		},
		"are one run if only their keys differ, since a tool renews its key": func(s *story) {
			s.key = "ASIA1"
			s.attach("shop", sesPolicy).key = "ASIA2"
			s.detachSES().expect("self-erase high open: role/shop " + sesPolicy)
		},
	})
}

func TestARunThatTakesBackWhatItCouldOnlyHaveCreated(t *testing.T) {
	inProfile := []any{"roleName", "web", "instanceProfileName", "web"}
	tell(t, map[string]func(*story){
		"a Pod Identity association": func(s *story) { s.associate().after(minute).dissociate().expect() },
		"a place in an instance profile": func(s *story) {
			s.call("iam:AddRoleToInstanceProfile", inProfile...).call("iam:RemoveRoleFromInstanceProfile", inProfile...).expect()
		},
	})
}

func TestWhatIsPutBackByHand(t *testing.T) {
	const lost = "cross-stack-detach high %s: %s"
	ours, theirs := admit(away, "sqs:SendMessage"), admit("777788889999", "sqs:SendMessage")
	write := func(s *story, c caller, statements ...string) *story {
		return s.by(c).call("sqs:SetQueueAttributes", "queueUrl", "q",
			"attributes", object{"Policy": document(statements...)})
	}
	tell(t, map[string]func(*story){
		"is still its stack's, however often it is taken": func(s *story) {
			s.createRole("shop").attach("shop", sesPolicy)
			for range 2 {
				s.after(3*day).by(otherTeam).detachSES().after(hour).by(person).attach("shop", sesPolicy)
			}
			edge := "role/shop " + sesPolicy
			s.after(3 * day).by(otherTeam).detachSES().expect("flap high open: " + edge)
		},
		"is still its stack's in a resource's policy": func(s *story) {
			write(write(write(s, terraform, ours).after(day), otherTeam, theirs).after(hour), person, theirs, ours)
			const edge = "queue/q resource-policy"
			write(s.after(3*day), otherTeam, theirs).expect(fmt.Sprintf(lost, "open", edge), fmt.Sprintf(lost, "resolved", edge))
		},
		"is not the stack's that had given it up": func(s *story) {
			s.createRole("shop").attach("shop", sesPolicy).after(day).detachSES()
			s.after(day).by(person).attach("shop", sesPolicy).after(3 * day).by(otherTeam).detachSES().expect()
		},
	})
}
