package changes

import (
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// Some losses are posted at once, and do not wait for the daily summary. Urgency alone decides which. MayBeUrgent only
// spares a review of every event, and must say yes wherever Urgency may: the simulation checks that it does.

// UrgentTitle heads such a post.
const UrgentTitle = "A tool took away what a person had granted"

// Urgency says why a loss cannot wait for the summary. It is empty if it can.
func Urgency(lost finding.Access) string {
	if !lost.ByHand {
		return ""
	}
	return "granted by hand, by " + lost.GrantedBy
}

// MayBeUrgent reports whether a new fact may make an urgent loss, given a history that it bears on. The evaluator asks
// this of every event, so it reads nothing more. A wrong yes costs a review, and a wrong no leaves the loss to the
// summary.
func MayBeUrgent(f *fact.Fact, history []*fact.Fact) bool {
	isTools := f.InRun() && !f.Actor.Tool.IsManual()
	if !isTools || !mayTake(f) {
		return false
	}
	return slices.ContainsFunc(history, func(earlier *fact.Fact) bool {
		return earlier.Actor.Tool.IsManual() && !earlier.Time.After(f.Time) && mayHaveGranted(earlier, f)
	})
}

// mayTake rules out the common calls that remove no grant.
func mayTake(f *fact.Fact) bool {
	isAttach := f.Op == fact.OpGrant && f.Grant.IsManaged()
	return !isAttach && !slices.Contains([]fact.Op{fact.OpTag, fact.OpUntag, fact.OpList, fact.OpReject}, f.Op)
}

// mayHaveGranted reports whether an earlier call may have given what a later one changed. An identity policy is given
// by a call on that policy. Anything else can also come with its holder's creation, or in a list.
func mayHaveGranted(earlier, later *fact.Fact) bool {
	if later.Grant.IsManaged() || later.Grant.IsInline() {
		return earlier.Grant.Key() == later.Grant.Key()
	}
	return earlier.Op != fact.OpTag && earlier.Op != fact.OpUntag
}
