package detect

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

func init() {
	rules[finding.Flap] = rule{
		domains:   []domain{inIAM, inCluster, inRBAC},
		onChanges: (*review).flaps,
		onImpact:  (*review).weighFlaps,
	}
}

// flaps claims the losses on each edge that keeps being removed and put back, or whose two texts keep replacing each
// other, with no more than the flap window between the rounds.
func (r *review) flaps() []*claim {
	if len(r.losses) < r.windows.FlapCount {
		return nil
	}
	if r.domain == inRBAC {
		return r.rbacFlaps()
	}
	var claims []*claim
	for _, c := range r.chains(r.isOpen, r.windows.Flap.D()) {
		claims = append(claims, r.claimRounds(c)...)
	}
	return claims
}

// chains finds, among the losses that a test lets in, the series that are long enough to be flaps. A chain is the
// losses on one edge of which each follows the last within a window. Either all are absences or none is.
func (r *review) chains(isFree func(*loss) bool, window time.Duration) [][]*loss {
	absences, rewrites := map[string][]*loss{}, map[string][]*loss{}
	for _, l := range r.losses {
		grant := l.Grant.Key()
		switch {
		case !isFree(l) || !mayFlap(l):
		case l.isAbsence():
			absences[grant] = append(absences[grant], l)
		default:
			rewrites[grant] = append(rewrites[grant], l)
		}
	}
	var chains [][]*loss
	lapsed := func(a, b *loss) bool {
		pause := b.Time().Sub(a.Time())
		return pause > window || pause > r.windows.Flap.D() && !isNextRound(a, b)
	}
	for _, grant := range slices.Sorted(maps.Keys(absences)) {
		for _, chain := range history.Split(absences[grant], lapsed) {
			if countReturns(chain) >= r.windows.FlapCount {
				chains = append(chains, chain)
			}
		}
	}
	movedOn := func(a, b *loss) bool { return lapsed(a, b) || !undoes(b.Step, a.Step) }
	for _, grant := range slices.Sorted(maps.Keys(rewrites)) {
		for _, chain := range history.Split(rewrites[grant], movedOn) {
			if len(chain) >= 2*r.windows.FlapCount {
				chains = append(chains, chain)
			}
		}
	}
	return slices.DeleteFunc(chains, r.isRefactoring)
}

// isRefactoring reports whether each round of a chain only moved permissions between the holder's policies.
func (r *review) isRefactoring(chain []*loss) bool {
	return !slices.ContainsFunc(chain, func(l *loss) bool {
		if l.life == nil || l.Grant.Type().Effect != fact.Gives || l.IsRemoval() {
			return !r.wasMoved(l)
		}
		isOnAnother := func(s *history.Step) bool { return s.Grant() != l.Step.Grant() }
		return !slices.ContainsFunc(r.runOf(l.Step).steps, isOnAnother) || r.netOf(l).any()
	})
}

// isAbsence reports whether a loss is a whole round with its return: a removal, or a write that took something and was
// rolled back. Any other write is half a round, and the write that undoes it is a loss too.
func (l *loss) isAbsence() bool { return l.IsRemoval() || l.tookUntilRollback() }

func (r *review) claimRounds(chain []*loss) []*claim {
	if chain[0].isAbsence() {
		return r.flapOfRemovals(chain)
	}
	return r.flapOfRewrites(chain)
}

// mayFlap reports whether a loss can be a link in a chain. A group's flap is the group's own finding, and a resumed
// rewrite is already there as its removal.
func mayFlap(l *loss) bool {
	if l.Replaced != nil || l.Imposed != nil || l.Grant.Type() == fact.AccountObject {
		return false // a hook's service account is made and deleted at every release
	}
	if l.untilDeletion() || l.Resumes != nil || l.throughGroup() {
		return false
	}
	return l.lockout == nil || l.lockout.Form == history.Dropped && !l.Actor().IsEKS()
}

// countReturns counts the times that someone other than Holdfast put the edge back.
func countReturns(chain []*loss) int {
	returns := 0
	for _, l := range chain {
		if l.Back != nil && !l.Back.Restorer && l.Back.Fact.Op != fact.OpDeleteCluster {
			returns++
		}
	}
	return returns
}

// undoes reports whether a write brings back the text that an earlier one replaced.
func undoes(later, earlier *history.Step) bool {
	known := later.Now.Key() != "" && later.Was.Key() != ""
	return known && later.Now.Key() == earlier.Was.Key() && later.Was.Key() == earlier.Now.Key()
}

// flapOfRemovals names as the other side whoever undid the loss that speaks for the chain or, failing that, the latest
// loss before it. Later ones are left out, so that a verdict which has ended does not change however long its chain
// goes on.
func (r *review) flapOfRemovals(chain []*loss) []*claim {
	claims, at := r.claimChain(chain, func(i int) *history.Step { return chain[i].Back })
	speaker := claims[at]
	for _, l := range slices.Backward(chain[:at+1]) {
		if l.Back != nil && l.Back.Action == history.Granted && !l.Back.Restorer {
			speaker.Basis.Fight.Return = r.returnEvent(l.Back.Fact)
			speaker.Basis.Fight.InRun = r.isBackInRun(l)
			break
		}
	}
	for i, l := range chain {
		staysAway := l.Back == nil && i > 0 && claims[i-1].mayBeMeant
		claims[i].mayBeMeant = staysAway || l.isRolledBack || r.isReplacedEntry(l)
	}
	if r.domain == inIAM && chain[at].isAutomated() && !chain[at].isRolledBack {
		r.weighOwnership(speaker, r.assessOwnership(chain[at]))
	}
	r.nameHoldersStack(speaker)
	return claims
}

