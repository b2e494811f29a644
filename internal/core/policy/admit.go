package policy

import (
	"slices"
	"strings"

	"holdfast/internal/core/fact"
)

// Visit is a request as a trust policy or a resource's policy sees it.
type Visit struct {
	Request
	Visitor fact.Visitor
	// ByNameOnly leaves out the statements that admit the visitor's whole account. Those only hand the decision to
	// the visitor's own policies.
	ByNameOnly bool
}

// Admit decides a visit by the texts of one role or resource.
func Admit(policies []Named, v Visit) Answer {
	var answer Answer
	var allow, deny hit
	for _, p := range policies {
		if p.Document == nil {
			answer.Unread = append(answer.Unread, p.Name)
			continue
		}
		for i := range p.Document.Statements {
			s := &p.Document.Statements[i]
			found := hit{s.admits(v, p.Document.variables), p.Name, s}
			if s.Effect == effectAllow {
				allow = allow.or(found)
			} else {
				deny = deny.or(found)
			}
		}
	}
	var by hit
	switch {
	case deny.truth == yes:
		answer.Decision, by = ExplicitDeny, deny
	case allow.truth == no:
		answer.Decision = NotAllowed
	case allow.truth == maybe:
		answer.Decision, by = Undecided, allow
	case deny.truth == maybe:
		answer.Decision, by = Undecided, deny
	default:
		answer.Decision, by = Allowed, allow
	}
	answer.Policy, answer.Statement = by.policy, by.statement
	return answer
}

// admits says whether the statement applies to a visit. A trust policy names no resource.
func (s *Statement) admits(v Visit, variables bool) truth {
	if !s.Covers(v.Action) {
		return no
	}
	v.ByNameOnly = v.ByNameOnly && s.Effect == effectAllow
	who := s.Principal.includes(v)
	if len(s.NotPrincipal) > 0 {
		who = s.NotPrincipal.includes(v).not()
	}
	fits := func(p string) truth { return matchResource(p, v.Request, variables) }
	what := yes
	switch {
	case len(s.Resource) > 0:
		what = anyOf(s.Resource, fits)
	case len(s.NotResource) > 0:
		what = anyOf(s.NotResource, fits).not()
	}
	return min(who, what, s.Condition.holdsFor(v.Visitor))
}

func (p Principal) includes(v Visit) truth {
	visitor := v.Visitor
	everyone := truthOf(slices.Contains(p["AWS"], "*"))
	switch {
	case visitor.Provider != "":
		isIssuer := func(name string) truth { return truthOf(issuerOf(name) == issuerOf(visitor.Provider)) }
		return max(everyone, anyOf(p["Federated"], isIssuer))
	case visitor.Service != "":
		return max(everyone, anyOf(p["Service"], func(name string) truth { return sameService(name, visitor.Service) }))
	}
	arn, _ := fact.ParseARN(visitor.ARN)
	return anyOf(p["AWS"], func(name string) truth {
		switch {
		case name == "*":
			return yes
		case accountRoot.ReplaceAllString(name, "$1") == arn.Account:
			return truthOf(!v.ByNameOnly)
		case !strings.EqualFold(fact.PlainARN(name), visitor.ARN):
			return no
		case strings.Contains(name, ":assumed-role/"):
			return maybe // it names one session
		default:
			return yes
		}
	})
}

// sameService compares two service principals. Some have a form with a region, which a log may leave out.
func sameService(a, b string) truth {
	first, _, _ := strings.Cut(a, ".")
	switch {
	case a == b:
		return yes
	case strings.HasPrefix(b, first+"."):
		return maybe
	default:
		return no
	}
}

// issuerOf gives an OIDC provider's host and path, from its ARN or from the same text.
func issuerOf(provider string) string {
	if _, issuer, isARN := strings.Cut(provider, ":oidc-provider/"); isARN {
		return issuer
	}
	return provider
}

// Named lists, in order, the ARNs of the roles, users and OIDC providers that the document's Allow statements name.
func (d *Document) Named() []string {
	if d == nil {
		return nil
	}
	var arns []string
	for _, s := range d.Statements {
		if s.Effect != effectAllow {
			continue
		}
		for _, name := range s.Principal["AWS"] {
			if _, isHolder := fact.HolderOfARN(name); isHolder {
				arns = append(arns, name)
			}
		}
		for _, name := range s.Principal["Federated"] {
			if strings.Contains(name, ":oidc-provider/") {
				arns = append(arns, name)
			}
		}
	}
	return sortedSet(arns)
}
