package detect

import (
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/policy"
)

// No log shows that a call works again, and a caller that has given up is still broken. This file decides when a
// verdict on new denials is over.

// endNewDenials ends a verdict when its calls are known to be allowed again. Failing that, it ends after a quiet time,
// but not while its lead stands.
func (r *review) endNewDenials(v *finding.Verdict, burst []*fact.Fact, lead suspect) {
	var undone *history.Step
	if l := lead.loss; l != nil && l.Back != nil && l.Back.Time().After(v.Latest) {
		undone = l.Back
	}
	quiet := r.quietAfter(burst)
	switch {
	case lead.Sort == finding.Deletion:
		endAt(v, r.endOfDeletion(burst, lead.of.life))
	case lead.loss != nil && lead.isTied():
		endAt(v, r.nextAttempt(burst[len(burst)-1], lead.loss))
		if !v.End.IsZero() {
			v.End = finding.Later(v.End, quiet)
		}
	default: // the log would not show the lead's end, or does not show that it was on the call's path
		v.End = quiet
	}
	if allowed := r.allowedAgain(burst, undone); allowed != nil && v.OpenAt(allowed.Time()) {
		endAt(v, allowed.Fact)
	}
}

// endAt ends a verdict with a fact, unless that is nil.
func endAt(v *finding.Verdict, f *fact.Fact) {
	if f != nil {
		v.End = finding.Later(f.Time, v.Latest)
		v.Cite(f)
	}
}

// endOfDeletion is the first fact after which a deleted role is no longer missed, or nil: it is made again, its caller
// is deleted, or the last of the stacks that had it is given another.
func (r *review) endOfDeletion(burst []*fact.Fact, deleted *history.Lifetime) *fact.Fact {
	ends := []*fact.Fact{r.lastStackFreed(burst)}
	if deleted.Next != nil {
		ends = append(ends, deleted.Next.Facts[0])
	}
	if deleted != r.life {
		ends = append(ends, r.life.Ended)
	}
	return earliest(ends)
}

// lastStackFreed finds the operation with which CloudFormation had accepted one on every stack that some denials were
// for. It is nil if one of them is still stuck, or is no stack's.
func (r *review) lastStackFreed(denials []*fact.Fact) *fact.Fact {
	var last *fact.Fact
	for _, f := range denials {
		if f.Stack == "" {
			return nil
		}
		journal := fact.StackOperations(f.Account, f.Denial.Circumstances.Region, f.Stack)
		accepted := fact.Between(r.Histories.Source.History(journal), f.Time, r.now.Add(fact.ClockSkew))
		if len(accepted) == 0 {
			return nil
		}
		if last == nil || fact.Compare(accepted[0], last) > 0 {
			last = accepted[0]
		}
	}
	return last
}

// nextAttempt is the first fact that may have ended a loss for a denied call, by a text that is not known, or nil: the
// edge is changed again, the caller is granted something that may allow the call, or either's holder is deleted.
func (r *review) nextAttempt(denial *fact.Fact, l *loss) *fact.Fact {
	attempts := []*fact.Fact{l.holderEnd, r.life.Ended}
	if l.Back != nil {
		attempts = append(attempts, l.Back.Fact)
	}
	for s := l.Step.NextChange(); s != nil; s = s.NextChange() {
		if s.Time().After(denial.Time) {
			attempts = append(attempts, s.Fact)
			break
		}
	}
	for _, s := range stepsAfter(r.links.Steps(), denial.Time) {
		isUnread := s.Grant().IsManaged() && r.textAt(s.Grant(), s.Time()) == nil
		mayAllow := isUnread && policy.OutlineOf(s.Grant()).MayAllow(denial.Denial.Action)
		if s.Action == history.Granted && (mayAllow || !r.decide(denial, s.Time()).Refuses()) {
			attempts = append(attempts, s.Fact)
			break
		}
	}
	return earliest(attempts)
}

// earliest skips the facts that are nil, and is nil if all are.
func earliest(facts []*fact.Fact) *fact.Fact {
	facts = slices.DeleteFunc(facts, func(f *fact.Fact) bool { return f == nil })
	if len(facts) == 0 {
		return nil
	}
	return slices.MinFunc(facts, fact.Compare)
}

// quietAfter is when some denials are taken to be over, if no more come. A job that runs every few hours has not
// stopped just because it is between two runs.
func (r *review) quietAfter(denials []*fact.Fact) time.Time {
	n, quiet := len(denials), r.windows.SilentQuiet.D()
	if n > 1 {
		interval := denials[n-1].Time.Sub(denials[n-2].Time)
		quiet = max(quiet, min(3*interval, r.windows.Lead()))
	}
	return denials[n-1].LastDenied().Add(quiet)
}
