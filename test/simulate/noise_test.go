package simulate

import (
	"slices"
	"time"

	"holdfast/internal/core/fact"
)

func (s *story) betweenCalls() {
	s.wait(0, []time.Duration{0, 10 * time.Second, 3 * time.Minute}[s.w.rand.IntN(3)])
}

func (s *story) betweenBursts() {
	s.wait(0, []time.Duration{2 * time.Minute, 40 * time.Minute, max(time.Hour, s.w.late/2)}[s.w.rand.IntN(3)])
}

// noise has a few actors make random calls on a few roles, in bursts, many of them within one second.
func noise(s *story) {
	s.unjudged = true
	dice, shared := s.w.rand, s.customerPolicy("shared")
	names := []string{s.name("a"), s.name("b"), s.name("watched")}
	grants, actions := []fact.Grant{s3Policy, s3Policy, shared, inline}, []string{s3Action, sqsAction, ecrAction}
	actors := []actor{
		s.run("one", terraform), s.run("one", terraform), s.run("two", pulumi), s.run("one", terraform).named("web"),
		s.run("three", cloudFormation), s.run("broker", sdk), s.person(),
	}
	actors[4].stack = "network"
	s.existing(names[0], s3Policy)
	s.existing(names[2], s3Policy)
	s.version(actors[0], shared, sqsAction, ecrAction)
	s.create(actors[dice.IntN(5)], names[1], "stack", "data")
	for range 8 {
		by := actors[dice.IntN(len(actors))]
		for range 1 + dice.IntN(7) {
			name, g, start := names[dice.IntN(len(names))], grants[dice.IntN(len(grants))], s.cursor
			some := actions[dice.IntN(2) : 2+dice.IntN(2)]
			switch n := dice.IntN(20); {
			case n < 6 && g == inline:
				s.put(by, name, g, some...)
			case n < 6:
				s.attach(by, name, g)
			case n < 12:
				s.detach(by, name, g)
			case n < 15:
				s.use(name, some[0])
			case n == 15:
				s.listHolders(by, grants[dice.IntN(3)])
			case n == 16:
				s.version(by, shared, some...)
			case n == 17:
				s.destroy(by, name)
			case n == 18:
				s.create(by, name, "stack", []string{"web", "data"}[dice.IntN(2)])
			default:
				s.tag(by, name, "stack", []string{"web", "data"}[dice.IntN(2)])
			}
			s.cursor = start
			s.betweenCalls()
		}
		s.betweenBursts()
	}
}

// clusterNoise does the same to a cluster's aws-auth, access entries and RBAC.
func clusterNoise(s *story) {
	s.unjudged = true
	dice, c, tenant := s.w.rand, s.cluster(), s.name("tenant")
	names, resources := []string{s.name("node"), s.name("team")}, []string{"pods", "services"}
	for _, name := range names {
		s.existing(name)
	}
	s.then(func() { c.writeAuth("eks:node-manager", "create", names...) })
	s.then(func() { c.writeRole("create", tenant, resources...) })
	s.then(func() { c.writeBinding("create", tenant) })
	for range 6 {
		user, by := []string{"deployer", "kim"}[dice.IntN(2)], s.sharedRun(terraform)
		for range 1 + dice.IntN(5) {
			name, resource := names[dice.IntN(2)], resources[dice.IntN(2)]
			switch n := dice.IntN(14); {
			case n < 4:
				kept := slices.DeleteFunc(slices.Clone(names), func(string) bool { return s.w.chance(0.4) })
				s.then(func() { c.writeAuth(user, "update", kept...) })
			case n < 7:
				s.then(func() { c.authenticate(name) })
			case n == 7:
				s.then(func() { c.toggleEntry(by, name) })
			case n == 8:
				s.delete(by, name)
				s.create(by, name)
			case n == 9:
				s.then(func() { c.writeRole("update", tenant, resource) })
			case n == 10:
				s.then(func() { c.writeBinding(map[bool]string{true: "delete", false: "create"}[c.bound[tenant]], tenant) })
			default:
				s.then(func() { c.list(tenant, resource) })
			}
			s.betweenCalls()
		}
		s.betweenBursts()
	}
}
