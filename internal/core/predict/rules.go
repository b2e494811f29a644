package predict

import (
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
)

// rules are in order of precedence. The first that returns a verdict has the change.
var rules = []func(*world, *change) []plan.Verdict{
	(*world).stale,
	(*world).stillDeclared,
	(*world).lockout,
	(*world).remade,
	(*world).crossStack,
	(*world).inUse,
	(*world).shutOut,
	(*world).watched,
	(*world).gap,
}

func (w *world) judge(c *change) []plan.Verdict {
	for _, rule := range rules {
		if verdicts := rule(w, c); len(verdicts) > 0 {
			return verdicts
		}
	}
	return nil
}

// verdict starts the verdict on a change.
func (w *world) verdict(kind finding.Kind, c *change) plan.Verdict {
	v := plan.Verdict{
		Kind: kind, Confidence: finding.Confirmed, Reason: c.call.removal, Effect: w.effect(c), Was: c.part.was,
		Named: c.call.named, Plan: c.call.stack.Plan, By: c.call.Resource, Scope: c.call.scope,
	}
	v.Was.Secret = w.isSecret(c)
	if created := c.link.holder.created; created != nil && created.follows == c.call.resource {
		v.Successor = created.Resource
	}
	if !c.call.removes() {
		v.Reason = plan.Dropped
	}
	before, after := c.part.was.Text, c.call.edge.Text
	if c.through != nil {
		v.Through, before, after = c.through.arn, c.through.before, c.through.after
	}
	if c.fate == plan.Narrowed && !c.call.removes() && !v.Was.Secret {
		v.TextBefore, v.TextAfter = before, after
	}
	for _, b := range c.breakages {
		v.Uses = append(v.Uses, b.uses...)
	}
	v.Effect.Used = used(v.Uses)
	// Where only refused calls show a narrowing, they are what is lost.
	if c.fate == plan.Narrowed && len(c.lost.Actions)+len(c.lost.Principals)+len(c.lost.Rights) == 0 {
		for _, u := range v.Effect.Used {
			v.Effect.Lost.Actions = append(v.Effect.Lost.Actions, u.Action)
		}
		v.Effect.Lost.Actions = distinct(v.Effect.Lost.Actions)
	}
	return v
}

// stale claims a policy that names what the plan deletes.
func (w *world) stale(c *change) []plan.Verdict {
	if c.call.removal != plan.Stale {
		return nil
	}
	if w.holderOfARN(c.call.named).isPrincipal() {
		return []plan.Verdict{w.verdict(finding.Replacement, c)}
	}
	v := w.verdict(finding.RevokedInUse, c)
	v.Confidence = finding.Likely
	return []plan.Verdict{v}
}

// stillDeclared claims the loss of an edge that some resource declares after the apply, in this plan or another.
func (w *world) stillDeclared(c *change) []plan.Verdict {
	other, isDeclared := w.declarer(c)
	if !c.fate.Loses() || !isDeclared {
		return nil
	}
	v := w.verdict(finding.SelfErase, c)
	v.Other, v.OtherPlan = other.by.Resource, other.by.stack.Plan
	if other.edge.Assumed {
		v.Confidence = finding.Likely
	}
	v.Reason = w.reasonFor(c, other)
	switch {
	case v.Reason == plan.Remade && c.link.grant.Type() == fact.ClusterAccess && c.fate == plan.Removed:
		v.Kind = finding.ClusterLockout
	case v.Reason == plan.Remade:
		v.Kind = finding.Replacement
	case other.by.stack != c.call.stack:
		v.Kind, v.Owner = finding.CrossStackDetach, other.by.stack.Name
	case c.call.stack.Tool == fact.CloudFormation: // it never rewrites an unchanged resource, so nothing comes back
	case v.Reason == plan.Unlisted && !c.call.deleting, v.Reason == plan.Overwritten:
		v.Kind = finding.Flap
	}
	return []plan.Verdict{v}
}

// reasonFor says how a change comes to take an edge that a resource declares.
func (w *world) reasonFor(c *change, other claim) plan.Reason {
	managed := w.policies[c.link.grant.Key()]
	_, had := claimOf(c.part.before, other.by)
	switch {
	case !c.call.removes():
		return plan.Overwritten
	case managed != nil && managed.blocked && managed.written != nil:
		return plan.Blocked
	case c.call.removal == plan.Remade, c.call.removal == plan.Unlisted && !c.call.deleting:
		return c.call.removal
	case other.by.stack == c.call.stack && other.by.Address == c.call.Address:
		return plan.Replaced
	case other.by.action.Writes() && !had:
		return plan.Renamed
	case c.call.removal == plan.Unlisted && c.call.scope.AccountWide():
		return plan.Unlisted
	default:
		return plan.Shared
	}
}

