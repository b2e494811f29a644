package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
)

func denialKey(s fact.Subject) string { return Denials.key(s.Account, s.Name) }

// actionPrefix starts the sort key of every denial of one action, as fact.Refused names it.
func actionPrefix(action string) string { return strings.ReplaceAll(action, "#", "%23") + "#" }

// AddDenials stores one subject's denials, and then one task for them all. It returns how many were new.
// Each is a plain write, at half the price of a transaction's.
func (s *Store) AddDenials(ctx context.Context, denials []*fact.Fact) (int, error) {
	fresh := 0
	task := s.taskOf(slices.MinFunc(denials, fact.Compare))
	for _, f := range denials {
		expires := f.Arrived.Add(s.settings.Retention.Denials.D())
		head := at(denialKey(f.Subject()), actionPrefix(f.Refused())+factKey(f)).until(expires)
		write := put(&factItem{head, f}).when(Condition{Absent: true})
		isNew, err := added(s.table.Write(ctx, []Write{write}))
		if err != nil {
			return fresh, err
		}
		if isNew {
			fresh++
		}
		if !slices.Contains(task.Refused, f.Refused()) {
			task.Refused = append(task.Refused, f.Refused())
		}
	}
	return fresh, s.Schedule(ctx, task)
}

// denialsPage is longer than a sample, so a page that is all of one action has met a flood.
const denialsPage = 2*fact.SampleSize + 1

// Denials reads a sample of the denials of some actions, as fact.Refused names them, or with none given of every
// action.
func (s *Store) Denials(ctx context.Context, subject fact.Subject, actions ...string) (fact.Samples, error) {
	queries := []Query{{PK: denialKey(subject)}}
	if len(actions) > 0 {
		queries = nil
	}
	for _, action := range actions {
		queries = append(queries, Query{PK: denialKey(subject), From: actionPrefix(action), To: actionPrefix(action) + last})
	}
	sample := fact.Samples{}
	for _, q := range queries {
		if err := s.sampleDenials(ctx, q, sample); err != nil {
			return nil, err
		}
	}
	return sample, nil
}

// sampleDenials reads a range of denials forward, a page at a time. Where it meets a flood, it reads that action's last
// denials backward, and jumps over the rest.
func (s *Store) sampleDenials(ctx context.Context, q Query, sample fact.Samples) error {
	for q.Limit = denialsPage; q.To == "" || q.From < q.To; {
		page, err := query[factItem](ctx, s, q)
		if err != nil {
			return err
		}
		for _, it := range page {
			sample.Add(it.Fact)
		}
		if len(page) < denialsPage {
			return nil
		}
		lastAction, _, _ := strings.Cut(page[len(page)-1].SK, "#")
		q.From = lastAction + "#"
		if !strings.HasPrefix(page[0].SK, q.From) {
			continue
		}
		q.From += last
		if err := s.sampleLast(ctx, Query{PK: q.PK, From: page[len(page)-1].SK, To: q.From}, sample); err != nil {
			return err
		}
	}
	return nil
}

// sampleLast reads one action's denials backward, until it has the first of each of the minutes that a sample keeps.
func (s *Store) sampleLast(ctx context.Context, q Query, sample fact.Samples) error {
	minutes := map[time.Time]bool{}
	q.Backward, q.Limit = true, denialsPage
	for {
		page, cursor, err := s.table.Query(ctx, q)
		if err != nil {
			return fmt.Errorf("read %s: %w", q.PK, err)
		}
		for _, text := range page {
			it, err := decode[factItem](text)
			if err != nil {
				return err
			}
			sample.Add(it.Fact)
			minutes[it.Time.Truncate(time.Minute)] = true
		}
		if cursor == nil || len(minutes) > fact.SampleSize {
			return nil
		}
		q.After, q.Limit = cursor, 2*q.Limit
	}
}
