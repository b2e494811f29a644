package detect

import (
	"slices"
	"sort"
	"time"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

// This file asks the links of the holder under review what they say of its denials.

// links is a holder's IAM policies, or a service account's bindings, through time.
type links interface {
	// Decide answers a denial's request at a time, as if the step undo, which may be nil, had not happened.
	Decide(denial *fact.Fact, t time.Time, undo *history.Step) access.Answer
	// Steps lists every step that could alter an answer, in order of time.
	Steps() []*history.Step
}

// decide is what the holder's own links say of a refused call at a time.
func (r *review) decide(f *fact.Fact, t time.Time) access.Decision {
	layer := fact.IdentityLayer
	if f.IsAtTarget() {
		layer = fact.ResourceLayer
	}
	return sayOf(r.links.Decide(f, t, nil), layer, f).Decision
}

func (r *review) allows(f *fact.Fact, t time.Time) bool { return r.decide(f, t) == access.Allowed }

// proof says how surely the texts show that a loss took a request away. It is empty where they do not.
func (r *review) proof(l *loss, f *fact.Fact) finding.Confidence { return r.suspectOf(l, f).proof() }

// hasAnotherCause reports whether a denial is the work of a Deny, or of something other than the holder's links.
//
// Where those seem to allow the request, a denial that gives no reason is put down to a policy that Holdfast does not
// see. One that blames the holder's own links is believed over the history, which may lack a change.
func (r *review) hasAnotherCause(f *fact.Fact) bool {
	reason := reasonOf(f)
	blamesTarget := f.IsAtTarget() && f.Denial.Layer == fact.ResourceLayer
	if reason == fact.ReasonExplicit || reason == fact.ReasonOutside && !blamesTarget {
		return true
	}
	switch r.decide(f, f.Time) {
	case access.Denied:
		return true
	case access.Allowed:
		return reason == "" || f.IsAtTarget() && !blamesTarget || r.isPropagating(f)
	default:
		return false
	}
}

// isPropagating reports whether a denial came so soon after a grant that IAM may not have caught up.
func (r *review) isPropagating(f *fact.Fact) bool {
	for _, s := range stepsAfter(r.links.Steps(), f.Time.Add(-r.windows.Settle.D()-time.Nanosecond)) {
		if s.Time().After(f.Time) {
			break
		}
		if (s.Grant().Type().Effect == fact.Admits) != f.IsAtTarget() {
			continue
		}
		// A rewrite counts only if it is what allows the request, since it may as well be what took the request away.
		if s.Action == history.Granted && (s.Before != finding.Present || r.allows(f, s.Time())) {
			return true
		}
	}
	return false
}

// allowedAgain returns the step after which every one of some denied requests is allowed, or nil if there is none yet.
// Back, which may be nil, undid the loss, and so mends it whatever the documents say.
func (r *review) allowedAgain(denials []*fact.Fact, back *history.Step) *history.Step {
	requests, last := distinctRequests(denials), denials[len(denials)-1]
	if r.allows(last, last.Time) {
		return back // the documents allowed it while it was being denied, so they cannot show when that stopped
	}
	var terms []string
	for _, f := range requests {
		terms = append(terms, termsOfDenial(f)...)
	}
	return r.firstStep(last.Time, terms, back, func(t time.Time) bool {
		return !slices.ContainsFunc(requests, func(f *fact.Fact) bool { return !r.allows(f, t) })
	})
}

// firstStep finds the first step on some terms, after a time, from which a test holds. It gives the step last, which
// may be nil, if none up to that one does.
func (r *review) firstStep(
	after time.Time, terms []string, last *history.Step, holds func(time.Time) bool,
) *history.Step {
	slices.Sort(terms)
	first := last
	for _, term := range slices.Compact(terms) {
		for _, s := range stepsAfter(r.stepsOn(term), after) {
			if first != nil && (s.Time().After(first.Time()) || s.Time().Equal(first.Time()) && first != last) {
				break
			}
			if holds(s.Time()) {
				first = s
				break
			}
		}
	}
	return first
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
