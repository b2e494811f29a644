package detect

import (
	"cmp"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/owner"
)

func init() {
	rules[finding.CrossStackDetach] = rule{domains: []domain{inIAM}, onChanges: eachRemoval((*review).crossStackDetach)}
}

// crossStackDetach claims an automated removal of an edge that another stack owns, from a holder that survives.
func (r *review) crossStackDetach(l *loss) {
	if l.doomed || !l.isAutomated() {
		return
	}
	assessment := r.Owners.Assess(l.life, l.Step)
	if assessment.Confidence == "" {
		return
	}
	r.claim(l, finding.CrossStackDetach, assessment.Confidence)
	r.weighOwnership(l, assessment)
	l.evidence = assessment.Evidence()
}

// weighOwnership adds to a claimed loss the evidence, if there is any, that its remover was not its owner.
func (r *review) weighOwnership(l *loss, a owner.Assessment) {
	if a.Confidence == "" {
		return
	}
	ownership := &finding.Ownership{
		OwnerSource:     a.Owner.Source,
		RemoverSource:   a.Remover.Source,
		NamedStacks:     a.NamedStacks,
		Swapped:         a.Swapped,
		GrantingProject: a.GrantingProject,
		RemovingProject: a.RemovingProject,
		Listed:          a.Listing != nil,
	}
	if granter := l.Step.Granter; granter != nil {
		ownership.ByHand = granter.Actor.Tool.IsManual()
	}
	if a.OtherRole != nil {
		ownership.OtherRole = &a.OtherRole.Actor
	}
	if a.Deleted != nil {
		ownership.Deleted = a.Deleted.Holder
	}
	l.Basis.Ownership = ownership
	l.Owner, l.Remover = cmp.Or(a.Owner.Stack, a.GrantingProject), a.Remover.Stack
}
