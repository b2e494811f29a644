package simulate

import (
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// These plots are about users, groups and permissions boundaries.

// team makes a user who is in a group that has one policy.
func (s *story) team(by actor) (user, group string) {
	user, group = s.name("kai-user"), s.name("dev-group")
	s.create(by, group)
	s.attach(by, group, s3Policy)
	s.create(by, user)
	s.attach(by, user, membership(group))
	return user, group
}

func offboarding(s *story) {
	user, _ := s.team(s.sharedRun(terraform))
	s.later()
	s.destroy(s.sharedRun(terraform), user)
}

func moveBetweenGroups(s *story) {
	user, old := s.team(s.sharedRun(terraform))
	s.later()
	by, group := s.sharedRun(terraform), s.name("ops-group")
	s.create(by, group)
	s.attach(by, group, s3Policy)
	s.attach(by, user, membership(group))
	s.detach(by, user, membership(old))
	s.use(user, s3Action)
}

// bounded makes a role with two policies, and a boundary that allows some actions.
func (s *story) bounded(name string, actions ...string) fact.Grant {
	by, boundary := s.sharedRun(terraform), s.customerPolicy("boundary")
	s.version(by, boundary, actions...)
	s.create(by, name)
	s.bound(by, name, boundary)
	s.put(by, name, inline, s3Action, sqsAction)
	return boundary
}

func boundaryWidened(s *story) {
	name := s.name("app")
	boundary := s.bounded(name, s3Action)
	s.later()
	s.version(s.sharedRun(terraform), boundary, s3Action, sqsAction)
	s.use(name, sqsAction)
	s.later()
	s.bound(s.sharedRun(terraform), name, "")
}

func boundaryNarrowed(s *story) {
	name := s.name("app")
	boundary := s.bounded(name, s3Action, sqsAction)
	s.later()
	s.version(s.sharedRun(terraform), boundary, s3Action)
	s.wait(0, time.Hour)
	s.use(name, sqsAction)
	s.broke(finding.RevokedInUse, name, fact.Boundary, sqsAction)
	s.sometimes(func() { s.later(); s.then(func() { s.setDefault(s.person(), boundary, 1) }) })
}

// Two stacks each make their own version of a boundary the default. No event names the role, and nobody is denied.
func boundaryAlternates(s *story) {
	name := s.name("app")
	boundary := s.bounded(name, s3Action)
	s.later()
	s.version(s.run("security", terraform), boundary, sqsAction)
	for turn := range 3 + s.w.rand.IntN(12) {
		s.wait(10*time.Minute, max(time.Hour, s.w.late/8))
		by := s.run([]string{"platform", "security"}[turn%2], terraform)
		s.then(func() { s.setDefault(by, boundary, 1+turn%2) })
		if turn == 2 {
			s.broke(finding.Flap, name, fact.Boundary, sqsAction)
		}
	}
}

// An exclusive list of members and a separate membership undo each other.
func membershipFight(s *story) {
	user, group := s.team(s.run("onboarding", terraform))
	for cycle := range 2 + s.w.rand.IntN(3) {
		s.wait(20*time.Minute, time.Hour)
		s.detach(s.run("groups", terraform), user, membership(group))
		s.sometimes(func() { s.use(user, s3Action) })
		s.wait(20*time.Minute, time.Hour)
		s.attach(s.run("onboarding", terraform), user, membership(group))
		if cycle == 1 {
			s.lost(finding.Flap, user, membership(group))
		}
	}
}

// Another stack takes a group's policy. A member who is then denied is part of the group's finding.
func groupStripped(s *story) {
	user, group := s.team(s.sharedRun(terraform).named(s.name("people")))
	s.later()
	s.detach(s.sharedRun(terraform).named(s.name("data")), group, s3Policy)
	s.lost(finding.CrossStackDetach, group, s3Policy)
	s.wait(0, time.Hour)
	s.use(user, s3Action)
	s.broke(finding.CrossStackDetach, user, s3Policy, s3Action)
	s.sometimes(func() { s.later(); s.attach(s.person(), group, s3Policy) })
}

// peopleNoise has a few actors make random calls on two users, their group and their boundaries.
func peopleNoise(s *story) {
	s.unjudged = true
	dice := s.w.rand
	actors := []actor{s.run("one", terraform), s.run("two", pulumi), s.run("one", terraform).named("web"), s.person()}
	user, group := s.team(actors[0])
	users := []string{user, s.name("watched-user")}
	s.existing(users[1], membership(group))
	boundaries := []fact.Grant{s.customerPolicy("wide"), s.customerPolicy("narrow"), ""}
	s.version(actors[0], boundaries[0], s3Action, sqsAction)
	s.version(actors[0], boundaries[0], s3Action)
	s.version(actors[0], boundaries[1], sqsAction)
	actions := []string{s3Action, sqsAction}

	for range 6 * s.w.noiseLength {
		by := actors[dice.IntN(len(actors))]
		for range 1 + dice.IntN(6) {
			user, action, version, start := users[dice.IntN(2)], actions[dice.IntN(2)], 1+dice.IntN(2), s.cursor
			s.oneOf(
				weighted{2, func() { s.attach(by, user, membership(group)) }},
				weighted{2, func() { s.detach(by, user, membership(group)) }},
				weighted{2, func() { s.attach(by, group, s3Policy) }},
				weighted{2, func() { s.detach(by, group, s3Policy) }},
				weighted{1, func() { s.put(by, group, inline, action) }},
				weighted{2, func() { s.bound(by, user, boundaries[dice.IntN(3)]) }},
				weighted{2, func() { s.then(func() { s.setDefault(by, boundaries[0], version) }) }},
				weighted{4, func() { s.use(user, action) }},
			)
			s.cursor = start
			s.betweenCalls()
		}
		s.betweenBursts()
	}
}
