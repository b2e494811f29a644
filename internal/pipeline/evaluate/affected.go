package evaluate

import (
	"context"
	"maps"
	"slices"
	"time"

	"holdfast/internal/core/checkpoint"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/store"
)

// trigger adds a subject to those that will be judged, if there is time.
func (ev *evaluation) trigger(subject fact.Subject) *checkpoint.Trigger {
	if ev.triggers[subject] == nil {
		ev.triggers[subject], ev.optional[subject] = &checkpoint.Trigger{}, true
	}
	return ev.triggers[subject]
}

// require adds a subject to those that will be judged in any case.
func (ev *evaluation) require(subject fact.Subject) *checkpoint.Trigger {
	trigger := ev.trigger(subject)
	ev.optional[subject] = false
	return trigger
}

// search finds who must be judged for one job's tasks: the subjects of the new facts, and whoever has read a topic that
// one of them is now part of. It goes by the recorded reads alone, and knows nothing of the rules.
type search struct {
	*evaluation
	// spans has the times in which each topic's readers are wanted, for all the tasks, so that one request finds them.
	spans map[checkpoint.Topic]checkpoint.Read
	found map[checkpoint.Topic][]store.Reader
	// referred marks the readers in other accounts that have been given a task, by the time of its fact.
	referred map[fact.Subject]time.Time
}

func (ev *evaluation) newSearch(tasks []store.Task) *search {
	s := &search{
		evaluation: ev,
		spans:      map[checkpoint.Topic]checkpoint.Read{},
		found:      map[checkpoint.Topic][]store.Reader{},
		referred:   map[fact.Subject]time.Time{},
	}
	for _, task := range tasks {
		if task.Fact == nil || task.Referred {
			continue
		}
		for _, filing := range checkpoint.FilingsOf(task.Fact, ev.Settings.Windows) {
			span, known := s.spans[filing.Topic]
			if !known || task.Fact.Time.Before(span.From) {
				span.From = task.Fact.Time
			}
			if filing.LongestRead > 0 {
				span.To = finding.Later(span.To, task.Fact.Time.Add(filing.LongestRead))
			}
			s.spans[filing.Topic] = span
		}
	}
	return s
}

// follow adds the subjects that one task bears on.
func (s *search) follow(task store.Task) {
	f := task.Fact
	isNews := f != nil && !task.Referred
	if !isNews || s.bearsOnItsSubject(task) {
		s.source.Partition(task.Subject) // read now, so that it counts against the time for taking on tasks
		trigger := s.require(task.Subject)
		trigger.Refused = append(trigger.Refused, task.Refused...)
		trigger.Any = trigger.Any || len(task.Refused) == 0
		if f != nil {
			trigger.Facts = append(trigger.Facts, f)
		}
	}
	if !isNews {
		return
	}
	for _, filing := range checkpoint.FilingsOf(f, s.Settings.Windows) {
		for _, reader := range s.readersOf(filing.Topic) {
			if reader.Includes(f.Time) {
				s.tell(reader, f)
			}
		}
	}
}

// bearsOnItsSubject reports whether a new fact has its own subject judged. Listings and journals are only read.
//
// A cluster's RBAC is judged only for fights, and that means reading all its recent writes. So a write to an object
// that has had too few for a fight leaves it to a daily judgement, which keeps the cluster's checkpoint up to date.
func (s *search) bearsOnItsSubject(task store.Task) bool {
	f := task.Fact
	if f.Op != fact.OpRBAC {
		return f.Op != fact.OpList && task.Subject.Kind != fact.OfJournal
	}
	mayBeFight := store.Try(s.source, func(ctx context.Context) (bool, error) {
		return s.Store.HasMoreThan(ctx, fact.RBACObject(task.Subject, f.Grant), s.Settings.Windows.FlapCount)
	})
	const day = 24 * time.Hour
	daily := store.Task{Kind: store.Evaluate, Due: s.now.Truncate(day).Add(day), Account: s.account, Subject: task.Subject}
	isScheduled := slices.ContainsFunc(s.followUps, func(t store.Task) bool { return t.Subject == daily.Subject })
	if !mayBeFight && !isScheduled {
		s.followUps = append(s.followUps, daily)
	}
	return mayBeFight
}

func (s *search) readersOf(topic checkpoint.Topic) []store.Reader {
	readers, read := s.found[topic]
	if !read {
		readers = s.readers(topic, s.spans[topic].From, s.spans[topic].To)
		s.found[topic] = readers
	}
	return readers
}

// tell passes a new fact to one who would have read it.
func (s *search) tell(reader store.Reader, f *fact.Fact) {
	switch {
	case reader.Run != "":
		s.rechecked[reader.Run] = true
	case reader.Subject.Account == s.account:
		trigger := s.trigger(reader.Subject)
		trigger.Any = true
		trigger.Facts = append(trigger.Facts, f)
	default:
		if told, wasTold := s.referred[reader.Subject]; !wasTold || f.Time.Before(told) {
			s.referred[reader.Subject] = f.Time
			s.followUps = append(s.followUps, store.Referral(reader.Subject, f, s.now))
		}
	}
}

// recheck answers again the questions that were asked about a run, and has those judged whose answer has changed.
func (ev *evaluation) recheck(run string) {
	for _, reader := range ev.readers(checkpoint.SummaryTopic(ev.account, run), time.Time{}, time.Time{}) {
		asked := reader.Answer.Question
		current := checkpoint.Answer{Question: asked, Summary: ev.runs.Summarize(asked)}
		if reader.Outdated || !current.Same(*reader.Answer) {
			ev.outdated = append(ev.outdated, reader)
			trigger := ev.trigger(reader.Subject)
			trigger.Runs = append(trigger.Runs, asked.Change)
		}
	}
}

func (ev *evaluation) readers(topic checkpoint.Topic, from, to time.Time) []store.Reader {
	return store.Try(ev.source, func(ctx context.Context) ([]store.Reader, error) {
		return ev.Store.Readers(ctx, topic, from, to)
	})
}

// writeRunReaders records who was told what about which run, and what was read to tell them.
func (ev *evaluation) writeRunReaders(commit *store.Commit) {
	replacements := map[store.Key]*store.Reader{}
	for _, reader := range ev.outdated {
		replacements[reader.Key()] = nil
	}
	runs := maps.Clone(ev.rechecked)
	for _, subject := range ev.subjects() {
		recorded := &ev.source.Partition(subject).Checkpoint
		for _, answer := range ev.outcomes[subject].Answers {
			read := checkpoint.Read{Topic: checkpoint.SummaryTopic(ev.account, answer.Summary.ID)}
			reader := store.Reader{Read: read, Subject: subject, Answer: &answer}
			if _, replaces := replacements[reader.Key()]; replaces {
				replacements[reader.Key()] = &reader
			} else if !recorded.Has(answer) {
				commit.AddReader(reader)
				runs[answer.Summary.ID] = true
			}
		}
	}
	for _, reader := range ev.outdated {
		if ev.outcomes[reader.Subject] == nil { // it was put off, and its own judgement will record the new answer
			reader.Outdated = true
			commit.AddReader(reader)
			continue
		}
		commit.ReplaceReader(reader, replacements[reader.Key()])
	}
	for _, run := range slices.Sorted(maps.Keys(runs)) {
		for _, read := range ev.runs.Reads(run) {
			commit.AddReader(store.Reader{Read: read, Run: run})
		}
	}
}
