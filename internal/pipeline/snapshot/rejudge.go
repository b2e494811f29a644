package snapshot

import (
	"cmp"
	"context"
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/store"
)

// generation numbers the evaluators by the dependencies that they record. A holder is judged again when something
// that it depends on changes, so a holder that only an earlier generation has judged would miss such a change. After
// an upgrade, each account's first whole snapshot therefore has all of its holders judged once.
//
// Raise the number when the evaluator starts to record a new kind of dependency. Generation 1 added boundaries' texts
// and runs.
const generation = 1

// rejudgeBatch is how many holders one step schedules.
const rejudgeBatch = 100

// findUnjudged lists the holders that are left to schedule. An account with no sightings has none, now or in a later
// pass: every holder that its first snapshot finds is new, and is judged for that reason.
func (p *pass) findUnjudged() {
	if len(p.sightings) == 0 {
		p.progress.Generation = generation
	}
	if p.progress.Generation >= generation {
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
