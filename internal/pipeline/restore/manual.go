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
	"holdfast/internal/core/policy"
	"holdfast/internal/core/settings"
	"holdfast/internal/store"
)

// OperatorIAM is IAM under a person's own credentials.
type OperatorIAM interface {
	IAM
	Account(ctx context.Context) (string, error)
	// Inline returns an inline policy's text, or "" if the holder has none of that name.
	Inline(ctx context.Context, h fact.Holder, name string) (string, error)
}

// Operator plans and applies a restore that a person asks for. It only ever adds.
type Operator struct {
	Store    *store.Store
	IAM      OperatorIAM
	Settings *settings.Settings
	Sleep    func(time.Duration)
}

// Item is one edge in a plan.
type Item struct {
	Holder   fact.Holder
	Grant    fact.Grant
	Document string
	// At most one of these is set. With neither, the edge will be added.
	Present bool
	Refusal string
	// Warning is something to know before agreeing.
	Warning string

	id   string    // the holder's id then, if it is known
	then time.Time // when the holder had the edge
}

// Adds reports whether applying the plan would write the item.
func (it *Item) Adds() bool { return !it.Present && it.Refusal == "" }

func (o *Operator) inAccount(ctx context.Context, account string) error {
	own, err := o.IAM.Account(ctx)
	if err == nil && own != account {
		return fmt.Errorf("the holder is in account %s, and these credentials are for %s: choose others with --profile", account, own)
	}
	return err
}

// PlanFinding lists the lasting losses of a finding.
func (o *Operator) PlanFinding(ctx context.Context, id string) ([]Item, error) {
	record, err := o.Store.Record(ctx, id)
	switch {
	case err != nil:
		return nil, err
	case record == nil:
		return nil, fmt.Errorf("there is no finding %s; to restore a holder, give --as-of", id)
	case record.Finding.Status == finding.Dismissed:
		return nil, fmt.Errorf("finding %s was dismissed (%s), so it is not restored", id, record.Finding.Dismissal.Reason)
	}
	if err := o.inAccount(ctx, record.Finding.Account); err != nil {
		return nil, err
	}
	var plan []Item
	for _, v := range record.Verdicts {
		if !v.End.IsZero() || slices.ContainsFunc(plan, func(it Item) bool { return it.Holder == v.Holder && it.Grant == v.Grant }) {
			continue
		}
		it := Item{Holder: v.Holder, Grant: v.Grant, then: v.Latest.Add(-time.Nanosecond)}
		histories, err := o.histories(ctx, v.Subject, v.Latest)
		if err != nil {
			return nil, err
		}
		if life, step := findStep(histories, &v); v.Subject.Kind != fact.OfHolder || step == nil || step.Action != history.Removed {
			it.Refusal = "this was not the removal of a policy or a membership: use the finding's own command"
		} else {
			it.id, it.Document = life.ID, step.Was.Text
		}
		if plan = append(plan, it); it.Adds() {
			err = o.check(ctx, &plan[len(plan)-1], histories, record.Finding.Account)
		}
		if err != nil {
			return nil, err
		}
	}
	return plan, nil
}

// PlanHolder lists the policies and memberships that a holder had at a time.
func (o *Operator) PlanHolder(ctx context.Context, account string, h fact.Holder, asOf time.Time) ([]Item, error) {
	if err := o.inAccount(ctx, account); err != nil {
		return nil, err
	}
	subject := fact.HolderSubject(account, h)
	histories, err := o.histories(ctx, subject, asOf)
	if err != nil {
		return nil, err
	}
	life := histories.Timeline(subject).At(asOf)
	if life == nil || life.Ended != nil && !life.Ended.Time.After(asOf) {
		return nil, fmt.Errorf("the table does not show %s in account %s at %s", h, account, finding.Stamp(asOf))
	}
	var plan []Item
	for _, e := range life.Edges {
		if state, content := e.At(asOf, nil); state == finding.Present && e.Grant != fact.Trust && e.Grant != fact.Boundary {
			plan = append(plan, Item{Holder: life.Holder, Grant: e.Grant, Document: content.Text, id: life.ID, then: asOf})
			if err := o.check(ctx, &plan[len(plan)-1], histories, account); err != nil {
				return nil, err
			}
		}
	}
	return plan, nil
}

// histories holds all of a subject's history, with the snapshot from before a time, which outlasts its fact.
func (o *Operator) histories(ctx context.Context, subject fact.Subject, t time.Time) (*history.Index, error) {
	source := o.Store.Source(ctx)
	source.Whole = true
	seen, err := o.Store.SnapshotBefore(ctx, subject, t)
	if ledger := source.Ledger(subject); seen != nil {
		ledger.Facts = fact.Merge(ledger.Facts, []*fact.Fact{seen})
	}
	return history.NewIndex(source, o.Settings), errors.Join(err, source.Err())
}

// check compares an item with IAM as it is now, and warns if a managed policy no longer says what it did.
func (o *Operator) check(ctx context.Context, it *Item, histories *history.Index, account string) error {
	if err := o.compare(ctx, it); err != nil || !it.Adds() || !it.Grant.IsManaged() {
		return err
	}
	now, err := o.IAM.Policy(ctx, it.Grant, "")
	_, then := histories.Document(fact.DocumentSubject(account, it.Grant)).At(it.then, nil)
	switch {
	case err != nil:
		it.Warning = "the policy could not be read: " + err.Error()
	case then.Document != nil && !policy.Same(then.Document, policy.Read(string(now.Document))):
		it.Warning = "the policy's text has changed since then"
	}
	return nil
}

func (o *Operator) compare(ctx context.Context, it *Item) error {
	live, err := o.IAM.Holder(ctx, it.Holder)
	switch {
	case err != nil:
		return err
	case live == nil:
		it.Refusal = "the holder no longer exists"
	case it.id != "" && live.ID != it.id, it.id == "" && live.Created.After(it.then):
		it.Refusal = "the holder has been created again since then, and has another id"
	case !it.Grant.IsInline():
		it.Present = live.Has(it.Grant)
	default:
		text, err := o.IAM.Inline(ctx, it.Holder, it.Grant.Name())
		switch it.Present = policy.Same(policy.Read(text), policy.Read(it.Document)); {
		case err != nil || it.Present:
			return err
		case text != "":
			it.Refusal = "another document has that name now, and restore never overwrites"
		case policy.Read(it.Document) == nil:
			it.Refusal = "its text is in no event and no snapshot"
		}
	}
	return nil
}

// Apply adds one item of a plan and reads it back. It checks again first, since the person may have taken a while.
func (o *Operator) Apply(ctx context.Context, it *Item) error {
	if err := o.compare(ctx, it); err != nil || it.Present {
		return err
	}
	if it.Refusal != "" {
		return errors.New(it.Refusal)
	}
	if err := o.IAM.Grant(ctx, it.Holder, it.Grant, it.Document); err != nil {
		return err
	}
	if !eventually(o.Sleep, func() bool { return o.compare(ctx, it) == nil && it.Present }) {
		return errors.New("IAM accepted it, and does not show it yet")
	}
	return nil
}
