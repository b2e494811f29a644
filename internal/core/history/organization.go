package history

import (
	"slices"
	"time"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

// organizationReach is how far before or after its own time a snapshot of an organization is believed.
const organizationReach = 90 * 24 * time.Hour

// Organization gives the SCPs and RCPs over an account at a time, from the last snapshot of them or else the first one
// after. If the log shows one of them being changed in between, they count as not read.
func (x *Index) Organization(account string, t time.Time) access.Organization {
	snapshots := x.Source.History(fact.Governance(account))
	if len(snapshots) == 0 {
		return access.Organization{}
	}
	snapshot := snapshots[max(0, len(fact.Between(snapshots, time.Time{}, t))-1)]
	seen, span := snapshot.Organization, []time.Time{snapshot.Time, t}
	slices.SortFunc(span, time.Time.Compare)
	if span[1].Sub(span[0]) > organizationReach {
		return access.Organization{}
	}
	changes := fact.OrgPolicies.Read(x.Source, account, span[0].Add(-Staleness), span[1])
	isOutdated := slices.ContainsFunc(changes, func(change *fact.Fact) bool { return alters(change, seen) })

	if isOutdated {
		return access.Organization{ID: seen.ID, IsManagement: seen.IsManagement}
	}
	return OrganizationOf(seen)
}

// OrganizationOf gives the SCPs and RCPs in one reading of an account's organization, as links.
func OrganizationOf(seen *fact.Organization) access.Organization {
	organization := access.Organization{ID: seen.ID, IsManagement: seen.IsManagement, Complete: true}
	for _, level := range seen.Levels {
		organization.SCPs = withLevel(organization.SCPs, level.ID, level.SCPs)
		organization.RCPs = withLevel(organization.RCPs, level.ID, level.RCPs)
	}
	return organization
}

// alters reports whether a call in the management account was on one of an account's levels, or rewrote one of their
// policies.
func alters(change *fact.Fact, seen *fact.Organization) bool {
	isRewritten := func(p fact.ControlPolicy) bool { return change.Policy == "" && p.ID == change.Grant.Name() }
	return slices.ContainsFunc(seen.Levels, func(level fact.Level) bool {
		return level.ID == change.Policy || slices.ContainsFunc(slices.Concat(level.SCPs, level.RCPs), isRewritten)
	})
}

// withLevel adds a level's link. A level has no policy of a type only while that type is turned off.
func withLevel(links []access.Link, level string, attached []fact.ControlPolicy) []access.Link {
	if len(attached) == 0 {
		return links
	}
	link := access.Link{Complete: true}
	for _, p := range attached {
		name := p.Name + " (" + p.ID + " on " + level + ")"
		link.Policies = append(link.Policies, access.Policy{Name: name, Document: policy.Read(p.Document)})
	}
	return append(links, link)
}
