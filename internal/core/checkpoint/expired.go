package checkpoint

import (
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

// KeepExpired carries over a subject's lasting verdicts in one finding, where the rules no longer give them because
// their evidence has expired. They would otherwise be withdrawn as if they had been explained. That happens when the
// rules ask something about a run that the checkpoint has no answer to. Created is when the finding was first stored.
func (j *Judge) KeepExpired(subject fact.Subject, outcome *Outcome, stored []finding.Verdict, created time.Time) {
	expired := func(t time.Time) bool { return j.Now.Sub(t) > j.Settings.Retention.History.D() }
	if !expired(created) || !isIAMHolder(subject) {
		return
	}
	for _, v := range stored {
		if v.Subject == subject && expired(v.Latest) && !outcome.Final(&v) {
			j.keep(outcome, v)
		}
	}
}

// keep puts a stored verdict in the outcome, unless the rules still give it. It ends when its edge is back or its
// holder is gone.
func (j *Judge) keep(outcome *Outcome, v finding.Verdict) {
	sameLoss := func(fresh finding.Verdict) bool { return fresh.Covers(v.Edge(), v.First) }
	stillGiven := func(fresh finding.Verdict) bool { return fresh.Kind == v.Kind && sameLoss(fresh) }
	if slices.ContainsFunc(outcome.Verdicts, stillGiven) {
		return
	}
	if v.End.IsZero() {
		life := history.NewTimeline(j.Source.HistorySince(v.Subject, time.Time{}), j.Settings).At(v.Latest)
		endBy(&v, life)
	}
	outcome.Verdicts = append(slices.DeleteFunc(outcome.Verdicts, sameLoss), v)
}

// endBy ends a verdict at the first grant of its edge since its removal, or else at its holder's deletion.
func endBy(v *finding.Verdict, life *history.Lifetime) {
	if life == nil {
		return
	}
	if edge := life.Edge(v.Grant); edge != nil {
		for _, step := range edge.Steps {
			if step.Action == history.Granted && step.Time().After(v.Latest) {
				end(v, step.Fact, finding.Present)
				return
			}
		}
	}
	if life.Ended != nil {
		end(v, life.Ended, finding.Absent)
	}
}

func end(v *finding.Verdict, by *fact.Fact, state finding.State) {
	if !v.Since.IsZero() {
		v.Seconds += int64(by.Time.Sub(v.Since) / time.Second)
	}
	v.End, v.Since, v.State = by.Time, time.Time{}, state
	v.Spans, v.Evidence = slices.Clone(v.Spans), slices.Clone(v.Evidence)
	if n := len(v.Spans); n > 0 {
		v.Spans[n-1].To = by.Time
	}
	v.Cite(by)
}
