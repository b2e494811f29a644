package path

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"holdfast/internal/core/finding"
)

const (
	sendMessage   = "sqs:SendMessage"
	getObject     = "s3:GetObject"
	dropParameter = "ssm:DeleteParameter"
)

var (
	cdk        = caller{home, "deployer", "kim", "aws-sdk-js/3.699.0 aws-cdk/2.174.0"}
	sam        = caller{home, "deployer", "kim", "Boto3/1.34.42 aws-sam-cli/1.120.0"}
	serverless = caller{home, "deployer", "kim", "aws-sdk-nodejs/2.1500.0"}
	pulumi     = caller{home, "ci", "up", "APN/1.0 Pulumi/1.0"}
	execRole   = caller{home, "exec", "AWSCloudFormation", "cloudformation.amazonaws.com"}
)

// update updates a stack, and goes on as CloudFormation. Only CDK gives it a service role.
func (s *story) update(starter caller, stack string) *story {
	if starter == cdk {
		return s.by(cdk).call("cloudformation:CreateChangeSet", "stackName", stack, "roleARN", roleARN("exec")).
			call("cloudformation:ExecuteChangeSet", "stackName", stack).by(execRole)
	}
	s.by(starter).call("cloudformation:UpdateStack", "stackName", stack)
	starter.agent = execRole.agent
	return s.by(starter)
}

// allowApp writes the app's inline policy.
func (s *story) allowApp(actions ...string) *story {
	var statements []string
	for _, action := range actions {
		statements = append(statements, allow(action))
	}
	return s.put("app", "main", statements...)
}

func (s *story) fail(call, code, message string, parameters ...any) *story {
	return s.record(call, object{"requestParameters": pairs(parameters), "errorCode": code, "errorMessage": message})
}

func (o outcome) cites(event string) outcome {
	o.t.Helper()
	if !slices.ContainsFunc(o.Findings[0].Evidence, func(e finding.Evidence) bool { return e.EventName == event }) {
		o.t.Errorf("no %s in %v", event, o.Findings[0].Evidence)
	}
	return o
}

func TestAFindingNamesItsDeploy(t *testing.T) {
	const revoked = "revoked-in-use high open: role/app inline/main"
	narrow := func(s *story, starter caller, first, second string) *story {
		s.update(starter, first).createRole("app").allowApp(getObject, "ssm:GetParameter")
		return s.after(day).update(starter, second).allowApp(getObject).after(2*hour).denyRead(app, 1, noIdentity)
	}
	tell(t, map[string]func(*story){
		"one stack": func(s *story) {
			o := narrow(s, cdk, "shop", "shop").expect(revoked).cites("ExecuteChangeSet").
				says("a deploy of the stack shop: cdk as role/deployer", "--policy-name main", "Put it in the template").
				neverSays("mend-").neverSays("two stacks").neverSays("clean-up")
			if stack := o.Findings[0].Origin.Stack; stack != "shop" {
				s.t.Errorf("the origin's stack is %q", stack)
			}
		},
		"two CDK stacks write one name": func(s *story) {
			narrow(s, cdk, "shop", "mail").expect(revoked).says("what a deploy of shop had written", "defaultPolicyName")
		},
		"two SAM stacks do": func(s *story) {
			narrow(s, sam, "shop", "mail").expect(revoked).says("sam as role/deployer", "own PolicyName").neverSays("CDK")
		},
		"two deploys at once": func(s *story) {
			s.by(execRole).allowApp(getObject, "ssm:GetParameter").after(day).update(cdk, "shop").update(cdk, "mail").
				allowApp(getObject).denyRead(app, 1, noIdentity).expect(revoked).says("likely part", "stack mail", "of shop")
		},
		"another stack's name is no finding": func(s *story) {
			s.update(cdk, "shop").createRole("app").allowApp(getObject).after(day).update(cdk, "mail").drop("app", "main").
				after(2 * hour).expect()
		},
		"eksctl": func(s *story) {
			s.update(eksctl, "a").createRole("app").allowApp("ssm:GetParameter").after(day).update(eksctl, "a").
				drop("app", "main").denyRead(app, 1, noIdentity).expect(revoked).says("eksctl update iamserviceaccount")
		},
	})
}

