package simulate

import (
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

const cdk = "aws-sdk-js/3.699.0 aws-cdk/2.174.0"

// operate asks CloudFormation for an operation on one of the story's stacks. It is rejected if the service role was the
// story's to make, and is gone.
func (s *story) operate(operation, stack, serviceRole string) {
	by := s.sharedRun(cdk)
	s.then(func() {
		c := apiCall{service: "cloudformation", event: operation}
		c.parameters.StackName, c.parameters.RoleARN = s.name(stack), s.arn(serviceRole)
		if serviceRole == s.name("service") && s.roles[serviceRole] == nil {
			c.errorCode = "ValidationException"
			c.errorMessage = "Role " + s.arn(serviceRole) + " is invalid or cannot be assumed"
		}
		s.log(by, c)
	})
}

// deploy starts an update of the story's stack, and returns who makes its calls.
func (s *story) deploy() actor {
	by := actor{role: "deploy-" + s.name("exec"), session: "AWSCloudFormation", agent: cloudFormation, stack: s.prefix}
	s.operate("UpdateStack", "stack", by.role)
	return by
}

// deployed makes a role with an inline policy, in a deploy of its own.
func (s *story) deployed(name string, actions ...string) {
	by := s.deploy()
	s.create(by, name)
	s.put(by, name, inline, actions...)
	s.later()
}

func ownGrantRolledBack(s *story) {
	name := s.name("watched")
	s.deployed(name, s3Action)
	for range 3 {
		by := s.deploy()
		s.put(by, name, inline, s3Action, sqsAction)
		s.wait(time.Second, 20*time.Minute)
		s.put(by, name, inline, s3Action)
		s.wait(5*time.Minute, 2*time.Hour)
	}
}

func takenAndRolledBack(s *story) {
	name := s.name("app")
	s.deployed(name, s3Action, sqsAction)
	for round := range 2 + s.w.rand.IntN(3) {
		by := s.deploy()
		s.put(by, name, inline, s3Action)
		s.wait(time.Second, 20*time.Minute)
		s.put(by, name, inline, s3Action, sqsAction)
		if round == 1 {
			s.plant(&planted{kind: finding.Flap, holder: holderNamed(name), grant: inline}, func() bool { return true })
		}
		s.later()
	}
}

func cleanUpRefused(s *story) {
	const action = "sqs:DeleteQueue"
	name := s.name("helper")
	s.deployed(name, sqsAction, action)
	s.put(s.deploy(), name, inline, sqsAction)
	s.wait(time.Second, 10*time.Minute)
	s.use(name, action)
	s.broke(finding.RevokedInUse, name, inline, action)
	s.sometimes(func() { s.later(); s.put(s.deploy(), name, inline, sqsAction, action) })
}

func stackRoleDeleted(s *story) {
	name := s.name("service")
	s.create(s.person(), name)
	s.operate("CreateStack", "stack", name)
	s.later()
	s.delete(s.run("janitor", sdk), name)
	s.later()
	s.operate("DeleteStack", "stack", name)
	holder := holderNamed(name)
	s.plant(&planted{kind: finding.NewDenials, holder: holder, grant: fact.Grant(holder)},
		func() bool { return s.roles[name] == nil })
	s.later()
	s.oneOf(
		weighted{1, func() { s.create(s.person(), name) }},
		weighted{1, func() { s.operate("DeleteStack", "stack", "deploy-ci") }},
		weighted{1, func() {}},
	)
}

// The deploys are too far apart for the flap window, and in a long simulation for a checkpoint's facts too.
func replacedAtEachDeploy(s *story) {
	name := s.name("app")
	s.existing(name, s3Policy)
	for round := range 2 + s.w.rand.IntN(2) {
		by := s.sharedRun(terraform)
		s.detach(by, name, s3Policy)
		s.wait(time.Second, time.Minute)
		s.attach(by, name, s3Policy)
		if round == 1 {
			s.lost(finding.Flap, name, s3Policy)
		}
		s.wait(27*time.Hour, 27*time.Hour+s.w.late)
	}
}

func replacementNeverMade(s *story) {
	name, renamed, first, second := s.name("app"), fact.Inline("renamed"), s.sharedRun(pulumi), s.sharedRun(pulumi)
	s.create(first, name)
	s.put(first, name, inline, s3Action)
	s.later()
	s.detach(second, name, inline)
	s.put(second, name, renamed)
	s.broke(finding.Gap, name, inline, s3Action)
	s.sometimes(func() { s.later(); s.put(s.sharedRun(pulumi), name, renamed, s3Action) })
}

func roleNeverMadeAgain(s *story) {
	name, first, second := s.name("app"), s.sharedRun(terraform), s.sharedRun(terraform)
	s.create(first, name)
	s.later()
	s.delete(second, name)
	s.then(func() {
		c := callOn(name, "Create%s")
		c.errorCode, c.errorMessage = "MalformedPolicyDocumentException", "Invalid principal in policy"
		s.log(second, c)
	})
	holder := holderNamed(name)
	s.plant(&planted{kind: finding.Gap, holder: holder, grant: fact.Grant(holder)},
		func() bool { return s.roles[name] == nil })
	s.sometimes(func() { s.later(); s.create(s.sharedRun(terraform), name) })
}
