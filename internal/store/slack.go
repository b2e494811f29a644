package store

import (
	"context"
	"slices"
	"time"

	"holdfast/internal/core/finding"
)

// Thread is where a finding stands in Slack.
type Thread struct {
	// Secret and Channel are the route that it was first posted by. Its updates keep to that.
	Secret   string `json:"secret"`
	Channel  string `json:"channel,omitempty"`
	Revision int    `json:"revision"`
	// Place and Message identify a bot's message. Digested marks a finding that went into a digest.
	Place    string `json:"place,omitempty"`
	Message  string `json:"message,omitempty"`
	Digested bool   `json:"digested,omitempty"`
}

// Route names the thread's destination.
func (t Thread) Route() string { return t.Secret + " " + t.Channel }

// Channel is the recent traffic on one route.
type Channel struct {
	// Causes counts the findings of each cause, until it has been quiet for a digest window.
	Causes    map[string]Storm `json:"causes,omitempty"`
	DigestDue time.Time        `json:"digest_due,omitzero"`
	NotBefore time.Time        `json:"not_before,omitzero"` // from Slack's Retry-After
}

// Storm is the findings of one cause.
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

// SlackLane is the queue group that all posts go through, one at a time, which is why these items need no locks.
const SlackLane = "slack"

func channelKey(route string) string { return Posts.key("channel", route) }

// Thread returns a finding's thread. Its Revision is zero if nothing was posted.
func (s *Store) Thread(ctx context.Context, id string) (Thread, error) {
	it, _, err := get[threadItem](ctx, s, Key{Posts.key(id), "thread"})
	return it.Thread, err
}

// Channel returns a route's recent traffic.
func (s *Store) Channel(ctx context.Context, route string) (Channel, error) {
	it, _, err := get[channelItem](ctx, s, Key{channelKey(route), "channel"})
	if it.Causes == nil {
		it.Causes = map[string]Storm{}
	}
	return it.Channel, err
}

// SaveChannel writes it.
func (s *Store) SaveChannel(ctx context.Context, route string, c Channel) error {
	return s.writeEach(ctx, put(&channelItem{at(channelKey(route), "channel"), c}))
}

// SavePost records that a finding was posted or, if held is given, that it waits for the channel's next digest.
func (s *Store) SavePost(ctx context.Context, id string, t Thread, c Channel, held *Held, now time.Time) error {
	writes := []Write{
		put(&threadItem{at(Posts.key(id), "thread").until(now.Add(s.settings.Retention.History.D())), t}),
		put(&channelItem{at(channelKey(t.Route()), "channel"), c}),
	}
	if held != nil {
		writes = append(writes, put(&heldItem{at(channelKey(t.Route()), join("held", id)), *held}),
			Task{Kind: Digest, Due: c.DigestDue, Account: SlackLane, Channel: t.Route()}.put())
	}
	return s.table.Write(ctx, writes)
}

// Held returns the findings that wait for a route's digest.
func (s *Store) Held(ctx context.Context, route string) ([]Held, error) {
	items, err := query[heldItem](ctx, s, Query{PK: channelKey(route), From: "held#", To: "held#" + last})
	held := make([]Held, len(items))
	for i, it := range items {
		held[i] = it.Held
	}
	return held, err
}

// Release deletes findings that a digest has told of.
func (s *Store) Release(ctx context.Context, route string, held []Held) error {
	for batch := range slices.Chunk(held, MaxTransactionItems) {
		var writes []Write
		for _, h := range batch {
			writes = append(writes, Write{Key: Key{channelKey(route), join("held", h.ID)}, Delete: true})
		}
		if err := s.table.Write(ctx, writes); err != nil {
			return err
		}
	}
	return nil
}
