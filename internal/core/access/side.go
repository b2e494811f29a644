package access

import (
	"cmp"
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

// side is one of two graphs that are compared, as one principal sees it. It reads each link once.
type side struct {
	graph     Graph
	principal fact.Requester
	identity  Identity
	targets   []fact.Resource
	resources map[fact.Resource]Resource
	// isStranger means that neither graph knows any of the principal's own policies, as for one in another account.
	isStranger bool
	// within, if it is set on the earlier side, leaves out the differences that lie outside it.
	within *Reach
}

func newSides(before, after Graph, principal fact.Requester, targets []fact.Resource) (from, to *side) {
	from, to = newSide(before, principal, targets), newSide(after, principal, targets)
	isStranger := from.knowsNoPolicy() && to.knowsNoPolicy()
	from.isStranger, to.isStranger = isStranger, isStranger
	return from, to
}

func newSide(g Graph, principal fact.Requester, targets []fact.Resource) *side {
	s := &side{graph: g, principal: principal, targets: targets, resources: map[fact.Resource]Resource{}}
	if principal.ARN != "" {
		s.identity = g.Identity(principal.ARN)
	}
	return s
}

func (s *side) knowsNoPolicy() bool {
	return len(s.identity.Policies.Policies) == 0 && !s.identity.Policies.Complete
}

// Identity implements Graph.
func (s *side) Identity(string) Identity { return s.identity }

// Organization implements Graph.
func (s *side) Organization(account string) Organization { return s.graph.Organization(account) }

// Resource implements Graph.
func (s *side) Resource(target fact.Resource) Resource {
	found, isRead := s.resources[target]
	if isRead {
		return found
	}
	whose := target
	// A pattern does not give a bucket's account, but the resources whose policies may differ do.
	isThatBucket := func(t fact.Resource) bool { return target.Account == "" && t.Holder == target.Holder }
	if i := slices.IndexFunc(s.targets, isThatBucket); i >= 0 {
		whose = s.targets[i]
	}
	s.resources[target] = s.graph.Resource(whose)
	return s.resources[target]
}

// decide answers a request. Where a resource's policy has to allow it, a stranger's own policies are taken to do their
// part, so that the known texts still show what the resource's policy takes from it.
func (s *side) decide(r Request, assumed *assumptions) Answer {
	e := newEvaluation(s, r, assumed)
	answer := e.answer()
	if s.isStranger && answer.needsTarget {
		e.identity.Policies = Whole(Policy{Document: allowsEverything})
		answer.ByKnown = e.answer().ByKnown
	}
	return answer
}

// everything stands for a change that may bear on any request.
var (
	everything       = policy.Allow([]string{"*"}, []string{"*"})
	allowsEverything = policy.Read(everything.Text())
)

// since is ByKnown, for the later of two answers. A function's policy is known statement by statement, and seldom known
// to be whole. By itself such a link stands in nobody's way, but it does once the statement that let a caller in is
// gone.
func (a Answer) since(earlier Answer) Outcome {
	was, is := earlier.On(fact.ResourceLayer), a.On(fact.ResourceLayer)
	isShutOut := was.allow.truth != no && is.allow.truth == no && !is.Complete && len(is.Unread) == 0
	if a.needsTarget && isShutOut {
		return is.Outcome()
	}
	return a.ByKnown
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
	all := []placedLink{
		{s.identity.Policies, place{layer: fact.IdentityLayer}},
		{s.identity.Boundary, place{layer: fact.BoundaryLayer}},
	}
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

// withTargetsOf adds, to the resources whose policies may differ, those that some differences name.
func (s *side) withTargetsOf(differences []difference) []fact.Resource {
	targets := slices.Clone(s.targets)
	seen := map[fact.Resource]bool{}
	for _, d := range differences {
		for _, resource := range d.resources() {
			target, isTarget := targetOf(resource)
			if isTarget && !seen[target] && !slices.Contains(s.targets, target) {
				targets, seen[target] = append(targets, target), true
			}
		}
	}
	return targets
}
