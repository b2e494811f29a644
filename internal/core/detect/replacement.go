package detect

import (
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

func init() {
	rules[finding.Replacement] = rule{
		domains:   []domain{inIAM, inCluster},
		onChanges: eachReplaced((*review).replacement),
		onImpact:  eachReplaced((*review).deniedReplacement),
	}
}

func eachReplaced(judge func(*review, *loss)) func(*review) {
	return eachLoss(func(r *review, l *loss) {
		if l.Replaced != nil {
			judge(r, l)
		}
	})
}

// replacement claims what a holder that was made again still lacked when that run ended, and whatever still named the
// old one. A text that came back narrower, or other policies in place of the old ones, may well be what was meant.
func (r *review) replacement(l *loss) {
	cameBackNarrower := l.Step.Action == history.Granted
	if l.doomed || cameBackNarrower || r.mendedInRun(l) || r.isSwap(l) || r.runMayGoOn(l) {
		return
	}
	r.claimReplacement(l)
	if l.Back != nil && l.Back.Time().Sub(l.Time()) <= r.windows.Gap.D() {
		l.Severity = finding.Low
	}
}

// deniedReplacement claims the rest of a replacement's losses if denials followed them. One that lasted only for a
// part of the run is otherwise nothing, even to a watched holder.
func (r *review) deniedReplacement(l *loss) {
	switch {
	case len(l.denials) > 0:
		r.claimReplacement(l)
		if r.domain == inIAM && l.Replaced.Named == "" && l.Grant.Type() != fact.KeyGrant {
			l.end = r.allowedAgain(l.denials, l.Back)
		}
	case l.doomed || r.mendedInRun(l) || r.runMayGoOn(l):
		l.harmless = true
	}
}

func (r *review) claimReplacement(l *loss) {
	confidence := finding.Confirmed
	if l.Grant.Type() == fact.KeyGrant {
		confidence = finding.Likely // the grant may have been retired, which Holdfast does not follow
	}
	old := l.Replaced.Old
	basis := r.claim(l, finding.Replacement, confidence)
	basis.Replaced = describeReplacement(l.Replaced)
	basis.Replaced.Swapped = r.isSwap(l)
	if had := l.Step.Was.Document; had != nil && l.Grant.Type() == fact.Statement {
		basis.Replaced.Statement = &had.Statements[0]
	}
	l.Severity = finding.Medium
	l.evidence = []*fact.Fact{old.Ended}
	if removal := l.Replaced.Removal; removal != nil {
		l.evidence = append(l.evidence, removal.Fact)
	}
	r.nameHoldersStack(l)
}

func describeReplacement(replaced *history.Replacement) *finding.Replaced {
	return &finding.Replaced{
		Deleted: finding.EventOf(replaced.Old.Ended), Old: replaced.Old.Holder, New: replaced.New.Holder,
		Named: replaced.Named,
	}
}

// mendedInRun reports whether the run that made the holder again also ended the loss.
func (r *review) mendedInRun(l *loss) bool { return l.Back != nil && r.isInRunOf(l.Step.Fact, l.Back) }

// isInRunOf reports whether a step is part of a creation's run. One that follows closely counts whoever made it, since
// a service often finishes the work, as Lambda does with a key's grant.
func (r *review) isInRunOf(creation *fact.Fact, s *history.Step) bool {
	return s.Time().Sub(creation.Time) <= r.windows.RunPause.D() || r.Owners.SameRun(creation, s.Fact)
}

// isSwap reports whether the run gave the new holder something that the old one never had, in place of the lost edge.
func (r *review) isSwap(l *loss) bool {
	if l.Replaced.Named != "" || r.domain != inIAM {
		return false
	}
	lost := l.Grant.Type()
	return slices.ContainsFunc(l.Replaced.New.Newcomers(l.Replaced.Old), func(s *history.Step) bool {
		gained := s.Grant().Type()
		return gained.Effect == lost.Effect && s.Fact.Op != fact.OpCreate && r.isInRunOf(l.Step.Fact, s)
	})
}

// runMayGoOn reports whether the creation arrived so lately that its run's next calls may be still to come. If so, it
// asks for the subject to be judged again once they would have settled.
func (r *review) runMayGoOn(l *loss) bool {
	over := l.Step.Fact.Arrived.Add(r.windows.RunPause.D() + r.windows.Settle.D())
	if !over.After(r.now) {
		return false
	}
	r.wakeBy(over)
	return true
}

func (j *judgement) wakeBy(t time.Time) {
	if j.result.Wake.IsZero() || t.Before(j.result.Wake) {
		j.result.Wake = t
	}
}

// isOrphanedVisitor reports whether a denial is of the very principal, or provider, that a policy has lost.
func isOrphanedVisitor(l *loss, f *fact.Fact) bool {
	if !f.IsVisit() || f.Denial.Reason == fact.ReasonExplicit {
		return false
	}
	visitor := f.Denial.Visitor
	if l.Grant.Type() == fact.Federation {
		return visitor.Provider == l.Through
	}
	if l.Replaced == nil || l.Replaced.Named == "" {
		return false
	}
	holder, _ := fact.HolderOfARN(visitor.ARN)
	arn, _ := fact.ParseARN(visitor.ARN)
	return holder.Key() == l.Replaced.New.Holder.Key() && arn.Account == l.Replaced.New.Account
}

// neededKeyGrant reports whether a denial is of a key on which the holder's forerunner had a grant.
func neededKeyGrant(l *loss, f *fact.Fact) bool {
	if l.Grant.Type() != fact.KeyGrant || f.IsVisit() || !isOfService(f, "kms") {
		return false
	}
	mayBeTheGrant := f.Denial.Reason != fact.ReasonExplicit && f.Denial.Layer != fact.GuardrailLayer
	key := fact.Grant(f.Denial.Resource).Name()
	return mayBeTheGrant && (key == "" || key == l.Grant.Name())
}

// strandedByReplacement is the verdict on denials that began when the holder was made again, and that blame a policy
// which the log does not show. Such a policy, or a key's grant, still has the old holder's id.
func (r *review) strandedByReplacement(denials []*fact.Fact, old *history.Lifetime) finding.Verdict {
	first, created := denials[0], r.life.Created
	v := r.verdictOnDenials(finding.Replacement, denials)
	v.Grant = fact.Grant("access to " + first.Denial.Action)
	if visit := first.Visit(); visit != nil {
		v.Grant = fact.Grant("access to " + string(visit.Holder))
	}
	v.Incident = r.incidentOf(finding.Replacement, created, r.life)
	v.Severity, v.Confidence, v.Actor = finding.High, finding.Likely, created.Actor
	v.End = r.quietAfter(denials)
	v.Basis.Grant = v.Grant
	v.Basis.Change = &finding.Change{Event: finding.EventOf(created), Holder: r.holder, Grant: v.Grant}
	v.Basis.Replaced = describeReplacement(&history.Replacement{Old: old, New: r.life})
	v.Basis.Replaced.Guessed = true
	v.Cite(old.Ended, created)
	return v
}
