package detect

import (
	"reflect"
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
	Steps() []*history.Step
}

// attribute gives each denial to the loss that explains it, and returns those that nothing explains. It drops
// denials that have another cause, or that the holder's rights allow.
func (j *judge) attribute(r rights, losses []*loss, denials []*fact.Fact) (unexplained []*fact.Fact) {
	lastUnexplained, blamed := map[string]time.Time{}, map[string]*loss{}
	for _, f := range denials {
		if f.Denial != nil && (f.Denial.Reason == fact.ReasonExplicit || f.Denial.Reason == fact.ReasonOutside) {
			continue
		}
		if d := r.Decide(f, f.Time, nil); d.Decision == policy.ExplicitDeny || d.Decision == policy.Allowed && !blamesBoundary(f, d) {
			continue
		}
		before := losses[:len(losses):len(losses)]
		for len(before) > 0 && before[len(before)-1].Time().After(f.Time) {
			before = before[:len(before)-1]
		}
		cause := j.cause(r, before, f, blamed[f.Refused()], lastUnexplained[f.Refused()])
		switch blamed[f.Refused()] = cause; {
		case cause != nil && addsDeny(cause.Step, f):
		case cause != nil && cause.quiet && f.Cluster.Name != "":
			unexplained = append(unexplained, f) // the cluster is stranded, or the controller refused, all the same
		case cause != nil:
			cause.denials = append(cause.denials, f)
		default:
			if unexplained = append(unexplained, f); !j.propagating(r, f) {
				lastUnexplained[f.Refused()] = f.Time
			}
		}
	}
	return unexplained
}

// cause chooses the loss behind a denial, or nil. Blamed explained the last denial of the same action, and
// lastUnexplained is when that action was last denied for no known reason.
func (j *judge) cause(r rights, losses []*loss, f *fact.Fact, blamed *loss, lastUnexplained time.Time) *loss {
	// A loss cannot be guessed to have caused what was already being denied before it.
	isNew := func(l *loss) bool {
		return lastUnexplained.IsZero() || l.Time().Sub(lastUnexplained) >= j.windows.Flap.D()
	}
	shown := proven(r, losses, f, isNew)
	if blamed != nil && (!blamed.explains(f) || !couldExplain(r, blamed, f) && blamed != shown) {
		blamed = nil
	}
	switch {
	case shown != nil && (shown.kind != "" || shown == blamed):
		return shown
	case blamed != nil && (shown == nil || blamed.kind != "" && blamed.Time().After(shown.Time())):
		return blamed
	}
	// Impact comes first: a later loss that a rule has claimed takes a new denial even from a proven one.
	guess := j.suspect(r, losses, f, isNew)
	if shown == nil || guess != nil && guess.kind != "" && guess.Time().After(shown.Time()) {
		return guess
	}
	return shown
}

// addsDeny reports whether a write put a Deny on an action whose denial gives no reason, as revoking a role's
// sessions does. That Deny explains it, even though its condition cannot be decided.
func addsDeny(s *history.Step, f *fact.Fact) bool {
	return f.Denial != nil && f.Denial.Reason == "" && slices.ContainsFunc(s.Now.Document.About(f.Denial.Action), func(now policy.Statement) bool {
		return now.Effect == "Deny" &&
			!slices.ContainsFunc(s.Was.Document.About(f.Denial.Action), func(was policy.Statement) bool { return reflect.DeepEqual(was, now) })
	})
}

// blamesBoundary reports whether AWS names a boundary whose text the decision could not take into account.
func blamesBoundary(f *fact.Fact, a policy.Answer) bool {
	return f.Denial != nil && f.Denial.Reason == fact.ReasonBoundary && len(a.Unread) > 0
}

