package doctor

import (
	"context"
	"errors"
	"slices"
	"time"

	"holdfast/internal/core/canary"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

const (
	// clockSkew is how far the operator's clock may be from AWS's. AWS refuses a signature that is further out.
	clockSkew = 15 * time.Minute
	// latestFindings is how many of the most recently seen findings are searched for the canary's.
	latestFindings = 200
)

func (f *flight) holder() fact.Holder { return fact.NewHolder(fact.Role, f.role) }

// storedWrites returns the canary's own calls that ingest has stored, and not what others did to the role.
func (f *flight) storedWrites(ctx context.Context) ([]*fact.Fact, error) {
	flapped := fact.Inline(canary.PolicyName)
	changes, err := f.Store.Changes(ctx, f.Account, f.began.Add(-clockSkew))
	return slices.DeleteFunc(changes, func(change *fact.Fact) bool {
		flapsPolicy := (change.Op == fact.OpGrant || change.Op == fact.OpRemove) && change.Grant == flapped
		return change.Holder != f.holder() || change.Op != fact.OpCreate && !flapsPolicy
	}), err
}

// awaitEvents waits until the table has a fact for each call that has been made.
func (f *flight) awaitEvents(ctx context.Context) error {
	return poll(ctx, f.Sleep, f.Patience, func() (bool, error) {
		stored, err := f.storedWrites(ctx)
		return len(stored) >= f.writes, err
	})
}

// awaitFinding waits for the flap. A canary's finding is never open, so it is among the resolved ones.
func (f *flight) awaitFinding(ctx context.Context) error {
	return poll(ctx, f.Sleep, f.Patience, func() (bool, error) {
		findings, err := f.Store.Findings(ctx, finding.Resolved, latestFindings)
		for _, found := range findings {
			if found.Canary && found.Kind == finding.Flap && found.Losses[0].Holder == f.holder() {
				f.findingID = found.ID
			}
		}
		return f.findingID != "", err
	})
}

// awaitPublished waits until the finding has an alert whose task is gone. That task is written with the alert, and
// deleted only once SNS has accepted it.
func (f *flight) awaitPublished(ctx context.Context) error {
	return poll(ctx, f.Sleep, f.Patience, func() (bool, error) {
		record, err := f.Store.Record(ctx, f.findingID)
		if err != nil || record == nil {
			return false, err
		}
		if record.Finding.Muted != "" {
			return false, errors.New("a mute covers it: " + record.Finding.Muted)
		}
		unsent, err := f.Store.HasUnsentAlert(ctx, f.Account, f.findingID)
		return record.Alerted != "" && !unsent, err
	})
}

func (f *flight) awaitThread(ctx context.Context, at Destination) error {
	return poll(ctx, f.Sleep, f.Patience, func() (bool, error) {
		thread, err := at.Thread(ctx, f.findingID)
		return thread.Newest() > 0, err
	})
}
