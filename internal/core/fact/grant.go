package fact

import "strings"

// Grant names the far end of one of a holder's edges: a managed policy's ARN, inline/NAME, trust and so on. The
// table in edgetype.go has every spelling. It keeps the spelling of its record; compare grants by Key.
type Grant string

// The grants that a holder has at most one of.
const (
	Trust    Grant = "trust"
	Boundary Grant = "boundary"
)

// Inline is the grant of an inline policy.
func Inline(name string) Grant { return InlinePolicy.Grant(name) }

// Key is the grant's identity.
func (g Grant) Key() string { return strings.ToLower(string(g)) }

// IsManaged reports whether the grant is a managed policy.
func (g Grant) IsManaged() bool { return Attachment.spells(g) }

// IsCustomerManaged reports whether the grant is a managed policy that an account, and not AWS, writes.
func (g Grant) IsCustomerManaged() bool {
	arn, ok := ParseARN(string(g))
	return ok && arn.Account != "aws"
}

// IsInline reports whether the grant is an inline policy.
func (g Grant) IsInline() bool { return InlinePolicy.spells(g) }

// IsGroup reports whether the grant is membership of a group, which Holder(g) then names.
func (g Grant) IsGroup() bool { return Membership.spells(g) }

// Name is the grant's last segment: a policy's, group's or cluster's own name.
func (g Grant) Name() string { return lastSegment(string(g)) }

// OfAlias spells a function's policy, or one of its statements, as that of an alias, which has a policy of its own:
// resource-policy:live, or statement/live:ID. With no alias it is the grant itself.
func (g Grant) OfAlias(alias string) Grant {
	id, isStatement := strings.CutPrefix(string(g), Statement.Spelling)
	switch {
	case alias == "":
		return g
	case isStatement:
		return Statement.Grant(alias + ":" + id)
	default:
		return g + ":" + Grant(alias)
	}
}

// Alias gives the alias that OfAlias has added, or "".
func (g Grant) Alias() string {
	before, after, hasColon := strings.Cut(string(g), ":")
	isInSymbol := strings.Count(before, "<") > strings.Count(before, ">") // an id that a plan does not know yet
	switch {
	case !hasColon || isInSymbol:
		return ""
	case g.Type() == Statement:
		return strings.TrimPrefix(before, Statement.Spelling)
	case g.Type() == ResourcePolicy:
		return after
	default:
		return ""
	}
}

// Short is how a sentence names the grant.
func (g Grant) Short() string {
	if g.Type() == AccessPolicy {
		return g.scopedPolicy()
	}
	phrase := g.Type().Phrase
	if alias := g.Alias(); alias != "" && g.Type() == ResourcePolicy {
		return phrase + " for the alias " + alias
	}
	if strings.Contains(phrase, "{name}") {
		return strings.Replace(phrase, "{name}", g.Name(), 1)
	}
	return strings.Replace(phrase, "{grant}", string(g), 1)
}

// scopedPolicy words an access policy's edge, whose name is the policy and then a namespace or *.
func (g Grant) scopedPolicy() string {
	policy, namespace, _ := strings.Cut(strings.TrimPrefix(string(g), AccessPolicy.Spelling), "/")
	if namespace == "*" || namespace == "" {
		return policy + " on the whole cluster"
	}
	return policy + " in the namespace " + namespace
}

// EdgeKey identifies a holder's grant within an account.
func EdgeKey(h Holder, g Grant) string { return h.Key() + " " + g.Key() }
