// Package finding defines what Holdfast reports. The JSON of Finding is a public contract: fields may be added,
// and none may be renamed or removed.
package finding

import (
	"cmp"
	"slices"
	"time"

	"holdfast/internal/core/fact"
)

// Schema is the version of the JSON that scan prints and alerts carry.
const Schema = 1

// Kind is the sort of incident. The table in package advice says what each kind means.
type Kind string

// The kinds of finding.
const (
	Flap             Kind = "flap"
	CrossStackDetach Kind = "cross-stack-detach"
	SelfErase        Kind = "self-erase"
	ClusterLockout   Kind = "cluster-lockout"
	StrandedCluster  Kind = "stranded-cluster"
	RevokedInUse     Kind = "revoked-in-use"
	SilentDenial     Kind = "silent-denial"
	Gap              Kind = "gap"
	WatchedLoss      Kind = "watched-loss"
	Replacement      Kind = "replacement"
	NewDenials       Kind = "new-denials"
	// Hazard has lost nothing yet. Only `holdfast hazards` and `holdfast check` report it.
	Hazard Kind = "hazard"
	// Test marks the alert of `holdfast doctor --send-test`. No rule raises it.
	Test Kind = "test"
)

// Status is where a finding is in its life.
type Status string

// The statuses. Every finding that is not withdrawn is standing.
const (
	Open      Status = "open"
	Resolved  Status = "resolved"
	Dismissed Status = "dismissed"
	Withdrawn Status = "withdrawn"
)

// Severity is how soon a person should look.
type Severity string

// The severities.
const (
	Low    Severity = "low"
	Medium Severity = "medium"
	High   Severity = "high"
)

// Rank orders severities from 1 for low. It is 0 for anything else.
func (s Severity) Rank() int { return slices.Index([]Severity{Low, Medium, High}, s) + 1 }

// Higher returns the more severe of two severities.
func Higher(a, b Severity) Severity {
	if b.Rank() > a.Rank() {
		return b
	}
	return a
}

// Confidence is how well the log supports a finding.
type Confidence string

// The confidences.
const (
	Possible  Confidence = "possible"
	Likely    Confidence = "likely"
	Confirmed Confidence = "confirmed"
)

// Rank orders confidences from 1 for possible. It is 0 for anything else.
func (c Confidence) Rank() int { return slices.Index([]Confidence{Possible, Likely, Confirmed}, c) + 1 }

// State is whether an edge is there.
type State string

// The states of an edge.
const (
	Present State = "present"
	Absent  State = "absent"
	Unknown State = "unknown"
)

// Finding is one incident, however many events it spans.
type Finding struct {
	Schema     int        `json:"schema"`
	ID         string     `json:"id"`
	Revision   int        `json:"revision"`
	Kind       Kind       `json:"kind"`
	Status     Status     `json:"status"`
	Severity   Severity   `json:"severity"`
	Confidence Confidence `json:"confidence"`
	Account    string     `json:"account"`
	Tool       fact.Tool  `json:"tool"`
	FirstSeen  time.Time  `json:"first_seen"`
	LastSeen   time.Time  `json:"last_seen"`
	Summary    string     `json:"summary"`
	Cause      string     `json:"cause"`
	Fix        string     `json:"fix"`
	Losses     []Loss     `json:"losses"`
	Evidence   []Evidence `json:"evidence"`

	// CauseSteps and FixSteps are Cause and Fix in parts. An alert need not have them.
	CauseSteps Steps `json:"cause_steps,omitempty"`
	FixSteps   Steps `json:"fix_steps,omitempty"`

	MoreLosses   int          `json:"more_losses,omitempty"`
	MoreEvidence int          `json:"more_evidence,omitempty"`
	AccountName  string       `json:"account_name,omitempty"`
	Actor        string       `json:"actor,omitempty"`   // the principal that made the removal
	Owner        string       `json:"owner,omitempty"`   // the stack that lost the edge
	Remover      string       `json:"remover,omitempty"` // the stack that took it
	Cluster      fact.Cluster `json:"cluster,omitzero"`
	Origin       Origin       `json:"origin,omitzero"`
	Impact       Impact       `json:"impact,omitzero"`
	QuietSince   time.Time    `json:"quiet_since,omitzero"`
	Restores     []Restore    `json:"restores,omitempty"`
	Muted        string       `json:"muted,omitempty"` // the mute's reason
	Dismissal    Dismissal    `json:"dismissal,omitzero"`
	ReplacedBy   string       `json:"replaced_by,omitempty"` // the finding that took a withdrawn one over
	Canary       bool         `json:"canary,omitempty"`      // made by `holdfast doctor --canary`; nothing was lost
	Hazard       string       `json:"hazard,omitempty"`      // which one, from `holdfast hazards`
	Resources    []string     `json:"resources,omitempty"`   // the addresses that cause it, from `holdfast check`
}

