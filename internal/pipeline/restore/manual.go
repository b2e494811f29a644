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
	"holdfast/internal/input/inventory"
	"holdfast/internal/store"
)

// OperatorIAM is IAM under a person's own credentials.
type OperatorIAM interface {
	IAM
	Account(ctx context.Context) (string, error)
	// Inline returns an inline policy's text, or "" if the holder has none of that name.
	Inline(ctx context.Context, h fact.Holder, name string) (string, error)
	// VersionText returns the text of a managed policy's version, or "" if IAM no longer has it.
	VersionText(ctx context.Context, arn fact.Grant, version string) (string, error)
	SetDefaultVersion(ctx context.Context, arn fact.Grant, version string) error
	AddDefaultVersion(ctx context.Context, arn fact.Grant, document string) error
}

// Operator plans and applies a restore that a person asks for.
type Operator struct {
	Store    Reader
	IAM      OperatorIAM
	Settings *settings.Settings
	Sleep    func(time.Duration)
	// Rollback lets a plan write over a policy's text. Without it a plan only adds.
	Rollback bool
}

// Action is what a plan does about one edge. Its text is the word that the plan shows.
type Action string

// The actions. Only Add and Rollback write anything.
const (
	Add      Action = "add"
	Rollback Action = "rollback"
	Present  Action = "present"
	Refuse   Action = "refuse"
	// Warn is for a trust policy or a boundary that has changed. Restore never writes those.
	Warn Action = "warn"
)

// Item is one edge in a plan.
type Item struct {
	Holder   fact.Holder // empty for a managed policy's text
	Grant    fact.Grant
	Document string
	// Replaces is the text that a Rollback writes over.
	Replaces string
	Action   Action
	// Refusal is the reason for Refuse. Warning, with any action, is something to know before agreeing.
	Refusal, Warning string

	holderID string    // the holder's id then, if it is known
	then     time.Time // when the holder had the edge
	version  string    // the managed policy's version then, if it is known
}

// Writes reports whether applying the item changes IAM.
func (it *Item) Writes() bool { return it.Action == Add || it.Action == Rollback }

func (it *Item) refuse(reason string) { it.Action, it.Refusal = Refuse, reason }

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
	if err := o.checkAccount(ctx, record.Finding.Account); err != nil {
		return nil, err
	}
	var plan []Item
	for _, verdict := range record.Verdicts {
		sameEdge := func(it Item) bool { return fact.EdgeKey(it.Holder, it.Grant) == verdict.Edge() }
		if !verdict.End.IsZero() || slices.ContainsFunc(plan, sameEdge) {
			continue
		}
		item, err := o.planLoss(ctx, &verdict)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(plan, sameEdgeAs(item)) { // one policy's text can have hurt many holders
			plan = append(plan, item)
		}
	}
	return plan, nil
}

func sameEdgeAs(a Item) func(Item) bool {
	return func(b Item) bool { return fact.EdgeKey(a.Holder, a.Grant) == fact.EdgeKey(b.Holder, b.Grant) }
}

func (o *Operator) planLoss(ctx context.Context, v *finding.Verdict) (Item, error) {
	const notARemoval = "this was not the loss of a policy, its text or a membership: use the finding's own command"
	item := Item{Holder: v.Holder, Grant: v.Grant, then: v.Latest.Add(-time.Nanosecond)}
	if v.Subject.Kind != fact.OfHolder {
		item.refuse(notARemoval)
		return item, nil
	}
	histories, err := o.wholeHistory(ctx, v.Subject, v.Latest)
	if err != nil {
		return item, err
	}
	life, removal := findRemoval(histories.Timeline(v.Subject), v.Grant, v.LastEvent)
	if removal != nil {
		item.holderID, item.Document = life.ID, removal.Was.Text
		err = o.check(ctx, &item, v.Subject.Account)
		return item, err
	}
	source := store.NewWholeSource(ctx, o.Store)
	life, rewrite := findRewrite(history.NewIndex(source, o.Settings), v)
	if rewrite == nil || source.Err() != nil {
		item.refuse(notARemoval)
		return item, source.Err()
	}
	if v.Grant.IsManaged() {
		live, err := o.IAM.Holder(ctx, v.Holder)
		if err != nil || !live.Has(v.Grant) {
			item.refuse("the holder no longer has this policy, so its earlier text would only give access back to others")
			return item, err
		}
	}
	return o.planRewrite(ctx, life, rewrite, v.Mend)
}

