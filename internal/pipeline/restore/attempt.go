package restore

import (
	"context"
	"errors"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/owner"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/telemetry"
	"holdfast/internal/store"
)

const (
	// lease is how long a begun attempt is left to the delivery that began it. It outlasts the function's timeout,
	// and gives the event of an attach that was never recorded time to arrive.
	lease = 3 * time.Minute
	// patience is how long an error that may pass is retried.
	patience = 10 * time.Minute
)

// delivery is one run of the function on one finding. Its attempts share what has been read from the table.
type delivery struct {
	*Restorer
	now     time.Time
	account string
	// overdue means that the task has been due for longer than an error is retried.
	overdue bool
	record  *reconcile.Record
	iam     IAM

	source    *store.Source
	histories *history.Index
	runs      *owner.Summarizer
}

func (r *Restorer) newDelivery(ctx context.Context, now time.Time, task store.Task, rec *reconcile.Record) *delivery {
	source := store.NewSource(ctx, r.Store)
	return &delivery{
		Restorer:  r,
		now:       now,
		account:   task.Account,
		overdue:   now.Sub(task.Since()) > patience,
		record:    rec,
		iam:       r.IAM(task.Account),
		source:    source,
		histories: history.NewIndex(source, r.Settings),
		runs:      owner.NewSummarizer(source, r.Settings),
	}
}

// iamError marks an error as IAM's. The table's errors have codes too, and say nothing of the role.
type iamError struct{ error }

func (e iamError) Unwrap() error { return e.error }

// code is IAM's error code, or empty if the call got no answer.
func (e iamError) code() string {
	type coded interface {
		error
		ErrorCode() string
	}
	if answer, found := errors.AsType[coded](e.error); found {
		return answer.ErrorCode()
	}
	return ""
}

// lastingErrors explains the errors of IAM's that trying again would not cure.
var lastingErrors = map[string]string{
	"LimitExceeded":      "The role is at its quota of managed policies: detach one or raise the quota.",
	"NoSuchEntity":       "The role or the policy no longer exists.",
	"UnmodifiableEntity": "AWS manages this role, and it cannot be changed.",
	"AccessDenied": "The restore role is missing or was refused: " +
		"check the member template, and any SCP or boundary.",
}

// advance takes an attempt as far as it can go now. An error of IAM's ends it as failed if the error will not pass,
// or has not passed in time. Any other error is returned, so that the task is tried again.
func (d *delivery) advance(ctx context.Context, a *store.Attempt) error {
	if a.Begun() && d.now.Before(a.Lease) {
		return errLater
	}
	outOfPatience := d.overdue || a.Begun() && d.now.Sub(a.Time) > patience

	err := d.decide(ctx, a)
	failure, fromIAM := errors.AsType[iamError](err)
	if !fromIAM || failure.code() == "" {
		return errors.Join(err, d.tellOfFault(ctx, a, err))
	}
	reason, lasting := lastingErrors[failure.code()]
	if !lasting && !outOfPatience {
		return err
	}
	if !lasting {
		reason = "IAM kept answering with this error, for " + finding.Duration(patience) + "."
	}
	return d.end(ctx, a, finding.Failed, failure.code(), failure.code()+": "+reason)
}

// ownFault is the guard of an attempt that keeps failing for a reason of Holdfast's own. It is tried again.
const ownFault = "error"

// tellOfFault puts in the finding's alert an error that has lasted, since whoever reads that expects a restore.
func (d *delivery) tellOfFault(ctx context.Context, a *store.Attempt, err error) error {
	isFault := err != nil && !errors.Is(err, errLater) && !errors.Is(err, store.ErrConflict)
	if !isFault || !d.overdue || a.Begun() || a.Guard == ownFault {
		return nil
	}
	const longestCause = 500
	reason := "Holdfast keeps failing, and will go on trying: " + finding.Clip(err.Error(), longestCause)
	return d.end(ctx, a, finding.Failed, ownFault, reason)
}

