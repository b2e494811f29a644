package history

import (
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// Edge is the history of one grant of one holder: its steps, in order. A managed policy's text and a Kubernetes object
// change in the same ways, so their histories are edges too.
type Edge struct {
	Grant fact.Grant
	Steps []*Step

	isDocument     bool // the edge is a managed policy's own text, and not an attachment of that policy
	isPredecessors bool // the edge is one that a replacement left behind, and is not among its holder's

	presumption *presumption // nil unless a later snapshot speaks for the time before the first step

	// How things stand after the last step.
	state   finding.State
	content Content
	granter *fact.Fact

	// Indexes of the steps, each built when it is first needed.
	byContent map[string][]int
	texts     *textIndex
}

func newEdge(g fact.Grant) *Edge { return &Edge{Grant: g, state: finding.Unknown} }

func (e *Edge) hasText() bool { return e.isDocument || e.Grant.Type().Holds == fact.HoldsText }

// At returns the edge's state and content after everything up to a time. If undo is one of its own steps, it
// returns what that step found instead.
func (e *Edge) At(t time.Time, undo *Step) (finding.State, Content) {
	if undo != nil && undo.edge == e {
		return undo.Before, undo.Was
	}
	n := countUpTo(e.Steps, t)
	if n == 0 {
		return e.initialState(), Content{}
	}
	return e.Steps[n-1].After, e.Steps[n-1].Now
}

// initialState is the state before the first step.
func (e *Edge) initialState() finding.State {
	if len(e.Steps) == 0 {
		return e.state
	}
	return e.Steps[0].Before
}

// Last is the edge's latest step, or nil.
func (e *Edge) Last() *Step {
	if len(e.Steps) == 0 {
		return nil
	}
	return e.Steps[len(e.Steps)-1]
}

// lastAt is the latest step, up to a time, of an edge that may be nil.
func (e *Edge) lastAt(t time.Time) *Step {
	if e == nil || countUpTo(e.Steps, t) == 0 {
		return nil
	}
	return e.Steps[countUpTo(e.Steps, t)-1]
}

// add appends a step that leaves the edge in a state, with some content.
func (e *Edge) add(f *fact.Fact, action Action, after finding.State, now Content) *Step {
	s := &Step{
		Fact: f, Action: action, Before: e.state, After: after, Was: e.content, Now: now, Granter: e.granter,
		edge: e, index: int32(len(e.Steps)),
	}
	if action == Removed {
		s.Before = finding.Present // the call succeeded, so the edge was there
		if e.state == finding.Absent {
			s.Granter = nil // the log lacks the grant that brought it back
		}
	}
	e.Steps = append(e.Steps, s)
	e.state, e.content = after, now
	return s
}

// grant appends a grant. Its fact becomes the edge's granter, unless it only repeats what is there.
func (e *Edge) grant(f *fact.Fact, now Content) *Step {
	s := e.add(f, Granted, finding.Present, now)
	isRepeat := s.Before == finding.Present && s.Was.Key() == now.Key()
	if !isRepeat {
		e.granter, s.Granter = f, f
	}
	return s
}

// restore appends a grant by Holdfast itself, which leaves the edge with the granter that it had.
func (e *Edge) restore(f *fact.Fact, now Content) {
	s := e.add(f, Granted, finding.Present, now)
	s.Restorer = true
}

// remove appends a removal that certainly left the edge absent.
func (e *Edge) remove(f *fact.Fact) *Step { return e.add(f, Removed, finding.Absent, Content{}) }

// startAfresh records that the next step creates the edge, so that whatever the log showed before is gone.
func (e *Edge) startAfresh() { e.state, e.content = finding.Absent, Content{} }

// nextWithContent returns the first step after s that leaves the edge with content of a given Key, or nil.
func (e *Edge) nextWithContent(s *Step, key string) *Step {
	if e.byContent == nil {
		e.byContent = map[string][]int{}
		for i, step := range e.Steps {
			if step.Action != Rejected {
				e.byContent[step.Now.Key()] = append(e.byContent[step.Now.Key()], i)
			}
		}
	}
	return e.firstAfter(s, e.byContent[key])
}

// firstAfter returns the first step after s whose index is in any of some sorted lists, or nil.
func (e *Edge) firstAfter(s *Step, lists ...[]int) *Step {
	first := len(e.Steps)
	for _, indexes := range lists {
		if at, _ := slices.BinarySearch(indexes, int(s.index)+1); at < len(indexes) {
			first = min(first, indexes[at])
		}
	}
	if first == len(e.Steps) {
		return nil
	}
	return e.Steps[first]
}

// GranterAt returns the call that had made the edge present at a time, or nil.
func (e *Edge) GranterAt(t time.Time) *fact.Fact {
	if n := countUpTo(e.Steps, t); n > 0 {
		return e.Steps[n-1].Granter
	}
	return nil
}
