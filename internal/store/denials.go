package store

import (
	"context"
	"strings"

	"holdfast/internal/core/fact"
)

func denialKey(s fact.Subject) string { return Denials.key(s.Account, s.Name) }

// actionPrefix starts the sort key of every denial of one action.
func actionPrefix(f *fact.Fact) string { return strings.ReplaceAll(f.Refused(), "#", "%23") + "#" }

// AddDenials stores one subject's denials, and then one task for them all. It returns how many were new.
// They come in floods, so each is a plain write, at half the price of a transaction's.
func (s *Store) AddDenials(ctx context.Context, denials []*fact.Fact) (int, error) {
	fresh := 0
	for _, f := range denials {
		expires := f.Arrived.Add(s.settings.Retention.Denials.D())
		head := at(denialKey(f.Subject()), actionPrefix(f)+factKey(f)).until(expires)
		write := put(&factItem{head, f}).when(Condition{Absent: true})
		isNew, err := added(s.table.Write(ctx, []Write{write}))
		if err != nil {
			return fresh, err
		}
		if isNew {
			fresh++
		}
	}
	return fresh, s.Schedule(ctx, s.taskOfDenials(denials))
}

// Denials reads the first and the last few denials of each action, however many lie between.
//
// It reads forward a page at a time. A page is longer than a sample, so one that is all of a single action has met a
// flood: that action's last denials are then read backward, and the rest of it is jumped over.
func (s *Store) Denials(ctx context.Context, subject fact.Subject) ([]*fact.Fact, error) {
	const pageSize = 2*fact.SampleSize + 1
	pk, from := denialKey(subject), ""
	var read []*fact.Fact
	for {
		page, err := s.facts(ctx, Query{PK: pk, From: from, Limit: pageSize})
		if err != nil {
			return nil, err
		}
		read = append(read, page...)
		if len(page) < pageSize {
			return fact.NewSet(read...).Denials(subject), nil
		}

		lastAction := actionPrefix(page[pageSize-1])
		if actionPrefix(page[0]) != lastAction {
			from = lastAction
			continue
		}
		from = lastAction + last
		tail, err := s.facts(ctx, Query{PK: pk, From: lastAction, To: from, Backward: true, Limit: fact.SampleSize})
		if err != nil {
			return nil, err
		}
		read = append(read, tail...)
	}
}
