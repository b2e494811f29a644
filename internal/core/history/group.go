package history

import (
	"iter"

	"holdfast/internal/core/fact"
)

// groupHistory is what a group passes on to its members, over all of its lifetimes and in order of time. It is built
// once, and each member takes the part from while it belonged. Groups cannot be members of groups.
type groupHistory struct {
	losses, impositions []*Loss
	steps               []*Step
}

func (h *Holdings) groupSubject(g fact.Grant) fact.Subject {
	return fact.HolderSubject(h.Lifetime.Account, fact.Holder(g))
}

func (h *Holdings) group(g fact.Grant) *groupHistory {
	subject := h.groupSubject(g)
	return remember(h.index.groups, subject, func() *groupHistory {
		group := &groupHistory{}
		for _, lifetime := range h.index.Timeline(subject) {
			holdings := h.index.Holdings(lifetime)
			group.losses = append(group.losses, holdings.withoutGroups(anyPolicy)...)
			group.impositions = append(group.impositions, holdings.Impositions(fact.Gives)...)
			group.steps = append(group.steps, holdings.stepsWithoutGroups()...)
		}
		sortByTime(group.losses)
		sortByTime(group.impositions)
		sortByTime(group.steps)
		return group
	})
}

// memberships yields each group that the holder has been in, once for each period in which it was.
func (h *Holdings) memberships() iter.Seq2[fact.Grant, period] {
	return func(yield func(fact.Grant, period) bool) {
		for _, e := range h.Lifetime.Edges {
			if e.Grant.Type().Holds != fact.HoldsHolder {
				continue
			}
			for membership := range e.presentPeriods(h.Lifetime.period()) {
				if !yield(e.Grant, membership) {
					return
				}
			}
		}
	}
}

// membersCopies returns a member's own copies of those of a group's losses that are in a period.
func membersCopies(losses []*Loss, membership period, group fact.Grant) []*Loss {
	var all []*Loss
	copies := map[*Loss]*Loss{}
	for _, original := range during(losses, membership) {
		r := *original
		r.Through = string(group)
		if removal := copies[r.Resumes]; removal != nil {
			r.Resumes = removal
		}
		copies[original] = &r
		all = append(all, &r)
	}
	return all
}

// groupHasUnknownText reports whether a group, when the holder left it, may have had a policy of unknown text.
func (h *Holdings) groupHasUnknownText(group fact.Grant, left *Step) bool {
	c := collector{holdings: h, at: left.Time()}
	c.addGroup(group)
	return len(c.identity.Policies.Unread()) > 0
}
