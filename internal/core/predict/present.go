package predict

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
	"holdfast/internal/core/policy"
)

// knownPast is the history with the observations of resources at its end. It is nil if there is neither.
func (in Input) knownPast() History {
	switch {
	case len(in.Resources) == 0:
		return in.History
	case in.History == nil:
		return fact.NewSet(in.Resources...)
	default:
		return withResources{in.History, in.History, fact.NewSet(in.Resources...)}
	}
}

type withResources struct {
	fact.Source
	fact.RunSource
	seen *fact.Set
}

func (s withResources) History(subject fact.Subject) []*fact.Fact {
	return fact.Merge(s.Source.History(subject), s.seen.History(subject))
}

// withoutPlanned takes out of a resource's whole policy the statements that a plan manages one by one. A snapshot shows
// them as part of it, where they would seem to outlive their removal. It is empty if nothing else is left.
func (h *holder) withoutPlanned(whole fact.Grant, text string) string {
	document := policy.Read(text)
	if document == nil {
		return text
	}
	rest := slices.DeleteFunc(slices.Clone(document.Statements), func(s policy.Statement) bool {
		return slices.ContainsFunc(h.links, func(l *link) bool { return l.manages(whole.Alias(), s) })
	})
	switch len(rest) {
	case len(document.Statements):
		return text
	case 0:
		return ""
	default:
		return finding.DocumentOf(rest)
	}
}

// manages reports whether the link is a plan's own edge for a statement. CloudFormation makes up a permission's id, so
// there it is known by what it allows.
func (l *link) manages(alias string, s policy.Statement) bool {
	if l.grant.Type() != fact.Statement || l.grant.Alias() != alias || len(l.parts[0].before) == 0 {
		return false
	}
	own, seen := policy.Read(l.parts[0].was.Text), policy.Read(s.Text())
	allowsTheSame := own != nil && len(policy.Dropped(seen, own))+len(policy.Dropped(own, seen)) == 0
	return allowsTheSame || l.grant == fact.Statement.Grant(s.Sid).OfAlias(alias)
}

// noteIfUnknown notes a target whose policy was asked for. Its holder is nil if no source has one.
func (w *world) noteIfUnknown(target fact.Resource, h *holder) {
	if target.Holder.IsResource() && (h == nil || !h.complete && !h.isNew()) {
		w.unknownTargets[target] = true
	}
}

// UnreadResources lists the resources of which no source shows everything, and that bear on an effect: those whose
// edges a plan changes, and those whose policies were asked for since they may allow what it takes.
func (p *Prediction) UnreadResources() []fact.Resource {
	unread := maps.Clone(p.world.unknownTargets)
	for _, l := range p.world.links {
		h := l.holder
		isChanged := slices.ContainsFunc(l.parts, func(p *part) bool { return len(p.calls) > 0 })
		if isChanged && h.name.IsResource() && !h.isNew() && !h.complete {
			unread[fact.Resource{Holder: h.name, Region: h.region, Account: h.account}] = true
		}
	}
	maps.DeleteFunc(unread, func(r fact.Resource, _ bool) bool {
		isPattern := strings.ContainsAny(string(r.Holder)+r.Region, "*?$")
		return isPattern || plan.HasSymbol(string(r.Holder)+r.Region)
	})
	return slices.SortedFunc(maps.Keys(unread), func(a, b fact.Resource) int {
		return cmp.Or(cmp.Compare(a.Holder, b.Holder), cmp.Compare(a.Region, b.Region))
	})
}
