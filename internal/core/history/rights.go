package history

import (
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

// Rights collects the policies in force at a time, as if the step undo, which may be nil, had not happened.
// Whatever may have been in force and is not known is there as a policy with no document.
func (h *Holdings) Rights(t time.Time, undo *Step) policy.Rights {
	c := rightsCollector{holdings: h, at: t, undo: undo}
	return c.collect()
}

// Decide answers the request in a denial at a time.
func (h *Holdings) Decide(denial *fact.Fact, t time.Time, undo *Step) policy.Answer {
	if denial.IsVisit() {
		return policy.Admit(h.Admissions(t, undo), visitOf(denial))
	}
	c := rightsCollector{holdings: h, at: t, undo: undo, denial: denial}
	return c.collect().Evaluate(RequestOf(denial))
}

// RequestOf is what a denial asked IAM for.
func RequestOf(denial *fact.Fact) policy.Request {
	d := denial.Denial
	// Earlier releases stored an event's name where the message gave no action.
	return policy.Request{Action: policy.ActionOf(d.Action), Resource: d.Resource, ByName: d.ByName}
}

// rightsCollector gathers the rights of one holder at one moment.
type rightsCollector struct {
	holdings *Holdings
	at       time.Time
	undo     *Step
	denial   *fact.Fact // the one that the rights are wanted for, or nil
	rights   policy.Rights
}

func (c *rightsCollector) collect() policy.Rights {
	for _, e := range c.holdings.edgesAt(c.at, c.undo) {
		c.addEdge(e, "")
	}
	return c.rights
}

// addEdge adds what one edge gives or limits. Group is empty for an edge of the holder's own.
func (c *rightsCollector) addEdge(e *Edge, group fact.Grant) {
	edgeType := e.Grant.Type()
	state, content, _ := e.presumedAt(c.at, c.undo)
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
		c.rights.Boundary = &policy.Named{Name: name + " " + content.Policy, Document: c.text(e, content)}
	case edgeType.Holds != fact.HoldsHolder:
		c.addPolicy(name, c.text(e, content))
	case group == "":
		c.addGroup(e.Grant)
	}
}

func (c *rightsCollector) addGroup(g fact.Grant) {
	group := c.holdings.index.Timeline(c.holdings.groupSubject(g)).At(c.at)
	if group == nil || !group.Complete(c.at) && group.Witness(c.at) == nil {
		c.addPolicy(string(g), nil) // it may have policies that the log never mentions
	}
	if group == nil {
		return
	}
	for _, e := range group.edgesAt(c.at, c.undo) {
		c.addEdge(e, g)
	}
}

func (c *rightsCollector) addPolicy(name string, d *policy.Document) {
	c.rights.Policies = append(c.rights.Policies, policy.Named{Name: name, Document: d})
}

// text returns an edge's own text, or that of the managed policy that it stands for. It is nil if that is not known.
func (c *rightsCollector) text(e *Edge, content Content) *policy.Document {
	if arn := policyOf(e.Grant, content); arn != "" {
		_, content, _ = c.holdings.document(arn).presumedAt(c.at, c.undo)
	}
	return content.Document
}
