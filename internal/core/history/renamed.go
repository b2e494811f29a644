package history

import (
	"maps"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// lockOutRenamed adds a lockout for each Identity Center role that was made again under a new suffix, while the
// cluster went on naming the old one. Where the log does not show what the cluster names, refusals of the new role do.
func (r *clusterReplay) lockOutRenamed(refusals []*fact.Fact) {
	refused := map[*principal]bool{}
	for _, f := range refusals {
		refused[r.principal(f.HolderARN)] = true
	}
	for _, key := range slices.Sorted(maps.Keys(r.principals)) {
		p := r.principals[key]
		if !p.Holder.IsReserved() {
			continue
		}
		r.readRole(p)
		for _, life := range p.Role {
			if life.Ended != nil && p.Works(life.Ended.Time) {
				r.lockOutSuccessor(p, r.index.ifReplacement(life, r.index.Successor(life)))
			}
			if refused[p] && !r.state.authKnown {
				r.lockOutUnknown(p, r.index.ifReplacement(r.index.Predecessor(life), life))
			}
		}
	}
}

func (r *clusterReplay) lockOutSuccessor(old *principal, replaced Replacement) {
	if replaced.New == nil || replaced.New.Holder.Key() == old.Holder.Key() {
		return
	}
	p := r.principal(strings.Replace(old.ARN, old.Holder.Name(), replaced.New.Holder.Name(), 1))
	r.readRole(p)
	lockout := p.lockOutAtCreation(replaced)
	if lockout == nil {
		return
	}
	lockout.HadAccess = true
	lockout.Entry, lockout.Policies, lockout.Scopes = old.lastEntry, old.entry.associated(), maps.Clone(old.scopes)
	if old.mapping.ARN != "" {
		lockout.Mapping = old.mapping
		lockout.Mapping.ARN = p.ARN
	}
}

func (r *clusterReplay) lockOutUnknown(p *principal, replaced Replacement) {
	if replaced.Old != nil && replaced.Old.Holder.Key() != p.Holder.Key() {
		p.lockOutAtCreation(replaced)
	}
}

// lockOutAtCreation gives a new role the lockout that began with it. It returns nil if the role could get in from the
// start, and the lockout that it has if there is one already.
func (p *principal) lockOutAtCreation(replaced Replacement) *Lockout {
	created := replaced.New.Created
	if p.Works(created.Time) {
		return nil
	}
	if i := slices.IndexFunc(p.Lockouts, func(l *Lockout) bool { return l.Step.Fact == created }); i >= 0 {
		return p.Lockouts[i]
	}
	step := &Step{Fact: created, Action: Removed, Before: finding.Present, After: finding.Absent, edge: p.edge}
	lockout := &Lockout{
		Loss: Loss{Grant: p.edge.Grant, Step: step, Back: p.Regained(created.Time), Replaced: &replaced},
		Form: Renamed, Cluster: p.cluster.name, Mode: p.cluster.mode,
	}
	p.Lockouts = slices.Insert(p.Lockouts, countUpTo(p.Lockouts, created.Time), lockout)
	return lockout
}
