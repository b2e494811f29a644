// Package restore puts lost permissions back: by itself, behind every guard, or for an operator who has seen the plan.
package restore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/inventory"
	"holdfast/internal/pipeline/telemetry"
	"holdfast/internal/store"
)

// IAM is one account's IAM. Its errors may have an ErrorCode method.
type IAM interface {
	// Holder returns a holder as it is now, without its inline policies, or nil if there is none.
	Holder(ctx context.Context, h fact.Holder) (*inventory.Live, error)
	Policy(ctx context.Context, arn fact.Grant, known string) (inventory.Version, error)
	Grant(ctx context.Context, h fact.Holder, g fact.Grant, document string) error
}

// Switch is the pause switch.
type Switch interface {
	Paused(ctx context.Context) (bool, error)
}

// Restorer is the restore function.
type Restorer struct {
	Store    *store.Store
	IAM      func(account string) IAM
	Switch   Switch
	Settings *settings.Settings
	Meter    *telemetry.Meter
	// Sleep waits between two reads back.
	Sleep func(time.Duration)
}

const (
	// lease outlasts the function's timeout, and gives the event of an unrecorded attach time to arrive.
	lease = 3 * time.Minute
	// patience is how long an error that may pass is retried.
	patience = 10 * time.Minute
)

// errLater means that the work is not over, and that its mark must stand.
var errLater = errors.New("not yet")

// Handle works on one finding's mark. A message is only a hint: everything is read again from the table and from IAM.
func (r *Restorer) Handle(ctx context.Context, now time.Time, m store.Task) error {
	record, err := r.Store.Record(ctx, m.Finding)
	if err != nil {
		return err
	}
	if record == nil || record.Finding.Account != m.Account || r.Settings.Restore.Mode == settings.RestoreOff {
		return r.Store.Done(ctx, m)
	}
	attempts, err := r.Store.Attempts(ctx, m.Account, m.Finding)
	if err != nil {
		return err
	}
	source := r.Store.Source(ctx)
	histories, wait := history.NewIndex(source, r.Settings), false
	for _, a := range pending(record, attempts, now) {
		c := &candidate{Restorer: r, Attempt: &a, record: record, histories: histories, source: source, iam: r.IAM(m.Account), now: now}
		switch failure := c.try(ctx, now.Sub(m.Due) > patience); {
		case errors.Is(failure, errLater):
			wait = true
		case errors.Is(failure, store.ErrConflict): // another delivery is at work; the mark is for it to clear
			return nil
		default:
			err = errors.Join(err, failure)
		}
	}
	if wait && err == nil {
		later := m
		later.Due = now.Add(store.Tick)
		err = r.Store.Schedule(ctx, later)
	}
	if err != nil {
		return err
	}
	return r.Store.Done(ctx, m)
}

// pending lists the attempts that were begun and not ended, and a new one for each lasting removal that has none.
// A refusal is final, but for want of confidence, which later evidence can supply.
func pending(record *reconcile.Record, attempts []store.Attempt, now time.Time) []store.Attempt {
	todo := slices.DeleteFunc(slices.Clone(attempts), func(a store.Attempt) bool { return a.Outcome != "" })
	for _, v := range record.Verdicts {
		i := slices.IndexFunc(attempts, func(a store.Attempt) bool {
			return a.Removal == v.LastEvent && a.Holder.Key() == v.Holder.Key() && a.Grant.Key() == v.Grant.Key()
		})
		switch {
		case !v.End.IsZero():
		case i < 0:
			todo = append(todo, store.Attempt{Restore: finding.Restore{Time: now, Holder: v.Holder, Grant: v.Grant}, Finding: record.Finding.ID, Removal: v.LastEvent})
		case attempts[i].Guard == guardConfidence && v.Confidence != finding.Possible:
			todo = append(todo, attempts[i])
		}
	}
	return todo
}

// candidate is one removal on its way through the guards.
type candidate struct {
	*Restorer
	*store.Attempt
	record    *reconcile.Record
	histories *history.Index
	source    *store.Source
	iam       IAM
	now       time.Time

	// What the guards find out as they go.
	verdict  finding.Verdict
	life     *history.Lifetime
	removal  *history.Step
	snapshot *fact.Observation
	taken    time.Time // the snapshot finished before this
	live     *inventory.Live
	budget   store.Budget
}

func (c *candidate) account() string { return c.record.Finding.Account }

func (c *candidate) begun() bool { return c.Outcome == "" && !c.Lease.IsZero() }

