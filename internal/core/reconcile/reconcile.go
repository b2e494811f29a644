package reconcile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"holdfast/internal/core/checkpoint"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
)

// Input is one evaluation's view of an account.
type Input struct {
	// Stored holds every record that a judged subject has a verdict in, or whose incident has a fresh verdict.
	Stored []*Record
	// Fresh holds the verdicts of the Judged subjects that are not final.
	Fresh    []finding.Verdict
	Judged   map[fact.Subject]checkpoint.Watermarks
	Settings *settings.Settings
	Now      time.Time
	// Lookup returns the record that has an id, or nil.
	Lookup func(id string) *Record
	// Complete adds to a finding what its verdicts do not say, such as its restore attempts.
	Complete func(*finding.Finding)
}

// Change is what became of one record.
type Change struct {
	Record *Record
	Write  bool // it differs from what is stored
	Judged bool // its verdicts differ
	Alert  bool
}

// Reconcile replaces the judged subjects' verdicts and groups them all again. An incident that continues stored
// findings of its kind takes the oldest one's id, and a finding that no incident continues is withdrawn.
// Withdrawals come last in the result, so that what replaces them is stored first.
func Reconcile(in Input) []Change {
	stored := slices.Clone(in.Stored)
	slices.SortFunc(stored, func(a, b *Record) int {
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Finding.ID, b.Finding.ID))
	})
	verdicts, dismissed := setAsideDismissed(in.currentVerdicts(stored), stored)
	all := incidents(verdicts, in.Settings.Windows)
	records := continuedRecords(all, stored)
	taken := map[string]bool{}
	for _, r := range records {
		if r != nil {
			taken[r.Finding.ID] = true
		}
	}

	var changes []Change
	for i, inc := range all {
		if records[i] == nil {
			records[i] = in.newRecord(inc, taken)
			taken[records[i].Finding.ID] = true
		}
		changes = append(changes, in.update(records[i], inc))
	}
	standing := slices.Clip(changes)
	for _, r := range stored {
		switch {
		case taken[r.Finding.ID] || len(r.Verdicts) == 0:
		case len(dismissed[r]) > 0:
			changes = append(changes, in.update(r, inOrder(dismissed[r])))
		default:
			changes = append(changes, withdraw(r, standing))
		}
	}
	return changes
}

func inOrder(inc incident) incident {
	slices.SortFunc(inc, func(a, b finding.Verdict) int {
		return cmp.Or(a.First.Compare(b.First), cmp.Compare(a.Key(), b.Key()))
	})
	return inc
}

// continuedRecords gives each incident the oldest record that it continues, or nil. No record goes to two incidents.
func continuedRecords(all []incident, oldestFirst []*Record) []*Record {
	records := make([]*Record, len(all))
	for _, r := range oldestFirst {
		if r.dismissed() || len(r.Verdicts) == 0 {
			continue
		}
		continues := continuationOf(r)
		for i, inc := range all {
			if records[i] == nil && inc[0].Kind == r.Finding.Kind && slices.ContainsFunc(inc, continues) {
				records[i] = r
				break
			}
		}
	}
	return records
}

// continuationOf returns a test for the verdicts that a record has, or that belong to its incident: the same run, or
// the same holder or cluster at the same time.
func continuationOf(r *Record) func(finding.Verdict) bool {
	keys, incidentKeys := map[string]bool{}, map[string]bool{}
	for i := range r.Verdicts {
		keys[r.Verdicts[i].Key()] = true
		incidentKeys[IncidentKey(&r.Verdicts[i])] = true
	}
	return func(v finding.Verdict) bool {
		overlaps := !v.First.After(r.Finding.LastSeen) && !v.Seen.Before(r.Finding.FirstSeen)
		sameIncident := incidentKeys[IncidentKey(&v)] && (v.IsRun() || overlaps)
		return keys[v.Key()] || sameIncident
	}
}

// newRecord gives a new incident its record. If the same incident was withdrawn before, that record stands again.
func (in Input) newRecord(inc incident, taken map[string]bool) *Record {
	for attempt := 0; ; attempt++ {
		id := inc.id(attempt)
		if taken[id] {
			continue
		}
		r := in.Lookup(id)
		if r == nil {
			return &Record{Finding: finding.Finding{ID: id, Revision: 1}, Created: in.Now}
		}
		if len(r.Verdicts) == 0 && !r.dismissed() {
			return r
		}
	}
}

// update writes an incident into a record.
func (in Input) update(old *Record, inc incident) Change {
	r := *old
	r.Finding, r.Verdicts = old.carry(inc.finding(in.Settings, in.Now)), in.sumFlaps(inc)
	change := Change{Record: &r, Judged: !sameJSON(old.Verdicts, r.Verdicts)}
	if !old.dismissed() {
		in.Complete(&r.Finding)
		change.Alert = r.announce()
	}
	was, is := &old.Finding, &r.Finding
	change.Write = change.Judged || change.Alert || is.Status != was.Status || is.Muted != was.Muted ||
		len(is.Restores) != len(was.Restores)
	return change
}

func sameJSON(a, b []finding.Verdict) bool {
	textA, _ := json.Marshal(a) // verdicts hold nothing that can fail
	textB, _ := json.Marshal(b)
	return bytes.Equal(textA, textB)
}

// withdraw empties a record whose verdicts are gone, and names the standing finding that has taken its loss, if any.
// A dismissed finding stays dismissed, and nobody is told.
func withdraw(old *Record, standing []Change) Change {
	r := *old
	r.Verdicts = nil
	if old.dismissed() {
		return Change{Record: &r, Write: true}
	}
	first := &old.Verdicts[0]
	takesOver := func(v finding.Verdict) bool {
		sameIncident := IncidentKey(&v) == IncidentKey(first)
		return v.Holder.Key() == first.Holder.Key() && (sameIncident || v.Covers(first.Edge(), first.First))
	}
	for _, change := range standing {
		if slices.ContainsFunc(change.Record.Verdicts, takesOver) {
			r.Finding.ReplacedBy = change.Record.Finding.ID
		}
	}
	r.Finding.Status = finding.Withdrawn
	r.Finding.Losses = slices.Clone(r.Finding.Losses)
	for i := range r.Finding.Losses {
		r.Finding.Losses[i].Command, r.Finding.Losses[i].Steps = "", nil
	}
	return Change{Record: &r, Write: true, Alert: r.announce()}
}
