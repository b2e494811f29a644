package advice

import (
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/hazard"
)

// This file words the hazards in which one writer will remove what another granted.

func explainAccountWide(h *hazard.Hazard, cause, fix *writer) string {
	resource, perHolder := "an aws_iam_policy_attachment", "aws_iam_role_policy_attachment"
	if h.Actor.Tool == fact.Pulumi {
		resource, perHolder = "an aws.iam.PolicyAttachment", "RolePolicyAttachment"
	}
	cause.say("A run of %s listed every holder of %s, which only %s does. That resource takes all of the policy's "+
		"attachments in the account for its own, and detaches those that it does not list when it is next refreshed "+
		"and applied, or destroyed.", threat(h), h.Listing.Grant.Name(), resource)
	cause.sayWhoseVictims(h)
	if h.Confidence == finding.Possible {
		cause.also("The logs do not show for certain which holders it lists.")
	}
	cause.also("It was last seen at %s. If it has been taken out of the state since, nothing is at risk.",
		finding.Stamp(h.Listing.Time))

	fix.say("In that stack, declare one %s for each of its own roles, and the like for users and groups. Take the "+
		"old resource out of the state and do not destroy it, since that would detach the policy from every holder. "+
		"To find it:", perHolder)
	if h.Actor.Tool == fact.Pulumi {
		fix.command("pulumi stack --show-urns | grep :PolicyAttachment::")
		fix.say("Then run `pulumi state delete` with its URN, and delete it from the program.")
	} else {
		fix.command("terraform state list | grep aws_iam_policy_attachment")
		fix.say("Then run `terraform state rm` with its address, or replace it in the code with this block:")
		fix.code("hcl", "removed {\n  from = aws_iam_policy_attachment.NAME\n  lifecycle {\n    destroy = false\n  }\n}")
	}
	return sentence("%s can lose %s to an account-wide attachment of %s.", victimHolders(h), victimGrants(h), threat(h))
}

func explainExclusiveWriter(h *hazard.Hazard, cause, fix *writer) string {
	role, call := h.Victims[0].Holder, h.Writer.Call
	switch h.Writer.Sign {
	case hazard.AlwaysExclusive:
		cause.say("ACK manages %s, and removes at each sync every policy that the Role's spec does not list.", role)
	case hazard.HasStripped:
		cause.say("At %s, %s took %s off %s, though another writer had granted it. So it likely lists the role's "+
			"policies, and removes the rest.", finding.Stamp(call.Time), threat(h), call.Grant.Short(), role)
	case hazard.LateInitialized:
		cause.say("Crossplane's provider %s created %s. That release copies a role's policies into its spec, and from "+
			"then on removes any others.", call.Actor.Release, role)
	}
	cause.sayWhoseVictims(h)
	cause.also("The list itself is not in the logs: if it has these, nothing will be lost.")

	// The advice is that on the flap which this would become.
	for _, grant := range oneOfEachType(h) {
		change := &finding.Change{Event: finding.Event{Actor: h.Actor}}
		basis := &finding.Basis{Holder: role, Grant: grant, Change: change, Crossplane: &h.Writer.Object}
		var flap finding.Verdict
		flap.Basis = basis
		text := textFor(fight, &flap)
		fix.extend(text.fix)
		if text.more != nil {
			text.more(fix, basis)
		}
	}
	return sentence("%s can lose %s at the next run of %s.", role, victimGrants(h), threat(h))
}

// oneOfEachType returns the first managed and the first inline policy among the victims. Each type has a list of its
// own, and so a fix of its own.
func oneOfEachType(h *hazard.Hazard) []fact.Grant {
	var grants []fact.Grant
	for _, v := range h.Victims {
		if !slices.ContainsFunc(grants, func(g fact.Grant) bool { return g.IsInline() == v.Grant.IsInline() }) {
			grants = append(grants, v.Grant)
		}
	}
	return grants
}

