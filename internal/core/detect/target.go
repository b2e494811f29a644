package detect

import (
	"holdfast/internal/core/fact"
	"holdfast/internal/core/history"
)

// A denial that a trust or resource policy may have caused is filed twice: under its caller, and under its target,
// which may be in another account. The target's verdicts count it if that policy explains it. The caller then has to
// leave it alone, so it reads the target's history and asks the same question.

// targetOf returns the review of the trust or resource policy that a denial is filed under. It is nil if that has no
// history.
func (j *judgement) targetOf(asked *fact.Fact) *review {
	life := j.Histories.Timeline(asked.Subject()).At(asked.Time)
	if life == nil {
		return nil
	}
	if j.others[life] != nil {
		return j.others[life]
	}
	aside := j.aside(asked.Subject())
	if j.targets[life] == nil {
		j.targets[life] = aside.reviewOf(life, admissionsOnly).lossIndex
	}
	target := aside.newReview(inIAM, life.Holder)
	target.life, target.links, target.lossIndex = life, j.Histories.Holdings(life), j.targets[life]
	j.others[life] = target
	return target
}

func admissionsOnly(h *history.Holdings) []*history.Loss {
	return append(h.Own(), h.Impositions(fact.Admits)...)
}

// explainedByTargets picks out the denials that a change to their target's policy explains.
func (r *review) explainedByTargets(denials []*fact.Fact) map[*fact.Fact]bool {
	var targets []*review
	copies, originals := map[*review][]*fact.Fact{}, map[*fact.Fact]*fact.Fact{}
	for _, f := range denials {
		asked := f.AtTarget()
		if asked == nil {
			continue
		}
		target := r.targetOf(asked)
		if target == nil || len(target.losses) == 0 {
			continue
		}
		if copies[target] == nil {
			targets = append(targets, target)
		}
		copies[target], originals[asked] = append(copies[target], asked), f
	}
	explained := map[*fact.Fact]bool{}
	for _, target := range targets {
		target.attribute(copies[target])
		for l, denials := range target.denials {
			for _, asked := range denials {
				explained[originals[asked]] = true
				r.reported[originals[asked]] = !target.isNoLoss(l)
			}
		}
	}
	return explained
}
