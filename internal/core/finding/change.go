package finding

import (
	"cmp"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

// The most that is kept of a document's change. Each verdict stores its own diff, and a shared policy has many.
const (
	maxDiffLines   = 12
	maxLostActions = 20
)

// Diff is how a document's text changed, by meaning. The JSON tags are the stored format.
type Diff struct {
	Lines []policy.Difference `json:"lines"`
	More  int                 `json:"more,omitempty"` // the lines left out
}

// DiffOf compares two texts. It is nil unless both are known and the change took something away.
func DiffOf(before, after *policy.Document) *Diff {
	if before == nil || after == nil || policy.Same(before, after) {
		return nil
	}
	lines := policy.Diff(before.Statements, after.Statements)
	if len(lines) == 0 || !lines[0].Takes() {
		return nil
	}
	kept := min(len(lines), maxDiffLines)
	return &Diff{Lines: slices.Clone(lines[:kept]), More: len(lines) - kept}
}

// Origin is the call that began a finding's loss.
type Origin struct {
	Time      time.Time `json:"time"`
	EventID   string    `json:"event_id,omitempty"`
	EventName string    `json:"event_name,omitempty"`
	// Region is where CloudTrail has the event. It is empty if that is not known, or the event is not CloudTrail's.
	Region string `json:"region,omitempty"`
	// Snapshot means that a snapshot found the change, at Time, and that no event explains it.
	Snapshot bool `json:"snapshot,omitempty"`
	// Project is the repository, project or workspace whose CI job made the call, after its host, and Person is the
	// session's sourceIdentity.
	Project string `json:"project,omitempty"`
	Person  string `json:"person,omitempty"`
	// Stack is the CloudFormation stack whose deploy made the call, if only one can have, or the release or application
	// that made it in a cluster.
	Stack string `json:"stack,omitempty"`
	// Role is the one that a workload lost its link to.
	Role fact.Holder `json:"role,omitempty"`
	// Actions are those that the call took out of a document, on some resource at least.
	Actions []string `json:"actions,omitempty"`
}

// Origin describes the change that the verdict rests on. It is zero where only denials are known.
func (v *Verdict) Origin() Origin {
	if v.Basis == nil || v.Basis.Change == nil {
		return Origin{}
	}
	change := v.Basis.Change
	call := cmp.Or(change.Start, &change.Event)
	origin := Origin{
		Time: call.Time, EventID: call.ID, EventName: call.Name, Region: call.Region,
		Snapshot: change.IsSnapshot(), Actions: change.Diff.takenActions(),
		Project: call.Actor.Project, Person: call.Actor.Person,
	}
	if len(change.Deploys) == 1 && !change.Deploys[0].ByTime {
		origin.Stack = change.Deploys[0].Stack
	}
	if change.App != nil {
		origin.Stack = change.App.Name
	}
	if link := v.Basis.Link; link != nil {
		origin.Role, _ = fact.HolderOfARN(link.Role)
	}
	return origin
}

// takenActions leaves out the lines that name a principal: what those lose is a caller, and not an action.
func (d *Diff) takenActions() []string {
	if d == nil {
		return nil
	}
	var actions []string
	for _, line := range d.Lines {
		if line.Takes() && line.Principal == "" {
			actions = append(actions, line.Actions...)
		}
	}
	slices.Sort(actions)
	actions = slices.Compact(actions)
	return actions[:min(len(actions), maxLostActions)]
}
