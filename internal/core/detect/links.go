package detect

import (
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/policy"
)

// This file has what is particular to a workload's link to its role. The rules on changes judge it as any other edge.

func (l *loss) isLink() bool { return l.Grant.Type().Effect == fact.Assigns }

// weighLink decides whether the removal of a link is a loss at all. It is none if something takes its place.
func (r *review) weighLink(l *loss) {
	if !l.isLink() || l.Step.Action != history.Removed || l.harmless {
		return
	}
	switch l.Grant.Type() {
	case fact.InstanceProfile:
		l.harmless = r.profileMovedOn(l)
	case fact.AccountObject:
		l.harmless = l.Back != nil && l.Back.Time().Sub(l.Time()) <= r.windows.Gap.D()
	default:
		l.harmless = r.hasOtherLink(l) || r.wentWithAccount(l) || r.roleGoesToo(l)
	}
}

// profileMovedOn reports whether the instance profile was soon deleted, or given another role.
func (r *review) profileMovedOn(l *loss) bool {
	if l.Back != nil && l.Back.Time().Sub(l.Time()) <= r.windows.RunPause.D() {
		return false // and the journal need not be read
	}
	from := l.Time()
	if l.Replaced != nil && l.Replaced.Removal != nil {
		from = l.Replaced.Removal.Time()
	}
	later := fact.Links.Read(r.Histories.Source, r.subject.Account, from, l.Time().Add(r.windows.Survive.D()))
	return slices.ContainsFunc(later, func(f *fact.Fact) bool {
		givenAnother := f.Op == fact.OpGrant && f.Holder.Key() != r.holder.Key()
		return f.Grant.Key() == l.Grant.Key() && (f.Op == fact.OpDeleteProfile || givenAnother)
	})
}

// hasOtherLink reports whether a service account soon had a role by the other of its two ways.
func (r *review) hasOtherLink(l *loss) bool {
	return r.holder.Kind() == fact.ServiceAccount && slices.ContainsFunc(l.life.Edges, func(e *history.Edge) bool {
		state, _ := e.At(l.Time().Add(r.windows.Gap.D()), nil)
		return e.Grant != l.Grant && e.Grant.Type().Holds == fact.HoldsRole && state == finding.Present
	})
}

// wentWithAccount reports whether an annotation was deleted with its service account, whose own loss then speaks for
// both. If the account came back without it, it is a loss of its own.
func (r *review) wentWithAccount(l *loss) bool {
	object := l.life.Edge(fact.AccountObject.Grant(""))
	if l.Grant.Type() != fact.IRSA || object == nil {
		return false
	}
	i := slices.IndexFunc(object.Steps, func(s *history.Step) bool {
		return s.Action == history.Removed && s.Fact.ID == l.Step.Fact.ID
	})
	if i < 0 {
		return false
	}
	again := object.Steps[i].Next()
	return again == nil || l.Back != nil && l.Back.Time().Sub(again.Time()) <= r.windows.Gap.D()
}

// linkedRole returns the lifetime of the role that a link was to, or nil.
func (r *review) linkedRole(l *loss) *history.Lifetime {
	role, isRole := fact.HolderOfARN(l.Step.Was.Policy)
	arn, _ := fact.ParseARN(l.Step.Was.Policy)
	if !isRole {
		return nil
	}
	return r.Histories.Timeline(fact.HolderSubject(arn.Account, role)).At(l.Time())
}

// roleGoesToo reports whether a link was removed in its role's teardown, and was not left behind by a replacement.
func (r *review) roleGoesToo(l *loss) bool {
	role := r.linkedRole(l)
	if role == nil || role.Survives(l.Time(), r.windows.Survive.D()) {
		return false
	}
	return l.Back != nil || r.Histories.Successor(role) == nil
}

