package scan

import (
	"maps"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/input/cloudtrail"
	"holdfast/internal/input/kubeaudit"
)

// tally is what one worker saw, apart from facts. Adding tallies in any order gives the same sum.
type tally struct {
	read              finding.Read
	accounts, regions map[string]bool // of CloudTrail records
	logs              map[kubeaudit.Log]bool
	// from and to span the records that are not dated after the clock, and future holds those that are.
	from, to time.Time
	future   future
	notes    map[string]bool
	warnings []string
	problems []problem
	uses     cloudtrail.RoleUse
	// logged has the refusals in workloads' own logs.
	logged *fact.Set

	outside    int // records that the scope left out
	omitted    int // changes whose parameters CloudTrail left out
	incomplete int // changes whose parameters an export left out
	textless   int // writes of a resource's policy whose text could not be read
	foreign    int // values that are not records
	callerless int // logged refusals that name no caller
	undated    int // logged refusals with no time
}

type problem struct{ input, cause string }

func newTally() *tally {
	return &tally{
		accounts: map[string]bool{},
		regions:  map[string]bool{},
		logs:     map[kubeaudit.Log]bool{},
		future:   future{},
		notes:    map[string]bool{},
		uses:     cloudtrail.RoleUse{},
		logged:   fact.NewSet(),
	}
}

func (t *tally) note(notes ...string) {
	for _, note := range notes {
		t.notes[note] = true
	}
}

// warn adds a note that is also one of the result's warnings.
func (t *tally) warn(note string) {
	t.note(note)
	t.warnings = append(t.warnings, finding.OneLine(note))
}

// span widens the tally's range of time to hold a moment, unless that is zero.
func (t *tally) span(when time.Time) {
	if when.IsZero() {
		return
	}
	if t.from.IsZero() || when.Before(t.from) {
		t.from = when
	}
	if t.to.IsZero() || when.After(t.to) {
		t.to = when
	}
}

func (t *tally) add(other *tally) {
	t.read.Files += other.read.Files
	t.read.Records += other.read.Records
	t.read.Skipped += other.read.Skipped
	t.read.Unreadable += other.read.Unreadable
	t.outside += other.outside
	t.omitted += other.omitted
	t.incomplete += other.incomplete
	t.textless += other.textless
	t.foreign += other.foreign
	t.callerless += other.callerless
	t.undated += other.undated
	maps.Copy(t.accounts, other.accounts)
	maps.Copy(t.regions, other.regions)
	maps.Copy(t.logs, other.logs)
	maps.Copy(t.notes, other.notes)
	t.uses.Merge(other.uses)
	for _, refusal := range sampled(other.logged) {
		t.logged.Add(refusal.Fact)
	}
	t.span(other.from)
	t.span(other.to)
	for _, s := range other.future {
		t.future.add(s)
	}
	t.problems = append(t.problems, other.problems...)
}