func explainControllerFight(h *hazard.Hazard, cause, fix *writer) string {
	role, tool := h.Fight.Role, "Crossplane"
	if role.Tool == fact.ACK {
		tool = "ACK"
		cause.say("%s, from %s, manages %s. ACK removes every policy that the spec does not list, also where a field "+
			"is left out, at each sync: by default within 10 hours.", role, role.File, h.Victims[0].Holder)
		fix.listInACKRole(h)
	} else {
		var fields []string
		for _, grant := range oneOfEachType(h) {
			fields = append(fields, crossplaneField(grant))
		}
		cause.say("%s, from %s, sets %s in spec.forProvider, so it removes every other such policy at each poll: by "+
			"default every 10 minutes.", role, role.File, finding.List(fields, len(fields)))
		fix.unlistInCrossplaneRole(h)
	}
	cause.sayWhoseVictims(h)
	if h.Confidence == finding.Possible {
		cause.also("A selector that could not be followed, or another provider configuration, leaves this in doubt.")
	}
	return sentence("%s will lose %s, which its %s Role does not list.", h.Victims[0].Holder, victimGrants(h), tool)
}

func (w *writer) unlistInCrossplaneRole(h *hazard.Hazard) {
	role := h.Fight.Role
	w.say("Keep one mechanism for the role. First give each policy on the list a RolePolicyAttachment or a RolePolicy " +
		"of its own. Then remove the list, with its references and selector, from the manifest or the composition. " +
		"An empty list will not do: it removes every policy.")
	var removals []string
	for _, grant := range oneOfEachType(h) {
		w.extend(crossplaneUpgrade(&finding.Basis{Grant: grant, Change: &finding.Change{}}))
		field := crossplaneField(grant)
		removals = append(removals, `"`+field+`":null`)
		if !grant.IsInline() {
			removals = append(removals, `"`+field+`Refs":null`, `"`+field+`Selector":null`)
		}
	}
	if !objectName.MatchString(role.Name) {
		return
	}
	w.also("A field that the provider filled in stays in the cluster whatever git says, and this removes it:")
	patch := `{"spec":{"forProvider":{` + strings.Join(removals, ",") + `}}}`
	words := []string{"kubectl", "patch", role.Resource + "/" + role.Name}
	if role.Namespace != "" {
		words = append(words, "--namespace", role.Namespace)
	}
	w.command(w.shell(append(words, "--type=merge", "-p", patch)...))
}

func (w *writer) listInACKRole(h *hazard.Hazard) {
	var arns, inline, unnamed []string
	for _, v := range h.Victims {
		switch {
		case v.Grant.IsInline():
			inline = append(inline, v.Grant.Name())
		case v.Grant.IsManaged():
			arns = append(arns, "    - "+yamlScalar(string(v.Grant)))
		default:
			unnamed = append(unnamed, v.Grant.Name())
		}
	}
	w.say("ACK cannot share a role, so list every policy in %s, and stop granting from elsewhere. Drop the other "+
		"resource from its state, or orphan it: deleting it takes the policy off until the next sync.", h.Fight.Role)
	if len(inline) > 0 {
		w.also("Add %s to spec.inlinePolicies.", finding.List(inline, len(inline)))
	}
	if len(unnamed) > 0 {
		w.also("Add the ARN of %s to spec.policies.", finding.List(unnamed, len(unnamed)))
	}
	if len(arns) > 0 {
		w.also("Add these to its list:")
		w.code("yaml", "spec:\n  policies:\n"+strings.Join(arns, "\n"))
	}
}

func explainSharedDeployRole(h *hazard.Hazard, cause, fix *writer) string {
	sharing := h.Sharing
	switch {
	case len(sharing.Stacks) > 0:
		cause.say("%s has granted policies for the stacks %s.", sharing.Role, finding.List(sharing.Stacks, 5))
	case len(sharing.Overlap) > 0:
		cause.say("Two runs as %s were changing IAM at once at %s, which one stack's state lock would not allow.",
			sharing.Role, finding.Stamp(sharing.Overlap[1].Time))
	default:
		cause.say("The trust policy of %s admits %s.", sharing.Role, finding.List(sharing.Repositories, 5))
	}
	cause.also("Its calls do not say which stack makes them. When one stack detaches what another attached, that " +
		"looks like a stack's own change, and may raise no finding until calls are denied.")
	fix.say("Give each stack a deploy role of its own, or have each name itself wherever it is applied or destroyed:")
	fix.code("sh", `export TF_APPEND_USER_AGENT="holdfast-stack/NAME"`)
	fix.say("Terraform, OpenTofu and Pulumi's aws provider all read that variable. Use the same name as the stack tag " +
		"on the stack's roles.")
	return sentence("Several stacks deploy as %s and cannot be told apart, so one could strip %s unnoticed.",
		sharing.Role, victimHolders(h))
}
