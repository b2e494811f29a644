package history

import (
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// Reduction is one time that a holder may have lost something: an edge was removed, or a document was replaced.
type Reduction struct {
	Grant fact.Grant // the holder's edge that lost
	Step  *Step
	// Through is what was really changed, where that is not the edge itself: a group, a managed policy or a role.
	Through string
	// Back is the step that ended the reduction: a grant or, where the grant was missed, the next removal.
	Back *Step
	// Blind means that the text that was removed or overwritten is not known.
	Blind bool
	// Resumes is the removal after which the edge came back with other text. Step then stands for both changes, as
	// one write over the text that was removed.
	Resumes *Reduction
}

// IsRemoval reports whether the holder's own edge was removed, and not just changed.
func (ep *Reduction) IsRemoval() bool { return ep.Step.Action == Removed && ep.Through == "" }

// Time is when the reduction began.
func (ep *Reduction) Time() time.Time { return ep.Step.Time() }

// Actor is who began it.
func (ep *Reduction) Actor() fact.Actor { return ep.Step.Fact.Actor }

// Covers reports whether a moment falls within the reduction. Some logs have only whole seconds.
func (ep *Reduction) Covers(t time.Time) bool {
	return !t.Before(ep.Time().Truncate(time.Second)) && (ep.Back == nil || t.Before(ep.Back.Time()))
}

// Earlier returns the steps on the changed edge before the reduction, latest first.
func (ep *Reduction) Earlier() []*Step {
	steps := slices.Clone(ep.Step.edge.Steps[:ep.Step.index])
	slices.Reverse(steps)
	return steps
}

// Later returns the steps on the changed edge after the reduction began.
func (ep *Reduction) Later() []*Step { return ep.Step.edge.Steps[ep.Step.index+1:] }

// Opener returns the grant that took the edge from not being there to being there, whoever rewrote its text since.
// It is nil if that was not seen.
func (ep *Reduction) Opener() *fact.Fact {
	if ep.Step.Granter == nil {
		return nil
	}
	for _, s := range slices.Backward(ep.Step.edge.Steps[:ep.Step.index]) {
		if s.Before != finding.Present && s.After == finding.Present {
			if s.Action != Granted {
				return nil
			}
			return s.Granter
		}
	}
	return nil
}

// Rejections returns the failed attempts to grant the edge during the reduction.
func (ep *Reduction) Rejections() []*Step {
	var rejected []*Step
	for _, s := range ep.Later() {
		if s.Action != Rejected {
			break
		}
		rejected = append(rejected, s)
	}
	return rejected
}

// reductions lists the edge's removals, and the writes that may have replaced other text.
func (e *Edge) reductions() []*Reduction {
	var all []*Reduction
	for i, s := range e.Steps {
		var ends func(*Step) bool
		switch {
		case s.Action == Removed && e.Grant != fact.Boundary: // to remove a boundary is to give rights
			ends = func(next *Step) bool { return next.Action == Removed || next.After == finding.Present }
		case s.Action == Granted && e.Grant == fact.Boundary && s.Was.Key() != s.Now.Key() && s.Fact.Op != fact.OpCreate:
			ends = func(next *Step) bool { return next.Action != Rejected && next.Now.Key() == s.Was.Key() }
		case s.replaces():
			all = append(all, rewrite(s))
			continue
		default:
			continue
		}
		ep := &Reduction{Grant: e.Grant, Step: s, Blind: s.Was.Key() == "" || s.Action == Granted && s.Now.Key() == ""}
		if n := slices.IndexFunc(e.Steps[i+1:], ends); n >= 0 {
			ep.Back = e.Steps[i+1+n]
		}
		all = append(all, ep)
	}
	return all
}

// rewrite is the reduction of a write over other text. It ends when that text is back.
func rewrite(s *Step) *Reduction {
	ep := &Reduction{Grant: s.edge.Grant, Step: s, Blind: s.Was.Key() == "" || s.Now.Key() == ""}
	if was := s.Was.Key(); was != "" {
		if n := slices.IndexFunc(ep.Later(), func(next *Step) bool { return next.Now.Key() == was }); n >= 0 {
			ep.Back = ep.Later()[n]
		}
	}
	return ep
}

// resumed is the rewrite that a removal and a prompt grant amount to where the text differs, or else nil.
// Text is the edge that holds the grant's text: the inline policy itself, or the managed policy's document.
func (ep *Reduction) resumed(text *Edge, within time.Duration) *Reduction {
	back := ep.Back
	if ep.Step.Action != Removed || back == nil || back.Action != Granted || back.Time().Sub(ep.Time()) > within {
		return nil
	}
	step := *back
	step.Before, step.Was = finding.Present, ep.Step.Was
	if text != back.edge {
		written := text.upTo(back.Time())
		if written == 0 || text.Steps[written-1].Time().Before(ep.Time()) {
			return nil
		}
		_, step.Was = text.At(ep.Time().Add(-time.Nanosecond), nil)
		step.Now, step.edge, step.index = text.Steps[written-1].Now, text, written-1
	}
	if step.Now.Key() == "" || step.Now.Key() == step.Was.Key() {
		return nil
	}
	again := rewrite(&step)
	again.Resumes = ep
	return again
}

// replaces reports whether the step wrote a document over one that differs, or may differ.
func (s *Step) replaces() bool {
	hasText := s.edge.Grant.IsInline() || s.edge.Grant == fact.Trust || s.Fact.Holder == ""
	same := s.Was.Key() == s.Now.Key() && (s.Now.Key() != "" || s.Now.Text != "" && s.Now.Text == s.Was.Text)
	return s.Action == Granted && hasText && s.Before != finding.Absent && !same
}

func sortReductions(all []*Reduction) []*Reduction {
	slices.SortStableFunc(all, func(a, b *Reduction) int { return a.Time().Compare(b.Time()) })
	return all
}
