// Package store lays Holdfast's data out in one table. The layout lives here, once; the packages memory and dynamo
// only supply the four operations of a Table.
//
// The items, by partition key and sort key:
//
//   - holder#ACCOUNT#role/name, under TIME#EVENTID: A fact about a role, user, group or service account. Kept:
//     retention.history.
//   - document#ACCOUNT#arn, under TIME#EVENTID: A managed policy's text. Kept: retention.history.
//   - cluster#ACCOUNT#REGION#NAME, rbac#..., under TIME#EVENTID: aws-auth and access entries; roles and bindings.
//     Kept: retention.history.
//   - resource#ACCOUNT#KIND/name#REGION, under TIME#EVENTID: A resource's policy, or a function's or an ECS service's
//     roles; with #CLUSTER added, a workload's links to its role. Kept: retention.history.
//   - any of those five, under ~state: The subject's checkpoint, and its findings. Kept: always.
//   - the same, under ~joining: The findings that an unfinished commit may have added it to. Kept: always.
//   - journal#ACCOUNT#sign-in#HASH, under TIME#EVENTID: A CI job's sign-in, under a hash of its access key's id.
//     Kept: retention.history.
//   - journal#ACCOUNT#rewrites#DAY, ...#links#DAY, ...#reserved#SET, ...#association#ID, under TIME#EVENTID: The
//     journals: copies of changes that can hurt a holder which they do not name. Kept: retention.history.
//   - journal#ACCOUNT#revisions#REGION#FAMILY, ...#running#REGION#FAMILY, under TIME#EVENTID: The roles of each
//     revision of an ECS task definition, and the calls that set a service to one. Kept: retention.history.
//   - journal#ACCOUNT#naming#role/name, ...#releases#WORKLOAD#REGION, under TIME#EVENTID: The calls that gave a role
//     to a workload or a revision, and those that gave a workload new code. Kept: retention.history.
//   - journal#ACCOUNT#uses#role/name#DAY, under TIME#ID: What IAM had seen a role use, in pages of 30 days. Kept:
//     retention.history.
//   - journal#ACCOUNT#deploys#DAY, ...#stack#REGION#NAME, under TIME#EVENTID: The operations on CloudFormation
//     stacks, by day and again by stack. Kept: retention.history.
//   - journal#ACCOUNT#rbac#REGION#NAME#OBJECT, under TIME#EVENTID: The writes to one role or binding, without their
//     content. Kept: retention.history.
//   - journal#ACCOUNT#retired#REGION#NAME#OBJECT, under TIME#EVENTID: The deletions of one pod or namespace. Kept:
//     retention.history.
//   - journal#ACCOUNT#governance, under TIME#EVENTID: The units, SCPs and RCPs over an account, when they differ and
//     at least weekly. Kept: retention.history.
//   - journal#organization#guardrails#DAY, ...#permission-sets#DAY, under TIME#EVENTID: Changes to SCPs and
//     permission sets. Kept: retention.history.
//   - readers#TOPIC, under END#READER: Who has read a history or a run, and so must be judged again when it changes.
//     Kept: while it is so, or retention.history.
//   - readers#references#holder#ACCOUNT#role/name, under END#READER: The policies that name a principal. Kept: while
//     it is so.
//   - actor#..., policy#..., account#ACCOUNT, under TIME#EVENTID: Copies of facts, without documents. Kept:
//     retention.history.
//   - account#ACCOUNT, under ~heartbeat: When the account was last heard from. Kept: always.
//   - denial#ACCOUNT#holder, under ACTION#TIME#EVENTID: A denial, under its caller, and again under a role or
//     resource whose policy may be the cause. One from a workload's log has the origin search, is filed only under
//     whichever lost the call, and has a policy's pattern as its resource. Kept: retention.denials.
//   - finding#ID, under finding, verdicts#N: The finding, and the verdicts that it is the sum of. Kept: while a loss
//     lasts, then retention.history.
//   - the same, under alert#REVISION: Each alert as it was sent. Kept: retention.history.
//   - incident#ACCOUNT#KIND#..., under finding: The id that a run, holder, cluster or shared change has. Kept:
//     retention.history.
//   - mute#all, under The mute's id: A mute from holdfast mute. Kept: with the mute.
//   - snapshot#ACCOUNT, under progress, run#TIME, sighting#...: Whole snapshots, and a digest of each subject. Kept:
//     runs: retention.history.
//   - the same, under reading, known#...: The daily reading's place and what it could not read, and a digest of each
//     resource. Kept: always; a digest until its resource is gone.
//   - snapshot#ACCOUNT#KIND#NAME, under TIME: A subject each time that it differed. Kept: the latest always; the rest
//     retention.history.
//   - snapshot#all, under accounts, failing: The accounts of the last round, and those that were stale or silent.
//     Kept: always.
//   - restore#ACCOUNT, under attempt#..., budget: Each attempt and refusal; recent restores. Kept: attempts:
//     retention.history.
//   - news#summary, news#change, under The news's id: What a review found on one subject, worded, while it waits for
//     the daily summary or an urgent post. Kept: until then, or 30 days.
//   - news#told#SUBJECT, under TIME#ID: The calls and denials that have been told of, so that none is told twice.
//     Kept: retention.history.
//   - news#last, under summary, change: The latest bulletin of each kind, and the news that went into it. Kept:
//     always.
//   - news#inferred#ACCOUNT, under TIME#EVENTID#SUBJECT: A snapshot's fact that shows a change which no event
//     explains. Kept: retention.history.
//   - bulletin#summary-DAY, bulletin#change-ID, under bulletin#N: A summary or an urgent post, as email and each
//     channel get it. Kept: 30 days.
//   - slack#ID, slack#channel#..., under thread; channel, held#ID: A finding's message, or its unsent alert, or that
//     a bulletin was posted; what waits for a digest. Kept: threads: retention.history.
//   - pagerduty#ID, pagerduty#channel#..., under thread; channel: The last revision sent to PagerDuty, or its unsent
//     alert; a service's last failure. Kept: threads: retention.history.
//   - due#0, due#1, under @ACCOUNT#TIME#..., @ACCOUNT+deferred#TIME#...: Live work that is still to do; what failed,
//     with its failure, or had to wait. A search task is the next round of a search of workloads' logs. Kept: until
//     it is done.
//   - due#reviews, under @ACCOUNT#TIME#...: The subjects that the next summary must review. Kept: until it is done.
//   - due#reported, under ACCOUNT#KIND: When people were last told of a task that keeps failing. Kept: always.
//   - due, under @ACCOUNT#TIME#...: The same for imports, snapshots and the next summary. Kept: until it is done.
//   - token#ACCOUNT, token#news, under token: The counter that fences evaluations and reviews; the one for composing
//     bulletins. Kept: always.
//
// Retention counts from a fact's arrival. Expiry never loses a present edge or its owner, because the checkpoint
// holds its own copies of the facts behind them, and of the denials that an open finding rests on.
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
