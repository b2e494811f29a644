package history

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
)

// This file finds, for Standing, the edges of each kind of subject, and the little that its replay knows besides.

// withHistory is a source in which one subject has some given facts.
type withHistory struct {
	fact.Source
	facts []*fact.Fact
}

func (s withHistory) History(subject fact.Subject) []*fact.Fact {
	if subject == s.facts[0].Subject() {
		return s.facts
	}
	return s.Source.History(subject)
}

// holder keeps the facts of a principal, a resource or a workload. It gives them as the replay has completed them,
// since what a call left unsaid may have come from one that is not kept.
func (k keeper) holder(facts []*fact.Fact, others fact.Source) []*fact.Fact {
	timeline := NewIndex(withHistory{others, facts}, k.settings).Timeline(facts[0].Subject())
	k.timeline(timeline)
	completed := map[string]*fact.Fact{}
	for _, life := range timeline {
		for _, f := range life.Facts {
			completed[f.ID] = f
		}
	}
	kept := k.keptOf(facts)
	for i, f := range kept {
		kept[i] = cmp.Or(completed[f.ID], f)
	}
	return kept
}

// timeline keeps the holder's latest lifetime, and the others that reach a moment, ended lately or have a fact that
// is kept.
func (k keeper) timeline(tl Timeline) {
	begun := tl[:tl.countStarted(k.Until)]
	previousKept := false
	for i, life := range begun {
		lasted := period{life.Facts[0].Time, life.period().to}
		isRecent := i == len(begun)-1 || lasted.to.After(k.GoneSince)
		isWanted := isRecent || k.hasMomentIn(lasted) || slices.ContainsFunc(life.Facts, k.isKept)
		if isWanted {
			k.within(life, previousKept).lifetime(life)
		}
		previousKept = isWanted
	}
}

// within fits the needs to one lifetime. A replacement compares what a holder had when its teardown began with what its
// successor first got, so both of those are kept.
func (k keeper) within(life *Lifetime, previousKept bool) keeper {
	k.Moments, k.snapshots = slices.Clone(k.Moments), withOp(life.Facts, fact.OpObserve)
	if life.Ended != nil && !life.Ended.Time.After(k.Until) {
		k.GoneSince = life.Ended.Time.Add(-k.settings.Windows.Survive.D())
	}
	for _, e := range life.Edges {
		first := life.firstPresent(e.Grant)
		if previousKept && first != nil && life.Previous.Edge(e.Grant) != nil {
			k.Moments = append(k.Moments, first.Time())
		}
	}
	slices.SortFunc(k.Moments, time.Time.Compare)
	return k
}

func (k keeper) lifetime(life *Lifetime) {
	k.keep(life.Created, life.Ended)
	k.latest(life.Facts, attributesOf)
	done := map[*Edge]bool{}
	wanted := slices.DeleteFunc(slices.Clone(life.Edges), func(e *Edge) bool {
		return !k.matters(e) && (life.Ended != nil || !k.awaitsReturn(e))
	})
	// A snapshot or a list that is kept for one edge shows others too. Those must not seem to be there still.
	for {
		for _, e := range wanted {
			k.edge(e)
			done[e] = true
		}
		for _, snapshot := range k.keptOf(k.snapshots) { // a call that close to one says not to believe it
			k.keep(fact.Between(life.Facts, snapshot.Time.Add(-Staleness), snapshot.Time.Add(Staleness))...)
		}
		wanted = slices.DeleteFunc(k.edgesShown(life), func(e *Edge) bool { return e == nil || done[e] })
		if len(wanted) == 0 {
			return
		}
	}
}

// edgesShown lists the lifetime's edges that are there at some time, going by the facts that are kept so far.
func (k keeper) edgesShown(life *Lifetime) []*Edge {
	var shown []*Edge
	for _, shortened := range NewTimeline(fact.Merge(k.keptOf(life.Facts)), k.settings) {
		for _, e := range shortened.Edges {
			if shortened.firstPresent(e.Grant) != nil {
				shown = append(shown, life.Edge(e.Grant))
			}
		}
	}
	return shown
}

// attributesOf names what a fact says of its holder, apart from the steps of its edges.
func attributesOf(f *fact.Fact) []string {
	switch {
	case f.Op == fact.OpTag, f.Op == fact.OpUntag:
		var tags []string
		for key := range f.Tags {
			tags = append(tags, "tag "+strings.ToLower(key))
		}
		return tags
	case f.Op == fact.OpAllow:
		return []string{f.Event + " by " + string(f.Client.AllowedBy.Binding)}
	case f.Call != nil:
		return []string{"use " + f.Call.Kind()}
	case f.Grant == "", f.Op == fact.OpSet:
		return []string{string(f.Op) + " " + string(f.Grant)}
	default:
		return nil
	}
}

func byOperation(f *fact.Fact) []string { return []string{string(f.Op)} }

