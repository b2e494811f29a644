package history

import (
	"maps"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
)

// attributes is what a lifetime's facts say apart from its edges. The rules ask for these once for each loss, so they
// are gathered in one pass.
type attributes struct {
	firstSnapshot *fact.Fact
	lastLookup    *fact.Fact
	tagSets       []tagSet
}

// tagSet is a holder's tags from some time on.
type tagSet struct {
	since time.Time
	tags  map[string]string
}

func (s tagSet) Time() time.Time { return s.since }

func (l *Lifetime) attrs() *attributes {
	if l.attributes != nil {
		return l.attributes
	}
	a := &attributes{}
	var tags map[string]string
	for _, f := range l.Facts {
		if f.IsWholeSnapshot() && a.firstSnapshot == nil {
			a.firstSnapshot = f
		}
		if f.Op == fact.OpLookup {
			a.lastLookup = f
		}
		if f.Op != fact.OpObserve && len(f.Tags) == 0 {
			continue
		}
		if next := tagsAfter(f, tags); !maps.Equal(next, tags) {
			a.tagSets = append(a.tagSets, tagSet{f.Time, next})
			tags = next
		}
	}
	l.attributes = a
	return a
}

// tagsAfter returns a new map of the tags that a fact leaves. A snapshot replaces them all.
func tagsAfter(f *fact.Fact, before map[string]string) map[string]string {
	after, given := map[string]string{}, f.Tags
	if f.Op == fact.OpObserve {
		given = f.Observed.Tags
	} else {
		maps.Copy(after, before)
	}
	for _, key := range slices.Sorted(maps.Keys(given)) { // sorted, since two keys may differ only in case
		if f.Op == fact.OpUntag {
			delete(after, strings.ToLower(key))
		} else {
			after[strings.ToLower(key)] = given[key]
		}
	}
	return after
}

// Tags returns the holder's tags at a time, with their keys in lower case, as IAM compares them. The map may be nil,
// and must not be changed.
func (l *Lifetime) Tags(t time.Time) map[string]string {
	sets := l.attrs().tagSets
	n := countUpTo(sets, t)
	if n == 0 {
		return nil
	}
	return sets[n-1].tags
}

// Complete reports whether every edge that the holder had at a time is known: it was seen to be created, or a
// snapshot had listed them all.
func (l *Lifetime) Complete(t time.Time) bool {
	if l.Created != nil {
		return true
	}
	snapshot := l.attrs().firstSnapshot
	return snapshot != nil && !snapshot.Time.After(t)
}

// Lookup returns CloudFormation's latest answer about the holder, or nil if it was never asked.
func (l *Lifetime) Lookup() *fact.Fact { return l.attrs().lastLookup }
