package store

import (
	"context"
	"slices"

	"holdfast/internal/core/fact"
)

// Keys are made of names from logs, which can be of any length. One that DynamoDB would refuse is shortened, and keeps
// its start, by which it sorts.

func (k Key) fitted() Key {
	return Key{fact.Shorten(k.PK, MaxPartitionKeyBytes), fact.Shorten(k.SK, MaxSortKeyBytes)}
}

// fittingTable shortens the keys in each request. Put does the same for the copy of the key that is in an item.
type fittingTable struct{ Table }

func (t fittingTable) Get(ctx context.Context, key Key) ([]byte, error) {
	return t.Table.Get(ctx, key.fitted())
}

func (t fittingTable) Query(ctx context.Context, q Query) ([][]byte, Cursor, error) {
	q.PK = fact.Shorten(q.PK, MaxPartitionKeyBytes)
	return t.Table.Query(ctx, q)
}

func (t fittingTable) Write(ctx context.Context, writes []Write) error {
	writes = slices.Clone(writes)
	for i := range writes {
		writes[i].Key = writes[i].Key.fitted()
	}
	return t.Table.Write(ctx, writes)
}
