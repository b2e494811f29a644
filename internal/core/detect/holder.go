package detect

import (
	"cmp"
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

// reviewHolder judges a principal, a resource or a workload, one lifetime at a time.
func (j *judgement) reviewHolder(denials []*fact.Fact) {
	timeline := j.Histories.Timeline(j.subject)
	byLife := map[*history.Lifetime][]*fact.Fact{}
	for _, f := range denials {
		life := timeline.At(f.Time)
		byLife[life] = append(byLife[life], f)
	}
	if beforeAny := byLife[nil]; len(beforeAny) > 0 {
		j.reviewLifetime(&history.Lifetime{Account: j.subject.Account, Holder: beforeAny[0].Holder}, beforeAny)
	}
	for _, life := range timeline {
		j.reviewLifetime(life, byLife[life])
	}
	for _, f := range j.fallbacks {
		f.role.emit(f.role.fellBack(f.link, f.denials))
	}
}

func (j *judgement) reviewLifetime(life *history.Lifetime, denials []*fact.Fact) {
	// A change to a group or to an AWS-managed text, or a new Deny, is a finding on this holder only if it is watched
	// or denied.
	losses := (*history.Holdings).Direct
	if len(denials) > 0 || j.settings.Watches(j.subject.Account, life.Holder) {
		losses = everyLoss
	}
	r := j.reviewOf(life, losses)
	r.judgeChanges()
	if len(denials) > 0 {
		inherited := r.inheritFromGroups()
		r.adopt(inherited...)
		r.attribute(denials)
		for _, c := range inherited {
			if len(r.denials[c.loss]) == 0 {
				delete(r.claims, c.loss) // the group's own verdict says all that there is to say
			}
		}
	}
	r.judgeImpact()
	j.listChanges(r)
}

func everyLoss(h *history.Holdings) []*history.Loss {
	return slices.Concat(h.Losses(), h.Impositions(fact.Gives, fact.Admits))
}

// reviewOf starts the review of one lifetime, with some of its losses and all that came of replacements.
func (j *judgement) reviewOf(life *history.Lifetime, losses func(*history.Holdings) []*history.Loss) *review {
	holdings := j.Histories.Holdings(life)
	r := j.newReview(inIAM, life.Holder)
	r.life, r.links = life, holdings
	all := slices.Concat(losses(holdings), holdings.Orphaned())
	if old := j.Histories.Predecessor(life); old != nil {
		all = append(all, holdings.LeftBehind(old)...)
	}
	slices.SortStableFunc(all, func(a, b *history.Loss) int { return a.Time().Compare(b.Time()) })
	for _, lost := range all {
		r.losses = append(r.losses, r.lossOf(lost, life))
	}
	return r
}

// inheritFromGroups claims a member's losses as they are claimed in its groups. The member's denials then become the
// impact of the group's finding, and not a second finding for the same removal.
func (r *review) inheritFromGroups() []*claim {
	var inherited []*claim
	inGroup := map[*history.Step]*claim{}
	for _, l := range r.losses {
		if !r.isOpen(l) || l.Step.Action != history.Removed || !l.throughGroup() {
			continue
		}
		if _, isJudged := inGroup[l.Step]; !isJudged {
			group := r.reviewOfGroup(l.Step.Fact)
			for _, own := range group.losses {
				inGroup[own.Step] = group.claims[own]
			}
		}
		if own := inGroup[l.Step]; own != nil && own.kind != "" {
			inherited = append(inherited, &claim{loss: l, cause: own.cause, end: l.Back})
		}
	}
	return inherited
}

// reviewOfGroup applies the rules on changes to the group that a change was made to.
func (r *review) reviewOfGroup(change *fact.Fact) *review {
	j := r.aside(change.Subject())
	life := j.Histories.Timeline(j.subject).Of(change)
	group := j.reviewOf(life, (*history.Holdings).Own)
	group.judgeChanges()
	return group
}

// rejoinRestored keeps a removal of what Holdfast has just restored in the incident that it restored, whatever the
// rules made of it. The finding then opens again, and says that Holdfast has stopped.
func (r *review) rejoinRestored() {
	restored := map[fact.Grant][]*loss{}
	for _, l := range r.losses {
		if !l.isOwnRemoval() || l.intended || r.kindOf(l) == finding.Flap || !r.settled(l.Step.Fact) {
			continue
		}
		recent := restored[l.Grant]
		for len(recent) > 0 && l.Time().Sub(recent[0].Back.Time()) > r.settings.Restore.Cooldown.D() {
			recent = recent[1:]
		}
		for _, earlier := range recent {
			if !l.beforeDeletion && r.samePipeline(earlier.Actor(), l.Actor()) {
				rejoined := *cmp.Or(r.claims[l], &claim{loss: l, end: l.Back})
				rejoined.cause = r.claims[earlier].cause
				r.adopt(&rejoined)
				break
			}
		}
		if l.Back != nil && l.Back.Restorer && r.isFinding(l) && r.kindOf(l) != finding.Gap {
			recent = append(recent, l)
		}
		restored[l.Grant] = recent
	}
}

// listNarrowings lists the versions of a managed policy that took something away, since the log may not show who held
// it.
func (j *judgement) listNarrowings() {
	for _, s := range j.Histories.Document(j.subject).Steps {
		if s.Grant().IsCustomerManaged() && !s.IsDated() && narrowing(s.Was, s.Now) != nil {
			j.result.Unexplained = append(j.result.Unexplained, finding.Removal{
				Account: j.subject.Account, Holder: finding.AnyHolder, Grant: s.Grant(), State: finding.Present,
				Tool: s.Fact.Actor.Tool, Evidence: finding.Cite(s.Fact),
			})
		}
	}
}

// noteUnexplained lists a loss that no rule claimed: a removal, a known narrowing of a text, or a new boundary. A
// group's are listed under the group.
func (r *review) noteUnexplained(l *loss) {
	setsBoundary := l.Step.Grant().Type().Effect == fact.Limits && !r.isPartOfCreation(l.life, l.Time())
	tookSomething := l.IsRemoval() || setsBoundary || narrowing(l.Step.Was, l.Step.Now) != nil
	if l.beforeDeletion || l.Replaced != nil || l.throughGroup() || !tookSomething {
		return
	}
	state := l.Step.After
	if l.Back != nil {
		state = finding.Present
	}
	r.result.Unexplained = append(r.result.Unexplained, finding.Removal{
		Account:  r.subject.Account,
		Holder:   r.holder,
		Grant:    l.Grant,
		State:    state,
		Tool:     l.Actor().Tool,
		Evidence: finding.Cite(l.Step.Fact),
	})
}
