package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Same reports whether two documents are known and mean the same: order, Sids, spacing, the case of actions,
// and how permissions are split among statements do not count.
func Same(a, b *Document) bool { return a != nil && b != nil && a.digest == b.digest }

// Digest identifies the document's meaning. It is empty for text that is not known.
func (d *Document) Digest() string {
	if d == nil {
		return ""
	}
	return d.digest
}

// permission is one action on one resource for one principal. A negated list stays whole, behind a "!".
type permission struct {
	effect, action, resource, principal, condition string
}

func (d *Document) permissions() []permission {
	var all []permission
	for _, s := range d.Statements {
		condition := s.Condition.canonical()
		for _, action := range parts(s.Action, s.NotAction) {
			for _, resource := range parts(s.Resource, s.NotResource) {
				for _, principal := range parts(s.Principal.names(), s.NotPrincipal.names()) {
					all = append(all, permission{s.Effect, action, resource, principal, condition})
				}
			}
		}
	}
	return all
}

func parts(plain, negated []string) []string {
	switch {
	case len(negated) > 0:
		return []string{"!" + strings.Join(sortedSet(negated), " ")}
	case len(plain) > 0:
		return plain
	default:
		return []string{""}
	}
}

func sortedSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

// accountRoot matches the ARN that IAM writes in place of a bare account id.
var accountRoot = regexp.MustCompile(`^arn:[^:]+:iam::(\d{12}):root$`)

func (p Principal) names() []string {
	var names []string
	for _, kind := range slices.Sorted(maps.Keys(p)) {
		for _, name := range p[kind] {
			names = append(names, kind+" "+accountRoot.ReplaceAllString(name, "$1"))
		}
	}
	return names
}

func (c Condition) canonical() string {
	var tests []string
	for operator, keys := range c {
		for key, values := range keys {
			tests = append(tests, fmt.Sprintf("%s %s %q", operator, strings.ToLower(key), sortedSet(values)))
		}
	}
	return strings.Join(sortedSet(tests), " ")
}

// covers reports whether p is certain to reach everything that q does.
func (p permission) covers(q permission) bool {
	return p.effect == q.effect && (p.condition == "" || p.condition == q.condition) &&
		includes(p.resource, q.resource) && includes(p.principal, q.principal) &&
		includes(strings.ToLower(p.action), strings.ToLower(q.action))
}

// coverage finds the permissions that cover another. It goes by action first, since a statement's actions times
// its resources can be thousands of permissions, and comparing each pair would take seconds.
type coverage struct {
	byAction map[string][]permission
	wider    map[string][]string // for an action, the keys of byAction that include it
}

func newCoverage(all []permission) coverage {
	c := coverage{map[string][]permission{}, map[string][]string{}}
	for _, p := range all {
		action := strings.ToLower(p.action)
		c.byAction[action] = append(c.byAction[action], p)
	}
	return c
}

// has reports whether some permission covers p. With strictly set, it must also reach more than p does.
func (c coverage) has(p permission, strictly bool) bool {
	action := strings.ToLower(p.action)
	wider, known := c.wider[action]
	if !known {
		wider = slices.DeleteFunc(slices.Collect(maps.Keys(c.byAction)), func(w string) bool { return !includes(w, action) })
		c.wider[action] = wider
	}
	return slices.ContainsFunc(wider, func(key string) bool {
		return slices.ContainsFunc(c.byAction[key], func(w permission) bool { return w.covers(p) && (!strictly || !p.covers(w)) })
	})
}

// includes reports whether one pattern is certain to match all that another does.
func includes(wide, narrow string) bool {
	excluded, negated := strings.CutPrefix(wide, "!")
	switch {
	case wide == narrow || wide == "*":
		return true
	case negated && strings.HasPrefix(narrow, "!"):
		others := strings.Fields(narrow[1:])
		return !slices.ContainsFunc(strings.Fields(excluded), func(e string) bool { return !slices.Contains(others, e) })
	case negated:
		return !slices.ContainsFunc(strings.Fields(excluded), func(e string) bool { return mayOverlap(e, narrow) })
	case strings.HasPrefix(narrow, "!"), !strings.ContainsAny(wide, "*?"):
		return false
	default:
		return Match(wide, narrow) && (!strings.Contains(wide, "?") || !strings.Contains(narrow, "*"))
	}
}

// mayOverlap is false only where two patterns differ before either has a wildcard.
func mayOverlap(a, b string) bool {
	for i := range min(len(a), len(b)) {
		if strings.ContainsAny(a[i:i+1]+b[i:i+1], "*?") {
			return true
		}
		if a[i] != b[i] {
			return false
		}
	}
	return len(a) == len(b) || strings.ContainsAny(a+b, "*")
}

// meaning hashes the permissions that no wider one in the document makes redundant.
func (d *Document) meaning() string {
	set := map[permission]bool{}
	for _, p := range d.permissions() {
		p.action = strings.ToLower(p.action)
		if rest, negated := strings.CutPrefix(p.action, "!"); negated {
			p.action = "!" + strings.Join(sortedSet(strings.Fields(rest)), " ")
		}
		set[p] = true
	}
	var lines []string
	all := newCoverage(slices.Collect(maps.Keys(set)))
	for p := range set {
		if !all.has(p, true) {
			lines = append(lines, fmt.Sprintf("%q", p))
		}
	}
	sum := sha256.Sum256([]byte(strings.Join(sortedSet(lines), "\n")))
	return hex.EncodeToString(sum[:12])
}

// Lost is what a new document no longer allows.
type Lost struct {
	Actions    []string
	Resources  []string
	Principals []string
}

// Any reports whether anything was lost.
func (l Lost) Any() bool { return len(l.Actions) > 0 }

// Compare lists what one known document allowed and the next is not certain to allow, new denials included.
func Compare(before, after *Document) Lost {
	var lost Lost
	if before == nil || after == nil || Same(before, after) {
		return lost
	}
	collect := func(effect string, from, within []permission) {
		kept := newCoverage(within)
		for _, p := range from {
			if p.effect == effect && !kept.has(p, false) {
				lost.Actions = append(lost.Actions, spell(p.action)...)
				lost.Resources = append(lost.Resources, spell(p.resource)...)
				lost.Principals = append(lost.Principals, spell(p.principal)...)
			}
		}
	}
	old, current := before.permissions(), after.permissions()
	collect("Allow", old, current)
	collect("Deny", current, old)
	return Lost{sortedSet(lost.Actions), sortedSet(lost.Resources), sortedSet(lost.Principals)}
}

func spell(part string) []string {
	if rest, negated := strings.CutPrefix(part, "!"); negated {
		return []string{"all but " + rest}
	}
	if part == "" {
		return nil
	}
	return []string{part}
}

// About returns the document's statements that speak of an action.
func (d *Document) About(action string) []Statement {
	if d == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(d.Statements), func(s Statement) bool { return !s.Covers(action) })
}
