package history

import (
	"slices"
	"sort"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

// Content is what an edge holds. All of it is empty for an attachment, and for text that is not known.
type Content struct {
	Text     string
	Document *policy.Document
	Policy   string // the managed policy that a boundary is set to, or the role that a link is
	Via      string // what a link goes through to reach that role
	Version  string // a managed policy's version
	RBAC     *fact.RBAC
}

func contentOf(text, policyARN string) Content {
	return Content{Text: text, Document: policy.Read(text), Policy: policyARN}
}

func contentSeen(edge fact.ObservedEdge) Content {
	content := contentOf(edge.Document, edge.Policy)
	content.Via = edge.Via
	return content
}

// Key identifies the content's meaning, and is empty where that is not known.
func (c Content) Key() string { return c.Document.Digest() + c.Policy }

// known reports whether the content has a Key.
func (c Content) known() bool { return c.Document != nil || c.Policy != "" }

// Action is what a step did.
type Action int

// The actions.
const (
	Granted  Action = iota // the edge was made, or its content was written
	Removed                // the edge was removed whole
	Rejected               // an attempt to grant it failed
	Seen                   // a snapshot, or some other fact, changed only what is known about it
)

// Step is one fact's effect on one edge.
type Step struct {
	Fact          *fact.Fact
	Action        Action
	Before, After finding.State
	Was, Now      Content
	// Granter made the edge present, as of the end of this step or, for a removal, its start. It is nil if not seen.
	Granter *fact.Fact
	// Restorer marks a grant by Holdfast itself.
	Restorer bool

	longAgo bool // the step is dated, and too old to count as a loss

	index int32 // in the edge's steps
	edge  *Edge
}

// Time is when the step happened or, if it is inferred, when it was noticed.
func (s *Step) Time() time.Time { return s.Fact.Time }

// Grant is the grant of the edge that the step is on.
func (s *Step) Grant() fact.Grant { return s.edge.Grant }

// Inferred reports whether the step is a difference that a snapshot found and no event explains.
func (s *Step) Inferred() bool {
	return s.Action != Seen && (s.Fact.Op == fact.OpObserve || s.Fact.Op == fact.OpObservePolicy)
}

// Previous returns the step before this one on its edge, or nil.
func (s *Step) Previous() *Step {
	if s.index == 0 {
		return nil
	}
	return s.edge.Steps[s.index-1]
}

// Next returns the step after this one on its edge, or nil.
func (s *Step) Next() *Step {
	if later := s.later(); len(later) > 0 {
		return later[0]
	}
	return nil
}

// isChange reports whether the step made, removed or rewrote its edge. A grant of what was there does not.
func (s *Step) isChange() bool {
	isRepeat := s.Before == finding.Present && s.Was.Key() == s.Now.Key()
	return s.Action == Removed || s.Action == Granted && !isRepeat
}

// PreviousChange returns the last step before this one that changed its edge, or nil.
func (s *Step) PreviousChange() *Step {
	earlier := s.Previous()
	for earlier != nil && !earlier.isChange() {
		earlier = earlier.Previous()
	}
	return earlier
}

// NextChange returns the first step after this one that changed its edge, or nil.
func (s *Step) NextChange() *Step { return s.firstLater((*Step).isChange) }

func (s *Step) later() []*Step {
	steps := s.edge.Steps
	return steps[min(int(s.index)+1, len(steps)):]
}

// firstLater returns the first step after this one on its edge that passes a test, or nil.
func (s *Step) firstLater(test func(*Step) bool) *Step {
	later := s.later()
	if i := slices.IndexFunc(later, test); i >= 0 {
		return later[i]
	}
	return nil
}

// WritesContent reports whether a grant on the step's edge writes some content, and does not just make it present.
func (s *Step) WritesContent() bool {
	holds := s.Grant().Type().Holds
	return s.edge.hasText() || holds == fact.HoldsPolicyARN || holds == fact.HoldsObject || holds == fact.HoldsRole
}

// overwritesText reports whether the step wrote a policy text over one that differs, or may differ.
func (s *Step) overwritesText() bool {
	if s.Action != Granted || s.Before == finding.Absent || !s.edge.hasText() {
		return false
	}
	sameText := s.Now.Text != "" && s.Now.Text == s.Was.Text
	return !sameText && !policy.Same(s.Was.Document, s.Now.Document)
}

// timed is a Step or a Loss.
type timed interface{ Time() time.Time }

// sortByTime sorts a list in place, keeping the order of items that have one time.
func sortByTime[T timed](items []T) {
	slices.SortStableFunc(items, func(a, b T) int { return a.Time().Compare(b.Time()) })
}

// countUpTo counts the items of a sorted list that are at or before a time.
func countUpTo[T timed](items []T, t time.Time) int {
	return sort.Search(len(items), func(i int) bool { return items[i].Time().After(t) })
}

// Latest returns the last step on this one's edge.
func (s *Step) Latest() *Step { return s.edge.Last() }
