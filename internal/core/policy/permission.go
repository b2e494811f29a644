package policy

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// The effects that a statement can have.
const (
	effectAllow = "Allow"
	effectDeny  = "Deny"
)

// permission is one action on one resource for one principal: the unit in which documents are compared, so that it
// does not matter how they are split into statements. Each of the three is a pattern, or a negated list, or empty
// where the statement has no such element.
type permission struct {
	effect, action, resource, principal, condition string
}

// negation starts a NotAction, NotResource or NotPrincipal list, which stays whole, joined by spaces.
const negation = "!"

func negate(patterns []string) string { return negation + strings.Join(sortedSet(patterns), " ") }

// The limits on a plan's documents. To compare one takes time and memory for each of its permissions, and to decide a
// call takes time for each of its resources and principals. AWS's quotas on a policy's length keep real ones far below.
const maxPermissions, maxNames = 100_000, 5_000

// TooLarge says what a document that IsTooLarge has.
const TooLarge = "more than the limit of 5,000 resources and principals, or of 100,000 combinations with actions"

// Size counts, without listing them, the permissions of a document, and the resources and principals that it names. The
// document may be nil.
func (d *Document) Size() (permissions, names int) {
	if d == nil {
		return 0, 0
	}
	for _, s := range d.Statements {
		principals := 0
		for _, ofType := range s.Principal {
			principals += len(ofType)
		}
		permissions += max(1, len(s.Action)) * max(1, len(s.Resource)) * max(1, principals)
		names += len(s.Resource) + len(s.NotResource) + principals
	}
	return permissions, names
}

// IsTooLarge reports whether the document, which may be nil, is past a limit.
func (d *Document) IsTooLarge() bool {
	permissions, names := d.Size()
	return permissions > maxPermissions || names > maxNames
}

// permissions multiplies out the document's statements.
func (d *Document) permissions() []permission {
	var all []permission
	for _, s := range d.Statements {
		all = append(all, s.permissions()...)
	}
	return all
}

func (s Statement) permissions() []permission {
	var all []permission
	condition := s.Condition.String()
	resources := parts(s.Resource, s.NotResource)
	principals := parts(s.Principal.names(), s.NotPrincipal.names())
	for _, action := range parts(s.Action, s.NotAction) {
		for _, resource := range resources {
			for _, principal := range principals {
				all = append(all, permission{s.Effect, action, resource, principal, condition})
			}
		}
	}
	return all
}

// parts lists what one element of a statement contributes to its permissions.
func parts(plain, negated []string) []string {
	switch {
	case len(negated) > 0:
		return []string{negate(negated)}
	case len(plain) > 0:
		return plain
	default:
		return []string{""}
	}
}

func sortedSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

// UnknownAccount stands for a plan's own account, where only the deploy will know it.
const UnknownAccount = "<AccountId>"

// accountRoot matches the ARN that IAM writes in place of a bare account id.
var accountRoot = regexp.MustCompile(`^arn:[^:]+:iam::(\d{12}|` + UnknownAccount + `):root$`)

// AccountOf gives the account that a principal names as a whole, by its id or its root user. Any other is given as it
// is.
func AccountOf(principal string) string {
	if !strings.HasSuffix(principal, ":root") {
		return principal
	}
	return accountRoot.ReplaceAllString(principal, "$1")
}

// names lists the principals, each behind its type.
func (p Principal) names() []string {
	var names []string
	for _, kind := range slices.Sorted(maps.Keys(p)) {
		for _, name := range p[kind] {
			names = append(names, kind+" "+AccountOf(name))
		}
	}
	return names
}

// String is equal for two conditions that differ only in order and in the case of their keys.
func (c Condition) String() string { return Wording(c.Tests()) }

// Wording words some tests, each once and in a fixed order.
func Wording(tests []Test) string {
	var words []string
	for _, t := range tests {
		words = append(words, t.String())
	}
	return strings.Join(sortedSet(words), " ")
}

// folded returns the permission with its action in lower case, since IAM ignores the case of actions.
func (p permission) folded() permission {
	p.action = strings.ToLower(p.action)
	if excluded, negated := strings.CutPrefix(p.action, negation); negated {
		p.action = negate(strings.Fields(excluded))
	}
	return p
}

// covers reports whether p is certain to reach everything that q does. Both must be folded.
func (p permission) covers(q permission) bool {
	appliesAsOften := p.condition == "" || p.condition == q.condition
	return p.effect == q.effect && appliesAsOften &&
		includes(p.action, q.action) && includes(p.resource, q.resource) && includes(p.principal, q.principal)
}

// includes reports whether one pattern or negated list is certain to match all that another does.
func includes(wide, narrow string) bool {
	if wide == narrow || wide == "*" {
		return true
	}
	wideExcludes, wideIsNegated := strings.CutPrefix(wide, negation)
	narrowExcludes, narrowIsNegated := strings.CutPrefix(narrow, negation)
	switch {
	case wideIsNegated && narrowIsNegated:
		return isSubset(strings.Fields(wideExcludes), strings.Fields(narrowExcludes))
	case wideIsNegated:
		overlaps := func(excluded string) bool { return mayOverlap(excluded, narrow) }
		return !slices.ContainsFunc(strings.Fields(wideExcludes), overlaps)
	case narrowIsNegated:
		return false
	default:
		return Includes(wide, narrow)
	}
}

func isSubset(some, all []string) bool {
	for _, item := range some {
		if !slices.Contains(all, item) {
			return false
		}
	}
	return true
}

func isWildcard(c byte) bool { return c == '*' || c == '?' }

// mayOverlap is false only where two patterns differ before either has a wildcard.
func mayOverlap(a, b string) bool {
	for i := range min(len(a), len(b)) {
		if isWildcard(a[i]) || isWildcard(b[i]) {
			return true
		}
		if a[i] != b[i] {
			return false
		}
	}
	return len(a) == len(b) || strings.Contains(a+b, "*")
}
