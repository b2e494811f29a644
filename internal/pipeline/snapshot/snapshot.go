// Package snapshot records what IAM says each account holds.
package snapshot

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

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

// Snapshotter is the snapshot function.
type Snapshotter struct {
	Store *store.Store
	IAM   func(account string) IAM
	Queue Queue
	// Accounts lists the accounts to audit. With an error, it still returns those that it knows.
	Accounts func(context.Context) ([]string, error)
	Settings *settings.Settings
	Meter    *telemetry.Meter
}

// Request asks for one account's snapshot.
type Request struct {
	Account string `json:"account"`
}

func (s *Snapshotter) ask(ctx context.Context, account string) error {
	body, _ := json.Marshal(Request{account})
	return s.Queue.Send(ctx, account, string(body))
}

// Plan asks for a snapshot of every account, each by itself so that one's failure does not stop the rest,
// and reports on the health of them all.
func (s *Snapshotter) Plan(ctx context.Context, now time.Time) error {
	accounts, err := s.Accounts(ctx)
	if err != nil { // keep auditing those that the organization had last time
		known, failure := s.Store.Accounts(ctx)
		accounts, err = append(accounts, known...), errors.Join(err, failure)
	}
	accounts = slices.Compact(slices.Sorted(slices.Values(accounts)))
	if err == nil {
		err = s.Store.SaveAccounts(ctx, accounts)
	}
	s.Meter.Add(telemetry.StaleSnapshots, 0)
	s.Meter.Add(telemetry.SilentAccounts, 0)
	for _, account := range accounts {
		health, failure := s.Store.Health(ctx, account, now)
		if health.Stale {
			s.Meter.Add(telemetry.StaleSnapshots, 1)
			s.Meter.Warn("no recent snapshot", "account", account, "reason", health.Error)
		}
		if health.Silent {
			s.Meter.Add(telemetry.SilentAccounts, 1)
			s.Meter.Warn("events have stopped arriving", "account", account)
		}
		err = errors.Join(err, failure, s.ask(ctx, account))
	}
	return err
}

// resumable is how long a snapshot that stopped is continued, and not begun again.
const resumable = 90 * time.Minute

// Take snapshots an account, or continues its snapshot. When hurry reports that time is short, it saves its place and
// asks for the rest. Only when everything has been read does it record a snapshot, or conclude that anything is gone.
func (s *Snapshotter) Take(ctx context.Context, account string, now func() time.Time, hurry func() bool) error {
	progress, err := s.Store.Progress(ctx, account)
	if err != nil {
		return err
	}
	if progress.Enrolled.IsZero() {
		progress.Enrolled = now()
	}
	if progress.Partial == nil || now().Sub(progress.Partial.Started) > resumable {
		progress.Partial = &store.Partial{Started: now(), Seen: map[string]bool{}}
	}
	p := &pass{Snapshotter: s, Partial: progress.Partial, account: account, iam: s.IAM(account), now: now}
	whole, err := p.run(ctx, progress.Previous, hurry)
	switch progress.Error = ""; {
	case err != nil:
		progress.Error = finding.Clip(err.Error(), 500)
	case whole:
		progress.Previous, progress.Finished, progress.Partial = p.Started, now(), nil
	}
	if err = errors.Join(err, s.Store.SaveProgress(ctx, account, progress)); err != nil {
		return fmt.Errorf("snapshot of %s: %w", account, err)
	}
	if !whole {
		return s.ask(ctx, account)
	}
	return nil
}

// pass is one invocation's work on one snapshot.
type pass struct {
	*Snapshotter
	*store.Partial
	account   string
	iam       IAM
	now       func() time.Time
	sightings map[fact.Subject]store.Sighting
	// touched holds the subjects that events have changed since the last snapshot. If one of them looks as it did then,
	// the event that changed it back may have been lost, so the detectors must hear of it.
	touched map[fact.Subject]bool
}

func (p *pass) run(ctx context.Context, previous time.Time, hurry func() bool) (whole bool, err error) {
	if err := p.load(ctx, previous); err != nil {
		return false, err
	}
	for first := true; !p.Listed || len(p.Pending) > 0; first = false {
		step := p.page
		if p.Listed {
			step = p.policy
		}
		if !first && hurry() {
			return false, nil
		}
		if err := step(ctx); err != nil {
			return false, err
		}
	}
	gone, err := p.gone(ctx)
	if err == nil {
		err = p.record(ctx, gone)
	}
	return err == nil, err
}

