package advice

import (
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

func explainReplacement(v *finding.Verdict, cause, fix *writer) {
	b, replaced := v.Basis, v.Basis.Replaced
	cause.replacement(b)
	switch {
	case b.Lockout != nil:
		cause.also("The cluster still names %s, so it does not know the new role.", replaced.Old)
		fix.readmit(v)
		fix.keepAssignments()
	case replaced.Named != "":
		explainStaleName(b, cause, fix)
	case replaced.Guessed:
		cause.also("Its denials began then: %s.", requests(b.Refusals))
		cause.also("A resource's policy, a trust policy or a KMS grant holds a role by its id, so likely one of those " +
			"still has the old one's. The log does not show which.")
		fix.say("Write the policy of what is denied again, with the role's ARN in place of the id that starts with " +
			"AROA; applying the stack that owns it does that.")
		fix.regrantKey()
	case b.Grant.Type() == fact.KeyGrant:
		cause.also("The grant on the key %s is bound to the old one's id, and no new grant was seen.", b.Grant.Name())
		fix.say("No policy on %s can stand in for the grant.", b.Holder)
		fix.regrantKey()
	default:
		explainLeftBehind(v, cause, fix)
	}
}

// replacement says who deleted a holder and who made it again.
func (w *writer) replacement(b *finding.Basis) {
	replaced, created := b.Replaced, b.Change
	what := string(replaced.Old)
	if isEntryPart(b.Grant) {
		what = "the access entry of " + what
	}
	w.say("%s deleted %s at %s.", replaced.Deleted.Actor, what, finding.Stamp(replaced.Deleted.Time))
	pause := finding.Duration(created.Time.Sub(replaced.Deleted.Time))
	if created.Actor.SamePrincipal(replaced.Deleted.Actor) {
		w.also("It was created again %s later.", pause)
	} else {
		w.also("It was created again %s later, by %s.", pause, created.Actor)
	}
	if replaced.Old.Key() != replaced.New.Key() {
		w.also("Identity Center gave it a new suffix, so it is now %s.", replaced.New)
	}
}

func isEntryPart(g fact.Grant) bool {
	return g.Type() == fact.EntryGroup || g.Type() == fact.AccessPolicy
}

func explainStaleName(b *finding.Basis, cause, fix *writer) {
	text := policyOf(b.Holder, b.Grant)
	cause.also("AWS keeps a principal by its id, so %s still holds the old one and does not let the new one in.", text)
	fix.say("Write %s again, with the new principal's ARN. Applying the stack that owns it does that, once it has "+
		"refreshed.", text)
	fix.also("To outlast the next replacement, name the account as the principal, and the role in an " +
		"aws:PrincipalArn condition.")
}

func (w *writer) regrantKey() {
	w.also("If Lambda made a grant for a function's environment, switch the function to another role and back, or " +
		"create the function again: either makes a new grant.")
}

func (w *writer) keepAssignments() {
	w.say("Identity Center deletes a role with its last assignment in the account, so keep the assignments from being " +
		"replaced; in Terraform, a depends_on on their module is the usual reason. Look the role's name up at each " +
		"deployment, and do not write it out.")
}

// afterReplacement is what each tool needs in order to put back, now and the next time, what a replacement left behind.
var afterReplacement = map[fact.Tool]toolText{
	fact.Terraform: {
		reason: "Likely the resource that grants it refers to $holder by a name that did not change, so the plan " +
			"showed no change for it.",
		fix: "Apply again: the next plan sees that it is missing. To have it replaced along with $holder, add " +
			"replace_triggered_by to the lifecycle of the resource that grants it.",
	},
	fact.Pulumi: {
		reason: "Likely the resource that grants it refers to $holder by a name that did not change, so the update " +
			"left it alone.",
		fix: "Run `pulumi refresh`, then `pulumi up`, in the stack that grants it. Use aliases to rename a resource " +
			"without replacing it.",
	},
	fact.CloudFormation: {
		reason: "Likely another resource or stack grants it, whose template did not change.",
		fix: "Grant it again by hand, since deploying an unchanged template does nothing. Keep the logical id of " +
			"$holder, so that it is not replaced again.",
	},
	anyTool: {
		reason: "Whatever had granted it has not run since.",
		fix:    "If it is still needed, grant it again, or deploy the stack that had granted it.",
	},
}

func explainLeftBehind(v *finding.Verdict, cause, fix *writer) {
	b := v.Basis
	if b.Change.Effect == finding.Removed {
		cause.also("It came back without %s.", b.Grant.Short())
	} else {
		cause.also("It came back with less in %s.", b.Grant.Short())
	}
	if s := b.Replaced.Statement; s != nil {
		cause.also("That had allowed %s for %s.", finding.List(s.Action, 6), finding.List(principalsOf(s), 6))
	}
	if b.Replaced.Swapped {
		cause.also("The same run gave it something else, which does not allow the denied calls.")
	}
	text, hasOwn := afterReplacement[b.Change.Actor.Tool]
	if !hasOwn {
		text = afterReplacement[anyTool]
	}
	values := placeholders(v)
	cause.extend(fill(text.reason, values))
	fix.extend(fill(text.fix, values))
}

func principalsOf(s *policy.Statement) []string {
	var names []string
	for _, ofType := range s.Principal {
		names = append(names, ofType...)
	}
	return sortedSet(names)
}
