package detect

import (
	"maps"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

// A pod's token is for one ServiceAccount object. When that is deleted the token stops working, also if another of the
// same name is made at once. The 401s that follow name nobody, so they are joined to the deletion by their client.

// reviewBadTokens judges a cluster's 401s. Every pod that is stopping gets a few, so only those that last are told of.
func (r *review) reviewBadTokens(refusals []*fact.Fact) {
	byClient := map[string][]*fact.Fact{}
	for _, f := range refusals {
		client := f.Client.Agent + " " + f.Client.Address + " " + f.Refused() // pods on a node's network share an address
		byClient[client], r.reported[f] = append(byClient[client], f), true
	}
	stopped := func(a, b *fact.Fact) bool { return !r.followsUnread[b] && b.Time.Sub(a.Time) > r.windows.Gap.D() }
	for _, client := range slices.Sorted(maps.Keys(byClient)) {
		for _, burst := range history.Split(byClient[client], stopped) {
			r.judgeBadTokens(burst)
		}
	}
}

func (r *review) judgeBadTokens(burst []*fact.Fact) {
	first, last := burst[0], burst[len(burst)-1]
	rollout := r.windows.Rollout.D()
	lasts := last.Time.Sub(first.Time) > rollout
	// A log that ends sooner cannot show that they last. The deployment waits and sees.
	goesOn := first.Arrived.IsZero() && r.now.Sub(first.Time) <= rollout && last.Time.Sub(first.Time) > rollout/4
	if len(burst) < enoughDenials || !lasts && !goesOn {
		return
	}
	for _, f := range burst {
		r.reported[f] = false
	}
	account, l, confidence := r.deletionBehind(first)
	if l == nil {
		return
	}
	v := r.verdictOnDenials(finding.RevokedInUse, confidence, grounds{}, burst)
	c := account.claim(l, finding.RevokedInUse, confidence)
	c.Basis.Refusals = v.Basis.Refusals
	v.Holder, v.Grant, v.Incident, v.Actor, v.Basis = account.holder, l.Grant, c.incident, l.Actor(), c.Basis
	v.State, v.End = finding.Absent, last.Time.Add(r.windows.Gap.D())
	v.Cite(l.Step.Fact)
	v.Mend = &finding.Mend{}
	if l.Back == nil {
		v.Mend = account.mendOf(l)
	} else {
		v.Basis.Earlier = new(finding.EventOf(l.Back.Fact))
		v.Cite(l.Back.Fact)
	}
	v.Mend.Restart = true
	r.emit(v)
}

// deletionBehind finds the deletion of the service account whose token a client likely had, with that account's review.
// The loss is nil if there is none.
func (r *review) deletionBehind(refusal *fact.Fact) (account *review, l *loss, sure finding.Confidence) {
	since, most := refusal.Time.Add(-r.windows.Survive.D()), enoughSigns-1
	for _, change := range slices.Backward(fact.Links.Read(r.Histories.Source, refusal.Account, since, refusal.Time)) {
		if change.Call == nil || change.Call.Verb != "delete" || change.Cluster != refusal.Cluster {
			continue
		}
		signs := r.signsOfClient(change.Holder, refusal)
		if signs <= most {
			continue
		}
		workload := r.workloadOf(change)
		if workload == nil {
			continue
		}
		isIt := func(l *loss) bool { return l.Step.Fact.ID == change.ID && l.Grant.Type() == fact.AccountObject }
		if i := slices.IndexFunc(workload.losses, isIt); i >= 0 {
			account, l, most = workload, workload.losses[i], signs
		}
	}
	if most > enoughSigns {
		return account, l, finding.Likely
	}
	return account, l, finding.Possible
}

// enoughSigns is the least for which a 401 is put down to a service account.
const enoughSigns = 2

// signsOfClient counts the signs that a call with a bad token was a service account's, going by that account's own
// calls. A call in its own namespace counts twice. There are none if the account is known to use other programs.
func (r *review) signsOfClient(account fact.Holder, refusal *fact.Fact) int {
	signs, isKnown := map[string]bool{}, false
	calls := r.Histories.Source.History(fact.CallerSubject(refusal.Account, refusal.Cluster, account))
	for _, f := range fact.Between(calls, time.Time{}, refusal.Time) {
		if f.Call.Kind() == refusal.Call.Kind() {
			signs["kind"] = true
		}
		if f.Client == nil {
			continue
		}
		isKnown = true
		if f.Client.Agent == refusal.Client.Agent {
			signs["agent"] = true
		}
		if f.Client.Address == refusal.Client.Address {
			signs["address"] = true
		}
	}
	switch {
	case isKnown && !signs["agent"]:
		return 0
	case refusal.Call.Namespace == account.Namespace():
		return len(signs) + 2
	default:
		return len(signs)
	}
}
