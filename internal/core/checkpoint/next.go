package checkpoint

import (
	"maps"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/settings"
)

// next makes the checkpoint that follows a pass, and checks it by applying the rules to what it keeps.
func (j *Judge) next(p *pass, w Watermarks) Checkpoint {
	old := p.from
	next := Checkpoint{
		Watermark: w.Next,
		OpenFlaps: p.openFlaps(w.Next),
		Written:   j.Now,
		Reviewed:  old.Reviewed,
		Denials:   j.nextDenials(p, w),
		Answers:   sortedAnswers(p.answers, nil),
		Stacks:    old.Stacks,
		Removed:   p.lastRemoved(),
	}
	if p.whole {
		next.Reviewed = j.Now
	}
	readable := j.fold(p, w, &next)

	check := (&pass{judge: j, subject: p.subject, from: &next, facts: readable, denials: p.denials}).run()
	// Rules that asked to be applied again may have put off a verdict on the settled past, which is not kept here.
	isPutOff := p.whole && !p.wake.IsZero()
	if !isPutOff && digestOf(check.unfinished(w.Next)) == digestOf(p.unfinished(w.Next)) {
		next.Digest = check.digest(&next)
		next.Answers = sortedAnswers(check.answers, nil)
	}
	next.Reads = slices.Concat(historyReads(p, check), j.rbacReads(p), p.referenceReads())
	return next
}

// fold gives a checkpoint its facts. It returns the subject's history as the next judgement will read it.
func (j *Judge) fold(p *pass, w Watermarks, next *Checkpoint) []*fact.Fact {
	windows := j.Settings.Windows
	needs := history.Needs{
		Until:     finding.Later(exactFrom(w.Next, windows), p.from.Folded),
		GoneSince: j.Now.Add(-windows.Reach() - windows.Context()),
		Changes:   windows.FlapChanges(),
	}
	needs.Moments = p.moments(needs.Until, w)
	settled := fact.Between(p.facts, time.Time{}, needs.Until)
	kept := history.Standing(p.facts, needs, p, j.Settings)
	next.Folded = p.from.Folded
	if len(kept) < len(settled) {
		next.Folded = finding.Later(next.Folded, settled[len(settled)-1].Time)
	}
	readable := slices.Concat(kept, p.facts[len(settled):])

	// The later facts will be read from the table, unless they have expired by then. So how things now stand is kept too,
	// with what became of all that was there at the cut.
	end := j.Now.Add(fact.ClockSkew)
	borrowed := p.borrowed(history.Needs{Until: end, GoneSince: end, Moments: needs.Moments})
	needs.Moments = append(needs.Moments, needs.Until)
	needs.Until, needs.GoneSince = end, end
	next.Facts = fact.Merge(kept, history.Standing(readable, needs, p, j.Settings), borrowed)
	return readable
}

// moments lists, in order, the times of the facts behind the verdicts that will be reached again: those whose loss
// lasts, and those about to be folded that are not final or have denials that will be read again.
func (p *pass) moments(foldUntil time.Time, w Watermarks) []time.Time {
	var moments []time.Time
	for i := range p.verdicts {
		v := &p.verdicts[i]
		stillRead := v.OpenAt(w.Next) || len(v.Denied) > 0 && v.OpenAt(w.DenialsExpired)
		folding := !v.First.After(foldUntil)
		needed := v.End.IsZero() || folding && stillRead
		for _, f := range v.Facts {
			if needed && f != nil {
				moments = append(moments, f.Time)
			}
		}
	}
	slices.SortFunc(moments, time.Time.Compare)
	return slices.CompactFunc(moments, time.Time.Equal)
}

