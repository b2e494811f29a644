package simulate

import (
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// These plots are about trust policies, resource policies, workloads' links to their roles, and replacements.

func ownQueuePolicy(s *story) {
	queue, first, second := s.name("jobs"), s.arn(s.name("a")), s.arn(s.name("b"))
	s.share(s.sharedRun(terraform), queue, first)
	s.later()
	s.share(s.sharedRun(terraform), queue, first, second)
	s.later()
	s.share(s.sharedRun(terraform), queue, second)
	s.later()
	by := s.sharedRun(terraform)
	s.share(by, queue)
	s.deleteQueue(by, queue)
}

// host makes a role with a policy and an instance profile.
func (s *story) host(by actor, name string) {
	s.create(by, name)
	s.attach(by, name, s3Policy)
	s.joinProfile(by, name)
}

func replacedWhole(s *story) {
	name, first, second := s.name("app"), s.sharedRun(terraform), s.sharedRun(terraform)
	s.host(first, name)
	s.createFunction(first, name)
	s.permit(first, name, "sns")
	s.later()
	s.leaveProfile(second, name)
	s.destroy(second, name)
	s.deleteFunction(second, name)
	s.host(second, name)
	s.createFunction(second, name)
	s.permit(second, name, "sns")
}

func moveToPodIdentity(s *story) {
	c, name, by := s.cluster(), s.name("web"), s.sharedRun(terraform)
	s.create(by, name)
	s.then(func() { c.writeServiceAccount("deployer", "create", name, true) })
	s.later()
	by = s.sharedRun(terraform)
	s.then(func() { c.toggleAssociation(by, name) })
	s.later()
	s.then(func() { c.writeServiceAccount("deployer", "update", name, false) })
}

func scannerAlwaysDenied(s *story) {
	name := s.name("scanner")
	s.existing(name, s3Policy)
	for hour := range 8 {
		s.use(name, "ce:GetCostAndUsage") // no policy allows it, or another story's rewrite would be a fair lead
		if hour == 4 {
			by := s.sharedRun(terraform)
			s.attach(by, name, sqsPolicy)
			s.detach(by, name, s3Policy)
		}
		s.wait(time.Hour, time.Hour)
	}
}

func queuePolicyFight(s *story) {
	queue, writers := s.name("jobs"), []string{"web", "data"}
	for turn := range 5 + s.w.rand.IntN(4) {
		s.share(s.run(writers[turn%2], terraform), queue, s.arn(s.name(writers[turn%2])))
		if turn == 4 {
			s.lostPart(finding.Flap, fact.NewHolder(fact.Queue, queue), fact.ResourcePolicy.Grant(""),
				func() bool { return !slices.Contains(s.readers[queue], s.arn(s.name("data"))) })
		}
		s.wait(10*time.Minute, 3*time.Hour)
	}
}

// lostPart declares a failure whose length the model does not follow.
func (s *story) lostPart(kind finding.Kind, h fact.Holder, g fact.Grant, harmed func() bool) {
	s.plant(&planted{kind: kind, holder: h, grant: g}, harmed)
}

// readerDropped has a queue's own stack drop a reader that still calls, from this account or from the other.
func readerDropped(s *story) {
	queue, reader, home := s.name("jobs"), s.name("reader"), s.someAccount()
	s.share(s.sharedRun(terraform), queue, s.arn("admin"), home.arn(reader))
	s.later()
	s.share(s.sharedRun(terraform), queue, s.arn("admin"))
	s.wait(0, 30*time.Minute)
	s.read(home, reader, queue)
	s.lostPart(finding.RevokedInUse, fact.NewHolder(fact.Queue, queue), fact.ResourcePolicy.Grant(""),
		func() bool { return !slices.Contains(s.readers[queue], home.arn(reader)) })
	s.sometimes(func() { s.later(); s.share(s.sharedRun(terraform), queue, s.arn("admin"), home.arn(reader)) })
}

func (s *story) someAccount() *account { return []*account{s.account, s.neighbour()}[s.w.rand.IntN(2)] }

// callerDistrusted does the same with a role's trust policy.
func callerDistrusted(s *story) {
	name, caller, home, by := s.name("ledger"), s.name("importer"), s.someAccount(), s.sharedRun(terraform)
	s.existing(name)
	s.roles[name].trust = admitting(assumeAction, "", []string{s.arn("admin")})
	s.trustOnly(by, name, s.arn("admin"), home.arn(caller))
	s.later()
	s.trustOnly(s.sharedRun(terraform), name, s.arn("admin"))
	s.wait(0, 30*time.Minute)
	s.assume(home, caller, name)
	s.lostPart(finding.RevokedInUse, holderNamed(name), fact.Trust, func() bool {
		return !s.trusts(name, home.arn(caller))
	})
	s.sometimes(func() { s.later(); s.trustOnly(s.sharedRun(terraform), name, s.arn("admin"), home.arn(caller)) })
}

func profileEmptied(s *story) {
	name := s.name("host")
	s.host(s.run("owner", terraform), name)
	s.later()
	s.leaveProfile(s.run("other", terraform), name)
	s.lostPart(finding.CrossStackDetach, holderNamed(name), fact.InstanceProfile.Grant(name),
		func() bool { return !s.inProfile[name] })
	s.sometimes(func() { s.later(); s.joinProfile(s.run("owner", terraform), name) })
}

func associationDeleted(s *story) {
	c, name, owner, other := s.cluster(), s.name("web"), s.run("owner", terraform), s.run("other", terraform)
	s.create(owner, name)
	s.then(func() { c.toggleAssociation(owner, name) })
	s.later()
	s.then(func() { c.toggleAssociation(other, name) })
	s.lostPart(finding.CrossStackDetach, fact.NewHolder(fact.ServiceAccount, "apps/"+name), fact.PodIdentity.Grant(name),
		func() bool { return s.associations[name] == "" })
}

func roleReplacedBare(s *story) {
	name, first, second := s.name("app"), s.sharedRun(terraform), s.sharedRun(terraform)
	s.create(first, name)
	s.attach(first, name, s3Policy)
	s.later()
	s.destroy(second, name)
	s.create(second, name)
	s.broke(finding.Replacement, name, s3Policy, s3Action)
	s.sometimes(func() { s.later(); s.use(name, s3Action) })
	s.sometimes(func() { s.later(); s.attach(s.sharedRun(terraform), name, s3Policy) })
}

func functionReplacedBare(s *story) {
	name, first, second := s.name("checkout"), s.sharedRun(terraform), s.sharedRun(terraform)
	s.createFunction(first, name)
	s.permit(first, name, "sns")
	s.later()
	s.deleteFunction(second, name)
	s.createFunction(second, name)
	s.lostPart(finding.Replacement, fact.NewHolder(fact.Function, name), fact.Statement.Grant("sns"),
		func() bool { return len(s.invokers[name]) == 0 })
	s.sometimes(func() { s.later(); s.permit(s.sharedRun(terraform), name, "sns") })
}

// fencedOff has the management account attach an SCP, after which a workload is denied.
func fencedOff(s *story) {
	name := s.name("app")
	s.existing(name, s3Policy)
	s.fence(name, true)
	for range 3 {
		s.wait(0, 5*time.Minute)
		s.useInsideFence(name)
	}
	s.lostPart(finding.NewDenials, holderNamed(name), s.orgPolicy(), func() bool { return s.fenced[name] })
}

// pathNoise has a few actors make random calls on every link between two workloads and a queue.
func pathNoise(s *story) {
	s.unjudged = true
	dice, c, queue := s.w.rand, s.cluster(), s.name("jobs")
	names, services := []string{s.name("a"), s.name("watched")}, []string{"sns", "events"}
	homes := []*account{s.account, s.neighbour()}
	principals := []string{s.arn(names[0]), s.arn(names[1]), s.neighbour().arn(names[0])}
	actors := []actor{s.run("one", terraform), s.run("one", terraform), s.run("two", pulumi), s.person()}
	for _, name := range names {
		s.host(actors[0], name)
		s.trustOnly(actors[0], name, principals...)
		s.createFunction(actors[0], name)
	}
	s.share(actors[0], queue, principals...)
	for range 8 * s.w.noiseLength {
		by := actors[dice.IntN(len(actors))]
		for range 1 + dice.IntN(5) {
			name, service, home := names[dice.IntN(2)], services[dice.IntN(2)], homes[dice.IntN(2)]
			some := slices.DeleteFunc(slices.Clone(principals), func(string) bool { return s.w.chance(0.4) })
			verb, heads := []string{"create", "update", "update", "delete"}[dice.IntN(4)], s.w.chance(0.5)
			repeat := func(call func()) {
				for range 1 + dice.IntN(4) {
					call()
				}
			}
			s.oneOf(
				weighted{4, func() { s.share(by, queue, some...) }},
				weighted{3, func() { repeat(func() { s.read(home, names[0], queue) }) }},
				weighted{3, func() { s.trustOnly(by, name, append(some, s.arn("admin"))...) }},
				weighted{3, func() { repeat(func() { s.assume(home, names[0], name) }) }},
				weighted{3, func() { s.then(func() { s.setProfile(by, name, !s.inProfile[name]) }) }},
				weighted{2, func() { s.permit(by, name, service) }},
				weighted{1, func() { s.unpermit(by, name, service) }},
				weighted{1, func() { s.deleteFunction(by, name); s.createFunction(by, name) }},
				weighted{2, func() { s.leaveProfile(by, name); s.destroy(by, name); s.create(by, name) }},
				weighted{2, func() { s.attach(by, name, s3Policy) }},
				weighted{2, func() { repeat(func() { s.use(name, s3Action) }) }},
				weighted{2, func() { s.then(func() { c.toggleAssociation(by, name) }) }},
				weighted{2, func() { s.then(func() { c.writeServiceAccount(by.role, verb, name, heads) }) }},
				weighted{1, func() { s.deleteQueue(by, queue) }},
				weighted{1, func() { s.fence(name, heads) }},
				weighted{1, func() { repeat(func() { s.useInsideFence(name) }) }},
			)
			s.betweenCalls()
		}
		s.betweenBursts()
	}
}
