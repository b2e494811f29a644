package checkpoint

import (
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
)

// Source gives the stored facts, each list sorted by fact.Compare. Like fact.Source, it has no errors.
type Source interface {
	// HistorySince returns all of a subject's facts from a time on, and enough earlier ones to say how things stood.
	HistorySince(subject fact.Subject, since time.Time) []*fact.Fact
	// DenialsOf returns the subject's denials in its checkpoint, with a sample of the stored ones: those of some
	// actions, as fact.Refused names them, or with no actions all.
	DenialsOf(subject fact.Subject, actions []string) []*fact.Fact
}

// Judge applies the rules to subjects of one account at one moment. It is not safe for concurrent use.
type Judge struct {
	Source   Source
	Runs     *RunRecorder
	Settings *settings.Settings
	Now      time.Time
}

// Trigger is why a subject is judged. It is empty for a timer.
type Trigger struct {
	// Facts are the new facts, of the subject or of something that it read.
	Facts []*fact.Fact
	// Runs are the changes about whose runs the subject had been told something that no longer holds.
	Runs []*fact.Fact
	// Refused names the actions that have new denials. Any means that something else may have changed too.
	Refused []string
	Any     bool
}

// newlyDenied names the only actions whose denials must be read again, and is nil if all must. While nothing changes,
// each action that AWS denies is judged by itself, so a scanner's other 299 can stay as the checkpoint has them.
func (t Trigger) newlyDenied(old *Checkpoint) []string {
	isOther := func(f *fact.Fact) bool { return !hasOnset(f) }
	if t.Any || old.Digest == "" || len(t.Runs) > 0 || slices.ContainsFunc(t.Facts, isOther) {
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(t.Refused)))
}

// Outcome is the judgement of one subject.
type Outcome struct {
	Watermarks
	// Verdicts replace the subject's stored verdicts that are not final.
	Verdicts []finding.Verdict
	// Checkpoint is the next one, but for its Findings and Wake, which depend on how the verdicts are grouped.
	Checkpoint Checkpoint
	// Answers holds all that the rules were told about runs, of which the checkpoint keeps only what it will need.
	Answers []Answer
	// Wake is when the rules have asked to be applied again, or zero.
	Wake time.Time
	// Edges is the holder's present state, for people.
	Edges []EdgeSummary
}

// Subject judges one subject from its checkpoint or, where that will not do, on its whole history.
func (j *Judge) Subject(subject fact.Subject, old *Checkpoint, trigger Trigger) Outcome {
	denials := j.denialsOf(subject, old, trigger)
	p := j.passFromCheckpoint(subject, old, denials, trigger)
	if p == nil {
		everything := j.Source.HistorySince(subject, time.Time{})
		p = (&pass{judge: j, subject: subject, from: old, whole: true, facts: everything, denials: denials}).run()
	}

	outcome := Outcome{Watermarks: j.watermarks(p), Wake: p.wake}
	outcome.Verdicts = p.unfinished(outcome.Settled, old.OpenFlaps...)
	outcome.Checkpoint = j.next(p, outcome.Watermarks)
	outcome.Answers = sortedAnswers(p.answers, outcome.Checkpoint.Answers)
	j.describeHolder(p, trigger, &outcome)
	return outcome
}

// passFromCheckpoint applies the rules to a checkpoint and the facts since. It returns nil if something may have
// changed the settled past, which only the whole history can then decide.
func (j *Judge) passFromCheckpoint(subject fact.Subject, old *Checkpoint, denials []*fact.Fact, why Trigger) *pass {
	if old.Digest == "" || j.isLate(old, why) || j.deniedSomethingNew(old, denials) {
		return nil
	}
	facts := j.Source.HistorySince(subject, exactFrom(old.Watermark, j.Settings.Windows))
	p := (&pass{judge: j, subject: subject, from: old, facts: facts, denials: denials}).run()
	if p.digest(old) != old.Digest || slices.ContainsFunc(why.Facts, p.needsWholeHistory) || p.repeatsForgottenRemoval() {
		return nil
	}
	return p
}

// importLag is far more than can pass between an import stamping a fact and storing it.
const importLag = 15 * time.Minute

// isLate reports whether a trigger is dated so far back that it can bear on the settled past.
//
// An import's tasks are done long after its facts are stored. The first has the whole history judged, and without the
// exception here each of the others would do so again.
func (j *Judge) isLate(old *Checkpoint, trigger Trigger) bool {
	late := func(f *fact.Fact) bool { return !f.Time.After(lateUntil(old.Watermark, j.Settings.Windows)) }
	unseen := func(f *fact.Fact) bool {
		reviewed := f.Origin == fact.OriginImport && old.Reviewed.Sub(f.Arrived) > importLag+j.Settings.Windows.Settle.D()
		return late(f) && !reviewed
	}
	return slices.ContainsFunc(trigger.Facts, unseen) || slices.ContainsFunc(trigger.Runs, late)
}

func (j *Judge) watermarks(p *pass) Watermarks {
	s := j.Settings
	w := Watermarks{
		Settled: j.Now.Add(-s.Retention.History.D()),
		Next:    finding.Later(j.Now.Add(-lag(s.Windows)), p.from.Watermark),
	}
	if !p.whole {
		w.Settled = finding.Later(w.Settled, p.from.Watermark)
	}
	if !p.whole && !p.wake.IsZero() { // the rules have put a verdict off, and nothing is settled until they give it
		w.Next = p.from.Watermark
	}
	w.DenialsExpired = j.Now.Add(-j.denialsLast())
	return w
}