// document keeps a managed policy's text, and the versions that the default can still return to.
func (k keeper) document(facts []*fact.Fact) []*fact.Fact {
	k.edge(newDocument(facts))
	k.latest(facts, byOperation)
	earlier := k.upToCut(facts)
	if snapshots := withOp(earlier, fact.OpObservePolicy); len(snapshots) > 0 {
		k.keep(snapshots[0]) // it lists the versions from before the log
	}
	texts, deletions := map[string]*fact.Fact{}, map[string]*fact.Fact{}
	for _, f := range earlier {
		switch {
		case f.Op == fact.OpDeletePolicy:
			clear(texts)
			clear(deletions)
		case f.Op == fact.OpDeleteVersion:
			deletions[f.Version] = f
		case f.Document != "" && texts[f.Version] == nil:
			texts[f.Version] = f
		}
		if f.Op == fact.OpDefaultVersion && k.isKept(f) {
			k.keep(texts[f.Version])
		}
	}
	for version, text := range texts {
		if deletions[version] == nil && text.Grant.IsCustomerManaged() {
			k.keep(text)
		}
	}
	for _, f := range k.keptOf(facts) {
		k.keep(deletions[f.Version])
	}
	return k.keptOf(facts)
}

// objects keeps a cluster's roles and bindings.
func (k keeper) objects(facts []*fact.Fact) []*fact.Fact {
	for _, e := range newObjects(facts).edges {
		if k.matters(e) {
			k.edge(e)
		}
	}
	return k.keptOf(facts)
}

// cluster keeps each principal's way into a cluster, and the parts of its access entry.
func (k keeper) cluster(all []*fact.Fact, others fact.Source) []*fact.Fact {
	facts := all
	for _, deletion := range withOp(all, fact.OpDeleteCluster) {
		if deletion.Time.Before(k.Moments[0].Add(-Staleness)) {
			facts = fact.Between(all, deletion.Time, endOfTime)
		}
	}
	calls := map[string][]*fact.Fact{} // on entries, by principal; the rest are under the empty name
	for _, f := range facts {
		calls[principalKey(f.HolderARN)] = append(calls[principalKey(f.HolderARN)], f)
	}
	k.latest(calls[""], byOperation)

	known := map[string]bool{}
	writes := withOp(k.upToCut(facts), fact.OpAuthWrite)
	for _, f := range k.keptOf(writes) {
		maps.Copy(known, principalsIn(f.Auth))
	}
	for _, access := range NewIndex(withHistory{others, facts}, k.settings).Accesses(facts[0].Subject(), nil) {
		principal := principalKey(access.ARN)
		if known[principal] || k.matters(access.edge) || k.awaitsReturn(access.edge) {
			known[principal] = true
			k.edge(access.edge)
			k.entry(calls[principal])
		}
	}
	k.earlierWrites(facts, writes)

	kept := k.keptOf(facts)
	for i, f := range kept {
		if f.Op == fact.OpAuthWrite {
			kept[i] = onlyNaming(f, known)
		}
	}
	return kept
}

func principalKey(arn string) string { return strings.ToLower(fact.PlainARN(arn)) }

// entry keeps the lifetimes of one principal's access entry.
func (k keeper) entry(facts []*fact.Fact) {
	k.latest(facts, byOperation) // a call on an entry can change the granter without making a step
	var calls []*fact.Fact
	for _, f := range facts {
		if call := asHoldersCall(f); call != nil {
			calls = append(calls, call)
		}
	}
	k.timeline(NewTimeline(calls, k.settings))
}

// earlierWrites keeps the write of aws-auth that was in force before each fact that is kept, since it says who was
// mapped until then. EKS logs the create with no body, so that is kept with the writes up to the first that shows what
// it held.
func (k keeper) earlierWrites(facts, writes []*fact.Fact) {
	for _, f := range k.keptOf(facts) {
		if earlier := fact.Between(writes, time.Time{}, justBefore(f.Time)); len(earlier) > 0 {
			k.keep(earlier[len(earlier)-1])
		}
	}
	var unread []*fact.Fact
	for _, f := range writes {
		if f.Auth.Created {
			unread = []*fact.Fact{f}
		} else if len(unread) > 0 && unread[len(unread)-1].Auth.Unknown {
			unread = append(unread, f)
		}
	}
	k.keep(unread...)
}

func principalsIn(auth *fact.AuthMap) map[string]bool {
	named := map[string]bool{}
	for _, m := range auth.Mappings {
		named[principalKey(m.ARN)] = true
	}
	for _, m := range auth.Ignored {
		named[principalKey(m.ARN)] = true
	}
	return named
}

// onlyNaming copies a write of aws-auth without the principals that are forgotten. To keep their removals instead would
// keep every write of a cluster whose node roles are replaced one after another.
func onlyNaming(write *fact.Fact, known map[string]bool) *fact.Fact {
	isForgotten := func(m fact.Mapping) bool { return !known[principalKey(m.ARN)] }
	shortened, auth := *write, *write.Auth
	auth.Mappings = slices.DeleteFunc(slices.Clone(auth.Mappings), isForgotten)
	auth.Ignored = slices.DeleteFunc(slices.Clone(auth.Ignored), func(m fact.IgnoredMapping) bool {
		return isForgotten(m.Mapping)
	})
	shortened.Auth = &auth
	return &shortened
}
