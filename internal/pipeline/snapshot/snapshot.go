// Package snapshot records what each account holds: its IAM hourly, and its resources and workloads daily.
//
// Each hour Plan asks for every account's snapshot, and Handle takes one. A snapshot is a series of steps and may span
// several invocations: a pass is one invocation's share, and store.Partial is its place between passes.
// The daily reading goes the same way, with a request and a place of its own, so that it never holds up a snapshot.
//
// The daily reading:
//
//   - A reading writes only what differs from the day before.
//   - It asks each service in a region for at most 10 calls a second, after a burst of 40.
//   - It saves its place, and goes on after throttling or a timeout as a snapshot of IAM does.
//   - An hourly round starts at most a twelfth of the accounts' readings, or ten. So a large organization's first
//     takes half a day.
//   - The organization is read only with organization.units, by the audit account's own role.
//   - An account whose member template is older than version 3 is not read, and doctor lists the rights that it
//     lacks.
package snapshot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/inventory"
	"holdfast/internal/pipeline/telemetry"
	"holdfast/internal/store"
)

// IAM reads one account.
type IAM interface {
	// Details returns a page of holders and customer policies. Its Marker is empty on the last.
	Details(ctx context.Context, marker string) (*inventory.Details, error)
	// Policy returns a managed policy's default version, without its text if that is the known one.
	Policy(ctx context.Context, arn fact.Grant, known string) (inventory.Version, error)
}

// Queue takes a Request as a message, and hands out one account's messages one at a time.
type Queue interface {
	Send(ctx context.Context, group, body string) error
}

// Store is the part of the table that snapshots use.
type Store interface {
	// For the hourly round.
	Accounts(ctx context.Context) ([]string, error)
	SaveAccounts(ctx context.Context, accounts []string) error
	Enroll(ctx context.Context, account string, now time.Time) error
	Health(ctx context.Context, account string, now time.Time) (store.Health, error)
	Failing(ctx context.Context) (store.Failing, error)
	SaveFailing(ctx context.Context, failing store.Failing) error

	// For one account's snapshot.
	Progress(ctx context.Context, account string) (store.Progress, error)
	SaveProgress(ctx context.Context, account string, p store.Progress) error
	Sightings(ctx context.Context, account string) (map[fact.Subject]store.Sighting, error)
	Changes(ctx context.Context, account string, since time.Time) ([]*fact.Fact, error)
	AddObservation(ctx context.Context, f *fact.Fact) error
	AddVersion(ctx context.Context, f *fact.Fact, previous, next store.Sighting) error
	Schedule(ctx context.Context, task store.Task) error

	// For its daily reading.
	Reading(ctx context.Context, account string) (store.Reading, error)
	SaveReading(ctx context.Context, account string, r store.Reading) error
	SnapshotBefore(ctx context.Context, subject fact.Subject, t time.Time) (*fact.Fact, error)
	Known(ctx context.Context, account string) (map[string]store.Known, error)
	SaveKnown(ctx context.Context, account string, k store.Known) error
	AddFact(ctx context.Context, f *fact.Fact) (bool, error)
	ForgetKnown(ctx context.Context, account string, q inventory.Query) error
}

// Snapshotter is the snapshot function.
type Snapshotter struct {
	Store Store
	IAM   func(account string) IAM
	// Resources reads the rest of an account, by a clock. If it is nil there is no daily reading.
	Resources func(account string, now func() time.Time) inventory.Source
	// Uses is asked once with each daily reading, unless it is nil.
	Uses  func(account string) Uses
	Queue Queue
	// Accounts lists the accounts to audit. With an error, it still returns those that it knows.
	Accounts func(context.Context) ([]string, error)
	Settings *settings.Settings
	Meter    *telemetry.Meter
}

// Request asks for one account's snapshot.
type Request struct {
	Account string `json:"account"`
	// Daily asks for the daily reading, and not for IAM.
	Daily bool `json:"daily,omitempty"`
	// Uses asks for the record of what its roles have used, from the page at Marker on.
	Uses   bool   `json:"uses,omitempty"`
	Marker string `json:"marker,omitempty"`
	// Passes counts the passes that have led to this request since the hourly one.
	Passes int `json:"passes,omitempty"`
}

