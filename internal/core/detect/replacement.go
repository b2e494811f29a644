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
		onChanges: eachLoss((*review).replacement),
		onImpact:  eachLoss((*review).deniedReplacement),
	}
}

// replacement claims what a holder that was made again still lacked when that run ended, and whatever still named the
// old one. A text that came back narrower, or other policies in place of the old ones, may well be what was meant.
func (r *review) replacement(l *loss) *claim {
	cameBackNarrower := l.Step.Action == history.Granted
	if l.Replaced == nil || l.beforeDeletion || cameBackNarrower || r.mendedInRun(l) || r.isSwap(l) || r.runMayGoOn(l) {
		return nil
	}
	if l.Replaced.Named == "" && l.Grant.Type().DecidesCalls() && !r.netOf(l).any() {
		return nil // its other policies allow all that this one did
	}
	c := r.claimReplacement(l)
	c.soonOver = l.isBackWithin(r.windows.Gap.D())
	return c
}

// deniedReplacement claims the rest of a replacement's losses if denials followed them. One that lasted only for a
// part of the run is otherwise nothing, even to a watched holder.
func (r *review) deniedReplacement(l *loss) *claim {
	switch {
	case l.Replaced == nil:
		return nil
	case len(r.denials[l]) > 0:
		c := r.claimReplacement(l)
		if r.domain == inIAM && l.Replaced.Named == "" && l.Grant.Type() != fact.KeyGrant {
			c.end = r.allowedAgain(r.denials[l], l.Back)
		}
		return c
	case l.beforeDeletion || r.mendedInRun(l) || r.runMayGoOn(l):
		return dismiss(l)
	default:
		return nil
	}
}

func (r *review) claimReplacement(l *loss) *claim {
	confidence := finding.Confirmed
	if l.Grant.Type() == fact.KeyGrant {
		confidence = finding.Likely // the grant may have been retired, which Holdfast does not follow
	}
	c := r.claim(l, finding.Replacement, confidence)
	c.Basis.Replaced = describeReplacement(l.Replaced)
	c.Basis.Replaced.Swapped = r.isSwap(l)
	if had := l.Step.Was.Document; had != nil && l.Grant.Type() == fact.Statement {
		c.Basis.Replaced.Statement = &had.Statements[0]
	}
	c.mayBeMeant = true
	c.evidence = []*fact.Fact{l.Replaced.Old.Ended}
	if removal := l.Replaced.Removal; removal != nil {
		c.evidence = append(c.evidence, removal.Fact)
	}
	r.nameHoldersStack(c)
	return c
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

// neededKeyGrant reports whether a denial is of a key on which the holder's predecessor had a grant.
func neededKeyGrant(l *loss, f *fact.Fact) bool {
	if l.Grant.Type() != fact.KeyGrant || f.IsAtTarget() || !isOfService(f, "kms") {
		return false
	}
	mayBeTheGrant := f.Denial.Reason != fact.ReasonExplicit && !f.Denial.Layer.IsOrganizations()
	key := fact.Grant(f.Denial.Resource).Name()
	return mayBeTheGrant && (key == "" || key == l.Grant.Name())
}

// strandedByReplacement is the verdict on denials that began when the holder was made again, and that blame a policy
// which the log does not show. Such a policy, or a key's grant, still has the old holder's id.
func (r *review) strandedByReplacement(denials []*fact.Fact) finding.Verdict {
	first, created, old := denials[0], r.life.Created, r.Histories.Predecessor(r.life)
	v := r.verdictOnDenials(finding.Replacement, finding.Likely, grounds{}, denials)
	v.Grant = fact.Grant("access to " + first.Denial.Action)
	if asked := first.AtTarget(); asked != nil {
		v.Grant = fact.Grant("access to " + string(asked.Holder))
	}
	v.Incident = r.incidentOf(finding.Replacement, created, r.life)
	v.Actor = created.Actor
	v.End = r.quietAfter(denials)
	v.Basis.Grant = v.Grant
	v.Basis.Change = &finding.Change{Event: finding.EventOf(created), Holder: r.holder, Grant: v.Grant}
	v.Basis.Replaced = describeReplacement(&history.Replacement{Old: old, New: r.life})
	v.Basis.Replaced.Guessed = true
	v.Cite(old.Ended, created)
	return v
}
