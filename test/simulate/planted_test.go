package simulate

import (
	"fmt"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// failures has at least one plot for each kind of finding.
func failures() []plot {
	return []plot{
		{"fight", reconcileFight},
		{"turns", applyByTurns},
		{"sweep", accountWideSweep},
		{"named", namedStacks},
		{"erase", selfErase},
		{"overwrite", awsAuthOverwrite},
		{"recreate", recreatedUnderEntry},
		{"rename", clusterRename},
		{"narrow", narrowedInUse},
		{"shared", sharedPolicyNarrowed},
		{"unbind", bindingPruned},
		{"silent", silentDenial},
		{"gap", replacedWithGap},
		{"malformed", rejectedReplacement},
		{"watch", watchedLoss},
		{"bound-flap", boundaryAlternates},
		{"bound", boundaryNarrowed},
		{"member", membershipFight},
		{"team", groupStripped},
		{"dismiss-watch", watchedAgainAfterDismissal},
		{"dismiss-use", revokedAgainAfterDismissal},
		{"queue-fight", queuePolicyFight},
		{"reader", readerDropped},
		{"nightly", nightlyJobLosesItsRight},
		{"distrust", callerDistrusted},
		{"profile", profileEmptied},
		{"association", associationDeleted},
		{"bare-role", roleReplacedBare},
		{"bare-function", functionReplacedBare},
		{"fence", fencedOff},
		{"provider", providerDeleted},
		{"key-grant", granteeReplaced},
		{"permission-set", permissionSetNarrowed},
		{"rolled-back", takenAndRolledBack},
		{"clean-up", cleanUpRefused},
		{"stuck", stackRoleDeleted},
		{"weekly", replacedAtEachDeploy},
		{"failed-swap", replacementNeverMade},
		{"failed-role", roleNeverMadeAgain},
	}
}

func (s *story) sometimes(tell func()) {
	if s.w.chance(0.5) {
		tell()
	}
}

func reconcileFight(s *story) {
	name, by := s.name("node"), s.run("provider", crossplane)
	s.existing(name, cniPolicy)
	for cycle := range 2 + s.w.rand.IntN(4) {
		s.detach(by, name, cniPolicy)
		s.sometimes(func() { s.use(name, cniAction) })
		s.wait(time.Second, 28*time.Second)
		s.attach(by, name, cniPolicy)
		if cycle == 1 {
			s.lost(finding.Flap, name, cniPolicy)
		}
		s.wait(9*time.Minute, 11*time.Minute)
	}
}

// Two stacks undo each other, one turn to an apply. In a long simulation this outlasts every window.
func applyByTurns(s *story) {
	name, pause := s.name("app"), min(12*time.Hour, max(time.Hour, s.w.late/4))
	s.create(s.run("base", terraform), name)
	s.attach(s.run("addon", terraform), name, sqsPolicy)
	for cycle := range 2 + s.w.rand.IntN(8) {
		s.wait(pause/3, pause)
		s.detach(s.run("base", terraform), name, sqsPolicy)
		s.wait(pause/3, pause)
		s.attach(s.run("addon", terraform), name, sqsPolicy)
		if cycle == 1 {
			s.lost(finding.Flap, name, sqsPolicy)
		}
	}
}

func accountWideSweep(s *story) {
	own, up, down := s.name("own"), s.run("stack", pulumi), s.run("stack", pulumi)
	var victims []string
	count, pace := 1+s.w.rand.IntN(4), 50*time.Second
	if !s.w.calm() && s.w.chance(0.08) { // too many for one transaction
		count, pace = 70, 0
	}
	for i := range count {
		victims = append(victims, s.name(fmt.Sprint("victim", i)))
		s.existing(victims[i], s3Policy)
	}
	s.create(up, own)
	s.attach(up, own, s3Policy)
	s.listHolders(up, s3Policy)
	s.later()
	for _, name := range victims {
		start := s.cursor
		s.detach(down, name, s3Policy)
		s.cursor = start
		s.wait(0, pace)
	}
	s.destroy(down, own)
	for _, name := range victims {
		s.lost(finding.CrossStackDetach, name, s3Policy)
	}
	victims = victims[:min(count, 4)]
	for _, name := range victims {
		s.sometimes(func() { s.use(name, s3Action) })
	}
	for _, name := range victims {
		s.sometimes(func() { s.later(); s.attach(s.person(), name, s3Policy) })
	}
}

func namedStacks(s *story) {
	name, owner := s.name("app"), s.sharedRun(terraform)
	s.create(owner, name, "stack", s.name("web"))
	s.attach(owner, name, sqsPolicy)
	s.later()
	s.detach(s.sharedRun(terraform).named(s.name("data")), name, sqsPolicy)
	s.lost(finding.CrossStackDetach, name, sqsPolicy)
	s.sometimes(func() { s.later(); s.attach(s.sharedRun(terraform), name, sqsPolicy) })
}

func selfErase(s *story) {
	name, first, second := s.name("app"), s.sharedRun(terraform), s.sharedRun(terraform)
	s.create(first, name)
	s.attach(first, name, ecrPolicy)
	s.later()
	s.attach(second, name, ecrPolicy)
	s.wait(0, 10*time.Minute)
	s.detach(second, name, ecrPolicy)
	s.lost(finding.SelfErase, name, ecrPolicy)
	s.sometimes(func() { s.later(); s.use(name, ecrAction) })
	s.sometimes(func() { s.later(); s.attach(s.sharedRun(terraform), name, ecrPolicy) })
}

func (s *story) lockedOut(c *cluster, name string) {
	s.plant(
		&planted{
			kind:   finding.ClusterLockout,
			holder: fact.NewHolder(fact.Role, name),
			grant:  fact.Grant("cluster/" + c.name),
		},
		func() bool { return !c.admits(name) },
	)
}

func awsAuthOverwrite(s *story) {
	c, node, team := s.cluster(), s.name("node"), s.name("team")
	s.then(func() { c.writeAuth("eks:node-manager", "create", node) })
	s.later()
	s.then(func() { c.writeAuth("deployer", "update", team) })
	s.lockedOut(c, node)
	for range s.w.rand.IntN(4) {
		s.wait(0, time.Minute)
		s.then(func() { c.authenticate(node) })
	}
	s.sometimes(func() { s.later(); s.then(func() { c.writeAuth("kim", "patch", team, node) }) })
}

func recreatedUnderEntry(s *story) {
	c, name, first, second := s.cluster(), s.name("team"), s.sharedRun(terraform), s.sharedRun(terraform)
	s.create(first, name)
	s.then(func() { c.createEntry(first, name) })
	s.later()
	s.delete(second, name)
	s.create(second, name)
	s.lockedOut(c, name)
	s.sometimes(func() { s.later(); s.then(func() { c.authenticate(name) }) })
}

func clusterRename(s *story) {
	c, name, by := s.cluster(), s.name("creator"), s.sharedRun(cloudFormation)
	by.stack = s.prefix
	deletion := apiCall{service: "eks", event: "DeleteCluster", parameters: parameters{Name: c.name}}
	s.create(by, name)
	s.put(by, name, inline, "eks:CreateCluster", "eks:DeleteCluster")
	s.later()
	s.put(by, name, inline, "eks:CreateCluster")
	s.wait(10*time.Minute, 20*time.Minute)
	for attempt := range 3 {
		handler := actor{role: name, session: s.w.id("handler-"), agent: sdk}
		s.then(func() { s.log(handler, s.denied(handler, deletion, "arn:aws:eks:"+region+":"+s.id+":cluster/"+c.name)) })
		if attempt == 0 {
			s.broke(finding.StrandedCluster, name, inline, "eks:DeleteCluster")
		}
		s.wait(3*time.Minute, 3*time.Minute)
	}
	s.sometimes(func() { s.later(); s.then(func() { s.log(s.person(), deletion) }) })
}

func narrowedInUse(s *story) {
	name, by := s.name("app"), s.sharedRun(terraform)
	s.create(by, name)
	s.put(by, name, inline, s3Action, sqsAction)
	s.later()
	s.put(s.sharedRun(terraform), name, inline, s3Action)
	s.wait(0, max(time.Hour, s.w.late/4))
	s.use(name, sqsAction)
	s.broke(finding.RevokedInUse, name, inline, sqsAction)
	for range []int{0, 3, 50}[s.w.rand.IntN(3)] {
		s.use(name, sqsAction)
	}
	s.sometimes(func() { s.later(); s.put(s.sharedRun(terraform), name, inline, s3Action, sqsAction, ecrAction) })
}

func sharedPolicyNarrowed(s *story) {
	user, watched, policy, by := s.name("app"), s.name("watched"), s.customerPolicy("access"), s.sharedRun(terraform)
	s.version(by, policy, s3Action, sqsAction)
	for _, name := range []string{user, watched} {
		s.create(by, name)
		s.attach(by, name, policy)
	}
	s.later()
	s.version(s.sharedRun(terraform), policy, s3Action)
	s.broke(finding.WatchedLoss, watched, policy, sqsAction)
	s.wait(0, 30*time.Minute)
	s.use(user, sqsAction)
	s.broke(finding.RevokedInUse, user, policy, sqsAction)
	s.sometimes(func() { s.later(); s.version(s.sharedRun(terraform), policy, s3Action, sqsAction) })
}

func (s *story) refused(kind finding.Kind, c *cluster, name string, g fact.Grant) {
	s.plant(&planted{kind: kind, holder: fact.NewHolder(fact.ServiceAccount, "apps/"+name), grant: g},
		func() bool { return !c.mayList(name, "pods") })
}

func bindingPruned(s *story) {
	c, name := s.cluster(), s.name("tenant")
	s.then(func() { c.writeRole("create", name, "pods") })
	s.then(func() { c.writeBinding("create", name) })
	s.later()
	s.then(func() { c.writeBinding("delete", name) })
	s.then(func() { c.list(name, "pods") })
	s.refused(finding.RevokedInUse, c, name, fact.RBACGrant("rolebinding", "apps", name))
	s.sometimes(func() { s.later(); s.then(func() { c.writeBinding("create", name) }) })
}

func silentDenial(s *story) {
	c, name := s.cluster(), s.name("flux")
	s.sometimes(func() { s.then(func() { c.create(name, "pods") }) })
	for sync := range 5 + s.w.rand.IntN(4) {
		s.wait(3*time.Minute, 5*time.Minute)
		s.then(func() { c.list(name, "pods") })
		if sync == 4 {
			s.refused(finding.SilentDenial, c, name, fact.Grant("cluster/"+c.name))
		}
	}
}

func replacedWithGap(s *story) {
	name, first, second := s.name("app"), s.sharedRun(terraform), s.sharedRun(terraform)
	s.create(first, name)
	s.attach(first, name, s3Policy)
	s.later()
	s.detach(second, name, s3Policy)
	s.wait(0, 14*time.Minute)
	s.attach(second, name, s3Policy)
	s.lost(finding.Gap, name, s3Policy)
}

func rejectedReplacement(s *story) {
	name, first, second := s.name("app"), s.sharedRun(terraform), s.sharedRun(terraform)
	s.create(first, name)
	s.put(first, name, inline, s3Action)
	s.later()
	s.detach(second, name, inline)
	s.put(second, name, inline)
	s.lost(finding.Gap, name, inline)
	s.wait(time.Minute, time.Hour)
	s.put(s.sharedRun(terraform), name, inline)
	s.sometimes(func() { s.later(); s.put(s.sharedRun(terraform), name, inline, s3Action) })
}

func watchedLoss(s *story) {
	name := s.name("watched")
	s.existing(name, s3Policy)
	s.later()
	s.detach(s.person(), name, s3Policy)
	s.lost(finding.WatchedLoss, name, s3Policy)
	s.sometimes(func() { s.later(); s.attach(s.person(), name, s3Policy) })
}
