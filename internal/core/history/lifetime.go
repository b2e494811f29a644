package history

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
)

// Lifetime is one holder, from its creation to its deletion. A role created again under its name is another Lifetime.
type Lifetime struct {
	Account string
	Holder  fact.Holder
	ID, ARN string
	// Created is nil if the creation was not seen. Ended is the delete, or whatever showed that one was missed.
	Created, Ended *fact.Fact
	Edges          []*Edge // in order of their grants' keys
	Facts          []*fact.Fact
	// Previous and Next are the lifetimes before and after it under the same name, or nil.
	Previous, Next *Lifetime

	laterSnapshot *fact.Fact // the snapshot that speaks for the time before it, or nil

	// Indexes, each built when it is first needed.
	attributes *attributes
	presence   *presence
	holdings   *Holdings
}

func (l *Lifetime) addFact(f *fact.Fact) {
	l.Facts = append(l.Facts, f)
	if f.Op == fact.OpCreate {
		l.Created, l.ID, l.ARN = f, f.HolderID, f.HolderARN
	}
	if f.Holder.Kind() == fact.Secret {
		l.ID = cmp.Or(f.HolderID, l.ID)
	}
	if f.Op == fact.OpObserve {
		l.Holder, l.ID, l.ARN = f.Holder, cmp.Or(f.Observed.ID, l.ID), f.Observed.ARN
	}
}

// buildEdges sorts the lifetime's facts by the edge that they are about, and replays each edge.
func (l *Lifetime) buildEdges(s *settings.Settings) {
	replays := map[string]*edgeReplay{}
	replayOf := func(g fact.Grant) *edgeReplay {
		return remember(replays, g.Key(), func() *edgeReplay {
			e := newEdge(g)
			if l.Created != nil {
				e.startAfresh()
			}
			return &edgeReplay{edge: e, settings: s}
		})
	}
	for _, made := range edgesMadeBy(l.Created) {
		replayOf(made.Grant).edge.grant(l.Created, contentOf(made.Document, made.Policy))
	}
	var snapshots []*fact.Fact
	for _, f := range spelledOut(l.Facts) {
		switch {
		case f.Recalled().Only:
			for _, seen := range f.Observed.Edges {
				replayOf(seen.Grant)
			}
		case f.Op == fact.OpObserve:
			for _, seen := range f.Observed.Edges {
				r := replayOf(seen.Grant)
				r.sightings = append(r.sightings, sighting{len(snapshots), seen})
			}
			snapshots = append(snapshots, f)
		case f.Grant != "":
			replayOf(f.Grant).addCall(f)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(replays)) {
		r := replays[key]
		if r.edge.Grant.Type().InSnapshots {
			r.snapshots = snapshots
		}
		if l.laterSnapshot != nil {
			r.presume(l.laterSnapshot)
		}
		r.run()
		l.Edges = append(l.Edges, r.edge)
	}
}

// edgesMadeBy lists the edges that a holder has from its create call, which may be nil. A text is always there, even
// if the log does not hold it. A policy's ARN is optional.
func edgesMadeBy(create *fact.Fact) []fact.ObservedEdge {
	if create == nil {
		return nil
	}
	var made []fact.ObservedEdge
	for _, t := range fact.EdgeTypes() {
		switch {
		case !slices.Contains(t.CreatedWith, create.Holder.Kind()):
		case t.Holds == fact.HoldsText:
			made = append(made, fact.ObservedEdge{Grant: t.Grant(""), Document: create.Document})
		case create.Policy != "":
			made = append(made, fact.ObservedEdge{Grant: t.Grant(""), Policy: create.Policy})
		}
	}
	return made
}

// Edge returns the holder's edge for a grant, or nil.
func (l *Lifetime) Edge(g fact.Grant) *Edge {
	if i, found := slices.BinarySearchFunc(l.Edges, g.Key(), byKey); found {
		return l.Edges[i]
	}
	return nil
}

func byKey(e *Edge, key string) int { return strings.Compare(e.Grant.Key(), key) }

// edgesOfType lists the holder's edges of one type. Their keys all start with its spelling, so they lie together.
func (l *Lifetime) edgesOfType(t *fact.EdgeType) []*Edge {
	start, _ := slices.BinarySearchFunc(l.Edges, t.Spelling, byKey)
	end := start
	for end < len(l.Edges) && l.Edges[end].Grant.Type() == t {
		end++
	}
	return l.Edges[start:end]
}

// period is the time in which the holder existed, as far as that is known.
func (l *Lifetime) period() period {
	p := always
	if l.Created != nil {
		p.from = l.Created.Time
	}
	if l.Ended != nil {
		p.to = l.Ended.Time
	}
	return p
}

// snapshotInterval is the most by which a snapshot is late in noticing a delete.
const snapshotInterval = time.Hour

// Survives reports whether the holder outlives a moment by more than a window.
func (l *Lifetime) Survives(t time.Time, window time.Duration) bool {
	if l.Ended == nil {
		return true
	}
	if l.Ended.Op == fact.OpObserve {
		window += snapshotInterval
	}
	return l.Ended.Time.Sub(t) > window
}

// TextAt is what the holder's edge for a grant held at a time. It is empty where that is not known.
func (l *Lifetime) TextAt(grant fact.Grant, t time.Time) Content {
	e := l.Edge(grant)
	if e == nil {
		return Content{}
	}
	_, content := e.At(t, nil)
	return content
}
