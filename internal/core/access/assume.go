package access

import (
	"slices"

	"holdfast/internal/core/policy"
)

// assumptions stand in for the context of a request that nobody has made. Diff tries a request under each set of them
// in which it used to be allowed.
type assumptions struct {
	// given has tests that all hold, and refuted has conditions that each do not.
	given   []policy.Test
	refuted [][]policy.Test
	// met has the conditions that they left undecided, in the order in which those were met.
	met [][]policy.Test
	// depth counts the conditions that have been assumed one way or the other.
	depth int
}

// holds decides the tests of a condition that the context does not. The assumptions may be nil.
func (a *assumptions) holds(tests []policy.Test) truth {
	if a == nil {
		return maybe
	}
	if policy.Implies(a.given, tests) {
		return yes
	}
	together := slices.Concat(a.given, tests)
	if slices.ContainsFunc(a.refuted, func(c []policy.Test) bool { return policy.Implies(together, c) }) {
		return no
	}
	a.met = append(a.met, tests)
	return maybe
}

// cases divides the assumptions by whether some tests hold, and by the value for which they do. To assume a test one
// way is to assume its opposite the other, so an Allow under IpAddress equals an Allow and a Deny under NotIpAddress.
func (a *assumptions) cases(tests []policy.Test) []*assumptions {
	var all []*assumptions
	for _, way := range policy.Alternatives(tests) {
		holds := &assumptions{given: slices.Concat(a.given, way.Tests), refuted: slices.Clip(a.refuted), depth: a.depth + 1}
		for _, t := range way.Tests {
			if opposite, hasOne := t.Opposite(); hasOne {
				holds.refuted = append(holds.refuted, []policy.Test{opposite})
			}
		}
		all = append(all, holds)
	}
	refuted := append(slices.Clip(a.refuted), tests)
	fails := &assumptions{given: slices.Clip(a.given), refuted: refuted, depth: a.depth + 1}
	if opposite, hasOne := tests[0].Opposite(); hasOne && len(tests) == 1 {
		fails.given = append(fails.given, opposite)
	}
	return append(all, fails)
}
