package noise

import "slices"

// The weights are a model's estimate of a busy account, with far more replacements and migrations than most have.

// stackWork is what a team's stack does.
var stackWork = slices.Concat(losslessWork, lossyWork)

// losslessWork leaves every principal, at the end of each run, with all that it had.
var losslessWork = []work{
	{"workload: add", 12, (*stack).addWorkload},
	{"workload: release a revision of its task definition", 5, onWorkload(runsOn(onECS), (*stack).releaseImage)},
	{"policies: attach", 6, onWorkload(always, (*stack).attachOne)},
	{"policies: widen", 9, onWorkload(always, (*stack).widen)},
	{"policies: write the same again", 3, onWorkload(always, (*stack).rewrite)},
	{"policies: widen after the new code is denied", 1, onWorkload(always, (*stack).widenLate)},
	{"replace: a role under its name", 3, onWorkload(always, (*stack).replaceRole)},
	{"replace: a role under a new name", 3, onWorkload(always, (*stack).renameRole)},
	{"replace: a function", 2, onWorkload(runsOn(onLambda), (*stack).replaceFunction)},
	{"migrate: IRSA to Pod Identity", 3, onWorkload(runsOn(withIRSA), (*stack).toPodIdentity)},
	{"migrate: a function's permission to a whole policy", 2, onWorkload(hasPermission, (*stack).toWholePolicy)},
	{"trust: add a caller", 4, onWorkload(always, (*stack).trustCaller)},
	{"resource policy: create", 7, (*stack).addResource},
	{"resource policy: add a reader", 6, onResource(always, (*stack).addReader)},
	{"resource policy: write the same again", 2, onResource(always, (*stack).putPolicy)},

	{"refactor: inline to managed", 3, onWorkload(isInline, (*stack).inlineToManaged)},
	{"refactor: managed to inline", 1, onWorkload(isManaged, (*stack).managedToInline)},
	{"refactor: rename a policy", 2, onWorkload(always, (*stack).renamePolicy)},
	{"refactor: split a policy", 2, onWorkload(canRefactor, (*stack).split)},
	{"refactor: merge two policies", 1, onWorkload(hasParts, (*stack).merge)},
	{"refactor: a wildcard that covers", 1, onWorkload(canRefactor, (*stack).coverWithWildcard)},
}

// lossyWork may take away something that is no longer needed.
var lossyWork = []work{
	{"workload: retire", 4, onWorkload(always, (*stack).retire)},
	{"workload: preview that lives for hours", 3, (*stack).preview},
	{"workload: failed deploy, rolled back and retried", 2, (*stack).rollBack},
	{"workload: release its chart", 5, onWorkload(inCluster, (*stack).release)},
	{"policies: detach an unused one", 3, onWorkload(hasSpareAttachment, (*stack).detachOne)},
	{"policies: swap", 3, onWorkload(always, (*stack).swap)},
	{"policies: drop an unused action", 4, onWorkload(hasSpareAction, (*stack).narrow)},
	{"policies: widen, and revert", 1, onWorkload(always, (*stack).widenAndRevert)},
	{"policies: widen, in deploys that fail and roll back", 1, onWorkload(always, (*stack).widenAndRollBack)},
	{"policies: swap, after a create that is rejected", 1, onWorkload(always, (*stack).swapAtSecondTry)},
	{"policies: add or remove its own on a shared role", 2, (*stack).shareNodeRole},
	{"trust: drop a retired caller", 3, onWorkload(hasCallers, (*stack).distrustCaller)},
	{"resource policy: drop a retired reader", 4, onResource(hasPartners, (*stack).dropReader)},
	{"resource policy: deny plain HTTP", 2, onResource(allowsHTTP, (*stack).requireTLS)},
	{"resource policy: destroy with its resource", 2, onResource(always, (*stack).destroyResource)},
}

// platformWork is what the team that runs the organization and the cluster does.
var platformWork = []work{
	{"people: join or leave", 5, (*stack).joinOrLeave},
	{"people: borrow a policy from a broker", 4, (*stack).lend},
	{"people: widen a permission set", 3, (*stack).widenPermissionSet},
	{"organization: attach or edit an SCP", 3, (*stack).changeOrgPolicy},
	{"organization: widen the deploy role after it is denied", 3, (*stack).widenDeployRole},
	{"organization: update a scanner's role", 3, (*stack).updateScanner},
	{"cluster: admit a team, or change its access", 4, (*stack).admit},
	{"cluster: update an add-on", 3, (*stack).updateAddon},
	{"migrate: aws-auth to an access entry", 3, (*stack).toAccessEntry},
}

func always[T any](*T) bool { return true }
