package advice

import (
	"cmp"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// pathText is the advice on a topic for the edges that are not a principal's own policies. It reports false where the
// usual advice holds.
func pathText(t topic, b *finding.Basis) (toolText, bool) {
	edge := b.Grant.Type()
	switch {
	case b.Change.OnlyDenies:
		return denyFight, true
	case t == replaced && edge == fact.Statement:
		return replacedStatement(b), true
	case t == reverts || t == replaced || t == rolledBack:
		return toolText{}, false
	case edge == fact.ResourcePolicy:
		return resourcePolicyText(t, b), true
	case edge == fact.TrustPolicy && movesToPodIdentity(b):
		return podIdentityMove, t == twoOwners
	case edge == fact.TrustPolicy:
		return oneTrustPolicy, t == twoOwners
	case b.Holder.Kind() == fact.ECSService:
		return oneRevision, true
	case edge == fact.IRSA && cmp.Or(b.Change.Addon, b.Holder).Kind() == fact.Addon:
		return addonRole, true
	case b.Holder.Kind() == fact.Addon:
		return addonList, true
	default:
		text, hasOwn := byEdge[edge]
		return text, hasOwn
	}
}

func resourcePolicyText(t topic, b *finding.Basis) toolText {
	switch {
	case t == erased && b.Change.Effect == finding.Removed:
		return erasedPolicy
	case b.Ownership != nil && b.Ownership.Service != "":
		return servicesStatement
	default:
		return onePolicy(b)
	}
}

// byEdge has the advice that is the same on every topic.
var byEdge = map[*fact.EdgeType]toolText{
	fact.Statement:       oneStatement,
	fact.EntryGroup:      oneEntry,
	fact.AccessPolicy:    oneEntry,
	fact.PodIdentity:     oneAssociation,
	fact.IRSA:            wholeObject,
	fact.AccountObject:   oneLink,
	fact.InstanceProfile: oneLink,
	fact.ExecutionRole:   oneLink,
}

// onePolicy is the advice on a resource's policy, which every writer replaces whole.
func onePolicy(b *finding.Basis) toolText {
	kind := resourceKind(b.Holder)
	writer, merge := "", ""
	switch tool := b.Change.Actor.Tool; tool {
	case fact.Terraform:
		writer = kind.WriterAmong(kind.Service.Terraform)
		merge = " An aws_iam_policy_document with source_policy_documents can join them. Drop the other with a " +
			"removed block or `terraform state rm`, since destroying it deletes the whole policy."
	case fact.CloudFormation:
		writer = kind.WriterAmong(kind.Service.CloudFormation)
		merge = " Set the other's DeletionPolicy to Retain before you remove it, since deleting it deletes the whole " +
			"policy."
	case fact.Pulumi:
		merge = " Drop the other with `pulumi state delete`, since destroying it deletes the whole policy."
	default:
	}
	resource := cmp.Or(writer, "policy") + " resources"
	return toolText{
		reason: "$holder has one policy, and each write replaces it whole. Likely two " + resource + " name it.",
		fix:    "Merge the statements into one document, in one of the " + resource + "." + merge,
	}
}

// replacedStatement is the advice on a permission that cannot be updated in place.
func replacedStatement(b *finding.Basis) toolText {
	text := toolText{
		reason: "The permission was likely replaced, old one first, as it is whenever one of its values changes or its " +
			"function or alias is replaced. Its caller is refused in between, and that is seldom logged.",
		fix: "See in the plan what forces the replacement, and stop it: name an alias, and update that in place. " +
			"Otherwise add the new permission first, under another statement id.",
	}
	if b.Change.Actor.Tool == fact.Terraform {
		text.fix += " That takes statement_id_prefix with create_before_destroy."
	}
	return text
}

// notTheNode ends the advice on a pod's link. A pod with no role is denied as its node, which tempts the wrong fix.
const notTheNode = " Do not widen the node's role: every pod on it would gain those rights."

var (
	denyFight = toolText{
		reason: "The two texts differ only in a Deny, so nobody that one of them lets in loses access. Likely a " +
			"compliance job adds it, and each deployment takes it out again.",
		fix: "Write the Deny into the code that manages $holder, or exempt $holder from the job.",
	}
	erasedPolicy = toolText{
		reason: "Likely the policy's resource was renamed or replaced: the new one wrote the policy, and deleting the " +
			"old one deleted it. The deployment reports success.",
		fix: "Write the policy of $holder again; only Terraform does that by itself, at its next apply. Keep the " +
			"resource's address or logical id, or rename it with a moved block or an alias.",
	}
	servicesStatement = toolText{
		reason: "The code that writes the policy of $holder does not have that statement, and each write replaces the " +
			"whole policy.",
		fix: "Copy the statement into that code. The service adds it only when it is set up, and its failures after " +
			"that are seldom logged.",
	}
	oneTrustPolicy = toolText{
		reason: "A role has one trust policy, and each write replaces it whole. Likely both stacks manage $holder.",
		fix: "Let one stack own the trust policy of $holder, and list both sides' principals there. Take the role out " +
			"of the other stack without destroying it.",
	}
	podIdentityMove = toolText{
		reason: "This looks like a move from IRSA to Pod Identity that came too soon for some pods.",
		fix: "Keep the OIDC statement until every pod of the service account has an association and an SDK that can " +
			"use it. Leave an EKS add-on out of such a move until its version supports Pod Identity.",
	}
	oneStatement = toolText{
		reason: "Likely two stacks use this statement id on $holder, or one of them writes its whole policy.",
		fix:    "Give each stack's statement an id of its own, and let none write the whole policy. Then $reapply.",
	}
	oneEntry = toolText{
		reason: "An access entry has one list of groups, and one scope for each policy, and each write replaces it. " +
			"With no group and no policy left, the role can sign in and do nothing.",
		fix: "Let one stack own the access entry of $holder, and list all its groups and policies there.",
	}
	addonList = toolText{
		reason: "UpdateAddon replaces the add-on's whole list of associations, so likely this one was made outside " +
			"the code that ran.",
		fix: "Declare the association in the add-on's own resource: a pod_identity_association block in " +
			"aws_eks_addon, or PodIdentityAssociations in AWS::EKS::Addon. Then restart its pods." + notTheNode,
	}
	addonRole = toolText{
		reason: "An UpdateAddon that names no role leaves the add-on with none, even if it only changes the version.",
		fix: "Pass the role with every update: service_account_role_arn in aws_eks_addon, or ServiceAccountRoleArn in " +
			"AWS::EKS::Addon. Then restart its pods." + notTheNode,
	}
	wholeObject = toolText{
		reason: "The remover likely writes the whole service account from a manifest that lacks the annotation.",
		fix: "Put the eks.amazonaws.com/role-arn annotation in the manifest or the chart's values, and let nothing " +
			"else create the service account. Then restart its pods, which get their role only as they start." +
			notTheNode,
	}
	oneLink = toolText{
		reason: "Likely two stacks each take this link for their own.",
		fix:    "Let one stack own $grant for $holder, and take it out of the other without destroying it. Then $reapply.",
	}
	oneRevision = toolText{
		reason: "A service has the roles of the task definition that it runs. Likely each writer registers revisions " +
			"from a definition of its own.",
		fix: "Give every definition from which $holder is deployed the same roles, or have the pipeline copy the " +
			"running revision and change only its image. Then deploy again.",
	}
	oneAssociation = toolText{reason: oneLink.reason, fix: oneLink.fix + notTheNode}
)
