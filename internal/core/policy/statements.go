package policy

import (
	"iter"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
)

// This file looks statements up. What they add up to is for package access to decide.

// IsDeny reports whether the statement's effect is Deny.
func (s *Statement) IsDeny() bool { return s.Effect == effectDeny }

// HasDeny reports whether the document, which may be nil, has a Deny statement.
func (d *Document) HasDeny() bool {
	return d != nil && slices.ContainsFunc(d.Statements, func(s Statement) bool { return s.IsDeny() })
}

// HasVariables reports whether ${...} is a variable in the document, as it is from version 2012-10-17.
func (d *Document) HasVariables() bool { return d.variables }

// Tests reports whether the statement's condition tests a key, which is in lower case.
func (s *Statement) Tests(key string) bool {
	return slices.ContainsFunc(s.Condition.Tests(), func(t Test) bool { return t.Key == key })
}

// actionList is a statement's Action or NotAction in lower case, ready to be searched. AWS's own policies list
// thousands.
type actionList struct {
	plain map[string]bool
	// patterns has those with a wildcard, by their service, or under "" if the service has one too.
	patterns map[string][]string
}

func (d *Document) listActions() []actionList {
	lists := make([]actionList, len(d.Statements))
	for i, s := range d.Statements {
		lists[i] = actionList{map[string]bool{}, map[string][]string{}}
		for _, action := range slices.Concat(s.Action, s.NotAction) {
			action = strings.ToLower(action)
			service, _, _ := strings.Cut(action, ":")
			switch {
			case !strings.ContainsAny(action, "*?"):
				lists[i].plain[action] = true
			case strings.ContainsAny(service, "*?"):
				lists[i].patterns[""] = append(lists[i].patterns[""], action)
			default:
				lists[i].patterns[service] = append(lists[i].patterns[service], action)
			}
		}
	}
	return lists
}

func (l actionList) has(action string) bool {
	service, _, _ := strings.Cut(action, ":")
	fits := func(pattern string) bool { return Includes(pattern, action) }
	return l.plain[action] || slices.ContainsFunc(l.patterns[service], fits) || slices.ContainsFunc(l.patterns[""], fits)
}

// About yields the statements of a document, which may be nil, that speak of an action.
func (d *Document) About(action string) iter.Seq[*Statement] {
	return func(yield func(*Statement) bool) {
		if d == nil {
			return
		}
		action := strings.ToLower(action)
		for i, list := range d.actions() {
			s := &d.Statements[i]
			if list.has(action) != (len(s.NotAction) > 0) && !yield(s) {
				return
			}
		}
	}
}

// SpeaksOf reports whether a document, which may be nil, has any statement about an action.
func (d *Document) SpeaksOf(action string) bool {
	for range d.About(action) {
		return true
	}
	return false
}

// allows lists the Allow statements of a document, which may be nil.
func (d *Document) allows() []Statement {
	if d == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(d.Statements), func(s Statement) bool { return s.IsDeny() })
}

// Principals lists, in order, the principals of one type that the document's Allow statements name.
func (d *Document) Principals(kind string) []string {
	var names []string
	for _, s := range d.allows() {
		names = append(names, s.Principal[kind]...)
	}
	return sortedSet(names)
}

// Named lists, in order, the ARNs of the roles, users and OIDC providers that the document's Allow statements name.
func (d *Document) Named() []string {
	names := sortedSet(slices.Concat(d.Principals("AWS"), d.Principals("Federated")))
	return slices.DeleteFunc(names, func(name string) bool {
		_, isHolder := fact.HolderOfARN(name)
		return !isHolder && !strings.Contains(name, ":oidc-provider/")
	})
}

// TokenSubjects lists the patterns that the document's Allow statements ask of a token's subject.
func (d *Document) TokenSubjects() []string {
	var subjects []string
	for _, s := range d.allows() {
		for _, t := range s.Condition.Tests() {
			if strings.HasSuffix(t.Key, ":sub") && !t.Operator().Negated {
				subjects = append(subjects, t.Values...)
			}
		}
	}
	return subjects
}

// NamesService reports whether the document, which may be nil, names an action of the same service as another.
func (d *Document) NamesService(action string) bool {
	if d == nil {
		return false
	}
	prefix := serviceOf(action) + ":"
	isOfService := func(pattern string) bool { return strings.HasPrefix(strings.ToLower(pattern), prefix) }
	return slices.ContainsFunc(d.Statements, func(s Statement) bool { return slices.ContainsFunc(s.Action, isOfService) })
}

// IsAddedDeny reports whether a statement is a Deny that one document has and an earlier one lacks, whatever its Sid.
func IsAddedDeny(deny Statement, was, now *Document) bool {
	isIt := func(s Statement) bool {
		s.Sid = deny.Sid
		return s.String() == deny.String()
	}
	return deny.IsDeny() && slices.ContainsFunc(now.Statements, isIt) && !slices.ContainsFunc(was.Statements, isIt)
}
