package detect

import (
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/history"
	"holdfast/internal/core/policy"
)

// A denial that a trust or resource policy may have caused is filed twice: under its caller, and under its target,
// which may be in another account. The target's verdicts count it if that policy explains it. The caller then has to
// leave it alone, so it reads the target's history and asks the same question.

// maxTargets is how many targets one caller reads. A scanner is denied on thousands.
const maxTargets = 8

// targetOf returns the losses of the role or resource that a visit is to. It is nil if that has no history, or if the
// caller has read enough targets.
func (j *judgement) targetOf(visit *fact.Fact) *review {
	subject := visit.Subject()
	if !slices.Contains(j.targetsRead, subject) {
		if len(j.targetsRead) == maxTargets {
			return nil
		}
		j.targetsRead = append(j.targetsRead, subject)
	}
	life := j.Histories.Timeline(subject).At(visit.Time)
	if life == nil {
		return nil
	}
	return j.admissionsOf(subject, life)
}

// admissionsOf returns the losses of another subject's trust or resource policy.
func (j *judgement) admissionsOf(subject fact.Subject, life *history.Lifetime) *review {
	if j.targets[life] == nil {
		j.targets[life] = j.aside(subject).reviewOf(life, admissionsOnly)
	}
	return j.targets[life]
}

func admissionsOnly(h *history.Holdings) []*history.Reduction {
	return append(h.Own(), h.Impositions(fact.Admits)...)
}

// explainedByTargets picks out the denials that a change to their target's policy explains.
func (r *review) explainedByTargets(denials []*fact.Fact) map[*fact.Fact]bool {
	var targets []*review
	visits, originals := map[*review][]*fact.Fact{}, map[*fact.Fact]*fact.Fact{}
	for _, f := range denials {
		visit := f.Visit()
		if visit == nil {
			continue
		}
		target := r.targetOf(visit)
		if target == nil || len(target.losses) == 0 {
			continue
		}
		if visits[target] == nil {
			targets = append(targets, target)
		}
		visits[target], originals[visit] = append(visits[target], visit), f
	}
	explained := map[*fact.Fact]bool{}
	for _, target := range targets {
		target.attribute(visits[target])
		for _, l := range target.losses {
			for _, visit := range l.denials {
				explained[originals[visit]] = true
				r.reported[originals[visit]] = !l.harmless
			}
		}
	}
	return explained
}

// couldRefuse reports whether a change that the texts do not prove could be why a visit was refused: one to a text that
// is not known, or one that dropped the visitor's name. Most resources also let in whoever their own account's policies
// allow, so there the message must blame the resource.
func (r *review) couldRefuse(l *loss, visit *fact.Fact) bool {
	d := visit.Denial
	caller, _ := fact.ParseARN(d.Visitor.ARN)
	mustAdmit := r.holder.Kind() == fact.Role || r.holder.Kind() == fact.Key || caller.Account != visit.Account
	blamed := d.Layer == fact.ResourceLayer || d.Reason == "" && mustAdmit
	droppedName := namesVisitor(l.Step.Was, visit) && !namesVisitor(l.Step.Now, visit)
	return (l.Blind || droppedName) && l.Grant.Type().Effect == fact.Admits && blamed
}

// namesVisitor reports whether a text allows a visit to the very principal, and not only to its account.
func namesVisitor(text history.Content, visit *fact.Fact) bool {
	byName := policy.Visit{Request: history.RequestOf(visit), Visitor: *visit.Denial.Visitor, ByNameOnly: true}
	return policy.Admit([]policy.Named{{Document: text.Document}}, byName).Decision == policy.Allowed
}

// isTrustedByName reports whether a visit was to a role whose old trust policy, though under some condition that the
// record cannot decide, was the visitor's only way in.
func isTrustedByName(l *loss, visit *fact.Fact) bool {
	return visit.IsVisit() && l.Grant == fact.Trust && !l.Blind
}
