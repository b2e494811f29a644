package detect

import (
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

func init() {
	rules[finding.Gap] = rule{domains: []domain{inIAM}, onChanges: eachLoss((*review).gap)}
}

// gap claims an automated removal that was soon put back, or whose remover tried to put it back and was rejected.
func (r *review) gap(l *loss) *claim {
	if !l.isOwnRemoval() || l.untilDeletion() || !l.isAutomated() {
		return nil
	}
	rejected := r.rejectedAttempts(l)
	if len(rejected) == 0 && !r.cameBackSoon(l) {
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
