package detect

import (
	"slices"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/policy"
)

func init() {
	everywhere := []domain{inIAM, inCluster, inRBAC}
	rules[finding.WatchedLoss] = rule{domains: everywhere, onImpact: (*review).watchedLosses}
}

// watchedLosses claims any loss on a watched holder that survives, whether or not anything was denied.
//
// To undo a rewrite takes away whatever it had added. A person who soon does that to a reported loss is following our
// own advice, so it is no new loss. Otherwise each finding's command would raise the next.
func (r *review) watchedLosses() []*claim {
	if !r.watched {
		return nil
	}
	var claims []*claim
	mends := map[*history.Step]bool{}
	for _, l := range r.losses {
		isMend := mends[l.Step] && l.Actor().Tool.IsManual()
		var c *claim
		if r.isOpen(l) && r.isWatched(l) && !isMend {
			c = r.watchedLoss(l)
			claims = append(claims, c)
		}
		undoneSoon := l.isBackWithin(r.windows.Flap.D()) && l.Back.Action == history.Granted
		if undoneSoon && (c != nil || r.isFinding(l)) {
			mends[l.Back] = true
		}
	}
	return claims
}

func (r *review) watchedLoss(l *loss) *claim {
	taken, end := r.takenBy(l)
	if !taken.any() {
		return nil
	}
	confidence := finding.Confirmed
	switch {
	case taken.possible || l.Unread && l.isRewrite() && l.Grant.Type().Effect != fact.Limits:
		confidence = finding.Possible
	case l.Presumed && !l.IsRemoval():
		confidence = finding.Likely
	}
	c := r.claim(l, finding.WatchedLoss, confidence)
	c.Basis.Narrowing, c.Basis.Signs, c.end = describeTaken(l, taken), r.signsOf(l), end
	r.nameStacks(c)
	return c
}

// isWatched reports whether a loss is one that the watch list asks about.
func (r *review) isWatched(l *loss) bool {
	switch {
	case !r.watched || l.beforeDeletion:
		return false
	case r.domain == inCluster:
		return l.lockout.Form == history.Dropped && !r.isBrief(l)
	case r.domain == inRBAC:
		return l.Step.Was.RBAC != nil // a binding whose subjects were never seen may have been anyone's
	default:
		return true
	}
}

// takenBy gives a loss's net, and the step that gave it all back, which may be nil. In a cluster a grant is lost whole.
func (r *review) takenBy(l *loss) (net, *history.Step) {
	if r.domain != inIAM {
		wasSeen := l.Step.Before == finding.Present && (l.Step.Was.RBAC == nil || !l.Step.Was.RBAC.Partial)
		tookSome := l.lockout != nil || l.IsKnownLoss() || l.Unread && wasSeen
		return net{whole: tookSome, possible: l.Step.After == finding.Unknown}, l.Back
	}
	n := r.netOf(l)
	return n, r.endOf(l, n)
}

// describeTaken is the net of a principal's own policies. For any other loss it is what its text no longer says.
func describeTaken(l *loss, n net) *finding.Narrowing {
	if now := l.Step.Now.RBAC; now != nil && now.IsBinding() {
		return &finding.Narrowing{Unbound: true}
	}
	if len(n.takings) == 0 || l.Grant.Type().Effect == fact.Admits {
		return narrowing(l.Step.Was, l.Step.Now)
	}
	return n.narrowing()
}

// narrowing is what one known text of a policy or a Kubernetes role allowed and another does not, or nil.
func narrowing(was, now history.Content) *finding.Narrowing {
	if was.RBAC == nil || now.RBAC == nil {
		return narrowingOf(policy.Compare(was.Document, now.Document))
	}
	var calls []string
	for _, c := range access.Withheld(was.RBAC, now.RBAC) {
		calls = append(calls, c.Key())
	}
	slices.Sort(calls)
	return narrowingOf(policy.Lost{Actions: slices.Compact(calls)})
}

func narrowingOf(lost policy.Lost) *finding.Narrowing {
	if !lost.Any() {
		return nil
	}
	return &finding.Narrowing{Actions: lost.Actions, Resources: lost.Resources, Principals: lost.Principals}
}
