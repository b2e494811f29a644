package dispatch

import (
	"cmp"
	"math"
	"slices"

	"holdfast/internal/store"
)

// budget is the most tasks that one tick queues from some lanes. The rest wait for the next.
type budget struct {
	total, perLane int
}

// An account's jobs are done one at a time, so what one lane is given must be small enough to finish in about a tick:
// that account's next live job waits behind it. The background's total keeps imports from taking up every worker.
var (
	liveBudget       = budget{total: 10_000, perLane: 2000}
	backgroundBudget = budget{total: 2000, perLane: 1000}
)

// share is how many of a lane's tasks go into this tick.
type share struct {
	store.Backlog
	size int
}

// share divides the budget equally, and gives what a short lane does not need to the longer ones. Every lane gets at
// least one task. The shortest comes first, so that a quiet account's alert is ahead of a busy account's work.
func (b budget) share(backlogs []store.Backlog) []share {
	shares := make([]share, len(backlogs))
	for i, backlog := range backlogs {
		shares[i] = share{backlog, len(backlog.Tasks)}
		if backlog.More {
			shares[i].size = math.MaxInt
		}
	}
	slices.SortStableFunc(shares, func(x, y share) int { return cmp.Compare(x.size, y.size) })
	left := b.total
	for i := range shares {
		equalPart := max(1, left/(len(shares)-i))
		shares[i].size = min(shares[i].size, equalPart, b.perLane)
		left -= shares[i].size
	}
	return shares
}
