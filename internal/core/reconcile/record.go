package reconcile

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"holdfast/internal/core/canary"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
)

// Record is a stored finding, with the verdicts that it is the sum of. A withdrawn one has none.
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
	if r.Finding.Canary {
		canary.Mark(&f)
	}
	return f
}

// carry gives a freshly assembled finding what only the record knows.
func (r *Record) carry(f finding.Finding) finding.Finding {
	stored := &r.Finding
	f.ID, f.Revision, f.Restores, f.Dismissal = stored.ID, stored.Revision, stored.Restores, stored.Dismissal
	if r.dismissed() {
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
	edges = slices.Compact(edges)
	restores, _ := json.Marshal(r.Finding.Restores) // they hold nothing that can fail
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %s %s %s", edges, r.Finding.Severity, r.Finding.Status, restores))
	return hex.EncodeToString(sum[:8])
}

// announce decides whether the record as it now stands calls for an alert, and if so takes the next revision.
func (r *Record) announce() bool {
	signature := r.signature()
	heardOf := r.Alerted != ""
	// A finding that was muted after it alerted still says when it is over, or its page would never close.
	isSilenced := r.Finding.Muted != "" && (!heardOf || r.Finding.Status == finding.Open)
	if signature == r.Alerted || isSilenced || !heardOf && !r.worthAFirstAlert() {
		return false
	}
	if heardOf {
		r.Finding.Revision++
	}
	r.Alerted = signature
	return true
}

// worthAFirstAlert is false for a finding that is dismissed or withdrawn, or that lies wholly in imported logs.
func (r *Record) worthAFirstAlert() bool {
	live := func(v finding.Verdict) bool { return !v.Imported }
	return !r.dismissed() && slices.ContainsFunc(r.Verdicts, live)
}
