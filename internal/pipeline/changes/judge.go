// Package changes works out the runs' net changes from the table, for `holdfast changes` and for the daily summary.
// Nothing is stored of a change: it follows from the histories of the subjects that a window's facts touched.
package changes

import (
	"context"
	"slices"
	"time"

	"holdfast/internal/core/checkpoint"
	"holdfast/internal/core/detect"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/owner"
	"holdfast/internal/core/settings"
	"holdfast/internal/store"
)

// Reader is the part of the table that a Judge reads.
type Reader interface {
	store.SourceReader
	Readers(ctx context.Context, topic checkpoint.Topic, from, to time.Time) ([]store.Reader, error)
}

// Judge applies the rules to subjects in the table, and reads each thing once. Check Source.Err before trusting what it
// gave. It is not safe for concurrent use.
type Judge struct {
	Source *store.Source

	reader   Reader
	runs     owner.Runs
	settings *settings.Settings
	now      time.Time
	folded   map[foldKey][]*fact.Fact
}

// foldKey names a history as it is for a window that starts at some time.
type foldKey struct {
	subject fact.Subject
	since   time.Time
}

// NewJudge returns a judge for one piece of work.
func NewJudge(ctx context.Context, reader Reader, s *settings.Settings, now time.Time) *Judge {
	source := store.NewSource(ctx, reader)
	return &Judge{source, reader, owner.NewSummarizer(source, s), s, now, map[foldKey][]*fact.Fact{}}
}

// Detector returns a detector that lists one subject's changes.
func (j *Judge) Detector(subject fact.Subject, listing detect.Listing) *detect.Detector {
	source := window{j, subject, listing.Since.Add(-j.settings.Windows.Context())}
	detector := detect.New(source, j.runs, j.settings, j.now)
	listing.Runs = j.Source
	detector.Listing = &listing
	return detector
}

// window is a fact.Source for the judgement of one subject, which has every fact from some time on.
type window struct {
	*Judge
	judged fact.Subject
	since  time.Time
}

func (w window) Denials(subject fact.Subject) []*fact.Fact { return w.Source.Denials(subject) }

// History adds the facts that the judged subject's checkpoint keeps of another, for the sake of its older verdicts.
func (w window) History(subject fact.Subject) []*fact.Fact {
	facts := w.ownHistory(subject)
	if subject == w.judged {
		return facts
	}
	if borrowed := w.Source.Partition(w.judged).Checkpoint.FactsOf(subject); len(borrowed) > 0 {
		return fact.Merge(facts, borrowed)
	}
	return facts
}

// ownHistory starts from the subject's checkpoint, unless that stands in for facts in the window. The history is then
// read whole, and what came long before the window is folded as a checkpoint of that time would have it. Otherwise the
// rules would judge every old loss too, and read the run of each.
func (w window) ownHistory(subject fact.Subject) []*fact.Fact {
	if recent := w.Source.Partition(subject); !recent.Checkpoint.Folded.After(w.since) {
		return recent.Facts
	}
	key := foldKey{subject, w.since}
	if facts, isFolded := w.folded[key]; isFolded {
		return facts
	}
	windows := w.settings.Windows
	needs := history.Needs{Until: w.since.Add(-windows.Reach()), Changes: windows.FlapChanges()}
	needs.GoneSince = needs.Until.Add(-time.Duration(windows.FlapCount) * windows.SlowFlap.D())
	whole := w.Source.HistorySince(subject, w.since)
	settled := fact.Between(whole, time.Time{}, needs.Until)
	w.folded[key] = slices.Concat(history.Standing(whole, needs, w, w.settings), whole[len(settled):])
	return w.folded[key]
}

// Readers lists, in order, the subjects whose judgements have read a history that one of some facts is in. Those are a
// managed policy's holders, a group's members, and the roles and resources whose policies name a principal.
func (j *Judge) Readers(facts []*fact.Fact) []fact.Subject {
	var subjects []fact.Subject
	asked := map[checkpoint.Topic]bool{}
	for _, f := range slices.SortedFunc(slices.Values(facts), fact.Compare) {
		for _, filing := range checkpoint.FilingsOf(f, j.settings.Windows) {
			isHistory := filing.LongestRead == 0
			if isHistory && !asked[filing.Topic] {
				asked[filing.Topic] = true
				subjects = append(subjects, j.readersOf(filing.Topic, f.Time)...)
			}
		}
	}
	return distinct(subjects)
}

// maxReferrers bounds the subjects that are judged for what they say of one principal.
const maxReferrers = 50

// References finds what runs as, or names, the principals that lost something in some changes.
func (j *Judge) References(parts []finding.HolderChange) []finding.Reference {
	var losers []fact.Subject
	for _, part := range parts {
		for _, row := range part.Lost {
			if kind := row.Holder.Kind(); row.Holder != finding.AnyHolder && (kind == fact.Role || kind == fact.User) {
				losers = append(losers, fact.HolderSubject(part.Account, row.Holder))
			}
		}
	}
	losers = distinct(losers)
	referrers := slices.Clone(losers) // a role's own history has its instance profiles
	for _, loser := range losers {
		readers := distinct(j.readersOf(checkpoint.ReferencesTopic(loser), j.now))
		referrers = append(referrers, readers[:min(len(readers), maxReferrers)]...)
	}
	var references []finding.Reference
	for _, subject := range distinct(referrers) {
		references = append(references, j.Detector(subject, detect.Listing{Since: j.now}).Judge(subject).References...)
	}
	return references
}

func (j *Judge) readersOf(topic checkpoint.Topic, since time.Time) []fact.Subject {
	readers := store.Try(j.Source, func(ctx context.Context) ([]store.Reader, error) {
		return j.reader.Readers(ctx, topic, since, time.Time{})
	})
	var subjects []fact.Subject
	for _, reader := range readers {
		if reader.Run == "" {
			subjects = append(subjects, reader.Subject)
		}
	}
	return subjects
}

func distinct(subjects []fact.Subject) []fact.Subject {
	slices.SortFunc(subjects, fact.CompareSubjects)
	return slices.Compact(subjects)
}

// Add joins to one result what reconcile.Changes needs of another.
func Add(all *detect.Result, one detect.Result) {
	all.Verdicts = append(all.Verdicts, one.Verdicts...)
	all.Changes = append(all.Changes, one.Changes...)
	all.References = append(all.References, one.References...)
	all.Held = append(all.Held, one.Held...)
	all.Unread = append(all.Unread, one.Unread...)
}
