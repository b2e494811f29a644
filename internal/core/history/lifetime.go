package history

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
)

// Lifetime is one holder, from its creation to its deletion. A role created again under its name is another Lifetime.
type Lifetime struct {
	Account string
	Holder  fact.Holder
	ID, ARN string
	// Created is nil if the creation was not seen. Ended is the delete, or whatever showed that one was missed.
	Created, Ended *fact.Fact
	Edges          []*Edge
	Facts          []*fact.Fact
}

// Timeline is the lives that have shared one name, in order.
type Timeline []*Lifetime

// At returns the life that was current at a time, or the latest one before it. It is nil if there is none.
func (tl Timeline) At(t time.Time) *Lifetime {
	for i, life := range slices.Backward(tl) {
		if !life.Facts[0].Time.After(t) || i == 0 && life.Created == nil {
			return life
		}
	}
	return nil
}

// Of returns the life that a fact is part of, or nil.
func (tl Timeline) Of(f *fact.Fact) *Lifetime {
	for _, life := range tl {
		if slices.ContainsFunc(life.Facts, func(own *fact.Fact) bool { return own.ID == f.ID }) {
			return life
		}
	}
	return nil
}

// NewTimeline builds the lifetimes of one holder from its sorted facts.
func NewTimeline(facts []*fact.Fact, s *settings.Settings) Timeline {
	isRestorer := func(f *fact.Fact) bool { return s.IsRestorer(f.Account, f.Actor) }
	var tl Timeline
	var life *Lifetime
	end := func(f *fact.Fact) {
		if life != nil {
			life.Ended, life = f, nil
		}
	}
	for _, f := range inLifeOrder(facts) {
		switch {
		case f.Op == fact.OpObserve && lifeChangedNear(facts, f, life):
			continue
		case f.Op == fact.OpObserve && f.Observed == nil:
			end(f)
			continue
		case f.Op == fact.OpCreate, f.Op == fact.OpObserve && life != nil && life.ID != "" && life.ID != cmp.Or(f.Observed.ID, life.ID):
			end(f)
		case life == nil && len(tl) > 0 && (f.Op == fact.OpReject || f.Op == fact.OpLookup):
			continue // neither shows that the holder exists again
		}
		if life == nil {
			life = &Lifetime{Account: f.Account, Holder: f.Holder}
			tl = append(tl, life)
		}
		life.note(f)
		if f.Op == fact.OpDelete {
			end(f)
		}
	}
	for _, life := range tl {
		life.replay(isRestorer)
	}
	return tl
}

// inLifeOrder puts a create first in its second and a delete last. Where a holder that already existed is deleted
// and created in one second, that can only be a replacement: the removals and the delete come first.
func inLifeOrder(facts []*fact.Fact) []*fact.Fact {
	ordered, exists := slices.Clone(facts), false
	for rest := ordered; len(rest) > 0; {
		second := fact.Between(rest, rest[0].Time, rest[0].Time)
		rest = rest[len(second):]
		rank := map[fact.Op]int{fact.OpCreate: -1, fact.OpDelete: 1}
		if exists && slices.ContainsFunc(second, func(f *fact.Fact) bool { return f.Op == fact.OpCreate }) {
			rank = map[fact.Op]int{fact.OpRemove: -3, fact.OpDelete: -2, fact.OpCreate: -1}
		}
		slices.SortStableFunc(second, func(a, b *fact.Fact) int { return rank[a.Op] - rank[b.Op] })
		exists = second[len(second)-1].Op != fact.OpDelete
	}
	return ordered
}

// lifeChangedNear reports whether a snapshot may be showing the life before or after the current one.
func lifeChangedNear(facts []*fact.Fact, observation *fact.Fact, life *Lifetime) bool {
	if life != nil && observation.Observed != nil && life.ID == observation.Observed.ID {
		return false
	}
	near := fact.Between(facts, observation.Time.Add(-staleness), observation.Time.Add(staleness))
	return slices.ContainsFunc(near, func(f *fact.Fact) bool { return f.Op == fact.OpCreate || f.Op == fact.OpDelete })
}