// gone lists what earlier snapshots saw and this one did not. A holder that was created while the snapshot was under
// way may only have missed its page, so it is left to the next one.
func (p *pass) gone(ctx context.Context) ([]*fact.Fact, error) {
	var gone []*fact.Fact
	for subject, sighting := range p.sightings {
		switch {
		case p.Seen[subject.String()]:
		case subject.Kind == fact.OfHolder:
			gone = append(gone, inventory.Stamp(&fact.Fact{Op: fact.OpObserve, Holder: sighting.Holder}, p.account, p.now()))
		default:
			gone = append(gone, inventory.Stamp(&fact.Fact{Op: fact.OpObservePolicy, Grant: fact.Grant(subject.Name)}, p.account, p.now()))
		}
	}
	if len(gone) == 0 {
		return nil, nil
	}
	meanwhile, err := p.Store.Changes(ctx, p.account, p.Started.Add(-time.Minute))
	return slices.DeleteFunc(gone, func(f *fact.Fact) bool {
		return slices.ContainsFunc(meanwhile, func(c *fact.Fact) bool { return c.Op == fact.OpCreate && c.Subject() == f.Subject() })
	}), err
}

func (p *pass) load(ctx context.Context, previous time.Time) (err error) {
	if p.sightings, err = p.Store.Sightings(ctx, p.account); err != nil || previous.IsZero() {
		return err
	}
	changes, err := p.Store.Changes(ctx, p.account, previous.Add(-p.Settings.Windows.Flap.D()))
	p.touched = map[fact.Subject]bool{}
	for _, f := range changes {
		if f.Arrived.After(previous.Add(-time.Minute)) {
			p.touched[f.Subject()] = true
		}
	}
	return err
}

func (p *pass) page(ctx context.Context) error {
	details, err := p.iam.Details(ctx, p.Marker)
	if err != nil {
		return err
	}
	facts := details.Facts(p.account, p.now())
	if err := p.record(ctx, facts); err != nil {
		return err
	}
	for _, f := range facts {
		if p.Seen[f.Subject().String()] = true; f.Observed == nil {
			continue
		}
		for _, e := range f.Observed.Edges {
			for _, arn := range []fact.Grant{e.Grant, fact.Grant(e.Policy)} {
				if arn.IsManaged() && !arn.IsCustomerManaged() && !slices.Contains(p.Pending, arn) {
					p.Pending = append(p.Pending, arn)
				}
			}
		}
	}
	p.Marker, p.Listed = details.Marker, details.Marker == ""
	return nil
}

// policy reads one AWS-managed policy. The account's listing would give every version that AWS has ever had of it.
func (p *pass) policy(ctx context.Context) error {
	arn := p.Pending[0]
	subject := fact.DocumentSubject(p.account, arn)
	version, err := p.iam.Policy(ctx, arn, p.sightings[subject].Version)
	if err == nil && version.Document != "" {
		details := inventory.Details{Policies: []inventory.Policy{{ARN: string(arn), PolicyVersionList: []inventory.Version{version}}}}
		err = p.record(ctx, details.Facts(p.account, p.now()))
	}
	if err == nil {
		p.Seen[subject.String()], p.Pending = true, p.Pending[1:]
	}
	return err
}

// record writes the observations that say something new. The others cost nothing.
func (p *pass) record(ctx context.Context, facts []*fact.Fact) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for _, f := range facts {
		f.Arrived = p.now()
		old, next := p.sightings[f.Subject()], store.Sighting{Subject: f.Subject(), Holder: f.Holder, Sum: sum(f), Version: f.Version, Taken: f.Arrived}
		if next.Sum == old.Sum && !p.touched[f.Subject()] {
			continue
		}
		group.Go(func() error {
			if f.Op == fact.OpObserve || f.Document != "" { // a policy that nobody holds any more is just not read
				if err := p.Store.AddObservation(ctx, f); err != nil || next.Sum == old.Sum {
					return err
				}
			}
			return p.Store.AddVersion(ctx, f, old, next)
		})
	}
	return group.Wait()
}

// sum is empty for a subject that is gone.
func sum(f *fact.Fact) string {
	if f.Observed == nil && f.Document == "" {
		return ""
	}
	text, _ := json.Marshal(f.Observed)
	hash := sha256.Sum256(append(text, f.Version+f.Document...))
	return hex.EncodeToString(hash[:12])
}
