package plan

import (
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

// Fate is what an apply does to an edge of a holder that is still there afterwards.
type Fate string

// The fates. An edge that fits several has the first.
const (
	Removed     Fate = "removed"     // it is gone afterwards
	AtRisk      Fate = "at-risk"     // it is both made and removed, by steps in no fixed order
	Narrowed    Fate = "narrowed"    // it allows less afterwards
	Unknown     Fate = "unknown"     // it gets a text that is known only after the apply
	Interrupted Fate = "interrupted" // it is gone for a part of the apply
)

// Loses reports whether the holder ends, or may end, with less.
func (f Fate) Loses() bool { return f == Removed || f == AtRisk || f == Narrowed }

// Effect is one edge's fate. It is a fact about the plan, and most effects are meant.
type Effect struct {
	Holder fact.Holder `json:"holder"`
	Grant  fact.Grant  `json:"grant"`
	Fate   Fate        `json:"effect"`
	// Resource is the address of the resource whose step does it.
	Resource string `json:"resource"`
	// Label is the path of that resource's CDK construct.
	Label   string `json:"label,omitempty"`
	Plan    string `json:"plan,omitempty"`
	Account string `json:"account,omitempty"`
	// Lost is what a narrowed edge no longer allows. It is left out where the text is sensitive.
	Lost Lost `json:"lost,omitzero"`
	// Used lists the calls seen lately that the edge had allowed, and that nothing will allow afterwards.
	Used []Used `json:"used,omitempty"`
}

// Lost is what an edge no longer allows. Rights are a cluster's groups and access policies.
type Lost struct {
	Actions    []string `json:"actions,omitempty"`
	Resources  []string `json:"resources,omitempty"`
	Principals []string `json:"principals,omitempty"`
	Rights     []string `json:"rights,omitempty"`
}

// LostOf converts the evaluator's answer.
func LostOf(l policy.Lost) Lost {
	return Lost{Actions: l.Actions, Resources: l.Resources, Principals: l.Principals}
}

// Used is a Use as a report gives it. Action is only a service's prefix where the source tells no more.
type Used struct {
	Action   string    `json:"action"`
	Resource string    `json:"resource,omitempty"`
	Caller   string    `json:"caller,omitempty"`
	Last     time.Time `json:"last"`
	Source   UseSource `json:"source"`
}

// Reason is the way in which a plan comes to a finding. It chooses the advice.
type Reason int

// The reasons. By is the resource that takes the edge, and Other the one that wants it.
const (
	// Unlisted is an edge that By's exclusive list leaves out.
	Unlisted Reason = iota + 1
	// Overwritten is a text that By writes over another writer's.
	Overwritten
	// Shared is an edge that By deletes, and that something else has also granted.
	Shared
	// Renamed is an edge that By deletes and Other creates.
	Renamed
	// Replaced is an edge that By's own replacement removes and writes.
	Replaced
	// Rewritten is a text that By changes by removing it first.
	Rewritten
	// Remade is an edge that goes with the holder, cluster or access entry that By makes again.
	Remade
	// Stale is an edge that names a principal that By deletes or makes again.
	Stale
	// Blocked is an edge to a policy that By cannot replace, so that the apply stops before it is back.
	Blocked
	// Dropped is an edge that By simply gives up or narrows.
	Dropped
	// Deleted is a role or user that By deletes, or gives a new name. The Effect has a Grant only if that is another's.
	Deleted
	// NameTaken is a holder that By deletes while Successor creates it, in no fixed order.
	NameTaken
	// ShutOut is a trust policy that By leaves with none of its callers.
	ShutOut
)

// Verdict is the rules' judgement of one edge: the data from which a finding is worded.
type Verdict struct {
	Kind       finding.Kind
	Confidence finding.Confidence
	Reason     Reason
	// Effect has no Fate in a hazard.
	Effect Effect
	// Was is the edge as it is before the apply.
	Was Edge
	// TextBefore and TextAfter are those of a narrowed policy. They are empty if either is sensitive.
	TextBefore, TextAfter string
	// Through is what is really changed, where that is not the edge itself: a managed policy, or a group.
	Through fact.Grant
	// Named is the ARN that a Stale edge names.
	Named string

	Plan *Plan
	By   *Resource
	// Successor creates the holder that By deletes, where the two are different resources of one plan.
	Successor *Resource
	// RenamedTo takes a Deleted holder's place. Workloads go on running as the holder, and NamedBy go on naming it.
	RenamedTo          fact.Holder
	Workloads, NamedBy []string
	// Scope is set where the reason is Unlisted.
	Scope *Scope
	// Other is a resource that declares the edge after the apply, in OtherPlan. Both may be nil.
	Other     *Resource
	OtherPlan *Plan

	// Granted is the call by which another stack made the edge, and Owner is that stack's name, where they are known.
	Granted *fact.Fact
	Owner   string
	// Uses are behind Effect.Used.
	Uses []Use
	// Needs are the deployment's own calls that will be refused.
	Needs []Unmet
	// Unread names the holder's other policies whose text is not known, and which may still allow the calls.
	Unread []string
	// IsDenied means that a Deny refuses some of the Uses or the Needs.
	IsDenied bool
}

// Unmet is a call of the deployment's that its own change forbids.
type Unmet struct {
	Need
	// By makes the call.
	By *Resource
	// Certain is false where the call may come before the change.
	Certain bool
}

// Report is what check prints. Its JSON is a public contract, like a finding's.
type Report struct {
	Schema int `json:"schema"`
	// Verdict starts the report's first line.
	Verdict Rating `json:"verdict"`
	// Safe means that no finding stands, that no effect is unknown, and that nothing is unchecked.
	Safe     bool              `json:"safe"`
	Plans    []Summary         `json:"plans"`
	Sources  []string          `json:"sources"`
	Effects  []Effect          `json:"effects"`
	Findings []finding.Finding `json:"findings"`
	// Changes has one for each plan that takes something away, net.
	Changes []finding.RunChange `json:"changes"`
	// Unchecked lists what bears on access and could not be judged.
	Unchecked []Unchecked `json:"unchecked"`
	Notes     []string    `json:"notes"`
	// Labels has those of all the plans.
	Labels map[string]string `json:"-"`
}

// Rating is the verdict on a whole check.
type Rating string

// The ratings. A report has the first that fits.
const (
	NotSafe         Rating = "not-safe"          // a high finding stands
	TakeCare        Rating = "take-care"         // some other finding does
	TakesAccessAway Rating = "takes-access-away" // some principal has a net loss
	NotSure         Rating = "not-sure"          // something that may take access away could not be judged
	Safe            Rating = "safe"
)

// Rate gives the report's verdict. Its findings have the worst first.
func (r *Report) Rate() Rating {
	standing := r.Standing()
	switch {
	case len(standing) > 0 && standing[0].Severity == finding.High:
		return NotSafe
	case len(standing) > 0:
		return TakeCare
	case len(r.Changes) > 0:
		return TakesAccessAway
	case r.Undecided() > 0:
		return NotSure
	default:
		return Safe
	}
}

// Lost lists the rows of all the changes.
func (r *Report) Lost() []finding.Access {
	var rows []finding.Access
	for i := range r.Changes {
		rows = append(rows, r.Changes[i].Lost...)
	}
	return rows
}

// Summary says what one plan was.
type Summary struct {
	Name string    `json:"name"`
	Tool fact.Tool `json:"tool"`
	// Changes counts the changing resources that bear on access.
	Changes int `json:"changes"`
}

// Standing lists the findings that are neither accepted nor muted.
func (r *Report) Standing() []finding.Finding {
	var standing []finding.Finding
	for _, f := range r.Findings {
		if f.Muted == "" {
			standing = append(standing, f)
		}
	}
	return standing
}

// Undecided counts the effects that are unknown and the resources that are unchecked.
func (r *Report) Undecided() int {
	n := len(r.Unchecked)
	for _, e := range r.Effects {
		if e.Fate == Unknown {
			n++
		}
	}
	return n
}
