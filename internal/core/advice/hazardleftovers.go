package advice

import (
	"cmp"
	"slices"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/hazard"
)

// This file words the hazards that an earlier change left behind.

func explainDeletedPrincipal(h *hazard.Hazard, cause, fix *writer) string {
	role := h.Victims[0].Holder
	cause.say("IAM binds each role or user in a trust policy to its unique id when the policy is written, and shows " +
		"that id once the principal is deleted. One that is created again under the same name is refused.")
	var names []string
	for _, p := range h.Trust.Principals {
		names = append(names, cmp.Or(p.ARN, p.Named))
		cause.sayWhoWasDeleted(p)
	}

	hasSuccessor := slices.ContainsFunc(h.Trust.Principals, func(p hazard.DeadPrincipal) bool { return p.Successor != "" })
	fix.say("Decide whether each of them should still be able to assume %s. If so, write the trust policy again with "+
		"its ARN, by applying the stack that owns the role after a refresh. If not, take it out of the code: IAM "+
		"refuses a policy that names a principal which does not exist, so the next change to it will fail.", role)
	if hasSuccessor {
		fix.warn("Run this only if whoever has that name now is meant to have the role. It also drops the " +
			"principals that have no successor.")
		document := printableJSON(finding.DocumentOf(h.Trust.Mended))
		fix.command(fix.shell("aws", "iam", "update-assume-role-policy", "--role-name", role.Name(),
			"--policy-document", document))
	}
	for _, p := range h.Trust.Principals {
		if p.ARN == "" {
			fix.say("If %s was created in the last 90 days, its account's event history has its name. Ask in the "+
				"region of IAM's events:", p.Named)
			fix.command(fix.shell("aws", "cloudtrail", "lookup-events",
				"--lookup-attributes", "AttributeKey=ResourceName,AttributeValue="+p.Named))
		}
	}
	return sentence("%s trusts a principal that has been deleted: %s.", role, finding.List(names, namesInSentence))
}

func (w *writer) sayWhoWasDeleted(p hazard.DeadPrincipal) {
	switch {
	case p.ARN == "":
		w.also("Nothing that was read says whose id %s was.", p.Named)
	case p.ARN != p.Named:
		w.also("%s was %s.", p.Named, p.ARN)
	}
	if p.Deleted != nil {
		w.also("%s was gone by %s.", cmp.Or(p.ARN, p.Named), finding.Stamp(p.Deleted.Time))
	}
	if p.Successor != "" {
		w.also("%s exists again with another id, and is not trusted.", p.Successor)
	}
}

func explainLeftoverMend(h *hazard.Hazard, cause, fix *writer) string {
	holder, grant := h.Victims[0].Holder, h.Victims[0].Grant
	cause.say("%s is a stopgap from an earlier finding, and no stack manages it. It goes when %s is replaced or its "+
		"policies are listed exclusively, and it can keep a stack from deleting the holder.", grant.Name(), holder)
	summary := "%s depends on %s, a stopgap that no stack manages."
	switch mend := h.Mend; {
	case !mend.Read:
		summary = "%s still has %s, a stopgap that no stack manages."
		cause.also("Its text is not in what was read.")
		fix.say("Move what %s still needs of it into the holder's code, and deploy that.", holder)
		fix.warn("Remove it only after that deploy.")
	case len(mend.Needed) == 0:
		summary = "%s no longer needs %s, a stopgap that no stack manages."
		cause.also("The holder loses nothing without it.")
		fix.say("Remove it:")
	default:
		cause.also("The holder's other policies are not known to allow all that it does.")
		if len(mend.Unread) > 0 {
			cause.also("The text of %s was not read.", finding.List(mend.Unread, namesInSentence))
		}
		fix.say("If %s still makes these calls, add them to its code and deploy that:", holder)
		fix.code("json", printableJSON(finding.DocumentOf(mend.Needed)))
		fix.warn("Remove it only after that deploy.")
	}
	if grant.IsInline() {
		fix.command(fix.iam("delete", holder, "policy", "--policy-name", grant.Name()))
	} else {
		fix.command(allOf(fix.iam("detach", holder, "policy", "--policy-arn", string(grant)),
			fix.shell("aws", "iam", "delete-policy", "--policy-arn", string(grant))))
	}
	return sentence(summary, holder, grant.Name())
}
