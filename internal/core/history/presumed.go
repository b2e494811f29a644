package history

import (
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// presumption is how an edge probably stood before anything is known of it. An incident's window seldom holds the
// grants, but an edge that a later snapshot lists, and that the log shows no change to, was there all along.
//
// It is kept apart from the edge's steps, so that Edge.At gives only what was seen. A restore acts on nothing less.
type presumption struct {
	period
	state   finding.State
	content Content
}

// presumedAt is At, with the presumption in place of a state that is not known. It reports whether it used that.
func (e *Edge) presumedAt(t time.Time, undo *Step) (finding.State, Content, bool) {
	state, content := e.At(t, undo)
	p := e.presumption
	if p == nil || content.known() || t.Before(p.from) || !t.Before(p.to) {
		return state, content, false
	}
	return p.state, p.content, true
}

func (e *Edge) isPresumedAt(t time.Time) bool {
	_, _, presumed := e.presumedAt(t, nil)
	return presumed
}

func (e *Edge) isPresumedPresent() bool {
	return e.presumption != nil && e.presumption.state == finding.Present
}

// presume gives the edge the state in which its holder's first snapshot found it, for the time before that snapshot.
// An earlier change rules that out, since it hides what it found.
func (r *edgeReplay) presume(snapshot *fact.Fact) {
	changedBefore := len(r.changes) > 0 && r.changes[0].Time.Before(snapshot.Time.Add(Staleness))
	seen, isListed := snapshot.Observed.Edge(r.edge.Grant)
	if changedBefore || !isListed && !snapshot.Lists(r.edge.Grant) {
		return
	}
	p := &presumption{period: period{snapshot.Recalled().Created, snapshot.Time}, state: finding.Absent}
	if snapshot.Recalled().Only {
		p.to = endOfTime // the snapshot makes no step to take over
		if len(r.changes) > 0 {
			p.to = r.changes[0].Time
		}
	}
	if isListed {
		p.state, p.content = finding.Present, contentSeen(seen)
	}
	r.edge.presumption = p
}

// LaterSnapshot returns the snapshot from which the holder's edges at a time are presumed. It is nil if they were all
// seen, or if no later snapshot speaks for that time.
func (l *Lifetime) LaterSnapshot(t time.Time) *fact.Fact {
	later := l.laterSnapshot
	if later == nil || !later.IsWholeSnapshot() || l.Complete(t) || t.Before(later.Recalled().Created) {
		return nil
	}
	return later
}

// findLaterSnapshot picks the snapshot that speaks for the time before it. Only a holder that is older than the log
// needs one. For any other, that time may be an earlier holder's of the same name.
func (tl Timeline) findLaterSnapshot() {
	if len(tl) == 0 || tl[0].Created != nil {
		return
	}
	isSnapshot := func(f *fact.Fact) bool { return f.Op == fact.OpObserve }
	if i := slices.IndexFunc(tl[0].Facts, isSnapshot); i >= 0 {
		tl[0].laterSnapshot = tl[0].Facts[i]
	}
}

// addRecallOnly adds a snapshot that the log stops short of. It ends no lifetime and starts none after a delete.
func (b *timelineBuilder) addRecallOnly(f *fact.Fact) {
	if f.Observed == nil {
		return
	}
	isFirstFact := len(b.timeline) == 0
	maybeSameHolder := b.current != nil && (b.current.ID == "" || b.current.ID == f.Observed.ID)
	if isFirstFact || maybeSameHolder {
		b.extend(f)
	}
}

// IsKnownAt reports whether all the holder's edges at a time were seen, or can be presumed from a later snapshot.
func (l *Lifetime) IsKnownAt(t time.Time) bool { return l.Complete(t) || l.LaterSnapshot(t) != nil }

// MayHold reports whether the log leaves it open that the holder had a grant at a time.
func (l *Lifetime) MayHold(grant fact.Grant, t time.Time) bool {
	if l.IsKnownAt(t) {
		return false
	}
	e := l.Edge(grant)
	if e == nil {
		return true
	}
	state, _, _ := e.presumedAt(t, nil)
	return state == finding.Unknown
}
