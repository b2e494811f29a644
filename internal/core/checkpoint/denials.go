package checkpoint

import (
	"maps"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

// denialsLast is how long a verdict that rests on denials can be judged again.
func (j *Judge) denialsLast() time.Duration {
	return max(j.Settings.Retention.Denials.D(), lag(j.Settings.Windows))
}

// denialsOf returns the denials to judge. A checkpoint has one of every action that the table may still have, so most
// subjects need no read.
func (j *Judge) denialsOf(subject fact.Subject, old *Checkpoint, why Trigger) []*fact.Fact {
	isUnreliable := old.Digest == "" && !old.Written.IsZero()
	if len(old.Denials) == 0 && !isUnreliable && !slices.ContainsFunc(why.Facts, (*fact.Fact).IsDenial) {
		return nil
	}
	return j.Source.DenialsOf(subject, why.newlyDenied(old))
}

// deniedSomethingNew reports whether an action is denied for the first time, or again after it had stopped. Its cause
// can be a change of any age, and so one that the checkpoint has left out. Where the settings let a lead be older than
// the facts that are kept in full, every recent denial counts as new.
func (j *Judge) deniedSomethingNew(old *Checkpoint, denials []*fact.Fact) bool {
	lead, lastDenied := j.Settings.Windows.Lead(), map[string]time.Time{}
	for _, f := range old.Denials {
		lastDenied[f.Refused()] = finding.Later(lastDenied[f.Refused()], f.LastDenied())
	}
	return slices.ContainsFunc(denials, func(f *fact.Fact) bool {
		last, known := lastDenied[f.Refused()]
		resumes := hasOnset(f) && f.Time.Sub(last) > lead
		return !known || f.Time.After(old.Watermark) && (resumes || lead > lateness)
	})
}

// nextDenials chooses the denials for a checkpoint. The table keeps them for only days.
//
// An action that a verdict rests on keeps its whole sample. The earlier denials show that a later one was nothing new,
// and without them a change would be blamed for it. Any other action keeps its onsets or, failing that, the denial that
// will be the last to expire, which shows that the action has been judged.
func (j *Judge) nextDenials(p *pass, w Watermarks) []*fact.Fact {
	byAction := map[string][]*fact.Fact{}
	for _, f := range p.denials {
		if !f.Arrived.Add(j.Settings.Windows.Settle.D()).After(j.Now) { // the rules have not read the others yet
			byAction[f.Refused()] = append(byAction[f.Refused()], f)
		}
	}
	cited := citedActions(p, w)
	var kept []*fact.Fact
	for action, denials := range byAction {
		onsets := j.onsets(denials)
		kept = append(kept, onsets...)
		newest := slices.MaxFunc(denials, func(a, b *fact.Fact) int { return a.Arrived.Compare(b.Arrived) })
		switch {
		case cited[action]:
			kept = append(kept, denials...)
		case len(onsets) == 0 && newest.Arrived.After(w.DenialsExpired):
			kept = append(kept, newest)
		}
	}
	return fact.Merge(kept)
}

// citedActions names the actions of the verdicts that are not final for their denials, and those that were kept before
// for as long as a finding lasts. A late fact can have such a finding counted again from its start.
func citedActions(p *pass, w Watermarks) map[string]bool {
	var facts []*fact.Fact
	for i := range p.verdicts {
		if p.verdicts[i].OpenAt(w.DenialsExpired) {
			facts = append(facts, p.verdicts[i].Facts...)
		}
	}
	lasts := func(end time.Time) bool { return end.IsZero() || end.After(w.DenialsExpired) }
	if slices.ContainsFunc(slices.Collect(maps.Values(p.from.Findings)), lasts) {
		facts = append(facts, p.from.Denials...)
	}
	cited := map[string]bool{}
	for _, f := range facts {
		if f != nil && f.IsDenial() {
			cited[f.Refused()] = true
		}
	}
	return cited
}

// onsets keeps the first of each unbroken stretch of one action's denials, with the time of that stretch's last.
// Without these, the oldest that the table still had of an action that is always denied would look like a new one.
func (j *Judge) onsets(denials []*fact.Fact) []*fact.Fact {
	w := j.Settings.Windows
	same := slices.DeleteFunc(slices.Clone(denials), func(f *fact.Fact) bool { return !hasOnset(f) })
	stopped := func(a, b *fact.Fact) bool {
		followsUnread := len(same) >= 2*fact.SampleSize && b == same[fact.SampleSize]
		return !followsUnread && b.Time.Sub(a.LastDenied()) > w.Lead()
	}
	var kept []*fact.Fact
	for _, stretch := range history.Split(same, stopped) {
		last := slices.MaxFunc(stretch, func(a, b *fact.Fact) int { return a.LastDenied().Compare(b.LastDenied()) })
		if j.Now.Sub(last.LastDenied()) > w.AlwaysDenied() {
			continue
		}
		onset, denial := *stretch[0], *stretch[0].Denial
		denial.Until, onset.Denial = last.LastDenied(), &denial
		kept = append(kept, &onset)
	}
	return kept
}

// hasOnset reports whether the rules ask of a denial if it is new. They do not of Kubernetes' refusals, or of a copy.
func hasOnset(f *fact.Fact) bool { return f.Denial != nil && !f.IsCopy() }
