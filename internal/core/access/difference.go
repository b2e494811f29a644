package access

import (
	"maps"
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

// difference is a statement that only one side has, and that can take something away by that.
type difference struct {
	policy.Statement
	place
}

// differences lists the Allow statements that one side has and the next does not, and the reverse for Deny.
func differences(from, to *side) []difference {
	had, has := from.links(from.targets), to.links(to.targets)
	all := slices.Concat(statementsOnlyIn(had, has, false, from.within), statementsOnlyIn(has, had, true, from.within))
	for _, link := range has {
		if limitsAnew(linkAt(had, link.place), link) || hasOtherNames(from, to, link.place) {
			all = append(all, difference{everything, link.place})
		}
	}
	was, is := from.identity, to.identity
	if !maps.Equal(was.Tags, is.Tags) || !slices.Equal(was.KeyGrants, is.KeyGrants) || was.ARN != is.ARN {
		all = append(all, difference{everything, place{layer: fact.BoundaryLayer}})
	}
	return all
}

// limitsAnew reports whether a link that must allow a call is known, where it was absent or not known before.
func limitsAnew(was Link, link placedLink) bool {
	wasUnread := !was.Complete || len(was.Unread()) > 0
	switch link.layer {
	case fact.BoundaryLayer, fact.SCPLayer:
		return len(link.Policies) > 0 && (len(was.Policies) == 0 || wasUnread)
	case fact.ResourceLayer:
		return link.Complete && wasUnread
	default:
		return false
	}
}

// hasOtherNames reports whether the ARNs in a resource's policy stand for other principals than they did.
func hasOtherNames(from, to *side, at place) bool {
	if at.layer != fact.ResourceLayer {
		return false
	}
	return !slices.Equal(from.Resource(at.target).Replaced, to.Resource(at.target).Replaced)
}

func linkAt(links []placedLink, at place) Link {
	if i := slices.IndexFunc(links, func(l placedLink) bool { return l.place == at }); i >= 0 {
		return links[i].Link
	}
	return Link{}
}

// statementsOnlyIn lists the Allow or the Deny statements of some links that the same links on the other side lack.
func statementsOnlyIn(links, others []placedLink, denies bool, within *Reach) []difference {
	var all []difference
	for _, link := range links {
		other := linkAt(others, link.place)
		kept := map[string]bool{}
		for _, d := range inOtherDocuments(other, link.Link, link.place, denies, within) {
			kept[d.String()] = true
		}
		for _, d := range inOtherDocuments(link.Link, other, link.place, denies, within) {
			if !kept[d.String()] {
				all = append(all, d)
			}
		}
	}
	return all
}

// inOtherDocuments lists a link's Allow or Deny statements, but for those of the documents that another link has too.
func inOtherDocuments(link, other Link, at place, denies bool, within *Reach) []difference {
	isShared := make(map[*policy.Document]bool, len(other.Policies))
	for _, p := range other.Policies {
		isShared[p.Document] = true
	}
	var all []difference
	for _, p := range link.Policies {
		if isShared[p.Document] {
			continue
		}
		for _, s := range statementsOf(p.Document) {
			if d := (difference{s, at}); s.IsDeny() == denies && within.mayMeet(d) {
				all = append(all, d)
			}
		}
	}
	return all
}

// Reach is the actions and the resources that some statements speak of. A nil one has all.
type Reach struct{ actions, resources *patternSet }

// ReachOf gives the reach of some statements.
func ReachOf(statements []policy.Statement) *Reach {
	var actions, resources []string
	for _, s := range statements {
		if len(s.NotAction) > 0 {
			return nil
		}
		actions = append(actions, s.Action...)
		for _, resource := range (difference{Statement: s}).resources() {
			resources = append(resources, withWildcards(resource))
		}
	}
	return &Reach{newPatternSet(actions), newPatternSet(resources)}
}

func (r *Reach) mayMeet(d difference) bool {
	return r == nil || r.actions.isNearAny(d.actions()) && r.resources.isNearAny(d.resources())
}

// isOwnAllow reports whether the statement is an Allow in the principal's own policies.
func (d difference) isOwnAllow() bool { return d.layer == fact.IdentityLayer && !d.IsDeny() }

// actions lists the patterns that the statement can bear on.
func (d difference) actions() []string {
	if len(d.NotAction) > 0 {
		return everything.Action
	}
	return d.Action
}

// resources lists the patterns that the statement can bear on. A resource's policy reaches only that resource.
func (d difference) resources() []string {
	patterns := d.Resource
	if len(patterns) == 0 {
		patterns = everything.Resource
	}
	var all []string
	for _, pattern := range patterns {
		if d.target.Holder == "" {
			all = append(all, padded(pattern))
			continue
		}
		for _, own := range arnsOf(d.target) {
			all = append(all, intersectARNs(padded(pattern), own)...)
		}
	}
	return all
}

// arnsOf lists the patterns for a resource and its parts.
func arnsOf(target fact.Resource) []string {
	switch target.Holder.Kind() {
	case fact.Role:
		return []string{PrincipalIn(target.Partition, target.Account, target.Holder).ARN}
	case fact.Bucket:
		return []string{target.ARN(), target.ARN() + "/*"}
	case fact.Function:
		return []string{target.ARN(), target.ARN() + ":*"}
	case fact.Secret:
		return []string{target.ARN() + "-??????"}
	default:
		return []string{target.ARN()}
	}
}

// serviceOf is the service whose actions a role's trust policy, or a resource's policy, is about.
func serviceOf(target fact.Resource) string {
	if target.Holder.Kind() == fact.Role {
		return "sts"
	}
	arn, _ := fact.ParseARN(target.ARN())
	return arn.Service
}

func targetOf(resource string) (fact.Resource, bool) {
	if role, isRole := fact.HolderOfARN(resource); isRole {
		arn, _ := fact.ParseARN(resource)
		return fact.Resource{Holder: role, Partition: arn.Partition, Account: arn.Account}, role.Kind() == fact.Role
	}
	return fact.ResourceOfARN(resource)
}