func TestARollback(t *testing.T) {
	const flap = "flap medium open: role/app inline/main"
	both := []string{getObject, sendMessage}
	fails := func(s *story, starter caller, tried, before []string) *story {
		return s.update(starter, "shop").allowApp(tried...).after(5 * minute).allowApp(before...).after(10 * minute)
	}
	tell(t, map[string]func(*story){
		"of its own grant is nothing, even on a watched role": func(s *story) {
			s.settings.Watch = []string{"role/*"}
			s.update(cdk, "shop").createRole("app").allowApp(getObject).after(day)
			for range 4 {
				fails(s, cdk, both, both[:1])
			}
			if changes := s.expect().Changes; len(changes) > 0 {
				s.t.Errorf("it is listed: %v", changes)
			}
		},
		"of what it took, twice, is a medium flap however often": func(s *story) {
			s.update(serverless, "shop").createRole("app").allowApp(both...).after(day)
			fails(s, serverless, both[:1], both).expect()
			fails(s, serverless, both[:1], both).expect(flap).
				says("takes away "+sendMessage, "The template still has the change").neverSays("nothing to do").neverSays("CDK")
			for range 4 {
				fails(s, serverless, both[:1], both)
			}
			s.expect(flap)
		},
		"in a log that opens late, a week apart": func(s *story) {
			fails(fails(s, sam, both[:1], both).after(7*day), sam, both[:1], both).expect(flap).says(sendMessage)
		},
		"of a detach, in a log without stack operations": func(s *story) {
			for range 2 {
				s.by(execRole).detachSES().after(3*minute).attach("shop", sesPolicy).after(20 * minute)
			}
			s.expect("flap medium open: role/shop " + sesPolicy).says("rolled back")
		},
		"is not two stacks that follow each other": func(s *story) {
			for range 3 {
				s.update(cdk, "a").allowApp(getObject).after(minute).update(cdk, "b").allowApp(sendMessage).after(2 * hour)
			}
			s.expect("flap high open: role/app inline/main").says("defaultPolicyName").neverSays("rolled back")
		},
		"that undoes a fix opens the loss again": func(s *story) {
			s.update(cdk, "shop").createRole("app").allowApp(getObject).after(day)
			fails(s, cdk, []string{getObject, "ssm:GetParameter"}, both[:1]).denyRead(app, 1, noIdentity).
				expect("revoked-in-use high open: role/app inline/main")
		},
	})
}

func TestACleanUpThatNeededWhatItsDeployHadTaken(t *testing.T) {
	const revoked, cleanUp = "revoked-in-use high open: role/app inline/main", "needed what it had just taken"
	tell(t, map[string]func(*story){
		"a custom resource's policy is deleted first": func(s *story) {
			s.update(cdk, "shop").createRole("app").allowApp(dropParameter).after(day).update(cdk, "shop").
				drop("app", "main").deny(app, 1, dropParameter, parameter, noIdentity).
				expect(revoked).says(cleanUp, "depend on the policy")
		},
		"in a rollback": func(s *story) {
			s.createRole("app").after(day).update(cdk, "shop").allowApp(dropParameter).after(5*minute).drop("app", "main").
				deny(app, 1, dropParameter, parameter, noIdentity).expect(revoked).says(cleanUp)
		},
		"a workload's call in a rollback is not one": func(s *story) {
			s.createRole("app").after(day).update(cdk, "shop").allowApp("ssm:GetParameter").after(5*minute).
				drop("app", "main").denyRead(app, 1, noIdentity).expect()
		},
		"a read may be a workload's": func(s *story) {
			s.update(cdk, "shop").createRole("app").allowApp("ssm:GetParameter").after(day).update(cdk, "shop").
				allowApp(getObject).denyRead(app, 1, noIdentity).expect(revoked).says("If they are a custom resource's")
			s.after(2*hour).denyRead(app, 1, noIdentity).expect(revoked).neverSays("custom resource")
		},
		"Terraform destroys its own role's policy": func(s *story) {
			s.put("ci", "main", allow(dropParameter)).after(day).drop("ci", "main").
				deny(terraform, 1, dropParameter, parameter, noIdentity).
				expect("revoked-in-use high open: role/ci inline/main").says("itself was refused").neverSays("CloudFormation")
		},
	})
}

func TestARejectedCreateBelongsToTheDeleteBeforeIt(t *testing.T) {
	const malformed = "MalformedPolicyDocumentException"
	swap := func(s *story) *story {
		return s.by(pulumi).createRole("app").attach("app", ssmReader).after(day).detachReader().
			call("iam:DeletePolicy", "policyArn", ssmReader).fail("iam:CreatePolicy", malformed, "Syntax.", "policyName", "new")
	}
	replace := func(s *story) *story {
		return s.createRole("app", admit(roleARN("job"), "sts:AssumeRole")).after(day).deleteRole("app").
			fail("iam:CreateRole", malformed, "Invalid principal.", "roleName", "app")
	}
	tell(t, map[string]func(*story){
		"a policy under a new name": func(s *story) {
			swap(s).after(5*day).expect("gap medium open: role/app "+ssmReader).says("failed to make new", malformed)
			s.attach("app", policies+"newer").expect()
		},
		"that was for another role": func(s *story) {
			swap(s).after(hour).call("iam:CreatePolicy", "policyName", "new").expect()
		},
		"a policy that stays is not being replaced": func(s *story) {
			s.detachReader().fail("iam:CreatePolicy", malformed, "Syntax.", "policyName", "new").expect()
		},
		"an attachment past the quota": func(s *story) {
			s.allowApp(getObject).after(day).drop("app", "main").
				fail("iam:AttachRolePolicy", "LimitExceededException", "Quota.", "roleName", "app", "policyArn", sesPolicy).
				expect("gap medium open: role/app inline/main").says("LimitExceeded")
		},
		"a role": func(s *story) {
			replace(s).after(5*day).deny(workload("job"), 3, "sts:AssumeRole", roleARN("app"), "").
				expect("gap high open: role/app role/app").says("Invalid principal").lists()
		},
		"a role, at the second try": func(s *story) {
			replace(s).createRole("app", admit(roleARN("job"), "sts:AssumeRole")).expect()
		},
		"a role that never existed": func(s *story) {
			s.fail("iam:CreateRole", malformed, "Invalid principal.", "roleName", "app").createRole("app").
				denyRead(app, 3, noResource).expect()
		},
	})
}

