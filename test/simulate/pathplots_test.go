package simulate

import (
	"slices"
	"time"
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
		s.use(name, ecrAction)
		if hour == 4 {
			by := s.sharedRun(terraform)
			s.attach(by, name, sqsPolicy)
			s.detach(by, name, s3Policy)
		}
		s.wait(time.Hour, time.Hour)
	}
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
