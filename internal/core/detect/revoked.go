package detect

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"holdfast/internal/core/advice"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/policy"
)

// revokedInUse reports a loss that no other rule took and that denials followed.
func (j *judge) revokedInUse(r rights, l *loss) {
	confidence, lead := strongest(r, l)
	cause := l.did() + " " + explain(r, l, lead)
	var fix, command string
	if lead.Call != nil {
		grants := advice.Cover(l.holder, calls(l.denials))
		fix, command = undo(l)+" ", grants.Command()
		if l.IsRemoval() && lead.Actor.Tool == fact.Flux {
			fix += "If Flux pruned the binding while removing a tenant, remove the tenant's releases first and the binding last. "
		}
		fix += grants.String()
	} else {
		fix, command = mendIAM(l, narrowest(l.denials))
	}
	l.claim(finding.RevokedInUse, j.ofHolder(l), confidence, cause, fix)
	j.name(l)
	v := j.verdict(l, mended(r, l.denials, l.Back))
	if v.End.IsZero() && command != "" {
		v.Command = command
	}
	j.emit(v)
}

// name adds the stacks on both sides of a loss, where they are known.
func (j *judge) name(l *loss) {
	if l.life != nil {
		// A write's own granter is the writer; the owner is whoever had written what it replaced.
		previous := l.Step
		if earlier := l.Earlier(); l.Step.Action == history.Granted && len(earlier) > 0 {
			previous = earlier[0]
		}
		l.Owner, l.Remover = j.Owners.OfEdge(l.life, previous).Stack, j.Owners.OfCall(l.Step.Fact).Stack
	}
	if l.Owner != "" && l.Remover != "" && !strings.EqualFold(l.Owner, l.Remover) {
		l.Cause += fmt.Sprintf("\nThe stack %s changed what the stack %s had granted.", l.Remover, l.Owner)
	}
}

// strongest picks the denial that best shows the loss to be the cause.
func strongest(r rights, l *loss) (finding.Confidence, *fact.Fact) {
	confidence, lead := finding.Confidence(""), l.denials[0]
	for _, f := range distinct(l.denials) {
		if c := proof(r, l, f); c.Rank() > confidence.Rank() {
			confidence, lead = c, f
		}
	}
	if confidence == "" {
		confidence = finding.Possible
	}
	return confidence, lead
}

// request words what a denial asked for.
func request(f *fact.Fact) string {
	switch {
	case f.Call != nil && f.Call.Namespace != "":
		return f.Call.Verb + " " + f.Call.Kind() + " in " + f.Call.Namespace
	case f.Call != nil:
		return f.Call.Verb + " " + f.Call.Kind() + " cluster-wide"
	case f.Denial.Resource == "":
		return f.Denial.Action
	default:
		return f.Denial.Action + " on " + f.Denial.Resource
	}
}

func requests(denials []*fact.Fact) string {
	var all []string
	for _, f := range distinct(denials) {
		all = append(all, request(f))
	}
	return finding.List(slices.Compact(slices.Sorted(slices.Values(all))), 6)
}

func calls(denials []*fact.Fact) []fact.Call {
	var all []fact.Call
	for _, f := range denials {
		all = append(all, *f.Call)
	}
	return all
}

// change words what a loss's step did: "removed inline/queue".
func (l *loss) change() string {
	object := string(l.Step.Grant())
	if fact.Grant(l.Through).IsGroup() {
		object += " of " + l.Through
	}
	switch {
	case l.Step.Action == history.Removed:
		return "removed " + object
	case l.Step.Grant() == fact.Boundary:
		return "set the permissions boundary to " + l.Step.Now.Policy
	case l.Resumes != nil:
		return "put " + object + " back with other text"
	case l.Step.Grant().IsManaged():
		return "changed the default version of " + object
	default:
		return "rewrote " + object
	}
}

