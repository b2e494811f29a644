// Package store lays Holdfast's data out in one table. The layout lives here, once; the packages memory and dynamo
// only supply the four operations of a Table. docs/table.md describes the items.
package store

import (
	"context"
	"errors"
)

// Key is an item's primary key.
type Key struct {
	PK string `json:"pk"`
	SK string `json:"sk"`
}

// The index by which people list findings. No detector reads it, since an index is never consistent.
const (
	StatusIndex     = "by-status"
	StatusAttribute = "status"
	SeenAttribute   = "last_seen"
	// ExpiryAttribute holds the time to live, and VersionAttribute what conditions compare.
	ExpiryAttribute  = "expires"
	VersionAttribute = "lock"
)

// DynamoDB's limits, which every Table enforces.
const (
	MaxItemBytes         = 400 << 10
	MaxPartitionKeyBytes = 2048
	MaxSortKeyBytes      = 1024
	MaxTransactionItems  = 100
	MaxTransactionBytes  = 4 << 20
)

// ErrConflict means that a write's condition did not hold, and that nothing was written.
var ErrConflict = errors.New("a newer write got there first")

// Query asks for one page of a partition, with a consistent read unless it is on the index.
type Query struct {
	Index    string
	PK       string
	From, To string // bounds on the sort key, both included; empty for none
	Backward bool
	Limit    int
	After    Cursor
}

// Cursor is where a page ended. It is nil after the last page.
type Cursor map[string]string

// Condition is what a write demands of the item that is there. The zero value demands nothing.
// With both fields set, either will do.
type Condition struct {
	Absent  bool
	Version int64
}

// Write is one action of a transaction: a put if it has an Item, a delete, or else only a check.
type Write struct {
	Key    Key
	Item   []byte
	Delete bool
	If     Condition
}

// Table is a sorted key-value table of JSON objects. Each call is one request to DynamoDB.
type Table interface {
	// Get returns nil for an item that is not there.
	Get(ctx context.Context, key Key) ([]byte, error)
	Query(ctx context.Context, q Query) ([][]byte, Cursor, error)
	// Write applies all of the writes or none.
	Write(ctx context.Context, writes []Write) error
	// Increment adds one to an item's version, creating it if need be, and returns the result.
	Increment(ctx context.Context, key Key) (int64, error)
}