func (l *Lifetime) note(f *fact.Fact) {
	l.Facts = append(l.Facts, f)
	switch f.Op {
	case fact.OpCreate:
		l.Created, l.ID, l.ARN = f, f.HolderID, f.HolderARN
	case fact.OpObserve:
		l.Holder, l.ID, l.ARN = f.Holder, cmp.Or(f.Observed.ID, l.ID), f.Observed.ARN
	}
}

func (l *Lifetime) replay(isRestorer func(*fact.Fact) bool) {
	var snapshots []*fact.Fact
	own := map[string][]*fact.Fact{}
	if c := l.Created; c != nil && l.Holder.Kind() == fact.Role {
		l.edge(fact.Trust).grant(c, contentOf(c.Document, ""), false)
	}
	if c := l.Created; c != nil && c.Policy != "" {
		l.edge(fact.Boundary).grant(c, contentOf("", c.Policy), false)
	}
	for _, f := range l.Facts {
		if f.Op == fact.OpObserve {
			snapshots = append(snapshots, f)
			for _, seen := range f.Observed.Edges {
				l.edge(seen.Grant)
			}
		} else if f.Grant != "" {
			l.edge(f.Grant)
			own[f.Grant.Key()] = append(own[f.Grant.Key()], f)
		}
	}
	slices.SortFunc(l.Edges, func(a, b *Edge) int { return cmp.Compare(a.Grant.Key(), b.Grant.Key()) })
	for _, e := range l.Edges {
		e.replay(fact.Merge(own[e.Grant.Key()], snapshots), isRestorer)
	}
}

func (l *Lifetime) edge(g fact.Grant) *Edge {
	e := l.Edge(g)
	if e == nil {
		if e = newEdge(g); l.Created != nil {
			e.state = finding.Absent
		}
		l.Edges = append(l.Edges, e)
	}
	return e
}

// Edge returns the holder's edge for a grant, or nil.
func (l *Lifetime) Edge(g fact.Grant) *Edge {
	for _, e := range l.Edges {
		if strings.EqualFold(string(e.Grant), string(g)) {
			return e
		}
	}
	return nil
}

// snapshotInterval is the most by which a snapshot is late in noticing a delete.
const snapshotInterval = time.Hour

// Survives reports whether the holder outlives a moment by more than a window.
func (l *Lifetime) Survives(t time.Time, window time.Duration) bool {
	if l.Ended != nil && l.Ended.Op == fact.OpObserve {
		window += snapshotInterval
	}
	return l.Ended == nil || l.Ended.Time.Sub(t) > window
}

// Complete reports whether every edge that the holder had at a time is known.
func (l *Lifetime) Complete(t time.Time) bool {
	return l.Created != nil || slices.ContainsFunc(l.Facts, func(f *fact.Fact) bool { return f.Op == fact.OpObserve && !f.Time.After(t) })
}

// Tags returns the holder's tags at a time, with their keys in lower case, as IAM compares them.
func (l *Lifetime) Tags(t time.Time) map[string]string {
	tags := map[string]string{}
	for _, f := range l.Facts {
		if f.Time.After(t) {
			break
		}
		set := f.Tags
		if f.Op == fact.OpObserve {
			set = f.Observed.Tags
			clear(tags)
		}
		for _, key := range slices.Sorted(maps.Keys(set)) {
			if tags[strings.ToLower(key)] = set[key]; f.Op == fact.OpUntag {
				delete(tags, strings.ToLower(key))
			}
		}
	}
	return tags
}

// Lookup returns CloudFormation's latest answer about the holder, or nil if it was never asked.
func (l *Lifetime) Lookup() *fact.Fact {
	for _, f := range slices.Backward(l.Facts) {
		if f.Op == fact.OpLookup {
			return f
		}
	}
	return nil
}
