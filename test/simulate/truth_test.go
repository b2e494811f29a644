package simulate

import (
	"slices"
	"time"

	"holdfast/internal/core/finding"
)

// These checks hold the findings to the model, which shares no logic with the rules.

// in returns a planted failure's loss in a finding, if the finding has it.
func (p *planted) in(f finding.Finding) (finding.Loss, bool) {
	i := slices.IndexFunc(f.Losses, func(l finding.Loss) bool { return l.Holder == p.holder && l.Grant == p.grant })
	if i < 0 || f.Kind != p.kind || p.afterDismissal && isDismissed(f) {
		return finding.Loss{}, false
	}
	return f.Losses[i], true
}

// checkTruth returns how many failures were missed, and how many findings are false.
func (w *world) checkTruth() (missed, wrong int) {
	findings := w.standing()
	for _, s := range w.stories {
		missed += s.checkPlanted(findings)
		if !s.unjudged {
			wrong += s.checkNothingElse(findings)
		}
	}
	return missed, wrong
}

// checkPlanted counts the story's failures that are not in exactly one finding.
func (s *story) checkPlanted(findings []finding.Finding) (missed int) {
	for _, p := range s.planted {
		var losses []finding.Loss
		for _, f := range findings {
			if l, found := p.in(f); found {
				losses = append(losses, l)
			}
		}
		if len(losses) != 1 {
			missed++
			s.w.fail("the %s of %s is in %d findings", p.kind, p.holder, len(losses))
		} else if p.whole {
			s.checkLoss(losses[0])
		}
	}
	return missed
}

// checkNothingElse counts the findings with a loss of one of the story's holders that it did not plant.
func (s *story) checkNothingElse(findings []finding.Finding) (wrong int) {
	for _, f := range findings {
		unplanted := func(l finding.Loss) bool {
			isIt := func(p *planted) bool { return p.kind == f.Kind && p.holder == l.Holder && p.grant == l.Grant }
			return s.owns(l.Holder) && !slices.ContainsFunc(s.planted, isIt)
		}
		if slices.ContainsFunc(f.Losses, unplanted) {
			wrong++
			s.w.fail("%s is false: %s", label(f), f.Cause)
		}
	}
	return wrong
}

func (s *story) checkLoss(l finding.Loss) {
	truth, state := *s.absences[edge{l.Holder.Name(), l.Grant}], finding.Present
	if !truth.since.IsZero() {
		truth.seconds, state = truth.seconds+int64(s.w.now.Sub(truth.since).Seconds()), finding.Absent
	}
	if l.State != state || l.Removals != truth.removals || l.SecondsWithout != truth.seconds {
		s.w.fail("%s is reported %s after %d removals and %d s, and the model says %s, %d and %d s",
			l.Holder, l.State, l.Removals, l.SecondsWithout, state, truth.removals, truth.seconds)
	}
}

// checkPromptness holds only where nothing fails and every event arrives within the settle time: then ordinary work
// sends no alert at all, and a failure's alert leaves within two minutes of its last event's arrival.
func (w *world) checkPromptness() (slowest time.Duration) {
	for _, s := range w.stories {
		ordinary := !s.unjudged && len(s.planted) == 0
		for _, a := range w.alerts {
			if ordinary && s.owns(a.Losses[0].Holder) {
				w.fail("ordinary work sent an alert: %s", label(a.Finding))
			}
		}
		for _, p := range s.planted {
			slowest = max(slowest, w.timeToAlert(p))
		}
	}
	return slowest
}

// timeToAlert is how long after the arrival of a failure's last event its first alert left.
func (w *world) timeToAlert(p *planted) time.Duration {
	var arrived time.Time
	for _, id := range p.events {
		if f := w.stored[id]; f != nil {
			arrived = finding.Later(arrived, f.Arrived)
		}
	}
	for _, a := range w.alerts {
		if _, found := p.in(a.Finding); !found || a.sent.Before(p.notBefore) {
			continue
		}
		took := a.sent.Sub(arrived)
		limit := 2*time.Minute + p.waits
		if p.kind == finding.Replacement { // its run must have ended first
			limit += w.settings.Windows.RunPause.D()
		}
		if took > limit {
			w.fail("the alert for the %s of %s took %s", p.kind, p.holder, took)
		}
		return took - p.waits
	}
	w.fail("the %s of %s had no alert", p.kind, p.holder)
	return 0
}
