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
	taken, tookAnything := whatWasTaken(l)
	if !tookAnything {
		return nil
	}
	if taken.confidence == finding.Confirmed && l.Presumed && !l.IsRemoval() {
		taken.confidence = finding.Likely
	}
	c := r.claim(l, finding.WatchedLoss, taken.confidence)
	c.Basis.Narrowing, c.Basis.Signs, c.end = taken.narrowing, r.signsOf(l), taken.end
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

// taking is all that a change took from a holder.
type taking struct {
	confidence finding.Confidence
	narrowing  *finding.Narrowing
	// end is the step that gave it all back, or nil.
	end *history.Step
}

// whatWasTaken reports false for a write that is known to take nothing, or that may be the first text of its edge.
func whatWasTaken(l *loss) (taking, bool) {
	step := l.Step
	taken := taking{confidence: finding.Confirmed, narrowing: narrowing(step.Was, step.Now), end: l.Back}
	wasKubernetesRole := step.Was.RBAC != nil && !step.Was.RBAC.IsBinding()
	switch {
	case step.After == finding.Unknown:
		taken.confidence = finding.Possible
	case l.Imposed != nil:
		taken.narrowing = narrowingOf(policy.Compare(policy.Read(finding.DocumentOf(nil)), l.Imposed))
	case taken.narrowing != nil:
		taken.end = l.Widened()
	case step.Action == history.Removed:
		if l.Back == nil && wasKubernetesRole {
			taken.end = l.Widened()
		}
	case step.Grant().Type().Effect == fact.Limits:
	case step.Now.RBAC != nil && step.Now.RBAC.IsBinding():
		taken.narrowing = &finding.Narrowing{Unbound: true}
	case l.Unread && step.Before == finding.Present && l.Resumes == nil:
		taken.confidence = finding.Possible
	default:
		return taking{}, false
	}
	return taken, true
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
