package detect

import (
	"cmp"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

// emit adds some verdicts to the result.
func (r *review) emit(verdicts ...finding.Verdict) {
	for _, v := range verdicts {
		v.Subject = r.subject
		r.nameDeploys(&v)
		r.addMiss(&v)
		v.Workloads = r.Histories.Workloads(fact.HolderSubject(r.subject.Account, v.Holder), v.First)
		r.result.Verdicts = append(r.result.Verdicts, v)
	}
}

// verdict writes a claim out, with the denials that are its impact.
func (r *review) verdict(claimed *claim, denials []*fact.Fact) finding.Verdict {
	c, l := new(*claimed), claimed.loss
	c.end = l.inLifetime(c.end)
	change, granter := l.Step.Fact, l.Step.Granter
	v := finding.Verdict{
		Kind: c.kind, Incident: c.incident, Explanation: c.Explanation,
		Holder: r.holder, Grant: l.Grant, Cluster: change.Cluster,
		Event: change.ID, First: l.Time(), LastEvent: change.ID, Latest: l.Time(),
		Removals: 1, State: stateAtEnd(c), Imported: change.Origin == fact.OriginImport,
	}
	v.Shared = r.sharedBy(c)
	r.nameProject(&v, change)
	if l.lockout != nil {
		v.Cluster = l.lockout.Cluster
		v.Facts = append(v.Facts, outlineOf(l.life)...)
	}
	if l.Step.Inferred() && granter != nil {
		v.Imported = granter.Origin == fact.OriginImport // a snapshot is never imported, but what it contradicts may be
	}

	span, closer := absence(c)
	if c.kind == finding.Flap {
		v.Facts = append(v.Facts, granter) // the loss before this one cites it, as its return
		granter = nil
	}
	v.Cite(append(slices.Clip(c.evidence), granter, change, closer)...)
	if c.widens {
		v.Removals = 0
	} else {
		v.Spans = []finding.Span{r.drawn(c, span)}
	}
	r.measure(&v, c, span)

	r.namePermissionSet(&v, l)
	if v.Basis != nil {
		r.describeDeploy(v.Basis, l, denials)
	}
	r.addImpact(&v, denials)
	v.Severity = severityOf(&v, c.grounds)
	return v
}

// outlineOf gives the facts that say which role a lifetime was, and when it ended. Its path is in the advice on a
// lockout. The lifetime may be nil.
func outlineOf(life *history.Lifetime) []*fact.Fact {
	if life == nil {
		return nil
	}
	givesARN := func(f *fact.Fact) bool { return f == life.Created || f.Observed != nil }
	outline := []*fact.Fact{life.Ended}
	if i := slices.IndexFunc(life.Facts, givesARN); i >= 0 {
		outline = append(outline, life.Facts[i])
	}
	return outline
}

// stateAtEnd is the edge's state when the loss ended, or now if it lasts.
func stateAtEnd(c *claim) finding.State {
	l := c.loss
	edgeIsAway := l.Back == nil || c.end != nil && l.Back.Time().After(c.end.Time())
	switch {
	case (l.IsRemoval() || l.Grant.Type() == fact.Federation) && edgeIsAway:
		return l.Step.After
	case c.end != nil && c.end.Fact.Op == fact.OpDeleteCluster:
		return finding.Absent
	default:
		return finding.Present
	}
}

// absence is the time for which the loss lasted, and the fact to cite for its end, which may be nil.
func absence(c *claim) (finding.Span, *fact.Fact) {
	l := c.loss
	span := finding.Span{
		From:      l.Time(),
		RemovedBy: l.Actor().String(),
		Removal:   finding.RefOf(l.Step.Fact),
		Uncertain: l.Step.After == finding.Unknown || l.Step.Inferred(),
	}
	switch end := c.end; {
	case c.momentary:
		span.To = span.From
		return span, nil
	case end == nil && l.holderEnd == nil:
		return span, nil
	case end == nil:
		span.To = l.holderEnd.Time
		return span, l.holderEnd
	case end.Fact.Op == fact.OpDeleteCluster:
		span.To = end.Time()
		return span, end.Fact
	case end.Action == history.Removed: // the grant was missed, and only the next removal shows that there was one
		span.To, span.Uncertain = end.Time(), true
		return span, nil
	default:
		span.To, span.RestoredBy, span.Return = end.Time(), end.Fact.Actor.String(), finding.RefOf(end.Fact)
		span.Uncertain = span.Uncertain || end.Action != history.Granted || end.Inferred()
		return span, end.Fact
	}
}

// drawn is a loss's absence for a timeline. A write in a flap between two texts holds its finding open for no time of
// its own, but what it took was away until the next write. After the last round only a write within the time that
// it lingers counts, so that a verdict which has ended does not change.
func (r *review) drawn(c *claim, span finding.Span) finding.Span {
	if !c.momentary {
		return span
	}
	for _, next := range c.loss.Later() {
		if next.Time().Sub(span.From) > cmp.Or(c.linger, r.windows.LongestFlap()) {
			break
		}
		if next.Action == history.Granted {
			span.To, span.RestoredBy, span.Return = next.Time(), next.Fact.Actor.String(), finding.RefOf(next.Fact)
			return span
		}
	}
	span.LastWrite = true
	return span
}

// measure gives a verdict its length and its end or, if the loss lasts, what would mend it.
func (r *review) measure(v *finding.Verdict, c *claim, span finding.Span) {
	if span.To.IsZero() {
		v.Mend = r.inPlace(c.mend, c.loss)
		switch {
		case v.Mend == nil && c.kind == finding.WatchedLoss:
			v.Mend = r.mendOfNet(c.loss)
		case v.Mend == nil, r.holder.IsReserved(): // which only Identity Center can edit
			v.Mend = r.mendOf(c.loss)
		}
		if !span.Uncertain {
			v.Since = span.From
		}
		return
	}
	v.End = span.To.Add(c.linger)
	if !span.Uncertain {
		v.Seconds = int64(span.To.Sub(span.From) / time.Second)
	}
	deletion := c.loss.holderEnd
	endsWithHolder := deletion != nil && (v.End.After(deletion.Time) || v.End.Equal(deletion.Time) && c.end == nil)
	if endsWithHolder {
		v.End, v.State = deletion.Time, finding.Absent
		v.Facts = append(v.Facts, deletion)
	}
}

// verdictOnDenials starts a verdict for which no change is known to be the cause.
func (r *review) verdictOnDenials(
	kind finding.Kind, confidence finding.Confidence, g grounds, denials []*fact.Fact,
) finding.Verdict {
	first, last := denials[0], denials[len(denials)-1]
	v := finding.Verdict{
		Kind: kind, Holder: first.Holder, Grant: first.Cluster.Grant(), Cluster: first.Cluster,
		Event: first.ID, First: first.Time, LastEvent: last.ID, Latest: last.Time,
		State: finding.Unknown, Imported: true,
	}
	v.Confidence, v.Actor = confidence, last.Actor
	v.Basis = &finding.Basis{Holder: v.Holder, Grant: v.Grant, Refusals: refusalsOf(denials, last)}
	r.addImpact(&v, denials)
	v.Severity = severityOf(&v, g)
	return v
}

// addImpact counts denials against a verdict.
func (r *review) addImpact(v *finding.Verdict, denials []*fact.Fact) {
	for _, f := range denials {
		v.CountDenied(f.Refused(), 1)
		v.Sampled = v.Sampled || r.isSampled(f)
		r.accounted[f], r.reported[f] = true, true
		v.Imported = v.Imported && f.Origin == fact.OriginImport
	}
	v.Cite(denials...)
}