const (
	// maxPasses ends a chain of requests before Lambda takes it for a loop, which it does after about 16.
	// The next hour's request goes on from the same place.
	maxPasses = 12
	// maxStall is how long a snapshot may fail at one step before it starts over, since IAM's marker may have expired.
	maxStall = 90 * time.Minute
	// maxAge is how long any snapshot is continued. After that its first pages are too old to count.
	maxAge = 24 * time.Hour
	// maxError is how much of an error is kept for doctor to show.
	maxError = 500
)

func (s *Snapshotter) ask(ctx context.Context, request Request) error {
	body, _ := json.Marshal(request) // a request holds nothing that can fail
	return s.Queue.Send(ctx, request.Account, string(body))
}

// Handle starts or continues an account's snapshot, and always saves its place.
//
// When hurry reports that time is short, or AWS throttles it, it asks for another pass. That request goes to the back
// of the queue, so the other accounts get their turn first. Any other failure is left to the next hour. Only when
// everything has been read does it record a snapshot, or conclude that anything is gone.
func (s *Snapshotter) Handle(ctx context.Context, request Request, now func() time.Time, hurry func() bool) error {
	var whole bool
	var err error
	switch {
	case request.Uses:
		whole, err = s.advanceUses(ctx, &request, now(), hurry)
	case request.Daily:
		whole, err = s.advanceReading(ctx, request, now, hurry)
	default:
		whole, err = s.advance(ctx, request, now, hurry)
	}
	if whole {
		return err
	}
	if !continues(request, err) {
		if err == nil && request.Uses {
			err = errors.New("there was no time to record every role's use")
		}
		if err == nil {
			s.Meter.Warn("the snapshot will go on in the next hour", "account", request.Account)
			return nil
		}
		return fmt.Errorf("snapshot of %s: %w", request.Account, err)
	}
	if err != nil {
		s.Meter.Warn("the snapshot was throttled, and will go on", "account", request.Account, "reason", err.Error())
	}
	request.Passes++
	return s.ask(evenIfLate(ctx), request)
}

// advance makes one pass and saves its place. It reports whether the snapshot is now whole, and recorded as such.
func (s *Snapshotter) advance(ctx context.Context, r Request, now func() time.Time, hurry func() bool) (bool, error) {
	progress, err := s.Store.Progress(ctx, r.Account)
	if err != nil {
		return false, err
	}
	if progress.Enrolled.IsZero() {
		progress.Enrolled = now()
	}
	if !resumable(progress.Partial, now()) {
		progress.Partial = &store.Partial{Started: now(), Seen: map[string]bool{}}
	}
	p := &pass{Snapshotter: s, progress: &progress, place: progress.Partial, account: r.Account, now: now}
	whole, err := p.run(ctx, hurry)

	progress.Error = ""
	p.place.Throttled = isThrottled(err)
	if err != nil && !continues(r, err) {
		progress.Error = finding.Clip(err.Error(), maxError)
	}
	if whole {
		progress.Previous, progress.Finished = p.place.Started, now()
		progress.Rejudge = false
		progress.Partial = nil
	}
	if failure := s.Store.SaveProgress(evenIfLate(ctx), r.Account, progress); failure != nil {
		return false, errors.Join(err, failure)
	}
	return whole, err
}

// continues reports whether a pass that stopped, with or without an error, is followed by another at once.
func continues(request Request, err error) bool {
	return request.Passes+1 < maxPasses && (err == nil || isThrottled(err))
}

// resumable reports whether a snapshot that stopped goes on from its place. Throttling says nothing against the
// place, so it never counts as a stall.
func resumable(place *store.Partial, now time.Time) bool {
	if place == nil || now.Sub(place.Started) > maxAge {
		return false
	}
	advancedLately := now.Sub(place.Started) <= maxStall || now.Sub(place.Advanced) <= maxStall
	return advancedLately || place.Throttled
}

// apiError is an error from an AWS service.
type apiError interface {
	error
	ErrorCode() string
}

// isThrottled reports whether a service or the table asked us to slow down, or the SDK's backing off used up the time.
func isThrottled(err error) bool {
	api, fromAWS := errors.AsType[apiError](err)
	if !fromAWS {
		return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, errSlowDown)
	}
	code := api.ErrorCode()
	overCapacity := code == "ProvisionedThroughputExceededException" || code == "RequestLimitExceeded"
	return overCapacity || strings.Contains(code, "Throttl")
}

// evenIfLate lets a pass that ran out of time use the moment that is left between its deadline and Lambda's.
func evenIfLate(ctx context.Context) context.Context {
	if ctx.Err() != nil {
		return context.WithoutCancel(ctx)
	}
	return ctx
}
