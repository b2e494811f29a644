package detect

import (
	"cmp"
	"slices"
	"sort"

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
	assessment := r.assessOwnership(l)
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
	if len(policy.Dropped(l.Step.Was.Document, l.Step.Now.Document)) == 0 {
		return
	}
	r.claimForOwner(l, r.assessOwnership(l))
	if l.kind != "" {
		l.end, l.Basis.Narrowing = l.Widened(), narrowing(l.Step.Was, l.Step.Now)
	}
}

// assessOwnership weighs the evidence that a loss's remover is not the stack that had granted what it took.
func (r *review) assessOwnership(l *loss) owner.Assessment {
	removal := *l.Step
	removal.Granter = r.ownersGrant(l)
	return r.Owners.Assess(l.life, &removal)
}

// ownersGrant finds the call by which the owner had granted what a loss took, or nil if that was not seen.
//
// Whoever puts back by hand what another stack took does not become its owner. The stack that granted it still has it
// in its code, and the other will take it again.
func (r *review) ownersGrant(l *loss) *fact.Fact {
	if granter, known := r.ownersGrants[l]; known {
		return granter
	}
	granter := l.Step.Granter
	if l.isRewrite() {
		granter = authorOf(policy.Dropped(l.Step.Was.Document, l.Step.Now.Document), l)
	}
	if mended := r.mendedBy(granter, l); mended != nil && r.assessOwnership(mended).Confidence != "" {
		granter = r.ownersGrant(mended)
	}
	if r.ownersGrants == nil {
		r.ownersGrants = map[*loss]*fact.Fact{}
	}
	r.ownersGrants[l] = granter
	return granter
}

// mendedBy finds the loss before a later one, on the same edge, that a grant ended. It is nil unless a tool made that
// loss, and no deploy tool made the grant.
func (r *review) mendedBy(grant *fact.Fact, later *loss) *loss {
	if grant == nil || grant.Actor.Tool.IsDeploy() {
		return nil
	}
	count := sort.Search(len(r.losses), func(i int) bool { return !r.losses[i].Time().Before(later.Time()) })
	for _, l := range slices.Backward(r.losses[:count]) {
		if l.Grant != later.Grant || l.Step.Fact == grant || l.Time().After(grant.Time) {
			continue
		}
		end := l.Back
		if l.isRewrite() {
			end = l.Widened()
		}
		if end != nil && end.Fact == grant && l.isAutomated() && !l.harmless && l.Replaced == nil {
			return l
		}
		break
	}
	return nil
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
	l.evidence = append(assessment.Evidence(), r.ownersGrant(l))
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
	if granter := r.ownersGrant(l); granter != nil && l.IsRemoval() {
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
