package checkpoint

import (
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/owner"
)

// EdgeSummary is an edge's present state, for a person in the console.
type EdgeSummary struct {
	Grant     fact.Grant    `json:"grant"`
	State     finding.State `json:"state"`
	GrantedBy string        `json:"granted_by,omitempty"`
	Owner     string        `json:"owner,omitempty"`
}

// isIAMHolder reports whether a subject is a role, user or group.
func isIAMHolder(s fact.Subject) bool { return s.Kind == fact.OfHolder && !s.IsInCluster() }

// describeHolder adds to an outcome what only an IAM holder has: whether it is gone, and its edges with their owners.
func (j *Judge) describeHolder(p *pass, trigger Trigger, outcome *Outcome) {
	if !isIAMHolder(p.subject) {
		return
	}
	timeline := history.NewTimeline(p.facts, j.Settings)
	if len(timeline) == 0 {
		return
	}
	life := timeline[len(timeline)-1]
	if life.Ended != nil {
		outcome.Checkpoint.Stacks = nil
		// A later snapshot can still show what a policy allowed, which matters if there was a denial or a verdict.
		if len(p.denials)+len(p.verdicts) == 0 {
			for i := range outcome.Checkpoint.Reads {
				outcome.Checkpoint.Reads[i].To = life.Ended.Time
			}
		}
		return
	}

	owners := owner.New(j.Runs, j.Settings)
	stacks := j.grantingStacks(life, p.from.Stacks, trigger)
	outcome.Checkpoint.Stacks = stacks
	for _, edge := range life.Edges {
		last := edge.Last()
		longGone := last == nil || last.After == finding.Absent && last.Time().Before(outcome.Next)
		if longGone {
			continue
		}
		summary := EdgeSummary{Grant: edge.Grant, State: last.After, Owner: owners.OfHolder(life, j.Now).Stack}
		if granter := last.Granter; granter != nil && granter.InRun() {
			summary.GrantedBy = granter.Actor.ARN()
			if name := stacks[granter.ID]; name.Known() {
				summary.Owner = name.Stack
			}
		}
		outcome.Edges = append(outcome.Edges, summary)
	}
}

// grantingStacks names the stack behind each edge's grant. A grant's run is read once, when the grant is new, so that
// its owner is still known after the run has expired.
func (j *Judge) grantingStacks(life *history.Lifetime, known map[string]owner.Name, why Trigger) map[string]owner.Name {
	owners := owner.New(j.Runs, j.Settings)
	stacks := map[string]owner.Name{}
	for _, edge := range life.Edges {
		last := edge.Last()
		if last == nil || last.Granter == nil || !last.Granter.InRun() {
			continue
		}
		granter := last.Granter
		name := known[granter.ID]
		if slices.ContainsFunc(why.Facts, func(f *fact.Fact) bool { return f.ID == granter.ID }) {
			name = owners.OfCall(granter)
			name.Project = owners.ActorOf(granter).Project
		}
		if name != (owner.Name{}) {
			stacks[granter.ID] = name
		}
	}
	return stacks
}
