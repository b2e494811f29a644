package scan

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
)

// maxTargets is how many resources and requesters are kept for one action of one holder. A bucket has millions of
// objects. The use after that has no target, and says that there were more.
const maxTargets = 200

// Usage keeps the latest successful call of each kind that some holders made or received. It is safe for concurrent
// use.
type Usage struct {
	mu     sync.Mutex
	latest map[usedAction]map[usedTarget]plan.Use
}

type usedAction struct{ account, holder, action string }

type usedTarget struct {
	resource  string
	requester fact.Requester
	leftOut   bool
}

// Add keeps some uses, unless it has a later one of the same kind.
func (u *Usage) Add(uses ...plan.Use) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.latest == nil {
		u.latest = map[usedAction]map[usedTarget]plan.Use{}
	}
	for _, use := range uses {
		action := usedAction{use.Account, use.Holder.Key(), use.Action}
		target := usedTarget{resource: use.Resource, requester: use.Requester}
		if u.latest[action] == nil {
			u.latest[action] = map[usedTarget]plan.Use{}
		}
		_, isKnown := u.latest[action][target]
		if !isKnown && len(u.latest[action]) >= maxTargets {
			use.Resource, use.Requester, use.LeftOut = "", fact.Requester{}, true
			target = usedTarget{leftOut: true}
		}
		if kept, isKept := u.latest[action][target]; !isKept || compareUses(kept, use) < 0 {
			u.latest[action][target] = use
		}
	}
}

// All lists the uses that are kept, the earliest first.
func (u *Usage) All() []plan.Use {
	u.mu.Lock()
	defer u.mu.Unlock()
	var all []plan.Use
	for _, targets := range u.latest {
		all = slices.AppendSeq(all, maps.Values(targets))
	}
	slices.SortFunc(all, compareUses)
	return all
}

func compareUses(a, b plan.Use) int {
	return cmp.Or(a.Last.Compare(b.Last), cmp.Compare(a.Evidence.EventID, b.Evidence.EventID),
		cmp.Compare(a.Holder, b.Holder))
}
