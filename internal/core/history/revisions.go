package history

import (
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/service"
)

// The call that creates or updates an ECS service names a revision of a task definition, and no role. The call that
// registered that revision has the roles, and is in the family's journal.

// withRevisions gives each call on a service the roles of the revision that it names, as the whole list of the
// service's links. A revision that neither the log nor a snapshot has is taken to have the same links, to roles that
// are not known.
func (x *Index) withRevisions(facts []*fact.Fact) []*fact.Fact {
	resolved := slices.Clone(facts)
	var links []fact.ObservedEdge
	for i, f := range facts {
		if f.IsWholeSnapshot() {
			links = f.Observed.Edges
		}
		if f.Via == "" {
			continue
		}
		call := *f
		isAsSeen := len(links) > 0 && links[0].Via == f.Via
		if registration := x.registrationOf(f); registration != nil {
			links, call.LogGroups = linksOf(registration), registration.LogGroups
		} else if !isAsSeen {
			links = withUnknownRoles(links)
		}
		call.Grant, call.Observed = "", &fact.Observation{Edges: links}
		resolved[i] = &call
	}
	return resolved
}

// registrationOf finds the call that registered the revision which a service was set to, or nil. A family alone means
// its latest revision at the time.
func (x *Index) registrationOf(change *fact.Fact) *fact.Fact {
	family, revision := service.Revision(change.Via)
	all := x.Source.History(fact.Revisions(change.Account, change.Resource().Region, family))
	earlier := fact.Between(all, always.from, change.Time)
	for _, registration := range slices.Backward(earlier) {
		if revision == "" || registration.Version == revision {
			return registration
		}
	}
	return nil
}

func linksOf(registration *fact.Fact) []fact.ObservedEdge {
	links := []fact.ObservedEdge{
		{Grant: fact.TaskRole.Grant(""), Policy: registration.Policy},
		{Grant: fact.ExecutionRole.Grant(""), Policy: registration.ExecutionRole},
	}
	return slices.DeleteFunc(links, func(link fact.ObservedEdge) bool { return link.Policy == "" })
}

func withUnknownRoles(links []fact.ObservedEdge) []fact.ObservedEdge {
	var unknown []fact.ObservedEdge
	for _, link := range links {
		unknown = append(unknown, fact.ObservedEdge{Grant: link.Grant})
	}
	return unknown
}

// NamesRole reports whether a change from the journal of links is about a workload's link to a role. Where the call
// itself does not name its role, that must be one to which it moved the workload.
func (x *Index) NamesRole(change *fact.Fact, account string, role fact.Holder) bool {
	switch {
	case change.Holder.Kind() == fact.ECSService:
		return x.familyNames(change, account, role) && x.movesTo(change, account, role)
	case change.Policy == fact.SameRole:
		return x.movesTo(change, account, role)
	default:
		return isRole(change.Policy, account, role)
	}
}

// familyNames reports whether any revision of the family that a service was set to names a role. That takes one read
// for all of an account's deployments, and saves reading the history of nearly every service.
func (x *Index) familyNames(change *fact.Fact, account string, role fact.Holder) bool {
	family, _ := service.Revision(change.Via)
	return slices.ContainsFunc(x.Source.History(fact.Naming(account, role)), func(f *fact.Fact) bool {
		return f.Op == fact.OpRegister && f.Holder.Name() == family
	})
}

func (x *Index) movesTo(change *fact.Fact, account string, role fact.Holder) bool {
	workload, isKnown := x.WorkloadOf(change)
	if !isKnown {
		return false
	}
	life := x.Timeline(workload).Of(change)
	if life == nil {
		return false
	}
	isMove := func(s *Step) bool {
		return s.Fact.ID == change.ID && s.changesRole() && isRole(s.Now.Policy, account, role)
	}
	second := period{change.Time, change.Time.Add(time.Nanosecond)}
	return slices.ContainsFunc(life.Edges, func(e *Edge) bool {
		return slices.ContainsFunc(during(e.Steps, second), isMove)
	})
}

// isRole reports whether a link's ARN is that of a role. A log may leave the account out.
func isRole(link, account string, role fact.Holder) bool {
	arn, _ := fact.ParseARN(link)
	inAccount := arn.Account == account || arn.Account == "" || account == ""
	return inAccount && strings.EqualFold(fact.Grant(link).Name(), role.Name())
}