// borrowed returns how the other subjects that were read stood at some moments, if they have changed since. Each folds
// its own history, and knows nothing of this subject's verdicts.
func (p *pass) borrowed(needs history.Needs) []*fact.Fact {
	if len(needs.Moments) == 0 {
		return nil
	}
	var borrowed []*fact.Fact
	for other, facts := range maps.Clone(p.histories) {
		if other == p.rbac.Cluster {
			facts = p.ownPartOfRBAC(facts, needs.Moments)
		}
		hasChanged := len(fact.Between(facts, needs.Moments[0], needs.Until)) > 0
		if hasChanged && other.Kind != fact.OfJournal { // nothing is ever folded out of a journal
			borrowed = append(borrowed, history.Standing(facts, needs, p, p.judge.Settings)...)
		}
	}
	return borrowed
}

// ownPartOfRBAC picks the writes to the roles and bindings that the pass rests on, and any others at some moments.
func (p *pass) ownPartOfRBAC(writes []*fact.Fact, moments []time.Time) []*fact.Fact {
	isOwn := map[fact.Subject]bool{}
	for _, journal := range p.rbac.Journals {
		isOwn[journal] = true
	}
	return slices.DeleteFunc(slices.Clone(writes), func(f *fact.Fact) bool {
		_, isAtMoment := slices.BinarySearchFunc(moments, f.Time, time.Time.Compare)
		return !isAtMoment && !isOwn[fact.RBACObject(p.rbac.Cluster, f.Grant)]
	})
}

// historyReads lists the histories that a pass or its check has read, but for a cluster's RBAC.
//
// A subject with denials also goes on reading the AWS-managed policies that it once had. A snapshot has such a text
// only while someone holds the policy, so it may come much later, and then explain those denials.
func historyReads(p, check *pass) []Read {
	topics := map[Topic]bool{}
	for _, read := range []*pass{p, check} {
		for subject := range read.histories {
			topics[HistoryTopic(subject)] = true
		}
	}
	delete(topics, HistoryTopic(p.rbac.Cluster))
	for _, former := range p.from.Reads {
		if !p.whole && len(p.denials) > 0 && former.Topic.isAWSPolicy() {
			topics[former.Topic] = true
		}
	}
	var reads []Read
	for _, topic := range slices.Sorted(maps.Keys(topics)) {
		reads = append(reads, Read{Topic: topic})
	}
	return reads
}

// referenceReads lists the other principals that the subject runs as or names.
func (p *pass) referenceReads() []Read {
	topics := map[Topic]bool{}
	for _, reference := range p.references {
		if reference.To != p.subject {
			topics[ReferencesTopic(reference.To)] = true
		}
	}
	var reads []Read
	for _, topic := range slices.Sorted(maps.Keys(topics)) {
		reads = append(reads, Read{Topic: topic})
	}
	return reads
}

// rbacReads lists the parts of a cluster's RBAC that a pass rests on. Those of a subject with no lasting verdict are
// dropped once its verdicts are final, so that a service account that has gone is no longer judged.
func (j *Judge) rbacReads(p *pass) []Read {
	var reads []Read
	if !p.rbac.Until.IsZero() {
		reads = append(reads, Read{Topic: HistoryTopic(p.rbac.Cluster), To: p.rbac.Until})
	}
	holder, _, _ := strings.Cut(p.subject.Name, "#")
	latest, endless := p.rbac.Until, j.Settings.Watches(p.subject.Account, fact.Holder(holder))
	for i := range p.verdicts {
		latest, endless = finding.Later(latest, p.verdicts[i].End), endless || p.verdicts[i].End.IsZero()
	}
	var until time.Time
	if !endless { // it is rounded up, so that the readers are not written again at every refusal
		final := latest.Add(j.denialsLast())
		until = final.Truncate(settings.Day.D()).Add(settings.Day.D())
	}
	journals := slices.SortedFunc(slices.Values(p.rbac.Journals), fact.CompareSubjects)
	for _, journal := range slices.Compact(journals) {
		reads = append(reads, Read{Topic: HistoryTopic(journal), To: until})
	}
	return reads
}
