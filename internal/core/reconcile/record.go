package reconcile

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
)

// Record is a stored finding.
type Record struct {
	Finding  finding.Finding
	Verdicts []finding.Verdict
	Created  time.Time
	// Alerted is the signature of the last alert, and empty if there has been none.
	Alerted string
}

// At is the finding with every loss and timeline, and its durations brought up to a time.
func (r *Record) At(s *settings.Settings, now time.Time) finding.Finding {
	if len(r.Verdicts) == 0 {
		return r.Finding
	}
	f := r.carry(incident(r.Verdicts).finding(s, now))
	f.Muted, f.AccountName = r.Finding.Muted, r.Finding.AccountName
	return f
}

// carry gives a freshly assembled finding what only the record knows.
func (r *Record) carry(f finding.Finding) finding.Finding {
	f.ID, f.Revision, f.Restores, f.Dismissal = r.Finding.ID, r.Finding.Revision, r.Finding.Restores, r.Finding.Dismissal
	if r.Finding.Status == finding.Dismissed {
		f.Status = finding.Dismissed
	}
	return f
}

// signature changes exactly when an alert is due: with the set of edges, the severity, the status, or a restore.
func (r *Record) signature() string {
	var edges []string
	for i := range r.Verdicts {
		edges = append(edges, r.Verdicts[i].Edge())
	}
	slices.Sort(edges)
	restores, _ := json.Marshal(r.Finding.Restores)
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %s %s %s", slices.Compact(edges), r.Finding.Severity, r.Finding.Status, restores))
	return hex.EncodeToString(sum[:8])
}

// announce decides whether the record as it now stands calls for an alert, and if so takes the next revision.
func (r *Record) announce() bool {
	signature := r.signature()
	// What nobody has heard of stays unsaid if it is withdrawn or dismissed, or if it lies wholly in imported logs.
	unheard := r.Alerted == "" && (r.Finding.Status == finding.Dismissed ||
		!slices.ContainsFunc(r.Verdicts, func(v finding.Verdict) bool { return !v.Imported }))
	if signature == r.Alerted || unheard || r.Finding.Muted != "" {
		return false
	}
	if r.Alerted != "" {
		r.Finding.Revision++
	}
	r.Alerted = signature
	return true
}

// Dismiss closes the finding for good. It reports whether subscribers, having heard of it, should hear this last word.
func (r *Record) Dismiss(d finding.Dismissal) bool {
	r.Finding.Status, r.Finding.Dismissal = finding.Dismissed, d
	return r.announce()
}

// Horizon is how far back a subject's verdicts were open to change in one evaluation.
type Horizon struct {
	// Frozen makes final the verdicts that were over by then.
	Frozen time.Time
	// Expired does the same for those that rest on denials, which are not kept for longer.
	Expired time.Time
	// Next is where Frozen will stand once the evaluation is committed.
	Next time.Time
}

// Final reports whether a verdict can no longer change.
func (h Horizon) Final(v *finding.Verdict) bool {
	return !v.OpenAt(h.Frozen) || len(v.Denied) > 0 && !v.OpenAt(h.Expired)
}

// Input is one evaluation's view of an account.
type Input struct {
	Stored   []*Record // every record that the judged subjects claim, or whose incident has a fresh verdict
	Fresh    []finding.Verdict
	Judged   map[fact.Subject]Horizon
	Settings *settings.Settings
	Now      time.Time
	// Lookup returns the record that has an id, or nil. Restores returns a finding's restore attempts.
	Lookup   func(id string) *Record
	Restores func(*finding.Finding) []finding.Restore
}

// Change is what became of one record.
type Change struct {
	Record *Record
	Write  bool // it differs from what is stored
	Judged bool // its verdicts differ
	Alert  bool
}

// Reconcile replaces the judged subjects' verdicts and regroups. An incident that overlaps stored findings of its kind
// takes the oldest id, and a finding that no incident takes is withdrawn. Withdrawals come last in the result.
func Reconcile(in Input) []Change {
	stored := slices.Clone(in.Stored)
	slices.SortFunc(stored, func(a, b *Record) int {
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Finding.ID, b.Finding.ID))
	})
	verdicts, seen := slices.Clone(in.Fresh), map[string]bool{}
	for _, r := range stored {
		for _, v := range r.Verdicts {
			key := string(v.Kind) + v.Key() // an interrupted merge can leave a verdict in two records
			if horizon, judged := in.Judged[v.Subject]; (!judged || horizon.Final(&v)) && !seen[key] {
				verdicts, seen[key] = append(verdicts, v), true
			}
		}
	}
	all := incidents(verdicts, in.Settings.Windows)
	heirs, taken := make([]*Record, len(all)), map[string]bool{}
	for _, r := range stored {
		if i := heir(r, all, heirs); i >= 0 {
			heirs[i], taken[r.Finding.ID] = r, true
		}
	}
	var changes []Change
	for i, inc := range all {
		if heirs[i] == nil {
			heirs[i] = in.claimID(inc, taken)
		}
		changes = append(changes, in.update(heirs[i], inc))
	}
	for _, r := range stored {
		if !taken[r.Finding.ID] && len(r.Verdicts) > 0 {
			changes = append(changes, withdraw(r, changes))
		}
	}
	return changes
}

