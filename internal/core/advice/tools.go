// Package advice words the fix for each failure and tool, and the commands that mend a loss.
package advice

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// Situation is what advice is filled in with.
type Situation struct {
	Holder fact.Holder
	Grant  fact.Grant
	Actor  fact.Actor
	// Object is the Crossplane object behind the holder, from its tag.
	Object string
}

// Topic is a failure that each tool has its own way into.
type Topic int

// The topics.
const (
	Fight       Topic = iota // two managers keep undoing each other
	Overwrite                // two documents under one name
	AccountWide              // an attachment that adopts every holder
	TwoOwners                // a stack removed what another granted
	Erased                   // a replacement deleted its own result
	Replaced                 // a replacement left a gap
)

// Text is the likely reason for a failure and what to change.
type Text struct{ Reason, Fix string }

// table holds the advice by topic and tool. The empty tool is the fallback. Names in braces are filled in.
var table = map[Topic]map[fact.Tool]Text{
	Fight: {
		fact.Crossplane: {
			"The Role object likely lists its policies in spec.forProvider.{field}, and strips at each reconcile what other resources add.",
			"{upgrade}Remove {field} from this one Role, since an upgrade does not clear it:\n  {patch}\n" +
				"Then manage each policy with its own {resource}.",
		},
		fact.Terraform: {
			"The role's {argument} argument, or an *_exclusive resource, likely omits what a separate resource adds, so each apply undoes the last.",
			"Keep one mechanism for {holder}: remove the deprecated {argument} argument from its aws_iam_role, and declare each policy " +
				"as an {terraform}. The *_exclusive resources also strip what they do not list, so they will not end the fight.",
		},
		fact.Pulumi: {
			"The Role's managedPolicyArns or inlinePolicies likely omits what a separate resource adds, so each update undoes the last.",
			"Keep one mechanism for {holder}: remove managedPolicyArns and inlinePolicies from the Role, declare each policy as a " +
				"RolePolicyAttachment or RolePolicy, then run `pulumi refresh` and `pulumi up`.",
		},
		fact.ACK: {
			"The ACK Role likely omits what something else adds, and its controller removes whatever the spec does not list.",
			"List {grant} in the ACK Role for {holder}, and stop adding it from elsewhere. If ACK is both sides, upgrade iam-controller to 1.2.3 or later.",
		},
		"": {
			"The two sides likely disagree on what {holder} should have, and each puts its own view back.",
			"Decide whether {holder} should have {grant}. If a job removes it on purpose, put that change in the code that grants it; " +
				"if not, exempt {holder} from the job.",
		},
	},
	Overwrite: {
		fact.CloudFormation: {
			"Two stacks likely write one inline policy name on an imported role.",
			"If two stacks write {grant} on {holder}, give each its own name: set defaultPolicyName on the imported role, or turn on the " +
				"@aws-cdk/aws-iam:importedRoleStackSafeDefaultPolicyName flag. If a resource was renamed, list both ARNs for that one deploy and look for the leftover.",
		},
		fact.Crossplane: {
			"Two objects likely manage this one document, such as a Role's inlinePolicy and a RolePolicy.",
			"Keep one object in charge of {grant} on {holder}. Providers before 1.3.0 fill in inlinePolicy by themselves: upgrade, and remove that field.",
		},
		"": {
			"Two stacks or jobs likely each take this document for their own.",
			"Keep one writer for {grant} on {holder}: merge the two documents in one place, or give each writer its own policy name.",
		},
	},
	AccountWide: {
		fact.Terraform: {
			"This is likely an aws_iam_policy_attachment, which owns the policy's attachments across the whole account. Check with `terraform state list | grep aws_iam_policy_attachment`.",
			"In the stack that ran, replace aws_iam_policy_attachment with {terraform}. Drop the old resource with `terraform state rm`, " +
				"because destroying it repeats the outage. Then apply the stack that owns {holder} (with Pulumi, `pulumi refresh` first).",
		},
		fact.Pulumi: {
			"This is likely an aws.iam.PolicyAttachment, which owns the policy's attachments across the whole account. Check with `pulumi stack --show-urns | grep :PolicyAttachment`.",
			"In the stack that ran, replace PolicyAttachment with {pulumi}. Drop the old resource with `pulumi state delete`, " +
				"because destroying it repeats the outage. The state of the stack that owns {holder} still says attached: run `pulumi refresh` there, then `pulumi up`.",
		},
		"": {
			"The job likely detaches the policy from every holder, and not only from its own. Check how it chooses them.",
			"Limit the job to the holders that it created, then deploy the stack that owns {holder} again.",
		},
	},
	TwoOwners: {
		fact.Terraform: {
			"Both stacks likely declare {grant} on {holder}, or the remover lists the role's policies exclusively. Look for {name} in the remover's `terraform state list` and plan.",
			"Let one stack own it. In the stack that ran, drop the resource with `terraform state rm` or a removed block, and use {terraform} " +
				"in place of aws_iam_policy_attachment or {argument}. Then apply the stack that owns {holder}.",
		},
		fact.Pulumi: {
			"Both stacks likely declare {grant} on {holder}. Look for {name} in the remover's `pulumi stack export`.",
			"Let one stack own it: drop it from the stack that ran with `pulumi state delete`, and declare it only as a {pulumi} " +
				"in the owner's. In the stack that owns {holder}, run `pulumi refresh`, then `pulumi up`.",
		},
		fact.CloudFormation: {
			"Both templates likely name {grant} on {holder}. Look for {name} in the remover's template.",
			"Keep it in one template; for an inline policy on an imported role, give each stack its own defaultPolicyName. Deploying the owner " +
				"again will not put it back, since its template has not changed: grant it again by hand.",
		},
		"": {
			"The remover likely takes {holder} for its own. Check what it is set to manage.",
			"Let one stack own {holder}: take it out of what the remover manages, or move the change into the owner's code. Then deploy the owner again.",
		},
	},
	Erased: {
		fact.Terraform: {
			"A replacement likely created the new attachment, which changed nothing, and then destroyed the old one, which was the same. The apply reports success.",
			"Run `terraform apply` again to put it back on {holder}. To rename an address or a for_each key, use a moved block; remove any module-level " +
				"depends_on that forces the replacement. Do not add create_before_destroy: that order is the cause.",
		},
		fact.Pulumi: {
			"A rename or a shifted list likely made Pulumi create the new attachment and then delete the old one, which was the same. The update reports success.",
			"Run `pulumi refresh`, then `pulumi up`, to put it back on {holder}. Name each attachment after its policy and not its index, and use aliases to rename one.",
		},
		fact.ACK: {
			"Before 1.2.3, ACK's iam-controller puts an inline policy and deletes it in one reconcile.",
			"Upgrade iam-controller to 1.2.3 or later, and let it reconcile {holder} again.",
		},
		fact.Crossplane: {
			"Two objects likely stand for {grant} on {holder}, and deleting or reconciling one undid the other.",
			"Keep one {resource} for {grant} on {holder}, and remove {field} from the Role. Set deletionPolicy: Orphan on a duplicate before deleting it.",
		},
	},
	Replaced: {
		fact.Terraform: {
			"The resource was likely replaced, destroy first.",
			"If {holder} cannot go without it, avoid the replacement: use a moved block for a rename, and remove any module-level depends_on. " +
				"Do not add create_before_destroy, which makes the attachment erase itself.",
		},
		fact.Pulumi: {
			"The resource was likely replaced, delete first.",
			"If {holder} cannot go without it, avoid the replacement: keep the resource's name, or use aliases.",
		},
		"": {
			"It was likely replaced by removing it and granting it again.",
			"If {holder} cannot go without it, update it in place, or grant the new one under another name before removing the old.",
		},
	},
}

