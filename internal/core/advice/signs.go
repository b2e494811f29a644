package advice

import (
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// explainSigns words what a single change suggests about the code behind it. It reports whether it gave a fix, which
// then takes the place of the plain advice to undo the change.
func explainSigns(v *finding.Verdict, cause, fix *writer) bool {
	b := v.Basis
	switch {
	case b.Signs != nil && b.Signs.Repeat != nil:
		cause.say("%s had granted it a second time at %s, when it was there already.",
			b.Signs.Repeat.Actor, finding.Stamp(b.Signs.Repeat.Time))
		advise(duplicate, v, cause, fix)
		return true
	case isEksctlUpdate(b):
		cause.say("eksctl started this deploy. If it was `eksctl update iamserviceaccount`, that " +
			"replaces the role's policies with those that it is given.")
		fix.say("If %s is still needed, run the update again with every policy listed, the old ones too.", b.Grant.Short())
		return true
	default:
		return explainAggregation(b, cause, fix)
	}
}

// isEksctlUpdate reports whether CloudFormation took a policy from a role in a deploy that eksctl started.
func isEksctlUpdate(b *finding.Basis) bool {
	deploys := b.Change.Deploys
	return b.Change.Effect == finding.Removed && len(deploys) > 0 && deploys[0].Actor.Tool == fact.Eksctl
}

// sameChange words the other holders that a finding's change hurt in the same way.
func sameChange(lead *finding.Verdict, others []string) finding.Steps {
	if len(others) == 0 {
		return nil
	}
	var w writer
	w.say("The same change to %s also affects %s.", lead.Grant.Short(), finding.List(sortedSet(others), 6))
	return w.steps
}

// undoForAll gives the one command that mends every holder of a policy, where each has a command of its own.
func undoForAll(lead *finding.Verdict, others []string) finding.Steps {
	b := lead.Basis
	if len(others) == 0 || b == nil || b.Signs == nil || b.Signs.Version == "" || !lead.End.IsZero() {
		return nil
	}
	var w writer
	w.say("To mend every holder at once, go back to the policy's earlier version. That also undoes whatever the " +
		"change added:")
	w.revertPolicy(&finding.Undo{Grant: b.Change.Grant, Version: b.Signs.Version})
	return w.steps
}
