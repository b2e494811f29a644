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

// weighted is one call that noise may make, and how often.
type weighted struct {
	weight int
	tell   func()
}

// oneOf tells one of some calls, chosen by weight.
func (s *story) oneOf(calls ...weighted) {
	total := 0
	for _, c := range calls {
		total += c.weight
	}
	n := s.w.rand.IntN(total)
	for _, c := range calls {
		if n < c.weight {
			c.tell()
			return
		}
		n -= c.weight
	}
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
	for range 8 * s.w.noiseLength {
		by := actors[dice.IntN(len(actors))]
		if by.agent == cloudFormation && s.w.chance(0.7) {
			s.operate("UpdateStack", []string{"network", "web"}[dice.IntN(2)], by.role)
		}
		for range 1 + dice.IntN(7) {
			name, g, start := names[dice.IntN(len(names))], grants[dice.IntN(len(grants))], s.cursor
			some := actions[dice.IntN(2) : 2+dice.IntN(2)]
			stack := []string{"web", "data"}[dice.IntN(2)]
			var text []string
			if g == inline {
				text = some
			}
			s.oneOf(
				weighted{6, func() { s.put(by, name, g, text...) }},
				weighted{6, func() { s.detach(by, name, g) }},
				weighted{3, func() { s.use(name, some[0]) }},
				weighted{1, func() { s.listHolders(by, grants[dice.IntN(3)]) }},
				weighted{1, func() { s.version(by, shared, some...) }},
				weighted{1, func() { s.destroy(by, name) }},
				weighted{1, func() { s.create(by, name, "stack", stack) }},
				weighted{1, func() { s.tag(by, name, "stack", stack) }},
			)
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
	for range 6 * s.w.noiseLength {
		user, by := []string{"deployer", "kim"}[dice.IntN(2)], s.sharedRun(terraform)
		for range 1 + dice.IntN(5) {
			name, resource := names[dice.IntN(2)], resources[dice.IntN(2)]
			kept := slices.DeleteFunc(slices.Clone(names), func(string) bool { return s.w.chance(0.4) })
			s.oneOf(
				weighted{4, func() { s.then(func() { c.writeAuth(user, "update", kept...) }) }},
				weighted{3, func() { s.then(func() { c.authenticate(name) }) }},
				weighted{1, func() { s.then(func() { c.toggleEntry(by, name) }) }},
				weighted{1, func() { s.delete(by, name); s.create(by, name) }},
				weighted{1, func() { s.then(func() { c.writeRole("update", tenant, resource) }) }},
				weighted{1, func() { s.then(func() { c.toggleBinding(tenant) }) }},
				weighted{3, func() { s.then(func() { c.list(tenant, resource) }) }},
			)
			s.betweenCalls()
		}
		s.betweenBursts()
	}
}
