package evaluate

import (
	"context"
	"maps"
	"slices"
	"time"

	"holdfast/internal/core/checkpoint"
	"holdfast/internal/core/fact"
	"holdfast/internal/store"
)

// trigger adds a subject to those that will be judged.
func (ev *evaluation) trigger(subject fact.Subject) *checkpoint.Trigger {
	if ev.triggers[subject] == nil {
		ev.triggers[subject] = &checkpoint.Trigger{}
	}
	return ev.triggers[subject]
}

func (ev *evaluation) triggerBy(subject fact.Subject, facts ...*fact.Fact) {
	trigger := ev.trigger(subject)
	trigger.Facts = append(trigger.Facts, facts...)
}

// findAffected works out who must be judged: the subjects of the new facts, and whoever has read a topic that one of
// them is now part of. It goes by the recorded reads alone, and knows nothing of the rules.
func (ev *evaluation) findAffected() {
	news := map[checkpoint.Topic][]*fact.Fact{}
	longestRead := map[checkpoint.Topic]time.Duration{}
	for _, task := range ev.tasks {
		f := task.Fact
		if f == nil {
			ev.trigger(task.Subject)
			continue
		}
		if task.Referred {
			ev.triggerBy(task.Subject, f)
			continue
		}
		isJudged := f.Op != fact.OpList && task.Subject.Kind != fact.OfJournal // the rest are only read
		if isJudged {
			ev.triggerBy(task.Subject, f)
		}
		for _, filing := range checkpoint.FilingsOf(f, ev.Settings.Windows) {
			news[filing.Topic] = append(news[filing.Topic], f)
			longestRead[filing.Topic] = filing.LongestRead
		}
	}

	for _, subject := range ev.subjects() {
		facts := news[checkpoint.HistoryTopic(subject)]
		for _, reader := range ev.source.Partition(subject).Format1Readers {
			ev.triggerBy(reader, facts...)
		}
	}
	for _, topic := range slices.Sorted(maps.Keys(news)) {
		ev.notifyReaders(topic, fact.Merge(news[topic]), longestRead[topic])
	}
}

// notifyReaders passes a topic's new facts, which are sorted, to those that would have read them.
func (ev *evaluation) notifyReaders(topic checkpoint.Topic, facts []*fact.Fact, longestRead time.Duration) {
	var latestEnd time.Time
	if longestRead > 0 {
		latestEnd = facts[len(facts)-1].Time.Add(longestRead)
	}
	for _, reader := range ev.readers(topic, facts[0].Time, latestEnd) {
		missed := slices.DeleteFunc(slices.Clone(facts), func(f *fact.Fact) bool { return !reader.Includes(f.Time) })
		switch {
		case len(missed) == 0:
		case reader.Run != "":
			ev.recheck(reader.Run)
		case reader.Subject.Account != ev.account:
			ev.referrals = append(ev.referrals, store.Referral(reader.Subject, missed[0], ev.now))
		default:
			ev.triggerBy(reader.Subject, missed...)
		}
	}
}

// recheck answers again the questions that were asked about a run, and has those judged whose answer has changed.
func (ev *evaluation) recheck(run string) {
	if ev.rechecked[run] {
		return
	}
	ev.rechecked[run] = true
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
		commit.ReplaceReader(reader, replacements[reader.Key()])
	}
	for _, run := range slices.Sorted(maps.Keys(runs)) {
		for _, read := range ev.runs.Reads(run) {
			commit.AddReader(store.Reader{Read: read, Run: run})
		}
	}
}
