package advice

import (
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

// This file words the losses on either side of a role's own policies: trust and resource policies, a workload's link
// to its role, and a Deny. They are of the usual kinds, and have their own reasons and fixes.

// pathExplanation returns what words a verdict in place of its kind's usual explanation, or nil.
func pathExplanation(v *finding.Verdict) func(*finding.Verdict, *writer, *writer) {
	b, edge := v.Basis, v.Basis.Grant.Type()
	switch {
	case v.Kind == finding.SelfErase && edge == fact.AccountObject:
		return explainErasedAccount
	case v.Kind != finding.RevokedInUse:
		return nil
	case edge == fact.Federation:
		return explainProvider
	case len(b.Refusals.Calls) > 0 && edge == fact.AccountObject:
		return explainBadTokens
	case len(b.Refusals.Calls) > 0:
		return explainRevokedInCluster
	case b.Refusals.Deny != nil:
		return explainDeny
	case b.Link != nil:
		return explainFallback
	case edge.Effect == fact.Admits:
		return explainRefusedByTarget
	default:
		return nil
	}
}

// shortName is a principal's ARN as a holder, and any other text as it is.
func shortName(arn string) string {
	if holder, isHolder := fact.HolderOfARN(arn); isHolder {
		return string(holder)
	}
	return arn
}

// policyOf names an edge with its holder: "the trust policy of role/app".
func policyOf(holder fact.Holder, grant fact.Grant) string {
	if phrase, isHolders := strings.CutPrefix(grant.Short(), "its "); isHolders {
		return "the " + phrase + " of " + string(holder)
	}
	if grant.IsManaged() {
		return "the policy " + grant.Name()
	}
	return grant.Short() + " of " + string(holder)
}

// requesters names who was refused by a trust or resource policy.
func requesters(r *finding.Refusals) string {
	var names []string
	for _, d := range r.Denials {
		if d.Requester != nil {
			names = append(names, d.Requester.Name())
		}
	}
	return finding.List(sortedSet(names), 6)
}

func explainRefusedByTarget(v *finding.Verdict, cause, fix *writer) {
	b, change := v.Basis, v.Basis.Change
	verb := "rewrote"
	if change.Effect == finding.Removed {
		verb = "removed"
	}
	cause.did(&change.Event)
	cause.also("That %s %s, and %s was then refused %s.",
		verb, policyOf(b.Holder, b.Grant), requesters(b.Refusals), b.Refusals.Action)
	switch b.Refusals.Proof {
	case "":
		cause.also("What it allowed before is not known, so only the timing ties the refusals to this change.")
	case finding.Confirmed:
		cause.also("The earlier text let that caller in, and this one does not.")
	default:
		cause.also("A condition that the record cannot decide is involved, so this is not certain.")
	}
	cause.nameStacks(v)

	fix.say("If the caller still needs it, put its statement back in the code that manages %s.",
		policyOf(b.Holder, b.Grant))
	fix.also("There is only one such text, and each write replaces it whole, so keep one writer for it.")
	if movesToPodIdentity(b) {
		fix.say("%s", podIdentityMove.reason+" "+podIdentityMove.fix)
	}
}

// movesToPodIdentity reports whether a change put Pod Identity in a trust policy in place of an OIDC provider.
func movesToPodIdentity(b *finding.Basis) bool {
	if b.Change.Diff == nil {
		return false
	}
	has := func(added bool, principal string) bool {
		return slices.ContainsFunc(b.Change.Diff.Lines, func(line policy.Difference) bool {
			return line.Added == added && strings.Contains(line.Principal, principal)
		})
	}
	return has(true, fact.PodsService) && has(false, ":oidc-provider/")
}

func explainDeny(v *finding.Verdict, cause, fix *writer) {
	b := v.Basis
	cause.did(&b.Change.Event)
	cause.also("That %s. Calls were then refused by an explicit Deny: %s.", effect(b.Change), requests(b.Refusals))
	if b.Change.Unread {
		cause.also("The earlier text is not known, so this Deny may be older than the change.")
	}
	if b.Change.Diff == nil {
		cause.statements([]policy.Statement{*b.Refusals.Deny})
	}
	fix.say("No Allow can outweigh a Deny. If it was not meant for these calls, narrow it or take it out, in the code "+
		"that manages %s.", policyOf(b.Holder, b.Grant))
}

func explainProvider(v *finding.Verdict, cause, fix *writer) {
	b := v.Basis
	cause.did(&b.Change.Event)
	cause.also("That deleted %s, which the trust policy of %s still names. No token from it can be exchanged for a "+
		"role, and STS may not log those refusals.", b.Grant, b.Holder)
	cause.also("An account has one provider for each URL, so likely two stacks declared it, and one was destroyed.")
	fix.say("Create the provider again, with the audiences that it had; the roles that trust it then work unchanged:")
	issuer := fix.shell(fact.Holder(b.Grant).Name()) // the CLI takes this one option's URL as it is
	fix.command("aws iam create-open-id-connect-provider --client-id-list sts.amazonaws.com --url https://" + issuer)
	fix.say("Keep it in one stack, and look it up from the others. If its cluster is gone for good, delete the roles " +
		"or point them at the new cluster's provider.")
}

func explainFallback(v *finding.Verdict, cause, fix *writer) {
	b, link := v.Basis, v.Basis.Link
	cause.did(&b.Change.Event)
	cause.also("That removed %s from %s.", b.Grant.Short(), b.Holder)
	cause.link(b)
	cause.also("A pod with no role of its own uses its node's, and %s was then denied: %s.",
		link.Fallback, requests(b.Refusals))
	cause.also("The log does not say which pod made those calls.")
	fix.extend(textFor(twoOwners, v).fix)
}

// link says which role a workload had, and who had given it.
func (w *writer) link(b *finding.Basis) {
	if b.Link == nil || b.Link.Role == "" {
		return
	}
	w.also("It had given the workload %s.", shortName(b.Link.Role))
	if granter := b.Link.Granter; granter != nil && !granter.SamePrincipal(b.Change.Actor) {
		w.also("It had been made by %s.", *granter)
	}
}

func explainErasedAccount(v *finding.Verdict, cause, fix *writer) {
	b := v.Basis
	cause.say("%s applied %s at %s, and deleted it %s later.", b.Change.Actor, b.Holder,
		finding.Stamp(b.Earlier.Time), finding.Duration(b.Change.Time.Sub(b.Earlier.Time)))
	if b.Link.Binding != "" {
		cause.also("%s still names it.", b.Link.Binding)
	}
	cause.link(b)
	cause.also("Its pods lose their tokens, and no new one can start. Likely its manifest moved, so that the new " +
		"owner applied it and the old one then deleted it.")
	fix.say("Create the service account again and restart its pods. To move a manifest, first keep the old owner from " +
		"deleting it: keep its logical id or set a Retain policy in CDK, set helm.sh/resource-policy: keep in Helm, " +
		"or turn pruning off for it in Flux or Argo CD.")
}

// isOfPermissionSet reports whether a verdict is about the policies of an Identity Center role.
func isOfPermissionSet(v *finding.Verdict) bool {
	b := v.Basis
	if !b.Holder.IsReserved() || b.Lockout != nil {
		return false
	}
	return b.PermissionSet != nil || b.Leads == nil && b.Grant.Type().DecidesCalls()
}

// explainPermissionSet adds to a cause, and gives the only fix that a reserved role can have.
func explainPermissionSet(b *finding.Basis, cause, fix *writer) {
	set := b.PermissionSet
	fix.say("%s belongs to Identity Center and cannot be edited. Mend the permission set %s, in the code that manages "+
		"it, and provision it again.", b.Holder, b.Holder.PermissionSet())
	if set == nil {
		cause.say("No change to its permission set is in the log; that is in the management account.")
		return
	}
	sure := "was likely"
	if set.Matched {
		sure = "was"
	}
	cause.say("Identity Center %s carrying out a change to the permission set: %s called %s at %s, in account %s.",
		sure, set.Actor, set.Name, finding.Stamp(set.Time), set.Account)
	if set.Name == "PutInlinePolicyToPermissionSet" {
		fix.also("A permission set has one inline policy, and each write replaces it. If two resources, such as two " +
			"aws_ssoadmin_permission_set_inline_policy, name this set, merge their documents into one.")
	}
}