func TestAStackWhoseRoleCannotBeAssumed(t *testing.T) {
	const (
		stuck                = "new-denials medium %s: role/exec role/exec"
		trustsCloudFormation = `{"Effect":"Allow","Principal":{"Service":"cloudformation.amazonaws.com"},` +
			`"Action":"sts:AssumeRole"}`
	)
	reject := func(s *story, operation, stack string) *story {
		return s.by(person).fail("cloudformation:"+operation, "ValidationException",
			"Role "+roleARN("exec")+" is invalid or cannot be assumed", "stackName", stack)
	}
	open, resolved := fmt.Sprintf(stuck, "open"), fmt.Sprintf(stuck, "resolved")
	tell(t, map[string]func(*story){
		"weeks after its deletion, until it is made again": func(s *story) {
			reject(s.deleteRole("exec").after(20*day), "CreateChangeSet", "shop").after(10*day).expect(open).
				says("CreateChangeSet for shop", "cannot be assumed", "--role-arn")
			s.createRole("exec", trustsCloudFormation).expect(resolved)
		},
		"until each stack is given another": func(s *story) {
			reject(reject(s.deleteRole("exec"), "DeleteStack", "shop"), "DeleteStack", "mail").after(3*day).
				call("cloudformation:DeleteStack", "stackName", "shop", "roleARN", roleARN("other")).expect(open)
			s.after(3*day).call("cloudformation:DeleteStack", "stackName", "mail").expect(resolved)
		},
		"its trust policy was rewritten": func(s *story) {
			s.createRole("exec", trustsCloudFormation).after(day).trust("exec", trustsEC2).after(hour)
			reject(s, "UpdateStack", "shop").
				expect("revoked-in-use high open: role/exec trust").says("UpdateStack for shop")
		},
		"with no change it is listed": func(s *story) {
			reject(s, "DeleteStack", "shop").expect().lists("cloudformation.amazonaws.com sts:AssumeRole 1")
		},
	})
}

func TestRepetitionInDeploys(t *testing.T) {
	const edge = "role/shop " + sesPolicy
	round := func(s *story, remover caller, pause time.Duration) *story {
		return s.after(pause).by(remover).detachSES().after(hour).by(terraform).attach("shop", sesPolicy)
	}
	tell(t, map[string]func(*story){
		"weeks apart it is medium, and stays open for the window": func(s *story) {
			round(round(s, terraform, 0), terraform, 29*day).after(29 * day).expect("flap medium open: " + edge)
			s.after(2 * day).expect("flap medium resolved: " + edge)
		},
		"further apart it is nothing": func(s *story) { round(round(s, terraform, 0), terraform, 31*day).expect() },
		"nor if a person removes it":  func(s *story) { round(round(s, person, 0), person, 7*day).expect() },
		"the setting": func(s *story) {
			s.settings.Windows.SlowFlap = s.settings.Windows.Flap
			round(round(s, terraform, 0), terraform, 7*day).expect()
		},
		"a refused call makes it high": func(s *story) {
			round(round(s, terraform, 0), terraform, 7*day).after(7*day).detachSES().
				deny(workload("shop"), 1, "ses:SendEmail", "arn:aws:ses:::x", noIdentity).expect("flap high open: " + edge)
		},
		"a watched role's stays high": func(s *story) {
			s.settings.Watch = []string{"role/shop"}
			round(round(s, terraform, 0), terraform, 7*day).expect("flap high open: " + edge)
		},
		"a burst among them is the same finding": func(s *story) {
			for _, pause := range []time.Duration{0, 7 * day, hour, 7 * day} {
				round(s, terraform, pause)
			}
			s.expect("flap high open: " + edge)
		},
		"one pipeline's replacements on many roles are one finding": func(s *story) {
			for range 2 {
				s.after(7 * day)
				for _, role := range []string{"a", "b"} {
					s.drop(role, "main").put(role, "main", allow(getObject))
				}
			}
			s.expect("flap medium open: role/a inline/main, role/b inline/main").says("replaced at every run")
		},
		"two texts": func(s *story) {
			for range 3 {
				s.after(4 * day).by(terraform).allowApp(getObject).after(3 * day).by(otherTeam).allowApp(sendMessage)
			}
			s.expect("flap medium open: role/app inline/main")
		},
	})
}
