package backfill

import (
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/owner"
	"holdfast/internal/core/settings"
	"holdfast/internal/store"
)

// Owners says for how many of the Edges that are present the owner is known: Granted have a known granter, Named a
// named stack, and Owned either.
type Owners struct {
	Edges   int `json:"edges"`
	Owned   int `json:"edges_with_owner"`
	Granted int `json:"edges_with_granter"`
	Named   int `json:"edges_with_stack"`
}

// countOwners counts the edges of those subjects that are IAM holders and still exist.
func countOwners(source *store.Source, s *settings.Settings, subjects []fact.Subject) Owners {
	histories := history.NewIndex(source, s)
	registry := owner.New(owner.NewSummarizer(source, s), s)
	var owners Owners
	for _, subject := range subjects {
		if subject.Kind != fact.OfHolder || subject.IsInCluster() {
			continue
		}
		for _, life := range histories.Timeline(subject) {
			if life.Ended == nil {
				owners.countEdges(life, registry)
			}
		}
	}
	return owners
}

func (o *Owners) countEdges(life *history.Lifetime, registry *owner.Registry) {
	for _, edge := range life.Edges {
		last := edge.Last()
		isPresent := last != nil && last.After == finding.Present
		if !isPresent || !edge.Grant.Type().DecidesCalls() {
			continue
		}
		granted := last.Granter != nil && last.Granter.InRun()
		named := registry.OfEdge(life, last).Known()
		o.Edges++
		if granted {
			o.Granted++
		}
		if named {
			o.Named++
		}
		if granted || named {
			o.Owned++
		}
	}
}
