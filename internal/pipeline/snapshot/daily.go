package snapshot

import (
	"context"
	"errors"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/inventory"
	"holdfast/internal/store"
)

const (
	// readingInterval is a day, less enough for the hourly round never to miss it by seconds.
	readingInterval = 23*time.Hour + 30*time.Minute
	// Each round starts at most one in so many accounts' readings, or else the fewest. After an upgrade they are all due
	// at once, and would hold up the hourly snapshots.
	roundsForAll   = 12
	fewestReadings = 10
)

// planReadings asks for the readings that are under way, and for those that are due and have waited longest.
func (s *Snapshotter) planReadings(ctx context.Context, accounts []string, now time.Time) error {
	var failures []error
	var underWay, due []string
	tried := map[string]time.Time{}
	for _, account := range accounts {
		reading, err := s.Store.Reading(ctx, account)
		tried[account] = reading.Tried
		switch {
		case err != nil:
			failures = append(failures, err)
		case reading.Place != nil:
			underWay = append(underWay, account)
		case now.Sub(reading.Previous) >= readingInterval:
			due = append(due, account)
		}
	}
	slices.SortStableFunc(due, func(a, b string) int { return tried[a].Compare(tried[b]) })
	most := max(fewestReadings, len(accounts)/roundsForAll+1)
	for _, account := range append(underWay, due[:min(most, len(due))]...) {
		failures = append(failures, s.ask(ctx, Request{Account: account, Daily: true}))
	}
	return errors.Join(failures...)
}

// advanceReading makes one pass of a daily reading and saves its place. It reports whether nothing is left to do.
func (s *Snapshotter) advanceReading(
	ctx context.Context, r Request, now func() time.Time, hurry func() bool,
) (bool, error) {
	reading, err := s.Store.Reading(ctx, r.Account)
	if err != nil {
		return false, err
	}
	if reading.Place == nil && now().Sub(reading.Previous) < readingInterval { // it was asked for twice
		return true, nil
	}
	reading.Tried = now()
	mayRead, err := s.memberMayRead(ctx, r.Account, now())
	if err != nil {
		return false, err
	}
	if !mayRead {
		reading.Place = nil
		return true, s.Store.SaveReading(ctx, r.Account, reading)
	}
	if reading.Place == nil {
		if err := s.askForUses(ctx, r.Account); err != nil {
			return false, err
		}
		reading.Place = &store.Place{Started: now(), Queries: s.firstQueries()}
	}
	p := &readingPass{Snapshotter: s, account: r.Account, place: reading.Place, now: now}
	whole, err := p.run(ctx, reading.Previous, hurry)
	if whole {
		reading = store.Reading{Tried: now(), Previous: p.place.Started, Finished: now(), Tally: p.place.Tally}
		for _, sentence := range inventory.Explain(reading.Examples) {
			s.Meter.Warn("part of an account could not be read", "account", r.Account, "reason", sentence)
		}
	}
	if failure := s.Store.SaveReading(evenIfLate(ctx), r.Account, reading); failure != nil {
		return false, errors.Join(err, failure)
	}
	return whole, err
}

// memberMayRead reports whether the last snapshot of IAM found a member template whose read role has the rights. To try
// without them would put hundreds of refusals in the member's trail each day.
func (s *Snapshotter) memberMayRead(ctx context.Context, account string, now time.Time) (bool, error) {
	role := fact.HolderSubject(account, fact.NewHolder(fact.Role, s.Settings.ReadRole()))
	seen, err := s.Store.SnapshotBefore(ctx, role, now.Add(time.Second))
	if seen == nil {
		return false, err
	}
	return settings.MemberReadsResources(seen.Observed.Tags[settings.TemplateTag]), err
}

// firstQueries has the organization only where the audit account is known to have a say in it.
func (s *Snapshotter) firstQueries() []inventory.Query {
	queries := []inventory.Query{{Kind: inventory.Regions}}
	if len(s.Settings.Organization.Units) > 0 {
		queries = append(queries, inventory.Query{Kind: inventory.Organization})
	}
	return queries
}
