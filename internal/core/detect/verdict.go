package detect

import (
	"time"

	"holdfast/internal/core/advice"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

// verdict writes a claimed loss out. Back is the step that mended it, or nil.
func (j *judge) verdict(l *loss, back *history.Step) finding.Verdict {
	removal := l.Step.Fact
	v := finding.Verdict{
		Kind: l.kind, Incident: l.incident, Holder: l.holder, Grant: l.Grant, Cluster: removal.Cluster, Explanation: l.Explanation,
		Event: removal.ID, First: l.Time(), LastEvent: removal.ID, Latest: l.Time(), Removals: 1, State: finding.Present,
		Imported: removal.Origin == fact.OriginImport,
	}
	if l.Step.Inferred() && l.Step.Granter != nil {
		v.Imported = l.Step.Granter.Origin == fact.OriginImport
	}
	if v.Facts = append(v.Facts, l.Step.Granter); l.kind != finding.Flap {
		v.Cite(l.Step.Granter)
	}
	v.Cite(append(l.evidence, removal)...)
	span := finding.Span{From: l.Time(), RemovedBy: l.Actor().String(), Uncertain: l.Step.After == finding.Unknown || l.Step.Inferred()}
	switch ended := l.ended(); {
	case l.passing:
		span.To = span.From
	case back != nil:
		gone := back.Fact.Op == fact.OpDeleteCluster
		span.To, span.Uncertain = back.Time(), span.Uncertain || back.Action != history.Granted && !gone || back.Inferred()
		switch {
		case gone:
			v.State = finding.Absent
			v.Cite(back.Fact)
		case back.Action != history.Removed:
			span.RestoredBy = back.Fact.Actor.String()
			v.Cite(back.Fact)
		}
	case ended != nil:
		span.To = ended.Time
		v.Cite(ended)
	}
	if l.IsRemoval() && (l.Back == nil || back != nil && l.Back.Time().After(back.Time())) { // as it was when the loss ended
		v.State = l.Step.After
	}
	v.Spans = []finding.Span{span}
	if span.To.IsZero() {
		if v.Command = j.regrant(l); !span.Uncertain {
			v.Since = span.From
		}
	} else if v.End = span.To.Add(l.hold); !span.Uncertain {
		v.Seconds = int64(span.To.Sub(span.From) / time.Second)
	}
	if ended := l.ended(); ended != nil && (v.End.After(ended.Time) || v.End.Equal(ended.Time) && back == nil) {
		v.End, v.State, v.Facts = ended.Time, finding.Absent, append(v.Facts, ended)
	}
	if j.impact(&v, l.denials); len(l.denials) > 0 && l.kind != finding.RevokedInUse && l.kind != finding.StrandedCluster {
		v.Severity = finding.High
	}
	return v
}

// regrant is the command that undoes the change.
func (j *judge) regrant(l *loss) string {
	changed, was := l.Step.Fact, l.Step.Was
	switch {
	case changed.Cluster.Name != "":
		return ""
	case l.Step.Action == history.Granted && l.Step.Grant().IsManaged():
		return advice.Revert(string(l.Step.Grant()), was.Text)
	case l.Step.Action != history.Removed && l.Step.Grant().IsInline() && was.Document == nil:
		return "" // a snapshot's text cannot be restored over a name that is in use
	default:
		return advice.Regrant(changed.Account, changed.Holder, l.Step.Grant(), was.Text, was.Policy, l.Time())
	}
}
