package detect

import (
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

// This file has what is particular to a workload's link to its role. The rules on changes judge it as any other edge.

// linkIsReplaced reports whether a change removed a link, and something takes its place.
func (r *review) linkIsReplaced(l *loss) bool {
	if !l.isLink() || l.Step.Action != history.Removed {
		return false
	}
	switch l.Grant.Type() {
	case fact.InstanceProfile:
		return r.profileMovedOn(l)
	case fact.AccountObject:
		return l.isBackWithin(r.windows.Gap.D())
	default:
		return r.hasOtherLink(l) || r.wentWithAccount(l) || r.roleGoesToo(l)
	}
}

// profileMovedOn reports whether the instance profile was soon deleted, or given another role.
func (r *review) profileMovedOn(l *loss) bool {
	if l.isBackWithin(r.windows.RunPause.D()) {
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

// hasOtherLink reports whether a service account or an add-on soon had a role by the other of its two ways.
func (r *review) hasOtherLink(l *loss) bool {
	return slices.ContainsFunc(l.life.Edges, func(e *history.Edge) bool {
		state, _ := e.At(l.Time().Add(r.windows.Gap.D()), nil)
		way := e.Grant.Type()
		return way != l.Grant.Type() && way.StandsInFor(l.Grant.Type()) && state == finding.Present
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
	isSoonBack := l.isBackWithin(r.windows.Survive.D())
	return isSoonBack || r.Histories.Successor(role) == nil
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

// otherToolsLink says how sure it is that a link's remover is not its owner, going by the tools alone. A cluster's
// users are seldom roles that tell pipelines apart, and a tool that writes a whole object drops what another had added.
func (r *review) otherToolsLink(l *loss) finding.Confidence {
	if !l.isLink() || l.Step.Granter == nil || l.Grant.Type() == fact.InstanceProfile {
		return ""
	}
	granter, remover := l.Step.Granter.Actor, l.Actor()
	if last := l.Step.Previous(); l.Grant.Type() == fact.AccountObject && last.Action == history.Granted {
		granter = last.Fact.Actor // whoever applied it last has taken it over
	}
	isClustersOwn := remover.IsEKS() || strings.HasPrefix(remover.Principal, "system:serviceaccount:kube-system:")
	if isClustersOwn || granter.Tool == remover.Tool || r.samePipeline(granter, remover) {
		return ""
	}
	switch {
	case granter.Tool.IsDeploy() && remover.Tool.IsDeploy():
		return finding.Likely
	case l.Grant.Type() == fact.AccountObject:
		if r.bindingLeft(l) == nil {
			return ""
		}
		return finding.Possible
	case remover.Tool.IsDeploy():
		return finding.Likely
	default:
		return finding.Possible
	}
}

// bindingLeft returns the write of a binding that went on naming a deleted service account, or nil.
func (r *review) bindingLeft(l *loss) *fact.Fact {
	cluster, later := fact.RBACSubject(r.subject.Account, l.Step.Fact.Cluster), l.Time().Add(r.windows.Survive.D())
	r.result.RBAC = Interest{Cluster: cluster, Until: finding.Later(r.result.RBAC.Until, later)}
	bindings := r.Histories.Bindings(cluster, r.holder)
	if bindings.NamedAt(later) == nil {
		return nil // if it had one, that went later in a slow teardown
	}
	return bindings.NamedAt(l.Time().Add(r.windows.RunPause.D()))
}

// erasedAccount claims the deletion of a service account by whoever had just applied it, where it is still needed. That
// is how a manifest erases itself when it moves from one release, or stack resource, to another.
func (r *review) erasedAccount(l *loss) *claim {
	applied := r.lastApplied(l)
	if applied == nil {
		return nil
	}
	pause := l.Time().Sub(applied.Time())
	inOneRun := pause <= r.windows.RunPause.D()
	binding := r.bindingLeft(l)
	existed := applied.Before == finding.Present || applied.Fact.Call.Verb != "create"
	var c *claim
	switch {
	case existed && binding != nil:
		c = r.claim(l, finding.SelfErase, finding.Confirmed)
	case existed && inOneRun && describeLink(l).Role != "", binding != nil && inOneRun && applied.Previous() == nil:
		c = r.claim(l, finding.SelfErase, finding.Possible)
	default:
		return nil
	}
	c.Basis.Earlier = new(finding.EventOf(applied.Fact))
	c.evidence = []*fact.Fact{applied.Fact, binding}
	if binding != nil {
		c.Basis.Link.Binding = binding.Grant
	}
	return c
}

// lastApplied returns the remover's own write of a service account, if that came soon before its deletion. CDK applies
// manifests with kubectl, so that counts too, though not for as long, since a person may only be trying things.
func (r *review) lastApplied(l *loss) *history.Step {
	applied := l.Step.Previous()
	if applied == nil || applied.Action != history.Granted || !applied.Fact.Actor.SamePrincipal(l.Actor()) {
		return nil
	}
	window := r.windows.SelfErase
	if l.Actor().Tool.IsManual() {
		window = r.windows.Gap
	}
	if l.Time().Sub(applied.Time()) > window.D() {
		return nil
	}
	return applied
}
