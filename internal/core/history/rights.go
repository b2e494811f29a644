package history

import (
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

// Holdings is one holder together with what it draws on: its groups, and the text of its managed policies.
type Holdings struct {
	Lifetime  *Lifetime
	histories *Index
}

// Holdings returns a view of a life that reads other subjects only when it is asked to.
func (b *Index) Holdings(life *Lifetime) *Holdings { return &Holdings{life, b} }

func (h *Holdings) document(arn fact.Grant) *Edge {
	s := fact.DocumentSubject(h.Lifetime.Account, arn)
	return h.histories.Document(s)
}

func (h *Holdings) group(g fact.Grant) Timeline {
	s := fact.HolderSubject(h.Lifetime.Account, fact.Holder(g))
	return h.histories.Timeline(s)
}

// Rights collects the policies in force at a time, as if the step undo, which may be nil, had not happened.
func (h *Holdings) Rights(t time.Time, undo *Step) policy.Rights {
	var rights policy.Rights
	h.collect(&rights, h.Lifetime, "", t, undo)
	return rights
}

func (h *Holdings) collect(rights *policy.Rights, life *Lifetime, via string, t time.Time, undo *Step) {
	for _, e := range life.Edges {
		state, content := e.At(t, undo)
		name := string(e.Grant) + via
		switch {
		case state == finding.Absent || e.Grant == fact.Trust || e.Grant == fact.Boundary && content.Policy == "":
		case state == finding.Unknown:
			rights.Policies = append(rights.Policies, policy.Named{Name: name})
		case e.Grant == fact.Boundary:
			_, text := h.document(fact.Grant(content.Policy)).At(t, undo)
			rights.Boundary = &policy.Named{Name: "boundary " + content.Policy, Document: text.Document}
		case e.Grant.IsGroup():
			group := h.group(e.Grant).At(t)
			if group == nil || !group.Complete(t) {
				rights.Policies = append(rights.Policies, policy.Named{Name: name})
			}
			if group != nil && life == h.Lifetime {
				h.collect(rights, group, " of "+string(e.Grant), t, undo)
			}
		case e.Grant.IsManaged():
			_, content = h.document(e.Grant).At(t, undo)
			fallthrough
		default:
			rights.Policies = append(rights.Policies, policy.Named{Name: name, Document: content.Document})
		}
	}
}

// Decide answers the request in a denial at a time.
func (h *Holdings) Decide(denial *fact.Fact, t time.Time, undo *Step) policy.Answer {
	return h.Rights(t, undo).Evaluate(policy.Request{Action: denial.Denial.Action, Resource: denial.Denial.Resource})
}

// Own lists the reductions on the holder's own edges, in order. It reads nothing else, so it leaves every attachment
// and membership blind.
func (h *Holdings) Own() []*Reduction {
	var all []*Reduction
	for _, e := range h.Lifetime.Edges {
		for _, ep := range e.reductions() {
			if all = append(all, ep); e.Grant.IsInline() {
				all = append(all, h.resumed(ep)...)
			}
		}
	}
	return sortReductions(all)
}

// Direct lists, in order, the reductions on the holder's own edges, and the rewrites of the customer-managed policies
// and boundary that it held at the time. It reads no group and no AWS-managed text, so a reduction of one of those
// stays Blind.
func (h *Holdings) Direct() []*Reduction {
	var all []*Reduction
	for _, e := range h.Lifetime.Edges {
		for _, r := range e.reductions() {
			switch {
			case e.Grant.IsCustomerManaged(), fact.Grant(r.Step.Now.Policy).IsCustomerManaged():
				r.Blind = h.blind(r)
			case e.Grant == fact.Boundary:
				r.Blind = true
			}
			all = append(all, r)
			all = append(all, h.resumed(r)...)
		}
		for _, arn := range e.policies() {
			if arn.IsCustomerManaged() {
				all = append(all, h.rewrites(e, arn)...)
			}
		}
	}
	return sortReductions(all)
}

// rewrites lists the changes to a managed policy's text while an edge stood for that policy.
func (h *Holdings) rewrites(e *Edge, arn fact.Grant) []*Reduction {
	var all []*Reduction
	for _, r := range h.document(arn).reductions() {
		state, content := e.At(r.Time(), nil)
		held := state == finding.Present && (e.Grant.IsManaged() || fact.Grant(content.Policy) == arn)
		if r.Step.Action == Granted && held && h.lived(r.Time()) {
			r.Grant, r.Through = e.Grant, string(arn)
			all = append(all, r)
		}
	}
	return all
}

// resumed returns the rewrite, if there is one, that a policy's removal and return amount to.
func (h *Holdings) resumed(ep *Reduction) []*Reduction {
	text := ep.Step.edge
	if ep.Grant.IsCustomerManaged() {
		text = h.document(ep.Grant)
	}
	if again := ep.resumed(text, h.histories.Settings.Windows.Gap.D()); again != nil {
		again.Grant = ep.Grant
		return []*Reduction{again}
	}
	return nil
}

// Reductions lists everything that the holder may have lost, in order: on its own edges, in its groups, and in the
// managed policies that it held at the time.
func (h *Holdings) Reductions() []*Reduction {
	all := h.reductions(h.Lifetime)
	for _, e := range h.Lifetime.Edges {
		if !e.Grant.IsGroup() {
			continue
		}
		for _, group := range h.group(e.Grant) {
			for _, ep := range h.reductions(group) {
				if state, _ := e.At(ep.Time(), nil); state == finding.Present && h.lived(ep.Time()) {
					ep.Through = string(e.Grant)
					all = append(all, ep)
				}
			}
		}
	}
	return sortReductions(all)
}

func (h *Holdings) lived(t time.Time) bool {
	return (h.Lifetime.Created == nil || !t.Before(h.Lifetime.Created.Time)) && (h.Lifetime.Ended == nil || t.Before(h.Lifetime.Ended.Time))
}

func (h *Holdings) reductions(life *Lifetime) []*Reduction {
	var all []*Reduction
	for _, e := range life.Edges {
		for _, ep := range e.reductions() {
			ep.Blind = h.blind(ep)
			all = append(append(all, ep), h.resumed(ep)...)
		}
		for _, arn := range e.policies() {
			all = append(all, h.rewrites(e, arn)...)
		}
	}
	return all
}

// blind says whether a reduction's text is unknown even after reading the policies and groups that it names.
func (h *Holdings) blind(ep *Reduction) bool {
	switch t := ep.Time(); {
	case ep.Grant.IsManaged():
		_, text := h.document(ep.Grant).At(t.Add(-time.Nanosecond), nil)
		return text.Document == nil
	case ep.Grant == fact.Boundary:
		_, text := h.document(fact.Grant(ep.Step.Now.Policy)).At(t, nil)
		return text.Document == nil
	case ep.Grant.IsGroup():
		unread := func(undo *Step) int { return len(h.Rights(t, undo).Evaluate(policy.Request{}).Unread) }
		return unread(ep.Step) > unread(nil)
	default:
		return ep.Blind
	}
}

// policies lists the managed policies that the edge has ever stood for.
func (e *Edge) policies() []fact.Grant {
	if e.Grant.IsManaged() {
		return []fact.Grant{e.Grant}
	}
	var arns []fact.Grant
	for _, s := range e.Steps {
		if arn := fact.Grant(s.Now.Policy); arn != "" && !slices.Contains(arns, arn) {
			arns = append(arns, arn)
		}
	}
	return arns
}

// Steps lists every step that could alter the holder's rights, in order.
func (h *Holdings) Steps() []*Step {
	var steps []*Step
	lives := []*Lifetime{h.Lifetime}
	for i := 0; i < len(lives); i++ {
		for _, e := range lives[i].Edges {
			steps = append(steps, e.Steps...)
			for _, arn := range e.policies() {
				steps = append(steps, h.document(arn).Steps...)
			}
			if e.Grant.IsGroup() && i == 0 {
				lives = append(lives, h.group(e.Grant)...)
			}
		}
	}
	return sortSteps(steps)
}

func sortSteps(steps []*Step) []*Step {
	slices.SortStableFunc(steps, func(a, b *Step) int { return a.Time().Compare(b.Time()) })
	return steps
}
