package detect

import (
	"slices"
	"time"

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
func (r *review) revokedInUse(l *loss) {
	if len(l.denials) == 0 {
		return
	}
	confidence, clearest := r.clearestDenial(l)
	basis := r.claim(l, finding.RevokedInUse, confidence)
	r.describeRevocation(l, clearest)
	r.nameStacks(l)
	r.noteSigns(l)
	l.end = l.inLifetime(r.allowedAgain(l.denials, l.Back))

	if r.weighDeny(l) {
		return
	}

	// A rewrite usually adds something too, so it is mended by adding what was denied, and not by undoing it.
	stopgap := basis.Refusals.Narrowest()
	isRewrite := l.Step.Action == history.Granted && l.Grant.Type().Effect == fact.Gives
	if r.domain == inRBAC {
		l.mend = &finding.Mend{Calls: basis.Refusals.Calls}
	} else if isRewrite && len(stopgap) > 0 && l.end == nil && !r.losesMoreThan(l, stopgap) {
		l.mend = r.stopgap(l.life, stopgap)
	}
	r.weighRemainder(l)
}

// clearestDenial picks the denial that best shows the loss to be the cause.
func (r *review) clearestDenial(l *loss) (finding.Confidence, *fact.Fact) {
	best, clearest := finding.Confidence(""), l.denials[0]
	for _, f := range distinctRequests(l.denials) {
		if sure := r.proof(l, f); sure.Rank() > best.Rank() {
			best, clearest = sure, f
		}
	}
	if best == "" {
		best = finding.Possible
	}
	if best == finding.Confirmed && l.Presumed {
		best = finding.Likely
	}
	return best, clearest
}

// describeRevocation adds to a claimed loss what was denied, and what the documents say of one denial.
func (r *review) describeRevocation(l *loss, clearest *fact.Fact) {
	refusals := refusalsOf(l.denials, clearest)
	l.Basis.Refusals = refusals
	refusals.Proof = r.proof(l, clearest)
	if refusals.Proof == "" || clearest.Denial == nil {
		return
	}
	refusals.Before = r.rights.Decide(clearest, l.Time(), l.Step).Statement
	refusals.AfterKnown = l.Step.Now.Document != nil
	if after := l.Step.Now.Document.About(clearest.Denial.Action); len(after) > 0 {
		refusals.After = after
	}
	l.Basis.Narrowing = narrowing(l.Step.Was, l.Step.Now)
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
			refusals.Denials = append(refusals.Denials, *f.Denial)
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
func (r *review) weighRemainder(l *loss) {
	allowed := l.end
	if allowed != nil && allowed == l.Back {
		return // the change was undone
	}
	taken, tookAnything := whatWasTaken(l)
	if !tookAnything || allowed != nil && taken.end != nil && !taken.end.Time().After(allowed.Time()) {
		return
	}
	refusals := l.Basis.Refusals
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
	refusals.Allowed, l.Basis.Narrowing = allowed.Time(), taken.narrowing
	if r.isWatched(l) {
		refusals.Watched = true
		l.end, l.mend = taken.end, nil
		l.evidence = append(l.evidence, allowed.Fact)
	}
}

// bothTextsKnown reports whether the loss is a rewrite of an identity policy that can be compared.
func bothTextsKnown(l *loss) bool {
	return l.Step.Was.Document != nil && l.Step.Now.Document != nil && l.Grant.Type().Effect == fact.Gives
}

// stillLost is what a rewritten text used to allow, and neither the holder's policies at a time nor some more
// statements do. It is nil if there is nothing.
func (r *review) stillLost(l *loss, t time.Time, more []policy.Statement) *finding.Narrowing {
	allows := slices.Clone(more)
	for _, held := range r.Histories.Holdings(l.life).Rights(t, nil).Policies {
		if held.Document == nil {
			continue
		}
		for _, s := range held.Document.Statements {
			if s.Effect == "Allow" {
				allows = append(allows, s)
			}
		}
	}
	together, err := policy.Parse(finding.DocumentOf(allows))
	if err != nil {
		return narrowing(l.Step.Was, l.Step.Now)
	}
	return narrowingOf(policy.Compare(l.Step.Was.Document, together))
}

// maxLaterMends is how many grants after a narrow mend are tried for one that completes it.
const maxLaterMends = 20

// coveredAgain finds the first grant, after a narrow mend, with which the holder's policies together allow all that
// was lost. Widened, which may be nil, is the step that gave it back in the rewritten policy itself.
func (r *review) coveredAgain(l *loss, narrowMend, widened *history.Step) *history.Step {
	if !r.isWatched(l) {
		return widened
	}
	later := stepsAfter(r.rights.Steps(), narrowMend.Time())
	for _, s := range later[:min(len(later), maxLaterMends)] {
		if widened != nil && !s.Time().Before(widened.Time()) {
			break
		}
		if s.Action == history.Granted && r.stillLost(l, s.Time(), nil) == nil {
			return s
		}
	}
	return widened
}
