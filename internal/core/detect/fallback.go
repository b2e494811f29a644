package detect

import (
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/policy"
)

// A workload that loses its link is not denied under its own name, but under that of the role which it then uses. This
// file finds such a workload from that role's denials.

// linkLeads lists the workloads that may have come to use the denied role: those that lost their own, if it is an
// instance's role, which pods fall back to; and those that were moved to it.
func (r *review) linkLeads(f *fact.Fact) []lead {
	isPrincipalsVisit := f.IsVisit() && f.Denial.Visitor.ARN != ""
	if !blamesOwnPolicies(f) || isPrincipalsVisit || r.holder.Kind() != fact.Role {
		return nil
	}
	var leads []lead
	for _, change := range nearest(r.linkChangesBefore(f)) {
		workload := r.workloadOf(change)
		if workload == nil {
			continue
		}
		for _, l := range workload.losses {
			if l.Step.Fact.ID == change.ID && l.isLink() && !l.harmless && l.lastsAt(f.Time) {
				leads = append(leads, workload.weighFallback(l, f)...)
			}
		}
	}
	return leads
}

// linkChangesBefore lists the changes within reach of a denial that name its role, or may have left a pod on it.
func (r *review) linkChangesBefore(f *fact.Fact) []*fact.Fact {
	mayBeNodes := isNodes(f)
	var changes []*fact.Fact
	for _, change := range fact.Links.Read(r.Histories.Source, r.subject.Account, r.reachOf(f), f.Time) {
		namesThisRole := r.Histories.NamesRole(change, r.subject.Account, r.holder)
		if namesThisRole || mayBeNodes && mayUnlinkPod(change) {
			changes = append(changes, change)
		}
	}
	return changes
}

// isNodes reports whether a denied call may have been made with a node's role.
func isNodes(f *fact.Fact) bool {
	return !f.IsVisit() && (isOnInstance(f.Actor) || strings.Contains(f.Holder.Key(), "node"))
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
	if j.targets[life] == nil {
		j.targets[life] = j.aside(subject).reviewOf(life, (*history.Holdings).Own)
		j.targets[life].judgeChanges()
	}
	return j.targets[life]
}

// weighFallback makes a lead of a workload's loss, unless the role that it had could not have made the denied call.
func (r *review) weighFallback(l *loss, f *fact.Fact) []lead {
	sort := finding.MovedLink
	if l.Step.Action == history.Removed {
		sort = finding.LostLink
	}
	if l.Grant.Type() == fact.AccountObject || sort == finding.LostLink && !isNodes(f) {
		return nil
	}
	found := r.leadOfLoss(sort, l)
	found.Holder, found.Target = r.holder, l.Step.Was.Policy
	if f.IsVisit() { // its own token was refused by the role that it was moved to
		subject := "system:serviceaccount:" + strings.Replace(r.holder.Name(), "/", ":", 1)
		if sort != finding.MovedLink || f.Denial.Visitor.Subject != subject {
			return nil
		}
		return []lead{found}
	}
	if role := r.linkedRole(l); role != nil && !isOfService(f, "eks-auth") {
		answer := r.Histories.Holdings(role).Decide(f, l.Time(), nil)
		if answer.Decision == policy.NotAllowed && len(answer.Unread) == 0 && role.IsKnownAt(l.Time()) {
			return nil
		}
		found.Allowed = answer.Decision == policy.Allowed
	}
	if sort == finding.MovedLink && !found.Allowed {
		return nil // the workload may as well have been denied in its earlier role
	}
	return []lead{found}
}

// fellBack is the verdict on a workload's lost link, with the denials of the role that it fell back to. If a rule on
// changes has claimed the loss, this joins that finding and adds only the denials to it.
func (r *review) fellBack(link lead, denials []*fact.Fact) finding.Verdict {
	workload, l := link.of, *link.loss
	l.denials = denials
	isReported := l.kind != ""
	if !isReported {
		confidence := finding.Possible
		if link.Allowed || denials[0].Time.Sub(l.Time()) <= r.windows.DenialOnset.D() {
			confidence = finding.Likely
		}
		workload.claim(&l, finding.RevokedInUse, confidence).Refusals = refusalsOf(denials, denials[0])
		l.Basis.Link.Fallback = r.holder
	}
	v := workload.verdict(&l)
	if isReported {
		v.Removals, v.Seconds, v.Since, v.Spans = 0, 0, time.Time{}, nil
	}
	return v
}