// oneDocument is the advice on Overwrite for a trust or managed policy, which cannot be given a second name.
var oneDocument = Text{
	"Two stacks or jobs likely each take this document for their own.",
	"Keep one writer for the document: merge both sides' statements there, and stop managing it from the other.",
}

// For returns the advice on a topic for the situation's tool.
func For(topic Topic, s Situation) Text {
	text, own := table[topic][s.Actor.Tool]
	switch {
	case topic == Overwrite && !s.Grant.IsInline():
		text = oneDocument
	case !own, topic == Fight && s.Actor.Tool != fact.ACK && (s.Holder.Kind() != fact.Role || s.Grant.IsGroup()): // only roles list their policies
		text = table[topic][""]
	}
	kind := s.Holder.Kind()
	field, resource, argument, terraform := "managedPolicyArns", "RolePolicyAttachment", "managed_policy_arns", "aws_iam_"+kind+"_policy_attachment"
	if s.Grant.IsInline() {
		field, resource, argument, terraform = "inlinePolicy", "RolePolicy", "inline_policy", "aws_iam_"+kind+"_policy"
	}
	pulumi := strings.ToUpper(kind[:1]) + kind[1:] + strings.TrimPrefix(resource, "Role")
	patch := Command("kubectl", "patch", "role.iam.aws.upbound.io/"+cmp.Or(s.Object, s.Holder.Name()), "--type=json",
		"-p", fmt.Sprintf(`[{"op":"remove","path":"/spec/forProvider/%s"}]`, field))
	if s.Object == "" {
		patch += "\n(The object's name is in the role's crossplane-name tag, which this log does not show.)"
	}
	fill := strings.NewReplacer("{holder}", string(s.Holder), "{name}", strconv.Quote(s.Holder.Name()), "{grant}", s.Grant.Short(),
		"{field}", field, "{resource}", resource, "{argument}", argument,
		"{terraform}", terraform, "{pulumi}", pulumi, "{patch}", patch, "{upgrade}", crossplaneUpgrade(s))
	return Text{fill.Replace(text.Reason), fill.Replace(text.Fix)}
}