// declarer finds a resource that wants, after the apply, what the change takes. It prefers one in the
// remover's stack.
func (w *world) declarer(c *change) (claim, bool) {
	isUndone := c.call.removes() && !c.part.outcome.mayGo
	if c.through != nil || !c.part.exists || isUndone {
		return claim{}, false
	}
	wanting := slices.DeleteFunc(slices.Clone(c.part.after), func(other claim) bool {
		if c.call.removes() {
			return false
		}
		// Against a write, the other resource has to want something that the new content lacks.
		wantsMore := w.compareTexts(c.call.resource, other.edge.Text, c.call.edge.Text).fate == plan.Narrowed ||
			len(plan.Lacking(other.edge.Rights, c.call.edge.Rights)) > 0
		return other.by == c.call.resource || !wantsMore || c.call.edge.Holder == ""
	})
	if len(wanting) == 0 {
		return claim{}, false
	}
	i := slices.IndexFunc(wanting, func(other claim) bool { return other.by.stack == c.call.stack })
	return wanting[max(i, 0)], true
}

// lockout claims a principal's last way into a cluster.
func (w *world) lockout(c *change) []plan.Verdict {
	if c.link.grant.Type() != fact.ClusterAccess || c.fate != plan.Removed {
		return nil
	}
	v := w.verdict(finding.ClusterLockout, c)
	// The other of the two ways in may be there, in a stack that was not given.
	if w.History == nil {
		v.Confidence = finding.Likely
	}
	return []plan.Verdict{v}
}

// remade claims an edge that goes with a holder that is made again, where no resource of the stack gives it up.
func (w *world) remade(c *change) []plan.Verdict {
	if !c.fate.Loses() || c.call.removal != plan.Remade {
		return nil
	}
	v := w.verdict(finding.Replacement, c)
	theirs := w.foreign(c.part, c.call.stack)
	v.Granted, v.Owner = theirs.granted, theirs.owner
	return []plan.Verdict{v}
}

// crossStack claims what the stack did not grant, or what another had granted first.
func (w *world) crossStack(c *change) []plan.Verdict {
	overwritesUnread := c.fate == plan.Unknown && !c.call.removes() && c.call.creates()
	if !c.part.exists || !c.fate.Loses() && !overwritesUnread {
		return nil
	}
	var theirs foreignness
	switch {
	case c.through != nil && c.through.adopted:
		theirs.confidence = finding.Confirmed
	case c.through == nil && (c.call.removes() || c.call.edge.Holder != ""):
		theirs = w.foreign(c.part, c.call.stack)
	}
	if theirs.confidence == "" {
		return nil
	}
	v := w.verdict(finding.CrossStackDetach, c)
	v.Confidence, v.Granted, v.Owner = theirs.confidence, theirs.granted, theirs.owner
	if overwritesUnread {
		v.Confidence = finding.Likely
	}
	switch {
	case !c.call.removes():
		v.Reason = plan.Overwritten
	case v.Reason != plan.Unlisted:
		v.Reason = plan.Shared
	}
	return []plan.Verdict{v}
}

// inUse claims what was used lately, or what the deployment itself still needs.
func (w *world) inUse(c *change) []plan.Verdict {
	var verdicts []plan.Verdict
	for _, b := range c.breakages {
		v := w.verdict(finding.RevokedInUse, c)
		v.Confidence, v.Uses, v.Needs, v.Unread = b.confidence, b.uses, b.needs, b.unread
		v.Effect.Used, v.IsDenied = used(b.uses), b.isDenied
		if b.own != c.link {
			v.Effect.Holder, v.Effect.Grant, v.Effect.Fate = b.own.holder.name, b.own.grant, plan.Narrowed
			v.Through = c.link.grant
		}
		if slices.ContainsFunc(b.needs, func(n plan.Unmet) bool { return n.Action == "eks:DeleteCluster" }) {
			v.Kind = finding.StrandedCluster
		}
		verdicts = append(verdicts, v)
	}
	return verdicts
}

// watched claims any net loss on a watched holder, or on a group that one is in.
func (w *world) watched(c *change) []plan.Verdict {
	h := c.link.holder
	isLost := len(c.losses) > 0 || c.fate.Loses() && c.link.grant.Type().Effect == fact.Assigns
	if isLost && w.Settings.Watches(h.account, h.name) {
		return []plan.Verdict{w.verdict(finding.WatchedLoss, c)}
	}
	var verdicts []plan.Verdict
	isListed := map[*holder]bool{}
	for _, l := range c.losses {
		member := l.holder
		if !isListed[member] && w.Settings.Watches(member.account, member.name) {
			isListed[member] = true
			v := w.verdict(finding.WatchedLoss, c)
			v.Effect.Holder, v.Effect.Grant, v.Effect.Fate = member.name, fact.Grant(h.name), plan.Narrowed
			v.Through = c.link.grant
			verdicts = append(verdicts, v)
		}
	}
	return verdicts
}

// gap claims an edge that is gone for a part of the apply.
func (w *world) gap(c *change) []plan.Verdict {
	if c.gap == nil {
		return nil
	}
	v := w.verdict(finding.Gap, c)
	v.Effect.Fate, v.Effect.Resource, v.By, v.Reason = plan.Interrupted, c.gap.Address, c.gap.Resource, c.gap.removal
	writes := c.part.outcome.writes
	if v.Reason == plan.Rewritten || v.Reason == plan.Remade || len(writes) == 0 {
		return []plan.Verdict{v}
	}
	v.Other, v.OtherPlan, v.Reason = writes[0].Resource, writes[0].stack.Plan, plan.Renamed
	if v.Other == v.By {
		v.Reason = plan.Replaced
	}
	return []plan.Verdict{v}
}
