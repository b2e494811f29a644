package access

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

// side is one of the two graphs in a Diff, as one principal sees it. It reads each link once.
type side struct {
	graph     Graph
	principal fact.Visitor
	identity  Identity
	targets   []fact.Resource
	resources map[fact.Resource]Resource
}

func newSide(g Graph, principal fact.Visitor, targets []fact.Resource) *side {
	s := &side{graph: g, principal: principal, targets: targets, resources: map[fact.Resource]Resource{}}
	if principal.ARN != "" {
		s.identity = g.Identity(principal.ARN)
	}
	return s
}

// Identity implements Graph.
func (s *side) Identity(string) Identity { return s.identity }

// Organization implements Graph.
func (s *side) Organization(account string) Organization { return s.graph.Organization(account) }

// Resource implements Graph.
func (s *side) Resource(target fact.Resource) Resource {
	found, isRead := s.resources[target]
	if !isRead {
		found = s.graph.Resource(target)
		s.resources[target] = found
	}
	return found
}

// decide answers by the texts that are known. Of a principal whose own policies are not known at all, such as one in
// another account, it asks only whether the resource's policy lets it in.
func (s *side) decide(r Request, assumed *assumptions) Outcome {
	answer := decide(s, r, assumed)
	isStranger := len(s.identity.Policies.Policies) == 0 && !s.identity.Policies.Complete
	if target, isTarget := r.Target(); isStranger && isTarget {
		r.Owner = s.Resource(target).Account
		if r.NeedsTargetsPolicy() {
			return answer.On(fact.ResourceLayer).Outcome()
		}
	}
	return answer.ByKnown
}

// limits names the unread policies that cap or may deny what the principal's own allow.
func (s *side) limits() []string {
	var names []string
	for _, link := range s.links(s.targets) {
		if link.layer != fact.IdentityLayer {
			names = append(names, link.Unread()...)
		}
	}
	return names
}

// placedLink is a link with where it is: its layer, and which level of an organization or which resource's it is.
type placedLink struct {
	Link
	place
}

type place struct {
	layer  fact.Layer
	level  int
	target fact.Resource
}

// links lists the principal's links, and those of some resources.
func (s *side) links(targets []fact.Resource) []placedLink {
	all := []placedLink{{s.identity.Policies, place{layer: fact.IdentityLayer}}, {s.identity.Boundary, place{layer: fact.BoundaryLayer}}}
	account := Request{Principal: s.principal}.account()
	for i, level := range s.Organization(account).SCPs {
		all = append(all, placedLink{level, place{layer: fact.SCPLayer, level: i}})
	}
	for i, level := range s.Organization(account).RCPs {
		all = append(all, placedLink{level, place{layer: fact.RCPLayer, level: i}})
	}
	for _, target := range targets {
		resource := s.Resource(target)
		all = append(all, placedLink{resource.Policy, place{layer: fact.ResourceLayer, target: target}})
		for i, level := range s.Organization(cmp.Or(target.Account, resource.Account)).RCPs {
			all = append(all, placedLink{level, place{fact.RCPLayer, i, target}})
		}
	}
	return all
}

func statementsOf(d *policy.Document) []policy.Statement {
	if d == nil {
		return nil
	}
	return d.Statements
}

// difference is a statement that only one side has, and that can take something away by that.
type difference struct {
	policy.Statement
	place
}

// everything stands for a change that may bear on any request.
var everything = policy.Allow([]string{"*"}, []string{"*"})

// differences lists the Allow statements that one side has and the next does not, and the reverse for Deny.
func differences(from, to *side) []difference {
	had, has := from.links(from.targets), to.links(to.targets)
	all := slices.Concat(statementsOnlyIn(had, has, false), statementsOnlyIn(has, had, true))
	for _, link := range has {
		was := linkAt(had, link.place)
		caps := link.layer == fact.BoundaryLayer || link.layer == fact.SCPLayer
		isNewCap := caps && len(link.Policies) > 0 && (len(was.Policies) == 0 || len(was.Unread()) > 0 || !was.Complete)
		becomesKnown := link.layer == fact.ResourceLayer && (!was.Complete || len(was.Unread()) > 0)
		isReplaced := link.layer == fact.ResourceLayer && !slices.Equal(from.Resource(link.target).Replaced, to.Resource(link.target).Replaced)
		if isNewCap || becomesKnown && link.Complete || isReplaced {
			all = append(all, difference{everything, link.place})
		}
	}
	if !maps.Equal(from.identity.Tags, to.identity.Tags) || !slices.Equal(from.identity.KeyGrants, to.identity.KeyGrants) {
		all = append(all, difference{everything, place{layer: fact.BoundaryLayer}})
	}
	return all
}

