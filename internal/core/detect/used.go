package detect

import (
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

// A job that runs nightly is refused only at night, and most refusals are never logged. This file weighs a loss against
// the calls that had been made before it.

const (
	// releaseWindow is how near a loss new code must come for the two to be taken as one piece of work.
	releaseWindow = time.Hour
	// stillWorks is how long a call can go on succeeding after its right has gone.
	stillWorks = time.Minute
	// maxUsedCalls is how many calls a verdict names.
	maxUsedCalls = 10
)

// takenUse is a role's use that a loss has put an end to.
type takenUse struct {
	fact.Use
	role    fact.Subject
	request access.Request
	// isSure means that every text which decides the call is known.
	isSure bool
}

// takenWhileUsed claims a loss of calls that were lately made by code which has not changed. A watched holder's loss is
// left to the rule for those, which is louder.
func (r *review) takenWhileUsed(l *loss) *claim {
	if r.domain != inIAM || r.isWatched(l) || l.beforeDeletion || l.isBackWithin(releaseWindow) {
		return nil
	}
	taken := r.usesTakenBy(l, fact.InUse)
	if len(taken) == 0 {
		return nil
	}
	if due := l.Time().Add(releaseWindow); r.now.Before(due) {
		r.wakeBy(due)
		return nil
	}
	for _, u := range taken {
		if unreleased, isNeeded := r.stillNeeds(u, l.Time()); isNeeded {
			ofRole := slices.DeleteFunc(taken, func(other takenUse) bool { return other.role != u.role })
			return r.claimUsed(l, ofRole, unreleased)
		}
	}
	return nil
}

// claimUsed claims a loss for one role's uses. It ends when all of them are allowed again. A loss that was over before
// new code could have been waited for is no finding.
func (r *review) claimUsed(l *loss, taken []takenUse, unreleased fact.Workloads) *claim {
	var terms []string
	confidence := finding.Possible
	used := &finding.Used{Role: holderOf(taken[0]), Unreleased: unreleased}
	for _, u := range taken {
		terms = append(terms, u.request.Terms()...)
		if u.isSure {
			confidence = finding.Likely
		}
		isRepeat := slices.ContainsFunc(used.Calls, func(c fact.Use) bool { return isSameCall(c, u.Use) })
		if !isRepeat && len(used.Calls) < maxUsedCalls {
			used.Calls = append(used.Calls, u.Use)
		}
	}
	before := r.runOf(l.Step).before
	end := r.firstStep(l.Time(), terms, l.Back, func(t time.Time) bool {
		isRefused := func(u takenUse) bool { return len(access.Revoked(before, r.graphAt(t, nil), u.request).Causes) > 0 }
		return !slices.ContainsFunc(taken, isRefused)
	})
	if end != nil && end.Time().Sub(l.Time()) <= releaseWindow {
		return nil
	}
	c := r.claim(l, finding.RevokedInUse, confidence)
	c.Basis.Used, c.Basis.Narrowing, c.end = used, describeTaken(l, r.netOf(l)), end
	c.mayBeMeant = true
	r.nameStacks(c)
	return c
}

func isSameCall(a, b fact.Use) bool {
	return a.Service == b.Service && a.Action == b.Action && a.Resource == b.Resource
}

func holderOf(u takenUse) fact.Holder {
	holder, _ := fact.HolderOfARN(u.request.Principal.ARN)
	return holder
}

// stillNeeds reports whether the code that made a call is still there, unchanged, after a loss, and gives the workloads
// that have that code. The trail does not show new code in a pod or on an instance, so those do not count.
func (r *review) stillNeeds(u takenUse, lost time.Time) (fact.Workloads, bool) {
	then, later := r.Histories.Workloads(u.role, u.Last), r.Histories.Workloads(u.role, lost.Add(releaseWindow))
	// Lambda names a session after its function. That tells apart the functions that share a role, and shows one that is
	// older than the log.
	function := fact.NewHolder(fact.Function, u.Actor.Session)
	caller := fact.Workload{Holder: function, Account: u.role.Account, Region: u.Region}
	isReleased := func(w fact.Workload) bool {
		return r.Histories.IsReleased(w, lost.Add(-releaseWindow), lost.Add(releaseWindow))
	}
	if len(then.Some)+len(later.Some) == 0 {
		hasNewCode := u.Region != "" && isReleased(caller)
		return fact.Workloads{}, !hasNewCode && !u.ByPod && !isOnInstance(u.Actor)
	}
	isCaller := func(w fact.Workload) bool { return w.Holder == function }
	isCallerKnown := slices.ContainsFunc(then.Some, isCaller)
	later.Some = slices.DeleteFunc(later.Some, func(w fact.Workload) bool {
		return !w.HasReleases() || isCallerKnown && !isCaller(w) || isReleased(w)
	})
	return later, len(later.Some) > 0
}

// usesTakenBy lists the uses that a loss's run refused by the loss's own policy, the latest first. They are the
// holder's own or, for a trust or resource policy, those of the roles that it named.
func (r *review) usesTakenBy(l *loss, reach time.Duration) []takenUse {
	var taken []takenUse
	for _, principal := range r.callersThrough(l) {
		role, _ := subjectOf(principal.ARN)
		for _, u := range r.usesOf(role, reach, l.Time()) {
			found := r.runOf(l.Step)
			request, isAsked := r.requestOf(u, principal, l, found)
			if !isAsked {
				continue
			}
			causes := access.Revoked(found.before, found.after, request).Causes
			if i := slices.IndexFunc(causes, func(c access.Cause) bool { return isOnPolicy(l, c.Policy) }); i >= 0 {
				taken = append(taken, takenUse{u, role, request, causes[i].IsSure})
			}
		}
	}
	if len(taken) == 0 || !r.netOf(l).any() {
		return nil
	}
	slices.SortStableFunc(taken, func(a, b takenUse) int { return fact.LatestUseFirst(a.Use, b.Use) })
	return taken
}

// callersThrough lists the principals whose calls a loss may have stopped.
func (r *review) callersThrough(l *loss) []fact.Requester {
	if r.domain != inIAM || l.Replaced != nil || len(r.life.Facts) == 0 {
		return nil
	}
	before := r.graphAt(justBefore(l.Time()), nil)
	switch edge := l.Grant.Type(); {
	case edge.DecidesCalls():
		return []fact.Requester{before.principal()}
	case edge.Effect == fact.Admits:
		target := before.target()
		return access.MayLose(before.Resource(target), r.graphAt(l.Time(), nil).Resource(target))
	default:
		return nil
	}
}

// usesOf lists what a role's code had used up to a change. People see their own errors, so their calls are left out.
func (r *review) usesOf(role fact.Subject, reach time.Duration, change time.Time) []fact.Use {
	holder := fact.Holder(role.Name)
	if holder.Kind() != fact.Role || holder.IsReserved() {
		return nil
	}
	uses := fact.UsesOf(r.Histories.Source, role, reach, change.Add(stillWorks))
	return slices.DeleteFunc(uses, func(u fact.Use) bool {
		return isPerson(&fact.Fact{Actor: u.Actor, Denial: &fact.Denial{Action: u.Action}})
	})
}

// requestOf is the request that a use stands for. Where only its service is known, that is any call to the service,
// provided that none is left. It reports false if there is nothing to ask.
func (r *review) requestOf(u fact.Use, principal fact.Requester, l *loss, found *run) (access.Request, bool) {
	if u.Action != "" {
		request := access.Request{Principal: principal, Action: u.Action, Resource: u.Resource, ByName: u.ByName}
		if l.Grant.Type().Effect == fact.Admits {
			request.Owner = r.subject.Account
			target, _ := request.Target()
			return request, target.Holder.Key() == r.holder.Key()
		}
		return request, true
	}
	if u.Service == "" || !l.Grant.Type().DecidesCalls() {
		return access.Request{}, false
	}
	_, isLeft := access.AnyCall(found.after, principal, u.Service)
	request, wasAllowed := access.AnyCall(found.before, principal, u.Service)
	return request, wasAllowed && !isLeft
}

// addUses gives each of a loss's rows the latest use that it covers.
func (r *review) addUses(l *loss, rows []finding.LostAccess) {
	taken := r.usesTakenBy(l, fact.UseReach)
	for i := range rows {
		row := &rows[i]
		latest := slices.IndexFunc(taken, func(u takenUse) bool { return isInRow(u, row.Access) })
		if latest >= 0 {
			noteUse(row, taken[latest].Use, l.Time())
		}
	}
}

func isInRow(u takenUse, row finding.Access) bool {
	isAction := func(pattern string) bool { return policy.MatchFold(pattern, u.request.Action) }
	isResource := func(pattern string) bool {
		return u.Resource == "" || u.ByName || access.Permission{Action: "*", Resource: pattern}.Covers(u.request)
	}
	isHolder := strings.EqualFold(string(row.Holder), u.role.Name) || string(row.Holder) == u.request.Principal.ARN
	isCovered := slices.ContainsFunc(row.Actions, isAction) && slices.ContainsFunc(row.Resources, isResource)
	return isHolder && (len(row.Actions) == 0 || isCovered)
}

func noteUse(row *finding.LostAccess, u fact.Use, change time.Time) {
	row.LastUsed, row.InUse = u.Last, change.Sub(u.Last) <= fact.InUse
}

// addWorkloads gives a row what runs as its holder now.
func (r *review) addWorkloads(row *finding.LostAccess) {
	row.RunAs = r.Histories.Workloads(fact.HolderSubject(r.subject.Account, row.Holder), r.now)
	row.Workloads = row.RunAs.Names()
}
