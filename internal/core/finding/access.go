package finding

import (
	"math"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

// Access is some permissions that one principal lost or gained through one grant.
type Access struct {
	// Holder is a holder of the change's account, AnyHolder, or else a principal as a policy names it.
	Holder fact.Holder `json:"holder"`
	// Each of the Actions is on each of the Resources. Both are empty where the grant is lost or gained whole, by its
	// name: a policy whose text is not known, a workload's link to its role, or a way into a cluster.
	Actions   []string `json:"actions"`
	Resources []string `json:"resources"`
	// Except has the parts of those patterns that did not change, as when s3:* is narrowed to s3:GetObject.
	Except []Permissions `json:"except,omitempty"`
	// Given is the condition under which it was allowed. OnlyIf is one that it now has to meet, and Unless that of a Deny.
	Given  string `json:"given,omitempty"`
	OnlyIf string `json:"only_if,omitempty"`
	Unless string `json:"unless,omitempty"`

	// Grant is what was changed. Of is its holder, where that is not the principal: a resource, a role's trust, a group.
	Grant fact.Grant  `json:"grant,omitempty"`
	Of    fact.Holder `json:"of,omitempty"`
	// Deleted means that the holder itself is gone.
	Deleted bool `json:"deleted,omitempty"`
	// RenamedTo is the principal that its run created with all of its own rights. DroppedBy are then the roles and
	// resources whose policies let in the old one, and not the new.
	RenamedTo fact.Holder `json:"renamed_to,omitempty"`
	DroppedBy []string    `json:"dropped_by,omitempty"`
	// Possible means that something which is not known may make up for the loss. Unread names the policies that may.
	Possible bool     `json:"possible,omitempty"`
	Unread   []string `json:"unread,omitempty"`

	// Workloads run as the holder, and NamedBy are the roles and resources whose policies name one that is deleted.
	Workloads []string `json:"workloads,omitempty"`
	NamedBy   []string `json:"named_by,omitempty"`
	GrantedBy string   `json:"granted_by,omitempty"`
	// LastUsed is the latest known use of it in the 30 days before the change, and InUse means that it was within 7.
	LastUsed time.Time `json:"last_used,omitzero"`
	InUse    bool      `json:"in_use,omitempty"`
	// Use says in words what the sources show of its use. Only a plan's change has it.
	Use string `json:"use,omitempty"`
	// ByHand means that a person had granted it and a tool took it, so that no deploy will put it back.
	ByHand bool `json:"by_hand,omitempty"`

	// Command puts it back, and Steps is the whole of that, as in a Loss.
	Command string `json:"command,omitempty"`
	Steps   Steps  `json:"steps,omitempty"`

	// State is set only where every change is listed. It says why a loss is not among a scan's changes.
	State LossState `json:"state,omitempty"`
	// EventID names the call behind a loss.
	EventID string `json:"event_id,omitempty"`
}

// Permissions is each of some actions on each of some resources.
type Permissions struct {
	Actions   []string `json:"actions"`
	Resources []string `json:"resources"`
}

// Harm ranks a loss by how likely it is to hurt. Nothing shows that it does, or it would be in a finding.
type Harm int

// The ranks, from the least.
const (
	// NoHarm is that of a loss with a State.
	NoHarm Harm = iota
	// Unreferred is the deletion of a principal that nothing is seen to run as or to name, as in a teardown.
	Unreferred
	// Unsure is a loss that is only possible.
	Unsure
	OfAPrincipal
	// OfAWorkload is the loss of a workload, of a role that one runs as, or of an AWS service.
	OfAWorkload
	GrantedByHand
	// InUse is the loss of a call that had lately been made.
	InUse
	// StillReferredTo is the deletion of a principal that something which survives runs as, or names.
	StillReferredTo
)

// IsReferredTo reports whether something that survives runs as the holder, names it, or did until it was renamed.
func (a Access) IsReferredTo() bool { return len(a.Workloads)+len(a.NamedBy)+len(a.DroppedBy) > 0 }

// Harm gives the loss's rank.
func (a Access) Harm() Harm {
	isReferred := a.IsReferredTo()
	isPods := a.Holder.Kind() == fact.ServiceAccount || strings.Contains(a.Given, `"system:serviceaccount:`)
	isWorkload := a.Grant.Type().Effect == fact.Assigns || isPods
	switch {
	case a.State != "":
		return NoHarm
	case a.Deleted && isReferred:
		return StillReferredTo
	case a.InUse:
		return InUse
	case a.ByHand:
		return GrantedByHand
	case a.Deleted:
		return Unreferred
	case a.Possible && len(a.Actions) == 0:
		return Unsure
	case isReferred, isWorkload, strings.HasSuffix(string(a.Holder), ".amazonaws.com"):
		return OfAWorkload
	default:
		return OfAPrincipal
	}
}

// How many names of each sort a clause has before it counts the rest.
type brevity struct{ actions, resources, exceptions int }

var (
	inBrief = brevity{5, 2, 2}
	inFull  = brevity{math.MaxInt, math.MaxInt, math.MaxInt}
)

// Lost words a loss as a clause: "role/web lost s3:GetObject on arn:aws:s3:::assets/*".
func (a Access) Lost() string { return a.shortened(a.lost(inBrief, past)) }

// Loses is Lost for a deploy that has not run yet.
func (a Access) Loses() string {
	if a.Holder == AnyHolder {
		a.Holder = fact.Holder("whoever holds " + a.Grant.Short())
	}
	return a.shortened(a.lost(inBrief, future))
}

// Has reports whether one of the row's actions includes a pattern, or is among those that it matches.
func (a Access) Has(action string) bool {
	return slices.ContainsFunc(a.Actions, func(own string) bool {
		return policy.MatchFold(own, action) || policy.MatchFold(action, own)
	})
}

func (a Access) shortened(text string) string {
	// An OIDC provider's long name starts the key of each condition on its tokens, and would be most of the clause.
	if _, issuer, isProvider := strings.Cut(string(a.Holder), ":oidc-provider/"); isProvider {
		text = strings.Replace(text, string(a.Holder), "oidc-provider/"+issuer, 1)
		text = strings.ReplaceAll(text, " "+strings.ToLower(issuer)+":", " ")
	}
	return text
}

// LostInFull is Lost with every action and resource.
func (a Access) LostInFull() string { return a.lost(inFull, past) }

// tense has the verbs of a loss's clause.
type tense struct{ replaced, deleted, has, denied, mayLose, loses string }

var (
	past   = tense{" was replaced by ", " was deleted", " now has ", " is now denied ", " may have lost ", " lost "}
	future = tense{" will be replaced by ", " will be deleted", " keeps ", " will be denied ", " may lose ", " loses "}
)

func (a Access) lost(b brevity, verbs tense) string {
	holder, what := string(a.Holder), a.what(b)
	switch {
	case a.RenamedTo != "":
		return holder + verbs.replaced + string(a.RenamedTo)
	case a.Deleted:
		return holder + verbs.deleted
	case a.OnlyIf != "":
		return holder + verbs.has + what + " only if " + a.OnlyIf
	case a.Unless != "":
		return holder + verbs.denied + what + " if " + a.Unless
	case a.Possible:
		return holder + verbs.mayLose + what
	default:
		return holder + verbs.loses + what
	}
}

// Gained words a gain as a clause.
func (a Access) Gained() string { return string(a.Holder) + " gained " + a.What() }

// GainedInFull is Gained with every action and resource.
func (a Access) GainedInFull() string { return string(a.Holder) + " gained " + a.what(inFull) }

// What names the permissions, or else the grant.
func (a Access) What() string { return a.what(inBrief) }

func (a Access) what(b brevity) string {
	if len(a.Actions) == 0 {
		return a.Source()
	}
	text := Permissions{a.Actions, a.Resources}.words(b)
	var kept []string
	for _, part := range a.Except {
		kept = append(kept, part.within(a, b))
	}
	if len(kept) > 0 {
		text += " (except " + List(kept, b.exceptions) + ")"
	}
	if a.Given != "" {
		text += " where " + a.Given
	}
	return text
}

// Source names the grant that was changed, and whose it is if that is not the principal.
func (a Access) Source() string {
	name, isOwn := strings.CutPrefix(a.Grant.Short(), "its ")
	switch {
	case a.Of == "":
		return a.Grant.Short()
	case isOwn:
		return "the " + name + " of " + string(a.Of)
	default:
		return name + " of " + string(a.Of)
	}
}

func (p Permissions) words(b brevity) string {
	text := List(p.Actions, b.actions)
	if text == "*" {
		text = "every action"
	}
	if len(p.Resources) > 0 && p.Resources[0] != "*" {
		text += " on " + List(p.Resources, b.resources)
	}
	return text
}

// within words an exception by just what sets it apart from its row.
func (p Permissions) within(row Access, b brevity) string {
	switch {
	case slices.Equal(p.Actions, row.Actions):
		return "on " + List(p.Resources, b.resources)
	case slices.Equal(p.Resources, row.Resources):
		return List(p.Actions, b.actions)
	default:
		return p.words(b)
	}
}
