package predict

import (
	"cmp"
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
)

// waysIn is what the parts of one principal's link to a cluster add up to.
type waysIn struct {
	wayIn  bool
	rights []string
}

// accessBy adds up the parts that a test picks, as a cluster in some mode reads them.
func accessBy(l *link, mode fact.AuthMode, pick func(*part) (plan.Edge, bool)) waysIn {
	var a waysIn
	for _, p := range l.parts {
		isMapping := p.name == plan.ByMapRoles || p.name == plan.ByMapUsers
		e, picked := pick(p)
		if !picked || isMapping && mode == fact.ModeAPI {
			continue
		}
		// An access policy cannot be there without its entry, so it shows one that no plan has.
		a.wayIn = a.wayIn || isMapping || p.name == plan.ByEntry || !l.hasPart(plan.ByEntry)
		a.rights = append(a.rights, e.Rights...)
	}
	return a
}

func (l *link) hasPart(name string) bool {
	return slices.ContainsFunc(l.parts, func(p *part) bool { return p.name == name })
}

func wasThere(p *part) (plan.Edge, bool) { return p.was, p.exists }

func mayBeThere(p *part) (plan.Edge, bool) {
	if endings := p.endings(); len(endings) > 0 {
		return endings[0], true
	}
	return plan.Edge{}, false
}

func willBeThere(p *part) (plan.Edge, bool) {
	e, may := mayBeThere(p)
	return e, may && !p.outcome.mayGo
}

func staysThroughout(p *part) (plan.Edge, bool) {
	e, will := willBeThere(p)
	return e, will && p.outcome.interruption == nil
}

// goesWithCluster reports whether a holder is inside a cluster that is deleted.
func (w *world) goesWithCluster(h *holder) bool {
	if h.cluster == "" {
		return false
	}
	c := w.clusters[keyOfGrant(place{account: h.account, region: h.region}, fact.ClusterAccess.Grant(h.cluster))]
	return c != nil && c.deleted != nil
}

// clusterChange gives the effect on a principal's access to a cluster, counting aws-auth and access entries together.
// A principal that moves from one to the other has lost nothing, although its rights are then spelled differently.
func (w *world) clusterChange(l *link) *change {
	c := w.cluster(l.key)
	if c.deleted != nil && c.written == nil {
		return nil
	}
	before, result := accessBy(l, c.modeBefore, wasThere), blame(l, c)
	if !before.wayIn || result == nil {
		return nil
	}
	if scope := result.call.scope; scope != nil && scope.Open && !result.call.deleting {
		result.fate = plan.Unknown
		return result
	}
	result.weighAccess(before, cmp.Or(c.modeAfter, c.modeBefore))
	if result.fate == "" {
		return nil
	}
	return result
}

// weighAccess gives a change to a cluster's link its fate, which stays empty if nothing is lost.
func (c *change) weighAccess(before waysIn, mode fact.AuthMode) {
	l := c.link
	best, worst := accessBy(l, mode, mayBeThere), accessBy(l, mode, willBeThere)
	onlyPoliciesKnown := !l.hasPart(plan.ByEntry) && !l.hasPart(plan.ByMapRoles) && !l.hasPart(plan.ByMapUsers)
	lost := plan.Lacking(before.rights, best.rights)
	switch {
	case !best.wayIn && !onlyPoliciesKnown:
		c.fate = plan.Removed
	case best.wayIn && !worst.wayIn:
		c.fate = plan.AtRisk
	case movesToEntry(l, mode):
	case len(lost) > 0:
		c.fate, c.lost.Rights, c.gap = plan.Narrowed, lost, c.part.outcome.interruption
	case len(plan.Lacking(before.rights, worst.rights)) > 0:
		c.fate = plan.AtRisk
	case isInterrupted(l, mode, before):
		c.fate, c.gap = plan.Interrupted, &c.call
	}
}

func isInterrupted(l *link, mode fact.AuthMode, before waysIn) bool {
	steady := accessBy(l, mode, staysThroughout)
	return !steady.wayIn || len(plan.Lacking(before.rights, steady.rights)) > 0
}

// movesToEntry reports whether a principal's mapping gives way to an access entry that the apply leaves whole.
func movesToEntry(l *link, mode fact.AuthMode) bool {
	hasEntry, losesMapping := false, false
	for _, p := range l.parts {
		_, stays := staysThroughout(p)
		switch p.name {
		case plan.ByMapRoles, plan.ByMapUsers:
			losesMapping = p.exists && (!stays || mode == fact.ModeAPI)
		case plan.ByEntry:
			hasEntry = stays
		default:
			if p.exists && !stays {
				return false
			}
		}
	}
	return hasEntry && losesMapping
}

// blame finds the part and the call that best explain a change to a link, or nil if nothing touches it.
func blame(l *link, c *cluster) *change {
	var removed, interrupted, written *change
	for _, p := range l.parts {
		switch o := p.outcome; {
		case !p.exists:
		case o.removal != nil && (removed == nil || p.name == plan.ByEntry):
			removed = &change{link: l, part: p, call: *o.removal}
		case o.interruption != nil:
			interrupted = &change{link: l, part: p, call: *o.interruption}
		case len(o.writes) > 0:
			written = &change{link: l, part: p, call: o.writes[0]}
		}
	}
	var switched *change
	if c.written != nil && c.modeAfter == fact.ModeAPI && c.modeBefore != fact.ModeAPI {
		switched = &change{link: l, part: l.parts[0], call: call{step: step{c.written, false}}}
	}
	return cmp.Or(removed, interrupted, written, switched)
}
