package restore

import (
	"context"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/policy"
	"holdfast/internal/input/inventory"
)

// Without --rollback a restore rewrites no text. So a holder can have all its edges back and still not have the access
// that it had, and the plan must say so.
const (
	textChanged = "the policy's text has changed since then"
	textUnknown = "the policy's text then is in no event and no snapshot, so it could not be compared"
)

// textWarning compares a policy's text at two times. It is empty if they mean the same.
func textWarning(then, now string) string {
	switch {
	case policy.Read(then) == nil:
		return textUnknown
	case !sameMeaning(then, now):
		return textChanged
	default:
		return ""
	}
}

// policyWarning compares a managed policy's text at a time with its text in IAM now.
func (o *Operator) policyWarning(ctx context.Context, account string, arn fact.Grant, t time.Time) (string, error) {
	subject := fact.DocumentSubject(account, arn)
	histories, err := o.wholeHistory(ctx, subject, t)
	if err != nil {
		return "", err
	}
	_, then := histories.Document(subject).At(t, nil)
	now, unreadable := o.IAM.Policy(ctx, arn, "")
	if unreadable == nil {
		return textWarning(then.Text, string(now.Document)), nil
	}
	// The operator may be allowed to attach a policy and not to read it, so the plan goes on.
	return "the policy could not be read: " + unreadable.Error(), nil
}

// trustAndBoundaryWarnings lists the holder's trust policy and its boundary, each if it is not known to be as it was.
func (o *Operator) trustAndBoundaryWarnings(ctx context.Context, life *history.Lifetime, t time.Time) ([]Item, error) {
	live, err := o.IAM.Holder(ctx, life.Holder)
	if err != nil {
		return nil, err
	}
	if live == nil || createdAgain(live, life.ID, t) { // every other item is then refused, and says why
		return nil, nil
	}
	var items []Item
	warn := func(grant fact.Grant, warning string) {
		if warning != "" {
			items = append(items, Item{Holder: life.Holder, Grant: grant, Action: Warn, Warning: warning})
		}
	}
	if life.Holder.Kind() == fact.Role {
		_, then := edgeAt(life, fact.Trust, t)
		warn(fact.Trust, textWarning(then.Text, trustOf(&live.Observation)))
	}
	warning, err := o.boundaryWarning(ctx, life, live, t)
	warn(fact.Boundary, warning)
	return items, err
}

func (o *Operator) boundaryWarning(
	ctx context.Context, life *history.Lifetime, live *inventory.Live, t time.Time,
) (string, error) {
	state, then := edgeAt(life, fact.Boundary, t)
	now, hasOne := live.Edge(fact.Boundary)
	switch {
	case !hasOne && state != finding.Present:
		return "", nil
	case !hasOne:
		return "it had a boundary then, and has none now", nil
	case state == finding.Absent:
		return "it had no boundary then, and has " + now.Policy + " now", nil
	case then.Policy == "":
		return "it has " + now.Policy + " now, and what it had then is in no event and no snapshot", nil
	case fact.Grant(then.Policy).Key() != fact.Grant(now.Policy).Key():
		return "it was " + then.Policy + " then, and is " + now.Policy + " now", nil
	default:
		return o.policyWarning(ctx, life.Account, fact.Grant(now.Policy), t)
	}
}

// edgeAt returns an edge's state and content at a time, even if the history never mentions the edge.
func edgeAt(life *history.Lifetime, grant fact.Grant, t time.Time) (finding.State, history.Content) {
	if edge := life.Edge(grant); edge != nil {
		return edge.At(t, nil)
	}
	if life.Complete(t) {
		return finding.Absent, history.Content{}
	}
	return finding.Unknown, history.Content{}
}
