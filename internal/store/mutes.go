package store

import (
	"context"
	"slices"
	"time"

	"holdfast/internal/core/reconcile"
	"holdfast/internal/core/settings"
)

// Mute is a mute that a person set from the command line. Those of the settings file are not stored.
type Mute struct {
	ID string `json:"id"`
	settings.Mute
	By  string    `json:"by"`
	Set time.Time `json:"set"`
}

// muteItem keeps the mute as a member, since its expiry and the item's own have one name.
type muteItem struct {
	header
	Mute Mute `json:"mute"`
}

func muteKey(id string) Key { return Key{Mutes.key("all"), id} }

// Mutes lists the stored mutes that are in force at a time. The table may take days to delete one that has expired.
func (s *Store) Mutes(ctx context.Context, now time.Time) ([]Mute, error) {
	items, err := query[muteItem](ctx, s, Query{PK: muteKey("").PK})
	var mutes []Mute
	for _, it := range items {
		if now.Before(it.Mute.Expires.Time) {
			mutes = append(mutes, it.Mute)
		}
	}
	return mutes, err
}

// SaveMute stores a mute, in place of any with its id.
func (s *Store) SaveMute(ctx context.Context, m Mute) error {
	key := muteKey(m.ID)
	return s.writeEach(ctx, put(&muteItem{at(key.PK, key.SK).until(m.Expires.Time), m}))
}

// DeleteMute removes a stored mute.
func (s *Store) DeleteMute(ctx context.Context, id string) error {
	return s.writeEach(ctx, Write{Key: muteKey(id), Delete: true})
}

// Rejudgements are the tasks that have a finding judged again, though no fact is new: one for each of its subjects.
func Rejudgements(r *reconcile.Record, now time.Time) []Task {
	var tasks []Task
	for i := range r.Verdicts {
		task := Task{Kind: Evaluate, Due: now, Account: r.Finding.Account, Subject: r.Verdicts[i].Subject}
		if !slices.ContainsFunc(tasks, func(other Task) bool { return other.Subject == task.Subject }) {
			tasks = append(tasks, task)
		}
	}
	return tasks
}

// WithMutes returns a copy of some settings that has the table's mutes after its own.
func WithMutes(s *settings.Settings, stored []Mute) *settings.Settings {
	muting := *s
	muting.Mutes = slices.Clone(s.Mutes)
	for _, m := range stored {
		muting.Mutes = append(muting.Mutes, m.Mute)
	}
	return &muting
}
