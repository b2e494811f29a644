package access

import (
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

// A term, as in a search index, is something that both a statement and a request must have for one to bear on the
// other: an action or its service in a principal's policy, and a principal or its account in a resource's. Whoever has
// many texts and many requests files the texts by term, and so need not decide every pair.

// AnyTerm is every request's.
const AnyTerm = "*"

// TermsOf lists the terms of a text. One that is not known has AnyTerm.
func TermsOf(d *policy.Document) []string {
	if d == nil {
		return []string{AnyTerm}
	}
	var terms []string
	for _, s := range d.Statements {
		terms = append(terms, statementTerms(s)...)
	}
	return distinct(terms)
}

func statementTerms(s policy.Statement) []string {
	if len(s.Principal) > 0 {
		return principalTerms(s.Principal)
	}
	if len(s.NotPrincipal) > 0 || len(s.NotAction) > 0 {
		return []string{AnyTerm}
	}
	var terms []string
	for _, action := range s.Action {
		terms = append(terms, actionTerm(action))
	}
	return terms
}

func distinct(texts []string) []string {
	slices.Sort(texts)
	return slices.Compact(texts)
}

// Terms lists the request's terms.
func (r Request) Terms() []string {
	caller := r.Principal
	named := policy.Principal{"AWS": {caller.ARN}, "Service": {caller.Service}, "Federated": {caller.Provider}}
	return append(principalTerms(named), AnyTerm, strings.ToLower(r.Action), r.service(), r.account())
}

func actionTerm(pattern string) string {
	service := Request{Action: pattern}.service()
	switch {
	case literal(service) == "":
		return AnyTerm
	case literal(pattern) == "":
		return service
	default:
		return strings.ToLower(pattern)
	}
}

func principalTerms(named policy.Principal) []string {
	var terms []string
	for _, name := range named["AWS"] {
		terms = append(terms, strings.ToLower(fact.PlainARN(policy.AccountOf(name))))
	}
	for _, name := range named["Service"] {
		first, _, _ := strings.Cut(name, ".")
		terms = append(terms, first+".amazonaws.com")
	}
	for _, name := range named["Federated"] {
		terms = append(terms, issuerOf(name))
	}
	return terms
}
