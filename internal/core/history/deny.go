package history

import (
	"cmp"
	"reflect"
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

// Impositions lists the times that the holder was given a new policy, of some effect, with a Deny in it. Each lasts
// until that policy is removed. A Deny that is added to a text is a rewrite, and is among the holder's reductions.
func (h *Holdings) Impositions(effect fact.Effect) []*Reduction {
	var all []*Reduction
	for _, e := range h.Lifetime.Edges {
		for _, s := range e.Steps {
			isNewEdge := s.Action == Granted && s.Before != finding.Present && !s.overwritesText()
			if !isNewEdge || e.Grant.Type().Effect != effect {
				continue
			}
			text := s.Now.Document
			if e.Grant.IsManaged() {
				_, content, _ := h.document(e.Grant).presumedAt(s.Time(), nil)
				text = content.Document
			}
			if text.HasDeny() {
				back := s.firstLater(func(later *Step) bool { return later.Action == Removed })
				all = append(all, &Reduction{Grant: e.Grant, Step: s, Back: back, Imposed: text})
			}
		}
	}
	return all
}

// NewDeny returns a Deny that the reduction put in force and that may apply to a denied request, or nil.
func (r *Reduction) NewDeny(denial *fact.Fact) *policy.Statement {
	if r.Step.Action != Granted || (r.Grant.Type().Effect == fact.Admits) != denial.IsVisit() {
		return nil
	}
	denies := func(d *policy.Document) []policy.Statement {
		if denial.IsVisit() {
			return d.Refusing(visitOf(denial))
		}
		return d.Denying(RequestOf(denial))
	}
	old := denies(r.Step.Was.Document)
	for _, s := range denies(cmp.Or(r.Imposed, r.Step.Now.Document)) {
		if !slices.ContainsFunc(old, func(was policy.Statement) bool { return reflect.DeepEqual(was, s) }) {
			return &s
		}
	}
	return nil
}