// proven finds the latest loss that took the request from allowed, or perhaps allowed, to something less.
func proven(r rights, losses []*loss, f *fact.Fact, isNew func(*loss) bool) *loss {
	for _, l := range slices.Backward(losses) {
		if !l.explains(f) {
			continue
		}
		if sure := proof(r, l, f); sure != "" && (sure != finding.Possible || isNew(l)) {
			return l
		}
	}
	return nil
}

// proof says how surely the documents show that a loss took a request away. It is empty where they do not.
func proof(r rights, l *loss, f *fact.Fact) finding.Confidence {
	before, after := r.Decide(f, l.Time(), l.Step), r.Decide(f, l.Time(), nil)
	switch {
	case before.Decision != policy.Allowed && before.Decision != policy.Undecided, after.Decision == policy.Allowed:
		return ""
	case after.Decision == policy.Undecided && reflect.DeepEqual(before.Statement, after.Statement):
		return ""
	case before.Decision == policy.Undecided, l.Blind && l.Step.Action == history.Granted:
		return finding.Possible
	case after.Decision == policy.Undecided:
		return finding.Likely
	default:
		return finding.Confirmed
	}
}

// suspect finds the latest loss of unknown text that could explain a denial which was not there before it.
// A loss that some rule has already claimed takes any such denial; another takes those that begin soon after it.
func (j *judge) suspect(r rights, losses []*loss, f *fact.Fact, isNew func(*loss) bool) *loss {
	var found *loss
	for _, l := range slices.Backward(losses) {
		switch {
		case !l.explains(f) || !isNew(l) || !couldExplain(r, l, f):
		case l.kind != "":
			return l
		case found == nil && f.Time.Sub(l.Time()) <= j.windows.DenialOnset.D():
			found = l
		}
	}
	return found
}

// couldExplain reports whether text that is not known leaves room for a loss to be a denial's cause.
func couldExplain(r rights, l *loss, f *fact.Fact) bool {
	switch {
	case f.Call != nil:
		return l.Blind && history.Reaches(l.Grant, *f.Call)
	case l.Grant == fact.Trust, f.Denial.Reason != "" && (f.Denial.Reason == fact.ReasonBoundary) != (l.Grant == fact.Boundary):
		return false
	case l.Grant == fact.Boundary && !l.Blind: // the boundary is known, and what the policies allow may not be
		before, after := r.Decide(f, l.Time(), l.Step), r.Decide(f, l.Time(), nil)
		return after.OutOfBounds && !before.OutOfBounds && (f.Denial.Reason == fact.ReasonBoundary || len(before.Unread) > 0)
	default:
		return l.Blind
	}
}

// propagating reports whether a denial came so soon after a grant that IAM may not have caught up.
func (j *judge) propagating(r rights, f *fact.Fact) bool {
	return slices.ContainsFunc(r.Steps(), func(s *history.Step) bool {
		age := f.Time.Sub(s.Time())
		return s.Action == history.Granted && s.Before != finding.Present && age >= 0 && age <= j.windows.Settle.D()
	})
}

// mended returns the step after which every one of some denied requests is allowed, or nil if there is none yet.
// A loss that is undone, by the step back, is mended whatever the documents say.
func mended(r rights, denials []*fact.Fact, back *history.Step) *history.Step {
	requests := distinct(denials)
	for _, s := range r.Steps() {
		switch {
		case back != nil && s.Time().After(back.Time()):
			return back
		case s.Time().After(denials[len(denials)-1].Time) && s.Action != history.Rejected &&
			!slices.ContainsFunc(requests, func(f *fact.Fact) bool { return r.Decide(f, s.Time(), nil).Decision != policy.Allowed }):
			return s
		}
	}
	return back
}

// distinct keeps the first denial of each request.
func distinct(denials []*fact.Fact) []*fact.Fact {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(denials), func(f *fact.Fact) bool {
		key := f.Refused()
		if f.Denial != nil {
			key += " " + f.Denial.Resource
		} else if f.Call != nil {
			key += " " + f.Call.Name
		}
		repeat := seen[key]
		seen[key] = true
		return repeat
	})
}
