package detect

import (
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
}

func (j *judgement) reviewLifetime(life *history.Lifetime, denials []*fact.Fact) {
	// A change to a group or to an AWS-managed text, or a new Deny, is a finding on this holder only if it is watched
	// or denied.
	reductions := (*history.Holdings).Direct
	if len(denials) > 0 || j.settings.Watches(j.subject.Account, life.Holder) {
		reductions = everyReduction
	}
	r := j.reviewOf(life, reductions)
	if len(denials) > 0 {
		r.distrustLoans()
	}

	r.judgeChanges()
	if len(denials) > 0 {
		inherited := r.inheritFromGroups()
		r.attribute(denials)
		for _, l := range inherited {
			if len(l.denials) == 0 {
				l.kind = "" // the group's own verdict says all that there is to say
			}
		}
	}
	r.judgeImpact()
}

func everyReduction(h *history.Holdings) []*history.Reduction {
	return slices.Concat(h.Reductions(), h.Impositions(fact.Gives), h.Impositions(fact.Admits))
}

// reviewOf starts the review of one lifetime, with some of its reductions and all that came of replacements.
func (j *judgement) reviewOf(life *history.Lifetime, reductions func(*history.Holdings) []*history.Reduction) *review {
	holdings := j.Histories.Holdings(life)
	r := j.newReview(inIAM, life.Holder)
	r.life, r.rights = life, holdings
	all := append(reductions(holdings), holdings.Orphaned()...)
	if old := j.Histories.Forerunner(life); old != nil {
		all = append(all, holdings.LeftBehind(old)...)
	}
	slices.SortStableFunc(all, func(a, b *history.Reduction) int { return a.Time().Compare(b.Time()) })
	for _, reduction := range all {
		r.weighLink(r.addLoss(reduction, life))
	}
	return r
}

func (j *judgement) newReview(d domain, holder fact.Holder) *review {
	return &review{judgement: j, domain: d, holder: holder, watched: j.settings.Watches(j.subject.Account, holder)}
}

// inheritFromGroups gives a member's losses the verdicts that they have in its groups, and returns those losses. The
// member's denials then become the impact of the group's finding, and not a second finding for the same removal.
func (r *review) inheritFromGroups() []*loss {
	var inherited []*loss
	inGroup := map[*history.Step]*loss{}
	for _, l := range r.losses {
		if !r.isOpen(l) || l.Step.Action != history.Removed || !l.throughGroup() {
			continue
		}
		if inGroup[l.Step] == nil {
			for _, own := range r.lossesOfGroup(l.Step.Fact) {
				inGroup[own.Step] = own
			}
		}
		if own := inGroup[l.Step]; own != nil && own.kind != "" {
			l.kind, l.incident, l.Explanation = own.kind, own.incident, own.Explanation
			inherited = append(inherited, l)
		}
	}
	return inherited
}

// lossesOfGroup applies the rules on changes to the group that a change was made to.
func (r *review) lossesOfGroup(change *fact.Fact) []*loss {
	j := r.aside(change.Subject())
	life := j.Histories.Timeline(j.subject).Of(change)
	group := j.newReview(inIAM, life.Holder)
	for _, reduction := range j.Histories.Holdings(life).Own() {
		group.addLoss(reduction, life)
	}
	group.judgeChanges()
	return group.losses
}

// rejoinRestored keeps a removal of what Holdfast has just restored in the incident that it restored, whatever the
// rules made of it. The finding then opens again, and says that Holdfast has stopped.
func (r *review) rejoinRestored() {
	restored := map[fact.Grant][]*loss{}
	for _, l := range r.losses {
		if !l.isOwnRemoval() || l.harmless || l.kind == finding.Flap || !r.settled(l.Step.Fact) {
			continue
		}
		recent := restored[l.Grant]
		for len(recent) > 0 && l.Time().Sub(recent[0].Back.Time()) > r.settings.Restore.Cooldown.D() {
			recent = recent[1:]
		}
		for _, earlier := range recent {
			if !l.doomed && r.samePipeline(earlier.Actor(), l.Actor()) {
				l.kind, l.incident, l.Explanation = earlier.kind, earlier.incident, earlier.Explanation
				break
			}
		}
		if l.Back != nil && l.Back.Restorer && l.kind != "" && l.kind != finding.Gap {
			recent = append(recent, l)
		}
		restored[l.Grant] = recent
	}
}

// listNarrowings lists the versions of a managed policy that took something away, since the log may not show who held it.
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

// noteUnexplained lists a loss that no rule claimed: a removal, a known narrowing of a text, or a new boundary. A group's
// are listed under the group.
func (r *review) noteUnexplained(l *loss) {
	setsBoundary := l.Step.Grant().Type().Effect == fact.Limits && !r.isPartOfCreation(l)
	tookSomething := l.IsRemoval() || setsBoundary || narrowing(l.Step.Was, l.Step.Now) != nil
	if l.doomed || l.Replaced != nil || l.throughGroup() || !tookSomething {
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
