package finding

import (
	"cmp"
	"time"

	"holdfast/internal/core/fact"
)

// RunChange is what one run took away and what it gave, net: it compares each principal's access when the run began
// with its access when the run had ended. It is no finding. Its JSON is a public contract, like Finding's.
type RunChange struct {
	ID          string    `json:"id"`
	Account     string    `json:"account"`
	AccountName string    `json:"account_name,omitempty"`
	Time        time.Time `json:"time"`
	Actor       string    `json:"actor"`
	Tool        fact.Tool `json:"tool"`
	// Stack names the deploy, where that is known. It has two names if the log cannot tell which it was.
	Stack string `json:"stack,omitempty"`
	// Cluster is set if the run's calls in a cluster were all in one.
	Cluster fact.Cluster `json:"cluster,omitzero"`
	// By says in words who made the change, and in which deploy.
	By      string `json:"by"`
	Summary string `json:"summary"`
	// Lost has the likeliest harm first.
	Lost     []Access   `json:"lost"`
	Gained   []Access   `json:"gained"`
	Fix      string     `json:"fix"`
	Evidence []Evidence `json:"evidence"`

	MoreEvidence int `json:"more_evidence,omitempty"`
}

// LossState says what became of a loss. It is empty for one that lasts and is in no finding.
type LossState string

// The states.
const (
	InFinding LossState = "in a finding"
	Over      LossState = "over"
	// Meant is temporary access, a person's Deny or a revocation of sessions.
	Meant LossState = "meant"
)

// HolderChange is one holder's part of a run's change, as the rules return it.
type HolderChange struct {
	Account string
	// Run is the run's id, and Calls are its calls that changed the holder, in order.
	Run   string
	Calls []*fact.Fact
	Actor fact.Actor
	// Deploys are the stack operations that may have caused the calls. Failing those, Stack is the run's name, if it
	// has one.
	Deploys []Deploy
	Stack   string
	Lost    []LostAccess
	// Gained is only worked out beside a loss, unless every change is listed.
	Gained []Access
}

// LostAccess is a loss with what would end it, which may be nil. Basis says what the change was.
type LostAccess struct {
	Access
	Mend  *Mend
	Basis *Basis
	// SharesText means that the mend writes a whole policy which another loss's mend writes too.
	SharesText bool
}

// Reference is a workload that runs as a role or user, or a holder whose policy names one.
type Reference struct {
	To         fact.Subject
	By         fact.Holder
	IsWorkload bool
	// DroppedBy is the write after which the policy no longer names it, or nil.
	DroppedBy *fact.Fact
}

// Harm is that of the change's worst loss.
func (c *RunChange) Harm() Harm {
	if len(c.Lost) == 0 {
		return NoHarm
	}
	return c.Lost[0].Harm()
}

// Likeliest orders changes for a reader: by their harm, a sure loss before a possible one, and then the latest first.
func Likeliest(a, b RunChange) int {
	doubt := func(c *RunChange) int {
		if len(c.Lost) > 0 && c.Lost[0].Possible {
			return 1
		}
		return 0
	}
	return cmp.Or(cmp.Compare(b.Harm(), a.Harm()), doubt(&a)-doubt(&b), b.Time.Compare(a.Time), cmp.Compare(a.ID, b.ID))
}
