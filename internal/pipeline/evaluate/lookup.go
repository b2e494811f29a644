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

// lookUpStacks asks, once for each role, which stack it belongs to: when CloudFormation creates it, or when a role
// that CloudFormation may have created loses something. The answer is stored as a fact. A failure leaves the owner
// unknown, ends the asking for this evaluation, and stops nothing else.
func (ev *evaluation) lookUpStacks(ctx context.Context) {
	asking, cancel := context.WithTimeout(ctx, lookupBudget)
	defer cancel()
	for _, m := range ev.marks {
		f := m.Fact
		if f == nil || f.Holder.Kind() != fact.Role || f.Origin == fact.OriginImport || m.Subject.Kind != fact.OfHolder {
			continue
		}
		byStack := f.Actor.Tool == fact.CloudFormation
		if f.Op != fact.OpRemove && (!byStack || f.Op != fact.OpCreate && !f.Grant.IsInline()) {
			continue
		}
		life := history.NewIndex(ev.source, ev.Settings).Timeline(m.Subject).Of(f)
		if life == nil || life.Ended != nil || life.Lookup() != nil || life.Created != nil && life.Created.Actor.Tool != fact.CloudFormation {
			continue
		}
		stack, err := ev.Stacks.StackOf(asking, ev.account, f.Holder.Name())
		lookup := &fact.Fact{
			ID: "lookup-" + f.ID, Time: f.Time, Arrived: ev.now, Origin: fact.OriginLookup, Account: ev.account,
			Event: "DescribeStackResources", Op: fact.OpLookup, Holder: f.Holder, Stack: stack,
		}
		if err != nil {
			ev.Meter.Warn("the role's stack is unknown", "account", ev.account, "holder", string(f.Holder), "reason", err.Error())
			return
		}
		// If this write is in doubt the evaluation must fail: a fact that is stored and not used would go unjudged.
		store.Try(ev.source, func(ctx context.Context) (bool, error) { return true, ev.Store.AddLookup(ctx, lookup) })
		ledger := ev.source.Ledger(m.Subject)
		ledger.Facts = fact.Merge(ledger.Facts, []*fact.Fact{lookup})
	}
}
