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
)

// needsRollback is why a text is left alone when the operator has not asked for it to be overwritten.
const needsRollback = "the policy's text has changed; give --rollback to see the difference and write the earlier text"

// findRewrite returns the step in which a verdict's last event wrote over a policy's text, and its lifetime. Both are
// nil if the loss was of another sort.
func findRewrite(histories *history.Index, v *finding.Verdict) (*history.Lifetime, *history.Step) {
	for _, life := range histories.Timeline(v.Subject) {
		for _, r := range slices.Backward(histories.Holdings(life).Losses()) {
			isRewrite := r.Step.Action == history.Granted && (r.Step.Grant().IsInline() || r.Step.Grant().IsManaged())
			if isRewrite && r.Step.Fact.ID == v.LastEvent && r.Grant.Key() == v.Grant.Key() {
				return life, r.Step
			}
		}
	}
	return nil, nil
}

// planRewrite plans to undo a step that wrote over a text. The step may be on a managed policy or in a group, and the
// item is then about that and not about the holder that was hurt.
//
// The text is the mend's, if that has one: the present text with just this loss undone. The earlier text would also
// bring back what has been moved, or removed on purpose since.
func (o *Operator) planRewrite(
	ctx context.Context, life *history.Lifetime, step *history.Step, mend *finding.Mend,
) (Item, error) {
	it := Item{
		Holder: life.Holder, Grant: step.Grant(), Document: step.Was.Text,
		holderID: life.ID, then: step.Time().Add(-time.Nanosecond), version: step.Was.Version,
	}
	if written := step.Fact.Holder; written != "" && written.Key() != life.Holder.Key() {
		it.Holder, it.holderID = written, ""
	}
	if it.Grant.IsManaged() {
		it.Holder = ""
	}
	accountedFor := step.Now.Text
	if mend != nil && mend.Undo != nil && mend.Undo.Text != "" && mend.Undo.Text != step.Was.Text {
		it.Document, it.version, accountedFor = mend.Undo.Text, "", step.Latest().Now.Text
	}
	err := o.compareText(ctx, &it)
	if it.Action == Rollback && accountedFor != "" && !sameMeaning(accountedFor, it.Replaces) {
		it.Warning = joinWarnings(it.Warning, "it has been written again since that change, and this undoes that too")
	}
	return it, err
}

// PlanPolicy plans to take a managed policy's text back to what it was at a time.
func (o *Operator) PlanPolicy(ctx context.Context, account string, arn fact.Grant, asOf time.Time) ([]Item, error) {
	if err := o.checkAccount(ctx, account); err != nil {
		return nil, err
	}
	it, err := o.planPolicy(ctx, account, arn, asOf)
	return []Item{it}, err
}

func (o *Operator) planPolicy(ctx context.Context, account string, arn fact.Grant, asOf time.Time) (Item, error) {
	subject := fact.DocumentSubject(account, arn)
	histories, err := o.wholeHistory(ctx, subject, asOf)
	if err != nil {
		return Item{}, err
	}
	_, then := histories.Document(subject).At(asOf, nil)
	it := Item{Grant: arn, Document: then.Text, then: asOf, version: then.Version}
	err = o.compareText(ctx, &it)
	return it, err
}

// compareText sets the action of an item that is about a policy's text, from what IAM holds now.
func (o *Operator) compareText(ctx context.Context, it *Item) error {
	if it.Grant.IsInline() {
		return o.compareWithIAM(ctx, it)
	}
	switch {
	case !it.Grant.IsCustomerManaged():
		it.refuse("AWS writes this policy, so its text cannot be rolled back")
		return nil
	case policy.Read(it.Document) == nil:
		it.refuse("its text then is in no event and no snapshot")
		return nil
	}
	now, err := o.IAM.Policy(ctx, it.Grant, "")
	if err != nil {
		return fmt.Errorf("read %s: %w", it.Grant, err)
	}
	o.decideText(it, string(now.Document))
	if it.Action == Rollback {
		it.Warning = "this changes the policy for everyone who holds it"
	}
	return nil
}

// decideText sets an item's action from the text that is there now. Once a plan has been shown, only the text that it
// showed may be written over.
func (o *Operator) decideText(it *Item, now string) {
	wasShown := it.Action == Rollback || it.Action == Add
	switch {
	case sameMeaning(it.Document, now):
		it.Action = Present
	case !o.Rollback:
		it.refuse(needsRollback)
	case wasShown && it.Replaces != now:
		it.refuse("its text has changed since the plan was made, so run restore again")
	default:
		it.Action, it.Replaces = Rollback, now
	}
}

// rollBack writes an item's earlier text and reads it back. A managed policy goes back to its earlier version if IAM
// still has that, and otherwise gets a new one. No version is ever deleted.
func (o *Operator) rollBack(ctx context.Context, it *Item) error {
	switch err := o.compareText(ctx, it); {
	case err != nil:
		return err
	case it.Action == Present:
		return nil
	case it.Action == Refuse:
		return errors.New(it.Refusal)
	}
	if err := o.writeText(ctx, it); err != nil {
		return err
	}
	return o.readBack(func() bool {
		probe := *it
		err := o.compareText(ctx, &probe)
		return err == nil && probe.Action == Present
	})
}

func (o *Operator) writeText(ctx context.Context, it *Item) error {
	if it.Grant.IsInline() {
		return o.IAM.Grant(ctx, it.Holder, it.Grant, it.Document)
	}
	if it.version != "" {
		kept, err := o.IAM.VersionText(ctx, it.Grant, it.version)
		if err != nil {
			return err
		}
		if sameMeaning(it.Document, kept) { // a policy that was created again numbers its versions afresh
			return o.IAM.SetDefaultVersion(ctx, it.Grant, it.version)
		}
	}
	return o.IAM.AddDefaultVersion(ctx, it.Grant, it.Document)
}

func joinWarnings(first, second string) string {
	if first == "" {
		return second
	}
	return first + "; " + second
}
