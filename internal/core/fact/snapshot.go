package fact

import (
	"slices"
	"strings"
	"time"
)

// DatedVersion is the event name of a version of a managed policy that no record shows being written, and that is
// known from the date which IAM keeps for it.
const DatedVersion = "Snapshot of a CreatePolicyVersion"

// Recall is what a snapshot says about the time before it was taken.
type Recall struct {
	// Created is when IAM says that the holder, or the policy's default version, was made. It is zero if not known.
	Created time.Time `json:"created,omitzero"`
	// Versions holds the policy's other versions.
	Versions []PolicyVersion `json:"versions,omitempty"`
	// Profiles means that the snapshot lists the holder's instance profiles.
	Profiles bool `json:"profiles,omitempty"`
	// Only means that the log stops short of the snapshot. The snapshot then fills in what the log lacks, and a
	// difference between the two is not taken for a change.
	Only bool `json:"only,omitempty"`
}

// PolicyVersion is one version of a managed policy. Created is zero if it is not known.
type PolicyVersion struct {
	ID       string    `json:"id"`
	Document string    `json:"document"`
	Created  time.Time `json:"created,omitzero"`
}

// Recalled returns what the fact says about the time before it, which is nothing unless it is a snapshot's.
func (f *Fact) Recalled() Recall {
	if f.Recall == nil {
		return Recall{}
	}
	return *f.Recall
}

// Lists reports whether a holder's snapshot would list a grant if the holder had it.
func (f *Fact) Lists(g Grant) bool {
	t := g.Type()
	isUnread := slices.ContainsFunc(f.Observed.Unread, func(start Grant) bool {
		return strings.HasPrefix(string(g), string(start))
	})
	isOfUnreadAlias := g.Alias() != "" && !slices.Contains(f.Observed.Aliases, g.Alias())
	return t.InSnapshots && !isUnread && !isOfUnreadAlias && (t != InstanceProfile || f.Recalled().Profiles)
}

// IsWholeSnapshot reports whether the fact is a snapshot that read all of its holder.
func (f *Fact) IsWholeSnapshot() bool {
	return f.Op == OpObserve && f.Observed != nil && len(f.Observed.Unread) == 0
}
