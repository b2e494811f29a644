package predict

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"holdfast/internal/core/advice"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
)

// run is what one plan does in one account.
type run struct {
	stack   *stack
	account string
}

func (w *world) runOf(l *loss) run {
	if l.by == nil {
		return run{w.stacks[0], l.holder.account}
	}
	return run{l.by.stack, l.by.place.account}
}

// runChanges gives each plan that takes something a change, as scan would list it after the apply. A loss that is in a
// finding is listed too, and its state says so.
func (w *world) runChanges(findings []finding.Finding, j Judgement) []finding.RunChange {
	states := statesOf(findings)
	changes := []finding.RunChange{}
	position := map[run]int{}
	for _, l := range w.losses {
		key := w.runOf(l)
		if _, isListed := position[key]; !isListed {
			position[key] = len(changes)
			changes = append(changes, w.newChange(key, j.Now))
		}
		w.describe(l, states, j)
		c := &changes[position[key]]
		c.Lost = append(c.Lost, l.Access)
	}
	for _, gain := range w.gains {
		if at, isListed := position[w.runOf(gain)]; isListed {
			changes[at].Gained = append(changes[at].Gained, gain.Access)
		}
	}
	for i := range changes {
		c := &changes[i]
		c.ID = changeID(c)
		if slices.Contains(j.Accepted, c.ID) {
			for row := range c.Lost {
				c.Lost[row].State = cmp.Or(c.Lost[row].State, finding.Meant)
			}
		}
		advice.WordPlanned(c)
	}
	return changes
}

func (w *world) newChange(of run, now time.Time) finding.RunChange {
	c := finding.RunChange{
		Account: of.account, AccountName: w.Settings.AccountName(of.account), Time: now.UTC().Truncate(time.Second),
		Tool: of.stack.Tool, Stack: cmp.Or(of.stack.Stack, of.stack.Name),
		Gained: []finding.Access{}, Evidence: []finding.Evidence{},
	}
	if deployer := w.deployerOf(of.stack); deployer != "" {
		c.Actor = (&holder{place: place{account: of.account}, name: deployer}).arnOrGuess()
	}
	return c
}

// statesOf says of each edge in a finding whether that finding stands, or is accepted. A gap and a hazard take nothing
// for good, so they speak for no loss.
func statesOf(findings []finding.Finding) map[string]finding.LossState {
	states := map[string]finding.LossState{}
	for _, f := range findings {
		if f.Kind == finding.Gap || f.Kind == finding.Hazard {
			continue
		}
		state := finding.InFinding
		if f.Muted != "" {
			state = finding.Meant
		}
		for _, l := range f.Losses {
			states[f.Account+" "+fact.EdgeKey(l.Holder, l.Grant)] = state
		}
	}
	return states
}

// describe adds to a row its state, the workloads that it hits, and what is known of its use.
func (w *world) describe(l *loss, states map[string]finding.LossState, j Judgement) {
	l.Use = "not checked"
	h := l.holder
	if h == nil {
		return
	}
	stateOf := func(of *holder, g fact.Grant) finding.LossState {
		return states[of.account+" "+fact.EdgeKey(of.name, g)]
	}
	l.State = cmp.Or(stateOf(h, l.Grant), stateOf(h, ""), stateOf(h, fact.Grant(l.Of)))
	if l.change != nil {
		l.State = cmp.Or(l.State, stateOf(l.change.link.holder, l.change.link.grant))
	}
	if h.name.Kind() == fact.Role && !l.Deleted {
		l.Workloads, _ = w.workloadsOf(cmp.Or(h.successor, h))
	}
	w.describeUse(l, j)
}

// describeUse says the most exact use that the sources show: of a call that is lost, of its service, or of the role.
func (w *world) describeUse(l *loss, j Judgement) {
	day := func(u plan.Use) string { return u.Last.UTC().Format(time.DateOnly) }
	latest, isUsed := w.latest[l.holder]
	call, isCalled := l.latestCall()
	if isCalled {
		latest = call
	}
	ofService, isServiceUsed := w.serviceUse(l)
	switch {
	case isCalled || isUsed && l.Deleted:
		l.LastUsed, l.InUse, l.Use = latest.Last, j.Now.Sub(latest.Last) <= fact.InUse, "used on "+day(latest)
	case isServiceUsed:
		l.Use = fmt.Sprintf("%s was used on %s, and IAM does not record which data-plane actions were called",
			ofService.Service, day(ofService))
	case j.UseKnown && !plan.HasSymbol(string(l.holder.name)):
		l.Use = "no use seen"
	case isUsed:
		l.Use = "not checked, and the role was used on " + day(latest)
	}
}

// latestCall finds the latest of the calls that a row's effect takes, among those of the row's own actions.
func (l *loss) latestCall() (latest plan.Use, isFound bool) {
	if l.change == nil {
		return plan.Use{}, false
	}
	for _, b := range l.change.breakages {
		for _, u := range b.uses {
			isOfRow := b.own.holder == l.holder && (len(l.Actions) == 0 || l.Has(cmp.Or(u.Action, u.Service+":*")))
			if isOfRow && (!isFound || u.Last.After(latest.Last)) {
				latest, isFound = u, true
			}
		}
	}
	return latest, isFound
}

// serviceUse finds a use, known only by its service, of a service in which a row loses some action.
func (w *world) serviceUse(l *loss) (plan.Use, bool) {
	for _, u := range w.serviceUses[l.holder] {
		if l.Has(u.Service + ":*") {
			return u, true
		}
	}
	return plan.Use{}, false
}

// changeID names a change by what it takes, as idOf does a finding.
func changeID(c *finding.RunChange) string {
	var lines []string
	for _, row := range c.Lost {
		lines = append(lines, fmt.Sprint(c.Account, row.LostInFull(), row.Grant, row.Actions))
	}
	return "c-" + shortHash(distinct(lines))
}
