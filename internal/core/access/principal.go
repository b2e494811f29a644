package access

import (
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

// naming is how a statement names the caller: in any way; as itself, and not only by its account; and as the user or the
// one session that it is, which a boundary does not cap.
type naming struct{ any, named, unbounded truth }

func (n naming) or(other naming) naming {
	return naming{max(n.any, other.any), max(n.named, other.named), max(n.unbounded, other.unbounded)}
}

// naming reads a statement's principals. Only a resource's policy has any that matter: an RCP's is always everyone.
func (e *evaluation) naming(s *policy.Statement, layer fact.Layer) naming {
	switch {
	case layer != fact.ResourceLayer:
		return naming{any: yes}
	case len(s.NotPrincipal) == 0:
		return e.among(s.Principal)
	case s.IsDeny() && len(e.identity.Boundary.Policies) > 0:
		return naming{any: yes} // AWS denies whoever has a boundary, though the list excepts them
	default:
		return everyone.where(e.among(s.NotPrincipal).any.not())
	}
}

// where is the naming where some condition holds.
func (n naming) where(condition truth) naming {
	return naming{min(n.any, condition), min(n.named, condition), min(n.unbounded, condition)}
}

// everyone is how * names a caller: as whatever it is, which for a role is the session.
var everyone = naming{yes, yes, yes}

func (e *evaluation) among(listed policy.Principal) naming {
	caller := e.Principal
	if slices.Contains(listed["AWS"], "*") {
		return everyone
	}
	switch {
	case caller.Provider != "":
		isIssuer := func(name string) truth { return truthOf(issuerOf(name) == issuerOf(caller.Provider)) }
		return everyone.where(min(anyOf(listed["Federated"], isIssuer), anyOf(e.target.Replaced, isIssuer).not()))
	case caller.Service != "":
		return everyone.where(anyOf(listed["Service"], func(name string) truth { return sameService(name, caller.Service) }))
	}
	var found naming
	for _, name := range listed["AWS"] {
		found = found.or(e.namedBy(name))
	}
	return found
}

// namedBy reads one account, role, user or session in a policy.
func (e *evaluation) namedBy(name string) naming {
	caller := e.Principal.ARN
	isCaller := func(arn string) bool { return strings.EqualFold(fact.PlainARN(arn), caller) }
	switch {
	case policy.AccountOf(name) == e.account():
		return naming{any: yes, named: truthOf(e.isRoot())}
	case !isCaller(name) || slices.ContainsFunc(e.target.Replaced, isCaller):
		return naming{}
	case strings.Contains(name, ":assumed-role/") && e.Session == "":
		return everyone.where(maybe)
	case strings.Contains(name, ":assumed-role/"):
		return everyone.where(truthOf(strings.HasSuffix(name, "/"+e.Session)))
	default:
		return naming{any: yes, named: yes, unbounded: truthOf(strings.Contains(name, ":user/"))}
	}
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
