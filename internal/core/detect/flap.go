package detect

import (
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
// other. A chain is the losses on one edge of which each follows the last within the flap window.
func (r *review) flaps() {
	if len(r.losses) < r.windows.FlapCount {
		return
	}
	if r.domain == inRBAC {
		r.rbacFlaps()
		return
	}
	removals, rewrites := map[string][]*loss{}, map[string][]*loss{}
	for _, l := range r.losses {
		grant := l.Grant.Key()
		switch {
		case !r.mayFlap(l):
		case l.IsRemoval():
			removals[grant] = append(removals[grant], l)
		default:
			rewrites[grant] = append(rewrites[grant], l)
		}
	}
	lapsed := func(a, b *loss) bool { return b.Time().Sub(a.Time()) > r.windows.Flap.D() }
	for _, grant := range slices.Sorted(maps.Keys(removals)) {
		for _, chain := range history.Split(removals[grant], lapsed) {
			if countReturns(chain) >= r.windows.FlapCount {
				r.flapOfRemovals(chain)
			}
		}
	}
	movedOn := func(a, b *loss) bool { return lapsed(a, b) || !undoes(b.Step, a.Step) }
	for _, grant := range slices.Sorted(maps.Keys(rewrites)) {
		for _, chain := range history.Split(rewrites[grant], movedOn) {
			if len(chain) >= 2*r.windows.FlapCount {
				r.flapOfRewrites(chain)
			}
		}
	}
}

// mayFlap reports whether a loss can be a link in a chain. A group's flap is the group's own finding, and a resumed
// rewrite is already there as its removal.
func (r *review) mayFlap(l *loss) bool {
	if l.Replaced != nil || l.Imposed != nil || l.Grant.Type() == fact.AccountObject {
		return false // a hook's service account is made and deleted at every release
	}
	if !r.isOpen(l) || l.untilDeletion() || l.Resumes != nil || l.throughGroup() {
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

// flapOfRemovals names as the other side whoever undid the lead or, failing that, the latest loss before it. Later
// turns are left out, so that a verdict which has ended does not change however long its chain goes on.
func (r *review) flapOfRemovals(chain []*loss) {
	lead := r.claimChain(chain, func(i int) *history.Step { return chain[i].Back })
	for _, l := range slices.Backward(chain[:slices.Index(chain, lead)+1]) {
		if l.Back != nil && l.Back.Action == history.Granted && !l.Back.Restorer {
			lead.Basis.Fight.Return = r.returnEvent(l.Back.Fact)
			break
		}
	}
	r.discountReplacedEntries(chain)
	if r.domain == inIAM && lead.isAutomated() {
		r.weighOwnership(lead, r.assessOwnership(lead))
	}
	r.nameHoldersStack(lead)
}

func (r *review) flapOfRewrites(chain []*loss) {
	lead := r.claimChain(chain, func(i int) *history.Step { return chain[max(i-1, 0)].Step })
	for _, l := range chain {
		l.momentary = true
	}
	otherSide := chain[1]
	if i := slices.Index(chain, lead); i > 0 {
		otherSide = chain[i-1]
	}
	lead.Basis.Fight.Return = r.returnEvent(otherSide.Step.Fact)
	r.discountReverts(chain, lead)
	r.nameHoldersStack(lead)
}

// claimChain claims every loss of a chain, and returns the one that speaks for them: the latest that a tool took part
// in. Opposite gives the step on the other side of a loss, or nil. A turn with a person on both sides is low.
func (r *review) claimChain(chain []*loss, opposite func(i int) *history.Step) *loss {
	last := chain[len(chain)-1]
	lead := last
	for i, l := range chain {
		r.claimUnexplained(l, finding.Flap, finding.Confirmed)
		other := opposite(i)
		toolOnOtherSide := other != nil && other.Action != history.Removed && !other.Fact.Actor.Tool.IsManual()
		switch manual := l.Actor().Tool.IsManual(); {
		case manual && !toolOnOtherSide:
			l.Severity = finding.Low
		case !manual || lead.Actor().Tool.IsManual():
			lead = l
		}
	}
	last.linger = r.windows.Flap.D()
	lead.Basis = r.basisOf(lead)
	lead.Basis.Fight = &finding.Fight{}
	return lead
}

// discountReverts applies where one of a chain's two texts only adds to the other. Writing that one takes nothing
// away, so it is no removal. And where one pipeline writes both, a few turns a day look like a change that is tried and
// reverted, so they are medium. A fight that goes faster than that stays high.
func (r *review) discountReverts(chain []*loss, lead *loss) {
	firstNarrows := narrowing(chain[0].Step.Was, chain[0].Step.Now) != nil
	secondNarrows := narrowing(chain[1].Step.Was, chain[1].Step.Now) != nil
	if firstNarrows == secondNarrows {
		return
	}
	var narrowings []time.Time // within one flap window of the loss in hand
	for i, l := range chain {
		l.widens = firstNarrows != (i%2 == 0)
		if !l.widens {
			narrowings = append(narrowings, l.Time())
		}
		for len(narrowings) > 0 && l.Time().Sub(narrowings[0]) > r.windows.Flap.D() {
			narrowings = narrowings[1:]
		}
		other := chain[max(i-1, 0)].Step.Fact
		oneStack := r.samePipeline(l.Actor(), other.Actor) && l.Actor().Stack == other.Actor.Stack
		if !oneStack || len(narrowings) >= 2*r.windows.FlapCount || r.Owners.OtherProjects(other, l.Step.Fact) {
			continue
		}
		if l.Severity == finding.High {
			l.Severity = finding.Medium
		}
		if l == lead {
			lead.Basis.Fight.Reverts = true
		}
	}
}

func (r *review) weighFlaps() {
	r.prolongDeniedTurns()
	r.weighRBACFlaps()
}

// prolongDeniedTurns makes a write that was followed by denials last like any other loss, since a flap can stop on the
// text that breaks its holder.
func (r *review) prolongDeniedTurns() {
	for _, l := range r.losses {
		if l.momentary && len(l.denials) > 0 {
			l.momentary, l.widens = false, false
			l.end = r.allowedAgain(l.denials, l.Back)
		}
	}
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

// nameHoldersStack takes the holder's stack for the owner, unless the edge's own is known.
func (r *review) nameHoldersStack(l *loss) {
	if l.Owner == "" && l.life != nil {
		l.Owner = r.Owners.OfHolder(l.life, l.Time()).Stack
	}
}
