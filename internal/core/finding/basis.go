package finding

import (
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

// Basis is what a rule found, as data. Package advice words a cause and a fix from it, and only for the few verdicts
// that speak for a finding. A rule sets the parts that it has. The JSON tags are the stored format.
type Basis struct {
	// Holder and Grant are the edge that the rule judged. That is a group's where a member inherits the verdict.
	Holder fact.Holder `json:"holder"`
	Grant  fact.Grant  `json:"grant"`

	// Change began the loss. It is nil where only denials are known.
	Change *Change `json:"change,omitempty"`
	// Earlier is a call before the change or the denials that the rule rests on: the grant that a self-erase undid,
	// or a write that is only suspected.
	Earlier *Event `json:"earlier,omitempty"`

	Ownership  *Ownership  `json:"ownership,omitempty"`
	Fight      *Fight      `json:"fight,omitempty"`
	Rejections *Rejections `json:"rejections,omitempty"`
	Refusals   *Refusals   `json:"refusals,omitempty"`
	Narrowing  *Narrowing  `json:"narrowing,omitempty"`
	Used       *Used       `json:"used,omitempty"`
	Lockout    *Lockout    `json:"lockout,omitempty"`
	Crossplane *Crossplane `json:"crossplane,omitempty"`
	Signs      *Signs      `json:"signs,omitempty"`
	Miss       *Miss       `json:"miss,omitempty"`

	Replaced      *Replaced            `json:"replaced,omitempty"`
	Link          *Link                `json:"link,omitempty"`
	Leads         []Lead               `json:"leads,omitempty"`
	PermissionSet *PermissionSetChange `json:"permission_set,omitempty"`

	// CleanUp says how surely the denied calls were made by the deploy that made the change.
	CleanUp Confidence `json:"clean_up,omitempty"`
	// Stuck has, for each stack, an operation that was rejected because CloudFormation could not assume the holder.
	Stuck []Deploy `json:"stuck,omitempty"`

	// Cause and Fix stand in for all the rest, where only the words are known.
	Cause Steps `json:"cause,omitempty"`
	Fix   Steps `json:"fix,omitempty"`
}

// Event is as much of one log record as a sentence needs.
type Event struct {
	ID         string     `json:"id,omitempty"`
	Region     string     `json:"region,omitempty"` // where CloudTrail has it, if that is known
	Name       string     `json:"name"`
	Time       time.Time  `json:"time"`
	Op         fact.Op    `json:"op"`
	Actor      fact.Actor `json:"actor,omitzero"`
	Object     fact.Grant `json:"object,omitempty"` // the grant, policy, role or binding that the call names
	Kubernetes bool       `json:"kubernetes,omitempty"`
}

// EventOf describes a fact.
func EventOf(f *fact.Fact) Event {
	return Event{
		ID: f.ID, Region: f.TrailRegion(), Name: f.Event, Time: f.Time, Op: f.Op,
		Actor: f.Actor, Object: f.Grant, Kubernetes: f.IsKubernetes(),
	}
}

// Cite makes evidence of the event.
func (e *Event) Cite() Evidence {
	return Evidence{Time: e.Time, EventID: e.ID, EventName: e.Name, Actor: e.Actor.ARN()}
}

// IsSnapshot reports whether the event is a snapshot, which shows that something changed and not who changed it.
func (e *Event) IsSnapshot() bool { return e.Op == fact.OpObserve || e.Op == fact.OpObservePolicy }

// Effect is what a change did to a grant.
type Effect string

// The effects.
const (
	Removed   Effect = "removed"
	Rewritten Effect = "rewritten"
	Imposed   Effect = "imposed" // given to the holder, with a Deny in it
	Resumed   Effect = "resumed" // removed, and soon put back with other text
)

// Change is the call that began a loss.
type Change struct {
	Event
	Effect Effect `json:"effect"`
	// Holder and Grant are what the call changed, which for a loss through a group or a policy is not the edge that
	// lost. Holder is empty for a managed policy's text and for RBAC.
	Holder   fact.Holder `json:"holder,omitempty"`
	Grant    fact.Grant  `json:"grant"`
	Boundary string      `json:"boundary,omitempty"` // the boundary that the call set
	// Tied means that the log cannot say whether the edge is gone: it was also granted in that second, or a
	// collection was deleted by a selector that cannot be decided.
	Tied bool `json:"tied,omitempty"`
	// OnlyDenies means that the two texts of a trust or resource policy have the same Allow statements.
	OnlyDenies bool `json:"only_denies,omitempty"`
	// Unread means that the old or the new text is not known.
	Unread bool `json:"blind,omitempty"`
	// Diff is what the call did to a document, where both texts are known.
	Diff *Diff `json:"diff,omitempty"`
	// Presumed means that what the holder had before is known only from a later snapshot.
	Presumed bool `json:"presumed,omitempty"`

	// Deploys are the stack operations that the call may be part of, the likeliest first. Overwritten has those of the
	// write that it replaced.
	Deploys     []Deploy `json:"deploys,omitempty"`
	Overwritten []Deploy `json:"overwritten,omitempty"`
	// App made a change in a cluster. EarlierApp had written the object until then, if that is another.
	App        *fact.App `json:"app,omitempty"`
	EarlierApp *fact.App `json:"earlier_app,omitempty"`
	// Start is the call that the change only carried out: the update of the add-on Addon, or a namespace's deletion.
	Start *Event      `json:"start,omitempty"`
	Addon fact.Holder `json:"addon,omitempty"`
	// IsRollback means that the call undid an earlier one of its deploy, and IsRolledBack that a later one undid it.
	IsRollback   bool `json:"is_rollback,omitempty"`
	IsRolledBack bool `json:"is_rolled_back,omitempty"`
}

// Ownership is the evidence that a remover does not own an edge. Explanation has the names of the two stacks.
type Ownership struct {
	OwnerSource   string `json:"owner_source,omitempty"` // where each stack's name came from
	RemoverSource string `json:"remover_source,omitempty"`
	// NamedStacks means that both stacks have names, and that they differ.
	NamedStacks bool `json:"named_stacks,omitempty"`
	// OtherRole is the granter, where that is another pipeline's role.
	OtherRole *fact.Actor `json:"other_role,omitempty"`
	// The projects are set where CI jobs of two different ones made the grant and the removal.
	GrantingProject string `json:"granting_project,omitempty"`
	RemovingProject string `json:"removing_project,omitempty"`
	// ByHand means that a person made the grant, so that no deployment will make it again.
	ByHand bool `json:"by_hand,omitempty"`
	// Swapped means that the remover's run gave the holder something else.
	Swapped bool `json:"swapped,omitempty"`
	// Service is the AWS service that had added the statement to a resource's policy, for its own use.
	Service string `json:"service,omitempty"`
	// Listed means that the remover had asked who holds the policy.
	Listed bool `json:"listed,omitempty"`
	// Deleted is another holder that the same run took the policy from, and deleted.
	Deleted fact.Holder `json:"deleted,omitempty"`
}

// AccountWide reports whether the calls look like a resource that adopts every holder of a policy.
func (o *Ownership) AccountWide() bool { return o.Listed || o.Deleted != "" }

// Fight is the other side of a flap.
type Fight struct {
	// Return is the latest call that put the edge or its text back. It is nil if the log does not show one.
	Return *Event `json:"return,omitempty"`
	// Reverts means that one pipeline writes both texts, and that one of them only adds to the other.
	Reverts bool `json:"reverts,omitempty"`
	// InRun means that the run which took it also put it back.
	InRun bool `json:"in_run,omitempty"`
	// Bound lists the users and groups that a Kubernetes role or binding is for, where no service account speaks.
	Bound []string `json:"bound,omitempty"`
}

// Rejections are a remover's failed attempts to put an edge back.
type Rejections struct {
	Count     int    `json:"count"`
	LastError string `json:"last_error"`
	// Other is what the attempts were to make, if that is not the edge itself but a holder or a grant in its place.
	Other string `json:"other,omitempty"`
	// Lasting means that no attempt has succeeded since.
	Lasting bool `json:"lasting,omitempty"`
}

// Refusals are the requests that were denied, each once. IAM's are in Denials, and RBAC's in Calls.
type Refusals struct {
	Denials []fact.Denial `json:"denials,omitempty"`
	Calls   []fact.Call   `json:"calls,omitempty"`
	// Actor made the request that best shows the cause, and Action is what it asked IAM for.
	Actor  fact.Actor `json:"actor,omitzero"`
	Action string     `json:"action,omitempty"`
	// Proof is how surely the documents show that the change took that request away. It is empty where they do not.
	Proof Confidence `json:"proof,omitempty"`
	// Before is the statement that allowed the request. After holds those that now name the action, if AfterKnown.
	Before     *policy.Statement  `json:"before,omitempty"`
	After      []policy.Statement `json:"after,omitempty"`
	AfterKnown bool               `json:"after_known,omitempty"`
	// Deny is a statement that the change added, and that refuses the request.
	Deny *policy.Statement `json:"deny,omitempty"`
	// Written lists the refused kinds of resource that the service account also writes.
	Written []string `json:"written,omitempty"`
	// LetIn is how the call was last allowed in a cluster.
	LetIn *LetIn `json:"let_in,omitempty"`
	// Release gave the caller new pods just before the refusals began.
	Release *Release `json:"release,omitempty"`
	// Allowed is when a later change allowed every request again, where that did not give back all that was lost.
	Allowed time.Time `json:"allowed,omitzero"`
	// Watched means that the holder is watched, so the finding stays open until all that was lost is back.
	Watched bool `json:"watched,omitempty"`
}

// LetIn is a cluster's own account of why it allowed a call.
type LetIn struct {
	fact.Allowance
	Time time.Time `json:"time"`
}

// Release is the write of a workload in a cluster.
type Release struct {
	Event
	Workload fact.Call `json:"workload"`
	App      *fact.App `json:"app,omitempty"`
}

// Used is the calls that a role was making when a change took them away, the latest first.
type Used struct {
	Role  fact.Holder `json:"role"`
	Calls []fact.Use  `json:"calls"`
	// Unreleased are the role's workloads that got no new code near the change. It is empty if none is known.
	Unreleased fact.Workloads `json:"unreleased,omitzero"`
}

// Narrowing is what a policy or a Kubernetes role no longer allows. For a role, Actions are calls.
type Narrowing struct {
	Actions    []string `json:"actions,omitempty"`
	Resources  []string `json:"resources,omitempty"`
	Principals []string `json:"principals,omitempty"`
	// Unbound means that a binding no longer names the service account.
	Unbound bool `json:"unbound,omitempty"`
}

// LockoutForm is the way in which a principal came to have no access to a cluster.
type LockoutForm string

// The forms of lockout. All but Contradicted have the value of the history.Form of the same name.
const (
	Dropped      LockoutForm = "dropped"
	Broken       LockoutForm = "broken"
	Ignored      LockoutForm = "ignored"
	Pathed       LockoutForm = "path"
	Recreated    LockoutForm = "recreated"
	Renamed      LockoutForm = "renamed"
	Unmapped     LockoutForm = "unmapped"
	Contradicted LockoutForm = "contradicted" // it is refused, though the history says that it has access
)

// Lockout is how a principal lost its way into a cluster.
type Lockout struct {
	Form    LockoutForm `json:"form"`
	Entrant Entrant     `json:"entrant"`
	// Fault is why aws-auth does not parse.
	Fault string `json:"fault,omitempty"`
	// Ignored is the mapping that the authenticator does not use.
	Ignored *fact.IgnoredMapping `json:"ignored,omitempty"`
	// Granter had given the access.
	Granter *fact.Actor `json:"granter,omitempty"`
	// AuthUnknown means that aws-auth was never seen, so a mapping there cannot be ruled out.
	AuthUnknown bool `json:"auth_unknown,omitempty"`
}

// Crossplane is the Kubernetes object behind a role, from the tags that Crossplane sets. Any part may be empty.
type Crossplane struct {
	Kind      string `json:"kind,omitempty"` // with its API group: role.iam.aws.upbound.io
	Name      string `json:"name,omitempty"`
	Namespace string `json:"namespace,omitempty"`
}