func (c *candidate) try(ctx context.Context, impatient bool) error {
	if c.begun() && c.now.Before(c.Lease) {
		return errLater
	}
	impatient = impatient || c.begun() && c.now.Sub(c.Time) > patience
	err := c.attempt(ctx)
	coded, fromAWS := errors.AsType[interface {
		error
		ErrorCode() string
	}](err)
	if !fromAWS || c.source.Err() != nil || errors.Is(err, errUnsaved) {
		return errors.Join(err, c.source.Err())
	}
	reason, final := map[string]string{
		"LimitExceeded":      "The role is at its quota of managed policies: detach one or raise the quota.",
		"NoSuchEntity":       "The role or the policy no longer exists.",
		"UnmodifiableEntity": "AWS manages this role, and it cannot be changed.",
		"AccessDenied":       "The restore role is missing or was refused: check the member template, and any SCP or boundary.",
	}[coded.ErrorCode()]
	if !final && !impatient {
		return err
	}
	if !final {
		reason = "IAM kept answering with this error, for " + finding.Duration(patience) + "."
	}
	return c.end(ctx, finding.Failed, coded.ErrorCode(), coded.ErrorCode()+": "+reason)
}

func (c *candidate) attempt(ctx context.Context) error {
	if c.begun() {
		if done, err := c.tookEffect(ctx); err != nil {
			return err
		} else if done {
			return c.end(ctx, finding.Restored, "", "Attached.")
		}
	}
	for _, g := range guards {
		reason, err := g.refuse(c, ctx)
		if err = errors.Join(err, c.source.Err()); err != nil {
			return err
		}
		if reason != "" {
			return c.end(ctx, finding.Refused, g.name, reason)
		}
	}
	if c.Settings.Restore.Mode == settings.RestoreDryRun {
		return c.end(ctx, finding.WouldRestore, "", "Every guard holds, and restore is in dry-run mode.")
	}
	// The attempt and its share of the budget are recorded before the attach, so only one delivery gets this far.
	if !c.begun() {
		c.Time = c.now
		c.budget.Recent = append(c.budget.Recent, store.Spent{Time: c.now, Edge: c.verdict.Edge()})
	}
	c.Outcome, c.Guard, c.Reason, c.Lease = "", "", "", c.now.Add(lease)
	if err := c.save(ctx, &c.budget); err != nil {
		return err
	}
	if err := c.iam.Grant(ctx, c.Holder, c.Grant, ""); err != nil {
		return err
	}
	if eventually(c.Sleep, func() bool { live, _ := c.iam.Holder(ctx, c.Holder); return live.Has(c.Grant) }) {
		return c.end(ctx, finding.Restored, "", "Attached, and read back.")
	}
	return c.end(ctx, finding.Restored, "", "IAM accepted the attach, and did not show it when it was read back.")
}

// tookEffect finds out whether an attempt that was never recorded as ended did attach.
func (c *candidate) tookEffect(ctx context.Context) (bool, error) {
	if slices.ContainsFunc(c.source.History(fact.HolderSubject(c.account(), c.Holder)), func(f *fact.Fact) bool {
		return f.Op == fact.OpGrant && f.Grant.Key() == c.Grant.Key() && c.Settings.IsRestorer(f.Account, f.Actor) && !f.Time.Before(c.Time.Add(-time.Minute))
	}) {
		return true, nil
	}
	live, err := c.iam.Holder(ctx, c.Holder)
	return live.Has(c.Grant), err
}

// eventually reads back a few times, since IAM's reads can be a little behind its writes.
func eventually(sleep func(time.Duration), shown func() bool) bool {
	for wait := time.Second; !shown(); wait *= 2 {
		if wait > 4*time.Second {
			return false
		}
		sleep(wait)
	}
	return true
}

// errUnsaved marks the table's errors, so that they are not taken for IAM's.
var errUnsaved = errors.New("the table")

func fromTable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", errUnsaved, err)
}

func (c *candidate) save(ctx context.Context, budget *store.Budget) error {
	return fromTable(c.Store.SaveAttempt(ctx, c.account(), c.Attempt, budget))
}

func (c *candidate) end(ctx context.Context, outcome finding.Outcome, guard, reason string) error {
	c.Outcome, c.Guard, c.Reason, c.Lease, c.Time = outcome, guard, reason, time.Time{}, c.now
	if err := c.save(ctx, nil); err != nil {
		return err
	}
	c.Meter.Info("restore", "finding", c.Finding, "holder", c.Holder, "grant", c.Grant, "outcome", outcome, "guard", guard)
	if outcome == finding.Restored {
		c.Meter.Add(telemetry.Restores, 1)
	} else if outcome != finding.WouldRestore {
		c.Meter.Add(telemetry.Refusals, 1)
	}
	return nil
}