// isReplacedEntry reports whether one run deleted an access entry and made it again. Some edits can only be made that
// way, so it may be meant.
func (r *review) isReplacedEntry(l *loss) bool {
	return l.Step.Fact.Op == fact.OpDeleteEntry && r.isBackInRun(l)
}

// isBackInRun reports whether the session that made a loss also ended it, with no long pause.
func (r *review) isBackInRun(l *loss) bool {
	return l.isBackWithin(r.windows.RunPause.D()) && l.Back.Fact.Actor.Same(l.Actor())
}

func (r *review) flapOfRewrites(chain []*loss) []*claim {
	claims, at := r.claimChain(chain, func(i int) *history.Step { return chain[max(i-1, 0)].Step })
	claims[at].Basis.Fight.Return = r.returnEvent(otherWrite(chain, at).Fact)
	r.weighReverts(claims)
	claims[at].Basis.Fight.Reverts = claims[at].mayBeMeant
	for _, c := range claims {
		c.momentary = true
		c.mayBeMeant = c.mayBeMeant || changesOnlyDenies(c.loss) // whoever is let in by one text is let in by the other
	}
	r.nameHoldersStack(claims[at])
	return claims
}

// otherWrite is the write that one in a chain undid or, for the first of several, the write that undid it.
func otherWrite(chain []*loss, i int) *history.Step {
	if i == 0 && len(chain) > 1 {
		return chain[1].Step
	}
	return cmp.Or(chain[i].Step.PreviousChange(), chain[i].Step)
}

// claimChain claims every loss of a chain, and returns the index of the one that speaks for them: the latest that a
// tool took part in. Opposite gives the step on the other side of a loss, or nil.
func (r *review) claimChain(chain []*loss, opposite func(i int) *history.Step) (claims []*claim, speaker int) {
	speaker = len(chain) - 1
	for i, l := range chain {
		c := r.bareClaim(l, finding.Flap, finding.Confirmed)
		other, manual := opposite(i), l.Actor().Tool.IsManual()
		toolOnOtherSide := other != nil && other.Action != history.Removed && !other.Fact.Actor.Tool.IsManual()
		c.byHand = manual && !toolOnOtherSide
		if !c.byHand && (!manual || chain[speaker].Actor().Tool.IsManual()) {
			speaker = i
		}
		claims = append(claims, c)
	}
	claims[len(claims)-1].linger = r.windows.Flap.D()
	for i, c := range claims {
		// A cluster's chain can outlast a role, and the role that is made again has an incident of its own.
		endsIncident := i+1 < len(claims) && claims[i+1].incident != c.incident
		speaksForLast := i == len(claims)-1 && claims[speaker].incident != c.incident
		if i == speaker || endsIncident || speaksForLast {
			c.Basis = r.basisOf(c.loss)
			c.Basis.Fight = &finding.Fight{}
		}
	}
	return claims, speaker
}

// weighReverts applies where one of a chain's two texts only adds to the other. Writing that one takes nothing away, so
// it is no removal. And where one pipeline writes both, a few rounds a day look like a change that is tried and
// reverted.
func (r *review) weighReverts(claims []*claim) {
	first := claims[0].loss.Step
	if !differsOneWay(first) {
		return
	}
	firstNarrows := narrowing(first.Was, first.Now) != nil
	var narrowings []time.Time // within one flap window of the loss in hand
	for i, c := range claims {
		l, other := c.loss, claims[max(i-1, 0)].loss.Step.Fact
		c.widens = firstNarrows != (i%2 == 0)
		if !c.widens {
			narrowings = append(narrowings, l.Time())
		}
		for len(narrowings) > 0 && l.Time().Sub(narrowings[0]) > r.windows.Flap.D() {
			narrowings = narrowings[1:]
		}
		oneStack := r.samePipeline(l.Actor(), other.Actor) && l.Actor().Stack == other.Actor.Stack
		c.mayBeMeant = oneStack && len(narrowings) < 2*r.windows.FlapCount && !r.Owners.OtherProjects(other, l.Step.Fact)
	}
}

// weighFlaps runs once the denials have been given out. A write that was followed by some lasts like any other loss,
// since a flap can stop on the text that breaks its holder.
func (r *review) weighFlaps() []*claim {
	if r.domain == inRBAC {
		return r.weighRBACFlaps()
	}
	var revised []*claim
	for _, l := range r.losses {
		if c := r.claims[l]; c != nil && c.momentary && len(r.denials[l]) > 0 {
			lasting := *c
			lasting.momentary, lasting.widens, lasting.end = false, false, r.allowedAgain(r.denials[l], l.Back)
			revised = append(revised, &lasting)
		}
	}
	return revised
}

// returnEvent describes the call that put an edge back. It is nil where only a snapshot shows the return.
func (r *review) returnEvent(f *fact.Fact) *finding.Event {
	if f.Actor.Principal == "" {
		return nil
	}
	event := finding.EventOf(f)
	event.Actor = r.actorOf(f)
	return &event
}
