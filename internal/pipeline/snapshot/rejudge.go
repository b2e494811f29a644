package snapshot

import (
	"cmp"
	"context"
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/store"
)

// rejudgeBatch is how many holders one step schedules.
const rejudgeBatch = 100

// findUnjudged lists the holders that are left to schedule, if the store has asked for all of them to be judged.
func (p *pass) findUnjudged() {
	if !p.progress.Rejudge {
		return
	}
	for subject := range p.sightings {
		if subject.Kind == fact.OfHolder && subject.Name > p.place.Rejudged {
			p.unjudged = append(p.unjudged, subject)
		}
	}
	slices.SortFunc(p.unjudged, func(a, b fact.Subject) int { return cmp.Compare(a.Name, b.Name) })
}

// rejudge schedules the next few holders as background work, which never delays a live alert.
func (p *pass) rejudge(ctx context.Context) error {
	for _, subject := range p.unjudged[:min(rejudgeBatch, len(p.unjudged))] {
		task := store.Task{Kind: store.Evaluate, Due: p.now(), Account: p.account, Subject: subject, Background: true}
		if err := p.Store.Schedule(ctx, task); err != nil {
			return err
		}
		p.place.Rejudged = subject.Name
		p.unjudged = p.unjudged[1:]
	}
	return nil
}
