package history

import (
	"slices"
	"time"

	"holdfast/internal/fact"
	"holdfast/internal/finding"
)

// Episode is one time that a holder may have lost something: an edge was removed, or a document was replaced.
type Episode struct {
	Grant fact.Grant // the holder's edge that lost
	Step  *Step
	// Through is what was really changed, where that is not the edge itself: a group, a managed policy or a role.
	Through string
	// Back is the step that ended the episode: a grant or, where the grant was missed, the next removal.
	Back *Step
	// Blind means that the text that was removed or overwritten is not known.
	Blind bool
}

// Whole reports whether the holder's own edge was removed, and not just changed.
func (ep *Episode) Whole() bool { return ep.Step.Action == Removed && ep.Through == "" }

// Time is when the episode began.
func (ep *Episode) Time() time.Time { return ep.Step.Time() }

// Actor is who began it.
func (ep *Episode) Actor() fact.Actor { return ep.Step.Fact.Actor }

// Covers reports whether a moment falls within the episode. Some logs have only whole seconds.
func (ep *Episode) Covers(t time.Time) bool {
	return !t.Before(ep.Time().Truncate(time.Second)) && (ep.Back == nil || t.Before(ep.Back.Time()))
}

// Earlier returns the steps on the changed edge before the episode, latest first.
func (ep *Episode) Earlier() []*Step {
	steps := slices.Clone(ep.Step.edge.Steps[:slices.Index(ep.Step.edge.Steps, ep.Step)])
	slices.Reverse(steps)
	return steps
}

// Rejections returns the failed attempts to grant the edge during the episode.
func (ep *Episode) Rejections() []*Step {
	var rejected []*Step
	for _, s := range ep.Step.edge.Steps[slices.Index(ep.Step.edge.Steps, ep.Step)+1:] {
		if s.Action != Rejected {
			break
		}
		rejected = append(rejected, s)
	}
	return rejected
}

// episodes lists the edge's removals, and the writes that may have replaced other text.
func (e *Edge) episodes() []*Episode {
	var all []*Episode
	for i, s := range e.Steps {
		var ends func(*Step) bool
		switch {
		case s.Action == Removed && e.Grant != fact.Boundary: // to remove a boundary is to give rights
			ends = func(next *Step) bool { return next.Action == Removed || next.After == finding.Present }
		case s.Action == Granted && e.Grant == fact.Boundary && s.Was.Key() != s.Now.Key() && s.Fact.Op != fact.OpCreate:
			ends = func(next *Step) bool { return next.Action != Rejected && next.Now.Key() == s.Was.Key() }
		case s.replaces():
			ends = func(next *Step) bool { return s.Was.Key() != "" && next.Now.Key() == s.Was.Key() }
		default:
			continue
		}
		ep := &Episode{Grant: e.Grant, Step: s, Blind: s.Was.Key() == "" || s.Action == Granted && s.Now.Key() == ""}
		if n := slices.IndexFunc(e.Steps[i+1:], ends); n >= 0 {
			ep.Back = e.Steps[i+1+n]
		}
		all = append(all, ep)
	}
	return all
}

// replaces reports whether the step wrote a document over one that differs, or may differ.
func (s *Step) replaces() bool {
	hasText := s.edge.Grant.IsInline() || s.edge.Grant == fact.Trust || s.Fact.Holder == ""
	return s.Action == Granted && hasText && s.Before != finding.Absent && (s.Was.Key() != s.Now.Key() || s.Now.Key() == "")
}

func sortEpisodes(all []*Episode) []*Episode {
	slices.SortStableFunc(all, func(a, b *Episode) int { return a.Time().Compare(b.Time()) })
	return all
}
