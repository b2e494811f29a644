package access

import (
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

// A term alone does not tell apart a thousand texts that each allow one action on another queue, or trust one provider
// for another subject. So a scoped term adds what the statement is confined to: a resource, or a token's subject. Only
// a text that shares a scoped term with a lost permission can give that back.

// anyScope is that of a statement that is not confined, and is every permission's.
const anyScope = ""

// maxScopes bounds a statement's scopes, since each is joined with each of its terms. One with more has anyScope.
const maxScopes = 10

// ScopedTermsOf lists the scoped terms of a text, which is nil if it is not known.
func ScopedTermsOf(d *policy.Document) []string {
	if d == nil {
		return scoped([]string{AnyTerm}, []string{anyScope})
	}
	var all []string
	for _, s := range d.Statements {
		all = append(all, scoped(statementTerms(s), statementScopes(s))...)
	}
	return distinct(all)
}

// ScopedTerms lists the scoped terms of a principal's lost permissions.
func ScopedTerms(principal fact.Requester, lost []Permission) []string {
	var terms []string
	scopes := []string{anyScope, principal.Subject}
	for _, p := range lost {
		terms = append(terms, Request{Principal: principal, Action: p.Action}.Terms()...)
		for start := p.Resource; start != ""; start = toLastSeparator(start[:len(start)-1]) {
			scopes = append(scopes, start)
		}
		for _, t := range p.assumed.given {
			scopes = append(scopes, t.Values...)
		}
	}
	return scoped(distinct(terms), distinct(scopes))
}

func scoped(terms, scopes []string) []string {
	var all []string
	for _, term := range terms {
		for _, scope := range scopes {
			all = append(all, term+" "+strings.ToLower(scope))
		}
	}
	return all
}

// statementScopes lists the subjects that a statement lets in, or else its resources. A pattern stands as its start, up
// to the last separator before any wildcard or variable: arn:aws:s3:::logs/ for arn:aws:s3:::logs/2026-*.
func statementScopes(s policy.Statement) []string {
	scopes := exactSubjects(s)
	if scopes == nil {
		for _, resource := range s.Resource {
			if end := strings.IndexAny(resource, "*?$"); end >= 0 {
				resource = toLastSeparator(resource[:end])
			}
			scopes = append(scopes, resource)
		}
	}
	if len(scopes) == 0 || len(scopes) > maxScopes {
		return []string{anyScope}
	}
	return scopes
}

// exactSubjects lists the subjects that an Allow for the bearers of tokens asks for by name. It is nil for any other
// statement.
func exactSubjects(s policy.Statement) []string {
	isForTokens := len(s.Principal) == 1 && len(s.Principal["Federated"]) > 0
	if !isForTokens || s.IsDeny() {
		return nil
	}
	hasVariable := func(value string) bool { return strings.Contains(value, "$") }
	for _, t := range s.Condition.Tests() {
		isExact := t.Operator() == policy.Operator{Name: "StringEquals"} && !slices.ContainsFunc(t.Values, hasVariable)
		if isExact && strings.HasSuffix(t.Key, ":sub") {
			return t.Values
		}
	}
	return nil
}

func toLastSeparator(arn string) string { return arn[:strings.LastIndexAny(arn, ":/")+1] }
