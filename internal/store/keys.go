package store

import "holdfast/internal/core/fact"

// Prefix is the first word of a partition key, which says what its items are. Each is written here and nowhere else:
// the keys are made from these, and so are the IAM conditions that keep each function to its own items.
type Prefix string

// The prefixes. The package comment describes the items under each.
const (
	// A subject's facts and its checkpoint.
	Holders   = Prefix(fact.OfHolder)
	Documents = Prefix(fact.OfDocument)
	Clusters  = Prefix(fact.OfCluster)
	RBAC      = Prefix(fact.OfRBAC)
	Resources = Prefix(fact.OfResource)
	Journals  = Prefix(fact.OfJournal)

	// Copies of facts, and the denials.
	Actors   Prefix = "actor"
	Policies Prefix = "policy"
	Accounts Prefix = "account"
	Denials  Prefix = "denial"

	// What evaluations conclude, and who must be judged again when something changes.
	Findings  Prefix = "finding"
	Incidents Prefix = "incident"
	Readers   Prefix = "readers"

	// Work that is still to do, and the counter that fences it.
	Due    Prefix = "due"
	Tokens Prefix = "token"

	// What waits for a summary or has been in one, and the summaries and urgent posts themselves.
	NewsItems Prefix = "news"
	Bulletins Prefix = "bulletin"

	// The mutes that people set from the command line.
	Mutes Prefix = "mute"

	// Each of these is written by one function only.
	Snapshots Prefix = "snapshot"
	Restores  Prefix = "restore"
	Posts     Prefix = "slack"
	Pages     Prefix = "pagerduty"
)

// Subjects lists the prefixes of the partitions that hold a subject's history.
func Subjects() []Prefix { return []Prefix{Holders, Documents, Clusters, RBAC, Resources, Journals} }

// key is the partition key that some parts make under the prefix.
func (p Prefix) key(parts ...string) string { return string(p) + "#" + join(parts...) }

// Patterns lists the values of dynamodb:LeadingKeys that cover the prefix's partitions.
func (p Prefix) Patterns() []string {
	if p == Due { // background work is under the bare word
		return []string{string(p), p.key("*")}
	}
	return []string{p.key("*")}
}
