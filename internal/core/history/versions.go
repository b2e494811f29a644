package history

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// recentVersion is how long before a snapshot a version may be dated and still count as a loss. Who held the
// policy then is only presumed, and the presumption weakens with age.
const recentVersion = 7 * 24 * time.Hour

// IsDated reports whether the step is a version that is known only from the date which IAM keeps for it.
func (s *Step) IsDated() bool { return s.Fact.Event == fact.DatedVersion }

// recall fills in the time before a policy's first fact from the versions that its first snapshot lists. It does
// nothing if the log has the policy's creation, or if the snapshot is of a later policy of the same name.
func (r *documentReplay) recall(facts []*fact.Fact) {
	at := slices.IndexFunc(facts, func(f *fact.Fact) bool { return f.Op == fact.OpObservePolicy && f.Document != "" })
	startsOrEnds := func(f *fact.Fact) bool { return f.Event == "CreatePolicy" || f.Op == fact.OpDeletePolicy }
	if at < 0 || slices.ContainsFunc(facts[:at], startsOrEnds) {
		return
	}
	snapshot, logged := facts[at], facts[:at]
	versions := versionsIn(snapshot)
	for _, v := range versions {
		r.versions[v.ID] = contentOfVersion(v)
	}

	until, past := snapshot.Time, defaultsUpTo(versions, snapshot.Version)
	choosesDefault := func(f *fact.Fact) bool { return f.Op == fact.OpDefaultVersion || f.Default }
	if i := slices.IndexFunc(logged, choosesDefault); i >= 0 {
		until, past = logged[i].Time, defaultsBefore(logged[i], versions, logged)
	} else if len(past) == 0 || len(logged) > 0 {
		past = []fact.PolicyVersion{{ID: snapshot.Version, Document: snapshot.Document}}
	}
	if len(past) > 0 {
		r.edge.Grant = snapshot.Grant
		r.replayPast(past, until, snapshot)
	}
}

// replayPast makes steps of the versions that were the default, one after another, until a time. It goes back only as
// far as their dates are known and in order. The text before the first step is a presumption.
func (r *documentReplay) replayPast(past []fact.PolicyVersion, until time.Time, snapshot *fact.Fact) {
	first, end := len(past)-1, until
	for first > 0 && !past[first].Created.IsZero() && past[first].Created.Before(end) {
		end = past[first].Created
		first--
	}
	oldest := &presumption{period: period{to: end}, state: finding.Present, content: contentOfVersion(past[first])}
	if created := past[first].Created; created.Before(end) {
		oldest.from = created
	}
	r.edge.presumption = oldest

	for _, v := range past[first+1:] {
		dated := &fact.Fact{
			ID: snapshot.ID + "-" + v.ID, Time: v.Created, Arrived: snapshot.Arrived, Origin: snapshot.Origin,
			Account: snapshot.Account, Event: fact.DatedVersion, Op: fact.OpObservePolicy, Actor: snapshot.Actor,
			Grant: snapshot.Grant, Version: v.ID, Document: v.Document,
		}
		step := r.write(dated, contentOfVersion(v))
		step.longAgo = snapshot.Time.Sub(v.Created) > recentVersion
	}
}

// write adds a change of the default version. The first one replaces the presumed text, if there is one.
func (r *documentReplay) write(f *fact.Fact, content Content) *Step {
	if p := r.edge.presumption; p != nil && len(r.edge.Steps) == 0 {
		r.edge.state, r.edge.content = p.state, p.content
	}
	return r.edge.grant(f, content)
}

// replacedPresumedText reports whether what the step overwrote is known only from a later snapshot.
func (s *Step) replacedPresumedText() bool {
	previous := s.Previous()
	if previous == nil {
		return s.edge.presumption != nil
	}
	return previous.IsDated()
}

// versionsIn lists all the versions in a snapshot, oldest first.
func versionsIn(snapshot *fact.Fact) []fact.PolicyVersion {
	recall := snapshot.Recalled()
	current := fact.PolicyVersion{ID: snapshot.Version, Document: snapshot.Document, Created: recall.Created}
	versions := append(slices.Clone(recall.Versions), current)
	slices.SortFunc(versions, func(a, b fact.PolicyVersion) int { return compareVersions(a.ID, b.ID) })
	return versions
}

// defaultsUpTo lists the versions that led up to the default one. It is empty if a newer version exists, since the
// default was then chosen by a rollback, of which IAM keeps no date.
func defaultsUpTo(versions []fact.PolicyVersion, current string) []fact.PolicyVersion {
	if versions[len(versions)-1].ID != current {
		return nil
	}
	return consecutive(versions)
}

// defaultsBefore lists the versions that led up to the log's first change of the default. Tools make each new version
// the default, so the one in force was the newest that is older than the log. The list is empty if that has been
// deleted, or if the change chose it, which shows that some other was in force.
func defaultsBefore(change *fact.Fact, versions []fact.PolicyVersion, logged []*fact.Fact) []fact.PolicyVersion {
	older := slices.DeleteFunc(slices.Clone(versions), func(v fact.PolicyVersion) bool {
		return v.Created.After(change.Time.Add(Staleness))
	})
	if i := slices.IndexFunc(logged, func(f *fact.Fact) bool { return f.Op == fact.OpVersion }); i >= 0 {
		wanted := numberWritten(logged[i], versions) - 1
		at := slices.IndexFunc(older, func(v fact.PolicyVersion) bool { return versionNumber(v.ID) == wanted })
		older = older[:at+1]
	}
	if len(older) == 0 || older[len(older)-1].ID == change.Version {
		return nil
	}
	return consecutive(older)
}

// numberWritten is the number of the version that a call wrote, or 0. An export may lack the response, which holds
// the id, and the version is then found by its text.
func numberWritten(write *fact.Fact, versions []fact.PolicyVersion) int {
	if write.Version != "" {
		return versionNumber(write.Version)
	}
	written := contentOf(write.Document, "")
	for _, v := range slices.Backward(versions) {
		if written.known() && contentOfVersion(v).Key() == written.Key() {
			return versionNumber(v.ID)
		}
	}
	return 0
}

// consecutive returns the end of a sorted list of versions, back to the first that is missing.
func consecutive(versions []fact.PolicyVersion) []fact.PolicyVersion {
	start := len(versions) - 1
	for start > 0 && versionNumber(versions[start-1].ID) == versionNumber(versions[start].ID)-1 {
		start--
	}
	return versions[start:]
}

// versionNumber is 3 for v3, and 0 for an id of any other form.
func versionNumber(id string) int {
	number, _ := strconv.Atoi(strings.TrimPrefix(id, "v"))
	return number
}

func contentOfVersion(v fact.PolicyVersion) Content {
	content := contentOf(v.Document, "")
	content.Version = v.ID
	return content
}
