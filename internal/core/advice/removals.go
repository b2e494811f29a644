package advice

import (
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// This file words the kinds whose rules need no denial.

func explainFlap(v *finding.Verdict, cause, fix *writer) {
	b, change := v.Basis, v.Basis.Change
	if change.Op == fact.OpRBAC {
		explainRBACFlap(v, cause, fix)
		return
	}
	rewrites := change.Effect != finding.Removed
	cause.say("%s keeps %s with %s, and %s.", change.Actor, flapActionOf(b), call(&change.Event), returnOf(b))

	if v.Slow {
		cause.also("It does so at run after run, though the runs are days apart.")
	}
	if taken := v.Origin().Actions; change.IsRolledBack && len(taken) > 0 {
		cause.also("That takes away %s.", finding.List(taken, 10))
	}

	switch {
	case change.IsRolledBack:
		advise(rolledBack, v, cause, fix)
	case b.Fight.InRun && b.Grant.Type() == fact.Statement:
		advise(replaced, v, cause, fix)
	case b.Fight.Reverts:
		advise(reverts, v, cause, fix)
	case rewrites:
		advise(overwrite, v, cause, fix)
	case b.Lockout != nil:
		cause.also("Each writer likely writes its own list of principals, and drops those that it does not know.")
		fix.readmit(v)
	case b.Ownership == nil:
		explainOneStacksFight(v, cause, fix)
	case b.Ownership.AccountWide():
		cause.signsOfAnotherOwner(v)
		advise(accountWide, v, cause, fix)
	default: // two stacks, and still the usual way for this tool to fight
		cause.signsOfAnotherOwner(v)
		advise(fight, v, cause, fix)
		if more := textFor(twoOwners, v).fix; more != textFor(fight, v).fix {
			fix.say("Two stacks are involved.")
			fix.extend(more)
		}
	}
}

// flapActionOf says what is done again and again in a flap.
func flapActionOf(b *finding.Basis) string {
	switch change := b.Change; {
	case change.Effect == finding.Removed:
		return "removing " + b.Grant.Short()
	case change.Grant.Type().Single:
		return "overwriting " + change.Grant.Short()
	default:
		return "overwriting " + string(change.Grant)
	}
}

// explainOneStacksFight words a flap with no sign of a second owner.
func explainOneStacksFight(v *finding.Verdict, cause, fix *writer) {
	advise(fight, v, cause, fix)
	if v.Basis.Fight.InRun && v.Slow {
		cause.say("Each run puts it back itself, so it may only be replaced at every run.")
		fix.say("If the plan shows a replacement:")
		fix.extend(textFor(replaced, v).fix)
	}
}

// returnOf says who undoes the change in a flap.
func returnOf(b *finding.Basis) string {
	back, remover := b.Fight.Return, b.Change.Actor
	switch {
	case back == nil:
		return "something that the log does not show puts it back"
	case back.Actor.SamePrincipal(remover) && back.Actor.String() == remover.String():
		return "the same identity puts it back with " + call(back)
	default:
		return back.Actor.String() + " puts it back with " + call(back)
	}
}

func explainCrossStack(v *finding.Verdict, cause, fix *writer) {
	cause.did(&v.Basis.Change.Event)
	if b := v.Basis; b.Narrowing != nil {
		cause.also("That rewrote %s, which no longer allows %s.", policyOf(b.Holder, b.Grant), describe(b.Narrowing))
	}
	if b := v.Basis; b.Narrowing != nil && b.Change.Holder == "" {
		cause.signsOfAnotherOwner(v)
		fix.say("If %s still needs that, give it a policy of its own in the stack that attached %s, or put it back in "+
			"the shared one. Before a shared policy is trimmed, `holdfast check` lists who holds it.",
			b.Holder, b.Change.Grant.Short())
		return
	}
	cause.link(v.Basis)
	cause.signsOfAnotherOwner(v)
	if v.Basis.Ownership.AccountWide() {
		advise(accountWide, v, cause, fix)
	} else {
		advise(twoOwners, v, cause, fix)
	}
}

// signsOfAnotherOwner words the evidence that the remover is not the owner.
func (w *writer) signsOfAnotherOwner(v *finding.Verdict) {
	o := v.Basis.Ownership
	if o.NamedStacks {
		w.also("The grant belongs to the stack %s (named by %s), and the stack %s (named by %s) removed it.",
			v.Owner, o.OwnerSource, v.Remover, o.RemoverSource)
	}
	if o.OtherRole != nil {
		w.also("It was granted by %s, which is another deploy role.", *o.OtherRole)
	}
	if o.GrantingProject != "" {
		w.also("A job from %s had granted it and one from %s removed it, as their OIDC sign-ins show.",
			o.GrantingProject, o.RemovingProject)
	}
	if o.Service != "" {
		w.also("%s had added that statement by itself.", o.Service)
	}
	if o.Swapped {
		w.also("The same run granted this holder something else, so the stack may only have changed hands.")
	}
	if o.Listed {
		w.also("Its principal had listed the policy's holders (ListEntitiesForPolicy), as an account-wide attachment " +
			"does when it adopts them all.")
	}
	if o.Deleted != "" {
		w.also("The same run took the policy off %s, which it deleted, and off this holder, which stays.", o.Deleted)
	}
	if !o.NamedStacks && o.OwnerSource != "" {
		w.also("The grant belongs to the stack %s (named by %s).", v.Owner, o.OwnerSource)
	}
}

func explainSelfErase(v *finding.Verdict, cause, fix *writer) {
	grant, removal := v.Basis.Earlier, v.Basis.Change
	when := finding.Stamp(grant.Time)
	switch {
	case removal.Tied:
		cause.say("%s called %s and %s in the same second, %s, so the log cannot say which came last: "+
			"check the holder in IAM.", removal.Actor, grant.Name, removal.Name, finding.Stamp(removal.Time))
	case grant.Time.Equal(removal.Time):
		cause.say("%s called %s and then %s, both at %s.", removal.Actor, grant.Name, removal.Name, when)
	default:
		pause := finding.Duration(removal.Time.Sub(grant.Time))
		cause.say("%s called %s at %s, and %s %s later.", removal.Actor, grant.Name, when, removal.Name, pause)
	}
	advise(erased, v, cause, fix)
}

func explainGap(v *finding.Verdict, cause, fix *writer) {
	b := v.Basis
	cause.did(&b.Change.Event)
	rejections := b.Rejections
	switch {
	case rejections == nil && b.Change.IsRolledBack:
		advise(rolledBack, v, cause, fix)
		return
	case rejections == nil:
		advise(replaced, v, cause, fix)
		return
	}
	lastError := strings.TrimSuffix(rejections.LastError, ".")
	if rejections.Other != "" {
		cause.also("The same run then failed to make %s, likely its replacement, with %s.", rejections.Other, lastError)
	} else {
		cause.also("IAM rejected %s to put it back, most recently with %s.",
			finding.Count(rejections.Count, "attempt"), lastError)
	}
	switch {
	case rejections.Lasting && b.Grant == fact.Grant(b.Holder):
		fix.say("Correct what IAM rejects in %s and deploy again. Until then, nothing can use it.", b.Holder)
	case rejections.Lasting && rejections.Other != "":
		fix.say("Correct what IAM rejects in %s and deploy again. To keep a failed create from costing %s its access, "+
			"have the tool make the new one, under a name of its own, before it removes the old.", rejections.Other, b.Holder)
	case rejections.Lasting:
		fix.say("Correct what IAM rejects in %s and deploy again. %s has been without it since %s.",
			b.Grant.Short(), b.Holder, finding.Stamp(b.Change.Time))
	default:
		fix.extend(textFor(replaced, v).fix)
	}
}

func explainWatched(v *finding.Verdict, cause, fix *writer) {
	b, change := v.Basis, v.Basis.Change
	cause.did(&change.Event)
	cause.also("That %s.", effect(change))
	switch {
	case change.Tied && change.Kubernetes:
		cause.also("It deleted a collection by a selector, and the log does not show whether this matched.")
	case change.Tied:
		cause.also("It was also granted in that second, so the log cannot say which came last.")
	case b.Narrowing != nil && b.Narrowing.Unbound:
		cause.also("It no longer names the service account.")
	case b.Narrowing != nil:
		cause.also("It no longer allows %s.", describe(b.Narrowing))
	case change.Effect == finding.Removed:
	case change.Boundary != "":
		cause.also("A boundary limits all of the holder's policies.")
	default:
		cause.also("The old or the new text is not known, so it may have been narrowed.")
	}
	cause.also("%s is on the watch list. Most data-plane denials are never logged, so the loss may hurt though none "+
		"was seen.", b.Holder)
	cause.nameStacks(v)

	if !explainSigns(v, cause, fix) {
		fix.undo(b)
	}
	fix.also("If it was meant, close this finding with `holdfast dismiss`.")
}