// Loss is what one edge suffered.
type Loss struct {
	Holder         fact.Holder `json:"holder"`
	Grant          fact.Grant  `json:"grant"`
	State          State       `json:"state"`
	Removals       int         `json:"removals"`
	SecondsWithout int64       `json:"seconds_without"`
	Command        string      `json:"command,omitempty"` // mends a loss that lasts; quoted for a POSIX shell
	AtRisk         bool        `json:"at_risk,omitempty"` // nothing has happened to the edge yet
	// Workloads are the functions, ECS services, instance profiles and service accounts that ran as the holder.
	Workloads []string `json:"workloads,omitempty"`
	// Steps is the whole mend, where there is more to it than one line of Command. What cannot be undone is only here.
	Steps Steps `json:"steps,omitempty"`
	// Timeline holds the latest absences, for drawing. Alerts leave it out.
	Timeline []Span `json:"timeline,omitempty"`
}

// Span is one absence of an edge, or of what its document used to allow. To is zero while it lasts.
type Span struct {
	From       time.Time `json:"from"`
	To         time.Time `json:"to,omitzero"`
	Uncertain  bool      `json:"uncertain,omitempty"` // the log does not give its length
	RemovedBy  string    `json:"removed_by,omitempty"`
	RestoredBy string    `json:"restored_by,omitempty"`
	// Removal and Return are the records that began and ended it, where they are known.
	Removal EventRef `json:"removal,omitzero"`
	Return  EventRef `json:"return,omitzero"`
	// LastWrite marks the write on which a flap between two texts stopped. Nothing undid it, and To is the same as From.
	LastWrite bool `json:"last_turn,omitempty"`
}

// EventRef names one log record.
type EventRef struct {
	EventID   string `json:"event_id"`
	EventName string `json:"event_name"`
}

// RefOf names a fact's record.
func RefOf(f *fact.Fact) EventRef { return EventRef{f.ID, f.Event} }

// Evidence points to one log record.
type Evidence struct {
	Time      time.Time `json:"time"`
	EventID   string    `json:"event_id"`
	EventName string    `json:"event_name"`
	Actor     string    `json:"actor"`
	Denied    bool      `json:"denied,omitempty"`
}

// Cite makes evidence of a fact.
func Cite(f *fact.Fact) Evidence {
	return Evidence{f.Time, f.ID, f.Event, f.Actor.ARN(), f.IsDenial()}
}

// Impact counts the calls that a loss is known to have broken.
type Impact struct {
	Denied  int      `json:"denied"`
	AtLeast bool     `json:"at_least,omitempty"` // a flood was sampled
	Actions []string `json:"actions,omitempty"`
}

// Outcome is how an automatic restore ended.
type Outcome string

// The outcomes of a restore.
const (
	Restored     Outcome = "restored"
	WouldRestore Outcome = "would-restore"
	Refused      Outcome = "refused"
	Failed       Outcome = "failed"
)

// Restore is one attempt, or refusal, to put an edge back.
type Restore struct {
	Time    time.Time   `json:"time"`
	Holder  fact.Holder `json:"holder"`
	Grant   fact.Grant  `json:"grant"`
	Outcome Outcome     `json:"outcome"`
	Guard   string      `json:"guard,omitempty"` // a fixed word for the guard that refused, or the error code
	Reason  string      `json:"reason,omitempty"`
}

// Dismissal says who closed a finding and why.
type Dismissal struct {
	Time   time.Time `json:"time"`
	By     string    `json:"by"`
	Reason string    `json:"reason"`
}

// Worst orders findings for a reader: open before closed, then by severity, confidence and age.
func Worst(a, b Finding) int {
	closed := func(f Finding) int {
		if f.Status == Open {
			return 0
		}
		return 1
	}
	return cmp.Or(closed(a)-closed(b), b.Severity.Rank()-a.Severity.Rank(), b.Confidence.Rank()-a.Confidence.Rank(),
		a.FirstSeen.Compare(b.FirstSeen), cmp.Compare(a.ID, b.ID))
}
