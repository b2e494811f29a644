package detect

import (
	"maps"
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

// Roles and bindings are deleted and made again all day, by Helm's hooks and by test namespaces, and every refusal is
// logged. So one that comes and goes is a flap only where a service account is refused or watched, which that account's
// own review finds, or where they are plainly a fight, which the review of the cluster's RBAC finds.

// rbacFlaps claims the losses of each role or binding that keeps being cut down and put back.
func (r *review) rbacFlaps() []*claim {
	var claims []*claim
	for _, chain := range r.rbacChains(r.isOpen) {
		if r.subject.Kind != fact.OfRBAC || r.isFight(chain) {
			claims = append(claims, r.flapOfRemovals(chain)...)
		}
	}
	return claims
}

// rbacChains finds, among some of the losses, the chains with enough returns. One write that undoes several cuts in a
// row is one return.
func (r *review) rbacChains(among func(*loss) bool) [][]*loss {
	byObject := map[string][]*loss{}
	for _, l := range r.losses {
		if among(l) && l.IsKnownLoss() {
			key := string(l.Grant + " " + l.Step.Grant())
			byObject[key] = append(byObject[key], l)
		}
	}
	var chains [][]*loss
	lapsed := func(a, b *loss) bool { return b.Time().Sub(a.Time()) > r.windows.Flap.D() }
	for _, key := range slices.Sorted(maps.Keys(byObject)) {
		for _, chain := range history.Split(byObject[key], lapsed) {
			returns := map[*history.Step]bool{}
			for _, l := range chain {
				returns[l.Back] = true
			}
			delete(returns, nil)
			if len(returns) >= r.windows.FlapCount {
				chains = append(chains, chain)
			}
		}
	}
	return chains
}

// isFight reports whether enough of a chain's losses were contested. Those that a deploy tool soon undid itself count
// too if there are twice as many, as when one Flux Kustomization prunes what another applies.
func (r *review) isFight(chain []*loss) bool {
	contested, pruned := 0, 0
	for _, l := range chain {
		switch {
		case l.Back == nil:
		case r.isContested(l):
			contested++
		case l.Actor().Tool.IsDeploy() && r.cameBackSoon(l) && !r.isBrief(l):
			pruned++
		}
	}
	return contested >= r.windows.FlapCount || pruned >= 2*r.windows.FlapCount
}

// isContested reports whether a rewrite was undone by another manager, or soon by anyone, or a deletion soon by another
// manager. One controller can be both sides, as when two Argo CD applications hold one role. What the aggregation
// controller both takes and gives only mirrors a change to some other role.
func (r *review) isContested(l *loss) bool {
	remover, returner := l.Actor(), l.Back.Fact.Actor
	twoManagers := !remover.SamePrincipal(returner) && !remover.IsKubernetesCleanUp()
	isSoon := l.Back.Time().Sub(l.Time()) <= r.windows.Gap.D()
	if l.Step.Action != history.Granted {
		return twoManagers && isSoon
	}
	isMirror := l.Step.Now.RBAC != nil && l.Step.Now.RBAC.Aggregated && !twoManagers
	return twoManagers || isSoon && !isMirror
}

// weighRBACFlaps dismisses a service account's chains that cost it nothing, and offers what a lasting loss was refused.
func (r *review) weighRBACFlaps() []*claim {
	var revised []*claim
	for _, chain := range r.rbacChains(func(l *loss) bool { return r.kindOf(l) == finding.Flap }) {
		wasRefused := slices.ContainsFunc(chain, func(l *loss) bool { return len(r.denials[l]) > 0 })
		for _, l := range chain {
			c := new(*r.claims[l])
			if c.Basis != nil {
				c.Basis.Narrowing, c.Basis.Signs = narrowing(l.Step.Was, l.Step.Now), r.signsOf(l)
			}
			switch refusals := r.denials[l]; {
			case len(refusals) > 0:
				c.mend = r.mendOfCaller(l, refusals)
			case r.subject.Kind == fact.OfRBAC:
				c.mayBeMeant = true
			case !wasRefused && !r.watched:
				c = dismiss(l)
			}
			revised = append(revised, c)
		}
	}
	return revised
}

// reviewRBAC looks for fights over a cluster's roles and bindings. Each verdict stands in for whoever is bound: it
// names the first service account that is, or else the cluster.
func (j *judgement) reviewRBAC() {
	interest := &j.result.RBAC
	if writes := j.Histories.Source.History(j.subject); len(writes) > 0 {
		*interest = Interest{Cluster: j.subject, Until: writes[len(writes)-1].Time}
	}
	for _, losses := range j.Histories.ObjectLosses(j.subject, j.windows.FlapCount) {
		r := j.newReview(inRBAC, "")
		for _, lost := range losses {
			r.losses = append(r.losses, r.lossOf(lost, nil))
		}
		r.adopt(r.rbacFlaps()...)
		for _, c := range r.weighRBACFlaps() {
			l := c.loss
			affected := j.Histories.Affected(j.subject, l.Step)
			r.holder = standIn(affected, l.Step.Fact.Cluster)
			c.incident.Name += " " + string(l.Grant)
			if c.Basis != nil {
				c.Basis.Holder, c.Basis.Fight.Bound = r.holder, affected[:min(len(affected), maxBound)]
			}
			r.emit(r.verdict(c, nil))
			interest.Journals = append(interest.Journals, history.ObjectJournals(j.subject, l.Grant)...)
		}
	}
}

// maxBound is the most subjects of a role or binding that a verdict lists.
const maxBound = 20

func standIn(affected []string, cluster fact.Cluster) fact.Holder {
	for _, subject := range affected {
		if account, isAccount := fact.ServiceAccountOf(subject); isAccount {
			return account
		}
	}
	return fact.Holder(cluster.Grant())
}
