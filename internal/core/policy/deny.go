package policy

import (
	"slices"
	"strings"
)

// HasDeny reports whether the document, which may be nil, has a Deny statement.
func (d *Document) HasDeny() bool {
	return len(d.denies(func(*Statement) truth { return yes })) > 0
}

// Denying lists the Deny statements of an identity policy, which may be nil, that may apply to a request.
func (d *Document) Denying(req Request) []Statement {
	return d.denies(func(s *Statement) truth { return s.applies(req, d.variables) })
}

// Refusing is Denying for a trust or resource policy.
func (d *Document) Refusing(v Visit) []Statement {
	return d.denies(func(s *Statement) truth { return s.admits(v, d.variables) })
}

func (d *Document) denies(applies func(*Statement) truth) []Statement {
	if d == nil {
		return nil
	}
	var found []Statement
	for i := range d.Statements {
		if s := &d.Statements[i]; s.Effect == effectDeny && applies(s) != no {
			found = append(found, *s)
		}
	}
	return found
}

// RevokesSessions reports whether the statement is the one that ends a role's older sessions, and so lets a workload
// that signs in again go on.
func (s *Statement) RevokesSessions() bool {
	return slices.ContainsFunc(s.Condition.tests(), func(t test) bool { return t.key == "aws:tokenissuetime" })
}

// Mentions reports whether the document, which may be nil, names an action of the same service as another.
func (d *Document) Mentions(action string) bool {
	if d == nil {
		return false
	}
	service, _, _ := strings.Cut(strings.ToLower(action), ":")
	isOfService := func(pattern string) bool { return strings.HasPrefix(strings.ToLower(pattern), service+":") }
	return slices.ContainsFunc(d.Statements, func(s Statement) bool { return slices.ContainsFunc(s.Action, isOfService) })
}
