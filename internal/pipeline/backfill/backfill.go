// Package backfill loads old logs into the table, which is how a new installation learns who owns what.
package backfill

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/owner"
	"holdfast/internal/core/settings"
	"holdfast/internal/store"
)

// Result counts what an import did, and what the table then knows of the holders in it.
type Result struct {
	New      int `json:"new"`
	Repeated int `json:"already_stored"`
	// Of the Edges that are present, Granted have a known granter, Named a named stack, and Owned either.
	Edges   int `json:"edges"`
	Owned   int `json:"edges_with_owner"`
	Granted int `json:"edges_with_granter"`
	Named   int `json:"edges_with_stack"`
}

const workers = 8

// Import stores a set's facts, marked as imported so that they raise no alert and no restore. It can be run again:
// a fact that is already stored is left as it is.
func Import(ctx context.Context, into *store.Store, s *settings.Settings, set *fact.Set, now func() time.Time) (Result, error) {
	subjects := set.Subjects()
	for _, subject := range subjects {
		if !fact.IsAccount(subject.Account) {
			return Result{}, fmt.Errorf("the logs do not say which account %s is in: give --account, or --cluster with an ARN", subject.Name)
		}
		for _, f := range fact.Merge(set.History(subject), set.Denials(subject)) {
			if f.Cluster.Name != "" && f.Cluster.Region == "" {
				return Result{}, fmt.Errorf("the logs do not say which region the cluster %s is in: give --region", f.Cluster.Name)
			}
		}
	}
	var fresh, total atomic.Int64
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	stamp := func(f *fact.Fact) *fact.Fact {
		copied := *f
		copied.Origin, copied.Arrived = fact.OriginImport, now()
		total.Add(1)
		return &copied
	}
	for _, subject := range subjects {
		changes, denials := set.History(subject), set.Denials(subject)
		group.Go(func() error {
			for _, f := range changes {
				isNew, err := into.AddFact(groupCtx, stamp(f))
				if err != nil {
					return err
				}
				if isNew {
					fresh.Add(1)
				}
			}
			if len(denials) == 0 {
				return nil
			}
			for i := range denials {
				denials[i] = stamp(denials[i])
			}
			n, err := into.AddDenials(groupCtx, denials)
			fresh.Add(int64(n))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return Result{}, fmt.Errorf("stopped after %s; it is safe to run again: %w", finding.Count(int(fresh.Load()), "new fact"), err)
	}
	result := Result{New: int(fresh.Load()), Repeated: int(total.Load() - fresh.Load())}
	source := into.Source(ctx)
	source.Whole = true
	result.countOwners(history.NewIndex(source, s), owner.New(owner.NewSummarizer(source, s), s), subjects)
	return result, source.Err()
}

func (r *Result) countOwners(histories *history.Index, owners *owner.Registry, subjects []fact.Subject) {
	count := func(n *int, yes bool) {
		if yes {
			*n++
		}
	}
	for _, subject := range subjects {
		if subject.Kind != fact.OfHolder || subject.IsServiceAccount() {
			continue
		}
		for _, life := range histories.Timeline(subject) {
			for _, e := range life.Edges {
				if last := e.Last(); life.Ended == nil && e.Grant != fact.Trust && last != nil && last.After == finding.Present {
					granted, named := last.Granter != nil && last.Granter.InRun(), owners.OfEdge(life, last).Stack != ""
					r.Edges++
					count(&r.Granted, granted)
					count(&r.Named, named)
					count(&r.Owned, granted || named)
				}
			}
		}
	}
}
