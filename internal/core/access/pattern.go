package access

import (
	"slices"
	"strings"

	"holdfast/internal/core/policy"
)

// intersect returns patterns that between them match just the texts which two patterns both match.
func intersect(a, b string) []string {
	switch {
	case policy.Includes(a, b):
		return []string{b}
	case policy.Includes(b, a):
		return []string{a}
	case !strings.ContainsAny(a, "*?") || !strings.ContainsAny(b, "*?") || !startAlike(a, b):
		return nil
	}
	return widest((&intersection{a: a, b: b, known: map[[2]int][]string{}}).from(0, 0))
}

// startAlike is false where two patterns differ before either has a wildcard, as nearly all pairs do.
func startAlike(a, b string) bool {
	n := min(strings.IndexAny(a, "*?"), strings.IndexAny(b, "*?"))
	return a[:n] == b[:n]
}

// intersection goes through two patterns together, and remembers the result for each pair of places in them.
type intersection struct {
	a, b  string
	known map[[2]int][]string
}

func (x *intersection) from(i, j int) []string {
	found, isKnown := x.known[[2]int{i, j}]
	if !isKnown {
		found = widest(x.step(i, j))
		x.known[[2]int{i, j}] = found
	}
	return found
}

// step takes one character. A * either ends there, or takes what the other pattern has next.
func (x *intersection) step(i, j int) []string {
	a, b := x.a[i:], x.b[j:]
	if a == "" || b == "" {
		return slices.DeleteFunc([]string{""}, func(string) bool { return strings.Trim(a+b, "*") != "" })
	}
	switch {
	case a[0] == '*' && b[0] == '*':
		return prefixed("*", slices.Concat(x.from(i+1, j), x.from(i, j+1)))
	case a[0] == '*':
		return slices.Concat(x.from(i+1, j), prefixed(b[:1], x.from(i, j+1)))
	case b[0] == '*':
		return slices.Concat(x.from(i, j+1), prefixed(a[:1], x.from(i+1, j)))
	case a[0] == '?':
		return prefixed(b[:1], x.from(i+1, j+1))
	case b[0] == '?' || a[0] == b[0]:
		return prefixed(a[:1], x.from(i+1, j+1))
	default:
		return nil
	}
}

func prefixed(prefix string, patterns []string) []string {
	all := make([]string, len(patterns))
	for i, p := range patterns {
		all[i] = prefix + p
		if prefix == "*" && strings.HasPrefix(p, "*") {
			all[i] = p
		}
	}
	return all
}

// widest drops each pattern that another includes.
func widest(patterns []string) []string {
	var kept []string
	for _, p := range patterns {
		if !slices.ContainsFunc(kept, func(wider string) bool { return policy.Includes(wider, p) }) {
			kept = append(slices.DeleteFunc(kept, func(narrower string) bool { return policy.Includes(p, narrower) }), p)
		}
	}
	return kept
}

// intersectARNs is intersect for resources, whose wildcards stay within the first five segments.
func intersectARNs(a, b string) []string {
	switch {
	case matchARN(a, b):
		return []string{b}
	case matchARN(b, a):
		return []string{a}
	}
	first, second := strings.SplitN(a, ":", arnSegments), strings.SplitN(b, ":", arnSegments)
	if len(first) < arnSegments || len(second) < arnSegments {
		return intersect(a, b)
	}
	all := []string{""}
	for i := range arnSegments {
		var longer []string
		for _, segment := range intersect(first[i], second[i]) {
			for _, start := range all {
				longer = append(longer, start+":"+segment)
			}
		}
		all = longer
	}
	for i := range all {
		all[i] = all[i][1:]
	}
	return all
}

// padded gives a pattern that stops early with a wildcard the segments that it leaves out.
func padded(pattern string) string {
	missing := arnSegments - 1 - strings.Count(pattern, ":")
	if pattern == "*" || missing <= 0 || !strings.HasSuffix(pattern, "*") {
		return pattern
	}
	return pattern + strings.Repeat(":*", missing)
}

// maxParts bounds how finely one pattern is split. Only patterns with many wildcards each come near it.
const maxParts = 4000

// split returns a pattern, and all its intersections with any number of some others. It reports false if there are
// too many.
func split(pattern string, others []string, intersect func(a, b string) []string) ([]string, bool) {
	parts, seen := []string{pattern}, map[string]bool{pattern: true}
	for i := 0; i < len(parts); i++ {
		if !strings.ContainsAny(parts[i], "*?") {
			continue
		}
		for _, other := range others {
			for _, part := range intersect(parts[i], other) {
				if !seen[part] {
					parts, seen[part] = append(parts, part), true
				}
			}
		}
		if len(parts) > maxParts+len(others) {
			return nil, false
		}
	}
	return parts, true
}
