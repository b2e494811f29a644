package detect

import (
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

// slowFlaps claims what a tool takes and gives back at run after run, where the runs are too far apart for the flap
// window. It comes after the other rules on changes, and takes their losses: each round may be a gap or a cross-stack
// detach by itself, and together they are one fight.
func (r *review) slowFlaps() []*claim {
	if r.domain == inRBAC || len(r.losses) < r.windows.FlapCount {
		return nil
	}
	isFast := func(l *loss) bool { return r.kindOf(l) == finding.Flap }
	var claims []*claim
	for _, whole := range r.chains(r.mayBeSlowRound, r.windows.LongestFlap()) {
		for _, part := range history.Split(whole, func(a, b *loss) bool { return isFast(a) || isFast(b) }) {
			if !isFast(part[0]) {
				claims = append(claims, r.claimSlowRounds(part, whole[len(whole)-1])...)
			}
		}
	}
	return claims
}

// claimSlowRounds claims a part of a chain. Only the chain's last round waits for another.
func (r *review) claimSlowRounds(part []*loss, last *loss) []*claim {
	claims := r.claimRounds(part)
	for _, c := range claims {
		c.Slow, c.mayBeMeant, c.linger = true, true, 0
		r.keepWeight(c)
		if c.loss == last {
			c.linger = r.windows.LongestFlap()
		}
	}
	return claims
}

// mayBeSlowRound leaves out what people remove, who may well think again twice in a month. It leaves a loss whose
// return is still being rejected to the rule that says so. And an access entry that is made again at once was only
// being edited, since most of its fields cannot be changed in place.
func (r *review) mayBeSlowRound(l *loss) bool {
	c := r.claims[l]
	isRejected := r.kindOf(l) == finding.Gap && !c.soonOver
	isEdit := r.domain == inCluster && r.isBrief(l)
	return (r.isOpen(l) || r.isFinding(l)) && !isRejected && !isEdit && (l.isAutomated() || l.isRewrite())
}

// isNextRound reports whether a tool took part in two losses that are days apart, and nothing else changed their edge
// in between. An edge that is edited now and then is being worked on, and not fought over.
func isNextRound(a, b *loss) bool {
	last := a.Step
	if a.isAbsence() {
		last = a.Back
	}
	between := b.Step.PreviousChange()
	isNext := last != nil && between != nil && !between.Time().After(last.Time())
	return isNext && (a.isAutomated() || b.isAutomated())
}

// keepWeight gives a round the severity and the length that it would have if it were in no flap. It does not matter
// less for being repeated.
func (r *review) keepWeight(round *claim) {
	l, alone := round.loss, r.claims[round.loss]
	if alone == nil && r.isWatched(l) && !l.isRolledBack {
		alone = r.watchedLoss(l)
	}
	if alone == nil {
		return
	}
	severity := severityOf(&finding.Verdict{Kind: alone.kind, Explanation: alone.Explanation}, alone.grounds)
	round.mayBeMeant = severity != finding.High
	if round.momentary {
		round.momentary, round.widens, round.end = false, false, alone.end
	}
}

// Absence is a time that an edge went, which a later one could make a round of a slow flap.
type Absence struct {
	Edge string
	From time.Time
}

func (r *review) noteAbsences() {
	for _, l := range r.losses {
		if r.domain != inRBAC && l.IsRemoval() && l.holderEnd == nil && !l.intended && mayFlap(l) {
			r.result.Absences = append(r.result.Absences, Absence{fact.EdgeKey(r.holder, l.Grant), l.Time()})
		}
	}
}
