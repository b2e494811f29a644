package notice

import (
	"fmt"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// namesShown is how many names a sentence lists before it counts the rest.
const namesShown = 3

// who names the actor, what it ran for, and its call.
func who(f *finding.Finding) string {
	origin := f.Origin
	wasRemoved := slices.ContainsFunc(f.Losses, func(l finding.Loss) bool { return l.Removals > 0 })
	// With no change to go by, a finding's actor is the one that was refused.
	onlyDenials := origin.Time.IsZero() && !wasRemoved && f.Impact.Denied > 0
	switch {
	case f.Hazard != "" && f.Actor == "" && f.Tool == fact.UnknownTool:
		return "nobody yet; an earlier change left this behind"
	case onlyDenials:
		return "not known; no change in the history explains the denials"
	case origin.EventName == fact.DatedVersion:
		return "not known; IAM dates the change to " + finding.Stamp(origin.Time) + ", which the log does not cover"
	case origin.Snapshot:
		return "not known; a snapshot found the change at " + finding.Stamp(origin.Time) + ", and no event explains it"
	}
	text := actor(f) + fact.Actor{Project: origin.Project, Person: origin.Person}.Behind()
	if f.Remover != origin.Project {
		text += prefixed(", in the stack ", f.Remover)
	}
	if f.Kind == finding.NewDenials { // its change is only a lead
		text = "possibly " + text
	}
	if origin.EventName != "" {
		text += " (" + origin.EventName + " at " + finding.Stamp(origin.Time) + ")"
	}
	return text
}

// actor gives the tool alone where there is no principal, as in a plan.
func actor(f *finding.Finding) string {
	if f.Actor == "" && f.Tool != "" && f.Tool != fact.UnknownTool {
		return string(f.Tool)
	}
	text := fact.Actor{Principal: f.Actor, Tool: f.Tool}.String()
	principal, _ := fact.ParseARN(f.Actor)
	if principal.Account != f.Account {
		text += prefixed(" of account ", principal.Account)
	}
	return text
}

func remarks(f *finding.Finding, restored []finding.Loss) []string {
	var lines []string
	if f.Muted != "" {
		lines = append(lines, "Muted: "+f.Muted)
	}
	d := f.Dismissal
	switch f.Status {
	case finding.Dismissed:
		lines = append(lines, fmt.Sprintf("Dismissed by %s at %s: %s", d.By, finding.Stamp(d.Time), d.Reason))
	case finding.Withdrawn:
		lines = append(lines, f.Withdrawal())
	default:
	}
	var edges []string
	for _, loss := range restored {
		edges = append(edges, loss.Grant.Short()+" on "+string(loss.Holder))
	}
	if len(edges) > 0 {
		lines = append(lines, "Holdfast has restored "+finding.List(edges, namesShown)+
			". The finding stays open until the log shows that nothing is missing.")
	}
	return lines
}

// facts lists the particulars that the sentences before them leave out.
func facts(f *finding.Finding) []Fact {
	var removers, restorers []string
	for _, loss := range f.Losses {
		for _, span := range loss.Timeline {
			removers, restorers = append(removers, span.RemovedBy), append(restorers, span.RestoredBy)
		}
	}
	removers = distinct(removers)
	if len(removers) == 1 && f.Actor != "" { // Who has named it
		removers = nil
	}
	all := []Fact{
		{"When", Period(f.FirstSeen, f.LastSeen)},
		{"Cluster", f.Cluster.Name + prefixed(" in ", f.Cluster.Region)},
		{"Removed by", finding.List(removers, namesShown)},
		{"Restored by", finding.List(distinct(restorers), namesShown)},
		{"Owner", f.Owner},
		{"Impact", f.Impact.String() + prefixed(": ", finding.List(f.Impact.Actions, 2*namesShown))},
		{"Finding", fmt.Sprintf("%s, revision %d", f.ID, f.Revision)},
	}
	return slices.DeleteFunc(all, func(fact Fact) bool { return fact.Value == "" })
}

// distinct drops empty and repeated strings, and keeps the order.
func distinct(all []string) []string {
	seen := map[string]bool{"": true}
	var kept []string
	for _, text := range all {
		if !seen[text] {
			seen[text] = true
			kept = append(kept, text)
		}
	}
	return kept
}

// Period writes two times, and their date once where they share it.
func Period(from, to time.Time) string {
	start, end := finding.Stamp(from), finding.Stamp(to)
	sameDay := from.UTC().Format(time.DateOnly) == to.UTC().Format(time.DateOnly)
	switch {
	case from.IsZero():
		return ""
	case !to.After(from) || start == end:
		return start
	case sameDay:
		return start + " to " + to.UTC().Format("15:04:05Z")
	default:
		return start + " to " + end
	}
}

// LossLines gives a line to each listed loss, for an output with no timeline, and a last one that counts the rest.
func (n *Notice) LossLines() []string {
	var lines []string
	for _, loss := range n.Losses {
		lines = append(lines, string(loss.Holder)+": "+loss.Detail())
	}
	return withCount(lines, n.MoreLosses)
}

// RestoreLines gives a line to each of the first attempts to restore, and a last one that counts the rest.
func (n *Notice) RestoreLines(limit int) []string {
	restores := n.Finding.Restores
	var lines []string
	for _, r := range restores[:min(limit, len(restores))] {
		lines = append(lines, finding.Stamp(r.Time)+" "+r.String())
	}
	return withCount(lines, len(restores)-len(lines))
}

// Evidence keeps the two ends of the evidence, and counts all the rest.
func (n *Notice) Evidence(limit int) (kept []finding.Evidence, more int) {
	all := n.Finding.Evidence
	extra := max(0, len(all)-limit)
	cut := (len(all) - extra) / 2
	return slices.Concat(all[:cut], all[cut+extra:]), n.Finding.MoreEvidence + extra
}

// EvidenceLines gives a line to each record that Evidence keeps, and a last one that counts the rest.
func (n *Notice) EvidenceLines(limit int) []string {
	kept, more := n.Evidence(limit)
	var lines []string
	for _, e := range kept {
		lines = append(lines, fmt.Sprintf("%s %s by %s, event %s",
			finding.Stamp(e.Time), Call(e), Caller(e.Actor, n.Finding.Account), e.EventID))
	}
	return withCount(lines, more)
}

func withCount(lines []string, more int) []string {
	if more == 0 {
		return lines
	}
	return append(lines, fmt.Sprintf("and %d more", more))
}

// Call names an event, and says if it was denied.
func Call(e finding.Evidence) string {
	if e.Denied {
		return e.EventName + " (denied)"
	}
	return e.EventName
}

// Caller is an actor's ARN without the part that is the finding's own account.
func Caller(actor, account string) string {
	if arn, isARN := fact.ParseARN(actor); isARN && arn.Account == account {
		return arn.Resource
	}
	return actor
}
