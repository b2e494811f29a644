package history

import (
	"iter"

	"holdfast/internal/core/fact"
)

// Holdings is one holder together with what it draws on: its groups, and the text of its managed policies. Those are
// other subjects, and it reads one only when a method needs it.
type Holdings struct {
	Lifetime *Lifetime

	index *Index
	// What Steps and Orphaned returned.
	steps    []*Step
	orphaned []*Loss
	// orphanedBy has the same by the ARN that the policy names.
	orphanedBy map[string][]*Loss
}

// Holdings returns a lifetime's holdings. It reads nothing.
func (x *Index) Holdings(lifetime *Lifetime) *Holdings {
	if lifetime.holdings == nil {
		lifetime.holdings = &Holdings{Lifetime: lifetime, index: x}
	}
	return lifetime.holdings
}

func (h *Holdings) document(arn fact.Grant) *Edge {
	return h.index.Document(fact.DocumentSubject(h.Lifetime.Account, arn))
}

// policyOf names the managed policy that an edge stands for while it has some content. It is empty if there is none.
func policyOf(g fact.Grant, content Content) fact.Grant {
	switch g.Type().Holds {
	case fact.HoldsPolicy:
		return g
	case fact.HoldsPolicyARN:
		return fact.Grant(content.Policy)
	default:
		return ""
	}
}

// policyFilter says which managed policies may be read.
type policyFilter func(arn fact.Grant) bool

func noPolicy(fact.Grant) bool  { return false }
func anyPolicy(fact.Grant) bool { return true }

// Own lists the losses on the holder's own edges, in order. It reads nothing else, so it leaves every attachment
// and membership Unread.
func (h *Holdings) Own() []*Loss { return h.withoutGroups(noPolicy) }

// Direct lists, in order, the losses on the holder's own edges, and the rewrites of the customer-managed policies
// and boundary that it held at the time. It reads no group and no AWS-managed text, so a loss of one of those
// stays Unread.
func (h *Holdings) Direct() []*Loss { return h.withoutGroups(fact.Grant.IsCustomerManaged) }

// Losses lists everything that the holder may have lost, in order: on its own edges, in its groups, and in the
// managed policies that it held at the time.
func (h *Holdings) Losses() []*Loss {
	all := h.withoutGroups(anyPolicy)
	for _, r := range all {
		if r.Grant.Type().Holds == fact.HoldsHolder {
			r.Unread = h.groupHasUnknownText(r.Grant, r.Step)
		}
	}
	for group, membership := range h.memberships() {
		all = append(all, membersCopies(h.group(group).losses, membership, group)...)
	}
	sortByTime(all)
	return all
}

// withoutGroups lists, in order, the losses on the holder's own edges and in the managed policies that it may read.
func (h *Holdings) withoutGroups(mayRead policyFilter) []*Loss {
	var all []*Loss
	for _, e := range h.Lifetime.Edges {
		for _, r := range e.losses() {
			h.lookUpText(r, mayRead)
			all = append(all, r)
			if resumed := h.resumption(r, mayRead); resumed != nil {
				all = append(all, resumed)
			}
		}
		for s := range h.policySteps(e, mayRead) {
			if s.overwritesText() && !s.longAgo {
				r := rewrite(s)
				r.Presumed = e.isPresumedAt(s.Time()) || s.replacedPresumedText()
				r.Grant, r.Through = e.Grant, string(s.Grant())
				all = append(all, r)
			}
		}
	}
	sortByTime(all)
	return all
}

// lookUpText sets Unread on a loss whose text is in a managed policy. For a policy that was detached, that is
// its text until then. For a limit that was set, it is the text from then on.
func (h *Holdings) lookUpText(r *Loss, mayRead policyFilter) {
	content, at := r.Step.Now, r.Time()
	if r.Step.Action == Removed {
		content, at = r.Step.Was, justBefore(at)
	}
	arn := policyOf(r.Grant, content)
	if arn == "" {
		return
	}
	r.Unread = true
	if mayRead(arn) {
		_, text, presumed := h.document(arn).presumedAt(at, nil)
		r.Unread, r.Presumed = !text.known(), presumed
		if r.Step.Action == Removed {
			r.Detached = text.Document
		}
	}
}

// resumption returns the rewrite that a policy's removal and return amount to, or nil.
func (h *Holdings) resumption(r *Loss, mayRead policyFilter) *Loss {
	within := h.index.Settings.Windows.Gap.D()
	switch {
	case r.Step.edge.hasText():
		return r.resumption(within, func() *Edge { return r.Step.edge })
	case r.Grant.IsCustomerManaged() && mayRead(r.Grant):
		return r.resumption(within, func() *Edge { return h.document(r.Grant) })
	default:
		return nil
	}
}

// policySteps yields the steps of each managed policy that an edge has stood for, from the time that it did.
func (h *Holdings) policySteps(e *Edge, mayRead policyFilter) iter.Seq[*Step] {
	return func(yield func(*Step) bool) {
		for held, content := range e.presentPeriods(h.Lifetime.period()) {
			arn := policyOf(e.Grant, content)
			if arn == "" || !mayRead(arn) {
				continue
			}
			for _, s := range during(h.document(arn).Steps, held) {
				if !yield(s) {
					return
				}
			}
		}
	}
}

// Steps lists every step that could alter the holder's rights, in order: those on its own edges, and those of its
// managed policies and groups while it had them. The list must not be changed.
func (h *Holdings) Steps() []*Step {
	if h.steps != nil {
		return h.steps
	}
	h.steps = h.stepsWithoutGroups()
	for group, membership := range h.memberships() {
		h.steps = append(h.steps, during(h.group(group).steps, membership)...)
	}
	sortByTime(h.steps)
	return h.steps
}

func (h *Holdings) stepsWithoutGroups() []*Step {
	var steps []*Step
	for _, e := range h.Lifetime.Edges {
		steps = append(steps, e.Steps...)
		for s := range h.policySteps(e, anyPolicy) {
			steps = append(steps, s)
		}
	}
	return steps
}