func crossplaneUpgrade(s Situation) string {
	fixed, faulty := map[string]string{"0.40.0": "0.40.1", "0.41.0": "0.41.1", "0.42.0": "0.42.1"}[s.Actor.Release]
	switch {
	case s.Grant.IsInline():
		return "Providers before 1.3.0 fill that field in by themselves: upgrade to 1.3.0 or later. "
	case faulty:
		return fmt.Sprintf("Provider %s fills that field in by itself: upgrade to %s, or to 0.43.0 or later. ", s.Actor.Release, fixed)
	default:
		return "Providers 0.40.0, 0.41.0 and 0.42.0 fill that field in by themselves: be on 0.43.0 or later, or on 0.40.1, 0.41.1 or 0.42.1. "
	}
}

// Rejected is the advice where a removed edge cannot be put back.
func Rejected(s Situation, since string) string {
	return fmt.Sprintf("Correct what IAM rejects in %s and deploy again. %s has been without it since %s.", s.Grant.Short(), s.Holder, since)
}

// Stranded is the advice for a cluster that could not be deleted.
func Stranded(account string, cluster fact.Cluster, holder fact.Holder) string {
	list := []string{"aws", "eks", "list-nodegroups", "--cluster-name", cluster.Name}
	return fmt.Sprintf("The cluster %s still runs and bills. It may hold workloads, or the stack may have rolled back to it, so check the stack's "+
		"status and its node groups before you delete it:\n  %s\nTo let the deployment delete it, grant %s %s on %s, and on nothing wider.",
		cluster.Name, Command(inRegion(list, cluster)...), holder, finding.List(ClusterDeletion(), 2), cluster.ARN(account))
}

// ClusterDeletion lists the actions that a deployment needs to delete a cluster and see it go.
func ClusterDeletion() []string { return []string{"eks:DeleteCluster", "eks:DescribeCluster"} }
