package advice

import (
	"strconv"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// topic is a failure that each tool has its own way into.
type topic int

const (
	fight       topic = iota // two managers keep undoing each other
	overwrite                // two documents under one name
	reverts                  // one pipeline keeps adding to a document and taking the addition back
	accountWide              // an attachment that adopts every holder
	twoOwners                // a stack removed what another granted
	erased                   // a replacement deleted its own result
	replaced                 // a replacement left a gap
	duplicate                // two resources stood for one edge, and one was deleted
	rolledBack               // a deploy took something, failed, and gave it back
)

// toolText is the likely reason for a failure and what to change. See placeholders for the names that it may use.
type toolText struct {
	reason, fix string
	// more adds what a sentence cannot hold, such as a command.
	more func(w *writer, b *finding.Basis)
}

// anyTool keys the advice for the tools that have none of their own.
const anyTool fact.Tool = ""

// byTool holds the advice by topic and tool.
var byTool = map[topic]map[fact.Tool]toolText{
	fight: {
		fact.Crossplane: {
			reason: "The Role object likely lists its policies in spec.forProvider.$field, and strips at each " +
				"reconcile what other resources add.",
			fix:  "$upgrade Manage each policy with its own $resource.",
			more: (*writer).patchCrossplaneRole,
		},
		fact.Terraform: {
			reason: "The role's $argument argument, or an $exclusive resource, likely omits what a separate " +
				"resource adds, so each apply undoes the last.",
			fix: "Keep one mechanism for $holder: if its aws_iam_role has the deprecated $argument argument, remove " +
				"it, and declare each policy as an $terraform. The *_exclusive resources also strip what they do not " +
				"list, so they will not end the fight.",
		},
		fact.Pulumi: {
			reason: "The Role's managedPolicyArns or inlinePolicies likely omits what a separate resource adds, so " +
				"each update undoes the last.",
			fix: "Keep one mechanism for $holder: remove managedPolicyArns and inlinePolicies from the Role, declare " +
				"each policy as a RolePolicyAttachment or RolePolicy, then run `pulumi refresh` and `pulumi up`.",
		},
		fact.ACK: {
			reason: "The ACK Role likely omits what something else adds, and its controller removes whatever the " +
				"spec does not list.",
			fix: "List $grant in the ACK Role for $holder, and stop adding it from elsewhere. If ACK is both sides, " +
				"upgrade iam-controller to 1.2.3 or later.",
		},
		anyTool: {
			reason: "The two sides likely disagree on what $holder should have, and each puts its own view back.",
			fix: "Decide whether $holder should have $grant. If a job removes it on purpose, put that change in the " +
				"code that grants it; if not, exempt $holder from the job.",
		},
	},
	overwrite: {
		fact.CloudFormation: {
			reason: "Two stacks likely write one inline policy name on a role that they share.",
			fix:    "If two stacks write $grant on $holder, give each its own PolicyName.$cdk",
		},
		fact.Crossplane: {
			reason: "Two objects likely manage this one document, such as a Role's inlinePolicy and a RolePolicy.",
			fix: "Keep one object in charge of $grant on $holder. Providers before 1.3.0 fill in inlinePolicy by " +
				"themselves: upgrade, and remove that field.",
		},
		anyTool: {
			reason: "Two stacks or jobs likely each take this document for their own.",
			fix: "Keep one writer for $grant on $holder: merge the two documents in one place, or give each writer " +
				"its own policy name.",
		},
	},
	rolledBack: {
		anyTool: {
			reason: "CloudFormation undid the change in the same deploy, so that likely failed and rolled back. It may " +
				"have failed for want of what it took, and most such denials are never logged.",
			fix: "The template still has the change, so the next deploy will make it again. See the stack's events for " +
				"what failed. If $holder needs what is taken, keep it in the template, or in the code that makes the " +
				"template; an upgrade of a library can drop a grant.",
		},
	},
	reverts: {
		fact.CloudFormation: {
			reason: "One role deploys both texts, and one only adds to the other, so this may be deploys that fail and " +
				"roll back, or two stacks or branches that write one policy.",
			fix: "See the stack's events: if its deploys roll back, the fix is in the template. If two stacks or " +
				"branches write $grant on $holder, keep one writer, or give each its own PolicyName.$cdk",
		},
		anyTool: {
			reason: "One pipeline writes both texts, and one only adds to the other, so this may be a change that " +
				"was applied and reverted, or two branches that deploy to one place.",
			fix: "If the reverts were meant, there is nothing to do. If two branches or stacks share this pipeline, " +
				"keep one writer for $grant on $holder.",
		},
	},
	accountWide: {
		fact.Terraform: {
			reason: "This is likely an aws_iam_policy_attachment, which owns the policy's attachments across the " +
				"whole account. Check with `terraform state list | grep aws_iam_policy_attachment`.",
			fix: "If the stack that ran has an aws_iam_policy_attachment, replace it with $terraform. Drop the old " +
				"resource with `terraform state rm`, because destroying it repeats the outage. Then $reapply " +
				"(with Pulumi, `pulumi refresh` first).",
		},
		fact.Pulumi: {
			reason: "This is likely an aws.iam.PolicyAttachment, which owns the policy's attachments across the " +
				"whole account. Check with `pulumi stack --show-urns | grep :PolicyAttachment`.",
			fix: "If the stack that ran has a PolicyAttachment, replace it with $pulumi. Drop the old resource with " +
				"`pulumi state delete`, because destroying it repeats the outage. Then $reapply. Pulumi's state there " +
				"still says attached: run `pulumi refresh`, then `pulumi up`.",
		},
		anyTool: {
			reason: "The job likely detaches the policy from every holder, and not only from its own. Check how it " +
				"chooses them.",
			fix: "Limit the job to the holders that it created. Then $reapply.",
		},
	},
	twoOwners: {
		fact.Terraform: {
			reason: "Both stacks likely declare $grant on $holder, or the remover lists the holder's policies " +
				"exclusively, in $exclusive or $argument. Look for $name in the remover's `terraform state list` " +
				"and plan.",
			fix: "Let one stack own it. If the stack that ran has an $exclusive resource, list $grant there or stop " +
				"using it. Otherwise drop its resource with `terraform state rm` or a removed block, and use " +
				"$terraform in place of aws_iam_policy_attachment or $argument. Then $reapply.",
		},
		fact.Pulumi: {
			reason: "Both stacks likely declare $grant on $holder. Look for $name in the remover's " +
				"`pulumi stack export`.",
			fix: "Let one stack own it: drop it from the stack that ran with `pulumi state delete`, and declare it " +
				"only as a $pulumi in the owner's. Then $reapply: run `pulumi refresh` there, then `pulumi up`.",
		},
		fact.CloudFormation: {
			reason: "Both templates likely name $grant on $holder. Look for $name in the remover's template.",
			fix: "Keep it in one template, or give each stack's inline policy its own PolicyName.$cdk Deploying the " +
				"owner again will not put it back, since its template has not changed: grant it again by hand.",
		},
		anyTool: {
			reason: "The remover likely takes $holder for its own. Check what it is set to manage.",
			fix: "Let one stack own $grant on $holder: take it out of what the remover manages, or move the change " +
				"into the owner's code. Then $reapply.",
		},
	},
	erased: {
		fact.Terraform: {
			reason: "A replacement likely created the new attachment, which changed nothing, and then destroyed the " +
				"old one, which was the same. Such an apply reports success.",
			fix: "Run `terraform apply` again to put it back on $holder. To rename an address or a for_each key, use " +
				"a moved block; remove any module-level depends_on that forces the replacement. Do not add " +
				"create_before_destroy: that order is the cause.",
		},
		fact.Pulumi: {
			reason: "A rename or a shifted list likely made Pulumi create the new attachment and then delete the old " +
				"one, which was the same. Such an update reports success.",
			fix: "Run `pulumi refresh`, then `pulumi up`, to put it back on $holder. Name each attachment after its " +
				"policy and not its index, and use aliases to rename one.",
		},
		fact.ACK: {
			reason: "This is likely a fault in ACK's iam-controller, which before 1.2.3 puts an inline policy and " +
				"deletes it in one reconcile.",
			fix: "Upgrade iam-controller to 1.2.3 or later, and let it reconcile $holder again.",
		},
		fact.Crossplane: {
			reason: "Two objects likely stand for $grant on $holder, and deleting or reconciling one undid the other.",
			fix: "Keep one $resource for $grant on $holder, and remove $field from the Role. Before you delete a " +
				"duplicate, $orphan.",
		},
	},
	duplicate: {
		fact.Terraform: {
			reason: "So two resources likely stood for $grant on $holder, and destroying one took away what the other " +
				"still declares.",
			fix: "If one still declares it, `terraform apply` there puts it back. Drop a duplicate with a removed " +
				"block or `terraform state rm`, and never by destroying it.",
		},
		fact.Pulumi: {
			reason: "So two resources likely stood for $grant on $holder, and deleting one took away what the other " +
				"still declares. Pulumi's state would then still say that it is there.",
			fix: "If one still declares it, run `pulumi refresh`, then `pulumi up`. Drop a duplicate from the state " +
				"alone, with `pulumi state delete`.",
		},
		anyTool: {
			reason: "So two resources may have stood for $grant on $holder, and deleting one took it from both.",
			fix:    "If it is still declared, grant it again, and keep one resource for it.",
		},
	},
	replaced: {
		fact.Terraform: {
			reason: "The resource was likely replaced, destroy first.",
			fix: "If $holder cannot go without it, avoid the replacement: use a moved block for a rename, and remove " +
				"any module-level depends_on. Do not add create_before_destroy, which makes the attachment erase itself.",
		},
		fact.Pulumi: {
			reason: "The resource was likely replaced, delete first.",
			fix:    "If $holder cannot go without it, avoid the replacement: keep the resource's name, or use aliases.",
		},
		anyTool: {
			reason: "It was likely replaced by removing it and granting it again.",
			fix: "If $holder cannot go without it, update it in place, or grant the new one under another name before " +
				"removing the old.",
		},
	},
}

// oneDocument is the advice on overwrite for a trust or managed policy, which cannot be given a second name.
var oneDocument = toolText{
	reason: "Two stacks or jobs likely each take this document for their own.",
	fix:    "Keep one writer for the document: merge both sides' statements there, and stop managing it from the other.",
}

// advise adds the advice on a topic, for the tool that made the change, to a cause and a fix.
func advise(t topic, v *finding.Verdict, cause, fix *writer) {
	text := textFor(t, v)
	cause.extend(text.reason)
	fix.extend(text.fix)
	if text.more != nil {
		text.more(fix, v.Basis)
	}
}

// textFor chooses the advice on a topic and fills it in.
func textFor(t topic, v *finding.Verdict) toolText {
	b := v.Basis
	tool := b.Change.Actor.Tool
	text, hasOwn := byTool[t][tool]
	// Except in ACK, only a role has a field that lists its policies.
	listsPolicies := tool == fact.ACK || b.Holder.Kind() == fact.Role && (b.Grant.IsManaged() || b.Grant.IsInline())
	forMembership, listsMembers := forMemberships[tool]
	switch {
	case b.Grant.IsGroup() && listsMembers && (t == fight || t == twoOwners):
		text = forMembership
	case t == overwrite && !b.Grant.IsInline():
		text = oneDocument
	case !hasOwn, t == fight && !listsPolicies:
		text = byTool[t][anyTool]
	}
	if own, isOfPath := pathText(t, b); isOfPath {
		text = own
	}
	values := placeholders(v)
	text.reason, text.fix = fill(text.reason, values), fill(text.fix, values)
	return text
}

// placeholders gives the names in byTool their values. Each tool has one vocabulary for a managed policy, and
// another for an inline one.
func placeholders(v *finding.Verdict) map[string]string {
	b := v.Basis
	terraform := "aws_iam_" + b.Holder.Kind()
	pulumi := map[string]string{fact.Role: "Role", fact.User: "User", fact.Group: "Group"}[b.Holder.Kind()]
	values := map[string]string{
		"holder":    string(b.Holder),
		"name":      strconv.Quote(b.Holder.Name()),
		"grant":     b.Grant.Short(),
		"reapply":   reapply(v),
		"upgrade":   crossplaneUpgrade(b),
		"orphan":    crossplaneOrphan(b.Crossplane),
		"field":     crossplaneField(b.Grant),
		"resource":  "RolePolicyAttachment",
		"argument":  "managed_policy_arns",
		"terraform": terraform + "_policy_attachment",
		"exclusive": terraform + "_policy_attachments_exclusive",
		"pulumi":    pulumi + "PolicyAttachment",
	}
	values["cdk"] = ""
	if b.Grant.IsInline() && mayBeCDK(b.Change) {
		values["cdk"] = " With CDK, set defaultPolicyName on the imported role, or turn on the " +
			"@aws-cdk/aws-iam:importedRoleStackSafeDefaultPolicyName flag."
	}
	if b.Grant.IsInline() {
		values["resource"] = "RolePolicy"
		values["argument"] = "inline_policy"
		values["terraform"] = terraform + "_policy"
		values["exclusive"] = terraform + "_policies_exclusive"
		values["pulumi"] = pulumi + "Policy"
	}
	return values
}

// reapply says what puts the grant back. That is the stack that made the grant, which need not be the holder's own.
func reapply(v *finding.Verdict) string {
	b := v.Basis
	switch {
	case b.Ownership != nil && b.Ownership.ByHand:
		return "grant " + b.Grant.Short() + " again, in code this time, since it had been granted by hand"
	case b.Ownership != nil && v.Owner != "" && v.Owner == b.Ownership.GrantingProject:
		return "deploy " + v.Owner + " again, which had granted " + b.Grant.Short()
	case v.Owner != "":
		return "apply the stack " + v.Owner + " again, which had granted " + b.Grant.Short()
	default:
		return "apply again the stack that had granted " + b.Grant.Short() + " to " + string(b.Holder)
	}
}