// heir finds the first incident, of those that have no record yet, that continues a record.
func heir(r *Record, all []incident, heirs []*Record) int {
	if len(r.Verdicts) == 0 {
		return -1
	}
	keys, from, to := map[string]bool{}, r.Finding.FirstSeen, r.Finding.LastSeen
	for i := range r.Verdicts {
		keys[r.Verdicts[i].Key()], keys[r.Verdicts[i].Incident] = true, true
	}
	for i, inc := range all {
		if heirs[i] == nil && inc[0].Kind == r.Finding.Kind && slices.ContainsFunc(inc, func(v finding.Verdict) bool {
			return keys[v.Key()] || keys[v.Incident] && (strings.HasPrefix(v.Incident, "run ") || !v.First.After(to) && !v.Seen.Before(from))
		}) {
			return i
		}
	}
	return -1
}

// claimID gives a new incident its record. If the same incident was withdrawn before, that record stands again.
func (in Input) claimID(inc incident, taken map[string]bool) *Record {
	for attempt := 0; ; attempt++ {
		id := inc.id(attempt)
		if taken[id] {
			continue
		}
		r := in.Lookup(id)
		if r == nil {
			r = &Record{Finding: finding.Finding{ID: id, Revision: 1}, Created: in.Now}
		}
		if len(r.Verdicts) == 0 {
			taken[id] = true
			return r
		}
	}
}

func (in Input) update(old *Record, inc incident) Change {
	r := *old
	r.Finding, r.Verdicts = old.carry(inc.finding(in.Settings, in.Now)), in.compact(inc)
	if old.Finding.Status != finding.Dismissed {
		r.Finding.Restores = in.Restores(&r.Finding)
	}
	before, _ := json.Marshal(old.Verdicts)
	after, _ := json.Marshal(r.Verdicts)
	c := Change{Record: &r, Judged: !bytes.Equal(before, after), Alert: old.Finding.Status != finding.Dismissed && r.announce()}
	c.Write = c.Judged || c.Alert || r.Finding.Status != old.Finding.Status || r.Finding.Muted != old.Finding.Muted ||
		len(r.Finding.Restores) != len(old.Finding.Restores)
	return c
}

// compact adds up a flap's verdicts on each edge, so that a month of flapping is stored in the space of a day.
// It keeps apart those that are final, those that are about to be, and the rest.
func (in Input) compact(inc incident) []finding.Verdict {
	if inc[0].Kind != finding.Flap {
		return inc
	}
	var out []finding.Verdict
	last, bands := map[string]int{}, map[string]int{}
	for _, v := range inc {
		horizon, judged := in.Judged[v.Subject]
		band := 3
		switch {
		case !judged || v.End.IsZero():
			band = 0
		case horizon.Final(&v):
			band = 1
		case !v.OpenAt(horizon.Next):
			band = 2
		}
		if edge := v.Subject.String() + v.Edge(); band != 0 && bands[edge] == band {
			out[last[edge]] = finding.Sum(out[last[edge]], v)
		} else {
			last[edge], bands[edge], out = len(out), band, append(out, v)
		}
	}
	return out
}

func withdraw(old *Record, standing []Change) Change {
	r := *old
	if r.Verdicts = nil; old.Finding.Status == finding.Dismissed {
		return Change{Record: &r, Write: true}
	}
	r.Finding.Status = finding.Withdrawn
	for _, c := range standing {
		if slices.ContainsFunc(c.Record.Verdicts, func(v finding.Verdict) bool {
			first := old.Verdicts[0]
			return v.Holder.Key() == first.Holder.Key() && (v.Covers(first.Edge(), first.First) || v.Kind == first.Kind && v.Incident == first.Incident)
		}) {
			r.Finding.ReplacedBy = c.Record.Finding.ID
		}
	}
	r.Finding.Losses = slices.Clone(r.Finding.Losses)
	for i := range r.Finding.Losses {
		r.Finding.Losses[i].Command = ""
	}
	return Change{Record: &r, Write: true, Alert: r.announce()}
}
