package history

import (
	"iter"
	"slices"
	"sort"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
)

// Staleness is how long after a write IAM may still show the old state. A snapshot that close to a change on an
// edge proves nothing about it.
const Staleness = 30 * time.Second

// edgeReplay turns the facts about one edge, and its holder's snapshots, into the edge's steps.
type edgeReplay struct {
	edge     *Edge
	settings *settings.Settings

	calls     []*fact.Fact // the grants, removals and rejected grants
	changes   []*fact.Fact // the calls that succeeded
	snapshots []*fact.Fact // all of the holder's, or none if snapshots do not show this type of edge
	sightings []sighting   // the snapshots that list the edge

	nextSnapshot int // the first snapshot that has not been applied
}

// sighting is an edge as one snapshot listed it.
type sighting struct {
	snapshot int // its index among the holder's snapshots
	fact.ObservedEdge
}

func (r *edgeReplay) addCall(f *fact.Fact) {
	r.calls = append(r.calls, f)
	if f.Op != fact.OpReject {
		r.changes = append(r.changes, f)
	}
}

// run applies the calls a second at a time, and the snapshots between them.
func (r *edgeReplay) run() {
	for second := range bySecond(r.calls) {
		r.applySnapshotsBefore(second[0].Time)
		r.applyChanges(withOp(second, fact.OpGrant), withOp(second, fact.OpRemove))
		for _, f := range withOp(second, fact.OpReject) {
			r.edge.add(f, Rejected, r.edge.state, r.edge.content)
		}
	}
	r.applySnapshotsBefore(endOfTime)
}

// bySecond yields the parts of a sorted list whose facts have one time. CloudTrail's times are whole seconds.
func bySecond(facts []*fact.Fact) iter.Seq[[]*fact.Fact] {
	return func(yield func([]*fact.Fact) bool) {
		for start := 0; start < len(facts); {
			end := start + 1
			for end < len(facts) && facts[end].Time.Equal(facts[start].Time) {
				end++
			}
			if !yield(facts[start:end]) {
				return
			}
			start = end
		}
	}
}

func withOp(facts []*fact.Fact, op fact.Op) []*fact.Fact {
	var some []*fact.Fact
	for _, f := range facts {
		if f.Op == op {
			some = append(some, f)
		}
	}
	return some
}

func hasOp(facts []*fact.Fact, ops ...fact.Op) bool {
	return slices.ContainsFunc(facts, func(f *fact.Fact) bool { return slices.Contains(ops, f.Op) })
}

// applyChanges applies the grants and removals of one second, whose order the log does not give.
//
// A removal only succeeds on an edge that is there. So the two alternate, counted back from the last removal, and
// grants to spare come first, where they only repeat one another. That leaves the question of how the second ended,
// which endOfSecond answers: one grant is kept for the end if it ended with the edge present.
func (r *edgeReplay) applyChanges(grants, removals []*fact.Fact) {
	end := r.endOfSecond(grants, removals)
	for i, removal := range removals {
		laterRemovals := len(removals) - i - 1
		grantsToKeep := laterRemovals
		if end == finding.Present {
			grantsToKeep++
		}
		for len(grants) > grantsToKeep {
			r.grant(grants[0])
			grants = grants[1:]
		}
		if laterRemovals == 0 && end == finding.Unknown {
			r.edge.add(removal, Removed, finding.Unknown, r.edge.content)
		} else {
			r.edge.remove(removal)
		}
	}
	for _, f := range grants {
		r.grant(f)
	}
}

func (r *edgeReplay) grant(f *fact.Fact) {
	content := contentOf(f.Document, f.Policy)
	content.Via = f.Via
	if failsIfPresent(f) || r.edge.state == finding.Unknown && takesNothing(f) {
		r.edge.startAfresh()
	}
	if r.settings.IsRestorer(f.Account, f.Actor) {
		r.edge.restore(f, content)
	} else {
		r.edge.grant(f, content)
	}
}

// failsIfPresent reports whether AWS refuses a call when its edge is already there. Such a call never repeats a grant.
func failsIfPresent(f *fact.Fact) bool {
	isPermission := f.Grant.Type() == fact.Statement && f.Holder.Kind() != fact.EventBus // a bus's is overwritten
	return isPermission || f.Event == "CreatePodIdentityAssociation" || f.Event == "AddRoleToInstanceProfile"
}

// takesNothing reports whether a call adds one statement, or creates a queue or a topic. If that exists, the call
// succeeds only with the policy that is there.
func takesNothing(f *fact.Fact) bool {
	edge := f.Grant.Type()
	return edge == fact.Statement || edge == fact.ResourcePolicy && strings.HasPrefix(f.Event, "Create")
}

