package store

import (
	"time"

	"holdfast/internal/core/fact"
)

// Search is the kind of task that searches workloads' logs for what Subject's changes have broken.
const Search TaskKind = "search"

// searchRounds is how long after a change each search comes. The first leaves a workload time to be refused and to log
// that, and leaves the refusal time to settle and be judged, within five minutes of the change. The last is for a job
// that runs daily.
var searchRounds = []time.Duration{150 * time.Second, 10 * time.Minute, time.Hour, 4 * time.Hour, 25 * time.Hour}

// SearchProgress is what one round of a search leaves for the next.
type SearchProgress struct {
	// Changed starts the tick whose changes the search is about.
	Changed time.Time `json:"changed"`
	// Reached is how far the logs have been read, and is zero at first.
	Reached time.Time `json:"reached,omitzero"`
	// Tries counts this round's attempts that were throttled or got no answer.
	Tries int `json:"tries,omitempty"`
	// Told means that people have been told that the search does not work.
	Told bool `json:"told,omitempty"`
}

// NewSearch is the first round for a change to a subject. The changes of one tick write the same task.
func NewSearch(subject fact.Subject, changed, now time.Time) Task {
	progress := SearchProgress{Changed: changed.UTC().Truncate(Tick)}
	due := progress.Changed.Add(searchRounds[0])
	if due.Before(now) { // the event came late
		due = now
	}
	return Task{Kind: Search, Due: due, Account: subject.Account, Subject: subject, Search: progress}
}

// NextRound is when the first round after a time is due. It is zero if there is none.
func (p SearchProgress) NextRound(after time.Time) time.Time {
	for _, round := range searchRounds {
		if due := p.Changed.Add(round); due.After(after) {
			return due
		}
	}
	return time.Time{}
}
