package access

import (
	"maps"
	"slices"
	"strings"
)

// patternSet finds, among many patterns, the few that may overlap a given one. Two patterns can overlap only if the
// stem of one starts with that of the other, where a stem is the part before the first wildcard, in lower case.
type patternSet struct {
	byStem map[string][]string
	stems  []string // in order
	// lengths has each length that a stem has, in order.
	lengths []int
}

func newPatternSet(patterns []string) *patternSet {
	s := &patternSet{byStem: map[string][]string{}}
	for _, p := range slices.Compact(slices.Sorted(slices.Values(patterns))) {
		stem := stemOf(p)
		s.byStem[stem] = append(s.byStem[stem], p)
		s.lengths = append(s.lengths, len(stem))
	}
	s.stems = slices.Sorted(maps.Keys(s.byStem))
	s.lengths = slices.Compact(slices.Sorted(slices.Values(s.lengths)))
	return s
}

func stemOf(pattern string) string {
	if end := strings.IndexAny(pattern, "*?"); end >= 0 {
		pattern = pattern[:end]
	}
	return strings.ToLower(pattern)
}

// around lists the patterns that may include one.
func (s *patternSet) around(pattern string) []string {
	var found []string
	stem := stemOf(pattern)
	for _, length := range s.lengths {
		if length <= len(stem) {
			found = append(found, s.byStem[stem[:length]]...)
		}
	}
	return found
}

// near lists the patterns that may overlap one.
func (s *patternSet) near(pattern string) []string {
	found, stem := s.around(pattern), stemOf(pattern)
	first, _ := slices.BinarySearch(s.stems, stem+"\x00")
	for _, longer := range s.stems[first:] {
		if !strings.HasPrefix(longer, stem) {
			break
		}
		found = append(found, s.byStem[longer]...)
	}
	return found
}

func (s *patternSet) isNearAny(patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return len(s.near(pattern)) > 0 })
}

// maxIntersections bounds the work of one split. Only thousands of patterns that start alike, or patterns with many
// wildcards each, come near it.
const maxIntersections = 500_000

// split returns some patterns, and all their intersections with any number of those in the set. It reports false if
// that takes too many intersections.
func (s *patternSet) split(patterns []string, intersect func(a, b string) []string) ([]string, bool) {
	var parts []string
	seen := map[string]bool{}
	add := func(more []string) {
		for _, part := range more {
			if !seen[part] {
				parts, seen[part] = append(parts, part), true
			}
		}
	}
	add(patterns)
	left := maxIntersections
	for i := 0; i < len(parts); i++ {
		if !strings.ContainsAny(parts[i], "*?") {
			continue
		}
		others := s.near(parts[i])
		left -= len(others)
		if left < 0 {
			return nil, false
		}
		for _, other := range others {
			add(intersect(parts[i], other))
		}
	}
	return parts, true
}