// PlanHolder lists the policies and memberships that a holder had at a time. It also warns if the holder's trust
// policy or boundary is not what it was.
func (o *Operator) PlanHolder(ctx context.Context, account string, h fact.Holder, asOf time.Time) ([]Item, error) {
	if err := o.checkAccount(ctx, account); err != nil {
		return nil, err
	}
	subject := fact.HolderSubject(account, h)
	histories, err := o.wholeHistory(ctx, subject, asOf)
	if err != nil {
		return nil, err
	}
	life := histories.Timeline(subject).At(asOf)
	if life == nil || life.Ended != nil && !life.Ended.Time.After(asOf) {
		return nil, fmt.Errorf("the table does not show %s in account %s at %s", h, account, finding.Stamp(asOf))
	}
	var plan []Item
	for _, edge := range life.Edges {
		state, content := edge.At(asOf, nil)
		if state != finding.Present || edge.Grant.Type().Effect != fact.Gives {
			continue
		}
		item := Item{Holder: life.Holder, Grant: edge.Grant, Document: content.Text, holderID: life.ID, then: asOf}
		if err := o.check(ctx, &item, account); err != nil {
			return nil, err
		}
		plan = append(plan, item)
		if o.Rollback && item.Warning == textChanged && item.Grant.IsCustomerManaged() {
			text, err := o.planPolicy(ctx, account, item.Grant, asOf)
			if err != nil {
				return nil, err
			}
			plan = append(plan, text)
		}
	}
	warnings, err := o.trustAndBoundaryWarnings(ctx, life, asOf)
	return append(plan, warnings...), err
}

// checkAccount makes sure that the operator's credentials are for the holder's account.
func (o *Operator) checkAccount(ctx context.Context, account string) error {
	own, err := o.IAM.Account(ctx)
	if err != nil {
		return err
	}
	if own != account {
		return fmt.Errorf("the holder is in account %s, and these credentials are for %s: choose others with --profile",
			account, own)
	}
	return nil
}

// wholeHistory indexes all that the table has on a subject. It adds the last snapshot before a time, since that is
// kept for as long as the subject is unchanged, and so can outlast its copy in the history.
func (o *Operator) wholeHistory(ctx context.Context, subject fact.Subject, t time.Time) (*history.Index, error) {
	source := store.NewWholeSource(ctx, o.Store)
	facts := fact.NewSet(source.History(subject)...)
	if err := source.Err(); err != nil {
		return nil, err
	}
	snapshot, err := o.Store.SnapshotBefore(ctx, subject, t)
	if err != nil {
		return nil, err
	}
	if snapshot != nil {
		facts.Add(snapshot)
	}
	return history.NewIndex(facts, o.Settings), nil
}

// check decides an item's action, and warns if a managed policy no longer says what it did.
func (o *Operator) check(ctx context.Context, it *Item, account string) error {
	if err := o.compareWithIAM(ctx, it); err != nil {
		return err
	}
	if it.Action == Refuse || !it.Grant.IsManaged() {
		return nil
	}
	warning, err := o.policyWarning(ctx, account, it.Grant, it.then)
	it.Warning = warning
	return err
}

// compareWithIAM sets an item's action from what IAM holds now.
func (o *Operator) compareWithIAM(ctx context.Context, it *Item) error {
	live, err := o.IAM.Holder(ctx, it.Holder)
	switch {
	case err != nil:
		return err
	case live == nil:
		it.refuse("the holder no longer exists")
	case createdAgain(live, it.holderID, it.then):
		it.refuse("the holder has been created again since then, and has another id")
	case it.Grant.IsInline():
		return o.compareInline(ctx, it)
	case live.Has(it.Grant):
		it.Action = Present
	default:
		it.Action = Add
	}
	return nil
}

// createdAgain reports whether a live holder is not the one that had its name at a time, whose id may not be known.
func createdAgain(live *inventory.Live, idThen string, then time.Time) bool {
	if idThen == "" {
		return live.Created.After(then)
	}
	return live.ID != idThen
}

func (o *Operator) compareInline(ctx context.Context, it *Item) error {
	textNow, err := o.IAM.Inline(ctx, it.Holder, it.Grant.Name())
	switch {
	case err != nil:
		return err
	case policy.Read(it.Document) == nil:
		it.refuse("its text is in no event and no snapshot")
	case textNow == "":
		it.Action = Add
	default:
		o.decideText(it, textNow)
	}
	return nil
}

// Apply writes one item of a plan and reads it back. It checks again first, since the person may have taken a while.
func (o *Operator) Apply(ctx context.Context, it *Item) error {
	if it.Action == Rollback {
		return o.rollBack(ctx, it)
	}
	if it.Action != Add {
		return fmt.Errorf("the plan does not add %s", it.Grant)
	}
	switch err := o.compareWithIAM(ctx, it); {
	case err != nil:
		return err
	case it.Action == Present:
		return nil
	case it.Action == Refuse:
		return errors.New(it.Refusal)
	}
	if err := o.IAM.Grant(ctx, it.Holder, it.Grant, it.Document); err != nil {
		return err
	}
	return o.readBack(func() bool {
		err := o.compareWithIAM(ctx, it)
		return err == nil && it.Action == Present
	})
}

func (o *Operator) readBack(shown func() bool) error {
	if !eventually(o.Sleep, shown) {
		return errors.New("IAM accepted it, and does not show it yet")
	}
	return nil
}
