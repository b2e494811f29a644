package detect

import (
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// guardrailLeads lists the nearest changes to the organization's policies that fit what the denial blames. SCPs are
// not evaluated, and the log does not say which unit an account is in.
//
// Older messages name no type of policy. One that blames some Deny leaves an SCP open. One that gives no reason at all
// does so only if it closely follows the change.
func (r *review) guardrailLeads(f *fact.Fact) []lead {
	d, since := f.Denial, r.reachOf(f)
	switch {
	case d.Reason == "":
		since = f.Time.Add(-r.windows.DenialOnset.D())
	case d.Layer != fact.GuardrailLayer && d.Blames() != "":
		return nil
	}
	var leads []lead
	for _, change := range slices.Backward(fact.Guardrails.Read(r.Histories.Source, r.subject.Account, since, f.Time)) {
		if len(leads) == maxLeads {
			break
		}
		forAnotherAccount := fact.IsAccount(change.Policy) && change.Policy != r.subject.Account
		if !forAnotherAccount && fitsDenial(change, d) {
			found := newLead(finding.Guardrail, change)
			found.Target, found.Removed = change.Policy, change.Event == "DetachPolicy"
			leads = append(leads, found)
		}
	}
	return leads
}

// fitsDenial reports whether a change to an SCP could have led to a message. A detach can only take an Allow away, and
// an attach can only add a Deny.
func fitsDenial(change *fact.Fact, d *fact.Denial) bool {
	named := fact.Grant(d.Policy).Name()
	switch {
	case change.Event == "MoveAccount":
		return true
	case named != "" && change.Grant.Name() != named:
		return false
	case change.Event == "DetachPolicy":
		return d.Reason != fact.ReasonExplicit
	case change.Event == "AttachPolicy":
		return d.Reason != fact.ReasonOutside
	default:
		return true
	}
}
