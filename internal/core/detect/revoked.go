package detect

import (
	"cmp"
	"slices"
	"time"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/policy"
)

func init() {
	rules[finding.RevokedInUse] = rule{
		domains:   []domain{inIAM, inRBAC},
		onChanges: eachLoss((*review).deletedProvider),
		onImpact:  eachLoss((*review).revokedInUse),
	}
}

// revokedInUse claims a loss that denials followed. It ends when every denied request is allowed again or, for a
// watched holder, when all that the change took is back.
func (r *review) revokedInUse(l *loss) *claim {
	denials := r.denials[l]
	if len(denials) == 0 {
		return nil
	}
	clearest := r.clearestDenial(l)
	c := r.claimRevocation(finding.RevokedInUse, clearest, denials)
	c.Basis.Signs = r.signsOf(l)
	c.end = l.inLifetime(r.allowedAgain(denials, l.Back))
	if first := r.suspectOf(l, denials[0]); first.mayHaveAddedDeny() { // which no Allow can mend
		c.Basis.Refusals.Deny = first.newDeny()
		if c.Confidence == finding.Possible && !l.Unread {
			c.Confidence = finding.Likely
		}
		return c
	}
	// A rewrite usually adds something too, so it is mended by adding what was denied, and not by undoing it.
	stopgap := c.Basis.Refusals.Narrowest()
	isRewrite := l.Step.Action == history.Granted && l.Grant.Type().Effect == fact.Gives
	if r.domain == inRBAC {
		c.mend = &finding.Mend{Calls: c.Basis.Refusals.Calls}
	} else if isRewrite && len(stopgap) > 0 && c.end == nil && !r.losesMoreThan(l, stopgap) {
		c.mend = r.stopgap(l.life, stopgap)
	}
	r.weighRemainder(c)
	return c
}

// clearestDenial weighs a loss against the one of its denials that best shows it to be the cause.
func (r *review) clearestDenial(l *loss) suspect {
	var suspects []suspect
	for _, f := range distinctRequests(r.denials[l]) {
		suspects = append(suspects, r.suspectOf(l, f))
	}
	return slices.MaxFunc(suspects, func(a, b suspect) int { return a.proof().Rank() - b.proof().Rank() })
}

// claimRevocation claims a suspect's loss, with what was denied and what the texts say of the suspect's own denial.
func (r *review) claimRevocation(kind finding.Kind, s suspect, denials []*fact.Fact) *claim {
	l, proof := s.loss, s.proof()
	c := r.claim(l, kind, cmp.Or(proof, finding.Possible))
	if proof == finding.Confirmed && l.Presumed {
		c.Confidence = finding.Likely
	}
	r.nameStacks(c)
	refusals := refusalsOf(denials, s.denial)
	c.Basis.Refusals, refusals.Proof = refusals, proof
	if proof == "" || s.denial.Denial == nil {
		return c
	}
	refusals.Before = sayOf(s.before, s.layer, s.denial).Statement
	refusals.AfterKnown = l.Step.Now.Document != nil
	for statement := range l.Step.Now.Document.About(s.denial.Denial.Action) {
		refusals.After = append(refusals.After, *statement)
	}
	c.Basis.Narrowing = narrowing(l.Step.Was, l.Step.Now)
	return c
}

// refusalsOf lists the requests in some denials, of which one speaks for the rest.
func refusalsOf(denials []*fact.Fact, lead *fact.Fact) *finding.Refusals {
	refusals := &finding.Refusals{Actor: lead.Actor}
	if lead.Denial != nil {
		refusals.Action = lead.Denial.Action
	}
	for _, f := range distinctRequests(denials) {
		switch {
		case f.Call != nil:
			refusals.Calls = append(refusals.Calls, *f.Call)
		case f.Denial != nil:
			denial := *f.Denial
			denial.Circumstances = fact.Circumstances{} // no sentence needs them, and an address may be a person's
			refusals.Denials = append(refusals.Denials, denial)
		}
	}
	return refusals
}

// losesMoreThan reports whether a watched holder would still lack something after a stopgap.
func (r *review) losesMoreThan(l *loss, stopgap []policy.Statement) bool {
	if !r.isWatched(l) {
		return false
	}
	if !bothTextsKnown(l) {
		_, tookAnything := whatWasTaken(l)
		return tookAnything
	}
	return r.stillLost(l, l.Time(), stopgap) != nil
}

// weighRemainder applies where the denied requests are all that has been, or would be, given back. Most denials are
// never logged, so the rest of the loss may hurt unseen. The finding says what is still lost and, for a watched holder,
// stays open until that is back too.
func (r *review) weighRemainder(c *claim) {
	l, allowed := c.loss, c.end
	if allowed != nil && allowed == l.Back {
		return // the change was undone
	}
	taken, tookAnything := whatWasTaken(l)
	if !tookAnything || allowed != nil && taken.end != nil && !taken.end.Time().After(allowed.Time()) {
		return
	}
	refusals := c.Basis.Refusals
	if allowed == nil {
		refusals.Watched = r.isWatched(l)
		return
	}
	if bothTextsKnown(l) {
		taken.narrowing = r.stillLost(l, allowed.Time(), nil)
		if taken.narrowing == nil {
			return
		}
		taken.end = r.coveredAgain(l, allowed, taken.end)
	}
	refusals.Allowed, c.Basis.Narrowing = allowed.Time(), taken.narrowing
	if r.isWatched(l) {
		refusals.Watched = true
		c.end, c.mend = taken.end, nil
		c.evidence = append(c.evidence, allowed.Fact)
	}
}

// bothTextsKnown reports whether the loss is a rewrite of an identity policy that can be compared.
func bothTextsKnown(l *loss) bool {
	return l.Step.Was.Document != nil && l.Step.Now.Document != nil && l.Grant.Type().Effect == fact.Gives
}

// stillLost is what a rewritten text used to allow, and neither the holder's policies at a time nor some more
// statements do. It is nil if there is nothing.
func (r *review) stillLost(l *loss, t time.Time, more []policy.Statement) *finding.Narrowing {
	held := r.Histories.Holdings(l.life).Identity(t, nil).Policies.Policies
	with := func(text *policy.Document) access.Graph {
		policies := append(slices.Clip(held), access.Policy{Document: text})
		return access.Links{Caller: access.Identity{Policies: access.Whole(policies...)}}
	}
	holder := access.PrincipalIn("", r.subject.Account, r.holder)
	var lost policy.Lost
	for _, p := range access.Lost(with(l.Step.Was.Document), with(policy.Read(finding.DocumentOf(more))), holder) {
		lost.Actions, lost.Resources = append(lost.Actions, p.Action), append(lost.Resources, p.Resource)
	}
	slices.Sort(lost.Resources)
	return narrowingOf(policy.Lost{Actions: slices.Compact(lost.Actions), Resources: slices.Compact(lost.Resources)})
}

// coveredAgain finds the first grant, after a narrow mend, with which the holder's policies together allow all that
// was lost. Widened, which may be nil, is the step that gave it back in the rewritten policy itself.
func (r *review) coveredAgain(l *loss, narrowMend, widened *history.Step) *history.Step {
	if !r.isWatched(l) {
		return widened
	}
	for _, s := range stepsAfter(r.links.Steps(), narrowMend.Time()) {
		if widened != nil && !s.Time().Before(widened.Time()) {
			break
		}
		if s.Action == history.Granted && r.stillLost(l, s.Time(), nil) == nil {
			return s
		}
	}
	return widened
}
