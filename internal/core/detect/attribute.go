package detect

import (
	"cmp"
	"slices"
	"time"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

// attribution gives denials to the holder's own losses, in order of time.
type attribution struct {
	*review
	// byTerm has how far each term's losses have been gone through.
	byTerm map[string]*progress
	// lasting has the losses that may bear on the denial in hand, and had begun and not ended.
	lasting []*loss
	// byAction remembers what became of each action's last denials.
	byAction map[string]*actionRecord
}

// progress has the positions of the losses that have not begun yet, and of those that have begun and not ended.
type progress struct{ waiting, lasting []int }

type actionRecord struct {
	// blamed explained the last denial.
	blamed *loss
	// unexplained is when the action was last denied for no known reason.
	unexplained time.Time
	// outside is when it was last denied by something other than a missing Allow.
	outside time.Time
}

// attribute gives each denial to the loss that explains it. It sets apart those that have a cause outside the holder's
// own links, and those that nothing explains. One from a workload's log counts only against a loss.
func (r *review) attribute(denials []*fact.Fact) {
	a := attribution{review: r, byTerm: map[string]*progress{}, byAction: map[string]*actionRecord{}}
	explainedByTarget := r.explainedByTargets(denials)
	for _, f := range denials {
		record := a.byAction[f.Refused()]
		if record == nil {
			record = &actionRecord{unexplained: r.lastUnexplained[f.Refused()]}
			a.byAction[f.Refused()] = record
		}
		a.advanceTo(f)
		direct := a.directCause(f, record)
		switch {
		case direct != nil:
			record.blamed, r.denials[direct] = direct, append(r.denials[direct], f)
		case explainedByTarget[f] && (r.hasAnotherCause(f) || a.proven(f, record) == nil):
			r.account(f)
		case r.hasAnotherCause(f):
			a.setApart(f, record)
		default:
			record.blamed = a.cause(f, record)
			a.assign(f, record)
		}
	}
	r.unexplained = slices.DeleteFunc(r.unexplained, (*fact.Fact).IsLogged)
	r.outside = slices.DeleteFunc(r.outside, (*fact.Fact).IsLogged)
}

// directCause finds a loss that explains a denial in some other way than by taking an Allow out of a text, or nil.
func (a *attribution) directCause(f *fact.Fact, record *actionRecord) *loss {
	if f.Denial == nil {
		return nil
	}
	// A Deny that stops a person is taken to be doing its job.
	reason := f.Denial.Reason
	isDenied := reason == fact.ReasonExplicit || reason == "" && len(a.lasting) > 0 && a.decide(f, f.Time) == access.Denied
	if !isDenied && !isOfService(f, "kms") {
		return nil
	}
	for _, l := range slices.Backward(a.lasting) {
		if !l.intended && (neededKeyGrant(l, f) || isDenied && !isPerson(f) && a.isDeniedByDeployment(l, f, record)) {
			return l
		}
	}
	return nil
}

// isDeniedByDeployment reports whether a loss is the deployment of the Deny that refused a call.
func (a *attribution) isDeniedByDeployment(l *loss, f *fact.Fact, record *actionRecord) bool {
	s := a.suspectOf(l, f)
	if !s.mayHaveAddedDeny() || record.blamed == l {
		return s.mayHaveAddedDeny()
	}
	if f.IsCopy() && (l.Unread || a.decide(f, f.Time) != access.Denied && !s.wasAllowed()) {
		return false // the texts do not show it, so it is left to the caller, as a lead
	}
	deniedAlready := !record.outside.IsZero() && l.Time().Sub(record.outside) < a.windows.Lead() || a.predates(record, l)
	denyMayBeOld := l.Unread && f.Time.Sub(l.Time()) > a.windows.Lead()
	return !deniedAlready && !denyMayBeOld
}

// setApart keeps a denial that has another cause for the rules that look further afield. One of a call that had just
// been allowed needs no more explaining.
func (a *attribution) setApart(f *fact.Fact, record *actionRecord) {
	if (f.Denial == nil || blamesOwnPolicies(f)) && a.allows(f, f.Time) && a.isPropagating(f) {
		a.account(f)
		return
	}
	a.outside, record.outside = append(a.outside, f), f.Time
}

func (a *attribution) advanceTo(f *fact.Fact) {
	var positions []int
	for _, term := range termsOfDenial(f) {
		if len(a.on(term)) == 0 {
			continue
		}
		p := a.byTerm[term]
		if p == nil {
			p = &progress{waiting: a.on(term)}
			a.byTerm[term] = p
		}
		for len(p.waiting) > 0 && !a.losses[p.waiting[0]].Time().After(f.Time) {
			p.lasting, p.waiting = append(p.lasting, p.waiting[0]), p.waiting[1:]
		}
		p.lasting = slices.DeleteFunc(p.lasting, func(i int) bool { return !a.losses[i].lastsAt(f.Time) })
		positions = append(positions, p.lasting...)
	}
	a.lasting = slices.DeleteFunc(a.at(positions), func(l *loss) bool { return a.wasMendedBefore(l, f) })
}

// wasMendedBefore reports whether a loss's claim had ended before a denial, with the call allowed again. The loss can
// last for what else it took, but this call has been lost anew, by a later change.
func (a *attribution) wasMendedBefore(l *loss, f *fact.Fact) bool {
	c := a.claims[l]
	if c == nil || c.end == nil {
		return false
	}
	hadSettled := f.Time.Sub(c.end.Time()) > a.windows.Settle.D()
	return hadSettled && a.allows(f, c.end.Time())
}

func (a *attribution) assign(f *fact.Fact, record *actionRecord) {
	switch cause := record.blamed; {
	case cause == nil:
		a.unexplained = append(a.unexplained, f)
		if !a.isPropagating(f) {
			record.unexplained, a.lastUnexplained[f.Refused()] = f.LastDenied(), f.LastDenied()
		}
	case reasonOf(f) == "" && a.suspectOf(cause, f).newDeny() != nil: // as when a role's sessions are revoked
		a.outside = append(a.outside, f)
	case cause.intended && f.Cluster.Name != "":
		a.unexplained = append(a.unexplained, f) // the cluster is stranded, or the controller refused, all the same
	default:
		a.denials[cause] = append(a.denials[cause], f)
		a.account(f)
	}
}

// cause chooses the loss behind a denial, or nil. In order, it prefers a claimed loss that the documents prove, the
// loss that explained the action's last denial, a later claimed loss that might explain it, any proven loss, and a
// loss that the denial closely follows. Claimed losses come first because they are findings already, and a denial is
// then their impact.
func (a *attribution) cause(f *fact.Fact, record *actionRecord) *loss {
	proven := a.proven(f, record)
	blamed := record.blamed
	stillBlamed := blamed != nil && blamed.lastsAt(f.Time) && !a.wasMendedBefore(blamed, f) &&
		(blamed == proven || a.suspectOf(blamed, f).mayHaveTakenAllow())
	switch {
	case proven != nil && (a.isFinding(proven) || stillBlamed && proven == blamed):
		return proven
	case stillBlamed && (proven == nil || a.overtakes(blamed, proven)):
		return blamed
	}
	guess := a.guess(f, record)
	if proven == nil || guess != nil && a.overtakes(guess, proven) {
		return guess
	}
	return proven
}

// overtakes reports whether a loss that is only a guess takes a denial from one that is proven.
func (a *attribution) overtakes(guess, proven *loss) bool {
	return a.isFinding(guess) && guess.Time().After(proven.Time())
}

// predates reports whether an action was already being denied before a loss, which then cannot be guessed to be why.
func (a *attribution) predates(record *actionRecord, l *loss) bool {
	return !record.unexplained.IsZero() && l.Time().Sub(record.unexplained) < a.windows.Flap.D()
}

// proven finds the latest loss that took the request from allowed, or perhaps allowed, to something less.
func (a *attribution) proven(f *fact.Fact, record *actionRecord) *loss {
	for _, l := range slices.Backward(a.lasting) {
		if l.Imposed != nil {
			continue // a Deny explains only the denials that blame one
		}
		sure := a.proof(l, f)
		if sure != "" && (sure != finding.Possible || !a.predates(record, l)) {
			return l
		}
	}
	return nil
}

// guess is the nearest loss that could explain a denial, unless a policy that the holder may have was rewritten well
// after it, in a way that bears on the call. Only a denial's caller knows whether it is new, so a copy of one that is
// filed under its target gets no guess.
func (a *attribution) guess(f *fact.Fact, record *actionRecord) *loss {
	if f.IsCopy() {
		return nil
	}
	nearest := a.nearestUnproved(f, record)
	if nearest == nil || f.Denial == nil || f.IsAtTarget() {
		return nearest
	}
	since := finding.Later(nearest.Time().Add(a.windows.RunPause.D()), a.reachOf(f))
	for s := range a.unseenPolicyChanges(f, since) {
		if s.isLead() && s.isTied() {
			return nil
		}
	}
	return nearest
}

// nearestUnproved finds the nearest loss that could explain a new denial, if a rule has claimed it or the denial begins
// soon after it. Of the losses of one run, a claimed one comes first. A nearer loss that is neither is only a lead, and
// still keeps the denial from an older finding.
func (a *attribution) nearestUnproved(f *fact.Fact, record *actionRecord) *loss {
	var nearest *loss
	for _, l := range slices.Backward(a.lasting) {
		if nearest != nil && nearest.Time().Sub(l.Time()) > a.windows.RunPause.D() {
			break
		}
		isOutOfReach := !a.isFinding(l) && f.Time.Sub(l.Time()) > a.windows.Lead()
		if isOutOfReach || a.predates(record, l) {
			continue
		}
		if s := a.suspectOf(l, f); !s.mayHaveTakenAllow() || s.isWeak(a.windows.DenialOnset.D()) || a.hasLikelier(s) {
			continue
		}
		if a.isFinding(l) {
			return l
		}
		nearest = cmp.Or(nearest, l)
	}
	if nearest == nil || f.Time.Sub(nearest.Time()) > a.onset(nearest, f) {
		return nil
	}
	return nearest
}

// hasLikelier reports whether a suspect is the deletion of a binding that may have been anyone's, and the caller had a
// release or a change to one of its own bindings at about that time.
func (a *attribution) hasLikelier(s suspect) bool {
	f, onset := s.denial, a.windows.DenialOnset.D()
	if f.Call == nil || s.isTied() {
		return false
	}
	return a.releaseBefore(f, onset) != nil || slices.ContainsFunc(a.lasting, func(l *loss) bool {
		return f.Time.Sub(l.Time()) <= onset && !l.mayBeAnyones() && a.suspectOf(l, f).mayHaveTakenAllow()
	})
}

// onset is how soon after a loss of unknown text a denial must begin for timing alone to tie the two. It is longer
// where one of AWS's policies was detached that is about the denied service, since a workload may make the call only
// daily.
func (r *review) onset(l *loss, f *fact.Fact) time.Duration {
	isAboutIt := l.IsRemoval() && f.Denial != nil && policy.OutlineOf(l.Grant).Names(f.Denial.Action)
	isAlwaysDenied := f.Time.Sub(r.lastUnexplained[f.Refused()]) <= r.windows.AlwaysDenied()
	if isAboutIt && !isAlwaysDenied && !isPerson(f) {
		return max(r.windows.Lead(), r.windows.DenialOnset.D())
	}
	return r.windows.DenialOnset.D()
}
