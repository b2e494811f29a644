package store

import (
	"context"
	"slices"
	"time"

	"holdfast/internal/core/finding"
)

// The queue groups that all of one destination's work goes through. One message of a group is handled at a time,
// which is why the items in this file need no locks.
const (
	SlackLane     = "slack"
	PagerDutyLane = "pagerduty"
)

// Outbox is one destination's part of the table: its threads, its channels and its tasks. Each destination has keys
// of its own, so that one function's role cannot touch what another has sent.
type Outbox struct {
	store  *Store
	prefix Prefix
	task   TaskKind
	lane   string
}

// Slack is the outbox of the Slack function.
func (s *Store) Slack() *Outbox { return &Outbox{s, Posts, Digest, SlackLane} }

// PagerDuty is the outbox of the PagerDuty function.
func (s *Store) PagerDuty() *Outbox { return &Outbox{s, Pages, Page, PagerDutyLane} }

// Lane is the queue group of the destination's work.
func (o *Outbox) Lane() string { return o.lane }

// Thread is what a destination has been told of one finding.
type Thread struct {
	// Secret and Channel are the address that the finding's first alert was routed to, and that its updates keep to.
	// They are empty until a route takes the finding.
	Secret  string `json:"secret"`
	Channel string `json:"channel,omitempty"`
	// Revision is the newest revision that needs no more work: it was shown, held for a digest, or passed over.
	Revision int `json:"revision"`
	// Unsent is a newer revision than that, which has no route yet or has not been shown yet.
	Unsent *finding.Finding `json:"unsent,omitempty"`
	// Place and Message identify the finding's message, where the destination can edit one.
	Place   string `json:"place,omitempty"`
	Message string `json:"message,omitempty"`
	// Digested marks a finding whose revisions all go into digests.
	Digested bool `json:"digested,omitempty"`
}

// Route is the thread's address as one string, which names its Channel item.
func (t Thread) Route() string { return t.Secret + " " + t.Channel }

// IsRouted reports whether a route has taken the finding.
func (t Thread) IsRouted() bool { return t.Secret != "" }

// Newest is the highest revision that has arrived, and zero if none has.
func (t Thread) Newest() int {
	if t.Unsent != nil {
		return t.Unsent.Revision
	}
	return t.Revision
}

// Channel is the recent traffic to one address.
type Channel struct {
	// Causes counts the findings of each cause, until it has been quiet for a digest window.
	Causes    map[string]Storm `json:"causes,omitempty"`
	DigestDue time.Time        `json:"digest_due,omitzero"`
	// NotBefore is when the address may be tried again after a failure, and Failure is what went wrong.
	NotBefore time.Time `json:"not_before,omitzero"`
	Failure   string    `json:"failure,omitempty"`
}

// Storm counts the findings that one cause has raised in quick succession. It is forgotten after Until.
type Storm struct {
	Count int       `json:"count"`
	Until time.Time `json:"until"`
}

// Held is a finding that waits for a digest.
type Held struct {
	ID       string           `json:"id"`
	Kind     finding.Kind     `json:"kind"`
	State    finding.Status   `json:"state"`
	Severity finding.Severity `json:"severity"`
	Where    string           `json:"where"`
	Actor    string           `json:"actor"`
	Holder   string           `json:"holder"`
}

type threadItem struct {
	header
	Thread
}

type channelItem struct {
	header
	Channel
}

type heldItem struct {
	header
	Held
}

func (o *Outbox) threadKey(id string) Key     { return Key{o.prefix.key(id), "thread"} }
func (o *Outbox) channelKey(route string) Key { return Key{o.prefix.key("channel", route), "channel"} }
func (o *Outbox) heldKey(route, id string) Key {
	return Key{o.prefix.key("channel", route), join("held", id)}
}

func (o *Outbox) putThread(id string, t Thread, now time.Time) Write {
	key := o.threadKey(id)
	expires := now.Add(o.store.settings.Retention.History.D())
	return put(&threadItem{at(key.PK, key.SK).until(expires), t})
}

func (o *Outbox) putChannel(route string, c Channel) Write {
	key := o.channelKey(route)
	return put(&channelItem{at(key.PK, key.SK), c})
}

// Done deletes one of the destination's tasks.
func (o *Outbox) Done(ctx context.Context, t Task) error { return o.store.Done(ctx, t) }

// Retry records that some of the destination's tasks failed, and defers them.
func (o *Outbox) Retry(ctx context.Context, tasks []Task, cause error, now time.Time) error {
	return o.store.Retry(ctx, tasks, cause, now)
}

// Thread returns a finding's thread, which is the zero value if no alert for it has arrived.
func (o *Outbox) Thread(ctx context.Context, id string) (Thread, error) {
	it, _, err := get[threadItem](ctx, o.store, o.threadKey(id))
	return it.Thread, err
}

// SaveThread writes a finding's thread.
func (o *Outbox) SaveThread(ctx context.Context, id string, t Thread, now time.Time) error {
	return o.store.table.Write(ctx, []Write{o.putThread(id, t, now)})
}

// Channel returns the recent traffic on a route.
func (o *Outbox) Channel(ctx context.Context, route string) (Channel, error) {
	it, _, err := get[channelItem](ctx, o.store, o.channelKey(route))
	if it.Causes == nil {
		it.Causes = map[string]Storm{}
	}
	return it.Channel, err
}

// SaveChannel writes the recent traffic on a route.
func (o *Outbox) SaveChannel(ctx context.Context, route string, c Channel) error {
	return o.store.table.Write(ctx, []Write{o.putChannel(route, c)})
}

// SavePost writes a finding's thread and its channel in one transaction. If held is given, the same transaction puts
// the finding in the channel's next digest, and writes the task that posts that digest.
func (o *Outbox) SavePost(ctx context.Context, id string, t Thread, c Channel, held *Held, now time.Time) error {
	writes := []Write{o.putThread(id, t, now), o.putChannel(t.Route(), c)}
	if held != nil {
		key := o.heldKey(t.Route(), id)
		digest := Task{Kind: o.task, Due: c.DigestDue, Account: o.lane, Channel: t.Route()}
		writes = append(writes, put(&heldItem{at(key.PK, key.SK), *held}), digest.put())
	}
	return o.store.table.Write(ctx, writes)
}

// ScheduleUnsent writes the task that tries a finding's unsent alert again.
func (o *Outbox) ScheduleUnsent(ctx context.Context, id string, due time.Time) error {
	return o.store.Schedule(ctx, Task{Kind: o.task, Due: due, Account: o.lane, Finding: id})
}

// Held returns the findings that wait for a route's digest.
func (o *Outbox) Held(ctx context.Context, route string) ([]Held, error) {
	first := o.heldKey(route, "")
	items, err := query[heldItem](ctx, o.store, Query{PK: first.PK, From: first.SK, To: first.SK + last})
	held := make([]Held, len(items))
	for i, it := range items {
		held[i] = it.Held
	}
	return held, err
}

// Release deletes the held findings that a digest has told of.
func (o *Outbox) Release(ctx context.Context, route string, held []Held) error {
	for batch := range slices.Chunk(held, MaxTransactionItems) {
		var writes []Write
		for _, h := range batch {
			writes = append(writes, Write{Key: o.heldKey(route, h.ID), Delete: true})
		}
		if err := o.store.table.Write(ctx, writes); err != nil {
			return err
		}
	}
	return nil
}
