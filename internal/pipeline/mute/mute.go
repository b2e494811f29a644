// Package mute sets and lifts the mutes that are kept in the table. It writes no finding: it asks for the open ones
// that a mute covers to be judged again, and the evaluator marks them, or alerts, at the next tick.
package mute

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/core/settings"
	"holdfast/internal/store"
)

// Store is the part of the table that mutes use.
type Store interface {
	Mutes(ctx context.Context, now time.Time) ([]store.Mute, error)
	SaveMute(ctx context.Context, m store.Mute) error
	DeleteMute(ctx context.Context, id string) error
	Findings(ctx context.Context, status finding.Status, limit int) ([]finding.Finding, error)
	Record(ctx context.Context, id string) (*reconcile.Record, error)
	Schedule(ctx context.Context, t store.Task) error
}

// Muter works on one installation's mutes, at one time.
type Muter struct {
	Store    Store
	Settings *settings.Settings
	Now      time.Time
}

// ID names a mute by what it selects. So to set it again changes its reason and expiry, and makes no second one.
func ID(m settings.Mute) string {
	selection := fmt.Sprintf("%q %q %q %q %q", m.Kind, m.Account, m.Holder, m.Actor, m.Policy)
	sum := sha256.Sum256([]byte(strings.ToLower(selection)))
	return "m-" + hex.EncodeToString(sum[:4])
}

// Set stores a mute, and returns the ids of the open findings that it covers.
func (m *Muter) Set(ctx context.Context, mute settings.Mute, by string) ([]string, error) {
	if err := m.Store.SaveMute(ctx, store.Mute{ID: ID(mute), Mute: mute, By: by, Set: m.Now}); err != nil {
		return nil, err
	}
	return m.rejudge(ctx, mute, m.Now)
}

// Lift removes a mute, and returns the ids of the open findings that it covered.
//
// The tasks are written first, and come due a tick later. A failure then leaves the mute standing, to be lifted again,
// and never a finding that stays silent under a mute that is gone.
func (m *Muter) Lift(ctx context.Context, id string) ([]string, error) {
	mutes, err := m.Store.Mutes(ctx, m.Now)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(mutes, func(stored store.Mute) bool { return stored.ID == id })
	if at < 0 {
		return nil, fmt.Errorf("there is no mute %s in the table: `holdfast mutes` lists them", id)
	}
	covered, err := m.rejudge(ctx, mutes[at].Mute, m.Now.Add(store.Tick))
	if err != nil {
		return nil, err
	}
	return covered, m.Store.DeleteMute(ctx, id)
}

// rejudge asks for the open findings that a mute covers to be judged again, and returns their ids.
func (m *Muter) rejudge(ctx context.Context, mute settings.Mute, due time.Time) ([]string, error) {
	open, err := m.Store.Findings(ctx, finding.Open, 0)
	if err != nil {
		return nil, err
	}
	var covered []string
	for i := range open {
		if !mute.Covers(&open[i]) {
			continue
		}
		record, err := m.Store.Record(ctx, open[i].ID)
		if err != nil {
			return covered, err
		}
		// The listing holds only a finding's first losses, and a mute must cover them all.
		if record == nil || !mute.Covers(new(record.At(m.Settings, m.Now))) {
			continue
		}
		for _, task := range store.Rejudgements(record, due) {
			if err := m.Store.Schedule(ctx, task); err != nil {
				return covered, err
			}
		}
		covered = append(covered, open[i].ID)
	}
	return covered, nil
}
