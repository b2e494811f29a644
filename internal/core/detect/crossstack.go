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
	rules[finding.CrossStackDetach] = rule{
		domains:   []domain{inIAM},
		onChanges: eachLoss((*review).crossStack),
		onImpact:  eachLoss((*review).crossStackTrim),
	}
}

// crossStack claims an automated change that takes what another stack had granted from a holder that survives. The net
// loss is worked out last, since few changes are another stack's.
func (r *review) crossStack(l *loss) *claim {
	switch {
	case l.beforeDeletion || !l.isAutomated():
		return nil
	case l.isRewrite() && l.Grant.Type().Effect == fact.Admits:
		return r.crossStackOverwrite(l)
	case !l.isOwnRemoval():
		return nil
	}
	c := r.crossStackDetach(l)
	if c != nil && l.Grant.Type().DecidesCalls() && !r.netOf(l).any() {
		return nil
	}
	return c
}

// crossStackTrim claims a write of a principal's policy that drops another stack's statement, or that trims a managed
// policy under the stack which attached it. If denials follow, it is left to the rule on those.
func (r *review) crossStackTrim(l *loss) *claim {
	isTrim := l.isRewrite() && !l.Unread && l.Grant.Type().DecidesCalls() && !l.throughGroup()
	if !isTrim || l.beforeDeletion || !l.isAutomated() || len(r.denials[l]) > 0 {
		return nil
	}
	if len(l.dropped()) == 0 || r.ownersGrant(l) == nil {
		return nil
	}
	c := r.claimForOwner(l, r.assessOwnership(l))
	if c == nil || !r.netOf(l).any() {
		return nil
	}
	c.end, c.Basis.Narrowing = r.endOf(l, r.netOf(l)), r.netOf(l).narrowing()
	return c
}

func (r *review) crossStackDetach(l *loss) *claim {
	assessment := r.assessOwnership(l)
	if assessment.Swapped && l.Grant.Type().Effect == fact.Admits && assessment.Confidence == finding.Possible {
		assessment.Swapped, assessment.Confidence = false, finding.Likely // what it wrote in its place is for someone else
	}
	assessment.Confidence = cmp.Or(assessment.Confidence, r.otherToolsLink(l))
	return r.claimForOwner(l, assessment)
}

// crossStackOverwrite claims a write of a trust or resource policy that drops another stack's statement. A holder has
// only one such text, so to write it is how a stack removes what another has granted.
func (r *review) crossStackOverwrite(l *loss) *claim {
	if len(l.dropped()) == 0 {
		return nil
	}
	c := r.claimForOwner(l, r.assessOwnership(l))
	if c == nil {
		return nil
	}
	c.end, c.Basis.Narrowing = l.Widened(), narrowing(l.Step.Was, l.Step.Now)
	// What the writer dropped of its own statements, it meant to.
	isOwn := func(s policy.Statement) bool {
		author := authorOf([]policy.Statement{s}, l)
		return author != nil && r.assessGrant(l, author).Confidence == ""
	}
	if others := slices.DeleteFunc(l.dropped(), isOwn); len(others) > 0 && len(others) < len(l.dropped()) {
		c.mend, _ = r.pathMend(l)
		c.mend.Undo.Text, c.end = r.textWith(l, others), l.WithAgain(others)
	}
	return c
}

// dropped lists the Allow statements that a rewrite did not keep whole.
func (l *loss) dropped() []policy.Statement {
	return policy.Dropped(l.Step.Was.Document, l.Step.Now.Document)
}

// assessOwnership weighs the evidence that a loss's remover is not the stack that had granted what it took.
func (r *review) assessOwnership(l *loss) owner.Assessment {
	return r.assessGrant(l, r.ownersGrant(l))
}

func (r *review) assessGrant(l *loss, granter *fact.Fact) owner.Assessment {
	removal := *l.Step
	removal.Granter = granter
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
	granter := r.granterOf(l)
	if mended := r.mendedBy(granter, l); mended != nil && r.assessOwnership(mended).Confidence != "" {
		granter = r.ownersGrant(mended)
	}
	if r.ownersGrants == nil {
		r.ownersGrants = map[*loss]*fact.Fact{}
	}
	r.ownersGrants[l] = granter
	return granter
}

// granterOf finds the call that had given the holder what a loss took, or nil: the grant of the edge, or else the write
// that brought in the statements. A managed policy's are the holder's by the call that attached it.
func (r *review) granterOf(l *loss) *fact.Fact {
	switch {
	case !l.isRewrite() || l.isLink():
		return l.Step.Granter
	case l.Step.Grant().IsManaged() && !l.throughGroup() && l.life != nil:
		return l.life.Edge(l.Grant).GranterAt(l.Time())
	case len(l.dropped()) == 0:
		return nil
	default:
		return authorOf(l.dropped(), l)
	}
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
		isEnded := l.Back != nil && l.Back.Fact == grant
		if l.isRewrite() {
			isEnded = l.IsWidenedBy(grant)
		}
		if isEnded && l.isAutomated() && !l.intended && l.Replaced == nil {
			return l
		}
		break
	}
	return nil
}

// authorOf finds the write that brought in the statements which a loss dropped. The writes since may be by a stack that
// kept them and added its own. It is nil if they are older than the history.
func authorOf(dropped []policy.Statement, l *loss) *fact.Fact {
	wanted := policy.Read(finding.DocumentOf(dropped))
	for s := range l.Before() {
		if s.Action == history.Rejected {
			continue
		}
		if s.Was.Document == nil || len(policy.Dropped(wanted, s.Was.Document)) > 0 {
			return s.Granter
		}
	}
	return nil
}

func (r *review) claimForOwner(l *loss, assessment owner.Assessment) *claim {
	if assessment.Confidence == "" {
		return nil
	}
	c := r.claim(l, finding.CrossStackDetach, assessment.Confidence)
	r.weighOwnership(c, assessment)
	c.evidence = append(assessment.Evidence(), r.ownersGrant(l))
	return c
}

// weighOwnership adds to a claimed loss the evidence, if there is any, that its remover was not its owner.
func (r *review) weighOwnership(c *claim, a owner.Assessment) {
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
	if granter := r.ownersGrant(c.loss); granter != nil && c.loss.IsRemoval() {
		ownership.ByHand = granter.Actor.Tool.IsManual()
	}
	if a.OtherRole != nil {
		ownership.OtherRole = &a.OtherRole.Actor
	}
	if a.Deleted != nil {
		ownership.Deleted = a.Deleted.Holder
	}
	c.Basis.Ownership = ownership
	c.Owner, c.Remover = cmp.Or(a.Owner.Stack, a.GrantingProject), a.Remover.Stack
}
