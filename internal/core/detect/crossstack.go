package detect

import (
	"cmp"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/owner"
	"holdfast/internal/core/policy"
)

func init() {
	rules[finding.CrossStackDetach] = rule{domains: []domain{inIAM}, onChanges: func(r *review) {
		eachRemoval((*review).crossStackDetach)(r)
		eachLoss((*review).crossStackOverwrite)(r)
	}}
}

// crossStackDetach claims an automated removal of an edge that another stack owns, from a holder that survives.
func (r *review) crossStackDetach(l *loss) {
	if l.doomed || !l.isAutomated() {
		return
	}
	assessment := r.Owners.Assess(l.life, l.Step)
	if assessment.Swapped && l.Grant.Type().Effect == fact.Admits && assessment.Confidence == finding.Possible {
		assessment.Swapped, assessment.Confidence = false, finding.Likely // what it wrote in its place is for someone else
	}
	assessment.Confidence = cmp.Or(assessment.Confidence, r.otherToolsLink(l))
	r.claimForOwner(l, assessment)
}

// crossStackOverwrite claims an automated write of a trust or resource policy that drops another stack's statement. A
// holder has only one such text, so to write it is how a stack removes what another has granted.
func (r *review) crossStackOverwrite(l *loss) {
	if !l.isRewrite() || l.Grant.Type().Effect != fact.Admits || l.doomed || !l.isAutomated() {
		return
	}
	dropped := policy.Dropped(l.Step.Was.Document, l.Step.Now.Document)
	if len(dropped) == 0 {
		return
	}
	asRemoval := *l.Step
	asRemoval.Granter = authorOf(dropped, l)
	r.claimForOwner(l, r.Owners.Assess(l.life, &asRemoval))
	if l.kind != "" {
		l.end, l.Basis.Narrowing = l.Widened(), narrowing(l.Step.Was, l.Step.Now)
		l.evidence = append(l.evidence, asRemoval.Granter)
	}
}

// maxEarlierTexts is how far back the author of a statement is looked for.
const maxEarlierTexts = 10

// authorOf finds the write that brought in the statements which a loss dropped. The writes since may be by a stack that
// kept them and added its own. It is nil if they are older than the history.
func authorOf(dropped []policy.Statement, l *loss) *fact.Fact {
	wanted, examined := policy.Read(finding.DocumentOf(dropped)), 0
	for s := range l.Before() {
		if s.Action == history.Rejected {
			continue
		}
		if s.Was.Document == nil || len(policy.Dropped(wanted, s.Was.Document)) > 0 {
			return s.Granter
		}
		examined++
		if examined == maxEarlierTexts {
			break
		}
	}
	return nil
}

func (r *review) claimForOwner(l *loss, assessment owner.Assessment) {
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
		Service:         a.Service,
		Listed:          a.Listing != nil,
	}
	if granter := l.Step.Granter; granter != nil && l.IsRemoval() {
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
