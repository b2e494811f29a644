package detect

import (
	"maps"
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

// Roles and bindings are deleted and made again all day, by Helm's hooks and by test namespaces, and every refusal is
// logged. So the turns of one are a flap only where a service account is refused or watched, which that account's own
// review finds, or where they are plainly a fight, which the review of the cluster's RBAC finds.

// rbacFlaps claims the losses of each role or binding that keeps being cut down and put back.
func (r *review) rbacFlaps() {
	for _, chain := range r.rbacChains() {
		if r.subject.Kind != fact.OfRBAC || r.isFight(chain) {
			r.flapOfRemovals(chain)
			r.chains = append(r.chains, chain)
		}
	}
}

// rbacChains finds the chains with enough returns. It sets the Back of their losses, which a role's do not have.
func (r *review) rbacChains() [][]*loss {
	turns := map[string][]*loss{}
	for _, l := range r.losses {
		if r.isOpen(l) {
			key := string(l.Grant + " " + l.Step.Grant())
			turns[key] = append(turns[key], l)
		}
	}
	var chains [][]*loss
	lapsed := func(a, b *loss) bool { return b.Time().Sub(a.Time()) > r.windows.Flap.D() }
	for _, key := range slices.Sorted(maps.Keys(turns)) {
		if len(turns[key]) < r.windows.FlapCount {
			continue
		}
		took, backs := takings(turns[key])
		for _, chain := range history.Split(took, lapsed) {
			if countDistinct(chain, backs) < r.windows.FlapCount {
				continue
			}
			for _, l := range chain {
				l.Back, l.end = backs[l], backs[l]
			}
			chains = append(chains, chain)
		}
	}
	return chains
}

// takings keeps the losses that are known to have taken something, and gives the step that ended each.
func takings(losses []*loss) ([]*loss, map[*loss]*history.Step) {
	var took []*loss
	backs := map[*loss]*history.Step{}
	for _, l := range losses {
		if back, isTurn := l.AsTurn(); isTurn {
			took, backs[l] = append(took, l), back
		}
	}
	return took, backs
}

// countDistinct counts a chain's returns. One write that undoes several cuts in a row is one return.
func countDistinct(chain []*loss, backs map[*loss]*history.Step) int {
	returns := map[*history.Step]bool{}
	for _, l := range chain {
		if back := backs[l]; back != nil {
			returns[back] = true
		}
	}
	return len(returns)
}

// isFight reports whether enough of a chain's turns were contested. Those that a deploy tool soon undid itself count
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

// weighRBACFlaps runs once the refusals have been given out. It takes back a service account's chains that cost it
// nothing, and offers what a lasting loss was refused.
func (r *review) weighRBACFlaps() {
	for _, chain := range r.chains {
		wasRefused := slices.ContainsFunc(chain, func(l *loss) bool { return len(l.denials) > 0 })
		for _, l := range chain {
			switch {
			case !wasRefused && r.subject.Kind == fact.OfRBAC && l.Severity == finding.High:
				l.Severity = finding.Medium
			case !wasRefused && r.subject.Kind != fact.OfRBAC && !r.watched:
				l.kind = ""
			case len(l.denials) > 0:
				l.mend = &finding.Mend{Calls: refusalsOf(l.denials, l.denials[0]).Calls}
			}
			if l.Basis != nil {
				l.Basis.Narrowing = narrowing(l.Step.Was, l.Step.Now)
				r.noteSigns(l)
			}
		}
	}
}

// reviewRBAC looks for fights over a cluster's roles and bindings. Each verdict stands in for whoever is bound: it
// names the first service account that is, or else the cluster.
func (j *judgement) reviewRBAC() {
	interest := &j.result.RBAC
	if writes := j.Histories.Source.History(j.subject); len(writes) > 0 {
		*interest = Interest{Cluster: j.subject, Until: writes[len(writes)-1].Time}
	}
	for _, reductions := range j.Histories.ObjectReductions(j.subject, j.windows.FlapCount) {
		r := &review{judgement: j, domain: inRBAC}
		for _, reduction := range reductions {
			r.addLoss(reduction, nil)
		}
		r.rbacFlaps()
		r.weighRBACFlaps()
		for _, l := range slices.Concat(r.chains...) {
			affected := j.Histories.Affected(j.subject, l.Step)
			r.holder = standIn(affected, l.Step.Fact.Cluster)
			l.incident.Name += " " + string(l.Grant)
			if l.Basis != nil {
				l.Basis.Holder, l.Basis.Fight.Bound = r.holder, affected[:min(len(affected), maxBound)]
			}
			r.emit(r.verdict(l))
			interest.Journals = append(interest.Journals, history.ObjectJournals(j.subject, l.Grant)...)
		}
	}
}

// maxBound is the most subjects of a role or binding that a verdict lists.
const maxBound = 20

func standIn(affected []string, cluster fact.Cluster) fact.Holder {
	for _, subject := range affected {
		if account, isAccount := history.ServiceAccountOf(subject); isAccount {
			return account
		}
	}
	return fact.Holder(cluster.Grant())
}
