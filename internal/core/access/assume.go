package access

import (
	"slices"

	"holdfast/internal/core/policy"
)

// assumptions stand in for the context of a request that nobody has made. Diff tries a request under each set of them in
// which it used to be allowed.
type assumptions struct {
	// given has tests that all hold, and refuted has conditions that each do not.
	given   []policy.Test
	refuted [][]policy.Test
	// met has the conditions that they left undecided, in the order in which those were met.
	met [][]policy.Test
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

// cases divides the assumptions by whether some tests hold, and by the value for which they do.
func (a *assumptions) cases(tests []policy.Test) []*assumptions {
	var all []*assumptions
	for _, way := range policy.Alternatives(tests) {
		all = append(all, &assumptions{given: slices.Concat(a.given, way.Tests), refuted: a.refuted})
	}
	return append(all, &assumptions{given: a.given, refuted: append(slices.Clip(a.refuted), tests)})
}
