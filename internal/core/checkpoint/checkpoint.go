// Package checkpoint lets the deployment judge a subject without reading all of its past. It is the one place that
// knows about settled history: the rules get facts, and cannot tell that older ones were left out.
//
// A subject's checkpoint has a watermark, about two days behind the time at which it was written. Verdicts that ended
// before the watermark are final. The checkpoint holds the facts that say how things stood then, those behind the
// verdicts that are still open, and when each action began to be denied. The next judgement replays those, and every
// fact since.
//
// A checkpoint is only a shortcut, and it checks itself in two ways. When it is written, the rules are run on what it
// keeps, and must give the same unfinished verdicts as they did on everything. When it is used, the rules must still
// say the same about the settled past. If either check fails, or a fact arrives that is dated in that past, the
// subject is judged on its whole history.
package checkpoint

import (
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/owner"
	"holdfast/internal/core/settings"
)

// Checkpoint is what one judgement leaves for the next one on the same subject. It never expires, and it holds the
// facts behind every edge's state and owner, so the facts themselves can. The zero value has the whole history judged.
// The JSON tags are the stored format.
type Checkpoint struct {
	// Watermark is the end of settled history.
	Watermark time.Time `json:"watermark,omitzero"`
	// Digest sums up what the rules say about the settled past when they read this checkpoint. Without one, the
	// checkpoint is not relied on, and the whole history is judged.
	Digest string `json:"digest,omitempty"`
	// OpenFlaps names the rounds of flaps that were open at the watermark. A last round stays open for the flap window,
	// unless another follows, and it then ends when its edge came back. In a slow flap that is before the watermark. Such
	// a round is given once more, and is no news about the settled past.
	OpenFlaps []string `json:"open_turns,omitempty"`
	// Written is the time of the last judgement, and Reviewed that of the last one on the whole history.
	Written  time.Time `json:"written,omitzero"`
	Reviewed time.Time `json:"reviewed,omitzero"`

	// Facts stands in for the subject's facts up to Folded, which are not read again. Folded is zero for as long as
	// no fact has been left out. The list also has the facts of other subjects that an open verdict rests on.
	Facts  []*fact.Fact `json:"facts,omitempty"`
	Folded time.Time    `json:"folded,omitzero"`
	// Removed gives, by a digest of each edge that has gone within the slow flap window, when it last did.
	Removed map[string]time.Time `json:"removed,omitempty"`
	// Denials holds those that verdicts rest on, and at least one of every action that has lately been denied.
	Denials []*fact.Fact `json:"denials,omitempty"`

	// Answers holds what the rules were told about runs, in order of key.
	Answers []Answer `json:"answers,omitempty"`
	// Stacks names, by event id, the stack behind each present grant, for when the grant's run has expired.
	Stacks map[string]owner.Name `json:"stacks,omitempty"`
	// Reads lists the other histories that the judgement rests on. A new fact in one calls for a new judgement.
	Reads []Read `json:"reads,omitempty"`

	// Findings gives, for each finding with a verdict of this subject, when those verdicts end; zero if they have not.
	Findings map[string]time.Time `json:"claims,omitempty"`
	// Wake is when the subject's pending timer is due.
	Wake time.Time `json:"wake,omitzero"`
}

// FactsOf returns the facts that the checkpoint holds of one subject.
func (c *Checkpoint) FactsOf(subject fact.Subject) []*fact.Fact {
	return slices.DeleteFunc(slices.Clone(c.Facts), func(f *fact.Fact) bool { return f.Subject() != subject })
}

// Watermarks say which of a subject's verdicts one judgement could change.
type Watermarks struct {
	// Settled makes final the verdicts that were over by then.
	Settled time.Time
	// DenialsExpired does the same for those that rest on denials, which are not kept for longer.
	DenialsExpired time.Time
	// Next is where Settled will stand once the judgement is committed.
	Next time.Time
}

// Final reports whether a verdict can no longer change.
func (w Watermarks) Final(v *finding.Verdict) bool {
	restsOnDenials := len(v.Denied) > 0
	return !v.OpenAt(w.Settled) || restsOnDenials && !v.OpenAt(w.DenialsExpired)
}

// lateness is how late a fact can arrive and still be judged from a checkpoint. It does not follow the flap window, so
// a longer one does not have more facts read.
const lateness = 26 * time.Hour

// lag is how far the watermark stays behind. A late fact can still change what happened a day before it.
func lag(w settings.Windows) time.Duration { return 2*lateness + w.Context() }

// lateUntil is the time up to which a new fact, or a new verdict, is taken to bear on what came before a watermark.
func lateUntil(watermark time.Time, w settings.Windows) time.Time {
	return watermark.Add(lag(w) - lateness)
}

// exactFrom is the time from which the rules need every fact, to judge what came after a watermark.
func exactFrom(watermark time.Time, w settings.Windows) time.Time { return watermark.Add(-w.Context()) }
