package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/iam"

	"holdfast/internal/aws/iamapi"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/snapshot"
	"holdfast/internal/pipeline/telemetry"
	"holdfast/internal/store"
	"holdfast/test/emulator"
)

// accounts keeps the emulator's IAM in step with a replay, and takes the hourly snapshots, for restore to go by. It
// builds only what restore can act on: the policies in restore.policies, and the roles that lose one of them.
type accounts struct {
	cloud *emulator.Cloud
	note  func(string)
	byID  map[string]*account
	// pending holds the changes that are still to be made, in order.
	pending []*fact.Fact
	// snapshots has the time of each account's last snapshot.
	snapshots map[string]time.Time
}

func newAccounts(cloud *emulator.Cloud, events []emulator.Event, note func(string)) *accounts {
	a := &accounts{cloud: cloud, note: note, byID: map[string]*account{}, snapshots: map[string]time.Time{}}
	if restore := cloud.Settings.Restore; restore.Mode != settings.RestoreOff {
		a.pending = changesToMake(events, restore.Policies)
	}
	return a
}

// advance makes the changes up to a time. One that the emulator refuses is reported, and the replay goes on.
func (a *accounts) advance(ctx context.Context, to time.Time) error {
	for len(a.pending) > 0 && !a.pending[0].Time.After(to) {
		change := a.pending[0]
		account, err := a.open(ctx, change.Account)
		if err != nil {
			return err
		}
		if err := a.snapshotBefore(ctx, change); err != nil {
			return err
		}
		if err := account.apply(ctx, change); err != nil {
			a.note(fmt.Sprintf("the emulator refused the %s of %s, so restore may decide otherwise on AWS: %v",
				change.Event, finding.Stamp(change.Time), err))
		}
		a.pending = a.pending[1:]
	}
	return nil
}

// open returns an account. The first time, it builds what the account must have held before its first change.
func (a *accounts) open(ctx context.Context, id string) (*account, error) {
	if a.byID[id] != nil {
		return a.byID[id], nil
	}
	opened := newAccount(iam.NewFromConfig(a.cloud.Config(id, a.cloud.Region)))
	a.byID[id] = opened
	changes := slices.DeleteFunc(slices.Clone(a.pending), func(f *fact.Fact) bool { return f.Account != id })
	return opened, opened.presume(ctx, changes, a.note)
}

// snapshotBefore takes the snapshot that ended as a change's hour began, unless that has been done. The snapshots of
// hours without a change are skipped, since restore reads only the last one before a removal.
func (a *accounts) snapshotBefore(ctx context.Context, change *fact.Fact) error {
	at := change.Time.Truncate(time.Hour).Add(-time.Second)
	if a.snapshots[change.Account].Equal(at) {
		return nil
	}
	a.snapshots[change.Account] = at
	snapshotter := &snapshot.Snapshotter{
		Store:    hiddenFromRules{a.cloud.Store},
		IAM:      func(id string) snapshot.IAM { return iamapi.New(a.cloud.Config(id, a.cloud.Region), 1) },
		Settings: a.cloud.Settings,
		Meter:    telemetry.New(io.Discard, a.cloud.Settings.Name),
	}
	now := func() time.Time { return at }
	hurry := func() bool { return false } // so it ends in one pass, and needs no queue
	return snapshotter.Handle(ctx, snapshot.Request{Account: change.Account}, now, hurry)
}

// hiddenFromRules stores a snapshot for restore only. The rules would take it for all that the account holds, and would
// report whatever the events show beyond it as a change that nobody made.
type hiddenFromRules struct{ *store.Store }

// AddObservation drops what the rules would be given.
func (hiddenFromRules) AddObservation(context.Context, *fact.Fact) error { return nil }

// isPresumed reports whether a role was there before the events began, so that they may not show all of its tags.
func (a *accounts) isPresumed(id string, role fact.Holder) bool {
	account := a.byID[id]
	return account != nil && account.presumed[role.Key()]
}
