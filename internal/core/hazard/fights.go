package hazard

import (
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

// Fight is a Role object that lists its policies, and so strips the others at each reconcile.
type Fight struct {
	Role *Object
	// Unresolved means that a selector leads to no object in the input, so the list or its rivals are not known.
	Unresolved bool
}

// claim is a policy that an object puts on a role.
type claim struct {
	by    *Object
	grant fact.Grant
	// target is the role's object, if the claim refers to that and not just to a name.
	target *Object
}

// findFights reports the Role objects that will strip a policy which another object declares, or which the role has
// in IAM. It returns the holders that a Role object stands for.
func findFights(objects []Object, accounts []*account, result *Result) map[*history.Lifetime]bool {
	c := newCatalog(objects)
	claims := c.claims(result)
	judged := map[*history.Lifetime]bool{}
	for _, role := range c.byKind[RoleObject] {
		a, life := inIAM(role, accounts)
		judged[life] = true
		if role.Passive || role.Managed == nil && role.Inline == nil {
			continue
		}
		f := c.newFight(role)
		rivals := claims[strings.ToLower(role.AWSName)]
		for _, rival := range rivals {
			f.weighClaim(rival)
		}
		for _, grant := range role.Observed {
			f.add(Victim{Grant: grant}, finding.Likely)
		}
		if life != nil {
			f.Account = a.id
			for _, edge := range policiesOf(life) {
				f.add(a.victim(edge), finding.Likely)
			}
		}
		f.Evidence = granters(f.Victims)
		if len(f.Victims) > 0 || f.Fight.Unresolved || f.sharesList {
			result.add(f.Hazard)
		}
	}
	return judged
}

// claims lists what the objects put on each role, by the role's name in lower case.
func (c *catalog) claims(result *Result) map[string][]claim {
	claims := map[string][]claim{}
	for _, o := range slices.Concat(c.byKind[AttachmentObject], c.byKind[InlineObject]) {
		name, target := c.roleName(o)
		grants := []fact.Grant{fact.Inline(o.AWSName)}
		if o.Kind == AttachmentObject {
			grants = c.policies(o, o.Policy)
		}
		if name == "" || len(grants) != 1 {
			result.add(Hazard{Type: ControllerFight, Subject: o.String(), Fight: &Fight{Role: o, Unresolved: true}})
			continue
		}
		claims[strings.ToLower(name)] = append(claims[strings.ToLower(name)], claim{o, grants[0], target})
	}
	for _, role := range c.byKind[RoleObject] { // two objects may stand for one role
		name := strings.ToLower(role.AWSName)
		for _, grant := range c.newFight(role).listed {
			if !role.Passive {
				claims[name] = append(claims[name], claim{by: role, grant: grant})
			}
		}
	}
	return claims
}

// inIAM finds the role that an object stands for. Without an ARN, that takes a name which only one account has.
func inIAM(role *Object, accounts []*account) (*account, *history.Lifetime) {
	var in *account
	var found *history.Lifetime
	for _, a := range accounts {
		life := a.current(a.id, fact.NewHolder(fact.Role, role.AWSName))
		if life == nil || role.account() != "" && role.account() != a.id {
			continue
		}
		if found != nil {
			return nil, nil
		}
		in, found = a, life
	}
	return in, found
}

func (o *Object) account() string {
	arn, _ := fact.ParseARN(o.ARN)
	return arn.Account
}

// fight is one role's hazard while its victims are gathered.
type fight struct {
	Hazard
	listed []fact.Grant
	// sharesList means that another object declares a policy which is also on the list. Nothing fights yet, but
	// the role is managed in both ways, so the next such object will.
	sharesList bool
}

func (c *catalog) newFight(role *Object) *fight {
	f := &fight{Hazard: Hazard{
		Type: ControllerFight, Account: role.account(), Subject: role.String(), Actor: fact.Actor{Tool: role.Tool},
		Fight: &Fight{Role: role},
	}}
	if role.Managed != nil {
		for _, ref := range role.Managed.Items {
			grants := c.policies(role, ref)
			f.listed = append(f.listed, grants...)
			f.Fight.Unresolved = f.Fight.Unresolved || len(grants) == 0
		}
	}
	if role.Inline != nil {
		for _, ref := range role.Inline.Items {
			f.listed = append(f.listed, fact.Inline(ref.Value))
		}
	}
	return f
}

func (f *fight) weighClaim(rival claim) {
	role := f.Fight.Role
	inOtherAccount := role.account() != "" && rival.by.account() != "" && role.account() != rival.by.account()
	if rival.by == role || inOtherAccount || !f.manages(rival.grant) {
		return
	}
	f.sharesList = true
	confidence := finding.Confirmed
	// Two provider configurations may be two accounts, each with a role of this name.
	if rival.target != role && rival.by.Tool == role.Tool && rival.by.Provider != role.Provider {
		confidence = finding.Possible
	}
	f.add(Victim{Grant: rival.grant, Object: rival.by.String()}, confidence)
}

// manages reports whether the role has a list for the grant's type.
func (f *fight) manages(grant fact.Grant) bool {
	if grant.IsInline() {
		return f.Fight.Role.Inline != nil
	}
	return f.Fight.Role.Managed != nil
}

// add makes a victim of an edge if the role's lists leave it out, and it is not one already.
func (f *fight) add(v Victim, confidence finding.Confidence) {
	isListed := slices.ContainsFunc(f.listed, func(g fact.Grant) bool { return sameGrant(g, v.Grant) })
	isKnown := slices.ContainsFunc(f.Victims, func(known Victim) bool { return sameGrant(known.Grant, v.Grant) })
	if !f.manages(v.Grant) || isListed || isKnown {
		return
	}
	if f.Fight.Unresolved && !v.Grant.IsInline() {
		confidence = finding.Possible
	}
	v.Holder = fact.NewHolder(fact.Role, f.Fight.Role.AWSName)
	f.Victims = append(f.Victims, v)
	f.Confidence = stronger(f.Confidence, confidence)
}