func linkAt(links []placedLink, at place) Link {
	if i := slices.IndexFunc(links, func(l placedLink) bool { return l.place == at }); i >= 0 {
		return links[i].Link
	}
	return Link{}
}

// statementsOnlyIn lists the Allow or the Deny statements of some links that the same links on the other side lack.
func statementsOnlyIn(links, others []placedLink, denies bool) []difference {
	var all []difference
	for _, link := range links {
		other := linkAt(others, link.place)
		var kept map[string]bool
		for _, p := range link.Policies {
			if slices.ContainsFunc(other.Policies, func(q Policy) bool { return q.Document == p.Document }) {
				continue
			}
			if kept == nil {
				kept = textsOf(other, link)
			}
			for _, s := range statementsOf(p.Document) {
				if s.IsDeny() == denies && !kept[s.String()] {
					all = append(all, difference{s, link.place})
				}
			}
		}
	}
	return all
}

// textsOf returns the statements of a link as text, but for those of the documents that another link has too.
func textsOf(link Link, other placedLink) map[string]bool {
	texts := map[string]bool{}
	for _, p := range link.Policies {
		if !slices.ContainsFunc(other.Policies, func(q Policy) bool { return q.Document == p.Document }) {
			for _, s := range statementsOf(p.Document) {
				texts[s.String()] = true
			}
		}
	}
	return texts
}

// parts splits the statement's actions and resources wherever an answer may change within them. It reports false if
// there would be too many parts, and then gives them whole.
func (d difference) parts(from, to *side) (actions, resources []string, isSplit bool) {
	wholeActions, wholeResources := d.Action, d.resources()
	if len(d.NotAction) > 0 {
		wholeActions = everything.Action
	}
	targets := slices.Clone(from.targets)
	for _, resource := range wholeResources {
		if target, isTarget := targetOf(resource); isTarget && !slices.Contains(targets, target) {
			targets = append(targets, target)
		}
	}
	var c cuts
	c.addAll(from.links(targets), false, d)
	c.addAll(to.links(targets), true, d)
	for _, target := range from.targets {
		c.resources = append(c.resources, arnsOf(target)...)
	}

	actions, actionsAreSplit := splitAll(wholeActions, c.actions, intersectActions)
	resources, resourcesAreSplit := splitAll(wholeResources, c.resources, intersectARNs)
	if !actionsAreSplit || !resourcesAreSplit {
		return wholeActions, wholeResources, false
	}
	return actions, resources, true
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
		return []string{fact.ARN{Partition: target.Partition, Service: "iam", Account: target.Account, Resource: string(target.Holder)}.String()}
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

func targetOf(resource string) (fact.Resource, bool) {
	if role, isRole := fact.HolderOfARN(resource); isRole {
		arn, _ := fact.ParseARN(resource)
		return fact.Resource{Holder: role, Partition: arn.Partition, Account: arn.Account}, role.Kind() == fact.Role
	}
	return fact.ResourceOfARN(resource)
}

// cuts are the patterns inside which a request can be lost, though those around it are not.
type cuts struct{ actions, resources []string }

// addAll adds what a request must match to be allowed by some links or, with refusing set, to be refused by them. One
// Allow of the principal's own needs no other, so those do not cut each other.
func (c *cuts) addAll(links []placedLink, refusing bool, d difference) {
	isOwnAllow := d.layer == fact.IdentityLayer && !d.IsDeny()
	for _, link := range links {
		for _, p := range link.Policies {
			for _, s := range statementsOf(p.Document) {
				actions, resources := s.NotAction, s.NotResource
				if s.IsDeny() == refusing {
					actions, resources = s.Action, s.Resource
				}
				if isOwnAllow && link.layer == fact.IdentityLayer && !s.IsDeny() && !refusing {
					continue
				}
				c.actions = append(c.actions, actions...)
				for _, resource := range resources {
					c.resources = append(c.resources, padded(resource), padded(variable.ReplaceAllString(resource, "*")))
				}
			}
		}
	}
}

func splitAll(patterns, cuts []string, intersect func(a, b string) []string) ([]string, bool) {
	cuts = slices.Compact(slices.Sorted(slices.Values(cuts)))
	var all []string
	for _, pattern := range patterns {
		parts, isSplit := split(pattern, cuts, intersect)
		if !isSplit {
			return nil, false
		}
		all = append(all, parts...)
	}
	return all, true
}

// intersectActions is intersect without regard to case. It keeps the spelling of a pattern that is the whole result.
func intersectActions(a, b string) []string {
	lowerA, lowerB := strings.ToLower(a), strings.ToLower(b)
	parts := intersect(lowerA, lowerB)
	switch {
	case slices.Equal(parts, []string{lowerA}):
		return []string{a}
	case slices.Equal(parts, []string{lowerB}):
		return []string{b}
	default:
		return parts
	}
}
