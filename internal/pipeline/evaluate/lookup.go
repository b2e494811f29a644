package evaluate

import (
	"context"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/history"
	"holdfast/internal/store"
)

// lookupBudget is the most that an alert waits for CloudFormation.
const lookupBudget = 5 * time.Second

// lookUpStack asks CloudFormation which stack a task's role belongs to, unless that is known, and stores the answer as
// a fact. A failure leaves the owner unknown, ends the asking for this evaluation, and stops nothing else.
func (ev *evaluation) lookUpStack(ctx context.Context, task store.Task) {
	f := task.Fact
	isRolesOwn := f != nil && !task.Referred && task.Subject.Kind == fact.OfHolder
	if !isRolesOwn || ev.lookupTime >= lookupBudget || !callsForLookup(f) || !ev.stackIsUnknown(f) {
		return
	}
	asking, cancel := context.WithTimeout(ctx, lookupBudget-ev.lookupTime)
	defer cancel()
	asked := ev.Clock()
	stack, err := ev.Stacks.StackOf(asking, ev.account, f.Holder.Name())
	ev.lookupTime += ev.Clock().Sub(asked)
	if err != nil {
		ev.lookupTime = lookupBudget
		ev.Meter.Warn("the role's stack is unknown", "account", ev.account, "holder", string(f.Holder), "reason", err.Error())
		return
	}
	// It has the time of the change that called for it, so whoever read that moment is judged again with this task.
	lookup := &fact.Fact{
		ID: "lookup-" + f.ID, Time: f.Time, Arrived: ev.now, Origin: fact.OriginLookup, Account: ev.account,
		Event: "DescribeStackResources", Op: fact.OpLookup, Holder: f.Holder, Stack: stack,
	}
	// If this write is in doubt the evaluation must fail: a fact that is stored and not used would go unjudged.
	store.Try(ev.source, func(ctx context.Context) (bool, error) { return true, ev.Store.AddLookup(ctx, lookup) })
	ev.source.Add(lookup)
}

// callsForLookup reports whether a live change makes a role's stack worth knowing: CloudFormation creates the role or
// writes an inline policy on it, or anyone takes something from it.
func callsForLookup(f *fact.Fact) bool {
	if f.Holder.Kind() != fact.Role || f.Origin == fact.OriginImport {
		return false
	}
	byStack := f.Actor.Tool == fact.CloudFormation && (f.Op == fact.OpCreate || f.Grant.IsInline())
	return byStack || f.Op == fact.OpRemove
}

// stackIsUnknown reports whether a change's role still exists, may be CloudFormation's, and has not been asked about.
func (ev *evaluation) stackIsUnknown(f *fact.Fact) bool {
	life := history.NewTimeline(ev.source.History(f.Subject()), ev.Settings).Of(f)
	if life == nil || life.Ended != nil || life.Lookup() != nil {
		return false
	}
	return life.Created == nil || life.Created.Actor.Tool == fact.CloudFormation
}
