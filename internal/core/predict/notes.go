package predict

import (
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
)

// namesInNote is how many names a note gives before it counts the rest.
const namesInNote = 3

// allNotes says what could not be told without some source, and only where that source would have mattered.
func (w *world) allNotes(j Judgement, r *plan.Report) []string {
	notes := append([]string{}, j.Notes...)
	for _, s := range w.stacks {
		for _, note := range s.Notes {
			notes = append(notes, w.addressIn(s, note))
		}
	}
	notes = append(notes, distinct(w.notes)...)
	add := func(names []string, before, after string) {
		if len(names) > 0 {
			notes = append(notes, before+finding.List(distinct(names), namesInNote)+after)
		}
	}
	add(w.unseenHolders(), "Without the account's IAM, the holders outside the plan were not seen for ",
		". Give --snapshot or --iam.")

	losers, unread := w.quietLosers()
	if j.UseKnown {
		add(losers, "No use seen of what is taken from ", ". Only logged calls are seen, which leaves out most reads "+
			"and writes of data.")
		add(unread, "The text of ", " is not known, so the calls that it allows could not all be told.")
	} else {
		add(losers, "Use was not checked for ", ". Give --from or --iam.")
	}
	if w.History == nil {
		add(w.ownRemovals(), "Without history, it was not checked whether another stack had also granted what is "+
			"removed by ", ". Give --from or --table.")
	}
	add(w.unknownDeployers(), "It was not checked whether the deployment itself needs what is taken from ",
		". If one of them deploys it, give --as.")

	stands := func(id string) bool {
		isChange := slices.ContainsFunc(r.Changes, func(c finding.RunChange) bool { return c.ID == id })
		return isChange || slices.ContainsFunc(r.Findings, func(f finding.Finding) bool { return f.ID == id })
	}
	add(slices.DeleteFunc(slices.Clone(j.Accepted), stands), "No finding has the accepted id ", ".")
	return notes
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// unseenHolders lists the managed policies that are narrowed for holders which only the account can show.
func (w *world) unseenHolders() []string {
	var addresses []string
	w.eachResource(func(by *resource) {
		if by.after != nil && by.after.Policy != nil && !w.seesAll(by) && w.hasUnseenHolders(by) {
			addresses = append(addresses, by.Address)
		}
	})
	return addresses
}

// seesAll reports whether some source lists every holder of a resource's account.
func (w *world) seesAll(r *resource) bool { return w.observed[r.place.account] || w.HistoryIsWhole }

func (w *world) hasUnseenHolders(by *resource) bool {
	p := w.policy(by.after.Policy.ARN)
	if p.written != by || by.Before == nil || w.compareTexts(by, p.before, p.after).fate == "" {
		return false
	}
	known := len(w.byGrant[keyOfGrant(by.place, p.arn)])
	return p.attachments > known || p.attachments == 0
}

// quietLosers lists the holders that lose something with no sign of use, and those of their policies that are unread.
func (w *world) quietLosers() (holders, unread []string) {
	for _, l := range w.losses {
		if l.holder == nil || !l.LastUsed.IsZero() || l.Grant.Type() == fact.ClusterAccess {
			continue
		}
		holders = append(holders, string(l.holder.name))
		if l.Grant.IsManaged() && w.policy(l.Grant).before == "" {
			unread = append(unread, l.Grant.Name())
		}
	}
	return holders, unread
}

// ownRemovals lists the resources that remove an edge of their own from a holder that is not their stack's.
func (w *world) ownRemovals() []string {
	var addresses []string
	for _, c := range w.changes() {
		if c.fate == plan.Removed && c.call.removal == plan.Dropped && !c.link.holder.managedBy(c.call.stack) {
			addresses = append(addresses, c.call.Address)
		}
	}
	return addresses
}

// unknownDeployers lists the principals that lose a right to change IAM or to delete a cluster, in a plan that does
// not say who deploys it.
func (w *world) unknownDeployers() []string {
	var holders []string
	for _, l := range w.losses {
		mayDeploy := l.Has("iam:Delete*") || l.Has("eks:DeleteCluster")
		if mayDeploy && l.change != nil && l.by != nil && len(l.change.breakages) == 0 && w.deployerOf(l.by.stack) == "" {
			holders = append(holders, string(l.Holder))
		}
	}
	return holders
}
