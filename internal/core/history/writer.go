package history

import (
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

// standingStatement is a statement, as JSON, in the text that a step left.
type standingStatement struct {
	step *Step
	text string
}

// Writer finds the call that brought a statement into one of the policies that Identity or Resource gave for a time.
// Later writes that kept the statement do not count. It is nil if the history lacks that call.
func (h *Holdings) Writer(policyName string, s *policy.Statement, t time.Time) *fact.Fact {
	e := h.edgeOfText(policyName, t)
	if e == nil || countUpTo(e.Steps, t) == 0 {
		return nil
	}
	first := h.index.firstWith(e.Steps[countUpTo(e.Steps, t)-1], s.String())
	isWrite := first.Action == Granted && (!first.Inferred() || first.IsDated())
	if !isWrite || !hasStatement(first.Now.Document, s.String()) {
		return nil
	}
	return first.Fact
}

// edgeOfText finds the history of a policy's text, by the name that collector gave it: "inline/a", "ARN of group/b",
// "boundary ARN". It may be nil.
func (h *Holdings) edgeOfText(name string, t time.Time) *Edge {
	own, group, isOfGroup := strings.Cut(name, " of ")
	grant := fact.Grant(strings.TrimPrefix(own, string(fact.Boundary)+" "))
	if grant.IsManaged() {
		return h.document(grant)
	}
	life := h.Lifetime
	if isOfGroup {
		life = h.index.Timeline(h.groupSubject(fact.Grant(group))).At(t)
	}
	if life == nil {
		return nil
	}
	return life.Edge(grant)
}

// firstWith goes back from a step for as long as the text had a statement. It remembers the answer for each step that
// it passes, since a policy can have thousands of writes, and each action that is denied asks again.
func (x *Index) firstWith(step *Step, statement string) *Step {
	var passed []*Step
	for step.Previous() != nil && hasStatement(step.Was.Document, statement) {
		if first := x.origins[standingStatement{step, statement}]; first != nil {
			step = first
			break
		}
		passed, step = append(passed, step), step.Previous()
	}
	for _, later := range passed {
		x.origins[standingStatement{later, statement}] = step
	}
	return step
}

func hasStatement(d *policy.Document, text string) bool {
	return d != nil && slices.ContainsFunc(d.Statements, func(s policy.Statement) bool { return s.String() == text })
}
