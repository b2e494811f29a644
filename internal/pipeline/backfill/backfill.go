// Package backfill loads old logs into the table, which is how a new installation learns who owns what.
package backfill

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/store"
)

// Store is the part of the table that an import uses.
type Store interface {
	store.SourceReader
	AddChange(ctx context.Context, f *fact.Fact) (store.Addition, error)
	AddDenials(ctx context.Context, denials []*fact.Fact) (int, error)
}

// Result counts what an import did, and what the table then knows of the holders in it. Its JSON is a public contract.
type Result struct {
	Counts
	Owners
}

// Counts says what became of an import's facts.
type Counts struct {
	New      int `json:"new"`
	Repeated int `json:"already_stored"`
	// Ahead counts the facts that were left out because they are dated in the future.
	Ahead int `json:"dated_ahead,omitempty"`
	// SharedID counts the new facts whose event id a different change in the table already had.
	SharedID int `json:"shared_event_id,omitempty"`
}

func (c *Counts) add(other Counts) {
	c.New += other.New
	c.Repeated += other.Repeated
	c.Ahead += other.Ahead
	c.SharedID += other.SharedID
}

// workers is how many subjects are written at once.
const workers = 8

// Import stores a set's facts, marked as imported so that they raise no alert and no restore. It can be run again:
// a fact that is already stored is left as it is.
func Import(ctx context.Context, to Store, s *settings.Settings, set *fact.Set, now func() time.Time) (Result, error) {
	subjects := set.Subjects()
	for _, subject := range subjects {
		if err := checkPlaced(set, subject); err != nil {
			return Result{}, err
		}
	}

	counts := make([]Counts, len(subjects))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for i, subject := range subjects {
		changes, denials := set.Own(subject), set.Denials(subject) // here, since a set is for one goroutine
		w := writer{to, now, &counts[i]}
		group.Go(func() error {
			if err := w.changes(groupCtx, changes); err != nil {
				return err
			}
			return w.denials(groupCtx, denials)
		})
	}
	err := group.Wait()
	var result Result
	for _, c := range counts {
		result.add(c)
	}
	if err != nil {
		stored := finding.Count(result.New, "new fact")
		return Result{}, fmt.Errorf("stopped after %s; it is safe to run again: %w", stored, err)
	}

	source := store.NewWholeSource(ctx, to)
	result.Owners = countOwners(source, s, subjects)
	return result, source.Err()
}

// checkPlaced makes sure that a subject's facts name their account and region, since those are in the table's keys.
func checkPlaced(set *fact.Set, subject fact.Subject) error {
	for _, f := range slices.Concat(set.Own(subject), set.Denials(subject)) {
		if !fact.IsAccount(f.Account) {
			return fmt.Errorf("the logs do not say which account %s is in: give --account, or --cluster with an ARN",
				subject.Name)
		}
		if f.Cluster.Name != "" && f.Cluster.Region == "" {
			return fmt.Errorf("the logs do not say which region the cluster %s is in: give --region", f.Cluster.Name)
		}
	}
	return nil
}

// writer stores one subject's facts, and counts them.
type writer struct {
	store  Store
	now    func() time.Time
	counts *Counts
}

// imported returns a copy of a fact that is marked as imported, or nil for a fact that is dated in the future.
func (w writer) imported(f *fact.Fact) *fact.Fact {
	now := w.now()
	if f.IsAhead(now) {
		w.counts.Ahead++
		return nil
	}
	copied := *f
	copied.Origin, copied.Arrived = fact.OriginImport, now
	return &copied
}

func (w writer) changes(ctx context.Context, changes []*fact.Fact) error {
	for _, change := range changes {
		f := w.imported(change)
		if f == nil {
			continue
		}
		switch added, err := w.store.AddChange(ctx, f); {
		case err != nil:
			return err
		case !added.New:
			w.counts.Repeated++
		case added.SharedID:
			w.counts.New++
			w.counts.SharedID++
		default:
			w.counts.New++
		}
	}
	return nil
}

func (w writer) denials(ctx context.Context, denials []*fact.Fact) error {
	var facts []*fact.Fact
	for _, denial := range denials {
		if f := w.imported(denial); f != nil {
			facts = append(facts, f)
		}
	}
	if len(facts) == 0 {
		return nil
	}
	stored, err := w.store.AddDenials(ctx, facts)
	w.counts.New += stored
	w.counts.Repeated += len(facts) - stored
	return err
}
