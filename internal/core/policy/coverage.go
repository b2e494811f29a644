package policy

import (
	"iter"
	"slices"
	"strings"
)

// coverage is a set of folded permissions that can list those which cover a given one.
//
// A statement's actions times its resources can be thousands of permissions, so comparing each pair would take
// seconds. But a pattern can only include text that starts with its stem: its part before the first wildcard. So
// each permission is filed under the stems of its action, resource and principal, and a search looks only under the
// stems that its own three start with.
type coverage struct {
	filed                          map[permission][]permission // the keys hold stems
	actions, resources, principals stems
}

func newCoverage(all []permission) *coverage {
	c := &coverage{filed: map[permission][]permission{}}
	for _, p := range all {
		c.add(p.folded())
	}
	return c
}

func (c *coverage) add(p permission) {
	key := p
	key.action = c.actions.add(p.action)
	key.resource = c.resources.add(p.resource)
	key.principal = c.principals.add(p.principal)
	if !slices.Contains(c.filed[key], p) {
		c.filed[key] = append(c.filed[key], p)
	}
}

// covering yields the permissions in the set that cover a folded one.
func (c *coverage) covering(p permission) iter.Seq[permission] {
	return func(yield func(permission) bool) {
		for _, key := range c.keysFor(p) {
			for _, wider := range c.filed[key] {
				if wider.covers(p) && !yield(wider) {
					return
				}
			}
		}
	}
}

// keysFor lists the keys under which a permission that covers p could be filed.
func (c *coverage) keysFor(p permission) []permission {
	var keys []permission
	resources, principals := c.resources.starting(p.resource), c.principals.starting(p.principal)
	for _, action := range c.actions.starting(p.action) {
		for _, resource := range resources {
			for _, principal := range principals {
				keys = append(keys, permission{p.effect, action, resource, principal, ""})
				if p.condition != "" {
					keys = append(keys, permission{p.effect, action, resource, principal, p.condition})
				}
			}
		}
	}
	return keys
}

// has reports whether some permission in the set covers a folded one.
func (c *coverage) has(p permission) bool {
	for range c.covering(p) {
		return true
	}
	return false
}

// hasWider reports whether some permission in the set covers a folded one and reaches more than it does.
func (c *coverage) hasWider(p permission) bool {
	for wider := range c.covering(p) {
		if !p.covers(wider) {
			return true
		}
	}
	return false
}

// stems is a set of the stems of some patterns. The zero value is empty.
type stems struct {
	known   map[string]bool
	lengths []int // in order, each once
}

// add puts a pattern's stem in the set, and returns it. A negated list may match any text, so its stem is empty.
func (s *stems) add(pattern string) string {
	stem := pattern
	if strings.HasPrefix(pattern, negation) {
		stem = ""
	} else if end := strings.IndexAny(pattern, "*?"); end >= 0 {
		stem = pattern[:end]
	}
	if s.known == nil {
		s.known = map[string]bool{}
	}
	s.known[stem] = true
	if at, found := slices.BinarySearch(s.lengths, len(stem)); !found {
		s.lengths = slices.Insert(s.lengths, at, len(stem))
	}
	return stem
}

// starting lists the stems in the set that a text starts with.
func (s *stems) starting(text string) []string {
	var found []string
	for _, length := range s.lengths {
		if length <= len(text) && s.known[text[:length]] {
			found = append(found, text[:length])
		}
	}
	return found
}
