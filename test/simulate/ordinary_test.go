package simulate

import (
	"time"

	"holdfast/internal/core/fact"
)

type plot struct {
	title string
	tell  func(*story)
}

var inline = fact.Inline("main")

// ordinaryWork is what a naive detector reports, and Holdfast must not.
func ordinaryWork() []plot {
	return []plot{
		{"teardown", teardown}, {"cleanup", cleanupByAnotherRole}, {"ci-role", shortLivedRole}, {"swap", policySwap},
		{"rewrite", unchangedRewrites}, {"prune", versionPruning}, {"propagate", propagation}, {"broker", accessBroker},
		{"protected", protectedRole}, {"long-apply", longApply}, {"rollback", rollback}, {"two-stacks", twoStacksAtOnce},
		{"reformat", awsAuthHousekeeping}, {"probe", probingForRights},
		{"offboard", offboarding}, {"regroup", moveBetweenGroups}, {"widen", boundaryWidened},
		{"with-code", rightGoesWithItsCode},
		{"own-queue", ownQueuePolicy}, {"replace", replacedWhole}, {"pod-identity", moveToPodIdentity},
		{"scanner", scannerAlwaysDenied}, {"retire-provider", providerRetired}, {"regrant", granteeReplacedWhole},
		{"trim-set", permissionSetTrimmed}, {"own-grant", ownGrantRolledBack},
	}
}

func teardown(s *story) {
	name, up := s.name("app"), s.sharedRun(terraform)
	s.create(up, name, "stack", s.prefix)
	s.attach(up, name, s3Policy)
	s.put(up, name, inline, sqsAction)
	s.later()
	s.destroy(s.sharedRun(terraform), name)
}

// Until the delete arrives, this looks like one pipeline stripping another's role.
func cleanupByAnotherRole(s *story) {
	name, up, down := s.name("preview"), s.run("up", terraform), s.run("down", terraform)
	s.create(up, name)
	s.attach(up, name, s3Policy)
	s.later()
	s.detach(down, name, s3Policy)
	s.wait(30*time.Second, 40*time.Second)
	s.delete(down, name)
}

func shortLivedRole(s *story) {
	for range 3 {
		name, by := s.name("job"), s.sharedRun(pulumi)
		s.create(by, name)
		s.attach(by, name, ecrPolicy)
		s.wait(10*time.Second, 5*time.Minute)
		s.destroy(by, name)
		s.wait(time.Minute, 20*time.Minute)
	}
}

func policySwap(s *story) {
	name, first, second := s.name("app"), s.sharedRun(terraform), s.sharedRun(terraform)
	s.create(first, name)
	s.attach(first, name, s3Policy)
	s.put(first, name, inline, sqsAction)
	s.later()
	s.detach(second, name, s3Policy)
	s.attach(second, name, ecrPolicy)
	s.detach(second, name, inline)
	s.put(second, name, fact.Inline("renamed"), sqsAction)
	s.use(name, sqsAction)
}

func unchangedRewrites(s *story) {
	name, by := s.name("watched"), s.run("controller", crossplane)
	s.create(by, name)
	for range 6 {
		s.put(by, name, inline, s3Action, sqsAction)
		s.put(by, name, inline, sqsAction, s3Action)
	}
}

func versionPruning(s *story) {
	name, policy, by := s.name("watched"), s.customerPolicy("access"), s.sharedRun(terraform)
	s.version(by, policy, s3Action)
	s.create(by, name)
	s.attach(by, name, policy)
	s.later()
	by = s.sharedRun(terraform)
	s.then(func() {
		s.log(by, apiCall{event: "DeletePolicyVersion", parameters: parameters{PolicyARN: string(policy), VersionID: "v1"}})
	})
	s.version(by, policy, s3Action, sqsAction)
}

func propagation(s *story) {
	name, by := s.name("app"), s.sharedRun(terraform)
	s.create(by, name)
	s.put(by, name, inline, s3Action)
	for range 3 {
		s.then(func() { s.deny(name, s3Action) })
	}
}

func accessBroker(s *story) {
	name := s.name("oncall")
	s.existing(name)
	for range 3 {
		s.attach(s.run("broker", sdk), name, sqsPolicy)
		s.wait(5*time.Minute, time.Hour)
		s.detach(s.run("broker", sdk), name, sqsPolicy)
		s.wait(time.Minute, 10*time.Minute)
	}
}

func protectedRole(s *story) {
	name, by := s.name("watched"), s.run("sweeper", sdk)
	s.existing(name, s3Policy)
	for range 3 {
		s.then(func() {
			c := removing.call(name, s3Policy)
			c.errorCode = "AccessDenied"
			c.errorMessage = "User: " + s.session(by) + " is not authorized to perform: iam:DetachRolePolicy " +
				"on resource: role " + name + s.byOrgPolicy()
			s.log(by, c)
		})
	}
}

// One apply that never pauses for two minutes and lasts over an hour, so that it is cut at the clock hour.
func longApply(s *story) {
	name, old, first, by := s.name("app"), s.name("old"), s.sharedRun(terraform), s.sharedRun(terraform)
	for _, name := range []string{name, old} {
		s.create(first, name, "stack", s.prefix)
		s.attach(first, name, s3Policy)
	}
	s.later()
	s.detach(by, name, s3Policy)
	for start := s.cursor; s.cursor.Sub(start) < 64*time.Minute; s.wait(105*time.Second, 115*time.Second) {
		s.tag(by, name, "step", s.cursor.Format(time.TimeOnly))
	}
	s.attach(by, name, ecrPolicy)
	s.destroy(by, old)
}

func rollback(s *story) {
	name, added, by := s.name("app"), s.name("new"), s.sharedRun(cloudFormation)
	by.stack = s.prefix
	s.create(by, name)
	s.later()
	s.attach(by, name, sqsPolicy)
	s.create(by, added)
	s.put(by, added, inline, s3Action)
	s.wait(time.Minute, 30*time.Minute)
	s.detach(by, name, sqsPolicy)
	s.destroy(by, added)
}

// Two stacks deploy at the same moment with one role, and each changes only what is its own.
func twoStacksAtOnce(s *story) {
	shared := s.name("shared")
	s.existing(shared)
	for round := range 2 {
		start := s.cursor
		for stack, policies := range [][]fact.Grant{{s3Policy, sqsPolicy}, {cniPolicy, ecrPolicy}} {
			s.cursor = start
			by := s.sharedRun(terraform).named(s.name([]string{"web", "data"}[stack]))
			s.attach(by, shared, policies[round])
			if round > 0 {
				s.detach(by, shared, policies[0])
			}
		}
		s.later()
	}
}

func awsAuthHousekeeping(s *story) {
	c, node, team := s.cluster(), s.name("node"), s.name("team")
	s.existing(team)
	s.then(func() { c.writeAuth("eks:node-manager", "create", node) })
	s.then(func() { c.writeAuth("platform", "update", node, team) })
	s.later()
	s.then(func() { c.writeAuth("deployer", "update", team, node) })
	s.then(func() { c.createEntry(s.sharedRun(terraform), team) })
	s.then(func() { c.writeAuth("deployer", "update", node) })
	s.then(func() { c.authenticate(team) })
}

func probingForRights(s *story) {
	c, name := s.cluster(), s.name("argocd")
	s.then(func() { c.writeRole("create", name, "pods") })
	s.then(func() { c.writeBinding("create", name) })
	for _, resource := range []string{"pods", "secrets", "services", "configmaps", "nodes", "endpoints"} {
		s.then(func() { c.list(name, resource) })
	}
}
