package detect

import (
	"fmt"
	"maps"
	"slices"

	"holdfast/internal/core/advice"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

// flaps claims the losses on each edge that keeps being removed and put back, or whose two documents keep
// replacing each other.
func (j *judge) flaps(losses []*loss) {
	removals, rewrites := map[string][]*loss{}, map[string][]*loss{}
	for _, l := range losses {
		switch {
		case l.quiet || l.final() || l.Resumes != nil || !j.settled(l.Step.Fact) || fact.Grant(l.Through).IsGroup():
		case l.IsRemoval():
			removals[l.edge()] = append(removals[l.edge()], l)
		default:
			rewrites[l.edge()] = append(rewrites[l.edge()], l)
		}
	}
	lapsed := func(a, b *loss) bool { return b.Time().Sub(a.Time()) > j.windows.Flap.D() }
	for _, edge := range slices.Sorted(maps.Keys(removals)) {
		for _, chain := range history.Split(removals[edge], lapsed) {
			returns := 0
			for _, l := range chain {
				if l.Back != nil && !l.Back.Restorer && l.Back.Fact.Op != fact.OpDeleteCluster {
					returns++
				}
			}
			if returns >= j.windows.FlapCount {
				j.flap(chain)
			}
		}
	}
	for _, edge := range slices.Sorted(maps.Keys(rewrites)) {
		for _, chain := range history.Split(rewrites[edge], func(a, b *loss) bool { return lapsed(a, b) || !undoes(b.Step, a.Step) }) {
			if len(chain) >= 2*j.windows.FlapCount {
				j.flap(chain)
			}
		}
	}
}

// undoes reports whether a write brings back the document that an earlier one replaced.
func undoes(later, earlier *history.Step) bool {
	return later.Now.Key() != "" && later.Was.Key() != "" && later.Now.Key() == earlier.Was.Key() && later.Was.Key() == earlier.Now.Key()
}

// flap claims a chain. Only one loss is explained, the latest that a tool took part in, and it speaks for all.
func (j *judge) flap(chain []*loss) {
	lead := chain[len(chain)-1]
	for i, l := range chain {
		l.claim(finding.Flap, j.ofHolder(l), finding.Confirmed, "", "")
		l.passing = !l.IsRemoval()
		other := l.Back
		if l.passing {
			other = chain[max(i-1, 0)].Step
		}
		if l.Actor().Tool.IsManual() && (other == nil || other.Fact.Actor.Tool.IsManual() || other.Action == history.Removed) {
			l.Severity = finding.Low
		} else if !l.Actor().Tool.IsManual() || lead.Actor().Tool.IsManual() {
			lead = l
		}
	}
	chain[len(chain)-1].hold = j.windows.Flap.D()
	j.explainFlap(chain, lead)
}

func (j *judge) explainFlap(chain []*loss, lead *loss) {
	var other *fact.Fact
	for _, l := range chain {
		if l.passing && l != lead && l.Step.Now.Key() != lead.Step.Now.Key() {
			other = l.Step.Fact
		} else if !l.passing && l.Back != nil && l.Back.Action == history.Granted && !l.Back.Restorer {
			other = l.Back.Fact
		}
	}
	back := "something that the log does not show puts it back"
	if other != nil && other.Actor.Principal == "" {
		other = nil
	}
	if other != nil && other.Actor.SamePrincipal(lead.Actor()) && other.Actor.Tool == lead.Actor().Tool {
		back = "the same identity puts it back with " + call(other)
	} else if other != nil {
		back = fmt.Sprintf("%s puts it back with %s", other.Actor, call(other))
	}
	verb, text := "removing "+lead.Grant.Short(), advice.For(advice.Fight, lead.situation())
	switch {
	case lead.passing:
		verb, text = "overwriting "+string(lead.Step.Grant()), advice.For(advice.Overwrite, lead.situation())
		if lead.Grant == fact.Trust {
			verb = "overwriting the trust policy"
		}
	case lead.Step.Fact.Cluster.Name != "":
		text = advice.Text{Reason: "Each writer likely writes its own list of principals, and drops those that it does not know."}
	case !lead.Actor().Tool.IsManual() && !lead.Step.Inferred():
		if ruling := j.Owners.Assess(lead.life, lead.Step); ruling.Confidence != "" {
			own := text
			text = crossStackAdvice(lead, ruling)
			lead.Owner, lead.Remover = ruling.Owner.Stack, ruling.Remover.Stack
			if !ruling.AccountWide() { // two stacks, and still the usual way for this tool to fight
				text = advice.Text{Reason: why(ruling) + " " + own.Reason, Fix: own.Fix + "\n" + text.Fix}
			}
		}
	}
	if lead.Owner == "" && lead.life != nil {
		lead.Owner = j.Owners.OfHolder(lead.life, lead.Time()).Stack
	}
	lead.Cause = fmt.Sprintf("%s keeps %s with %s, and %s. %s", lead.Actor(), verb, call(lead.Step.Fact), back, text.Reason)
	lead.Fix = text.Fix
}
