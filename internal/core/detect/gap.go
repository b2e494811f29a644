package detect

import (
	"slices"
	"time"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

func init() {
	rules[finding.Gap] = rule{
		domains:   []domain{inIAM},
		onChanges: eachLoss((*review).gap),
		onDenials: (*review).failedReplacement,
	}
}

// gap claims an automated removal that was soon put back, or whose remover tried to put it back and was rejected.
func (r *review) gap(l *loss) *claim {
	if !l.isOwnRemoval() || l.untilDeletion() || !l.isAutomated() {
		return nil
	}
	rejected := r.rejectedAttempts(l)
	if len(rejected) > 0 && !r.cameBackSoon(l) && l.Back != nil && r.isRetry(rejected[0], l) {
		rejected = nil
	}
	if len(rejected) == 0 && !r.cameBackSoon(l) {
		return r.failedSwap(l)
	}
	if len(rejected) == 0 && r.wasMoved(l) {
		return nil
	}
	c := r.claim(l, finding.Gap, finding.Confirmed)
	r.nameHoldersStack(c)
	stillFailing := len(rejected) > 0 && l.Back == nil
	c.evidence, c.soonOver = rejected, !stillFailing
	if len(rejected) > 0 {
		lastError := rejected[len(rejected)-1].Error
		c.Basis.Rejections = &finding.Rejections{Count: len(rejected), LastError: lastError, Lasting: stillFailing}
	}
	return c
}

// isRetry reports whether a rejected grant was only the first try of the later run that ended a loss, as when that was
// throttled. The removal was then no failed attempt to replace the edge.
func (r *review) isRetry(rejected *fact.Fact, l *loss) bool {
	return l.Back.Time().Sub(rejected.Time) <= r.windows.RunPause.D()
}

// wasMoved reports whether a policy was away only in name: its run put all that it allowed somewhere else, and another
// run brought it back.
func (r *review) wasMoved(l *loss) bool {
	if l.life == nil || l.Back == nil || l.Grant.Type().Effect != fact.Gives {
		return false
	}
	if text := l.Step.Was.Document; text != nil && len(access.Allows(text.Statements)) == 0 {
		return false // it had nothing to move, as the canary's has not
	}
	return l.Back.Time().After(r.runOf(l.Step).after.ownAt) && !r.netOf(l).any()
}

// failedSwap claims a removal whose run then failed to make its replacement under another name. It ends when the holder
// is given something new, or that replacement is made after all. Within minutes, that was only a retry.
func (r *review) failedSwap(l *loss) *claim {
	if !l.Actor().Tool.IsDeploy() {
		return nil
	}
	rejected := r.Owners.RejectedAfter(l.Step.Fact)
	if rejected == nil {
		return nil
	}
	candidates := r.links.Steps()
	if rejected.Holder == "" {
		candidates = slices.Concat(candidates, r.document(string(rejected.Grant)).Steps)
	}
	end := l.Back
	for _, s := range candidates {
		isNew := s.Action == history.Granted && s.Before != finding.Present && !s.Time().Before(rejected.Time)
		if isNew && (end == nil || s.Time().Before(end.Time())) {
			end = s
		}
	}
	if end != nil && end.Time().Sub(rejected.Time) <= r.windows.RunPause.D() {
		return nil
	}
	c := r.claim(l, finding.Gap, finding.Likely)
	r.nameHoldersStack(c)
	c.end, c.evidence = end, []*fact.Fact{rejected}
	c.soonOver, c.mayBeMeant = end != nil, !r.isWatched(l) // the two calls may have nothing to do with each other
	c.Basis.Rejections = &finding.Rejections{
		Count: 1, LastError: rejected.Error, Other: rejected.Grant.Short(), Lasting: end == nil,
	}
	return c
}

// failedReplacement reports a principal that a deploy deleted, and then failed to create again. The refusals of those
// who ask for it are its impact.
func (r *review) failedReplacement() []finding.Verdict {
	rejected := r.rejectedCreations()
	if len(rejected) == 0 {
		return nil
	}
	deletion, next := r.life.Ended, r.life.Next
	v := finding.Verdict{
		Kind: finding.Gap, Incident: r.incidentOf(finding.Gap, deletion, r.life),
		Holder: r.holder, Grant: fact.Grant(r.holder), State: finding.Absent, Removals: 1, Since: deletion.Time,
		Event: deletion.ID, First: deletion.Time, LastEvent: deletion.ID, Latest: deletion.Time,
		Imported: deletion.Origin == fact.OriginImport,
	}
	v.Confidence, v.Actor = finding.Confirmed, r.actorOf(deletion)
	v.Basis = &finding.Basis{
		Holder: v.Holder, Grant: v.Grant,
		Change: &finding.Change{Event: finding.EventOf(deletion), Effect: finding.Removed, Grant: v.Grant},
		Rejections: &finding.Rejections{
			Count: len(rejected), LastError: rejected[len(rejected)-1].Error, Lasting: next == nil,
		},
	}
	v.Cite(append(rejected, deletion)...)
	if next != nil {
		v.State, v.Since, v.End = finding.Present, time.Time{}, next.Facts[0].Time
		v.Seconds = int64(v.End.Sub(v.First) / time.Second)
		v.Cite(next.Facts[0])
	}
	denials := fact.Between(fact.Merge(r.unexplained, r.outside), deletion.Time, r.now)
	r.addImpact(&v, slices.DeleteFunc(denials, func(f *fact.Fact) bool { return !f.IsAtTarget() }))
	v.Severity = severityOf(&v, grounds{soonOver: next != nil})
	return []finding.Verdict{v}
}

// rejectedCreations lists the failed attempts to create the holder again, by the session that had just deleted it. It
// is empty if that session soon succeeded.
func (r *review) rejectedCreations() []*fact.Fact {
	deletion := r.life.Ended
	if deletion == nil || deletion.Op != fact.OpDelete || !deletion.Actor.Tool.IsDeploy() || !r.settled(deletion) {
		return nil
	}
	until := deletion.Time.Add(r.windows.Gap.D())
	if next := r.life.Next; next != nil && !next.Facts[0].Time.After(until) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.life.Facts), func(f *fact.Fact) bool {
		isSoonAfter := !f.Time.Before(deletion.Time) && !f.Time.After(until)
		return !f.IsRejectedCreation() || !isSoonAfter || !f.Actor.Same(deletion.Actor)
	})
}

// rejectedAttempts lists the remover's own failed attempts to put the edge back.
func (r *review) rejectedAttempts(l *loss) []*fact.Fact {
	var attempts []*fact.Fact
	for _, s := range l.Rejections() {
		byRemover := r.samePipeline(s.Fact.Actor, l.Actor()) && s.Fact.Actor.Tool == l.Actor().Tool
		if byRemover && s.Time().Sub(l.Time()) <= r.windows.Flap.D() {
			attempts = append(attempts, s.Fact)
		}
	}
	return attempts
}

// cameBackSoon reports whether the log shows both that the edge was away and that it was granted within the window.
func (r *review) cameBackSoon(l *loss) bool {
	if l.Step.After == finding.Unknown || l.Back == nil {
		return false
	}
	granted := l.Back.Action == history.Granted && !l.Back.Inferred()
	return granted && l.Back.Time().Sub(l.Time()) <= r.windows.Gap.D()
}