// explain says what a change took away, and what is not known about it.
func explain(r rights, l *loss, lead *fact.Fact) string {
	text := fmt.Sprintf("That %s, and %s was then denied: %s.", l.change(), l.holder, requests(l.denials))
	before := r.Decide(lead, l.Time(), l.Step)
	switch sure := proof(r, l, lead); {
	case sure == "" && l.Grant == fact.Boundary && !l.Blind:
		return text + " The boundary does not allow this. Whether the holder's own policies did is not known."
	case sure == "":
		return text + " What it allowed before is not known: its text is older than the history, malformed, or left out of the log. " +
			"Only the timing ties the denials to this change."
	case l.Blind && l.Step.Action == history.Granted:
		text += " The new text is not known: it is malformed, or left out of the log."
	case sure != finding.Confirmed:
		text += " A condition, a variable or an unnamed resource that the record cannot decide is involved, so this is not certain."
	}
	if before.Statement != nil {
		text += "\nBefore: " + finding.Clip(before.Statement.String(), 1500)
	}
	if l.Step.Now.Document != nil {
		var after []string
		for _, s := range l.Step.Now.Document.About(lead.Denial.Action) {
			after = append(after, s.String())
		}
		if len(after) == 0 {
			after = []string{"no statement names " + lead.Denial.Action}
		}
		text += "\nAfter: " + finding.Clip(strings.Join(after, " "), 1500)
	}
	if lost := narrowed(l.Step); lost.Any() {
		text += "\nLost: " + describe(lost) + "."
	}
	return text
}

func narrowed(s *history.Step) policy.Lost { return policy.Compare(s.Was.Document, s.Now.Document) }

func describe(lost policy.Lost) string {
	text := finding.List(lost.Actions, 10)
	if len(lost.Resources) > 0 {
		text += " on " + finding.List(lost.Resources, 6)
	}
	if len(lost.Principals) > 0 {
		text += " for " + finding.List(lost.Principals, 6)
	}
	return text
}

// narrowest is the least that allows the denied requests. It is empty if one of them names no resource, since the
// only statement that is sure to cover that is a wildcard.
func narrowest(denials []*fact.Fact) []policy.Statement {
	resources := map[string][]string{}
	for _, f := range distinct(denials) {
		if f.Denial.Resource == "" {
			return nil
		}
		resources[f.Denial.Action] = append(resources[f.Denial.Action], f.Denial.Resource)
	}
	var statements []policy.Statement
	for _, action := range slices.Sorted(maps.Keys(resources)) {
		on := slices.Sorted(slices.Values(resources[action]))
		if i := slices.IndexFunc(statements, func(s policy.Statement) bool { return slices.Equal(s.Resource, on) }); i >= 0 {
			statements[i].Action = append(statements[i].Action, action)
		} else {
			statements = append(statements, policy.Allow([]string{action}, on))
		}
	}
	return statements
}

// undo is the first advice for any change that may not have been meant.
func undo(l *loss) string {
	object := l.Step.Grant().Short()
	switch g := l.Step.Grant(); {
	case g == fact.Trust || g == fact.Boundary || l.Step.Fact.Cluster.Name != "" && l.Step.Fact.RBAC == nil:
		object = string(l.holder)
	case l.Step.Fact.Holder != "" && (l.Resumes == nil || g.IsInline()):
		object += " on " + string(l.Step.Fact.Holder)
	}
	if l.Actor().Tool.IsManual() || l.Step.Inferred() {
		return "If the change was not meant, undo it, or deploy the stack that manages " + object + " again."
	}
	return "If the change was not meant, undo it in the code that manages " + object + "."
}

// mendIAM words the fix for a revoked IAM permission. The command is empty where undoing the change is the way.
func mendIAM(l *loss, statements []policy.Statement) (fix, command string) {
	fix = undo(l)
	if len(statements) > 0 && l.Grant == fact.Boundary {
		fix += " Otherwise the boundary itself must allow what was denied; no policy on the holder can:"
	} else if len(statements) > 0 {
		fix += " The narrowest way to allow what was denied:"
	}
	for _, s := range statements[:min(len(statements), 10)] {
		fix += "\n  " + finding.Clip(s.String(), 2000)
	}
	if l.Step.Action == history.Granted && l.Resumes == nil && l.Grant.IsInline() && l.Actor().Tool == fact.CloudFormation {
		fix += "\n" + advice.For(advice.Overwrite, l.situation()).Fix
	}
	if len(statements) > 0 && l.Step.Action == history.Granted && l.Grant != fact.Boundary {
		command = advice.Supplement(l.holder, statements)
	}
	return fix, command
}
