package advice

import (
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// This file words what a deploy as a whole says of one of its calls, whatever the kind of finding.

// explainDeploy ends a cause with the stack behind its change. Where the deploy itself fails, it adds the fix for that,
// and puts it before the kind's own unless it is only a guess, or a cluster has been left running.
func explainDeploy(v *finding.Verdict, cause, fix *writer) {
	b := v.Basis
	if b.Change == nil {
		return
	}
	var own writer
	cause.deploys(b.Change)
	explainStart(b.Change, cause)
	if b.Change.IsRolledBack && v.Kind == finding.RevokedInUse {
		advise(rolledBack, v, cause, &own)
	}
	explainStuck(v, cause, &own)
	if b.CleanUp == finding.Possible || v.Kind == finding.StrandedCluster {
		explainCleanUp(b, cause, fix)
	} else {
		explainCleanUp(b, cause, &own)
	}
	fix.steps = append(own.steps, fix.steps...)
}

// deploys names the stack operations that a change may be part of.
func (w *writer) deploys(change *finding.Change) {
	if len(change.Deploys) == 0 {
		return
	}
	first, others := change.Deploys[0], change.Deploys[1:]
	sure := "was"
	if first.ByTime || len(others) > 0 {
		sure = "was likely"
	}
	w.say("%s %s part of a deploy of the stack %s: %s called %s at %s, in %s.",
		change.Name, sure, first.Stack, first.Actor, first.Name, finding.Stamp(first.Time), first.Region)
	if first.ByTime {
		w.also("The log does not show which role that stack has.")
	}
	if len(others) > 0 {
		w.also("It could also be from the deploy of %s, shortly before.",
			finding.List(stacksOf(others), finding.DeploysShown-1))
	}
	if isAnotherStacks(change) {
		w.also("It wrote over what a deploy of %s had written.", finding.List(stacksOf(change.Overwritten), 2))
	}
}

func stacksOf(deploys []finding.Deploy) []string {
	var names []string
	for _, d := range deploys {
		names = append(names, d.Stack)
	}
	return names
}

// isAnotherStacks reports whether a write and the one that it replaced are both known to be of deploys, and no one
// stack can have made both.
func isAnotherStacks(change *finding.Change) bool {
	mayBeOwn := func(d finding.Deploy) bool { return slices.Contains(stacksOf(change.Deploys), d.Stack) }
	return len(change.Deploys) > 0 && len(change.Overwritten) > 0 && !slices.ContainsFunc(change.Overwritten, mayBeOwn)
}

// mayBeCDK reports whether the log leaves it open that CDK is behind one of CloudFormation's calls. A service that
// starts a deploy, as CodePipeline does, hides what made the template.
func mayBeCDK(change *finding.Change) bool {
	if len(change.Deploys) == 0 {
		return true
	}
	starter := change.Deploys[0].Actor
	return starter.FrontEnd() == fact.CDK || starter.Service() != "" && change.Actor.HasServiceRole()
}

func explainCleanUp(b *finding.Basis, cause, fix *writer) {
	switch b.CleanUp {
	case finding.Confirmed:
		cause.say("The deploy itself was refused: its clean-up, or another later step, needed what it had just taken.")
	case finding.Likely:
		cause.say("The refused call takes something down, and came during the deploy. So likely its clean-up needed " +
			"what it had just taken: CloudFormation changes a policy before it deletes what that served.")
	case finding.Possible:
		fix.say("The denials came during the deploy. If they are a custom resource's, its clean-up needed what the " +
			"deploy had just taken: keep that until the resource is gone or, for a rename, list both ARNs for one deploy.")
		return
	default:
		return
	}
	fix.say("Keep the old permission until the clean-up has run: remove or rename the resource in one deploy, and " +
		"narrow the policy in the next, or allow the call with a wildcard that covers the old name too.")
	if b.Change.Effect == finding.Removed {
		fix.also("Make the resource depend on the policy, so that the policy goes last.")
	}
	fix.also("Look for what the failed clean-up left behind.")
}

func explainStuck(v *finding.Verdict, cause, fix *writer) {
	stuck := v.Basis.Stuck
	if len(stuck) == 0 {
		return
	}
	cause.say("CloudFormation rejected %s for %s, saying that %s cannot be assumed. A stack keeps its service role "+
		"for every later operation.", stuck[0].Name, finding.List(stacksOf(stuck), 6), v.Holder)
	fix.say("Each such stack is stuck until %s can be assumed again, or until it is given another role with "+
		"--role-arn, in `aws cloudformation update-stack` or `delete-stack`. Delete stacks before their roles.", v.Holder)
}

// createRole is the advice on a role that was deleted and is still asked for.
func (w *writer) createRole(l *finding.Lead, change *finding.Change) {
	w.say("If %s is still needed, create it again; if not, stop or redirect its caller.", l.Holder)
	if l.Actor.Tool == fact.CloudFormation {
		w.also("CloudFormation deletes a role with its stack, or when the stack's new template lacks it, as when two " +
			"templates are deployed under one stack name.")
	}
	if l.Actor.Tool == fact.CloudFormation && mayBeCDK(change) {
		w.also("If it was one of CDK's own roles, run `cdk bootstrap` again, with a --toolkit-stack-name that no app uses.")
	}
	if trust := compact(l.Trust); trust != "" {
		w.also("This makes it with the trust policy that it had, and `holdfast history` lists its other policies:")
		w.command(w.shell("aws", "iam", "create-role",
			"--role-name", l.Holder.Name(), "--assume-role-policy-document", trust))
	}
}
