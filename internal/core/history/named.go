package history

import (
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

// A trust or resource policy can lose a principal with no change to its text. AWS turns a role's ARN into the role's
// id when the policy is written, so a role that is made again is not in it. And a deleted OIDC provider's tokens are
// refused whatever the policy says.

// Orphaned lists the times that a principal which the holder's trust or resource policy named was replaced, or that
// an OIDC provider which it named was deleted.
func (h *Holdings) Orphaned() []*Loss {
	if h.orphaned != nil {
		return h.orphaned
	}
	all := []*Loss{}
	for _, e := range h.Lifetime.Edges {
		if e.Grant.Type().Effect != fact.Admits {
			continue
		}
		all = append(all, h.presumedProviderLosses(e)...)
		named := map[*policy.Document][]string{} // a tool writes the same text at each deploy
		for _, s := range e.Steps {
			if s.Action == Rejected || s.Inferred() && s.Was.known() {
				continue // a snapshot shows the id in place of a deleted role's ARN, which is no new text
			}
			for _, arn := range remember(named, s.Now.Document, s.Now.Document.Named) {
				all = append(all, h.orphanings(s, arn)...)
			}
		}
	}
	h.orphaned, h.orphanedBy = slices.Clip(all), map[string][]*Loss{}
	for _, r := range all {
		h.orphanedBy[r.Through] = append(h.orphanedBy[r.Through], r)
	}
	return h.orphaned
}

// replacedIn lists the principals in a text of the holder's that meant nobody at a time, as if the step undo, which may
// be nil, had not happened.
func (h *Holdings) replacedIn(text *policy.Document, t time.Time, undo *Step) []string {
	if len(h.Orphaned()) == 0 {
		return nil
	}
	lasts := func(r *Loss) bool {
		isMended := r.Back != nil && r.Back != undo && !r.Back.Time().After(t)
		return r.Step != undo && !r.Time().After(t) && !isMended
	}
	var replaced []string
	for _, arn := range text.Named() {
		if slices.ContainsFunc(h.orphanedBy[arn], lasts) {
			replaced = append(replaced, arn)
		}
	}
	return replaced
}

// presumedProviderLosses follows the providers in a text that only a later snapshot shows. A role that was replaced
// cannot be followed so, since the snapshot has its id and not its name.
func (h *Holdings) presumedProviderLosses(e *Edge) []*Loss {
	if !e.isPresumedPresent() {
		return nil
	}
	presumed := &Step{Now: e.presumption.content, edge: e, index: -1}
	var all []*Loss
	for _, arn := range presumed.Now.Document.Named() {
		if provider, isProvider := fact.ResourceOfARN(arn); isProvider {
			all = append(all, h.index.Timeline(provider.Subject()).providerLosses(presumed, arn, e.presumption.period)...)
		}
	}
	return all
}

// isWrite reports whether a step is a call that wrote or removed its edge.
func (s *Step) isWrite() bool { return (s.Action == Granted || s.Action == Removed) && !s.Inferred() }

// orphanings follows one principal for as long as a written text stood.
func (h *Holdings) orphanings(written *Step, arn string) []*Loss {
	stood := period{written.Time(), endOfTime}.overlap(h.Lifetime.period())
	next := written.firstLater((*Step).isWrite)
	if next != nil {
		stood = stood.overlap(period{to: next.Time()})
	}
	if provider, isProvider := fact.ResourceOfARN(arn); isProvider {
		return h.index.Timeline(provider.Subject()).providerLosses(written, arn, stood)
	}

	holder, _ := fact.HolderOfARN(arn)
	parts, _ := fact.ParseARN(arn)
	old := h.index.Timeline(fact.HolderSubject(parts.Account, holder)).At(written.Time())
	if old == nil || old.Ended == nil || !old.Ended.Time.After(written.Time()) {
		return nil
	}
	successor := h.index.Successor(old)
	if successor == nil || !stood.includes(successor.Created.Time) {
		return nil
	}
	back := next
	if successor.Holder.Key() != holder.Key() { // to write the same text again does not help
		back = written.firstWithout(arn)
	}
	return []*Loss{{
		Grant: written.Grant(), Step: written.orphanedBy(successor.Created), Through: arn, Back: back,
		Replaced: &Replacement{Old: old, New: successor, Named: arn},
	}}
}

// providerLosses lists a provider's deletions within a period. Each lasts until the provider is created again, which
// mends every policy that names it, or until the policy stops naming it.
func (tl Timeline) providerLosses(written *Step, arn string, stood period) []*Loss {
	var all []*Loss
	for _, life := range tl {
		if life.Ended == nil || life.Ended.Op != fact.OpDelete || !stood.includes(life.Ended.Time) {
			continue
		}
		step := written.orphanedBy(life.Ended)
		back := written.firstWithout(arn)
		if again := life.Next; again != nil && again.Created != nil {
			if back == nil || again.Created.Time.Before(back.Time()) {
				back = step.edge.grant(again.Created, written.Now)
			}
		}
		all = append(all, &Loss{Grant: fact.Grant(life.Holder), Step: step, Through: arn, Back: back})
	}
	return all
}

// orphanedBy makes a step of a fact about a principal, on an edge of its own, so that the text's are left alone.
func (s *Step) orphanedBy(f *fact.Fact) *Step {
	shadow := &Edge{Grant: s.Grant(), state: finding.Present, content: s.Now, granter: s.Granter}
	return shadow.remove(f)
}

// firstWithout returns the first later write that does not name a principal, or nil.
func (s *Step) firstWithout(arn string) *Step {
	return s.firstLater(func(later *Step) bool {
		return later.isWrite() && !slices.Contains(later.Now.Document.Named(), arn)
	})
}
