package detect

import (
	"cmp"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/policy"
)

// rights is a holder's IAM policies, or a service account's bindings, through time.
type rights interface {
	// Decide answers a denial's request at a time, as if the step undo, which may be nil, had not happened.
	Decide(denial *fact.Fact, t time.Time, undo *history.Step) policy.Answer
	// Steps lists every step that could alter an answer, in order of time.
	Steps() []*history.Step
}

// attribution gives denials to losses, in order of time.
type attribution struct {
	*review
	// waiting are the losses that have not begun yet, and lasting those that have begun and not ended.
	waiting, lasting []*loss
	// byAction remembers what became of each action's last denials.
	byAction map[string]*actionRecord
}

type actionRecord struct {
	// blamed explained the last denial.
	blamed *loss
	// unexplained is when the action was last denied for no known reason.
	unexplained time.Time
	// outside is when it was last denied by something other than a missing Allow.
	outside time.Time
}

// attribute gives each denial to the loss that explains it. It sets apart those that have a cause outside the holder's
// own rights, and those that nothing explains.
func (r *review) attribute(denials []*fact.Fact) {
	a := attribution{review: r, waiting: r.losses, byAction: map[string]*actionRecord{}}
	explainedByTarget := r.explainedByTargets(denials)
	for _, f := range denials {
		record := a.byAction[f.Refused()]
		if record == nil {
			record = &actionRecord{unexplained: r.lastUnexplained[f.Refused()]}
			a.byAction[f.Refused()] = record
		}
		a.advanceTo(f.Time)
		direct := a.directCause(f, record)
		switch {
		case direct != nil:
			record.blamed, direct.denials = direct, append(direct.denials, f)
		case explainedByTarget[f] && (r.hasAnotherCause(f) || a.proven(f, record) == nil):
			r.account(f)
		case r.hasAnotherCause(f):
			a.setApart(f, record)
		default:
			record.blamed = a.cause(f, record)
			a.assign(f, record)
		}
	}
}

// directCause finds a loss that explains a denial in some other way than by taking an Allow out of a text, or nil.
func (a *attribution) directCause(f *fact.Fact, record *actionRecord) *loss {
	if f.Denial == nil {
		return nil
	}
	for _, l := range slices.Backward(a.lasting) {
		if !l.harmless && (isOrphanedVisitor(l, f) || neededKeyGrant(l, f) || a.isDeniedByDeployment(l, f, record)) {
			return l
		}
	}
	return nil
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

// hasAnotherCause reports whether a denial is the work of a Deny, or of something other than the holder's rights.
//
// Where those rights seem to allow the request, a denial that gives no reason is put down to a policy that Holdfast
// does not see. One that blames the holder's own rights is believed over the history, which may lack a change.
func (r *review) hasAnotherCause(f *fact.Fact) bool {
	reason := fact.ReasonIdentity // RBAC has no other
	if f.Denial != nil {
		reason = f.Denial.Reason
	}
	blamesTarget := f.IsVisit() && f.Denial.Layer == fact.ResourceLayer
	if reason == fact.ReasonExplicit || reason == fact.ReasonOutside && !blamesTarget {
		return true
	}
	switch r.rights.Decide(f, f.Time, nil).Decision {
	case policy.ExplicitDeny:
		return true
	case policy.Allowed:
		return reason == "" || f.IsVisit() && !blamesTarget || r.isPropagating(f)
	default:
		return false
	}
}

func (a *attribution) advanceTo(t time.Time) {
	for len(a.waiting) > 0 && !a.waiting[0].Time().After(t) {
		a.lasting = append(a.lasting, a.waiting[0])
		a.waiting = a.waiting[1:]
	}
	a.lasting = slices.DeleteFunc(a.lasting, func(l *loss) bool { return !l.lastsAt(t) })
}

func (a *attribution) assign(f *fact.Fact, record *actionRecord) {
	switch cause := record.blamed; {
	case cause == nil:
		a.unexplained = append(a.unexplained, f)
		if !a.isPropagating(f) {
			record.unexplained, a.lastUnexplained[f.Refused()] = f.LastDenied(), f.LastDenied()
		}
	case addsDeny(cause.Step, f):
		a.outside = append(a.outside, f)
	case cause.harmless && f.Cluster.Name != "":
		a.unexplained = append(a.unexplained, f) // the cluster is stranded, or the controller refused, all the same
	default:
		cause.denials = append(cause.denials, f)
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
	stillBlamed := blamed != nil && blamed.lastsAt(f.Time) && (blamed == proven || a.couldExplain(blamed, f))
	switch {
	case proven != nil && (proven.kind != "" || stillBlamed && proven == blamed):
		return proven
	case stillBlamed && (proven == nil || overtakes(blamed, proven)):
		return blamed
	}
	suspect := a.suspect(f, record)
	if proven == nil || suspect != nil && overtakes(suspect, proven) {
		return suspect
	}
	return proven
}

// overtakes reports whether a loss that is only a guess takes a denial from one that is proven.
func overtakes(guess, proven *loss) bool {
	return guess.kind != "" && guess.Time().After(proven.Time())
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

// suspect is the nearest loss that could explain a denial, unless a policy that the holder may have is nearer still.
// It is nil for a copy: only the caller knows whether that denial is new, and takes the loss for a lead if so.
func (a *attribution) suspect(f *fact.Fact, record *actionRecord) *loss {
	if f.IsCopy() {
		return nil
	}
	nearest := a.nearestBlind(f, record)
	if nearest == nil || a.hasNearerLead(f, nearest) {
		return nil
	}
	return nearest
}

// nearestBlind finds the nearest loss of unknown text that could explain a new denial, if a rule has claimed it or
// the denial begins soon after it. Of the losses of one run, a claimed one comes first. A nearer loss that is neither
// is only a lead, and still keeps the denial from an older finding.
func (a *attribution) nearestBlind(f *fact.Fact, record *actionRecord) *loss {
	var nearest *loss
	for _, l := range slices.Backward(a.lasting) {
		if nearest != nil && nearest.Time().Sub(l.Time()) > a.windows.RunPause.D() {
			break
		}
		if l.kind == "" && f.Time.Sub(l.Time()) > a.windows.Lead() || a.predates(record, l) || !a.couldExplain(l, f) {
			continue
		}
		if l.kind != "" {
			return l
		}
		nearest = cmp.Or(nearest, l)
	}
	if nearest == nil || f.Time.Sub(nearest.Time()) > a.onset(nearest, f) {
		return nil
	}
	return nearest
}
