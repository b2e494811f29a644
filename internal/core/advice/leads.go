package advice

import (
	"cmp"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

func explainNewDenials(v *finding.Verdict, cause, fix *writer) {
	b := v.Basis
	who := string(b.Holder)
	if names := requesters(b.Refusals); names != "" {
		who = names
	}
	cause.say("%s began to be denied at %s: %s.", who, finding.Stamp(v.First), requests(b.Refusals))
	if layer := b.Refusals.Denials[0].Blames(); layer != "" {
		cause.also("The type of policy that the message blames is the %s.", layer)
	}
	best := &b.Leads[max(0, slices.IndexFunc(b.Leads, func(l finding.Lead) bool { return l.Best }))]
	if best.Sort != finding.Deletion {
		cause.also("Nothing in the log proves why. What follows are leads, nearest first: changes that fit the denial, " +
			"and that no known text rules out.")
	}
	for i := range b.Leads {
		cause.lead(&b.Leads[i], v)
	}
	fix.followLead(best, v)
}

// lead gives one lead a paragraph.
func (w *writer) lead(l *finding.Lead, v *finding.Verdict) {
	w.say("%s earlier:", finding.Duration(v.First.Sub(l.Time)))
	w.did(&l.Event)
	verb := "rewrote"
	if l.Removed {
		verb = "removed"
	}
	switch l.Sort {
	case finding.OwnPolicy:
		w.also("That %s %s, which %s had.", verb, l.Grant, v.Holder)
		w.doubt(l)
	case finding.OtherPolicy:
		w.also("That changed the default version of %s. The log does not show whether %s has it.", l.Grant, v.Holder)
		w.doubt(l)
	case finding.TargetPolicy:
		w.also("That %s %s.", verb, policyOf(l.Holder, l.Grant))
		w.doubt(l)
	case finding.OrgPolicy:
		w.orgPolicy(l, v)
	case finding.Recreation:
		w.also("That made %s again. It may lack what the old one had, and a policy that named the old one does not "+
			"name it.", l.Holder)
	case finding.Deletion:
		w.also("That deleted %s, and no role of that name has been seen since.", l.Holder)
	case finding.LostLink, finding.MovedLink:
		w.also("That changed %s, so that workload may now use %s.", policyOf(l.Holder, l.Grant), v.Holder)
		if l.Target != "" {
			w.also("Until then it had %s.", shortName(l.Target))
		}
	case finding.PodTrust:
		w.also("That rewrote %s, which now does not allow %s both sts:AssumeRole and sts:TagSession.",
			policyOf(l.Holder, l.Grant), fact.PodsService)
		w.doubt(l)
		w.also("The denial does not say which role was asked for.")
	case finding.NewPolicy:
		w.also("That attached %s, whose text is not known.", l.Grant)
	case finding.OldProvider:
		w.also("That deleted %s, which %s still trusts. The refused token is from another cluster's provider.",
			l.Holder, v.Holder)
	case finding.Retagging:
		w.also("That %s the tag %s, which a statement on the denied action tests.", verb, l.Target)
	}
}

// doubt says what is known of the texts on both sides of a lead.
func (w *writer) doubt(l *finding.Lead) {
	switch {
	case l.AddsDeny:
		w.also("The new text has a Deny that may apply.")
	case l.Allowed:
		w.also("Its earlier text allowed the call.")
	default:
		w.also("What it allowed before is not known.")
	}
}

func (w *writer) orgPolicy(l *finding.Lead, v *finding.Verdict) {
	switch {
	case l.Name == "MoveAccount":
		w.also("That moved the account to %s, where other policies apply.", l.Grant.Name())
	case l.Removed:
		w.also("That detached %s from %s.", l.Grant.Name(), l.Target)
	case l.Target != "":
		w.also("That attached %s to %s.", l.Grant.Name(), l.Target)
	default:
		w.also("That changed the text of %s.", l.Grant.Name())
	}
	if !fact.IsAccount(l.Target) {
		w.also("The log does not show whether that puts %s over this call.", organizationsPolicy(v))
	}
}

// organizationsPolicy names the type of policy that a verdict's denials blame. An older message names none.
func organizationsPolicy(v *finding.Verdict) string {
	if v.Basis.Refusals.Denials[0].Layer == fact.RCPLayer {
		return "an RCP"
	}
	return "an SCP"
}

// followLead says how to check the best lead, and what to do if it holds.
func (w *writer) followLead(l *finding.Lead, v *finding.Verdict) {
	if l.AddsDeny {
		w.say("See whether the Deny in %s was meant for these calls. If not, narrow it in the code that manages it: no "+
			"Allow can outweigh it.", policyOf(cmp.Or(l.Holder, v.Holder), l.Grant))
		return
	}
	switch l.Sort {
	case finding.OtherPolicy:
		w.say("First see whether %s has %s, and what its earlier version allowed.",
			v.Holder, l.Grant.Name())
		w.command(w.shell("aws", "iam", "list-entities-for-policy", "--policy-arn", string(l.Grant)) + "\n" +
			w.shell("aws", "iam", "list-policy-versions", "--policy-arn", string(l.Grant)))
		w.say("If that is the cause, undo the change in the code that manages the policy. A scan with `--snapshot` " +
			"can decide it.")
	case finding.OrgPolicy:
		w.undoOrgPolicy(l, v)
	case finding.OwnPolicy:
		w.say("If %s allowed these calls, put it back in the code that manages %s.",
			l.Grant.Short(), v.Holder)
		if l.Removed && l.Actor.Tool == fact.CloudFormation {
			w.also("An update sets the whole list of policies, so name the old ones along with the new.")
		}
	case finding.TargetPolicy:
		w.say("First see whether %s still names %s, and if not, add it in the code that "+
			"manages that policy.", policyOf(l.Holder, l.Grant), v.Holder)
	case finding.Recreation:
		w.say("Compare %s with what it had before, which `holdfast history` shows. Then apply again each stack that "+
			"grants it something, or names it in a policy.", v.Holder)
	case finding.Deletion:
		w.createRole(l, v.Basis.Change)
	case finding.LostLink, finding.MovedLink:
		w.say("Check whether %s was meant to use %s. If not, give it its earlier role back.", l.Holder, v.Holder)
	case finding.PodTrust:
		w.say("If a Pod Identity association still names %s, put the statement for %s back in the code that manages "+
			"its trust policy.", l.Holder, fact.PodsService)
		w.extend(strings.TrimSpace(notTheNode))
	case finding.NewPolicy:
		w.say("See whether %s has a Deny on these calls. If that was not meant, narrow it or detach the policy, in the "+
			"code that manages %s: no Allow can outweigh it.", l.Grant.Name(), v.Holder)
	case finding.OldProvider:
		w.say("A cluster that is made again has a new issuer. In the trust policy of %s, put %s in place of the old "+
			"provider, in the conditions' keys too.", v.Holder, v.Basis.Refusals.Denials[0].Requester.Provider)
	case finding.Retagging:
		w.say("Put the tag %s back, in the code that manages %s. A deploy tool removes the tags that it does not list.",
			l.Target, v.Holder)
	}
}

func (w *writer) undoOrgPolicy(l *finding.Lead, v *finding.Verdict) {
	if !l.Removed {
		w.say("No policy in this account can outweigh %s. If the change was not meant for these calls, undo it in "+
			"the management account.", organizationsPolicy(v))
		return
	}
	w.say("If the detach was not meant:")
	w.managementCommand(
		w.shell("aws", "organizations", "attach-policy", "--policy-id", l.Grant.Name(), "--target-id", l.Target))
	w.say("Every level from the root down needs a policy that allows a call, and no policy in this account can make " +
		"up for that.")
}
