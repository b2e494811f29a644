package checkpoint

import (
	"maps"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
)

// next makes the checkpoint that follows a pass, and checks it by applying the rules to what it keeps.
func (j *Judge) next(p *pass, w Watermarks) Checkpoint {
	old := p.from
	isUnsettled := func(f *fact.Fact) bool { return f.Arrived.Add(j.Settings.Windows.Settle.D()).After(j.Now) }
	judged := slices.DeleteFunc(slices.Clone(p.denials), isUnsettled)
	next := Checkpoint{
		Watermark: w.Next,
		Written:   j.Now,
		Reviewed:  old.Reviewed,
		Folded:    old.Folded,
		Denials:   fact.Merge(j.onsets(judged), keptDenials(p, w)),
		Refused:   refused(judged),
		Answers:   sortedAnswers(p.answers, nil),
		Stacks:    old.Stacks,
	}
	if p.someDenials {
		next.Refused = slices.Compact(slices.Sorted(slices.Values(slices.Concat(next.Refused, old.Refused))))
	}
	if p.whole {
		next.Reviewed = j.Now
	}

	foldUntil := finding.Later(exactFrom(w.Next, j.Settings.Windows), old.Folded)
	pinned := pins(p.verdicts, foldUntil, w)
	settled := fact.Between(p.facts, time.Time{}, foldUntil)
	kept := compact(settled, j.depth(), pinned)
	if len(kept) < len(settled) {
		next.Folded = finding.Later(old.Folded, settled[len(settled)-1].Time)
	}
	// The later facts will be read from the table. They are compacted too, in case they expire before then.
	readable := slices.Concat(kept, p.facts[len(settled):])
	next.Facts = fact.Merge(kept, compact(readable, j.depth(), pinned))
	for _, other := range slices.SortedFunc(maps.Keys(p.histories), fact.CompareSubjects) {
		if other.Kind != fact.OfJournal { // nothing is ever folded out of one
			next.Borrowed = append(next.Borrowed, withContext(p.histories[other], pinned)...)
		}
	}

	check := (&pass{judge: j, subject: p.subject, from: &next, facts: readable, denials: p.denials}).run()
	// Rules that asked to be applied again may have put off a verdict on the settled past, which is not kept here.
	isPutOff := p.whole && !p.wake.IsZero()
	if !isPutOff && digestOf(check.unfinished(w.Next)) == digestOf(p.unfinished(w.Next)) {
		next.Digest = check.digest(&next)
		next.Answers = sortedAnswers(check.answers, nil)
	}
	used := slices.AppendSeq(slices.Collect(maps.Keys(p.histories)), maps.Keys(check.histories))
	used = append(used, formerAWSPolicies(p)...)
	slices.SortFunc(used, fact.CompareSubjects)
	next.Uses = slices.DeleteFunc(slices.Compact(used), func(s fact.Subject) bool { return s == p.rbac.Cluster })
	next.Reads = j.rbacReads(p)
	return next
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
		until = latest.Add(max(j.Settings.Retention.Denials.D(), j.Settings.Windows.Reach())).Truncate(settings.Day.D()).Add(settings.Day.D())
	}
	journals := slices.SortedFunc(slices.Values(p.rbac.Journals), fact.CompareSubjects)
	for _, journal := range slices.Compact(journals) {
		reads = append(reads, Read{Topic: HistoryTopic(journal), To: until})
	}
	return reads
}

// formerAWSPolicies lists the AWS-managed policies that only a pass over the whole history would still read. A snapshot
// has such a text only once someone holds the policy, and it may then explain the subject's old denials.
func formerAWSPolicies(p *pass) []fact.Subject {
	if p.whole || len(p.from.Refused) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.from.Uses), func(s fact.Subject) bool {
		return s.Kind != fact.OfDocument || fact.Grant(s.Name).IsCustomerManaged()
	})
}

// depth is how many changes are kept of each thing: enough to show a flap twice over.
func (j *Judge) depth() int { return 4*j.Settings.Windows.FlapCount + 4 }

// pins returns the ids of the facts that must be kept because a verdict rests on them. Those are the facts of a loss
// that lasts, and those about to be folded whose verdict is not final or has denials that will be read again.
func pins(verdicts []finding.Verdict, foldUntil time.Time, w Watermarks) map[string]bool {
	pinned := map[string]bool{}
	for i := range verdicts {
		v := &verdicts[i]
		stillRead := v.OpenAt(w.Next) || len(v.Denied) > 0 && v.OpenAt(w.DenialsExpired)
		folding := !v.First.After(foldUntil)
		needed := v.End.IsZero() || folding && stillRead
		if !needed {
			continue
		}
		for _, f := range v.Facts {
			if f != nil {
				pinned[f.ID] = true
			}
		}
	}
	return pinned
}

// keptDenials returns a sample of the denials to keep past their expiry: those of a verdict that is not final for them,
// and the ones kept before for as long as a finding lasts. A late fact can have such a finding counted again from its
// start.
//
// It keeps an action's denials all or none. Earlier ones show that a denial was nothing new, and without them a change
// would be blamed for it once they had expired.
func keptDenials(p *pass, w Watermarks) []*fact.Fact {
	var denials []*fact.Fact
	for _, v := range p.unfinished(w.DenialsExpired) {
		for _, f := range v.Facts {
			if f != nil && f.IsDenial() {
				denials = append(denials, f)
			}
		}
	}
	lasts := func(end time.Time) bool { return end.IsZero() || end.After(w.DenialsExpired) }
	if slices.ContainsFunc(slices.Collect(maps.Values(p.from.Findings)), lasts) {
		denials = append(denials, p.from.Denials...)
	}
	actions := refused(denials)
	return slices.DeleteFunc(slices.Clone(p.denials), func(f *fact.Fact) bool {
		_, kept := slices.BinarySearch(actions, f.Refused())
		return !kept
	})
}

// refused names, in order, what some denials refused.
func refused(denials []*fact.Fact) []string {
	var names []string
	for _, f := range denials {
		names = append(names, f.Refused())
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// sortedAnswers joins two sets of answers, in order of key.
func sortedAnswers(byKey map[string]Answer, more []Answer) []Answer {
	all := maps.Clone(byKey)
	for _, answer := range more {
		all[answer.Key()] = answer
	}
	var sorted []Answer
	for _, key := range slices.Sorted(maps.Keys(all)) {
		sorted = append(sorted, all[key])
	}
	return sorted
}