func describeLink(l *loss) *finding.Link {
	if !l.isLink() {
		return nil
	}
	link := &finding.Link{Role: l.Step.Was.Policy}
	if l.Grant.Type() == fact.AccountObject {
		link.Role = l.life.TextAt(fact.IRSA.Grant(""), l.Time().Add(-time.Nanosecond)).Policy
	}
	if granter := l.Step.Granter; granter != nil && granter.InRun() {
		link.Granter = &granter.Actor
	}
	return link
}

// otherToolsLink says how sure it is that a link's remover is not its owner, going by the tools alone. A cluster's users
// are seldom roles that tell pipelines apart, and a tool that writes a whole object drops what another had added to it.
func (r *review) otherToolsLink(l *loss) finding.Confidence {
	if !l.isLink() || l.Step.Granter == nil || l.Grant.Type() == fact.InstanceProfile {
		return ""
	}
	granter, remover := l.Step.Granter.Actor, l.Actor()
	isClustersOwn := remover.IsEKS() || strings.HasPrefix(remover.Principal, "system:serviceaccount:kube-system:")
	if isClustersOwn || granter.Tool == remover.Tool || r.samePipeline(granter, remover) {
		return ""
	}
	switch {
	case l.Grant.Type() == fact.AccountObject && !(granter.Tool.IsDeploy() && remover.Tool.IsDeploy()):
		return ""
	case remover.Tool.IsDeploy():
		return finding.Likely
	default:
		return finding.Possible
	}
}

// erasedAccount claims the deletion of a service account by whoever had just applied it, where it is still needed. That
// is how a manifest that has moved, from one release or stack resource to another, erases itself.
func (r *review) erasedAccount(l *loss) {
	applied := l.Step.Previous()
	if applied == nil || applied.Action != history.Granted || !applied.Fact.Actor.SamePrincipal(l.Actor()) {
		return
	}
	pause := l.Time().Sub(applied.Time())
	inOneRun := pause <= r.windows.RunPause.D()
	if pause > r.windows.SelfErase.D() || l.Actor().Tool.IsManual() && !inOneRun {
		return
	}
	bindings := r.Histories.Bindings(fact.RBACSubject(r.subject.Account, l.Step.Fact.Cluster), r.holder)
	binding := bindings.NamedAt(l.Time().Add(r.windows.RunPause.D()))
	if bindings.NamedAt(l.Time().Add(r.windows.Survive.D())) == nil {
		binding = nil // it was only a slow teardown
	}
	existed := applied.Before == finding.Present || applied.Fact.Call.Verb != "create"
	var basis *finding.Basis
	switch {
	case existed && binding != nil:
		basis = r.claim(l, finding.SelfErase, finding.Confirmed)
	case existed && inOneRun && describeLink(l).Role != "", binding != nil && inOneRun && applied.Previous() == nil:
		basis = r.claim(l, finding.SelfErase, finding.Possible)
	default:
		return
	}
	basis.Earlier = new(finding.EventOf(applied.Fact))
	l.evidence = []*fact.Fact{applied.Fact, binding}
	if binding != nil {
		basis.Link.Binding = binding.Grant
	}
}

// linkLeads lists the workloads that may have come to use the denied role: those that lost their own, if it is an
// instance's role, which pods fall back to; and those that were moved to it.
func (r *review) linkLeads(f *fact.Fact) []lead {
	if !blamesOwnPolicies(f) || r.holder.Kind() != fact.Role {
		return nil
	}
	namesThisRole := func(change *fact.Fact) bool {
		role, _ := fact.HolderOfARN(change.Policy)
		return role.Key() == r.holder.Key()
	}
	changes := slices.Clone(fact.Links.Read(r.Histories.Source, r.subject.Account, r.reachOf(f), f.Time))
	changes = slices.DeleteFunc(changes, func(change *fact.Fact) bool {
		return !namesThisRole(change) && !(isOnInstance(f.Actor) && mayUnlinkPod(change))
	})
	var leads []lead
	for _, change := range nearest(changes) {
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
	if l.Grant.Type() == fact.AccountObject || sort == finding.LostLink && !isOnInstance(f.Actor) {
		return nil
	}
	found := r.leadOfLoss(sort, l)
	found.Holder = r.holder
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
