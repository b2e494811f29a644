package advice

import (
	"cmp"
	"slices"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// This file words a caller's refusals in a cluster: which release is behind them, and what to try first.

// explainStart names the release that made a change in a cluster, and whoever started it.
func explainStart(change *finding.Change, cause *writer) {
	switch start := change.Start; {
	case start != nil && change.Addon != "":
		cause.say("EKS did that for %s:", change.Addon)
		cause.did(start)
	case start != nil:
		cause.say("Kubernetes did that because %s deleted the namespace at %s.", start.Actor, finding.Stamp(start.Time))
	case change.App != nil:
		cause.say("The change was part of %s.", *change.App)
	case change.EarlierApp != nil:
		cause.say("The object belongs to %s.", *change.EarlierApp)
	}
}

// isShared reports whether two installs seem to take one role or binding for their own.
func isShared(b *finding.Basis) bool {
	changedHands := b.Change != nil && b.Change.App != nil && b.Change.EarlierApp != nil
	return changedHands || b.Signs != nil && b.Signs.Rival != ""
}

func explainRevokedInCluster(v *finding.Verdict, cause, fix *writer) {
	b, change := v.Basis, v.Basis.Change
	cause.letIn(b.Refusals.LetIn)
	cause.revocation(b)
	if v.Severity == finding.Low {
		cause.also("That was over within minutes, as when a release is rolled back.")
	}
	if b.Refusals.Release != nil {
		cause.release(b.Refusals.Release)
		cause.also("So a new image may as well need a call that it never had.")
	}
	switch {
	case explainAggregation(b, cause, fix):
	case isShared(b):
		cause.say("Two installs seem to share %s.", change.Grant)
		if change.EarlierApp != nil {
			cause.also("Until then it was part of %s.", *change.EarlierApp)
		}
		if b.Signs != nil && b.Signs.Rival != "" {
			cause.also("It now names %s.", b.Signs.Rival)
		}
		fix.say("To undo the change would break the other install. Give each its own, under its own name, as most " +
			"charts do with fullnameOverride.")
	default:
		fix.withoutNewRights(v)
		fix.say("If the change was not meant, undo it in the code that manages %s.", change.Grant)
	}
	if change.Effect == finding.Removed && change.Grant == b.Grant && b.Refusals.Actor.Tool == fact.Flux {
		fix.also("If Flux pruned the binding while removing a tenant, remove the tenant's releases first and " +
			"the binding last.")
	}
	fix.describeRBAC(v.Holder, v.Mend)
	fix.staysOpen(b)
}

func (w *writer) letIn(last *finding.LetIn) {
	if last != nil {
		w.also("At %s the call was allowed by %s, of %s.", finding.Stamp(last.Time), last.Binding, last.Role)
	}
}

func (w *writer) release(r *finding.Release) {
	w.say("The refusals began after %s wrote %s/%s at %s.",
		r.Actor, r.Workload.Resource, r.Workload.Name, finding.Stamp(r.Time))
	if r.App != nil {
		w.also("That was part of %s.", *r.App)
	}
}

func explainSilent(v *finding.Verdict, cause, fix *writer) {
	b, refusals := v.Basis, v.Basis.Refusals
	cause.say("RBAC keeps refusing %s: %s. No role or binding in the history lost this, and a controller often logs "+
		"nothing when it is refused.", b.Holder, requests(refusals))
	if len(refusals.Written) > 0 {
		cause.also("It also writes %s, so part of its job, such as pruning, is likely not being done.",
			finding.List(refusals.Written, 6))
	}
	if refusals.Release != nil {
		cause.release(refusals.Release)
	}
	cause.letIn(refusals.LetIn)
	fix.withoutNewRights(v)
	if b.Miss != nil {
		explainClusterMiss(b.Miss, cause, fix)
	}
	if b.Miss == nil && b.Holder.Kind() == fact.ServiceAccount {
		fix.say("If the refusals began with a new image, its RBAC is likely older than it is: upgrade its chart or " +
			"manifests to the same release.")
	}
	fix.describeRBAC(v.Holder, v.Mend)
}

// withoutNewRights says what to try before granting a refused caller anything. The mend starts with the same paragraph,
// and an alert shows that once.
func (w *writer) withoutNewRights(v *finding.Verdict) {
	b := v.Basis
	if b == nil || b.Refusals == nil || isShared(b) || b.Holder.Kind() != fact.ServiceAccount {
		return
	}
	const first = "First, what needs no new rights: "
	if b.Change != nil {
		if b.Change.App != nil && b.Change.Start == nil && v.End.IsZero() {
			w.say(first+"%s, if the release was a mistake.", rollBack(*b.Change.App))
		}
		return
	}
	if b.Miss != nil && slices.Contains(misplaced, b.Miss.But) {
		return // the chart's own binding is wrong, and that is the first thing to correct
	}
	w.say(first+"%s", limitTo(b))
	if release := b.Refusals.Release; release != nil && release.App != nil {
		w.also("Or, if an earlier release worked, %s.", rollBack(*release.App))
	}
}

var misplaced = []string{access.ButSubjectsNamespace, access.ButSubjectsName, access.ButRoleRef}

func rollBack(app fact.App) string {
	if app.Kind != fact.HelmRelease {
		return "revert the last change to the source of " + app.String()
	}
	if app.Namespace == "" {
		return "go back with " + Command("helm", "rollback", app.Name)
	}
	return "go back with " + Command("helm", "rollback", app.Name, "--namespace", app.Namespace)
}

// limitTo says how to keep a controller from making the calls that it is refused.
func limitTo(b *finding.Basis) string {
	actor := b.Refusals.Actor
	clusterWide := slices.ContainsFunc(b.Refusals.Calls, func(c fact.Call) bool { return c.Namespace == "" })
	isFluxV1 := actor.Tool == fact.Flux && actor.Release != ""
	switch {
	case isFluxV1 && clusterWide:
		return "start Flux v1 with " + Command("--k8s-allow-namespace="+b.Holder.Namespace()) +
			", once for each namespace that it manages, so that it lists only there."
	case actor.Tool == fact.Flux && clusterWide:
		return "keep cluster-wide objects out of this tenant's sources, or run the controller with " +
			"--watch-all-namespaces=false. (For Flux v1, use --k8s-allow-namespace.)"
	case actor.Tool == fact.ArgoCD:
		return "set resource.respectRBAC, or list these kinds in resource.exclusions, in argocd-cm."
	case clusterWide:
		return "limit the controller to the namespaces that it manages, or turn off the feature that makes these calls."
	default:
		return "if the workload does not need these calls, turn off the feature that makes them."
	}
}

// clusterMisses has the words for each way in which a call in a cluster can be missed. $wants is what the object has,
// and $has is what the call has.
var clusterMisses = map[string]toolText{
	access.ButGroup: {
		reason: "$object is for the group $wants, and the caller is no longer in that.",
		fix:    "Put the group $wants back in the caller's access entry or aws-auth mapping, or in its identity provider.",
	},
	access.ButEntryType: {
		reason: "$object has the type STANDARD, and the caller is a node.",
		fix: "An entry's type cannot be changed. Delete it, and create it again as EC2_LINUX, EC2_WINDOWS or " +
			"FARGATE_LINUX.",
	},
	access.ButAccessPolicy: {
		reason: "$object has no access policy and no Kubernetes group, so it can sign in and do nothing.",
		fix: "Give it an access policy, with aws eks associate-access-policy or an " +
			"aws_eks_access_policy_association. AmazonEKSViewPolicy on one namespace is the least.",
	},
	access.ButAccessScope: {
		reason: "$object has access policies only in $wants, and the call is in $has.",
		fix:    "Add that to the scope of its access policy, with aws eks associate-access-policy or in its stack.",
	},
	access.ButSubjectsNamespace: {
		reason: "$object names $wants, and the caller is $has.",
		fix: "Correct the namespace of that subject in the chart or manifest. If $wants is another install, give this " +
			"one a binding of its own.",
	},
	access.ButSubjectsName: {
		reason: "$object allows it to $wants, and the caller is $has.",
		fix:    "If the workload was meant to run as $wants, set its serviceAccountName. Otherwise bind its own account.",
	},
	access.ButBindingsNamespace: {
		reason: "$object gives its role only in $wants, and the call is in $has.",
		fix:    "If the call is needed, bind that role there too. Only a ClusterRoleBinding reaches the whole cluster.",
	},
	access.ButRoleRef: {
		reason: "$object refers to $wants, which the log does not show to exist.",
		fix:    "Create that role, or correct the binding's roleRef. A roleRef cannot be edited, so make the binding again.",
	},
}

var ruleMiss = toolText{
	reason: "a rule of $object has the $but $wants, and the call has $has.",
	fix:    "If the call is needed, add it to that $kind, in its chart or manifest.",
}

func explainClusterMiss(miss *finding.Miss, cause, fix *writer) {
	text, isOfBinding := clusterMisses[miss.But]
	absent, kind := "the whole cluster", "Role"
	if !isOfBinding {
		text, absent = ruleMiss, "none"
	}
	if fact.Grant(miss.Policy).Type() == fact.ClusterRole {
		kind = "ClusterRole"
	}
	values := map[string]string{
		"object": miss.Policy, "but": miss.But, "kind": kind,
		"wants": cmp.Or(finding.List(miss.Wants, 6), `""`), "has": cmp.Or(finding.List(miss.Has, 6), absent),
	}
	cause.say("The nearest miss:")
	cause.extend(fill(text.reason, values))
	if miss.Written != nil {
		cause.did(miss.Written)
	}
	fix.steps = append(fix.steps, finding.Step{Kind: finding.ProseStep, Text: fill(text.fix, values)})
}

// ExplainRefusal words the nearest miss of a row of refusals in a cluster, and a mend that may be nil.
func ExplainRefusal(row *finding.UnexplainedDenials, holder fact.Holder, mend *finding.Mend) {
	fix := RemedyInCluster(holder, row.NearestMiss, mend)
	row.Cause, row.Command = ClusterMiss(row.NearestMiss), Commands(fix)
	row.Fix = slices.DeleteFunc(fix, finding.Step.IsBlock).String()
}

// ClusterMiss says what a miss in a cluster lacks, and who wrote it.
func ClusterMiss(miss *finding.Miss) string {
	var cause writer
	explainClusterMiss(miss, &cause, new(writer))
	return cause.steps.String()
}

// RemedyInCluster says what would allow a call in a cluster. The miss and the mend may each be nil.
func RemedyInCluster(holder fact.Holder, miss *finding.Miss, mend *finding.Mend) finding.Steps {
	var fix writer
	if miss != nil {
		explainClusterMiss(miss, new(writer), &fix)
	}
	if mend != nil {
		fix.describeRBAC(holder, mend)
		fix.applyRBAC(holder, mend)
	}
	return fix.steps
}

// explainBadTokens words the 401s that followed a service account's deletion.
func explainBadTokens(v *finding.Verdict, cause, fix *writer) {
	b := v.Basis
	cause.say("%s deleted %s at %s.", b.Change.Actor, b.Holder, finding.Stamp(b.Change.Time))
	if b.Earlier != nil {
		cause.also("%s made it again %s later.", b.Earlier.Actor, finding.Duration(b.Earlier.Time.Sub(b.Change.Time)))
	}
	cause.also("A pod's token is for the object that was deleted, and calls have since been answered with 401: %s.",
		requests(b.Refusals))
	cause.also("A 401 names nobody, so only its client and what it asked for tie it to this account.")
	if b.Earlier == nil {
		fix.say("If its pods are still needed, create the service account again and restart them.")
		return
	}
	fix.say("Restart its pods, which then get new tokens. Then keep it from being made again at each sync: make it " +
		"an ordinary part of the release, and not a hook or an object that is replaced.")
}

// restart gives the command that replaces a service account's pods.
func (w *writer) restart(account fact.Holder) {
	w.warn("This deletes every pod of %s at once. Their controllers make new ones, but a pod that has none is lost.",
		account)
	w.command(w.shell("kubectl", "delete", "pods", "--namespace", account.Namespace(),
		"--field-selector", "spec.serviceAccountName="+fact.Grant(account).Name()))
}
