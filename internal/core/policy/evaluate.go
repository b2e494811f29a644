package policy

// Request is a call to decide. An empty Resource is one that the record does not name.
type Request struct {
	Action, Resource string
	// ByName means that Resource was built from a name, and lacks an IAM resource's path or a secret's suffix.
	ByName bool
}

// Decision is the answer to a request.
type Decision string

// The decisions. Undecided means that a condition, a variable or an unnamed resource stands in the way.
const (
	Allowed      Decision = "allowed"
	NotAllowed   Decision = "not allowed"
	ExplicitDeny Decision = "explicitly denied"
	Undecided    Decision = "unknown"
)

// Named is a document with the name by which it is held.
type Named struct {
	Name     string
	Document *Document
}

// Rights is everything that decides for one holder at one moment.
type Rights struct {
	Policies []Named
	Boundary *Named
}

// Answer is a decision, with the statement behind it where there is one.
type Answer struct {
	Decision  Decision
	Policy    string
	Statement *Statement
	// Unread names the policies whose text is not known. They take no part in the decision.
	Unread []string
	// OutOfBounds means that the boundary does not allow the request, whatever the policies say.
	OutOfBounds bool
}

// Evaluate decides a request by the identity policies and the boundary.
func (r Rights) Evaluate(req Request) Answer {
	var answer Answer
	var allow, deny hit
	for _, p := range r.Policies {
		if p.Document == nil {
			answer.Unread = append(answer.Unread, p.Name)
			continue
		}
		allow = allow.or(p.best(effectAllow, req))
		deny = deny.or(p.best(effectDeny, req))
	}
	bound := hit{truth: yes} // with no boundary, everything is within bounds
	switch {
	case r.Boundary == nil:
	case r.Boundary.Document == nil:
		answer.Unread = append(answer.Unread, r.Boundary.Name)
	default:
		bound = r.Boundary.best(effectAllow, req)
		deny = deny.or(r.Boundary.best(effectDeny, req))
	}
	var by hit
	answer.OutOfBounds = bound.truth == no
	switch {
	case deny.truth == yes:
		answer.Decision, by = ExplicitDeny, deny
	case allow.truth == no:
		answer.Decision = NotAllowed
	case bound.truth == no:
		answer.Decision, by = NotAllowed, bound
	case allow.truth == maybe:
		answer.Decision, by = Undecided, allow
	case bound.truth == maybe:
		answer.Decision, by = Undecided, bound
	case deny.truth == maybe:
		answer.Decision, by = Undecided, deny
	default:
		answer.Decision, by = Allowed, allow
	}
	answer.Policy, answer.Statement = by.policy, by.statement
	return answer
}

// hit is how well a policy's best statement fits a request.
type hit struct {
	truth     truth
	policy    string
	statement *Statement
}

// or returns the better of two hits, and the first of two that are as good.
func (h hit) or(other hit) hit {
	if other.truth > h.truth {
		return other
	}
	return h
}

// best finds the policy's statement with one effect that fits a request best.
func (n Named) best(effect string, req Request) hit {
	best := hit{policy: n.Name}
	for i := range n.Document.Statements {
		if s := &n.Document.Statements[i]; s.Effect == effect {
			best = best.or(hit{s.applies(req, n.Document.variables), n.Name, s})
		}
	}
	return best
}

// Covers reports whether the statement speaks of an action, whatever the resource.
func (s *Statement) Covers(action string) bool {
	fits := func(p string) truth { return truthOf(MatchFold(p, action)) }
	if len(s.NotAction) > 0 {
		return anyOf(s.NotAction, fits) == no
	}
	return anyOf(s.Action, fits) == yes
}

func (s *Statement) applies(req Request, variables bool) truth {
	if !s.Covers(req.Action) {
		return no
	}
	fits := func(p string) truth { return matchResource(p, req, variables) }
	result := anyOf(s.Resource, fits)
	if len(s.NotResource) > 0 {
		result = anyOf(s.NotResource, fits).not()
	}
	if len(s.Condition) > 0 {
		result = min(result, maybe) // a denial's record does not hold the request's context keys
	}
	return result
}
