package detect

import (
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

// A workload that loses its link is not denied under its own name, but under that of the role which it then uses. This
// file finds such a workload from that role's denials.

// workloadChanges yields the changes by which a workload may have come to use the denied role: it was moved to that
// role, or it lost its own and this is a node's, which pods fall back to.
func (r *review) workloadChanges(f *fact.Fact) changes {
	isAssumedByPrincipal := f.IsAtTarget() && f.Denial.Requester.ARN != ""
	if !blamesOwnPolicies(f) || isAssumedByPrincipal || r.holder.Kind() != fact.Role {
		return noChanges
	}
	mayBeNodes := r.mayBeNodes(f)
	terms := []string{roleTerm(string(r.holder)), indirectTerm}
	if mayBeNodes {
		terms = append(terms, unlinkTerm)
	}
	return suspectsAmong(r.inJournal(fact.Links, r.reachOf(f), f.Time, terms...), func(change *fact.Fact) []suspect {
		namesThisRole := r.Histories.NamesRole(change, r.subject.Account, r.holder)
		if !namesThisRole && (!mayBeNodes || !mayUnlinkPod(change)) {
			return nil
		}
		return r.suspectsOfWorkload(change, f, mayBeNodes)
	})
}

// suspectsOfWorkload weighs what one change took from a workload. A link that is removed leaves a pod on its node's
// role.
func (r *review) suspectsOfWorkload(change, f *fact.Fact, mayBeNodes bool) []suspect {
	workload := r.workloadOf(change)
	if workload == nil {
		return nil
	}
	var all []suspect
	for _, l := range workload.losses {
		isOnPath := l.Grant.Type() != fact.AccountObject && (mayBeNodes || l.Step.Action != history.Removed)
		if l.Step.Fact.ID == change.ID && l.isLink() && isOnPath && !l.intended && l.lastsAt(f.Time) {
			all = append(all, workload.suspectOfLink(l, f))
		}
	}
	return all
}

// The terms of the changes that may have left a pod with no role, and of those that do not name their role themselves.
const (
	unlinkTerm   = "no role"
	indirectTerm = "some role"
)

// termsOfLink lists the terms of a change to a workload's link.
func termsOfLink(change *fact.Fact) []string {
	switch {
	case change.Holder.Kind() == fact.ECSService, change.Policy == fact.SameRole:
		return []string{indirectTerm}
	case mayUnlinkPod(change):
		return []string{roleTerm(change.Policy), unlinkTerm}
	default:
		return []string{roleTerm(change.Policy)}
	}
}

func roleTerm(role string) string { return "role/" + strings.ToLower(fact.Grant(role).Name()) }

// blamesOwnPolicies reports whether a denial leaves it open that the caller's policies or boundary lack an Allow.
func blamesOwnPolicies(f *fact.Fact) bool {
	reason := f.Denial.Reason
	return reason == "" || reason == fact.ReasonIdentity || reason == fact.ReasonBoundary
}

// mayBeNodes reports whether a denied call was made with an instance's credentials. Where an export has dropped the
// session, it is enough that instances have the role.
func (r *review) mayBeNodes(f *fact.Fact) bool {
	isProfile := func(e *history.Edge) bool { return e.Grant.Type() == fact.InstanceProfile }
	mayBeInstance := f.Actor.Session == "" && slices.ContainsFunc(r.life.Edges, isProfile)
	return !f.IsAtTarget() && (isOnInstance(f.Actor) || mayBeInstance)
}

// mayUnlinkPod reports whether a change, of which only a brief copy is at hand, could have left a pod with no role.
func mayUnlinkPod(change *fact.Fact) bool {
	setsNoRole := change.Op == fact.OpSet && change.Policy == ""
	return change.Cluster.Name != "" && (change.Op == fact.OpRemove || setsNoRole)
}

// workloadOf applies the rules on changes to the workload that a change to a link is about. It is nil if that is not
// known.
func (j *judgement) workloadOf(change *fact.Fact) *review {
	subject, isKnown := j.Histories.WorkloadOf(change)
	if !isKnown {
		return nil
	}
	life := j.Histories.Timeline(subject).Of(change)
	if life == nil {
		return nil
	}
	if j.others[life] == nil {
		j.others[life] = j.aside(subject).reviewOf(life, (*history.Holdings).Own)
		j.others[life].judgeChanges()
	}
	return j.others[life]
}

// suspectOfLink asks whether the role that a workload had could have made the denied call.
func (r *review) suspectOfLink(l *loss, f *fact.Fact) suspect {
	s := newSuspect(finding.MovedLink, l.Step.Fact, f, fact.IdentityLayer)
	s.Holder, s.Grant, s.loss, s.of = r.holder, l.Step.Grant(), l, r
	s.Target = l.Step.Was.Policy
	if f.IsAtTarget() { // its own token may have been refused by the role that it was moved to
		subject := r.holder.Username()
		s.layer, s.tookUnread = fact.ResourceLayer, l.Step.Action != history.Removed && f.Denial.Requester.Subject == subject
		return s
	}
	if blamed := f.Denial.Blames(); blamed != "" {
		s.layer = blamed
	}
	role := r.linkedRole(l)
	isRead := role != nil && !isOfService(f, "eks-auth") // which is the node's own call
	if isRead {
		s.before = r.Histories.Holdings(role).Decide(f, l.Time(), nil)
	}
	// A workload that was moved may as well have been denied in its earlier role, so that takes proof.
	if l.Step.Action == history.Removed {
		s.Sort, s.Removed, s.tookUnread = finding.LostLink, true, !isRead || !s.before.On(fact.IdentityLayer).IsRead()
	}
	return s
}

// fallback is a workload's lost link, with the denials of the role that it fell back to.
type fallback struct {
	link    suspect
	role    *review
	denials []*fact.Fact
}

// noteFallback gathers a link's denials over all the role's lifetimes, since one loss has one verdict.
func (r *review) noteFallback(link suspect, denials []*fact.Fact) {
	i := slices.IndexFunc(r.fallbacks, func(f fallback) bool { return f.link.loss == link.loss })
	if i < 0 {
		r.fallbacks = append(r.fallbacks, fallback{link, r, denials})
		return
	}
	r.fallbacks[i].denials = fact.Merge(r.fallbacks[i].denials, denials)
}

// fellBack is the verdict on a fallback. If a rule on changes has claimed the loss, this joins that finding and adds
// only the denials to it.
func (r *review) fellBack(link suspect, denials []*fact.Fact) finding.Verdict {
	workload, l := link.of, link.loss
	if workload.isFinding(l) {
		v := workload.verdict(workload.claims[l], denials)
		v.Removals, v.Seconds, v.Since, v.Spans = 0, 0, time.Time{}, nil
		return v
	}
	confidence := finding.Possible
	if link.wasAllowed() || denials[0].Time.Sub(l.Time()) <= r.windows.DenialOnset.D() {
		confidence = finding.Likely
	}
	c := workload.claim(l, finding.RevokedInUse, confidence)
	c.Basis.Refusals, c.Basis.Link.Fallback = refusalsOf(denials, denials[0]), r.holder
	return workload.verdict(c, denials)
}