// endOfSecond works out the state in which the grants and removals of one second left the edge. A removal came last
// if every grant was needed to give a removal something to remove. Otherwise only what comes later can tell.
func (r *edgeReplay) endOfSecond(grants, removals []*fact.Fact) finding.State {
	grantsNeeded := len(removals)
	if r.edge.state != finding.Absent {
		grantsNeeded-- // the first removal may have found the edge there
	}
	switch {
	case len(removals) == 0:
		return finding.Present
	case len(grants) <= grantsNeeded:
		return finding.Absent
	case r.edge.state != finding.Unknown && failsIfPresent(grants[0]): // so no grant is to spare
		return finding.Present
	default:
		return r.nextFound(removals[0].Time)
	}
}

// nextFound is the state in which the edge was next found after a time: by a snapshot that is late enough to trust,
// or by a removal that shares its second with no grant. A grant hides what it found.
func (r *edgeReplay) nextFound(t time.Time) finding.State {
	later := fact.Between(r.changes, t.Add(time.Nanosecond), endOfTime)
	nextChange := endOfTime
	if len(later) > 0 {
		nextChange = later[0].Time
	}
	snapshot := r.countSnapshotsBefore(t.Add(Staleness))
	if snapshot < r.countSnapshotsBefore(nextChange) {
		if r.firstSightingFrom(snapshot).snapshot == snapshot {
			return finding.Present
		}
		if r.snapshots[snapshot].Lists(r.edge.Grant) {
			return finding.Absent
		}
	}
	if len(later) == 0 || hasOp(fact.Between(later, nextChange, nextChange), fact.OpGrant) {
		return finding.Unknown
	}
	return finding.Present
}

func (r *edgeReplay) countSnapshotsBefore(t time.Time) int {
	return sort.Search(len(r.snapshots), func(i int) bool { return !r.snapshots[i].Time.Before(t) })
}

// firstSightingFrom returns the first sighting in a given snapshot or a later one. If there is none, the result's
// snapshot is past the last.
func (r *edgeReplay) firstSightingFrom(snapshot int) sighting {
	i := sort.Search(len(r.sightings), func(i int) bool { return r.sightings[i].snapshot >= snapshot })
	if i == len(r.sightings) {
		return sighting{snapshot: len(r.snapshots)}
	}
	return r.sightings[i]
}

// applySnapshotsBefore applies the snapshots that are still to do, up to a time. While the edge is absent it skips
// those that do not list it, so a short-lived grant does not pay for every snapshot that its holder ever had.
func (r *edgeReplay) applySnapshotsBefore(t time.Time) {
	end := r.countSnapshotsBefore(t)
	for r.nextSnapshot < end {
		seen := r.firstSightingFrom(r.nextSnapshot)
		isListed := seen.snapshot == r.nextSnapshot
		if !isListed && r.edge.state == finding.Absent {
			r.nextSnapshot = min(seen.snapshot, end)
			continue
		}
		f := r.snapshots[r.nextSnapshot]
		r.nextSnapshot++
		nothingKnown := len(r.edge.Steps) == 0 && r.edge.state == finding.Unknown
		switch {
		case !isListed && !f.Lists(r.edge.Grant):
		case mayBeStale(f, r.changes) && !nothingKnown:
		case isListed:
			r.edge.observePresent(f, contentSeen(seen.ObservedEdge))
		default:
			r.edge.observeAbsent(f)
		}
	}
}

// mayBeStale reports whether a snapshot is too close to one of some sorted changes to say which side of it it shows.
func mayBeStale(snapshot *fact.Fact, changes []*fact.Fact) bool {
	const reach = Staleness - time.Nanosecond
	return len(fact.Between(changes, snapshot.Time.Add(-reach), snapshot.Time.Add(reach))) > 0
}

// observePresent applies a snapshot that lists the edge. Where that contradicts the events, it is a change by an
// unknown actor. Such a step vanishes by itself if the real event arrives, since histories are always built anew.
func (e *Edge) observePresent(snapshot *fact.Fact, now Content) {
	switch {
	case e.state == finding.Absent:
		e.grant(snapshot, now)
	case e.state == finding.Unknown, now.known() && !e.content.known():
		e.add(snapshot, Seen, finding.Present, now)
	case now.known() && now.Key() != e.content.Key():
		e.grant(snapshot, now)
	}
}

// observeAbsent applies a snapshot that does not list the edge, which was not known to be absent.
func (e *Edge) observeAbsent(snapshot *fact.Fact) {
	if e.state == finding.Present {
		e.remove(snapshot)
	} else {
		e.add(snapshot, Seen, finding.Absent, Content{})
	}
}
