package checkpoint

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/owner"
	"holdfast/internal/core/settings"
)

// Answer is a question about a run, with what the rules were told.
type Answer struct {
	owner.Question
	Summary owner.RunSummary `json:"summary"`
}

// Key identifies the question among a subject's.
func (a Answer) Key() string { return questionKey(a.Question) }

func questionKey(q owner.Question) string { return q.Change.ID + "#" + q.GrantingRun }

// Same reports whether two answers to one question say the same.
func (a Answer) Same(other Answer) bool { return digestOf(a.Summary) == digestOf(other.Summary) }

// Has reports whether the checkpoint holds the same answer to the same question.
func (c *Checkpoint) Has(answer Answer) bool {
	i, found := slices.BinarySearchFunc(c.Answers, answer.Key(), func(a Answer, key string) int {
		return strings.Compare(a.Key(), key)
	})
	return found && c.Answers[i].Same(answer)
}

func digestOf[T any](value T) string {
	text, _ := json.Marshal(value) // facts and verdicts hold nothing that can fail
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:12])
}

// RunRecorder is an owner.Runs that notes, for each run, what was read to summarize it.
//
// A run stands between facts and the subjects that ask about it. A new fact in what a run read has the run's questions
// answered again, and only a subject whose answer has changed is judged again. That is what keeps a sweep over 500
// roles linear: one more removal lengthens the run, and changes nobody's answer.
type RunRecorder struct {
	source   fact.RunSource
	settings *settings.Settings
	finder   *owner.Summarizer
	runs     map[string]recordedRun
}

// recordedRun has a summarizer to itself. A shared one would answer from memory, and its reads would go unrecorded.
type recordedRun struct {
	*owner.Summarizer
	source *recordingSource
}

// NewRunRecorder returns a recorder for the runs of one account.
func NewRunRecorder(source fact.RunSource, s *settings.Settings) *RunRecorder {
	return &RunRecorder{source, s, owner.NewSummarizer(source, s), map[string]recordedRun{}}
}

// Summarize implements owner.Runs.
func (r *RunRecorder) Summarize(q owner.Question) owner.RunSummary {
	id := r.finder.RunID(q.Change)
	run, known := r.runs[id]
	if !known {
		source := &recordingSource{r.source, map[Topic][]Read{}}
		run = recordedRun{owner.NewSummarizer(source, r.settings), source}
		r.runs[id] = run
	}
	return run.Summarize(q)
}

// Reads lists, in order, what has been read to answer the questions about one run.
func (r *RunRecorder) Reads(run string) []Read {
	recorded, known := r.runs[run]
	if !known {
		return nil
	}
	var reads []Read
	for _, topic := range slices.Sorted(maps.Keys(recorded.source.reads)) {
		reads = append(reads, recorded.source.reads[topic]...)
	}
	return reads
}

// sortedAnswers joins two sets of answers, in order of key.
func sortedAnswers(byKey map[string]Answer, more []Answer) []Answer {
	all := maps.Clone(byKey)
	for _, answer := range more {
		all[answer.Key()] = answer
	}
	var sorted []Answer
	for _, key := range slices.Sorted(maps.Keys(all)) {
		sorted = append(sorted, all[key])
	}
	return sorted
}
