package detect

import (
	"reflect"
	"slices"
	"sort"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/policy"
)

// This file asks a holder's texts what they say of one denial and one loss.

// proof says how surely the documents show that a loss took a request away. It is empty where they do not.
func (r *review) proof(l *loss, f *fact.Fact) finding.Confidence {
	if isBesideThePoint(l, f) {
		return ""
	}
	before := r.rights.Decide(f, l.Time(), l.Step)
	if before.Decision != policy.Allowed && before.Decision != policy.Undecided {
		return ""
	}
	after := r.rights.Decide(f, l.Time(), nil)
	sameDoubt := after.Decision == policy.Undecided && reflect.DeepEqual(before.Statement, after.Statement)
	newTextUnknown := l.Blind && l.Step.Action == history.Granted
	switch {
	case after.Decision == policy.Allowed, sameDoubt:
		return ""
	case before.Decision == policy.Undecided && after.Decision == policy.NotAllowed && isTrustedByName(l, f):
		return finding.Likely
	case before.Decision == policy.Undecided, newTextUnknown:
		return finding.Possible
	case after.Decision == policy.Undecided:
		return finding.Likely
	default:
		return finding.Confirmed
	}
}

// isBesideThePoint is a cheap test for the losses that cannot have changed the answer to a request. It spares a
// holder with many losses two evaluations of all its policies for each loss and denial.
func isBesideThePoint(l *loss, f *fact.Fact) bool {
	if f.Call != nil {
		return !history.Reaches(l.Grant, *f.Call)
	}
	if l.Imposed != nil && l.NewDeny(f) == nil || (l.Grant.Type().Effect == fact.Admits) != f.IsVisit() {
		return true
	}
	was, now := l.Step.Was.Document, l.Step.Now.Document
	if was == nil {
		return false
	}
	action := policy.ActionOf(f.Denial.Action)
	names := func(s policy.Statement) bool { return s.Covers(action) }
	return !slices.ContainsFunc(was.Statements, names) && (now == nil || !slices.ContainsFunc(now.Statements, names))
}

// couldExplain reports whether text that is not known leaves room for a loss to be a denial's cause.
func (r *review) couldExplain(l *loss, f *fact.Fact) bool {
	if f.Call != nil {
		return l.Blind && history.Reaches(l.Grant, *f.Call)
	}
	if f.IsVisit() {
		return r.couldRefuse(l, f)
	}
	edge, reason := l.Grant.Type(), f.Denial.Reason
	limits := edge.Effect == fact.Limits
	blamesOtherPolicy := reason != "" && (reason == fact.ReasonBoundary) != limits
	if !edge.DecidesCalls() || blamesOtherPolicy {
		return false
	}
	if l.Blind || !limits {
		return l.Blind
	}
	// The boundary is known, and what the policies allow may not be.
	before, after := r.rights.Decide(f, l.Time(), l.Step), r.rights.Decide(f, l.Time(), nil)
	newlyOutOfBounds := after.OutOfBounds && !before.OutOfBounds
	return newlyOutOfBounds && (reason == fact.ReasonBoundary || len(before.Unread) > 0)
}

// addsDeny reports whether a write put a Deny on an action whose denial gives no reason, as revoking a role's
// sessions does. That Deny explains it, even though its condition cannot be decided.
func addsDeny(s *history.Step, f *fact.Fact) bool {
	if f.Denial == nil || f.Denial.Reason != "" {
		return false
	}
	before := s.Was.Document.About(f.Denial.Action)
	for _, statement := range s.Now.Document.About(f.Denial.Action) {
		isOld := slices.ContainsFunc(before, func(old policy.Statement) bool { return reflect.DeepEqual(old, statement) })
		if statement.Effect == "Deny" && !isOld {
			return true
		}
	}
	return false
}

// isPropagating reports whether a denial came so soon after a grant that IAM may not have caught up.
func (r *review) isPropagating(f *fact.Fact) bool {
	for _, s := range stepsAfter(r.rights.Steps(), f.Time.Add(-r.windows.Settle.D()-time.Nanosecond)) {
		if s.Time().After(f.Time) {
			break
		}
		if (s.Grant().Type().Effect == fact.Admits) != f.IsVisit() {
			continue
		}
		// A rewrite counts only if it is what allows the request, since it may as well be what took the request away.
		if s.Action == history.Granted && (s.Before != finding.Present || r.allows(f, s.Time())) {
			return true
		}
	}
	return false
}

func (r *review) allows(f *fact.Fact, t time.Time) bool {
	return r.rights.Decide(f, t, nil).Decision == policy.Allowed
}

// allowedAgain returns the step after which every one of some denied requests is allowed, or nil if there is none yet.
// Back, which may be nil, undid the loss, and so mends it whatever the documents say.
func (r *review) allowedAgain(denials []*fact.Fact, back *history.Step) *history.Step {
	requests, last := distinctRequests(denials), denials[len(denials)-1]
	if r.allows(last, last.Time) {
		return back // the documents allowed it while it was being denied, so they cannot show when that stopped
	}
	for _, s := range stepsAfter(r.rights.Steps(), last.Time) {
		if back != nil && s.Time().After(back.Time()) {
			break
		}
		stillDenied := func(f *fact.Fact) bool { return !r.allows(f, s.Time()) }
		if s.Action != history.Rejected && !slices.ContainsFunc(requests, stillDenied) {
			return s
		}
	}
	return back
}

// stepsAfter returns the steps, of a list in order of time, that come after a time.
func stepsAfter(steps []*history.Step, t time.Time) []*history.Step {
	return steps[sort.Search(len(steps), func(i int) bool { return steps[i].Time().After(t) }):]
}

// distinctRequests keeps the first denial of each action on each resource.
func distinctRequests(denials []*fact.Fact) []*fact.Fact {
	type request struct{ action, resource string }
	var distinct []*fact.Fact
	seen := map[request]bool{}
	for _, f := range denials {
		key := request{action: f.Refused()}
		if f.Denial != nil {
			key.resource = f.Denial.Resource
		} else if f.Call != nil {
			key.resource = f.Call.Name
		}
		if !seen[key] {
			seen[key] = true
			distinct = append(distinct, f)
		}
	}
	return distinct
}
