// Package checkpoint lets the deployment judge a subject without reading all of its past. It is the one place that
// knows about settled history: the rules get facts, and cannot tell that older ones were left out.
//
// A subject's checkpoint has a watermark, about two flap windows behind the time at which it was written. Verdicts
// that ended before the watermark are final. Of the facts before it, only those that still say how things stand are
// kept. The next judgement reads those, and every fact since.
//
// A checkpoint is only a shortcut, and it checks itself in two ways. When it is written, the rules are run on what it
// keeps, and must give the same unfinished verdicts as they did on everything. When it is used, the rules must still
// say the same about the settled past. If either check fails, or a fact arrives that is dated in that past, the
// subject is judged on its whole history. So nothing here has to know what a rule depends on.
package checkpoint

import (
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
	// Watermark is the end of settled history. It is zero in format 1.
	Watermark time.Time `json:"watermark,omitzero"`
	// Digest sums up what the rules say about the settled past when they read this checkpoint. It is empty if the
	// checkpoint failed its check, and in format 1.
	Digest string `json:"digest,omitempty"`
	// Written is the time of the last judgement, and Reviewed that of the last one on the whole history.
	Written  time.Time `json:"written,omitzero"`
	Reviewed time.Time `json:"reviewed,omitzero"`

	// Facts stands in for the subject's facts up to Folded, which are not read again. Folded is zero for as long as
	// no fact has been left out.
	Facts  []*fact.Fact `json:"facts,omitempty"`
	Folded time.Time    `json:"folded,omitzero"`
	// Borrowed holds the facts of other subjects that an old, unfinished verdict rests on.
	Borrowed []*fact.Fact `json:"borrowed,omitempty"`

	// Denials holds those that verdicts rest on, since the table keeps denials for only days. The table has none
	// after DenialsUntil, which saves a read. Refused names what has been denied, as fact.Refused does.
	Denials      []*fact.Fact `json:"denials,omitempty"`
	DenialsUntil time.Time    `json:"denials_until,omitzero"`
	Refused      []string     `json:"refused,omitempty"`

	// Answers holds what the rules were told about runs, in order of key.
	Answers []Answer `json:"answers,omitempty"`
	// Stacks names, by event id, the stack behind each present grant, for when the grant's run has expired.
	Stacks map[string]owner.Name `json:"stacks,omitempty"`

	// Uses lists the other subjects that the judgement read. A fact of theirs calls for a new judgement, unless it is
	// dated after UsesUntil, which is set once the holder has been deleted.
	Uses      []fact.Subject `json:"uses,omitempty"`
	UsesUntil time.Time      `json:"uses_until,omitzero"`

	// Reads lists the parts of a cluster's RBAC that it read, which is not among Uses.
	Reads []Read `json:"reads,omitempty"`

	// Findings gives, for each finding with a verdict of this subject, when those verdicts end; zero if they have not.
	Findings map[string]time.Time `json:"claims,omitempty"`
	// Wake is when the subject's pending timer is due.
	Wake time.Time `json:"wake,omitzero"`
}

// IsFormat1 reports whether the checkpoint was written before there were watermarks, or never.
func (c *Checkpoint) IsFormat1() bool { return c.Watermark.IsZero() }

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

// exactFrom is the time from which the rules need every fact, to judge what came after a watermark.
func exactFrom(watermark time.Time, w settings.Windows) time.Time { return watermark.Add(-w.Context()) }

// lateUntil is the time up to which a new fact, or a new verdict, can change what a removal before the watermark
// was. A flap is the longest link between two removals.
func lateUntil(watermark time.Time, w settings.Windows) time.Time {
	return watermark.Add(w.Flap.D() + w.Context())
}
