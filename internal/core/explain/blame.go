package explain

import (
	"slices"
	"time"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/history"
)

// This file weighs what an error blames against what the policies say. AWS saw the whole call and every policy, so the
// error is believed unless the link that it blames is shown to have been mended since.

// refusesAsBlamed reports whether the known texts refuse a call on the link, and in the way, that an error says.
func refusesAsBlamed(a access.Answer, refusal *fact.Denial) bool {
	said := a.ByKnown.Decision
	if layer := refusal.Blames(); layer != "" {
		said = a.On(layer).Outcome().Decision
	}
	return a.ByKnown.Decision.Refuses() && said == access.DecisionOf(refusal)
}

// mended reports whether the link that an error blames has stopped refusing the call, and by which change if the
// history has that.
func (q question) mended(asked Question, now access.Answer) (change *fact.Fact, isMended bool) {
	refusal := asked.Refusal
	layer := refusal.Blames()
	if refusesAsBlamed(now, refusal) {
		return nil, false
	}
	if layer.IsOrganizations() {
		change = q.organizationsMend(refusal, asked.At)
	} else {
		change = q.ownMend(refusal, asked.At)
	}
	if change != nil {
		return change, !q.wasDeniedAfter(change.Time, asked.At)
	}
	// The event history is minutes behind, so a mend that was just made shows only in what was read from AWS.
	isEditable := slices.Contains([]fact.Layer{fact.IdentityLayer, fact.BoundaryLayer, fact.ResourceLayer}, layer)
	link := now.On(layer)
	return nil, asked.IsPresent && isEditable && link.IsRead() && link.Outcome().Decision == access.Allowed
}

// ownMend finds the last step at which the blamed link stopped refusing the call, or nil. Every role is refused
// everything until its first policies are attached, so the steps of its creation do not count.
func (q question) ownMend(refusal *fact.Denial, at time.Time) *fact.Fact {
	var settled time.Time
	if created := q.caller.Lifetime.Created; created != nil {
		settled = created.Time.Add(q.histories.Settings.Windows.RunPause.D())
	}
	step := q.lastStep(at, func(s *history.Step) bool {
		return refusesAsBlamed(q.decide(s.Time(), s), refusal) && !refusesAsBlamed(q.decide(s.Time(), nil), refusal)
	})
	if step == nil || step.Time().Before(settled) {
		return nil
	}
	return step.Fact
}

// organizationsMend finds the change that ended an SCP's or an RCP's refusal, or nil. Either the policy that the error
// names was last detached, or snapshots show the refusal before the change and none now.
func (q question) organizationsMend(refusal *fact.Denial, at time.Time) *fact.Fact {
	changes := q.organizationChanges(refusal.Blames(), refusal.Policy, at)
	if len(changes) == 0 {
		return nil
	}
	latest := changes[0]
	if refusal.Policy != "" && latest.Event == detachPolicy {
		return latest
	}
	earlier := q
	earlier.organizations = q.organizationsAt(latest.Time.Add(-time.Second))
	if q.countsOrganization() && refusesAsBlamed(earlier.decide(at, nil), refusal) {
		return latest
	}
	return nil
}

// wasDeniedAfter reports whether the history has a denial of the very call after a time, up to another.
func (q question) wasDeniedAfter(t, until time.Time) bool {
	life := q.caller.Lifetime
	denials := q.histories.Source.Denials(fact.HolderSubject(life.Account, life.Holder))
	caughtUp := t.Add(q.histories.Settings.Windows.Settle.D())
	return slices.ContainsFunc(fact.Between(denials, caughtUp, until), func(f *fact.Fact) bool {
		denied := access.RequestOf(f)
		return denied.Action == q.request.Action && denied.Resource == q.request.Resource
	})
}

const (
	detachPolicy = "DetachPolicy"
	// leadsReach is how far back changes to SCPs and RCPs are looked for. The event history goes no further.
	leadsReach = 90 * 24 * time.Hour
)

// organizationChanges lists, latest first, the changes to SCPs and RCPs that may bear on the call. A record does not
// say which of the two a policy is, nor which accounts are in a unit. Named is the ARN of the policy that an error
// names, or empty.
func (q question) organizationChanges(layer fact.Layer, named string, at time.Time) []*fact.Fact {
	account := q.caller.Lifetime.Account
	if layer == fact.RCPLayer {
		account = q.request.ResourceAccount()
	}
	var changes []*fact.Fact
	for _, f := range slices.Backward(fact.OrgPolicies.Read(q.histories.Source, account, at.Add(-leadsReach), at)) {
		isOfAnotherAccount := fact.IsAccount(f.Policy) && f.Policy != account
		isOfAnotherPolicy := named != "" && f.Event != "MoveAccount" && f.Grant.Name() != fact.Grant(named).Name()
		if !isOfAnotherAccount && !isOfAnotherPolicy {
			changes = append(changes, f)
		}
	}
	return changes
}

// leadsOf words some changes to SCPs and RCPs, latest first, and marks each attachment that has been undone.
func leadsOf(changes []*fact.Fact) []Event {
	type attachment struct {
		policy fact.Grant
		target string
	}
	var leads []Event
	isDetached := map[attachment]bool{}
	for _, f := range changes {
		lead, attached := eventOf(f), attachment{f.Grant, f.Policy}
		if f.Event == "AttachPolicy" && isDetached[attached] {
			lead.Note += "; detached since, so if this was the cause it has been mended"
		}
		isDetached[attached] = isDetached[attached] || f.Event == detachPolicy
		leads = append(leads, lead)
	}
	return leads
}