// decide loads the evidence on a removal, and attaches the policy if no guard refuses. IAM is asked only about a
// removal that the table's evidence allows.
func (d *delivery) decide(ctx context.Context, a *store.Attempt) error {
	if a.Begun() {
		attached, err := d.tookEffect(ctx, a)
		if err != nil {
			return err
		}
		if attached {
			return d.end(ctx, a, finding.Restored, "", "Attached.")
		}
	}

	e, err := d.readTable(ctx, a)
	if err != nil {
		return err
	}
	if refused := refusals(removalGuards, e); len(refused) > 0 {
		return d.refuse(ctx, a, refused[0])
	}
	if e.removerAtWork() {
		return errLater
	}
	if refused := refusals(historyGuards, e); len(refused) > 0 {
		return d.refuse(ctx, a, refused[0])
	}
	if err := d.readLive(ctx, e); err != nil {
		return err
	}
	if refused := refusals(liveGuards, e); len(refused) > 0 {
		return d.refuse(ctx, a, refused[0])
	}

	if d.Settings.Restore.Mode == settings.RestoreDryRun {
		return d.end(ctx, a, finding.WouldRestore, "", "Every guard holds, and restore is in dry-run mode.")
	}
	if err := d.begin(ctx, a, e.budget); err != nil {
		return err
	}
	return d.attach(ctx, a)
}

// tookEffect finds out whether an attempt that was never recorded as ended did attach.
func (d *delivery) tookEffect(ctx context.Context, a *store.Attempt) (bool, error) {
	earliest := a.Time.Add(-time.Minute) // IAM's clock is not the function's
	isOwnAttach := func(f *fact.Fact) bool {
		grantsEdge := f.Op == fact.OpGrant && f.Grant.Key() == a.Grant.Key()
		return grantsEdge && d.Settings.IsRestorer(f.Account, f.Actor) && !f.Time.Before(earliest)
	}
	facts := d.source.History(fact.HolderSubject(d.account, a.Holder))
	if err := d.source.Err(); err != nil {
		return false, err
	}
	if slices.ContainsFunc(facts, isOwnAttach) {
		return true, nil
	}
	live, err := d.iam.Holder(ctx, a.Holder)
	if err != nil {
		return false, iamError{err}
	}
	return live.Has(a.Grant), nil
}

// begin records the attempt, with its lease and its share of the budget, before anything is attached. The write is
// conditional, so only one delivery gets past it.
func (d *delivery) begin(ctx context.Context, a *store.Attempt, budget store.Budget) error {
	remembered := max(d.Settings.Restore.Cooldown.D(), time.Hour)
	budget.Recent = budget.Since(d.now.Add(-remembered))
	if !a.Begun() {
		a.Time = d.now
		budget.Recent = append(budget.Recent, store.Spent{Time: d.now, Edge: fact.EdgeKey(a.Holder, a.Grant)})
	}
	a.Outcome, a.Guard, a.Reason = "", "", ""
	a.Lease = d.now.Add(lease)
	return d.Store.SaveAttempt(ctx, d.account, a, &budget)
}

func (d *delivery) attach(ctx context.Context, a *store.Attempt) error {
	if err := d.iam.Grant(ctx, a.Holder, a.Grant, ""); err != nil {
		return iamError{err}
	}
	shown := func() bool {
		live, err := d.iam.Holder(ctx, a.Holder)
		return err == nil && live.Has(a.Grant)
	}
	if !eventually(d.Sleep, shown) {
		return d.end(ctx, a, finding.Restored, "", "IAM accepted the attach, and did not show it when it was read back.")
	}
	return d.end(ctx, a, finding.Restored, "", "Attached, and read back.")
}

// refuse records a refusal, unless the attempt already has it. Each outcome that is saved is alerted and has the
// finding judged again, so saving the same one at each retry would never stop.
func (d *delivery) refuse(ctx context.Context, a *store.Attempt, r refusal) error {
	if a.Outcome == finding.Refused && a.Guard == r.guard && a.Reason == r.reason {
		return nil
	}
	return d.end(ctx, a, finding.Refused, r.guard, r.reason)
}

func (d *delivery) end(ctx context.Context, a *store.Attempt, outcome finding.Outcome, guard, reason string) error {
	a.Outcome, a.Guard, a.Reason = outcome, guard, reason
	a.Time, a.Lease = d.now, time.Time{}
	if err := d.Store.SaveAttempt(ctx, d.account, a, nil); err != nil {
		return err
	}
	d.Meter.Info("restore",
		"finding", a.Finding, "holder", a.Holder, "grant", a.Grant, "outcome", outcome, "guard", guard)
	switch outcome {
	case finding.Restored:
		d.Meter.Add(telemetry.Restores, 1)
	case finding.Refused, finding.Failed:
		d.Meter.Add(telemetry.Refusals, 1)
	case finding.WouldRestore:
	}
	return nil
}
