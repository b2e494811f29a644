package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/store"
)

// parallelQueries is how many of the table's partitions are read at once.
const parallelQueries = 16

// readTable copies the table's facts on IAM into the sources. Hazards are about every holder at once, so nothing
// would be saved by reading on demand.
func (c *hazardsCommand) readTable(ctx context.Context, s *hazardSources) error {
	if !c.table {
		return nil
	}
	table, _, err := c.open(ctx, &c.deployed)
	if err != nil {
		return err
	}
	accounts := distinct(c.input.accounts)
	if len(accounts) == 0 {
		accounts, err = table.Accounts(ctx)
	}
	if err != nil {
		return fmt.Errorf("--table: %w", err)
	}
	if len(accounts) == 0 {
		return errors.New("--table: no snapshot has been taken yet, so name the accounts with --account")
	}
	for _, account := range accounts {
		if err := s.readAccount(ctx, table, account); err != nil {
			return fmt.Errorf("--table: account %s: %w", account, err)
		}
	}
	s.hasHistory = true
	s.report.Coverage.Accounts = append(s.report.Coverage.Accounts, accounts...)
	s.note("Read the deployed table for %s.", finding.Count(len(accounts), "account"))
	return nil
}

// readAccount reads every holder that a snapshot or a change has named, and then the managed policies that those name.
func (s *hazardSources) readAccount(ctx context.Context, table *store.Store, account string) error {
	sightings, err := table.Sightings(ctx, account)
	if err != nil {
		return err
	}
	changes, err := table.Changes(ctx, account, time.Time{})
	if err != nil {
		return err
	}
	subjects := slices.Collect(maps.Keys(sightings))
	for _, f := range changes {
		subjects = append(subjects, f.Subject())
	}
	subjects = slices.DeleteFunc(subjects, func(s fact.Subject) bool {
		return s.Kind != fact.OfHolder && s.Kind != fact.OfDocument
	})
	facts, err := readSubjects(ctx, table, subjects)
	if err != nil {
		return err
	}
	signIns, err := readSubjects(ctx, table, signInsBehind(facts))
	if err != nil {
		return err
	}
	// Listings are kept only under their policy.
	uses, err := queryEach(ctx, managedIn(facts), func(ctx context.Context, g fact.Grant) ([]*fact.Fact, error) {
		return table.PolicyHistory(ctx, account, g)
	})
	listings := slices.DeleteFunc(uses, func(f *fact.Fact) bool { return f.Op != fact.OpList })
	for _, f := range slices.Concat(facts, signIns, listings) {
		s.Facts.Add(f)
	}
	s.hasIAM = s.hasIAM || len(sightings) > 0
	if len(sightings) == 0 {
		s.note("The table has no snapshot of %s.", account)
	}
	return err
}

func readSubjects(ctx context.Context, table *store.Store, subjects []fact.Subject) ([]*fact.Fact, error) {
	slices.SortFunc(subjects, fact.CompareSubjects)
	return queryEach(ctx, slices.Compact(subjects), func(ctx context.Context, s fact.Subject) ([]*fact.Fact, error) {
		partition, err := table.Partition(ctx, s, true)
		if err != nil {
			return nil, err
		}
		return partition.Facts, nil
	})
}

// signInsBehind lists the sign-ins that say which CI project made some calls.
func signInsBehind(facts []*fact.Fact) []fact.Subject {
	var subjects []fact.Subject
	for _, f := range facts {
		if f.KeyHash != "" {
			subjects = append(subjects, f.SignInSubject())
		}
	}
	return subjects
}

// managedIn lists the managed policies that some facts name.
func managedIn(facts []*fact.Fact) []fact.Grant {
	var grants []fact.Grant
	for _, f := range facts {
		grants = append(grants, f.Grant)
		if f.Observed != nil {
			for _, edge := range f.Observed.Edges {
				grants = append(grants, edge.Grant)
			}
		}
	}
	grants = slices.DeleteFunc(grants, func(g fact.Grant) bool { return !g.IsManaged() })
	slices.Sort(grants)
	return slices.Compact(grants)
}

// queryEach runs a query for each key, several at a time, and joins the answers.
func queryEach[K any](
	ctx context.Context, keys []K, query func(context.Context, K) ([]*fact.Fact, error),
) ([]*fact.Fact, error) {
	answers := make([][]*fact.Fact, len(keys))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelQueries)
	for i, key := range keys {
		group.Go(func() error {
			var err error
			answers[i], err = query(ctx, key)
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(answers...), err
}
