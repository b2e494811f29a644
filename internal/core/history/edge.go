// Package history works out what was true when, from facts that came in any order.
package history

import (
	"slices"
	"sort"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

// Staleness is how long after a write IAM may still show the old state. A snapshot that close to a change on an
// edge proves nothing about it.
const Staleness = 30 * time.Second

const staleness = Staleness

// Content is what an edge holds. All of it is empty for an attachment, and for text that is not known.
type Content struct {
	Text     string
	Document *policy.Document
	Policy   string // a boundary's ARN
	Version  string // a managed policy's version
	RBAC     *fact.RBAC
}

func contentOf(text, boundary string) Content {
	return Content{Text: text, Document: policy.Read(text), Policy: boundary}
}

// Key identifies the content's meaning, and is empty where that is not known.
func (c Content) Key() string { return c.Document.Digest() + c.Policy }

// Action is what a step did.
type Action int

// The actions. Seen is a snapshot that filled in what was not known.
const (
	Granted Action = iota
	Removed
	Rejected
	Seen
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

	edge  *Edge
	index int // in the edge's steps
}

// Time is when the step happened or, if it is inferred, when it was noticed.
func (s *Step) Time() time.Time { return s.Fact.Time }

// Inferred reports whether the step is a difference that a snapshot found and no event explains.
func (s *Step) Inferred() bool {
	return s.Action != Seen && (s.Fact.Op == fact.OpObserve || s.Fact.Op == fact.OpObservePolicy)
}

// Edge is one grant's steps, in order.
type Edge struct {
	Grant fact.Grant
	Steps []*Step

	state   finding.State
	content Content
	granter *fact.Fact
}

func newEdge(g fact.Grant) *Edge { return &Edge{Grant: g, state: finding.Unknown} }

// add appends a step that leaves the edge in a state, with some content.
func (e *Edge) add(f *fact.Fact, action Action, after finding.State, now Content) *Step {
	s := &Step{Fact: f, Action: action, Before: e.state, After: after, Was: e.content, Now: now, Granter: e.granter, edge: e, index: len(e.Steps)}
	if action == Removed {
		s.Before = finding.Present // it succeeded, so the edge was there
		if e.state == finding.Absent {
			s.Granter = nil // the grant was lost on its way
		}
	}
	e.Steps, e.state, e.content = append(e.Steps, s), after, now
	return s
}

// grant appends a grant. Repeating a grant does not take the edge over, and nor does Holdfast's own.
func (e *Edge) grant(f *fact.Fact, now Content, restorer bool) {
	s := e.add(f, Granted, finding.Present, now)
	if s.Restorer = restorer; !restorer && (s.Before != finding.Present || s.Was.Key() != now.Key()) {
		e.granter, s.Granter = f, f
	}
}

// At returns the edge's state and content after everything up to a time. If undo is one of its own steps, it
// returns what that step found instead.
func (e *Edge) At(t time.Time, undo *Step) (finding.State, Content) {
	if undo != nil && undo.edge == e {
		return undo.Before, undo.Was
	}
	switch n := e.upTo(t); {
	case n > 0:
		return e.Steps[n-1].After, e.Steps[n-1].Now
	case len(e.Steps) > 0 && e.Steps[0].Action == Removed:
		return finding.Present, Content{}
	case len(e.Steps) > 0:
		return e.Steps[0].Before, Content{}
	default:
		return e.state, Content{}
	}
}

// upTo counts the steps up to a time.
func (e *Edge) upTo(t time.Time) int {
	return sort.Search(len(e.Steps), func(i int) bool { return e.Steps[i].Time().After(t) })
}

// Last is the edge's latest step, or nil.
func (e *Edge) Last() *Step {
	if len(e.Steps) == 0 {
		return nil
	}
	return e.Steps[len(e.Steps)-1]
}

// replay applies an edge's own facts, and its holder's snapshots, a second at a time.
func (e *Edge) replay(facts []*fact.Fact, isRestorer func(*fact.Fact) bool) {
	for start := 0; start < len(facts); {
		end := start + 1
		for end < len(facts) && facts[end].Time.Equal(facts[start].Time) {
			end++
		}
		var grants, removals []*fact.Fact
		for _, f := range facts[start:end] {
			switch f.Op {
			case fact.OpGrant:
				grants = append(grants, f)
			case fact.OpRemove:
				removals = append(removals, f)
			}
		}
		e.second(grants, removals, facts[end:], isRestorer)
		for _, f := range facts[start:end] {
			switch f.Op {
			case fact.OpReject:
				e.add(f, Rejected, e.state, e.content)
			case fact.OpObserve:
				e.observe(f, changedNear(facts, f))
			}
		}
		start = end
	}
}

// second orders the grants and removals of one second. Each removal found the edge present, which often decides
// the order. What still ties is a grant and then a removal, with the state unknown.
func (e *Edge) second(grants, removals, later []*fact.Fact, isRestorer func(*fact.Fact) bool) {
	surplus := len(grants) - len(removals)
	tied := len(removals) > 0 && (surplus > 0 || surplus == 0 && e.state != finding.Absent)
	held := 0 // grants to keep back until after the last removal
	if tied {
		switch e.nextFound(grants[0].Time, later) {
		case finding.Present:
			tied, held = false, 1
		case finding.Absent:
			tied = false
		}
	}
	grant := func(f *fact.Fact) { e.grant(f, contentOf(f.Document, f.Policy), isRestorer(f)) }
	for i, removal := range removals {
		for len(grants)-held > len(removals)-i-1 {
			grant(grants[0])
			grants = grants[1:]
		}
		if tied && i == len(removals)-1 {
			e.add(removal, Removed, finding.Unknown, e.content)
		} else {
			e.add(removal, Removed, finding.Absent, Content{})
		}
	}
	for _, f := range grants {
		grant(f)
	}
}

// nextFound is the state in which the next snapshot, or the next removal that ties with nothing, found the edge.
func (e *Edge) nextFound(after time.Time, later []*fact.Fact) finding.State {
	for _, f := range later {
		switch {
		case f.Op == fact.OpObserve && f.Time.Sub(after) >= staleness:
			if _, there := f.Observed.Edge(e.Grant); there {
				return finding.Present
			}
			return finding.Absent
		case f.Op == fact.OpGrant:
			return finding.Unknown
		case f.Op == fact.OpRemove:
			if slices.ContainsFunc(fact.Between(later, f.Time, f.Time), func(g *fact.Fact) bool { return g.Op == fact.OpGrant }) {
				return finding.Unknown
			}
			return finding.Present
		}
	}
	return finding.Unknown
}

func changedNear(facts []*fact.Fact, observation *fact.Fact) bool {
	near := fact.Between(facts, observation.Time.Add(1-staleness), observation.Time.Add(staleness-1))
	return slices.ContainsFunc(near, func(f *fact.Fact) bool { return f.Op != observation.Op && f.Op != fact.OpReject })
}

// observe compares a snapshot with what the events said. A difference is a change by an unknown actor, which
// vanishes by itself if the real event arrives.
func (e *Edge) observe(f *fact.Fact, doubtful bool) {
	seen, there := f.Observed.Edge(e.Grant)
	now := contentOf(seen.Document, seen.Policy)
	switch {
	case doubtful && (len(e.Steps) > 0 || e.state != finding.Unknown):
	case !there && e.state == finding.Unknown:
		e.add(f, Seen, finding.Absent, Content{})
	case !there && e.state == finding.Present:
		e.add(f, Removed, finding.Absent, Content{})
	case !there:
	case e.state == finding.Unknown, e.state == finding.Present && e.content.Key() == "" && now.Key() != "":
		e.add(f, Seen, finding.Present, now)
	case e.state == finding.Absent, now.Key() != "" && now.Key() != e.content.Key():
		e.grant(f, now, false)
	}
}
