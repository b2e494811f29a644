package history

import (
	"slices"
	"time"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

// Graph is the links as they stood at one moment. It implements access.Graph, and reads a history when it is asked.
type Graph struct {
	Index *Index
	At    time.Time
	// Undo is a step to leave out, as if it had not happened. It may be nil.
	Undo *Step
}

// Identity implements access.Graph.
func (g Graph) Identity(principal string) access.Identity {
	holder, _ := fact.HolderOfARN(principal)
	arn, _ := fact.ParseARN(principal)
	life := g.Index.Timeline(fact.HolderSubject(arn.Account, holder)).At(g.At)
	if life == nil {
		return access.Identity{}
	}
	return g.Index.Holdings(life).Identity(g.At, g.Undo)
}

// Resource implements access.Graph.
func (g Graph) Resource(target fact.Resource) access.Resource {
	life := g.Index.Target(target, g.At)
	if life == nil {
		return access.Resource{}
	}
	return g.Index.Holdings(life).Resource(g.At, g.Undo)
}

// Organization implements access.Graph. It leaves SCPs and RCPs out: a right that one of them blocks today is
// still lost when its grant goes. Index.Organization has them.
func (g Graph) Organization(string) access.Organization { return access.Organization{} }

// Target returns the lifetime of a role or a resource at a time, or nil.
func (x *Index) Target(target fact.Resource, t time.Time) *Lifetime {
	switch {
	case target.Holder == "" || target.Account == "":
		return nil
	case target.Holder.IsResource():
		return x.Timeline(target.Subject()).At(t)
	default:
		return x.Timeline(fact.HolderSubject(target.Account, target.Holder)).At(t)
	}
}

// Decide answers the request in a denial at a time, by the holder's links alone: its policies and boundary or, if it is
// what was asked for, its trust or resource policy. The step undo, which may be nil, is left out.
func (h *Holdings) Decide(denial *fact.Fact, t time.Time, undo *Step) access.Answer {
	if denial.IsAtTarget() {
		return access.Decide(access.Links{Target: h.Resource(t, undo)}, access.RequestOf(denial))
	}
	c := collector{holdings: h, at: t, undo: undo, denial: denial}
	return access.Decide(access.Links{Caller: c.collect()}, access.RequestOf(denial))
}

// Identity collects what a role or user had at a time, as if the step undo, which may be nil, had not happened.
// Whatever may have been in force and is not known is there as a policy with no document.
func (h *Holdings) Identity(t time.Time, undo *Step) access.Identity {
	c := collector{holdings: h, at: t, undo: undo}
	return c.collect()
}

// Resource collects the texts that said who may use the holder at a time, as Identity does.
func (h *Holdings) Resource(t time.Time, undo *Step) access.Resource {
	resource := access.Resource{Account: h.Lifetime.Account, Policy: access.Link{Complete: h.Lifetime.IsKnownAt(t)}}
	for _, e := range h.edgesAt(t, undo) {
		if e.Grant.Type().Effect != fact.Admits {
			continue
		}
		state, content, _ := e.presumedAt(t, undo)
		if state != finding.Absent {
			text := access.Policy{Name: string(e.Grant), Document: content.Document}
			resource.Policy.Policies = append(resource.Policy.Policies, text)
		}
		isWholePolicy := e.Grant.Type().Single && e.Grant.Alias() == ""
		resource.Policy.Complete = resource.Policy.Complete || isWholePolicy && state != finding.Unknown
	}
	for _, text := range resource.Policy.Policies {
		resource.Replaced = append(resource.Replaced, h.replacedIn(text.Document, t, undo)...)
	}
	return resource
}

// edgesAt is the lifetime's edgesAt and, if the step undo is the loss of one of its predecessor's edges, that edge.
func (h *Holdings) edgesAt(t time.Time, undo *Step) []*Edge {
	edges := h.Lifetime.edgesAt(t, undo)
	if undo != nil && undo.edge.isPredecessors {
		return append([]*Edge{undo.edge}, edges...)
	}
	return edges
}

// collector gathers the identity of one holder at one moment.
type collector struct {
	holdings *Holdings
	at       time.Time
	undo     *Step
	denial   *fact.Fact // the one that the identity is wanted for, or nil
	identity access.Identity
}

func (c *collector) collect() access.Identity {
	life := c.holdings.Lifetime
	c.identity = access.Identity{ARN: life.ARN, Tags: life.Tags(c.at)}
	c.identity.Policies.Complete, c.identity.Boundary.Complete = life.IsKnownAt(c.at), life.IsKnownAt(c.at)
	for _, e := range c.holdings.edgesAt(c.at, c.undo) {
		c.addEdge(e, "")
	}
	return c.identity
}

// addEdge adds what one edge gives or limits. Group is empty for an edge of the holder's own.
func (c *collector) addEdge(e *Edge, group fact.Grant) {
	edgeType := e.Grant.Type()
	state, content, _ := e.presumedAt(c.at, c.undo)
	if edgeType == fact.KeyGrant && state == finding.Present {
		c.identity.KeyGrants = append(c.identity.KeyGrants, e.Grant.Name())
	}
	if state == finding.Absent || !edgeType.DecidesCalls() || c.isRefuted(e, content) {
		return
	}
	name := string(e.Grant)
	if group != "" {
		name += " of " + string(group)
	}
	switch {
	case edgeType.Effect == fact.Limits && !content.known():
		// Most holders have no limit, so one is assumed only where it was seen.
	case state == finding.Unknown:
		c.addPolicy(name, nil)
	case edgeType.Effect == fact.Limits:
		c.identity.Boundary = access.Whole(access.Policy{Name: name + " " + content.Policy, Document: c.text(e, content)})
	case edgeType.Holds != fact.HoldsHolder:
		c.addPolicy(name, c.text(e, content))
	case group == "":
		c.addGroup(e.Grant)
	}
}

func (c *collector) addGroup(g fact.Grant) {
	group := c.holdings.index.Timeline(c.holdings.groupSubject(g)).At(c.at)
	if group == nil || !group.IsKnownAt(c.at) {
		c.addPolicy(string(g), nil) // it may have policies that the log never mentions
	}
	if group == nil {
		return
	}
	for _, e := range group.edgesAt(c.at, c.undo) {
		c.addEdge(e, g)
	}
}

func (c *collector) addPolicy(name string, d *policy.Document) {
	policies := &c.identity.Policies
	policies.Policies = append(policies.Policies, access.Policy{Name: name, Document: d})
}

// text returns an edge's own text, or that of the managed policy that it stands for. It is nil if that is not known.
func (c *collector) text(e *Edge, content Content) *policy.Document {
	if arn := policyOf(e.Grant, content); arn != "" {
		_, content, _ = c.holdings.document(arn).presumedAt(c.at, c.undo)
	}
	return content.Document
}

// isRefuted reports whether a denial disproves a presumed policy. If the policy allows a call that IAM says no policy
// allowed, it was added after the log ends, as the incident's fix often is.
func (c *collector) isRefuted(e *Edge, content Content) bool {
	f := c.denial
	if f == nil || f.Denial.Reason != fact.ReasonIdentity || !e.isPresumedAt(f.Time) {
		return false
	}
	then := collector{holdings: c.holdings, at: f.Time}
	switch edgeType := e.Grant.Type(); {
	case edgeType.Effect != fact.Gives:
		return false
	case edgeType.Holds == fact.HoldsHolder:
		then.addGroup(e.Grant)
	default:
		then.addPolicy(string(e.Grant), then.text(e, content))
	}
	answer := access.Decide(access.Links{Caller: then.identity}, access.RequestOf(f))
	return answer.By(fact.IdentityLayer).Decision == access.Allowed
}

// Impositions lists the times that the holder was given a new policy, of some effect, with a Deny in it. It may have
// come by joining a group, or have been given to one. Each lasts until that edge is removed. A Deny that is added to a
// text is a rewrite, and is among the holder's losses.
func (h *Holdings) Impositions(effects ...fact.Effect) []*Loss {
	var all []*Loss
	for _, e := range h.Lifetime.Edges {
		if !slices.Contains(effects, e.Grant.Type().Effect) {
			continue
		}
		for _, s := range e.Steps {
			isNewEdge := s.Action == Granted && s.Before != finding.Present && !s.overwritesText()
			if !isNewEdge {
				continue
			}
			if text := h.textGiven(e, s); text.HasDeny() {
				back := s.firstLater(func(later *Step) bool { return later.Action == Removed })
				all = append(all, &Loss{Grant: e.Grant, Step: s, Back: back, Imposed: text})
			}
		}
	}
	if slices.Contains(effects, fact.Gives) {
		for group, membership := range h.memberships() {
			all = append(all, membersCopies(h.group(group).impositions, membership, group)...)
		}
	}
	return all
}

// textGiven is the text that a new edge brought. A group's policies are taken as one.
func (h *Holdings) textGiven(e *Edge, s *Step) *policy.Document {
	c := &collector{holdings: h, at: s.Time()}
	if e.Grant.Type().Holds != fact.HoldsHolder {
		return c.text(e, s.Now)
	}
	c.addGroup(e.Grant)
	var statements []policy.Statement
	for _, p := range c.identity.Policies.Policies {
		if p.Document.HasDeny() {
			statements = append(statements, p.Document.Statements...)
		}
	}
	return policy.Read(finding.DocumentOf(statements))
}
