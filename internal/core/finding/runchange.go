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
	Stack   string `json:"stack,omitempty"`
	Summary string `json:"summary"`
	// Lost has the likeliest harm first.
	Lost     []Access   `json:"lost"`
	Gained   []Access   `json:"gained"`
	Fix      string     `json:"fix"`
	Evidence []Evidence `json:"evidence"`

	MoreEvidence int `json:"more_evidence,omitempty"`
}

// Access is some permissions that one principal lost or gained through one grant.
type Access struct {
	// Holder is a holder of the change's account, AnyHolder, or else a principal as a policy names it.
	Holder fact.Holder `json:"holder"`
	// Each of the Actions is on each of the Resources. Both are empty where the grant is lost or gained whole, by its
	// name: a policy whose text is not known, a workload's link to its role, or a way into a cluster.
	Actions   []string `json:"actions"`
	Resources []string `json:"resources"`
	// Given is the condition under which it was allowed. OnlyIf is one that it now has to meet, and Unless that of a Deny.
	Given  string `json:"given,omitempty"`
	OnlyIf string `json:"only_if,omitempty"`
	Unless string `json:"unless,omitempty"`

	// Grant is what was changed. Of is its holder, where that is not the principal: a resource, a role's trust, a group.
	Grant fact.Grant  `json:"grant,omitempty"`
	Of    fact.Holder `json:"of,omitempty"`
	// Deleted means that the holder itself is gone.
	Deleted bool `json:"deleted,omitempty"`
	// Possible means that a text which is not known may make up for the loss.
	Possible bool `json:"possible,omitempty"`

	// Workloads run as the holder, and NamedBy are the roles and resources whose policies name one that is deleted.
	Workloads []string `json:"workloads,omitempty"`
	NamedBy   []string `json:"named_by,omitempty"`
	GrantedBy string   `json:"granted_by,omitempty"`
	// ByHand means that a person had granted it and a tool took it, so that no deploy will put it back.
	ByHand bool `json:"by_hand,omitempty"`

	// Command puts it back, and Steps is the whole of that, as in a Loss.
	Command string `json:"command,omitempty"`
	Steps   Steps  `json:"steps,omitempty"`

	// State is set only where every change is listed. It says why a loss is not among a scan's changes.
	State LossState `json:"state,omitempty"`
	// EventID names the call behind a loss, by which the deployment knows what it has told of.
	EventID string `json:"-"`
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
}

// Reference is a workload that runs as a role or user, or a holder whose policy names one.
type Reference struct {
	To         fact.Subject
	By         fact.Holder
	IsWorkload bool
}

// Harm ranks a loss by how likely it is to hurt. Nothing shows that it does, or it would be in a finding.
func (a Access) Harm() int {
	isReferred := len(a.Workloads)+len(a.NamedBy) > 0
	switch {
	case a.State != "":
		return 0
	case a.Deleted && isReferred:
		return 7
	case a.ByHand:
		return 6
	case a.Deleted:
		return 1
	case a.Possible:
		return 2
	case isReferred:
		return 5
	case len(a.Actions) > 0:
		return 4
	default:
		return 3
	}
}

// Likeliest orders changes for a reader: by the harm of their first loss, and then the latest first.
func Likeliest(a, b RunChange) int {
	harm := func(c RunChange) int {
		if len(c.Lost) == 0 {
			return -1
		}
		return c.Lost[0].Harm()
	}
	return cmp.Or(harm(b)-harm(a), b.Time.Compare(a.Time), cmp.Compare(a.ID, b.ID))
}

// Lost words a loss as a clause: "role/web lost s3:GetObject on arn:aws:s3:::assets/*".
func (a Access) Lost() string {
	switch {
	case a.Deleted:
		return string(a.Holder) + " was deleted"
	case a.OnlyIf != "":
		return string(a.Holder) + " now has " + a.What() + " only if " + a.OnlyIf
	case a.Unless != "":
		return string(a.Holder) + " is now denied " + a.What() + " if " + a.Unless
	case a.Possible:
		return string(a.Holder) + " may have lost " + a.What()
	default:
		return string(a.Holder) + " lost " + a.What()
	}
}

// Gained words a gain as a clause.
func (a Access) Gained() string { return string(a.Holder) + " gained " + a.What() }

// What names the permissions, or else the grant.
func (a Access) What() string {
	if len(a.Actions) == 0 {
		return a.Grant.Short()
	}
	text := List(a.Actions, 5)
	if len(a.Resources) > 0 && a.Resources[0] != "*" {
		text += " on " + List(a.Resources, 2)
	}
	if a.Given != "" {
		text += " where " + a.Given
	}
	return text
}
