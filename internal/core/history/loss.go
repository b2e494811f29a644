package history

import (
	"iter"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

// Loss is one time that a holder may have lost something: an edge was removed, or a document was replaced.
type Loss struct {
	Grant fact.Grant // the holder's edge that lost
	Step  *Step
	// Through is what was really changed, where that is not the edge itself: a group, a managed policy or a role.
	Through string
	// Back is the step that ended the loss: a grant or, where the grant was missed, the next removal.
	Back *Step
	// Unread means that the text that was removed or overwritten is not known.
	Unread bool
	// Presumed means that the holder's edge, or the text that it lost, is known only from a later snapshot.
	Presumed bool
	// WithHolder means that Kubernetes made the change while it deleted the service account's own namespace.
	WithHolder bool
	// Resumes is the removal after which the edge came back with other text. Step then stands for both changes, as
	// one write over the text that was removed.
	Resumes *Loss
	// Replaced is set where the loss comes of a holder being deleted and made again. Step's fact is then the creation.
	Replaced *Replacement
	// Detached is the text of a managed policy that was detached, where that was looked up.
	Detached *policy.Document
	// Imposed is set where the step gave the holder a new policy with a Deny, and is that policy's text.
	Imposed *policy.Document
}

// IsRemoval reports whether the holder's own edge was removed, and not just changed.
func (r *Loss) IsRemoval() bool { return r.Step.Action == Removed && r.Through == "" }

// Time is when the loss began.
func (r *Loss) Time() time.Time { return r.Step.Time() }

// Actor is who began it.
func (r *Loss) Actor() fact.Actor { return r.Step.Fact.Actor }

// Covers reports whether a moment falls within the loss. Some logs have only whole seconds.
func (r *Loss) Covers(t time.Time) bool {
	begun := !t.Before(r.Time().Truncate(time.Second))
	return begun && (r.Back == nil || t.Before(r.Back.Time()))
}

// Before yields the steps on the changed edge before the loss, latest first.
func (r *Loss) Before() iter.Seq[*Step] {
	return func(yield func(*Step) bool) {
		for s := r.Step.Previous(); s != nil; s = s.Previous() {
			if !yield(s) {
				return
			}
		}
	}
}

// Later returns the steps on the changed edge after the loss began.
func (r *Loss) Later() []*Step { return r.Step.later() }

// Opener returns the grant that took the edge from not being there to being there, whoever rewrote its text since.
// It is nil if that was not seen.
func (r *Loss) Opener() *fact.Fact {
	if r.Step.Granter == nil {
		return nil
	}
	for s := range r.Before() {
		opened := s.Before != finding.Present && s.After == finding.Present
		if opened && s.Action == Granted {
			return s.Granter
		}
		if opened {
			return nil // a snapshot found it there
		}
	}
	return nil
}

// Rejections returns the failed attempts to grant the edge during the loss.
func (r *Loss) Rejections() []*Step {
	var rejected []*Step
	for _, s := range r.Later() {
		if s.Action != Rejected {
			break
		}
		rejected = append(rejected, s)
	}
	return rejected
}

// losses lists what the edge's own steps may have taken away, in order.
func (e *Edge) losses() []*Loss {
	var all []*Loss
	limits := e.Grant.Type().Effect == fact.Limits
	for _, s := range e.Steps {
		switch {
		case limits && s.setsNewLimit():
			all = append(all, rewrite(s))
		case limits: // to remove a limit is to give rights
		case s.Action == Removed:
			all = append(all, removal(s))
		case s.overwritesText(), s.changesRole():
			all = append(all, rewrite(s))
		}
	}
	return all
}

// setsNewLimit reports whether a step on an edge that limits rights gave it other content. The limit that a holder
// is created with takes nothing from it.
func (s *Step) setsNewLimit() bool {
	return s.Action == Granted && s.Was.Key() != s.Now.Key() && s.Fact.Op != fact.OpCreate
}

// changesRole reports whether a step pointed a workload's link from one known role to another.
func (s *Step) changesRole() bool {
	isLink := s.Action == Granted && s.Grant().Type().Holds == fact.HoldsRole
	return isLink && s.Was.Policy != "" && s.Now.Policy != "" && s.Was.Policy != s.Now.Policy
}

// removal is the loss of an edge's removal. It ends when the edge is there again, or is removed again, which
// shows that it had been.
func removal(s *Step) *Loss {
	back := s.firstLater(func(next *Step) bool { return next.Action == Removed || next.After == finding.Present })
	return &Loss{Grant: s.Grant(), Step: s, Back: back, Unread: !s.Was.known()}
}

// rewrite is the loss of a write over other content. It ends when that content is back. A limit that was set
// where none was known ends when it is removed.
func rewrite(s *Step) *Loss {
	r := &Loss{Grant: s.Grant(), Step: s, Unread: !s.Was.known() || !s.Now.known()}
	if s.Was.known() || s.Grant().Type().Effect == fact.Limits {
		r.Back = s.edge.nextWithContent(s, s.Was.Key())
	}
	return r
}

// resumption returns the rewrite that a removal and a prompt grant amount to where the text differs, or else nil.
// That is how a tool replaces a policy that it cannot update in place.
//
// textOf returns the edge that holds the grant's text: the inline policy itself, or the managed policy's document.
// It is called only if the grant was prompt, since it may read another subject.
func (r *Loss) resumption(within time.Duration, textOf func() *Edge) *Loss {
	back := r.Back
	isPrompt := r.Step.Action == Removed && back != nil && back.Action == Granted && back.Time().Sub(r.Time()) <= within
	if !isPrompt {
		return nil
	}
	write := *back
	write.Before, write.Was = finding.Present, r.Step.Was
	if text := textOf(); text != back.edge {
		meanwhile := during(text.Steps, period{r.Time(), back.Time().Add(time.Nanosecond)})
		if len(meanwhile) == 0 {
			return nil
		}
		last := meanwhile[len(meanwhile)-1]
		_, write.Was = text.At(justBefore(r.Time()), nil)
		write.Now, write.edge, write.index = last.Now, text, last.index
	}
	if !write.Now.known() || write.Now.Key() == write.Was.Key() {
		return nil
	}
	resumed := rewrite(&write)
	resumed.Grant, resumed.Resumes = r.Grant, r
	return resumed
}
