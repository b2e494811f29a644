package store

import (
	"context"

	"holdfast/internal/core/fact"
)

// Addition says what became of a change that was offered to the table.
type Addition struct {
	// New means that the table did not have it yet.
	New bool
	// SharedID means that a different change had its event id and its time, so it is stored under a distinct id.
	SharedID bool
}

// AddChange is AddFact for a change from a log, whose event id may not be its own. If its key is taken, one more read
// tells a second delivery from a different change. A change at another time or on another subject has another key, and
// so is kept in any case.
func (s *Store) AddChange(ctx context.Context, f *fact.Fact) (Addition, error) {
	isNew, err := s.AddFact(ctx, f)
	changesNothing := f.IsDaily() || f.Op == fact.OpList // and these repeat too often to be worth the read
	if err != nil || isNew || changesNothing {
		return Addition{New: isNew}, err
	}
	held, found, err := get[factItem](ctx, s, Key{f.Subject().String(), factKey(f)})
	if err != nil {
		return Addition{}, err
	}
	if found && held.Fact != nil && fact.SameChange(held.Fact, f) {
		return Addition{}, nil
	}
	if !found { // the holder of the key has expired in between
		isNew, err = s.AddFact(ctx, f)
		return Addition{New: isNew}, err
	}
	isNew, err = s.AddFact(ctx, f.WithDistinctID())
	return Addition{New: isNew, SharedID: true}, err
}
