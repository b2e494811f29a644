package detect

import (
	"cmp"
	"slices"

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
		return r.takenWhileUsed(l)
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
		r.weighInCluster(c, clearest)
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
	taken, mended := r.netOf(l), access.Holding(policy.Read(finding.DocumentOf(stopgap)))
	return taken.whole || slices.ContainsFunc(taken.takings, func(t taking) bool {
		return len(access.StillLost(mended, t.principal, t.permissions)) > 0
	})
}

// weighRemainder applies where the denied requests are all that has been, or would be, given back. Most denials are
// never logged, so the rest of the loss may hurt unseen. The finding says what is still lost and, for a watched holder,
// stays open until that is back too.
func (r *review) weighRemainder(c *claim) {
	l, allowed, refusals := c.loss, c.end, c.Basis.Refusals
	if allowed == nil {
		refusals.Watched = r.isWatched(l)
		return
	}
	if allowed == l.Back {
		return // the change was undone
	}
	left, end := r.takenBy(l)
	if r.domain == inIAM {
		left = r.remainder(l, left, allowed.Time())
	}
	if !left.any() || end != nil && !end.Time().After(allowed.Time()) {
		return
	}
	refusals.Allowed, c.Basis.Narrowing = allowed.Time(), describeTaken(l, left)
	if r.isWatched(l) {
		refusals.Watched = true
		c.end, c.mend = end, nil
		c.evidence = append(c.evidence, allowed.Fact)
	}
}
