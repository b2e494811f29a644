package advice

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// WordChange gives a run's change its losses with their commands, its summary and its fix. The losses have the
// likeliest harm first.
func WordChange(c *finding.RunChange, actor fact.Actor, deploys []finding.Deploy, lost []finding.LostAccess) {
	c.Lost = make([]finding.Access, len(lost))
	for i := range lost {
		if lost[i].Mend != nil {
			wordMend(c.Account, &lost[i])
		}
		c.Lost[i] = lost[i].Access
	}
	fillLists(c)
	c.By, c.Summary = whoMade(c, actor, deploys), summarizeChange(c, actor)
	if i := slices.IndexFunc(lost, func(l finding.LostAccess) bool { return l.State == "" }); i >= 0 {
		c.Fix = fixOfChange(lost[i], actor)
		c.Look = new(writer).searchOf(lost[i].RunAs, c.Time)
	}
}

// WordPlanned is WordChange for a deploy that has not run yet. The losses in a finding come first.
func WordPlanned(c *finding.RunChange) {
	rank := func(row finding.Access) finding.Harm {
		if row.State == finding.InFinding {
			return finding.StillReferredTo + 1
		}
		return row.Harm()
	}
	slices.SortStableFunc(c.Lost, func(a, b finding.Access) int { return cmp.Compare(rank(b), rank(a)) })
	fillLists(c)
	c.By, c.Summary = sentence("%s, in %s", c.Tool, c.Stack), sentence("%s.", c.Lost[0].Loses())
	c.Fix = sentence("If this is not meant, put it back in the code. If it is, give `--accept %s`.", c.ID)
}

// Rows lays out some permissions of one principal, with a row for the actions that share their resources and terms.
func Rows(who finding.Access, permissions []access.Permission) []finding.Access {
	var rows []finding.Access
	for _, grid := range access.Grids(permissions) {
		row := who
		row.Actions, row.Resources = grid.Actions, grid.Resources
		row.Given, row.OnlyIf, row.Unless = grid.Given, grid.OnlyIf, grid.Unless
		row.Possible = who.Possible || grid.Untried
		for _, part := range grid.Except {
			row.Except = append(row.Except, finding.Permissions{Actions: part.Actions, Resources: part.Resources})
		}
		rows = append(rows, row)
	}
	return rows
}

func wordMend(account string, l *finding.LostAccess) {
	v := &finding.Verdict{Subject: fact.Subject{Account: account}, Holder: l.Holder, Mend: l.Mend}
	l.Command, l.Steps = Mend([]*finding.Verdict{v})
	if !l.SharesText || l.Command == "" {
		return
	}
	var w writer
	w.warn("Another loss has a command that writes the same policy, and the second would undo the first. After one of " +
		"them, scan again for the next.")
	l.Steps = slices.Concat(w.steps, finding.Loss{Command: l.Command, Steps: l.Steps}.MendAsSteps())
}

// whoMade names the actor, its deploy, and whoever started that.
func whoMade(c *finding.RunChange, actor fact.Actor, deploys []finding.Deploy) string {
	switch {
	case len(stacksOf(deploys)) == 1 && deploys[0].Actor.String() != actor.String():
		return fmt.Sprintf("%s, in the deploy of %s, which %s started", actor, c.Stack, deploys[0].Actor)
	case c.Stack != "":
		return fmt.Sprintf("%s, in the deploy of %s", actor, c.Stack)
	default:
		return actor.String()
	}
}

// fillLists keeps the rows' lists from being null in JSON.
func fillLists(c *finding.RunChange) {
	for _, rows := range [][]finding.Access{c.Lost, c.Gained} {
		for i := range rows {
			rows[i].Actions = append([]string{}, rows[i].Actions...)
			rows[i].Resources = append([]string{}, rows[i].Resources...)
		}
	}
}

func summarizeChange(c *finding.RunChange, actor fact.Actor) string {
	rows, clause := c.Lost, finding.Access.Lost
	if len(rows) == 0 {
		rows, clause = c.Gained, finding.Access.Gained
	}
	others := map[fact.Holder]bool{}
	for _, row := range rows {
		others[row.Holder] = true
	}
	text := clause(rows[0])
	switch {
	case len(others) > 1:
		text += ", with " + finding.Count(len(others)-1, "other holder")
	case len(rows) > 1:
		text += ", and more"
	}
	switch {
	case actor.Principal == "":
		return sentence("%s, in a change that no event explains.", text)
	case c.Stack != "":
		return sentence("%s, in the deploy of %s by %s.", text, c.Stack, actor)
	default:
		return sentence("%s, in a run of %s.", text, actor)
	}
}

// fixOfChange says where to put back the likeliest harm of a run.
func fixOfChange(l finding.LostAccess, actor fact.Actor) string {
	var w writer
	switch {
	case l.RenamedTo != "":
		stale := finding.List(slices.Concat(l.Workloads, l.NamedBy, l.DroppedBy), 3)
		w.say("Put %s in place of %s in the code for %s, and deploy that.", l.RenamedTo, l.Holder, stale)
	case l.Deleted && len(l.Workloads) > 0:
		w.say("%s still runs as %s. Create the role again, or give it another.", WorkloadList(l.RunAs), l.Holder)
	case l.Deleted && len(l.NamedBy) > 0 && l.Holder.Kind() == fact.ServiceAccount:
		w.say("%s still names %s. If it is needed, create it again.", finding.List(l.NamedBy, 3), l.Holder)
	case l.Deleted && len(l.NamedBy) > 0:
		w.say("The policy of %s still names %s. If it is needed, create it again, and then write that policy again.",
			finding.List(l.NamedBy, 3), l.Holder)
	case l.Deleted:
		w.say("If %s is still needed, create it again in the code that managed it.", l.Holder)
	case l.ByHand:
		w.say("This had been granted by hand, so %s will take it away again. If it is needed, add it to %s.",
			actor.Tool, codeOf(l, actor.Tool))
	case actor.Tool.IsDeploy():
		w.say("If this was not meant, put it back in %s, and deploy again.", codeOf(l, actor.Tool))
	default:
		w.say("If this was not meant, undo it, or deploy the stack that manages %s again.", changed(l))
	}
	if l.Command != "" && actor.Tool.IsDeploy() {
		w.also("The command puts it back until the next deploy.")
	}
	if l.Possible {
		w.also("A text that is not known may make up for it; a snapshot would tell.")
	}
	return w.steps.String()
}

// changed names what a loss's call was on.
func changed(l finding.LostAccess) string {
	switch {
	case l.Basis != nil && l.Basis.Change.Holder == "":
		return l.Basis.Change.Grant.Short()
	case l.Of != "":
		return string(l.Of)
	default:
		return string(l.Holder)
	}
}

// codeOf names the code that a tool keeps a loss's holder in.
func codeOf(l finding.LostAccess, tool fact.Tool) string {
	where := "the " + strings.ToLower(string(tool)) + " code"
	if tool == fact.CloudFormation {
		where = "the template, or the code that makes it,"
	}
	return where + " for " + changed(l)
}
